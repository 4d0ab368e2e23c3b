//! Lists of commits, what they changed, and which of them last changed a line.

use anyhow::Result;

use super::{Commit, Entry, Mode, Repo};
use crate::model::Time;

/// A path that differs between two commits, with its name and entry on each side that has it.
#[derive(Clone, Debug)]
pub struct Delta {
    pub old: Option<(String, Entry)>,
    pub new: Option<(String, Entry)>,
}

/// Where a line was when a commit last changed it. Lines count from 0.
#[derive(Clone, Debug)]
pub struct Blamed {
    pub line: usize,
    pub commit: String,
    pub old_path: String,
    pub old_line: usize,
}

impl Repo {
    /// What `git rev-list` lists for these words, none of which may come from outside.
    fn listed(&self, words: &[&str]) -> Result<Vec<Commit>> {
        let ids = self.run(["rev-list"].iter().chain(words))?;
        ids.lines().map(|id| self.commit_named(id)).collect()
    }

    /// The newest commits in `tip`'s history that were made by some time; with a path, those that changed it.
    pub fn made_by(
        &self,
        tip: &Commit,
        time: Time,
        most: usize,
        path: Option<&str>,
    ) -> Result<Vec<Commit>> {
        let (until, most) = (bound("--min-age", time), format!("--max-count={most}"));
        let words = [&until, &most, &tip.id, "--"];
        self.listed(&Vec::from_iter(words.into_iter().chain(path)))
    }

    /// The commits of every branch that were made, or remade, since some time; oldest first.
    pub fn made_since(&self, time: Time) -> Result<Vec<Commit>> {
        let since = bound("--max-age", time);
        let words = ["--no-merges", "--reverse", "--ignore-missing", &since];
        self.listed(&[&words[..], &["--branches", "HEAD", "--"]].concat())
    }

    /// The commits that `tip` has and `base` has not, without the merges.
    pub fn between(&self, base: &Commit, tip: &Commit) -> Result<Vec<Commit>> {
        self.listed(&["--no-merges", &tip.id, &format!("^{}", base.id), "--"])
    }

    pub fn merge_base(&self, one: &Commit, other: &Commit) -> Result<Commit> {
        let found = self.run(["merge-base", &one.id, &other.id]).map_err(|_| {
            let [one, other] = [one, other].map(|it| super::short(&it.id));
            anyhow::anyhow!(
                "{one} and {other} have no history in common{}",
                self.advice()
            )
        })?;
        self.commit_named(found.trim())
    }

    /// The line of first parents from `tip`, newest first, back to the first that was made by some time.
    pub fn mainline(&self, tip: &Commit, back_to: Time) -> Result<Vec<Commit>> {
        let mut line = vec![tip.clone()];
        while let Some(last) = line.last().filter(|last| last.committed > back_to)
            && let Some(parent) = self.parent(last)?
        {
            line.push(parent);
        }
        Ok(line)
    }

    /// Its first parent; `None` for the first commit, and at the edge of a shallow clone.
    pub fn parent(&self, commit: &Commit) -> Result<Option<Commit>> {
        commit
            .parents
            .first()
            .map_or(Ok(None), |id| self.commit(id))
    }

    /// A branch's newest commit, here or else at a remote.
    pub fn branch(&self, name: &str) -> Result<Option<Commit>> {
        match self.commit(&format!("refs/heads/{name}"))? {
            None => self.commit(&format!("refs/remotes/origin/{name}")),
            found => Ok(found),
        }
    }

    /// When a local branch was moved to which commit, newest first, as far back as git has noted that.
    pub fn reflog(&self, branch: &str) -> Result<Vec<(Time, String)>> {
        let name = format!("refs/heads/{branch}");
        if self.commit(&name)?.is_none() {
            return Ok(Vec::new());
        }
        let words = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=unix",
        ];
        let log = self.run([&words[..], &["--format=%H %gd", &name, "--"]].concat())?;
        let entry = |line: &str| {
            let seconds: i64 = line.strip_suffix('}')?.rsplit('{').next()?.parse().ok()?;
            let time = Time::from_millis(seconds.checked_mul(1000)?)?;
            Some((time, line.split(' ').next()?.to_owned()))
        };
        Ok(log.lines().filter_map(entry).collect())
    }

    /// What differs from `old`, or from nothing, with renames found.
    pub fn deltas(&self, old: Option<&Commit>, new: &Commit) -> Result<Vec<Delta>> {
        let Some(old) = old else {
            let added = self.files(new)?.into_iter().map(Some);
            return Ok(added.map(|new| Delta { old: None, new }).collect());
        };
        let compare = |renames| self.run(["diff-tree", "-r", "-z", renames, &old.id, &new.id]);
        // Finding renames reads blobs, which a partial clone may lack.
        let raw = compare("-M").or_else(|_| compare("--no-renames"))?;
        let mut fields = raw.split('\0');
        Ok(std::iter::from_fn(|| next_delta(&mut fields)).collect())
    }

    /// Blames some lines of a file as `commit` has it, passing over changes of white space.
    pub fn blame(&self, commit: &Commit, path: &str, lines: &[usize]) -> Result<Vec<Blamed>> {
        let (Some(first), Some(last)) = (lines.iter().min(), lines.iter().max()) else {
            return Ok(Vec::new());
        };
        let range = format!("-L{},{}", first + 1, last + 1);
        let words = [
            "blame",
            "--incremental",
            "-w",
            "--no-textconv",
            "--no-ignore-revs-file",
        ];
        let report = self.run([&words[..], &[&range, &commit.id, "--", path]].concat())?;
        let (mut blamed, mut stretch) = (Vec::new(), None);
        for line in report.lines() {
            if stretch.is_none() {
                stretch = stretch_of(line);
            } else if let Some(name) = line.strip_prefix("filename ")
                && let Some((commit, [old_line, line, count])) = stretch.take()
            {
                // An odd name is quoted much as JSON would quote it.
                let old_path = serde_json::from_str(name).unwrap_or_else(|_| name.to_owned());
                blamed.extend((0..count).map(|offset| Blamed {
                    line: line + offset,
                    commit: commit.to_owned(),
                    old_path: String::clone(&old_path),
                    old_line: old_line + offset,
                }));
            }
        }
        Ok(blamed)
    }
}

fn bound(option: &str, time: Time) -> String {
    format!("{option}={}", time.millis().max(0) / 1000)
}

/// `:MODE MODE ID ID STATUS`, a path, and after a rename another.
fn next_delta<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<Delta> {
    let words = Vec::from_iter(fields.next()?.strip_prefix(':')?.split(' '));
    let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
        return None;
    };
    let old_path = fields.next()?;
    let is_renamed = status.starts_with(['R', 'C']);
    let new_path = if is_renamed { fields.next()? } else { old_path };
    let side = |path: &str, mode, id: &str| {
        let (mode, id) = (Mode::parse(mode)?, id.to_owned());
        Some((path.to_owned(), Entry { mode, id }))
    };
    Some(Delta {
        old: side(old_path, old_mode, old_id),
        new: side(new_path, new_mode, new_id),
    })
}

/// `COMMIT OLD-LINE LINE COUNT`, with the lines counted from 0.
fn stretch_of(header: &str) -> Option<(&str, [usize; 3])> {
    let (commit, numbers) = header.split_once(' ')?;
    let mut numbers = numbers.split(' ').map(str::parse::<usize>);
    let mut next = || numbers.next()?.ok();
    let (old_line, line) = (next()?.checked_sub(1)?, next()?.checked_sub(1)?);
    Some((commit, [old_line, line, next()?]))
}
