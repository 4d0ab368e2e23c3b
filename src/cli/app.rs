//! What every command works with: the output, the store, the settings, and names made into runs.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::args;
use super::config::Config;
use crate::formats::Format;
use crate::ingest::{self, Report};
use crate::live::Follower;
use crate::records::Archive;
use crate::redact::Redactor;
use crate::run::Run;
use crate::space::resolve::{self, Named};
use crate::store::Store;
use crate::term::Ui;
use crate::text::{one_line, plural};

/// Damaged records are named one by one up to this many.
const MAX_DAMAGE_SHOWN: usize = 10;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// The store's SQLite file [default: agentdbg/store.db in your data folder]
    #[arg(
        long,
        global = true,
        env = "AGENTDBG_STORE",
        hide_env_values = true,
        value_name = "FILE"
    )]
    pub store: Option<PathBuf>,
    /// Read trace files as this format, whatever they look like
    #[arg(long, global = true, value_name = "FORMAT", value_parser = args::format(), hide_possible_values = true)]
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

pub struct App {
    pub ui: Ui,
    pub globals: Globals,
    config: OnceCell<Config>,
    store: OnceCell<Store>,
    refreshed: OnceCell<()>,
}

impl App {
    pub fn new(globals: Globals) -> Self {
        Ui::set_colour(globals.color);
        Ui::start_log(globals.verbose);
        Self {
            ui: Ui::default(),
            globals,
            config: OnceCell::new(),
            store: OnceCell::new(),
            refreshed: OnceCell::new(),
        }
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

    pub fn config(&self) -> Result<&Config> {
        get_or_try(&self.config, Config::load)
    }

    /// With the patterns of both config files, and this machine's home folder.
    pub fn redactor(&self) -> Result<Redactor> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Settings {
            #[serde(default)]
            patterns: Vec<String>,
        }
        let layers = self.config()?.layers::<Settings>("redact")?;
        let patterns = Vec::from_iter(layers.into_iter().flat_map(|(layer, _)| layer.patterns));
        Redactor::new(
            &patterns,
            dirs::home_dir().as_deref().and_then(Path::to_str),
        )
    }

    pub fn store_path(&self) -> Result<PathBuf> {
        if let Some(path) = self
            .globals
            .store
            .clone()
            .filter(|path| !path.as_os_str().is_empty())
        {
            return Ok(path);
        }
        if let Some(path) = self.config()?.user::<PathBuf>("store")? {
            return Ok(path);
        }
        let data = dirs::data_dir()
            .context("there is no home folder to keep the store in; name a file with --store")?;
        Ok(data.join("agentdbg").join("store.db"))
    }

    /// The store to read. If there is none yet, it is empty, and none is made.
    pub fn store(&self) -> Result<Store> {
        get_or_try(&self.store, || {
            ingest::with_current_indexes(Store::open(&self.store_path()?)?)
        })
        .cloned()
    }

    /// To call a mistyped path sound, or to back it up, would be false comfort.
    pub fn existing_store(&self) -> Result<Store> {
        let path = self.store_path()?;
        anyhow::ensure!(
            path.exists(),
            "there is no store at {}; `agentdbg load` makes one",
            path.display()
        );
        self.store()
    }

    /// The store to read, after picking up what changed in the agents' folders.
    pub fn fresh_store(&self) -> Result<Store> {
        self.read_fresh(|store| Ok(store.clone()))
    }

    /// Reads one state of the [`fresh_store`](Self::fresh_store).
    pub fn read_fresh<T>(&self, read: impl Fn(&Store) -> Result<T>) -> Result<T> {
        let store = self.store()?;
        if !self.globals.no_refresh
            && self.refreshed.set(()).is_ok()
            && let Err(error) = ingest::refresh(&store)
        {
            self.ui.warn(format_args!(
                "the newest changes were not picked up: {error:#}"
            ));
        }
        store.read_together(|| read(&store))
    }

    /// For a server: opens the store anew each time, since it may be made or grow while we run.
    pub fn store_opener(&self) -> Result<impl Fn() -> Result<Store> + Send + Sync + use<>> {
        let (path, refreshes) = (self.store_path()?, !self.globals.no_refresh);
        self.store()?;
        Ok(move || {
            let store = ingest::with_current_indexes(Store::open(&path)?)?;
            if refreshes {
                // What is stored can still be served.
                drop(ingest::refresh(&store));
            }
            Ok(store)
        })
    }

    /// The store to write to, which is made if there is none.
    pub fn writable_store(&self) -> Result<Store> {
        ingest::with_current_indexes(Store::create(&self.store_path()?)?)
    }

