//! What questions are put to: the store and the settings, as far as the asker may reach them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};

use super::Config;
use crate::formats::Format;
use crate::ingest;
use crate::model::Error;
use crate::redact::Redactor;
use crate::run::Run;
use crate::store::Store;

#[derive(Clone, Default)]
pub struct Options {
    /// Without one, the configured or the usual store.
    pub store: Option<PathBuf>,
    pub input_format: Option<&'static Format>,
    pub no_refresh: bool,
}

/// What a name may stand for.
#[derive(Clone)]
pub(super) enum Access {
    /// The user's own command: also files, folders, standard input, journals and Fabric spaces.
    Local,
    /// A client of a server. A path would let it read any trace on this machine.
    StoredRuns,
    /// The same, of a store that holds one file's runs.
    RunsOf(Store),
    /// One run up to its heads, and nothing that was stored after them.
    Pinned(Arc<Run>),
}

/// What lasts from one request to the next.
struct Shared {
    options: Options,
    config: OnceLock<Config>,
    last_warning: Mutex<String>,
}

/// Serves one command, or one request of a client.
pub struct Library {
    shared: Arc<Shared>,
    pub(super) access: Access,
    store: OnceLock<Store>,
    refresh: Once,
    hints: Mutex<Vec<String>>,
    /// The files that were read by name.
    pub(super) inputs: Mutex<Vec<PathBuf>>,
    /// The runs that a client's answer was drawn from.
    pub(super) consulted: Mutex<Vec<Arc<Run>>>,
}

impl Library {
    pub fn new(options: Options) -> Self {
        let shared = Shared {
            options,
            config: OnceLock::new(),
            last_warning: Mutex::default(),
        };
        Self::sharing(Arc::new(shared), Access::Local)
    }

    fn sharing(shared: Arc<Shared>, access: Access) -> Self {
        Self {
            shared,
            access,
            store: OnceLock::new(),
            refresh: Once::new(),
            hints: Mutex::default(),
            inputs: Mutex::default(),
            consulted: Mutex::default(),
        }
    }

    pub(super) fn with(&self, access: Access) -> Self {
        Self::sharing(Arc::clone(&self.shared), access)
    }

    /// For a server's clients, who can name only stored runs. A store that cannot be read is an error now.
    pub fn for_clients(&self) -> Result<Self> {
        self.store()?;
        Ok(self.with(Access::StoredRuns))
    }

    /// For clients that see this store in place of the user's.
    pub fn for_clients_of(&self, store: Store) -> Self {
        self.with(Access::RunsOf(store))
    }

    pub fn pinned(run: Arc<Run>) -> Self {
        Self::new(Options::default()).with(Access::Pinned(run))
    }

    /// For the next request. It opens the store anew, since that may be made or grow while a server runs.
    pub fn anew(&self) -> Self {
        self.with(self.access.clone())
    }

    pub(super) fn is_local(&self) -> bool {
        matches!(self.access, Access::Local)
    }

    pub fn options(&self) -> &Options {
        &self.shared.options
    }

    pub fn config(&self) -> Result<&Config> {
        get_or_try(&self.shared.config, Config::load)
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
            std::env::home_dir().as_deref().and_then(Path::to_str),
        )
    }

    pub fn store_path(&self) -> Result<PathBuf> {
        if let Some(path) = &self.options().store {
            return Ok(path.clone());
        }
        if let Some(path) = self.config()?.user::<PathBuf>("store")? {
            return Ok(path);
        }
        let data = crate::platform::data_folder()
            .context("there is no home folder to keep the store in; name a file with --store")?;
        Ok(data.join("agentdbg").join("store.db"))
    }

    /// The store to read. If there is none yet, it is empty, and none is made.
    pub fn store(&self) -> Result<Store> {
        match &self.access {
            Access::RunsOf(store) => Ok(store.clone()),
            Access::Pinned(run) => Ok(run.archive().store().clone()),
            Access::Local | Access::StoredRuns => get_or_try(&self.store, || {
                ingest::with_current_indexes(Store::open(&self.store_path()?)?)
            })
            .cloned(),
        }
    }

    /// To call a mistyped path sound, or to back it up, would be false comfort.
    pub fn existing_store(&self) -> Result<Store> {
        let path = self.store_path()?;
        ensure!(
            path.exists(),
            Error::not_found(format!("there is no store at {}", path.display()))
                .hint("`agentdbg load` makes one")
        );
        self.store()
    }

    /// The store to read, after picking up what changed in the agents' folders.
    pub fn fresh_store(&self) -> Result<Store> {
        let store = self.store()?;
        if !self.options().no_refresh && matches!(self.access, Access::Local | Access::StoredRuns) {
            self.refresh.call_once(|| {
                if let Err(error) = ingest::refresh(&store) {
                    self.warn(format!("the newest changes were not picked up: {error:#}"));
                }
            });
        }
        Ok(store)
    }

    /// Reads one state of the [`fresh_store`](Self::fresh_store).
    pub fn read_fresh<T>(&self, read: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let store = self.fresh_store()?;
        store.read_together(|| read(&store))
    }

    /// The store to write to, which is made if there is none.
    pub fn writable_store(&self) -> Result<Store> {
        ingest::with_current_indexes(Store::create(&self.store_path()?)?)
    }

    pub(super) fn note(&self, note: String) {
        if self.is_local() {
            log::info!("{note}");
        }
    }

    /// A server meets one fault at every request, and says it once.
    pub(super) fn warn(&self, warning: String) {
        let mut last = locked(&self.shared.last_warning);
        if *last != warning {
            log::warn!("{warning}");
            *last = warning;
        }
    }

    /// Advice for the command line, which reads best after the answer.
    pub(super) fn hint(&self, hint: impl Into<String>) {
        locked(&self.hints).push(hint.into());
    }

    pub fn take_hints(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.hints))
    }

    /// The runs that were opened for a client, whose secrets its answer may quote.
    #[cfg(feature = "mcp")]
    pub fn take_consulted(&self) -> Vec<Arc<Run>> {
        std::mem::take(&mut locked(&self.consulted))
    }
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
