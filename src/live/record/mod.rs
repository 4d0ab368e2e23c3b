//! Recorders. One passes everything on first, and stores it second; whatever the store does, it never
//! delays or stops what it records.

pub mod acp;
mod child;
pub mod proxy;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::ending::Ending;
use super::feed::{Feed, Keeper};
use crate::formats::{self, Identity};
use crate::ingest::{self, Report};
use crate::model::{Origin, Time};
use crate::store::Store;

/// The end of a recording that the recorders write to.
#[derive(Clone)]
pub struct Recorder {
    feed: Feed,
    origin: Option<Origin>,
    max_calls: Option<u64>,
    calls: Arc<AtomicU64>,
}

pub struct Recording {
    pub recorder: Recorder,
    keeper: Keeper,
    ending: Ending,
}

impl Recording {
    /// `warn` is told once if the store fails while the recording goes on.
    pub fn start(
        format: &str,
        max_calls: Option<u64>,
        open: impl Fn() -> Result<Store> + Send + 'static,
        warn: impl FnOnce(&anyhow::Error) + Send + 'static,
    ) -> Result<Self> {
        let name = format!(
            "recorded at {} by process {}",
            Time::now(),
            std::process::id()
        );
        let ending = Ending::default();
        let (limit, last_words) = (ending.clone(), ending.clone());
        let (feed, keeper) = Feed::start(
            move || ingest::with_current_indexes(limit.limit(open()?)),
            name,
            formats::named(format).context("no such format")?,
            move |error| {
                if !last_words.has_begun() {
                    warn(error);
                }
            },
        );
        Ok(Self {
            recorder: Recorder {
                feed,
                origin: origin(),
                max_calls,
                calls: Arc::default(),
            },
            keeper,
            ending,
        })
    }

    /// What was stored, and how many calls were past the limit.
    pub fn finish(self) -> (Result<Report>, u64) {
        let Recorder {
            max_calls, calls, ..
        } = self.recorder;
        self.ending.begin();
        (
            self.keeper.finish(),
            max_calls.map_or(0, |max| calls.load(Ordering::Relaxed).saturating_sub(max)),
        )
    }
}

impl Recorder {
    /// Counts a call, and returns how far past the limit it is; 0 for one that is kept.
    fn count_call(&self) -> u64 {
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        self.max_calls.map_or(0, |max| number.saturating_sub(max))
    }

    fn is_past_limit(&self) -> bool {
        self.max_calls
            .is_some_and(|max| self.calls.load(Ordering::Relaxed) > max)
    }

    fn line(&self, mut fields: Value, verbatim: Option<(&str, &str)>) -> Vec<u8> {
        if let Some(origin) = &self.origin {
            fields["origin"] = json!(origin);
        }
        envelope(&fields, verbatim)
    }

    fn note_gap(&self, identity: Option<Identity>, what: &str) {
        let gap = format!("{what} (--max-calls {})", self.max_calls.unwrap_or(0));
        self.feed.send(
            identity,
            self.line(json!({ "ts": Time::now(), "gap": gap }), None),
        );
    }
}

/// An object on a line of its own, and last in it some JSON text exactly as it was sent.
pub(super) fn envelope(fields: &Value, verbatim: Option<(&str, &str)>) -> Vec<u8> {
    let mut line = fields.to_string();
    if let Some((key, json)) = verbatim {
        line.pop();
        line.extend([",\"", key, "\":", json, "}"]);
    }
    line.push('\n');
    line.into_bytes()
}

/// The terminal pane that Herdr says we run in.
fn origin() -> Option<Origin> {
    let [workspace_id, tab_id, pane_id] = ["HERDR_WORKSPACE_ID", "HERDR_TAB_ID", "HERDR_PANE_ID"]
        .map(|name| std::env::var(name).ok().filter(|id| !id.is_empty()));
    Some(Origin {
        workspace_id,
        tab_id,
        pane_id,
    })
    .filter(|origin| *origin != Origin::default())
}

pub use self::child::end_as;
