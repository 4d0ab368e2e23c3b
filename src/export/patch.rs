//! The run's known edits as a patch for `git apply`, from the run's folder.

use std::fmt::Write;

use anyhow::Result;
use similar::ChangeTag;

use super::Selection;
use crate::analysis::line_diff::{compare, lines};
use crate::analysis::workspace::{Cause, Point, Workspace};
use crate::model::patch::Hunk;
use crate::model::{FileOp, path};
use crate::run::FileState;

const CONTEXT_LINES: usize = 3;

#[derive(Default)]
pub struct Patch {
    pub text: String,
    /// Each changed file that is not in the patch, and why.
    pub left_out: Vec<(String, String)>,
    /// Each file in the patch that something unrecorded may also have changed, and what.
    pub doubted: Vec<(String, String)>,
}

/// What a stretch of a run did to one file.
struct Changed {
    before: FileState,
    after: FileState,
    changes: Vec<FileOp>,
}

pub fn of(workspace: &Workspace<'_>, selection: &Selection) -> Result<Patch> {
    let mut patch = Patch::default();
    for name in &workspace.names()? {
        let Some(changed) = changed(workspace, selection, name)? else {
            continue;
        };
        match file_diff(name, &changed) {
            Ok(diff) => {
                patch.text.push_str(&diff);
                let doubt = changed
                    .after
                    .reason
                    .filter(|_| changed.after.content.is_some() && !diff.is_empty());
                patch
                    .doubted
                    .extend(doubt.map(|reason| (name.clone(), reason)));
            }
            Err(reason) => patch.left_out.push((name.clone(), reason)),
        }
    }
    let falls_short =
        patch.text.is_empty() || !patch.left_out.is_empty() || !patch.doubted.is_empty();
    // An evaluation's own final diff also has what went through the shell.
    Ok(match &workspace.run.main().about.submission {
        Some(diff) if falls_short && selection.is_everything() => Patch {
            text: diff.clone(),
            ..Patch::default()
        },
        _ => patch,
    })
}

fn changed(
    workspace: &Workspace<'_>,
    selection: &Selection,
    name: &str,
) -> Result<Option<Changed>> {
    let (mut first, mut changes) = (None, Vec::new());
    let after = workspace.replay(name, selection.end(), &mut |cause, _| {
        let (thread, seq, point, change) = match cause {
            Cause::Touch(moment, change) if !change.op.is_read() => {
                (moment.thread, moment.seq, Point::of(moment), Some(change))
            }
            Cause::Command(thread, step) => (
                thread,
                step.last_seq(),
                Point::before(thread.position(step.last_seq())),
                None,
            ),
            _ => return,
        };
        if selection.holds(thread, seq) {
            first.get_or_insert_with(|| (point, change.cloned()));
            let reason = String::new();
            changes.push(change.map_or(FileOp::Unknown { reason }, |it| it.op.clone()));
        }
    })?;
    let Some((point, change)) = first else {
        return Ok(None);
    };
    let before = match change.map(|change| (change.before, change.op)) {
        Some((_, FileOp::Write { created: true, .. })) => FileState::absent(),
        // The repository has the line ends that a record may leave out.
        Some((Some(content), _)) => match workspace.file(name, point)?.state {
            held if workspace.repo().is_some()
                && held
                    .content
                    .as_ref()
                    .is_some_and(|it| it.replace('\r', "") == content) =>
            {
                held
            }
            _ => FileState::holding(content),
        },
        _ => workspace.file(name, point)?.state,
    };
    Ok(Some(Changed {
        before,
        after: after.state,
        changes,
    }))
}

/// The content, or `None` for a file that does not exist; the error says why neither is known.
fn known<'a>(state: &'a FileState, when: &str) -> Result<Option<&'a str>, String> {
    if state.content.is_some() || state.exists == Some(false) {
        return Ok(state.content.as_deref());
    }
    let reason = state.reason.as_deref().unwrap_or("it was not read first");
    Err(format!("its content {when} is not known: {reason}"))
}

