//! From a repository's lines and commits to the runs, steps and prompts behind them. `docs/git.md` has the rules.

mod change;
mod edit;
mod explain;
mod matching;
mod report;
mod runs;
mod text;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashSet;

use self::change::{Change, ChangedFile, New};
use self::explain::{Explained, Origin, explain, may_be};
use self::report::{Answer, Found, Part};
pub use self::report::{Line, RunCommit, RunShare, Why};
use self::runs::Runs;
use crate::git::{Commit, Mode, Repo, short};
use crate::model::{Error, path};
use crate::run::{Effect, Run};
use crate::store::Store;

/// A line is followed back through so many moves and reformattings.
const MAX_HOPS: usize = 8;
/// Where no line fits, a run that changed a commit's files this shortly before is worth naming.
const JUST_BEFORE_MS: u64 = 60 * 60 * 1000;
/// A run's work is looked for in what was committed until this long after it.
const COMMITTED_WITHIN_MS: i64 = 3 * 24 * 60 * 60 * 1000;

/// Which version of a file is asked about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    WorkTree,
    Head,
}

/// Who wrote some lines of a file, counted from 1. `path` is from the repository's top.
pub fn lines(
    store: &Store,
    repo: &Repo,
    path: &str,
    range: Option<RangeInclusive<usize>>,
    source: Source,
) -> Result<Why> {
    let mut asker = Asker::new(store, repo)?;
    let change = asker.uncommitted(path, source)?;
    let diff = (change.files[0].diff(repo)?).with_context(|| {
        Error::invalid(format!(
            "{path} is a binary file, or one that a partial clone has not fetched"
        ))
    })?;
    let count = diff.new.shapes.len();
    if let Some(range) = &range {
        anyhow::ensure!(
            *range.start() <= count,
            Error::not_found(format!(
                "{path} has only {}",
                crate::text::plural(count, "line")
            ))
        );
    }
    let range = range.map_or(0..count, |range| range.start() - 1..count.min(*range.end()));
    let wanted = asker.ask(path, &diff.new, range);
    asker.settle(&change, 0, &wanted, MAX_HOPS)?;
    asker.answer.finish(&mut asker.runs)
}

/// Who wrote what a commit adds, or with `A..B` what B has added since it left A.
pub fn commits(store: &Store, repo: &Repo, revisions: &str) -> Result<Why> {
    let mut asker = Asker::new(store, repo)?;
    let named = |name: &str| repo.commit_named(if name.is_empty() { "HEAD" } else { name });
    match revisions.split_once("..") {
        Some((base, tip)) => {
            let (base, tip) = (named(base)?, named(tip.trim_start_matches('.'))?);
            asker.range(repo.merge_base(&base, &tip)?, tip)?;
        }
        None => match named(revisions)? {
            merge if merge.parents.len() > 1 => asker.range(named(&merge.parents[0])?, merge)?,
            commit => asker.commit(commit, true)?,
        },
    }
    asker.answer.finish(&mut asker.runs)
}

/// The commits for which `why` names a run, oldest first.
pub fn commits_of(run: &Run, repo: &Repo) -> Result<Vec<RunCommit>> {
    let threads = run.threads().iter();
    let (Some(start), Some(end)) = (
        threads.clone().filter_map(|it| it.started_at).min(),
        threads.clone().filter_map(|it| it.updated_at).max(),
    ) else {
        return Ok(Vec::new());
    };
    let files = threads.flat_map(|thread| &thread.files);
    let changed = files.filter(|(_, touches)| touches.iter().any(|it| it.effect != Effect::Read));
    let changed = Vec::from_iter(changed.map(|(name, _)| path::resolve(run.root(), name)));
    let mut asker = Asker::new(run.archive().store(), repo)?;
    let mut commits = Vec::new();
    for commit in repo.made_since(start)? {
        if commit.authored.millis() > end.millis() + COMMITTED_WITHIN_MS {
            continue;
        }
        let is_own = asker
            .runs
            .maker(&commit)?
            .is_some_and(|it| it.run == run.archive().row().pk);
        let Some(change) = asker.change_of(commit.clone())? else {
            continue;
        };
        if is_own
            || (change.files.iter()).any(|file| changed.iter().any(|it| may_be(it, &file.path)))
        {
            asker.weigh(&change, true)?;
            let why = std::mem::take(&mut asker.answer).finish(&mut asker.runs)?;
            commits.extend(RunCommit::of(run.id(), commit, &why));
        }
    }
    Ok(commits)
}

