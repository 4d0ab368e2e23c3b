//! From a `RUN` or `SPACE` as it was written to what it names.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Library;
use super::library::{Access, locked};
use crate::ingest::Report;
use crate::model::Error;
use crate::records::Archive;
use crate::run::Run;
use crate::shell::OwnCommands;
use crate::space::resolve::{self, Named};
use crate::store::Store;
use crate::text::{one_line, pasteable, plural};

/// Damaged records are named one by one up to this many.
const MAX_DAMAGE_SHOWN: usize = 10;

impl Library {
    /// The run that a `RUN` names.
    pub fn run(&self, name: &str) -> Result<Arc<Run>> {
        let run = match &self.access {
            Access::Pinned(run) if run.id() == name => return Ok(Arc::clone(run)),
            _ => Arc::new(Run::of(self.archive(name)?)?),
        };
        if !self.is_local() {
            locked(&self.consulted).push(Arc::clone(&run));
        }
        Ok(run)
    }

    /// The runs that some `RUN`s name, of which a file or a folder may hold several. Each comes with a name
    /// for it: its file's, if it is not in the store.
    pub fn runs(&self, names: &[String]) -> Result<Vec<(String, Arc<Run>)>> {
        let mut runs = Vec::new();
        for name in names {
            let is_folder = self.is_local()
                && Path::new(name).is_dir()
                && resolve::last_offset(name).is_none()
                && self.find(name)?.is_none();
            if !is_folder && !self.is_file(name) {
                let run = self.run(name)?;
                runs.push((run.id().to_owned(), run));
                continue;
            }
            let (store, report) = resolve::read_alone(&[name.into()], self.options().input_format)?;
            self.warn_of_damage(&report);
            self.protect_sources(&store)?;
            if !is_folder {
                self.protect(name);
            }
            let rows = store.runs()?;
            ensure!(!rows.is_empty(), "{} holds no run", resolve::shown(name));
            for row in rows {
                let source = store.sources(row.pk, None)?.into_iter().next();
                let name = source
                    .filter(|_| is_folder)
                    .map_or_else(|| name.clone(), |it| it.path);
                let archive = Arc::new(Archive::open(&store, row)?);
                self.name_own_commands(&archive)?;
                runs.push((name, Arc::new(Run::of(archive)?)));
            }
        }
        Ok(runs)
    }

    /// The records of the run that a `RUN` names.
    pub fn archive(&self, name: &str) -> Result<Arc<Archive>> {
        let history = format!(
            "try `{}`",
            pasteable("agentdbg history", &[name, "ENTITY"], &[])
        );
        let load = pasteable("agentdbg load", &[name], &[]);
        let other =
            |what| Error::invalid(format!("{name} is {what}, and this command reads a run"));
        match self.find(name)? {
            Some(Named::Run(archive)) => Ok(archive),
            _ if !self.is_local() => bail!(
                Error::not_found(format!("`{name}` names no single run"))
                    .hint("`list` gives the ids")
            ),
            None => Err(self.unknown(name)),
            Some(Named::Journal { .. }) => bail!(other("a journal").hint(history)),
            Some(Named::FabricFile(_)) => bail!(other("a Fabric space").hint(format!(
                "{history}, or `{load}` for the runs published in it"
            ))),
        }
    }

    /// What a `SPACE` names, short of looking for a Fabric space by name; `None` if nothing.
    pub fn find(&self, name: &str) -> Result<Option<Named>> {
        let named = self.look_up(name)?;
        if let Some(Named::Run(archive)) = &named {
            self.name_own_commands(archive)?;
        }
        Ok(named)
    }

    /// Has the run take the commands that the config files name for checks.
    fn name_own_commands(&self, archive: &Archive) -> Result<()> {
        let layers = self
            .config()?
            .layers::<OwnCommands>("commands")?
            .into_iter();
        if let Some(own) = layers.map(|(layer, _)| layer).reduce(OwnCommands::and) {
            archive.own_commands.get_or_init(|| own);
        }
        Ok(())
    }

    fn look_up(&self, name: &str) -> Result<Option<Named>> {
        if self.is_file(name) {
            let (named, report) = resolve::file(name, self.options().input_format)?;
            self.warn_of_damage(&report);
            self.protect(name);
            if let Named::Run(archive) = &named {
                self.protect_sources(archive.store())?;
            }
            return Ok(Some(named));
        }
        let back = match (&self.access, resolve::last_offset(name)) {
            (Access::Pinned(_), _) => return Ok(None),
            (Access::Local, None) => return resolve::in_store(&self.store()?, name),
            (_, None) => return resolve::in_store(&self.fresh_store()?, name),
            (_, Some(back)) => back,
        };
        let store = self.fresh_store()?;
        // A folder that is gone is in no repository.
        let here = std::env::current_dir().unwrap_or_default();
        let (run, repository) = resolve::last(&store, back, &here)?;
        let among = repository
            .map(|root| format!(" in {}", root.display()))
            .unwrap_or_default();
        let title = one_line(run.summary.title.as_deref().unwrap_or("no title"), 60);
        self.note(format!(
            "{name}{among} is {} ({}: {title})",
            run.summary.id, run.summary.agent
        ));
        resolve::in_store(&store, &run.summary.id)
    }

    fn protect_sources(&self, store: &Store) -> Result<()> {
        store
            .files_read()?
            .into_iter()
            .for_each(|path| self.protect(path));
        Ok(())
    }

    fn is_file(&self, name: &str) -> bool {
        self.is_local() && resolve::is_file(name)
    }

    /// The error for a name that [`Self::find`] did not find.
    pub(super) fn unknown(&self, name: &str) -> anyhow::Error {
        let unknown = self
            .store()
            .and_then(|store| resolve::unknown(&store, name));
        unknown.map_or_else(|error| error, Into::into)
    }

    /// A name that means this run later too, and from another folder: its id, or its file's whole path.
    pub fn lasting_name(&self, written: &str, run: &Run) -> String {
        match std::path::absolute(written) {
            Ok(path) if self.is_local() && path.is_file() => path.display().to_string(),
            _ if self.is_file(written) => written.to_owned(),
            _ => run.id().to_owned(),
        }
    }

    pub fn warn_of_damage(&self, report: &Report) {
        for note in &report.misread {
            self.warn(format!("{}: {}", resolve::shown(&note.path), note.reason));
        }
        for damage in report.damaged.iter().take(MAX_DAMAGE_SHOWN) {
            let fate = if damage.recovered {
                "the record was still read"
            } else if damage.is_lost {
                "it could not be loaded"
            } else {
                "its bytes are kept"
            };
            let file = resolve::shown(&damage.path);
            self.warn(format!("{file}:{}: {} ({fate})", damage.line, damage.cause));
        }
        if let more @ 1.. = report.damaged.len().saturating_sub(MAX_DAMAGE_SHOWN) {
            self.warn(format!(
                "and {}; `agentdbg load --json` lists them all",
                plural(more, "more damaged record")
            ));
        }
    }
}