    /// What a `SPACE` names, short of looking for a Fabric space by name; `None` if nothing.
    pub fn find(&self, name: &str) -> Result<Option<Named>> {
        if resolve::is_file(name) {
            let (named, report) = resolve::file(name, self.globals.input_format)?;
            self.warn_of_damage(&report);
            return Ok(Some(named));
        }
        let Some(back) = resolve::last_offset(name) else {
            return resolve::in_store(&self.store()?, name);
        };
        let store = self.fresh_store()?;
        let (run, repository) =
            resolve::last(&store, back, &std::env::current_dir().unwrap_or_default())?;
        let among = repository
            .map(|root| format!(" in {}", root.display()))
            .unwrap_or_default();
        let title = one_line(run.summary.title.as_deref().unwrap_or("no title"), 60);
        self.ui.note(format_args!(
            "{name}{among} is {} ({}: {title})",
            run.summary.id, run.summary.agent
        ));
        resolve::in_store(&store, &run.summary.id)
    }

    /// The error for a name that [`Self::find`] did not find.
    pub fn unknown(&self, name: &str) -> anyhow::Error {
        self.store()
            .and_then(|store| resolve::unknown(&store, name))
            .unwrap_or_else(|error| error)
    }

    /// The run that a `RUN` names.
    pub fn run(&self, name: &str) -> Result<Run> {
        Run::of(self.archive(name)?)
    }

    /// The runs that some `RUN`s name, of which a file or a folder may hold several. Each comes with a name
    /// for it: its file's, if it is not in the store.
    pub fn runs(&self, names: &[String]) -> Result<Vec<(String, Run)>> {
        let mut runs = Vec::new();
        for name in names {
            let is_folder = Path::new(name).is_dir()
                && resolve::last_offset(name).is_none()
                && self.find(name)?.is_none();
            if !is_folder && !resolve::is_file(name) {
                let run = self.run(name)?;
                runs.push((run.id().to_owned(), run));
                continue;
            }
            let (store, report) = resolve::read_alone(&[name.into()], self.globals.input_format)?;
            self.warn_of_damage(&report);
            let rows = store.runs()?;
            anyhow::ensure!(!rows.is_empty(), "{} holds no run", resolve::shown(name));
            for row in rows {
                let source = store
                    .sources(row.pk)?
                    .into_iter()
                    .next()
                    .filter(|_| is_folder);
                runs.push((
                    source.map_or_else(|| name.clone(), |source| source.path),
                    Run::open(&store, row)?,
                ));
            }
        }
        Ok(runs)
    }

    /// The run that a `RUN` names, and what keeps up with it.
    pub fn follow(&self, name: &str) -> Result<(Run, Follower)> {
        if name == ingest::STDIN {
            return Follower::of_stdin(self.globals.input_format);
        }
        let run = self.run(name)?;
        let follower = Follower::of(&run);
        Ok((run, follower))
    }

    /// The records of the run that a `RUN` names.
    pub fn archive(&self, name: &str) -> Result<Arc<Archive>> {
        match self.find(name)?.ok_or_else(|| self.unknown(name))? {
            Named::Run(archive) => Ok(archive),
            Named::Journal { .. } => bail!(
                "{name} is a journal, and this command reads a run; try `agentdbg history {name} ENTITY`"
            ),
            Named::FabricFile(_) => bail!(
                "{name} is a Fabric space, and this command reads a run; try `agentdbg history {name} ENTITY`, \
                 or `agentdbg load {name}` for the runs published in it"
            ),
        }
    }

    /// A name that means this run later too, and from another folder: its id, or its file's whole path.
    pub fn lasting_name(&self, written: &str, run: &Run) -> String {
        match std::path::absolute(written) {
            Ok(path) if path.is_file() => path.display().to_string(),
            _ if resolve::is_file(written) => written.to_owned(),
            _ => run.id().to_owned(),
        }
    }

    pub fn warn_of_damage(&self, report: &Report) {
        for damage in report.damaged.iter().take(MAX_DAMAGE_SHOWN) {
            let fate = if damage.recovered {
                "the record was still read"
            } else {
                "its bytes are kept"
            };
            self.ui.warn(format_args!(
                "{}:{}: {} ({fate})",
                resolve::shown(&damage.path),
                damage.line,
                damage.cause
            ));
        }
        if let Some(more) = report
            .damaged
            .len()
            .checked_sub(MAX_DAMAGE_SHOWN)
            .filter(|&more| more > 0)
        {
            self.ui.warn(format_args!(
                "and {}; `agentdbg load --json` lists them all",
                plural(more, "more damaged record")
            ));
        }
    }
}

fn get_or_try<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
