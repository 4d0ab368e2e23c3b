//! The runs that are being looked at, kept open and up to date.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::analysis::notebook::Notebook;
use crate::live::Follower;
use crate::query::Library;

const OPEN_RUNS: usize = 4;
/// For this long after it grew, a run is live whatever its times say.
const GROWING: Duration = Duration::from_secs(120);

pub(super) struct OpenRuns {
    library: Library,
    /// By id; the last used is at the back.
    open: Mutex<VecDeque<(String, Arc<Mutex<Watched>>)>>,
}

struct Watched {
    follower: Follower,
    notebook: Arc<Notebook>,
    grew_at: Option<Instant>,
}

impl OpenRuns {
    pub(super) fn new(library: Library) -> Self {
        Self {
            library,
            open: Mutex::default(),
        }
    }

    /// For one request.
    pub(super) fn library(&self) -> Library {
        self.library.anew()
    }

    /// The run as it is now.
    pub(super) fn notebook(&self, id: &str) -> Result<Arc<Notebook>> {
        Ok(self.now(id)?.0)
    }

    /// Also says whether it is growing.
    pub(super) fn now(&self, id: &str) -> Result<(Arc<Notebook>, bool)> {
        let watched = self.watched(id)?;
        let mut watched = watched.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(grown) = watched.follower.poll()? {
            let old = std::mem::replace(&mut watched.notebook, Arc::new(Notebook::new(grown)?));
            watched.grew_at = Some(Instant::now());
            // Freeing a long run takes long enough to hold up the page. Without a thread, it is freed here.
            drop(std::thread::Builder::new().spawn(move || drop(old)));
        }
        let is_growing = watched.grew_at.is_some_and(|at| at.elapsed() < GROWING);
        Ok((Arc::clone(&watched.notebook), is_growing))
    }

    fn watched(&self, id: &str) -> Result<Arc<Mutex<Watched>>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let known = open
            .iter()
            .position(|(own, _)| own == id)
            .and_then(|at| open.remove(at));
        let (id, watched) = match known {
            Some(known) => known,
            None => {
                let run = self.library().run(id)?;
                let id = run.id().to_owned();
                open.retain(|(own, _)| *own != id);
                let watched = Watched {
                    follower: Follower::of(&run),
                    notebook: Arc::new(Notebook::new(run)?),
                    grew_at: None,
                };
                (id, Arc::new(Mutex::new(watched)))
            }
        };
        if open.len() == OPEN_RUNS {
            open.pop_front();
        }
        open.push_back((id, Arc::clone(&watched)));
        Ok(watched)
    }
}
