use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Library, Query};
use crate::analysis::why::{self, Source};
use crate::analysis::workspace::inside;
use crate::git::Repo;
use crate::model::{Error, Evidence, path};

/// The run, step and prompt that wrote committed lines, or a commit, of the repository that the server was started in.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
pub struct Why {
    /// A file, and after a colon a line or a range of lines
    #[arg(value_name = "PATH[:LINE[-LINE]]", required_unless_present = "commit", value_hint = clap::ValueHint::FilePath)]
    #[schemars(description = "A path in the HEAD commit, as PATH, PATH:LINE or PATH:LINE-LINE")]
    #[serde(rename = "path")]
    lines: Option<String>,
    /// A commit, or A..B for what B has added since it left A
    #[arg(long, value_name = "REV", conflicts_with = "lines")]
    pub commit: Option<String>,
    /// Ask as if from this folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    #[serde(skip)]
    repo: Option<PathBuf>,
}

impl Why {
    pub fn names_lines(&self) -> bool {
        self.lines
            .as_deref()
            .is_some_and(|path| split(path).1.is_some())
    }
}

impl Query for Why {
    type Response = why::Why;

    fn answer(&self, library: &Library) -> Result<why::Why> {
        let folder = self.repo.clone().map_or_else(std::env::current_dir, Ok)?;
        let store = library.fresh_store()?;
        let mut answer = match (&self.lines, &self.commit) {
            (None, Some(revisions)) => why::commits(&store, &Repo::open(&folder)?, revisions)?,
            (Some(written), None) => {
                let (file, lines) = split(written);
                if lines
                    .as_ref()
                    .is_some_and(|it| *it.start() == 0 || it.is_empty())
                {
                    bail!(
                        Error::invalid(format!("{written} names no lines"))
                            .hint("they count from 1, upwards")
                    );
                }
                if library.is_local() {
                    let (repo, path) = locate(&folder, file)?;
                    why::lines(&store, &repo, &path, lines, Source::WorkTree)?
                } else {
                    let path = inside(file).context(Error::invalid(
                        "the path has to start at the repository's top",
                    ))?;
                    why::lines(&store, &Repo::open(&folder)?, &path, lines, Source::Head)?
                }
            }
            _ => bail!(Error::invalid("give either a path or a commit")),
        };
        // A client may learn what the runs hold, and nothing else of the repository's content.
        if !library.is_local() {
            for line in &mut answer.lines {
                line.text
                    .take_if(|_| line.evidence != Some(Evidence::Correlated));
            }
            // Opening them lets their secrets be redacted from the answer.
            for run in &answer.runs {
                library.run(&run.id)?;
            }
        }
        Ok(answer)
    }
}

/// A column after the line, as compilers print it, is passed over.
fn split(written: &str) -> (&str, Option<RangeInclusive<usize>>) {
    let range = |text: &str| {
        let (first, last) = text.split_once(['-', ',']).unwrap_or((text, text));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    let written = written.strip_prefix("file:").unwrap_or(written);
    match written
        .rsplit_once(':')
        .and_then(|(file, lines)| Some((file, range(lines)?)))
    {
        Some((file, lines)) => match split(file) {
            (_, None) => (file, Some(lines)),
            with_line => with_line,
        },
        None => (written, None),
    }
}

/// The repository that holds a file, which for a submodule's is that submodule, and the file's path in it.
fn locate(folder: &Path, written: &str) -> Result<(Repo, String)> {
    let Ok(file) = dunce::canonicalize(folder.join(written)) else {
        // It may be written from the top, or be only in the commit.
        let repo = Repo::open(folder)?;
        let from_top = path::resolve(
            Some(repo.prefix())
                .filter(|_| !repo.top().join(written).exists())
                .filter(|it| !it.is_empty()),
            written,
        );
        let path = inside(&from_top)
            .with_context(|| format!("there is no {written} in {}", repo.top().display()))?;
        return Ok((repo, path));
    };
    let (Some(parent), Some(name), false) = (file.parent(), file.file_name(), file.is_dir()) else {
        bail!("{written} is a folder; name a file, or use --commit");
    };
    let repo = Repo::open(parent)?;
    let path = path::resolve(
        Some(repo.prefix()).filter(|it| !it.is_empty()),
        &name.to_string_lossy(),
    );
    Ok((repo, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_the_last_colons() {
        assert_eq!(split("a.rs:3-5"), ("a.rs", Some(3..=5)));
        assert_eq!(split("file:a.rs:3:14"), ("a.rs", Some(3..=3)));
        assert_eq!(split(r"C:\a:b.rs"), (r"C:\a:b.rs", None));
    }
}
