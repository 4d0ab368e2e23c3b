//! The runs in a store, by their summaries.

use anyhow::Result;

pub use crate::index::Listed;
use crate::index::{Filter, Summary};
use crate::store::Store;

/// Reads only as many summaries as are taken.
pub fn newest_first(store: &Store) -> impl Iterator<Item = Result<Listed>> {
    Filter::everything().runs(store)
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
