//! Holding a commit's file against what a run read of it and did to it.

use anyhow::Result;

use super::Held;
use super::layout::Layout;
use crate::git::{Commit, Entry, Mode, Repo, short};
use crate::model::{Evidence, FileChange, FileOp};
use crate::run::{FileState, Run};

/// A commit is judged by the first looks at so many files.
const FILES_TRIED: usize = 40;

/// A file as a commit has it.
pub fn held_in(repo: &Repo, commit: &Commit, path: &str) -> Result<Held> {
    let id = short(&commit.id);
    let unknown = |what: &str, stored| Held {
        state: FileState {
            exists: Some(true),
            reason: Some(format!("in commit {id} it is {what}")),
            ..FileState::default()
        },
        stored,
        ..Held::default()
    };
    let mut held = match repo.entry(commit, path)? {
        None => Held {
            state: FileState::absent(),
            ..Held::default()
        },
        Some(Entry {
            mode: Mode::Folder, ..
        }) => unknown("a folder", None),
        Some(
            entry @ Entry {
                mode: Mode::Submodule,
                ..
            },
        ) => unknown("a submodule", Some(entry)),
        Some(
            entry @ Entry {
                mode: Mode::Link, ..
            },
        ) => unknown("a symbolic link", Some(entry)),
        Some(entry) => match repo.blob(&entry.id)?.map(String::from_utf8) {
            None => unknown("a blob that this partial clone has not fetched", None),
            Some(Ok(text)) if !text.contains('\0') => Held {
                state: FileState::holding(text),
                ..Held::default()
            },
            Some(_) => unknown(
                &format!("a binary file, which `git show {id}:{path}` prints"),
                Some(entry),
            ),
        },
    };
    held.state.evidence = held.state.evidence.and(Some(Evidence::Correlated));
    held.commit = Some(commit.id.clone());
    Ok(held)
}

/// The whole content that a change's record gives from just before it.
pub fn stated(change: &FileChange) -> Option<&str> {
    match &change.op {
        FileOp::Read { content } => Some(content),
        _ => change.before.as_deref(),
    }
}

/// Agents' tools drop a byte-order mark and carriage returns from what they record.
pub fn is_same(one: &str, other: &str) -> bool {
    fn plain(text: &str) -> impl Iterator<Item = u8> {
        text.trim_start_matches('\u{feff}')
            .bytes()
            .filter(|byte| *byte != b'\r')
    }
    one == other || plain(one).eq(plain(other))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// It shows some of the file, and that agrees.
    Agrees,
    Contradicts,
    /// It says nothing of what the file held.
    Silent,
}

/// Holds a change against a state, and moves that on.
pub fn try_on(state: &mut FileState, change: &FileChange) -> Fit {
    let verdict = |agrees| {
        if agrees {
            Fit::Agrees
        } else {
            Fit::Contradicts
        }
    };
    if let Some(stated) = stated(change) {
        return verdict(
            state
                .content
                .as_deref()
                .is_some_and(|held| is_same(held, stated)),
        );
    }
    match &change.op {
        FileOp::Write { created: true, .. } => verdict(state.exists == Some(false)),
        FileOp::ReadLines { text, .. } if text.is_empty() => Fit::Silent,
        FileOp::ReadLines { .. } | FileOp::Replace { .. } | FileOp::Patch { .. } => {
            apply(state, change, None);
            verdict(state.content.is_some())
        }
        FileOp::Append { .. } => {
            state.apply(change, None);
            Fit::Silent
        }
        _ => Fit::Silent,
    }
}

/// As [`FileState::apply`], but a file keeps the line ends that the record leaves out.
pub fn apply(state: &mut FileState, change: &FileChange, copied: Option<&FileState>) {
    let has_returns = |text: &&String| {
        let mut ends = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
        ends.peek().is_some() && ends.all(|at| text[..at].ends_with('\r'))
    };
    let is_rewritten = matches!(
        change.op,
        FileOp::Write { .. } | FileOp::CopyOf { .. } | FileOp::Append { .. }
    );
    let Some(content) = state
        .content
        .as_ref()
        .filter(has_returns)
        .filter(|_| !is_rewritten)
    else {
        return state.apply(change, copied);
    };
    let mut plain = FileState {
        content: Some(content.replace("\r\n", "\n")),
        ..state.clone()
    };
    state.apply(change, copied);
    if state.content.is_none() {
        plain.apply(change, copied);
        *state = plain;
    }
    if let Some(content) = state.content.as_mut().filter(|it| !it.contains('\r')) {
        *content = content.replace('\n', "\r\n");
        state.evidence = state.evidence.max(Some(Evidence::Correlated));
    }
}

/// How many of the files that a run looked at first are otherwise in a commit.
pub fn misfits(run: &Run, repo: &Repo, layout: &Layout, commit: &Commit) -> Result<usize> {
    let mut firsts = Vec::new();
    for thread in run.threads() {
        let files = thread.files.iter();
        firsts.extend(files.filter_map(|(name, touches)| Some((thread, name, touches.first()?))));
    }
    firsts.sort_by_key(|(thread, _, touch)| thread.position(touch.spot.seq));
    let mut misfits = 0;
    for (thread, name, touch) in firsts.into_iter().take(FILES_TRIED) {
        if let Some(path) = layout.own_path_of(run, name) {
            let mut state = held_in(repo, commit, &path)?.state;
            misfits += usize::from(
                try_on(&mut state, &run.file_change(thread, touch)?) == Fit::Contradicts,
            );
        }
    }
    Ok(misfits)
}
