//! The runs that an agent connector published into a Fabric space.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Added, Loader};

impl Loader<'_> {
    /// `name` is the file's name as a source.
    pub(super) fn add_connector_runs(&self, _path: &Path, _name: &str) -> Result<Vec<Added>> {
        bail!("it is a Fabric space")
    }
}
