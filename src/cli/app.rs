//! What every command works with: the global flags, the output, and the library that it asks.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::export::Privacy;
use crate::formats::{self, Format};
use crate::ingest;
use crate::live::Follower;
use crate::query::{Library, Options, Query, path_variable};
use crate::run::Run;
use crate::term::Ui;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// The store's SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]
    #[arg(long, global = true, value_name = "FILE")]
    pub store: Option<PathBuf>,
    /// Read trace files as this format, whatever they look like
    #[arg(long, global = true, value_name = "FORMAT", value_parser = format(), hide_possible_values = true)]
    pub input_format: Option<&'static Format>,
    /// Do not first pick up changes in the agents' folders
    #[arg(long, global = true)]
    pub no_refresh: bool,
    /// Say on stderr why each file was taken or passed over
    #[arg(long, global = true)]
    pub verbose: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
}

fn format() -> impl TypedValueParser<Value = &'static Format> {
    PossibleValuesParser::new(formats::all().map(|format| format.name))
        .try_map(|name| formats::named(&name).context("no such format"))
}

pub struct App {
    pub ui: Ui,
    pub globals: Globals,
    pub library: Library,
}

impl App {
    pub fn new(globals: Globals) -> Self {
        Ui::set_colour(globals.color);
        Ui::start_log(globals.verbose);
        let options = Options {
            store: globals
                .store
                .clone()
                .or_else(|| path_variable("AGENTDBG_STORE")),
            input_format: globals.input_format,
            no_refresh: globals.no_refresh,
        };
        Self {
            ui: Ui::default(),
            globals,
            library: Library::new(options),
        }
    }

    pub fn ask<Q: Query>(&self, query: &Q) -> Result<Q::Response> {
        query.answer(&self.library)
    }

    /// Prints a report as JSON if that was asked for, and else as `text` shows it.
    pub fn report<T: serde::Serialize>(
        &mut self,
        report: &T,
        text: impl FnOnce(&mut Ui, &T),
    ) -> Result<()> {
        if self.globals.json {
            return self.ui.json(report);
        }
        text(&mut self.ui, report);
        Ok(())
    }

    /// What hides secrets and home folders, unless `--no-redact` was given.
    pub fn privacy(&self, no_redact: bool, keeps_images: bool) -> Result<Privacy> {
        let redactor = (!no_redact).then(|| self.library.redactor());
        Ok(Privacy::new(redactor.transpose()?, keeps_images))
    }

    pub fn is_read_on_a_terminal(&self) -> bool {
        self.ui.is_terminal() && !self.globals.json
    }

    /// Sends the data, and then the hints.
    pub fn finish(&mut self) -> std::io::Result<()> {
        for hint in self.library.take_hints() {
            self.ui.hint(hint);
        }
        self.ui.finish()
    }

    /// The run that a `RUN` names, and what keeps up with it.
    pub fn follow(&self, name: &str) -> Result<(Arc<Run>, Follower)> {
        if name == ingest::STDIN {
            let (run, follower) = Follower::of_stdin(self.globals.input_format)?;
            return Ok((run.into(), follower));
        }
        let run = self.library.run(name)?;
        let follower = Follower::of(&run);
        Ok((run, follower))
    }
}
