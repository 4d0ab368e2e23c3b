//! Choosing among the store's runs.

use anyhow::{Context, Result};
use rusqlite::named_params;

use super::Summary;
use crate::model::{Grade, Time, path};
use crate::store::{RunRow, Store};

/// Enough for a screen in one query; each further page is larger.
const FIRST_PAGE: usize = 32;

/// All that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Absolute: runs in it or below it.
    pub cwd: Option<String>,
    /// An agent's or a format's name, or the start of one.
    pub agent: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// `Some(None)` asks for any finding.
    pub finding: Option<Option<String>>,
    /// Ways of writing one file, of which the run must have touched any. A bare name fits in any folder.
    pub file: Vec<String>,
    /// In the title, whatever its case.
    pub text: Option<String>,
    pub task: Option<String>,
    pub outcome: Option<Grade>,
    /// Also runs that their provider has deleted.
    pub include_deleted: bool,
}

/// A [`Filter`], as a condition on `run_summary`. A run that spans the window may have been idle all through it.
const CONDITION: &str = "
    (:include_deleted OR NOT is_deleted)
    AND (:cwd IS NULL OR instr(folder || '/', :cwd || '/') = 1)
    AND (:agent IS NULL OR instr(agent, :agent) = 1 OR instr(format, :agent) = 1)
    AND (:text IS NULL OR instr(title, :text))
    AND (:any_time OR started_at BETWEEN :since AND :until OR updated_at BETWEEN :since AND :until
        OR (started_at < :since AND updated_at > :until AND EXISTS (
            SELECT 1 FROM usage WHERE usage.run = run_summary.run AND time BETWEEN :since AND :until)))
    AND (:code IS NULL OR EXISTS (
        SELECT 1 FROM finding WHERE finding.run = run_summary.run AND :code IN ('', code)))
    AND (:files = '[]' OR EXISTS (
        SELECT 1 FROM touch, json_each(:files) AS file
        WHERE touch.run = run_summary.run AND file.value IN (touch.path, name, folder || '/' || touch.path)))";

#[derive(Clone, Debug)]
pub struct Listed {
    pub pk: i64,
    pub summary: Summary,
}

impl Filter {
    /// Every run, even one that its provider has deleted.
    pub fn everything() -> Self {
        Self {
            include_deleted: true,
            ..Self::default()
        }
    }

    /// Newest first, reading no more summaries than are taken.
    pub fn runs<'a>(&self, store: &'a Store) -> impl Iterator<Item = Result<Listed>> + use<'a> {
        let (filter, mut offset) = (self.clone(), Some(0));
        let pages = std::iter::from_fn(move || {
            let start = offset?;
            let size = (start * 16).max(FIRST_PAGE);
            let page = filter.page(store, start, size);
            offset = page
                .as_ref()
                .is_ok_and(|page| page.len() == size)
                .then_some(start + size);
            Some(page.map(|mut runs| {
                runs.retain(|run| filter.fits_evaluation(&run.summary));
                runs
            }))
        });
        pages.flat_map(|page| match page {
            Ok(runs) => runs.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    fn fits_evaluation(&self, run: &Summary) -> bool {
        (self.task.is_none() || self.task == run.task)
            && (self.outcome.is_none() || self.outcome == run.outcome)
    }

    fn page(&self, store: &Store, offset: usize, limit: usize) -> Result<Vec<Listed>> {
        let files = self
            .file
            .iter()
            .map(|written| path::resolve(None, written.strip_prefix("file:").unwrap_or(written)));
        let params = named_params! {
            ":include_deleted": self.include_deleted,
            ":cwd": self.cwd.as_deref().map(folder),
            ":agent": self.agent.as_deref().map(str::to_lowercase),
            ":text": self.text.as_deref().map(str::to_lowercase),
            ":any_time": self.since.or(self.until).is_none(),
            ":since": self.since.map_or(i64::MIN, Time::millis),
            ":until": self.until.map_or(i64::MAX, Time::millis),
            ":code": self.finding.as_ref().map(|code| code.as_deref().unwrap_or_default()),
            ":files": serde_json::to_string(&Vec::from_iter(files))?,
            ":offset": offset,
            ":limit": limit,
        };
        let page = store.summaries_where(CONDITION, params)?;
        page.iter()
            .map(|(pk, summary)| Listed::decode(*pk, summary))
            .collect()
    }
}

/// A folder as it is compared: resolved, and with no slash at its end.
pub(super) fn folder(cwd: &str) -> String {
    path::key(&path::resolve(None, cwd))
        .trim_end_matches('/')
        .to_owned()
}

impl Listed {
    /// `None` for a run whose first load has not finished.
    pub fn of(store: &Store, run: &RunRow) -> Result<Option<Self>> {
        let row = store.summary(run.pk)?;
        row.map(|row| Self::decode(run.pk, &row.summary))
            .transpose()
    }

    fn decode(pk: i64, summary: &[u8]) -> Result<Self> {
        Summary::decode(summary).map(|summary| Self { pk, summary })
    }

    pub fn row(&self, store: &Store) -> Result<RunRow> {
        (store.run_by_pk(self.pk)?)
            .with_context(|| format!("run {} is no longer in the store", self.summary.id))
    }
}
