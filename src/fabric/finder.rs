//! Finding a space's file by its DID, a part of it, or its name.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use walkdir::WalkDir;

use super::remote::{cache_root, space_did};

/// The folders in which space files are looked for, the first being the best.
#[derive(Clone, Debug, Default)]
pub struct Finder {
    roots: Vec<PathBuf>,
}

impl Finder {
    /// `$MEMORY_DIR`, `$DB_PATH`, the cache of dumps, and a server's folders near the working directory.
    pub fn from_environment() -> Self {
        let configured = ["MEMORY_DIR", "DB_PATH"]
            .into_iter()
            .filter_map(std::env::var_os)
            .filter(|root| !root.is_empty());
        let here = std::env::current_dir().unwrap_or_default();
        let nearby = here.ancestors().take(8).flat_map(|folder| {
            ["cache/memory", "packages/toolshed/cache/memory"].map(|below| folder.join(below))
        });
        Self {
            roots: configured
                .map(PathBuf::from)
                .chain(cache_root())
                .chain(nearby)
                .collect(),
        }
    }

    pub fn under(root: &Path) -> Self {
        Self {
            roots: vec![root.into()],
        }
    }

    /// Every space file by its stem. Of two with one stem, the one under the earlier root counts.
    pub fn spaces(&self) -> BTreeMap<String, PathBuf> {
        let mut spaces = BTreeMap::new();
        for entry in self
            .roots
            .iter()
            .flat_map(|root| WalkDir::new(root).max_depth(5).sort_by_file_name())
            .flatten()
        {
            if let Some(stem) = entry
                .file_name()
                .to_str()
                .and_then(|name| name.strip_suffix(".sqlite"))
                && entry.path().is_file()
            {
                spaces
                    .entry(stem.into())
                    .or_insert_with(|| entry.path().into());
            }
        }
        spaces
    }

    pub fn find(&self, query: &str) -> Result<Option<PathBuf>> {
        let mut spaces = self.spaces();
        let stem = choose(
            query,
            &spaces.keys().map(String::as_str).collect::<Vec<_>>(),
        )?;
        Ok(stem.and_then(|stem| spaces.remove(&stem)))
    }

    /// The file named after a DID, preferably the one beside `neighbour`.
    pub(super) fn exact(&self, did: &str, neighbour: &Path) -> Option<PathBuf> {
        let beside = file_name(did).map(|name| neighbour.with_file_name(name))?;
        if beside.is_file() {
            Some(beside)
        } else {
            self.spaces().remove(did)
        }
    }
}

/// `None` for a DID that would lead out of its folder.
pub(super) fn file_name(did: &str) -> Option<String> {
    let name = format!("{did}.sqlite");
    (!did.contains(['/', '\\', '\0']) && Path::new(&name).file_name() == Some(OsStr::new(&name)))
        .then_some(name)
}

/// The DID that is `query`, else the only one that contains it, else that of the space with this name.
pub(super) fn choose(query: &str, dids: &[&str]) -> Result<Option<String>> {
    if dids.contains(&query) {
        return Ok(Some(query.into()));
    }
    let containing: Vec<_> = dids
        .iter()
        .copied()
        .filter(|did| !query.is_empty() && did.contains(query))
        .collect();
    match containing[..] {
        [] if dids.is_empty() => Ok(None),
        [] => Ok(Some(space_did(query)).filter(|did| dids.contains(&did.as_str()))),
        [only] => Ok(Some(only.into())),
        _ => bail!(
            "{query:?} is part of {} Fabric spaces: {}",
            containing.len(),
            containing.join(", ")
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_space_is_found_by_did_part_or_name() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("a/b");
        std::fs::create_dir_all(&folder).unwrap();
        let named = space_did("my team");
        for stem in ["did:key:zAb", "did:key:zAbc", &named] {
            std::fs::write(folder.join(format!("{stem}.sqlite")), "").unwrap();
        }
        let finder = Finder::under(root.path());
        let stem = |query| {
            finder
                .find(query)
                .unwrap()
                .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        };
        assert_eq!(stem("did:key:zAb").unwrap(), "did:key:zAb");
        assert_eq!(stem("zAbc").unwrap(), "did:key:zAbc");
        assert_eq!(stem("my team").unwrap(), named);
        assert_eq!(stem("another team"), None);
        assert!(
            finder
                .find("zAb")
                .unwrap_err()
                .to_string()
                .contains("did:key:zAb, did:key:zAbc")
        );
        assert_eq!(
            finder.exact("../b/did:key:zAb", &folder.join("x.sqlite")),
            None
        );
    }
}
