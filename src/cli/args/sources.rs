//! The agents that `send` can reach.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::live::drivers::Source;
use crate::query::Config;

/// Only the user's own file can give them.
pub fn all(config: &Config) -> Result<Vec<Source>> {
    let mut all = Vec::new();
    for (sources, folder) in config.layers::<BTreeMap<String, Source>>("sources")? {
        all.extend(
            sources
                .into_iter()
                .map(|(name, source)| source.completed(&name, folder)),
        );
    }
    Ok(all)
}

pub fn named(config: &Config, name: &str) -> Result<Source> {
    let source = all(config)?
        .into_iter()
        .find(|source| source.name == name.to_lowercase());
    source.with_context(|| {
        let file = Config::user_path().unwrap_or_default();
        format!("there is no [sources.{name}] in {}", file.display())
    })
}
