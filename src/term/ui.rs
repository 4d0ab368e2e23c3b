use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::Stdio;

use anstream::ColorChoice;
use anyhow::Result;
use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use super::styled::{Line, Tone};
use crate::text::safe;

const FIELD_WIDTH: usize = 12;

/// A command's output. Data is held until [`Ui::flush`], so that a command which fails prints none.
#[derive(Default)]
pub struct Ui {
    pending: Vec<u8>,
    /// What is pending has colours of ours, to be stripped where they are not wanted.
    is_styled: bool,
    /// Hints about the data, which read best after it.
    hints: Vec<String>,
    /// Data has been flushed before, so more must not start a pager.
    is_streaming: bool,
    columns: Option<usize>,
}

impl Ui {
    /// `always`, `never`, or by the terminal and `NO_COLOR`.
    pub fn set_colour(choice: clap::ColorChoice) {
        match choice {
            clap::ColorChoice::Always => ColorChoice::Always.write_global(),
            clap::ColorChoice::Never => ColorChoice::Never.write_global(),
            clap::ColorChoice::Auto => {}
        }
    }

    pub fn is_terminal(&self) -> bool {
        io::stdout().is_terminal()
    }

    /// The columns to fit, if stdout is a terminal or `COLUMNS` says so.
    pub fn width(&self) -> Option<usize> {
        terminal_width()
            .or_else(|| std::env::var("COLUMNS").ok()?.parse().ok())
            .filter(|&width| width > 0)
    }

    /// A line of data. It may be coloured, so any trace text in it must have been made [`safe`].
    pub fn line(&mut self, line: impl Display) {
        self.is_styled = true;
        // Writing to memory cannot fail.
        let _ = writeln!(self.pending, "{line}");
    }

    /// The room on a line, which only a terminal limits.
    pub fn columns(&mut self) -> usize {
        *(self.columns).get_or_insert_with(|| terminal_width().unwrap_or(usize::MAX))
    }

    /// On a terminal, a line that is too long goes on under its own start.
    pub fn styled(&mut self, line: &Line) {
        for row in line.wrapped(self.columns()) {
            self.line(row);
        }
    }

    /// On a terminal, a line that is too long is cut.
    pub fn cut(&mut self, line: Line) {
        let line = line.cut(self.columns());
        self.line(line);
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().for_each(|line| self.styled(&line));
    }

    /// A named fact.
    pub fn field(&mut self, name: &str, value: impl Display) {
        let name = Line::of(Tone::Strong, format!("{name:FIELD_WIDTH$} "));
        self.styled(&name.margin().and(Tone::Plain, value.to_string()));
    }

    /// Several under one name; nothing if there are none.
    pub fn fields(&mut self, mut name: &str, values: impl IntoIterator<Item: Display>) {
        for value in values {
            self.field(std::mem::take(&mut name), value);
        }
    }

    /// The command's one JSON document.
    pub fn json(&mut self, document: &impl Serialize) -> Result<()> {
        self.json_text(&serde_json::to_string_pretty(document)?);
        Ok(())
    }

    /// JSON that is already text, and a line end.
    pub fn json_text(&mut self, json: &str) {
        self.bytes(safe::json(json).as_bytes());
        self.bytes(b"\n");
    }

    /// Data exactly as given, as `--raw` promises.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
    }

    /// For data too large to hold: it goes out exactly as written, at once.
    pub fn unbuffered(&mut self) -> impl Write + use<> {
        BufWriter::with_capacity(1 << 16, io::stdout().lock())
    }

    /// Advice on stderr, after the data.
    pub fn hint(&mut self, hint: impl Display) {
        self.hints.push(hint.to_string());
    }

    /// From now on what the lower layers log goes to stderr: their warnings, and if asked for the rest.
    pub fn start_log(is_verbose: bool) {
        if log::set_logger(&Log).is_ok() {
            log::set_max_level(if is_verbose {
                log::LevelFilter::Debug
            } else {
                log::LevelFilter::Info
            });
        }
    }

    /// A remark on stderr, at once.
    pub fn note(&self, note: impl Display) {
        to_stderr("", Style::new(), note);
    }

    pub fn warn(&self, warning: impl Display) {
        to_stderr("warning: ", Style::new().yellow().bold(), warning);
    }

    pub fn error(&self, error: impl Display) {
        to_stderr("error: ", Style::new().red().bold(), error);
    }

    /// Asks a question that only `y` or `yes` agrees to. Without a terminal to ask at, it is an error.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        anyhow::ensure!(
            io::stdin().is_terminal(),
            "this needs confirmation, and there is no terminal to ask at; --yes gives it"
        );
        write!(io::stderr(), "{} [y/N] ", safe::line(question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let agrees = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        if !agrees {
            self.note("nothing was done");
        }
        Ok(agrees)
    }

    /// Sends what is pending now, never to a pager: for commands that go on.
    pub fn flush(&mut self) -> io::Result<()> {
        self.is_streaming = true;
        self.finish()
    }

    /// Sends the data, through a pager if it overflows a terminal, and then the hints.
    pub fn finish(&mut self) -> io::Result<()> {
        let data = std::mem::take(&mut self.pending);
        let is_styled = std::mem::take(&mut self.is_styled);
        if is_styled && anstream::AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            self.send(&anstream::adapter::strip_bytes(&data).into_vec(), true)?;
        } else {
            self.send(&data, is_styled)?;
        }
        self.hints
            .drain(..)
            .for_each(|hint| to_stderr("hint: ", Style::new().cyan(), hint));
        Ok(())
    }

    fn send(&self, data: &[u8], may_page: bool) -> io::Result<()> {
        let overflows = |(_, height): (_, terminal_size::Height)| {
            memchr::memchr_iter(b'\n', data).count() >= usize::from(height.0)
        };
        if may_page
            && !self.is_streaming
            && terminal_size::terminal_size_of(io::stdout()).is_some_and(overflows)
            && let Some(paged) = page(data)
        {
            return paged;
        }
        let mut stdout = io::stdout().lock();
        stdout.write_all(data)?;
        stdout.flush()
    }
}

fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0))
}

/// `None` if there is no pager to start.
fn page(data: &[u8]) -> Option<io::Result<()>> {
    let chosen = ["AGENTDBG_PAGER", "PAGER"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok());
    let words = shlex::split(chosen.as_deref().unwrap_or("less"))?;
    let (program, arguments) = words.split_first()?;
    let options = std::env::var_os("LESS").unwrap_or_else(|| "FRX".into());
    let mut pager = crate::platform::program(program)
        .args(arguments)
        .env("LESS", options)
        .stdin(Stdio::piped())
        .spawn()
        .ok()?;
    let written = pager
        .stdin
        .take()
        .map_or(Ok(()), |mut stdin| stdin.write_all(data));
    Some(pager.wait().and(written))
}

struct Log;

impl log::Log for Log {
    /// Only our own: what libraries log may hold the headers of a request.
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record<'_>) {
        match record.level() {
            _ if !self.enabled(record.metadata()) => {}
            log::Level::Error | log::Level::Warn => {
                to_stderr("warning: ", Style::new().yellow().bold(), record.args())
            }
            log::Level::Info => to_stderr("", Style::new(), record.args()),
            _ => to_stderr("debug: ", Style::new().dimmed(), record.args()),
        }
    }

    fn flush(&self) {}
}

/// Messages quote paths and traces, so all of them are made safe.
fn to_stderr(label: &str, style: Style, message: impl Display) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(
        anstream::stderr(),
        "{}{}",
        label.style(style),
        safe::text(&message.to_string())
    );
}