struct Asker<'a> {
    repo: &'a Repo,
    runs: Runs<'a>,
    answer: Answer,
}

/// Lines of one file of a commit, each with its place in the answer.
type Wanted = Vec<(usize, usize)>;

impl<'a> Asker<'a> {
    fn new(store: &'a Store, repo: &'a Repo) -> Result<Self> {
        let (runs, answer) = (Runs::of(store)?, Answer::default());
        Ok(Self { repo, runs, answer })
    }

    /// What the work tree has changed of a file, which comes first, and for a new file also what it has deleted.
    fn uncommitted(&self, path: &str, source: Source) -> Result<Change> {
        let (repo, head) = (self.repo, self.repo.commit("HEAD")?);
        let entry = |path| {
            head.as_ref()
                .map_or(Ok(None), |head| repo.entry(head, path))
        };
        for (end, _) in path.match_indices('/').chain([(path.len(), "")]) {
            if entry(&path[..end])?.is_some_and(|it| it.mode == Mode::Submodule) {
                bail!(
                    Error::invalid(format!(
                        "{} is a submodule, with a history of its own",
                        &path[..end]
                    ))
                    .hint("ask from within it")
                );
            }
        }
        let file = repo.top().join(path);
        let old = entry(path)?.filter(|entry| entry.mode.is_file());
        let new = match (source, &old) {
            (Source::WorkTree, _) if file.exists() => New::OnDisk(
                std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?,
            ),
            // A bare repository or a sparse checkout has it only in the commit.
            (_, Some(entry)) => New::Stored(entry.clone()),
            (_, None) => bail!(Error::not_found(format!(
                "the repository has no file {path}"
            ))),
        };
        let is_new = old.is_none();
        let mut files = vec![ChangedFile::new(
            path.to_owned(),
            old.map(|it| (path.to_owned(), it)),
            new,
        )];
        if let Some(head) = head.as_ref().filter(|_| is_new) {
            let gone = repo
                .files(head)?
                .into_iter()
                .filter(|(path, _)| !repo.top().join(path).exists());
            files.extend(gone.map(|old| ChangedFile::new(old.0.clone(), Some(old), New::Deleted)));
        }
        Ok(Change {
            commit: None,
            parent: head,
            files,
        })
    }

    /// `None` at the edge of a shallow clone, where what a commit changed is not known.
    fn change_of(&self, commit: Commit) -> Result<Option<Change>> {
        let parent = self.repo.parent(&commit)?;
        if parent.is_none() && !commit.parents.is_empty() {
            return Ok(None);
        }
        Change::between(self.repo, parent, commit).map(Some)
    }

    fn commit(&mut self, commit: Commit, with_lines: bool) -> Result<()> {
        let lack = format!(
            "the repository lacks the parent of {}{}",
            short(&commit.id),
            self.repo.advice()
        );
        let change = self.change_of(commit)?.context(lack)?;
        self.weigh(&change, with_lines)
    }

    /// Notes which runs took part in a commit, and if asked, who wrote the lines that it adds.
    fn weigh(&mut self, change: &Change, with_lines: bool) -> Result<()> {
        let id = change.commit.as_ref().map(|commit| commit.id.clone());
        let maker = self.runs.maker_of(change)?;
        self.answer.parts.extend(
            maker
                .iter()
                .zip(id.clone())
                .map(|(it, id)| (it.run, Part::Made(id))),
        );
        self.runs
            .expect(change.files.iter().map(|file| file.path.as_str()))?;
        for (file, changed) in change.files.iter().enumerate() {
            let Some(explained) =
                explain(self.repo, &mut self.runs, change, maker.clone(), file, None)?
            else {
                continue;
            };
            self.note_parts(&explained, change.commit.as_ref());
            let Explained { diff, origins, .. } = explained;
            for line in diff.added().filter(|_| with_lines) {
                let mut found = Found::at(&changed.path, line, diff.new.line(line));
                found.commit.clone_from(&id);
                match &origins[line] {
                    Origin::Kept(_) => continue,
                    Origin::Written(writer) => found.writer = Some(writer.clone()),
                    Origin::Unexplained => {}
                }
                self.answer.lines.push(found);
            }
        }
        Ok(())
    }

