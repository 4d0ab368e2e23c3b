//! Settings from the project's `agentdbg.toml` and the user's own file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const PROJECT_FILE: &str = "agentdbg.toml";
const USER_VARIABLE: &str = "AGENTDBG_CONFIG";

/// A checked-out project is not trusted, so it can name no program to run, no endpoint and no store.
const PROJECT_KEYS: &[&str] = &["check", "commands", "redact"];
const USER_KEYS: &[&str] = &[
    "store", "check", "commands", "redact", "prices", "ask", "sources",
];

#[derive(Default)]
pub struct Config {
    project: Option<File>,
    user: Option<File>,
}

struct File {
    path: PathBuf,
    table: Table,
}

impl Config {
    pub fn load() -> Result<Self> {
        let here = std::env::current_dir().unwrap_or_default();
        let project = here
            .ancestors()
            .map(|folder| folder.join(PROJECT_FILE))
            .find(|path| path.is_file());
        let user = Self::user_path()
            .filter(|path| path.is_file() || path_variable(USER_VARIABLE).is_some());
        Ok(Self {
            project: project
                .map(|path| File::read(path, PROJECT_KEYS))
                .transpose()?,
            user: user.map(|path| File::read(path, USER_KEYS)).transpose()?,
        })
    }

    /// Where the user's file is or would be.
    pub fn user_path() -> Option<PathBuf> {
        path_variable(USER_VARIABLE).or_else(|| {
            Some(
                crate::platform::config_folder()?
                    .join("agentdbg")
                    .join("config.toml"),
            )
        })
    }

    /// A top-level key of the user's own file.
    pub fn user<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.user.as_ref().map_or(Ok(None), |file| file.get(key))
    }

    /// A table that both files may have: the user's and then the project's, each with its file's folder.
    pub fn layers<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<(T, &Path)>> {
        let mut layers = Vec::new();
        for file in [&self.user, &self.project].into_iter().flatten() {
            layers.extend(
                file.get(key)?
                    .map(|layer| (layer, file.path.parent().unwrap_or(Path::new("")))),
            );
        }
        Ok(layers)
    }
}

/// The file that an environment variable names. An empty one is as good as unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

impl File {
    fn read(path: PathBuf, allowed: &[&str]) -> Result<Self> {
        let text = crate::ingest::read_text(&path)
            .map(|(text, _)| text)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let table: Table = text
            .parse()
            .with_context(|| format!("{} is not valid TOML", path.display()))?;
        if let Some(key) = table.keys().find(|key| !allowed.contains(&key.as_str())) {
            let why = if USER_KEYS.contains(&key.as_str()) {
                "belongs in your own config file"
            } else {
                "is not a setting"
            };
            bail!(
                "{}: `{key}` {why}; this file may have {}",
                path.display(),
                allowed.join(", ")
            );
        }
        Ok(Self { path, table })
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self
            .table
            .get(key)
            .cloned()
            .map(Value::try_into)
            .transpose();
        value.with_context(|| format!("{}: in `{key}`", self.path.display()))
    }
}
