//! The runs in a store, by their summaries.

use anyhow::{Context, Result};

use crate::index::Summary;
use crate::store::{RunRow, Store};

/// Enough for a screen in one query; each further page is larger.
const FIRST_PAGE: usize = 32;

#[derive(Clone, Debug)]
pub struct Listed {
    pub pk: i64,
    pub summary: Summary,
}

impl Listed {
    /// `None` for a run whose first load has not finished.
    pub fn of(store: &Store, run: &RunRow) -> Result<Option<Self>> {
        store
            .summary(run.pk)?
            .map(|summary| Self::parse(run.pk, &summary))
            .transpose()
    }

    fn parse(pk: i64, summary: &[u8]) -> Result<Self> {
        Summary::decode(summary).map(|summary| Self { pk, summary })
    }

    pub fn row(&self, store: &Store) -> Result<RunRow> {
        store
            .run_by_pk(self.pk)?
            .with_context(|| format!("run {} is no longer in the store", self.summary.id))
    }
}

/// Reads only as many summaries as are taken.
pub fn newest_first(store: &Store) -> impl Iterator<Item = Result<Listed>> {
    let mut offset = Some(0);
    let pages = std::iter::from_fn(move || {
        let start = offset?;
        let size = (start * 16).max(FIRST_PAGE);
        let page = store.summaries(start, size);
        offset = page
            .as_ref()
            .is_ok_and(|page| page.len() == size)
            .then_some(start + size);
        Some(page)
    });
    pages.flat_map(|page| {
        let (rows, error) =
            page.map_or_else(|error| (Vec::new(), Some(Err(error))), |rows| (rows, None));
        rows.into_iter()
            .map(|(pk, summary)| Listed::parse(pk, &summary))
            .chain(error)
    })
}

/// Fills in `sameAs`: the runs of the same agent and native id in other formats.
pub fn add_other_views(store: &Store, summary: &mut Summary) -> Result<()> {
    let Some(native_id) = &summary.native_id else {
        return Ok(());
    };
    for other in store.summaries_in_other_formats(native_id, &summary.format)? {
        let other = Summary::decode(&other)?;
        summary
            .same_as
            .extend((other.agent == summary.agent).then_some(other.id));
    }
    summary.same_as.sort();
    Ok(())
}
