//! Reading a repository through git's plumbing. Nothing is written, and no program that its config names is run.

mod history;
mod objects;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

use crate::model::Error;
pub use objects::{Commit, Entry, Mode, short};

/// Variables that would make git read another repository than the one that we name.
pub const LOCATING_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
];

/// A command line has a limited length.
const PATHS_PER_CALL: usize = 100;

pub struct Repo {
    /// The top of the work tree, or a bare repository's own folder.
    top: PathBuf,
    /// The folder that it was opened from, as a path from the top.
    prefix: String,
    is_shallow: bool,
    objects: RefCell<objects::Reader>,
}

impl Repo {
    /// The repository around a folder.
    pub fn open(folder: &Path) -> Result<Self> {
        anyhow::ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        let questions = [
            "rev-parse",
            "--is-shallow-repository",
            "--show-prefix",
            "--show-cdup",
        ];
        let output = output(git(folder).args(questions))?;
        if !output.status.success() {
            match complaint(&output) {
                said if said.starts_with("not a git repository") => {
                    bail!(Error::not_found(format!(
                        "{} is not in a git repository",
                        folder.display()
                    )))
                }
                said => bail!("git cannot read {}: {said}", folder.display()),
            }
        }
        let answers = String::from_utf8_lossy(&output.stdout);
        let mut answers = answers.lines();
        let is_shallow = answers.next() == Some("true");
        let prefix = answers.next().unwrap_or_default().trim_end_matches('/');
        let up = answers.next().unwrap_or_default();
        Ok(Self {
            top: dunce::canonicalize(folder.join(up))?,
            prefix: prefix.to_owned(),
            is_shallow,
            objects: RefCell::default(),
        })
    }

    /// As [`Self::open`], where having no repository, or no git, is no error.
    pub fn around(folder: &Path) -> Option<Self> {
        Self::open(folder)
            .inspect_err(|error| log::debug!("no repository is used: {error:#}"))
            .ok()
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// What to add to a message about a commit that is not there.
    pub fn advice(&self) -> &'static str {
        if self.is_shallow {
            "; it is a shallow clone, and `git fetch --unshallow` gets the rest"
        } else {
            ""
        }
    }

    /// Those of some paths that the ignore rules cover. Where git cannot tell, as in a bare repository, none.
    pub fn ignored<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
        let mut ignored = BTreeSet::new();
        for batch in Vec::from_iter(paths).chunks(PATHS_PER_CALL) {
            let words = ["--no-literal-pathspecs", "check-ignore", "--no-index", "--"];
            match git(&self.top).args(words).args(batch).output() {
                Ok(output) => ignored.extend(
                    String::from_utf8_lossy(&output.stdout)
                        .lines()
                        .map(str::to_owned),
                ),
                Err(error) => log::debug!("git did not say what it ignores: {error}"),
            }
        }
        ignored
    }

    fn run(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        let output = output(git(&self.top).args(words))?;
        if !output.status.success() {
            let (top, said) = (self.top.display(), complaint(&output));
            bail!("git cannot read {top}: {said}{}", self.advice());
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// No command that we give it reads the work tree's content, for which filters would run.
fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .args(["--no-pager", "--no-optional-locks", "--literal-pathspecs"])
        .args(["-c", "core.fsmonitor=", "-c", "core.quotePath=false"])
        // A partial clone fetches what it lacks. Versions that do not know the first variable obey the second.
        .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")])
        .env("LC_ALL", "C")
        .stdin(Stdio::null());
    for name in LOCATING_VARIABLES {
        git.env_remove(name);
    }
    git
}

fn output(git: &mut Command) -> Result<Output> {
    match git.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("reading a repository needs git, which is not installed or not on the PATH")
        }
        output => output.context("cannot start git"),
    }
}

fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let fatal = said.lines().find_map(|line| line.strip_prefix("fatal: "));
    fatal.unwrap_or(said.trim()).to_owned()
}
