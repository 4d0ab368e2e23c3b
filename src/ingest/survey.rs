//! How the agents' folders looked when they were last loaded. While they still do, a refresh has nothing
//! to do, and can tell so without listing a folder or taking a turn as the writer.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::discover::stamp_of;
use super::files::Seen;
use crate::model::{Time, parallel};
use crate::store::FileStamp;

/// A folder that changed this shortly before a walk may change again without its time showing it.
const CLOCK_TICK_MS: i64 = 2000;

/// Looking at fewer paths than this takes less time than starting a thread.
const BATCH: usize = 1024;
/// A run that goes on is nearly always among this many of the newest files.
const NEWEST: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Survey<'a> {
    #[serde(borrow)]
    homes: Vec<&'a str>,
    /// The newest first.
    paths: Vec<(&'a str, Look)>,
}

#[derive(Serialize, Deserialize)]
enum Look {
    Absent,
    /// A file that was loaded from elsewhere, so only its deletion matters.
    Present,
    Stamped(FileStamp),
}

impl<'a> Survey<'a> {
    /// Of a walk that began at `start`. `None` if a change since then might not show.
    pub fn of(
        homes: &'a [PathBuf],
        Seen { walk, elsewhere }: &'a Seen,
        start: Time,
    ) -> Option<Self> {
        let settled = (start.millis() - CLOCK_TICK_MS).saturating_mul(1_000_000);
        let mut paths = Vec::new();
        for place in homes.iter().chain(&walk.places) {
            let look = match stamp_of(place) {
                Some(stamp) if stamp.modified >= settled => return None,
                stamp => stamp.map_or(Look::Absent, Look::Stamped),
            };
            paths.push((place.to_str()?, look));
        }
        for found in &walk.files {
            paths.push((found.path.to_str()?, Look::Stamped(found.stamp?)));
        }
        paths.extend(elsewhere.iter().map(|path| (path.as_str(), Look::Present)));
        paths.sort_by_key(|(_, look)| match look {
            Look::Stamped(stamp) => Reverse(stamp.modified),
            Look::Absent | Look::Present => Reverse(0),
        });
        let homes = homes
            .iter()
            .map(|home| home.to_str())
            .collect::<Option<_>>()?;
        Some(Self { homes, paths })
    }

    /// Runs `read` while it checks that the survey still holds; `None` if it does not.
    pub fn vouch_for<T>(&self, homes: &[PathBuf], read: impl FnOnce() -> T) -> Option<T> {
        let (newest, older) = self.paths.split_at(NEWEST.min(self.paths.len()));
        if !(self.homes.iter().map(Path::new).eq(homes) && all_hold(newest)) {
            return None;
        }
        let batches = Vec::from_iter(older.chunks(BATCH));
        let (hold, read) =
            parallel::beside(|| parallel::map(&batches, |batch| all_hold(batch)), read);
        (!hold.contains(&false)).then_some(read)
    }
}

fn all_hold(paths: &[(&str, Look)]) -> bool {
    paths.iter().all(|(path, look)| match look {
        Look::Absent => stamp_of(Path::new(path)).is_none(),
        Look::Present => fs::exists(path).unwrap_or(true),
        Look::Stamped(stamp) => stamp_of(Path::new(path)) == Some(*stamp),
    })
}
