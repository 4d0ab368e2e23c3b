//! The runs that are being looked at, kept open and up to date.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::analysis::notebook::Notebook;
use crate::live::Follower;
use crate::redact::Redactor;
use crate::run::Run;
use crate::store::Store;

const OPEN_RUNS: usize = 4;

pub struct Library {
    /// The store, with whatever is new in the agents' folders.
    open_store: Box<dyn Fn() -> Result<Store> + Send + Sync>,
    pub(super) redactor: Redactor,
    /// By id; the last used is at the back.
    open: Mutex<VecDeque<(String, Arc<Mutex<Watched>>)>>,
}

struct Watched {
    follower: Follower,
    notebook: Arc<Notebook>,
}

impl Library {
    pub fn new(
        open_store: impl Fn() -> Result<Store> + Send + Sync + 'static,
        redactor: Redactor,
    ) -> Self {
        Self {
            open_store: Box::new(open_store),
            redactor,
            open: Mutex::default(),
        }
    }

    pub(super) fn store(&self) -> Result<Store> {
        (self.open_store)()
    }

    /// The run as it is now.
    pub(super) fn notebook(&self, id: &str) -> Result<Arc<Notebook>> {
        let watched = self.watched(id)?;
        let mut watched = watched.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(grown) = watched.follower.poll()? {
            let old = std::mem::replace(&mut watched.notebook, Arc::new(Notebook::new(grown)?));
            // Freeing a long run takes long enough to hold up the page. Without a thread, it is freed here.
            drop(std::thread::Builder::new().spawn(move || drop(old)));
        }
        Ok(Arc::clone(&watched.notebook))
    }

    fn watched(&self, id: &str) -> Result<Arc<Mutex<Watched>>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let known = open
            .iter()
            .position(|(own, _)| own == id)
            .and_then(|at| open.remove(at));
        let watched = match known {
            Some((_, watched)) => watched,
            None => {
                let store = self.store()?;
                let run = Run::open(
                    &store,
                    store
                        .run(id)?
                        .with_context(|| format!("there is no run {id}"))?,
                )?;
                Arc::new(Mutex::new(Watched {
                    follower: Follower::of(&run),
                    notebook: Arc::new(Notebook::new(run)?),
                }))
            }
        };
        if open.len() == OPEN_RUNS {
            open.pop_front();
        }
        open.push_back((id.to_owned(), Arc::clone(&watched)));
        Ok(watched)
    }
}
