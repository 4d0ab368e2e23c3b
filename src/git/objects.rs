//! Commits, trees and blobs, all read through one `git cat-file --batch`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::rc::Rc;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::{Repo, git};
use crate::model::{Error, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: String,
    tree: String,
    pub parents: Vec<String>,
    /// A rebase or an amendment keeps this time, and moves the other.
    pub authored: Time,
    pub committed: Time,
    pub subject: String,
}

/// What a commit has at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
    Folder,
}

impl Mode {
    pub(super) fn parse(octal: &str) -> Option<Self> {
        Some(match u32::from_str_radix(octal, 8).ok()? {
            0 => return None,
            0o040_000 => Self::Folder,
            0o120_000 => Self::Link,
            0o160_000 => Self::Submodule,
            bits if bits & 0o100 != 0 => Self::Executable,
            _ => Self::File,
        })
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

/// A commit's id as people write it.
pub fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

type Tree = Rc<BTreeMap<String, Entry>>;

#[derive(Default)]
pub(super) struct Reader {
    batch: Option<Batch>,
    trees: FxHashMap<String, Tree>,
}

struct Batch {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    fn start(repo: &Repo) -> Result<Self> {
        let mut child = git(&repo.top)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start git")?;
        let answers = BufReader::new(child.stdout.take().context("cannot hear git")?);
        Ok(Self { child, answers })
    }

    /// An object's id and content. An error means that git has ended.
    fn ask(&mut self, name: &str) -> Result<Option<(String, Vec<u8>)>> {
        let questions = self.child.stdin.as_mut().context("git has ended")?;
        questions.write_all(format!("{name}\n").as_bytes())?;
        let mut head = String::new();
        anyhow::ensure!(self.answers.read_line(&mut head)? > 0, "git has ended");
        let mut words = head.split_whitespace();
        let (Some(id), Some(Ok(size))) = (words.next(), words.next_back().map(str::parse::<usize>))
        else {
            return Ok(None);
        };
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Some((id.to_owned(), bytes)))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        drop(self.child.wait());
    }
}

impl Repo {
    fn object(&self, name: &str) -> Result<Option<(String, Vec<u8>)>> {
        if name.contains(['\n', '\r', '\0']) {
            return Ok(None);
        }
        let mut reader = self.objects.borrow_mut();
        let mut batch = reader.batch.take().map_or_else(|| Batch::start(self), Ok)?;
        // It ends at some names that it cannot resolve, and at an object that it may not fetch.
        let answer = batch.ask(name);
        reader.batch = answer.is_ok().then_some(batch);
        Ok(answer.unwrap_or_else(|error| {
            log::debug!("git gave no {name}: {error:#}");
            None
        }))
    }

    /// The commit that a revision names, if the repository has it.
    pub fn commit(&self, revision: &str) -> Result<Option<Commit>> {
        let Some((id, bytes)) = self.object(&format!("{revision}^{{commit}}"))? else {
            return Ok(None);
        };
        parse_commit(id, &String::from_utf8_lossy(&bytes))
            .with_context(|| format!("the commit {revision} is damaged; try `git fsck`"))
            .map(Some)
    }

    /// As [`Self::commit`], for a revision that has to be there.
    pub fn commit_named(&self, revision: &str) -> Result<Commit> {
        self.commit(revision)?.with_context(|| {
            let top = self.top.display();
            Error::not_found(format!("{top} has no commit `{revision}`{}", self.advice()))
        })
    }

    /// `None` for a blob that a partial clone lacks.
    pub fn blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.object(id)?.map(|(_, bytes)| bytes))
    }

    pub fn entry(&self, commit: &Commit, path: &str) -> Result<Option<Entry>> {
        let mut entry = Entry {
            mode: Mode::Folder,
            id: commit.tree.clone(),
        };
        for name in path.split('/').filter(|name| !name.is_empty()) {
            if entry.mode != Mode::Folder {
                return Ok(None);
            }
            match self.tree(&entry.id)?.get(name) {
                Some(inner) => entry = inner.clone(),
                None => return Ok(None),
            }
        }
        Ok(Some(entry))
    }

    /// Where a path leads, as text, if it or a folder above it is a symbolic link.
    pub fn behind_link(&self, commit: &Commit, path: &str) -> Result<Option<String>> {
        for (end, _) in path.match_indices('/').chain([(path.len(), "")]) {
            let (link, rest) = path.split_at(end);
            if let Some(Entry {
                mode: Mode::Link,
                id,
            }) = self.entry(commit, link)?
            {
                let target = self
                    .blob(&id)?
                    .map(|it| format!("{}{rest}", String::from_utf8_lossy(&it)));
                let folder = link.rsplit_once('/').map(|(folder, _)| folder);
                return Ok(target.map(|target| crate::model::path::resolve(folder, &target)));
            }
        }
        Ok(None)
    }

    /// All but the folders, by path.
    pub fn files(&self, commit: &Commit) -> Result<BTreeMap<String, Entry>> {
        let (mut files, mut folders) =
            (BTreeMap::new(), vec![(String::new(), commit.tree.clone())]);
        while let Some((folder, id)) = folders.pop() {
            for (name, entry) in self.tree(&id)?.iter() {
                match entry.mode {
                    Mode::Folder => folders.push((format!("{folder}{name}/"), entry.id.clone())),
                    _ => drop(files.insert(format!("{folder}{name}"), entry.clone())),
                }
            }
        }
        Ok(files)
    }

    fn tree(&self, id: &str) -> Result<Tree> {
        if let Some(tree) = self.objects.borrow().trees.get(id) {
            return Ok(Rc::clone(tree));
        }
        let tree = (self.blob(id)?).and_then(|bytes| parse_tree(&bytes, id.len() / 2));
        let tree = Rc::new(tree.with_context(|| {
            format!(
                "{} lacks the tree {id}, as a partial clone may",
                self.top.display()
            )
        })?);
        let trees = &mut self.objects.borrow_mut().trees;
        trees.insert(id.to_owned(), Rc::clone(&tree));
        Ok(tree)
    }
}

fn parse_commit(id: String, text: &str) -> Option<Commit> {
    let (headers, message) = text.split_once("\n\n").unwrap_or((text, ""));
    let values = |name: &'static str| headers.lines().filter_map(move |it| it.strip_prefix(name));
    let time = |name| {
        let seconds: i64 = values(name).next()?.rsplit(' ').nth(1)?.parse().ok()?;
        Time::from_millis(seconds.checked_mul(1000)?)
    };
    Some(Commit {
        id,
        tree: values("tree ").next()?.to_owned(),
        parents: values("parent ").map(str::to_owned).collect(),
        authored: time("author ")?,
        committed: time("committer ")?,
        subject: message.lines().next().unwrap_or_default().to_owned(),
    })
}

fn parse_tree(mut bytes: &[u8], id_bytes: usize) -> Option<BTreeMap<String, Entry>> {
    let mut entries = BTreeMap::new();
    while !bytes.is_empty() {
        let (head, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        let head = String::from_utf8_lossy(head);
        let (mode, name) = head.split_once(' ')?;
        let (mode, id) = (Mode::parse(mode)?, hex::encode(rest.get(1..=id_bytes)?));
        entries.insert(name.to_owned(), Entry { mode, id });
        bytes = rest.get(id_bytes + 1..)?;
    }
    Some(entries)
}
