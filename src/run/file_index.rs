//! Which files a run touched.

use anyhow::Result;

use super::Run;
use crate::store::{Store, Writer};

const INDEX_NAME: &str = "files";

pub fn save(writer: &Writer, run: &Run) -> Result<()> {
    let names: Vec<&String> = run
        .threads()
        .iter()
        .flat_map(|thread| thread.files.keys())
        .collect();
    writer.put_run_index(
        run.archive().row().pk,
        INDEX_NAME,
        &postcard::to_stdvec(&names)?,
    )
}

pub fn touched_any(
    store: &Store,
    run: i64,
    mut names: impl Iterator<Item = String>,
) -> Result<bool> {
    let bytes = store.run_index(run, INDEX_NAME)?.unwrap_or_default();
    let touched: Vec<&str> = postcard::from_bytes(&bytes).unwrap_or_default();
    Ok(names.any(|name| touched.contains(&name.as_str())))
}