    fn note_parts(&mut self, explained: &Explained, commit: Option<&Commit>) {
        let diff = &explained.diff;
        let removed = FxHashSet::from_iter(diff.removed().map(|line| diff.old.shapes[line].loose));
        for candidate in &explained.candidates {
            let edit = &candidate.edit;
            let before = commit
                .zip(edit.time)
                .and_then(|(commit, time)| commit.authored.since(time));
            let is_unread = edit.passages.is_empty() && edit.removed.is_empty();
            let is_lead = candidate.is_recent && before.is_some_and(|it| it < JUST_BEFORE_MS);
            let part = match candidate.removed(diff, &removed) {
                0 if is_lead && (is_unread || candidate.has_context_in(diff)) => {
                    Part::Touched(edit.time)
                }
                0 => continue,
                lines => Part::Removed(lines),
            };
            self.answer.parts.push((edit.record.run, part));
        }
    }

    fn range(&mut self, base: Commit, tip: Commit) -> Result<()> {
        let own = self.repo.between(&base, &tip)?;
        let ids = FxHashSet::from_iter(
            own.iter()
                .map(|commit| commit.id.clone())
                .chain([tip.id.clone()]),
        );
        for commit in own {
            self.commit(commit, false)?;
        }
        let change = Change::between(self.repo, Some(base), tip.clone())?;
        for changed in &change.files {
            if let Some(diff) = changed.diff(self.repo)? {
                let wanted = self.ask(&changed.path, &diff.new, diff.added());
                self.follow(&tip, &changed.path, &wanted, MAX_HOPS)?;
            }
        }
        // The rest were there before, and were only moved.
        (self.answer.lines).retain(|line| line.commit.as_ref().is_none_or(|id| ids.contains(id)));
        Ok(())
    }

    /// Adds lines to the answer, as yet unexplained.
    fn ask(&mut self, path: &str, text: &text::Text, lines: impl Iterator<Item = usize>) -> Wanted {
        let add = |line| {
            self.answer
                .lines
                .push(Found::at(path, line, text.line(line)));
            (line, self.answer.lines.len() - 1)
        };
        lines.map(add).collect()
    }

    /// Finds the writers of the lines that a change added, and follows the others into its parent.
    fn settle(&mut self, change: &Change, file: usize, wanted: &Wanted, hops: usize) -> Result<()> {
        let lines = Vec::from_iter(wanted.iter().map(|(line, _)| *line));
        let maker = self.runs.maker_of(change)?;
        let explained = explain(self.repo, &mut self.runs, change, maker, file, Some(&lines))?;
        let mut older: BTreeMap<usize, Wanted> = BTreeMap::new();
        for &(line, at) in wanted {
            match explained.as_ref().and_then(|it| it.origins.get(line)) {
                Some(Origin::Kept(old)) => older.entry(old.file).or_default().push((old.line, at)),
                Some(Origin::Written(writer)) => {
                    self.answer.lines[at].writer = Some(writer.clone())
                }
                Some(Origin::Unexplained) | None => {}
            }
        }
        for (file, wanted) in older {
            if let (Some(parent), Some((path, _)), 1..) =
                (&change.parent, &change.files[file].old, hops)
            {
                self.follow(parent, path, &wanted, hops - 1)?;
            }
        }
        Ok(())
    }

    /// Settles lines of a commit's file in the commits that last changed them.
    fn follow(&mut self, commit: &Commit, path: &str, wanted: &Wanted, hops: usize) -> Result<()> {
        let lines = Vec::from_iter(wanted.iter().map(|(line, _)| *line));
        let blamed = self.repo.blame(commit, path, &lines)?;
        let blamed = BTreeMap::from_iter(blamed.iter().map(|it| (it.line, it)));
        let mut groups: BTreeMap<(&str, &str), Wanted> = BTreeMap::new();
        for (it, at) in wanted
            .iter()
            .filter_map(|(line, at)| Some((blamed.get(line)?, *at)))
        {
            self.answer.lines[at].commit = Some(it.commit.clone());
            groups
                .entry((&it.commit, &it.old_path))
                .or_default()
                .push((it.old_line, at));
        }
        for ((id, path), wanted) in groups {
            let commit = self.repo.commit_named(id)?;
            // At the edge of a shallow clone, all that the commit holds is taken as its own.
            let change = Change::between(self.repo, self.repo.parent(&commit)?, commit)?;
            if let Some(file) = change.files.iter().position(|file| file.path == path) {
                self.settle(&change, file, &wanted, hops)?;
            }
        }
        Ok(())
    }
}
