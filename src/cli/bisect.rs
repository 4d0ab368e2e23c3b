use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::analysis::bisect::{
    Bisection, Interrupted, Span, Status, StepName, Test, Verdict, bisect,
};
use crate::analysis::workspace::Point;
use crate::cli::{App, Exit};
use crate::model::{Seq, duration};
use crate::query::params::{RepoArgs, RunArgs};
use crate::run::Thread;
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::term::views::{self, Extent};
use crate::text::{cut_middle, human};

const EXAMPLES: &str = "\
Examples:
  agentdbg bisect last -- cargo test parser
  agentdbg bisect last --link node_modules -- npm test
  agentdbg bisect last --all --timeout 2m -- pytest -x";

/// As a shell reports a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
const OUTPUT_LINES: usize = 8;

/// Find the step that broke something, by running your command
///
/// The command runs in a scratch copy of the workspace, after the steps that changed files. Its exit code means
/// what it does to `git bisect run`: 0 is good, 125 skips the step, any other up to 127 is bad, and a higher one stops the search.
/// If no single step is found, the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Start after the step with this seq [default: before the first]
    #[arg(long, value_name = "N")]
    good: Option<Seq>,
    /// End after the step with this seq [default: the last]
    #[arg(long, value_name = "N")]
    bad: Option<Seq>,
    /// Try every step, and show where it broke and where it was mended
    #[arg(long)]
    all: bool,
    /// A shell command to run once in the copy first, such as `npm ci`
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Link this path of your own work tree into the copy, such as node_modules
    #[arg(long, value_name = "PATH")]
    link: Vec<PathBuf>,
    /// End the command after this long, and count the step as bad
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Also try steps at which files are not known, with those as they last were
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    repo: RepoArgs,
    /// The command, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let run = app.library.run(&args.run.run)?;
    let thread = args.run.thread(&run)?;
    let after = |seq: Option<Seq>| seq.map(|seq| after_step(thread, seq)).transpose();
    let span = Span {
        from: after(args.good)?.unwrap_or_else(|| Point::start(&run)),
        to: after(args.bad)?.unwrap_or(Point::End),
        tries_all: args.all,
    };
    ensure!(span.from < span.to, "--good has to come before --bad");
    let test = Test {
        command: &args.command,
        setup: args.setup.as_deref(),
        links: &args.link,
        timeout: args.timeout,
        is_partial: args.partial,
    };
    let workspace = args.repo.workspace(&run)?;
    if workspace.repo().is_none() && workspace.lack.is_none() {
        app.ui.note("without a repository, the copy has only the files that the run shows; --repo DIR names one");
    }
    let mut tell =
        |step: Option<&StepName>, verdict: &Verdict| app.ui.note(progress(step, verdict));
    let found = match bisect(&workspace, &span, &test, &mut tell) {
        Err(error) if error.is::<Interrupted>() => return Ok(Exit::Code(INTERRUPTED)),
        found => found?,
    };
    let name = app.library.lasting_name(&args.run.run, &run);
    app.report(&found, |ui, found| print(ui, found, args, &name))?;
    Ok(Exit::no_if(found.first_bad.is_none()))
}

/// A call's seq stands for the whole step.
fn after_step(thread: &Thread, seq: Seq) -> Result<Point> {
    thread.ensure_has(seq)?;
    let own = thread.steps.iter().filter(|step| step.seq == seq);
    let last = own.map(|step| step.last_seq()).max().unwrap_or(seq);
    Ok(Point::after(thread.position(last)))
}

fn title(step: &StepName) -> String {
    format!(
        "{}  {} {}",
        step.scope.place(step.seq),
        step.tool,
        cut_middle(&step.subject, 60)
    )
}

fn progress(step: Option<&StepName>, verdict: &Verdict) -> String {
    let detail = match verdict.duration_ms {
        _ if verdict.timed_out => "timed out".to_owned(),
        Some(millis) => human::duration(millis),
        None => match verdict.unknown.as_slice() {
            [first, rest @ ..] if !rest.is_empty() => format!("{first} and {} more", rest.len()),
            few => few.concat(),
        },
    };
    let (status, step) = (
        <&str>::from(verdict.status),
        step.map_or("the start".to_owned(), title),
    );
    format!("{status:8} {step}  ({detail})")
}

fn print(ui: &mut Ui, found: &Bisection, args: &Args, run: &str) {
    if args.all {
        print_strip(ui, found);
    }
    if let Some(story) = &found.first_bad {
        ui.styled(&Line::of(
            Tone::Strong,
            format!("The first bad step is {}.", story.scope.place(story.seq)),
        ));
        ui.lines(views::story::story(story, run, None));
    }
    if let Some(reason) = &found.reason {
        ui.styled(&Line::of(
            Tone::Strong,
            format!("No step is named: {reason}."),
        ));
        let candidates = found.candidates.iter();
        ui.lines(
            candidates.map(|step| Line::of(Tone::Plain, format!("  candidate  {}", title(step)))),
        );
    }
    if let Some(output) = found.output.as_ref().filter(|it| !it.trim().is_empty()) {
        ui.styled(&Line::of(Tone::Dim, "The command then printed:"));
        ui.lines(views::output(output, Extent::Last(OUTPUT_LINES)));
    }
    if found.first_bad.is_some() {
        return;
    }
    let mut verdicts = found
        .steps
        .iter()
        .map(|it| &it.verdict)
        .chain([&found.start]);
    if !args.partial && verdicts.any(|it| !it.unknown.is_empty()) {
        ui.hint("--partial also tries the steps at which files are not known");
    } else if found.start.status == Status::Bad {
        ui.hint("--link and --setup bring ignored dependencies, and --good N starts later");
    } else if found.candidates.is_empty() && !args.all && !found.steps.is_empty() {
        ui.hint("--all shows whether it was broken and mended on the way");
    }
}

fn print_strip(ui: &mut Ui, found: &Bisection) {
    let statuses =
        std::iter::once(found.start.status).chain(found.steps.iter().map(|it| it.verdict.status));
    let strip = statuses.fold(
        Line::of(Tone::Dim, "start ").margin(),
        |line, status| match status {
            Status::Good => line.and(Tone::Good, "✓"),
            Status::Bad => line.and(Tone::Bad, "✗"),
            Status::Skipped => line.and(Tone::Dim, "-"),
            Status::Unknown => line.and(Tone::Warn, "?"),
        },
    );
    ui.styled(&strip.and(Tone::Dim, " end"));
    let mut last = found.start.status;
    for tried in found
        .steps
        .iter()
        .filter(|it| matches!(it.verdict.status, Status::Good | Status::Bad))
    {
        let turn = match (
            std::mem::replace(&mut last, tried.verdict.status),
            tried.verdict.status,
        ) {
            (Status::Good, Status::Bad) => Line::of(Tone::Bad, "  broken by  "),
            (Status::Bad, Status::Good) => Line::of(Tone::Good, "  mended by  "),
            _ => continue,
        };
        ui.styled(&turn.and(Tone::Plain, title(&tried.step)));
    }
    ui.line("");
}
