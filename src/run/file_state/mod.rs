//! What is known of one file, and how each change moves that on.

mod lines;

pub use self::lines::KnownLines;
use crate::model::{Evidence, FileChange, FileOp, patch};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileState {
    pub exists: Option<bool>,
    /// Only when wholly known.
    pub content: Option<String>,
    /// Set with `content`, and for a file known not to exist.
    pub evidence: Option<Evidence>,
    /// Why the content is unknown, or why it is only inferred.
    pub reason: Option<String>,
    /// What was seen of a file whose content is not wholly known.
    pub lines: KnownLines,
}

impl FileState {
    pub fn holding(content: impl Into<String>) -> Self {
        Self {
            exists: Some(true),
            content: Some(content.into()),
            evidence: Some(Evidence::Exact),
            ..Self::default()
        }
    }

    pub fn absent() -> Self {
        Self {
            exists: Some(false),
            evidence: Some(Evidence::Exact),
            ..Self::default()
        }
    }

    /// For a diff, in which an absent file is an empty one.
    pub fn whole_text(&self) -> Option<&str> {
        (self.content.as_deref()).or((self.exists == Some(false)).then_some(""))
    }

    fn unknown(exists: Option<bool>, reason: &str) -> Self {
        Self {
            exists,
            reason: Some(reason.to_owned()),
            ..Self::default()
        }
    }

    /// `copied` is the state of the source of a `CopyOf`.
    pub fn apply(&mut self, change: &FileChange, copied: Option<&Self>) {
        // The record's own word outranks what we had worked out.
        if let Some(before) = &change.before {
            *self = Self::holding(before);
        }
        match &change.op {
            FileOp::Read { content } | FileOp::Write { content, .. } => {
                *self = Self::holding(content);
            }
            FileOp::Delete => *self = Self::absent(),
            FileOp::Unknown { reason } => *self = Self::unknown(None, reason),
            FileOp::ReadLines { first_line, text } => self.see_lines(*first_line, text),
            FileOp::CopyOf { .. } => {
                *self = match copied {
                    Some(source) if source.content.is_some() => source.clone(),
                    _ => Self::unknown(Some(true), "it is a copy of a file of unknown content"),
                };
                self.weaken(Evidence::Correlated);
            }
            edit => {
                self.edit(edit);
                if change.before.is_none() {
                    self.weaken(Evidence::Correlated);
                }
            }
        }
    }

    /// Something may have written to the file since it was last seen.
    pub fn doubt(&mut self, reason: String) {
        if self.evidence.is_some_and(|it| it < Evidence::Inferred) {
            self.weaken(Evidence::Inferred);
            self.reason = Some(reason);
        }
    }

    fn weaken(&mut self, to: Evidence) {
        self.evidence = self.evidence.map(|evidence| evidence.max(to));
    }

    fn see_lines(&mut self, first_line: usize, text: &str) {
        match &self.content {
            Some(content) if lines::agree(content, first_line, text) => return,
            Some(_) => *self = Self::unknown(Some(true), "a later read showed other lines"),
            None if self.exists == Some(false) || self.reason.is_none() => {
                *self = Self::unknown(Some(true), "no read of all of it was recorded");
            }
            None => self.exists = Some(true),
        }
        self.lines.see(first_line, text);
    }

    fn edit(&mut self, op: &FileOp) {
        let empty = (self.exists == Some(false)).then_some("");
        match self.content.as_deref().or(empty).map(|old| edited(old, op)) {
            Some(Some(content)) => self.content = Some(content),
            Some(None) => *self = Self::unknown(None, "an edit did not fit the content last seen"),
            None => {
                (self.reason)
                    .get_or_insert_with(|| "it was edited but never read whole".to_owned());
            }
        }
        self.exists = Some(true);
        if self.content.is_none() {
            self.lines.edit(op);
        }
    }
}

/// The content after an edit, if that fits.
///
/// Edit tools match and report with LF and without a byte-order mark, and then put the file's own back.
fn edited(content: &str, op: &FileOp) -> Option<String> {
    let is_in_lf = match op {
        FileOp::Replace { old, new, .. } => !old.contains('\r') && !new.contains('\r'),
        FileOp::Patch { hunks } => hunks.iter().all(|hunk| {
            hunk.old_start.is_some() && !hunk.old.contains('\r') && !hunk.new.contains('\r')
        }),
        _ => false,
    };
    let has_crlf = || {
        content.contains('\n')
            && content
                .split('\n')
                .rev()
                .skip(1)
                .all(|line| line.ends_with('\r'))
    };
    if is_in_lf && has_crlf() {
        let plain = edited_around_mark(&content.replace("\r\n", "\n"), op)?;
        return Some(plain.replace('\n', "\r\n"));
    }
    edited_around_mark(content, op)
}

fn edited_around_mark(content: &str, op: &FileOp) -> Option<String> {
    edited_exactly(content, op).or_else(|| {
        let rest = edited_exactly(content.strip_prefix('\u{FEFF}')?, op)?;
        Some(format!("\u{FEFF}{rest}"))
    })
}

fn edited_exactly(content: &str, op: &FileOp) -> Option<String> {
    match op {
        FileOp::Append { text } => Some(format!("{content}{text}")),
        FileOp::Replace { old, new, .. } if old.is_empty() => {
            content.is_empty().then(|| new.clone())
        }
        FileOp::Replace { old, new, all } => {
            let mut found = memchr::memmem::find_iter(content.as_bytes(), old);
            match (found.next()?, found.next()) {
                (at, None) => Some([&content[..at], new, &content[at + old.len()..]].concat()),
                _ => all.then(|| content.replace(old, new)),
            }
        }
        FileOp::Patch { hunks } if !hunks.is_empty() => patch::apply(content, hunks),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