fn file_diff(name: &str, changed: &Changed) -> Result<String, String> {
    if path::is_absolute(name)
        || name
            .split('/')
            .any(|part| part == ".." || part.eq_ignore_ascii_case(".git"))
    {
        return Err("it is not among the files of the run's folder".into());
    }
    let sides = known(&changed.before, "before")
        .and_then(|old| Ok((old, known(&changed.after, "afterwards")?)));
    match sides {
        Ok((old, new)) if old == new => Ok(String::new()),
        Ok((old, new)) => {
            let body = hunks(
                old.unwrap_or_default(),
                new.unwrap_or_default(),
                (1, 1),
                CONTEXT_LINES,
            );
            Ok(header(name, old.is_some(), new.is_some(), !body.is_empty()) + &body)
        }
        // Git applies several diffs of one file in turn.
        Err(reason) => changed
            .changes
            .iter()
            .map(|change| recorded_diff(name, change))
            .collect::<Option<String>>()
            .ok_or(reason),
    }
}

/// A change that was itself recorded as a diff with line numbers and context.
fn recorded_diff(name: &str, op: &FileOp) -> Option<String> {
    let FileOp::Patch { hunks: recorded } = op else {
        return None;
    };
    let (mut body, mut added, mut removed) = (String::new(), 0, 0);
    for Hunk {
        old_start,
        old,
        new,
        ..
    } in recorded
    {
        let start = (*old_start).filter(|_| !old.is_empty())?;
        let new_start = start.saturating_add(added).saturating_sub(removed);
        body.push_str(&hunks(
            old,
            new,
            (start, new_start),
            old.len().max(new.len()),
        ));
        (added, removed) = (added + lines(new).len(), removed + lines(old).len());
    }
    (!body.is_empty()).then(|| header(name, true, true, true) + &body)
}

fn header(name: &str, existed: bool, exists: bool, has_lines: bool) -> String {
    let (old, new) = (quoted(&format!("a/{name}")), quoted(&format!("b/{name}")));
    let mode = match (existed, exists) {
        (false, _) => "new file mode 100644\n",
        (_, false) => "deleted file mode 100644\n",
        _ => "",
    };
    let mut header = format!("diff --git {old} {new}\n{mode}");
    if has_lines {
        let side = |is_there, name| {
            if is_there {
                name
            } else {
                "/dev/null".to_owned()
            }
        };
        let _ = write!(
            header,
            "--- {}\n+++ {}\n",
            side(existed, old),
            side(exists, new)
        );
    }
    header
}

/// A path as git writes it.
fn quoted(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if path.bytes().all(is_plain) {
        return path.to_owned();
    }
    let escape = |byte: u8| {
        if is_plain(byte) || byte == b' ' {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{}\"", path.bytes().map(escape).collect::<String>())
}

/// The hunks between two texts that start at these lines.
fn hunks(old: &str, new: &str, (old_start, new_start): (usize, usize), context: usize) -> String {
    let (old, new) = (lines(old), lines(new));
    let diff = compare(&old, &new);
    let mut text = String::new();
    for ops in diff.grouped_ops(context) {
        let changes: Vec<_> = ops.iter().flat_map(|op| diff.iter_changes(op)).collect();
        let place = |start: usize, offset: usize, absent: ChangeTag| {
            let count = changes
                .iter()
                .filter(|change| change.tag() != absent)
                .count();
            format!(
                "{},{count}",
                start
                    .saturating_add(offset)
                    .saturating_sub(usize::from(count == 0))
            )
        };
        let Some(first) = ops.first() else { continue };
        let from = place(old_start, first.old_range().start, ChangeTag::Insert);
        let to = place(new_start, first.new_range().start, ChangeTag::Delete);
        let _ = writeln!(text, "@@ -{from} +{to} @@");
        for change in &changes {
            let _ = write!(text, "{}{}", change.tag(), change.value());
            if !text.ends_with('\n') {
                text.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_feed_ends_a_line_and_a_missing_one_is_marked() {
        assert_eq!(
            hunks("a\rb\r\nc", "a\rb\r\nc\n", (1, 1), 3),
            "@@ -1,2 +1,2 @@\n a\rb\r\n-c\n\\ No newline at end of file\n+c\n"
        );
        assert_eq!(hunks("", "a\n", (1, 1), 3), "@@ -0,0 +1,1 @@\n+a\n");
    }

    #[test]
    fn a_name_cannot_forge_a_header() {
        assert_eq!(quoted("a/é \"x\"\n+++"), r#""a/\303\251 \042x\042\012+++""#);
    }
}
