//! ACP's content blocks: text, images, attached files and diffs.

use crate::formats::codex::changes::not_given;
use crate::formats::fields::{Fields, Raw};
use crate::formats::provider;
use crate::model::{ApiError, FileChange, FileOp, Text, Voice, patch};

/// One block, or a list of them.
pub fn text(voice: Voice, content: Raw<'_>) -> Text {
    let blocks = content.parse().unwrap_or_else(|| vec![content]);
    let mut text = Text::new(voice, "");
    let mut pieces = Vec::new();
    for block in blocks {
        let fields = block.fields();
        match fields.get("type").text().as_deref() {
            Some("image") => text
                .images
                .extend(block.parse().map(|block| provider::image(&block))),
            Some("resource") => {
                let resource = fields.get("resource").fields();
                pieces.extend(
                    ["uri", "text"]
                        .into_iter()
                        .filter_map(|key| resource.get(key).string()),
                );
            }
            _ => pieces.extend(fields.any(&["text", "uri"]).string()),
        }
    }
    text.text = pieces.join("\n");
    text
}

/// Gemini CLI reports a failed request as a thought: `[Retry 1/10] CAUSE`.
pub fn retry(text: &Text) -> Option<ApiError> {
    let (_, cause) = text.text.strip_prefix("[Retry ")?.split_once("] ")?;
    let error = Fields::of(cause).get("error").fields();
    (text.voice == Voice::Reasoning).then(|| ApiError {
        message: error
            .get("message")
            .string()
            .unwrap_or_else(|| cause.to_owned()),
        status: error.get("code").parse(),
    })
}

/// What the client read for the agent: the whole file, unless lines were asked for.
pub fn file_read(content: Raw<'_>, first_line: Option<usize>) -> Option<FileOp> {
    let content = content.string()?;
    Some(match first_line {
        None => FileOp::Read { content },
        Some(first_line) => FileOp::ReadLines {
            first_line,
            text: content,
        },
    })
}

pub fn diff(block: &Fields<'_>) -> Vec<FileChange> {
    if !block.has("changes") {
        return Vec::from_iter(text_pair(block));
    }
    let patch = block.get("patch").fields().get("text").string();
    let changes = block.get("changes").items().into_iter();
    changes
        .filter_map(|change| listed_change(&change.fields(), patch.as_deref().unwrap_or_default()))
        .flatten()
        .collect()
}

/// Version 1 does not say whether the two texts are the whole file or a part. Replacing one by the other
/// is right either way.
fn text_pair(diff: &Fields<'_>) -> Option<FileChange> {
    let (path, new) = (diff.get("path").string()?, diff.get("newText").string()?);
    let old = diff.get("oldText").string().filter(|old| !old.is_empty());
    // Gemini CLI adds this, and always gives whole files.
    let whole = diff.get("_meta").fields().get("kind").text();
    let (op, before) = match (old, whole.as_deref()) {
        (Some(old), None) => (
            FileOp::Replace {
                old,
                new,
                all: false,
            },
            None,
        ),
        (before, _) => (
            FileOp::Write {
                content: new,
                created: false,
            },
            before,
        ),
    };
    Some(FileChange { path, op, before })
}

/// One of version 2's changes, whose text is in a Git patch that covers them all.
fn listed_change(change: &Fields<'_>, git_patch: &str) -> Option<Vec<FileChange>> {
    let path = change.get("path").string()?;
    let section = git_patch.split("\ndiff --git ").find(|section| {
        let names_it = |line: &str| line.strip_prefix("+++ ").map(str::trim_end) == Some(&path);
        section
            .lines()
            .take_while(|line| !line.starts_with("@@"))
            .any(names_it)
    });
    let hunks = section.map(patch::parse_unified).unwrap_or_default();
    let from = change.get("oldPath").string();
    let ops = match (change.get("operation").text()?.as_ref(), from) {
        ("delete", _) => vec![FileOp::Delete],
        ("move", Some(from)) if !git_patch.is_empty() => {
            return Some(patch::update(&from, Some(&path), hunks));
        }
        ("copy", Some(from)) if !git_patch.is_empty() => {
            let edit = (!hunks.is_empty()).then_some(FileOp::Patch { hunks });
            [FileOp::CopyOf { from }].into_iter().chain(edit).collect()
        }
        ("add", _) if !hunks.is_empty() => vec![FileOp::Write {
            content: patch::apply("", &hunks)?,
            created: true,
        }],
        ("modify", _) if !hunks.is_empty() => vec![FileOp::Patch { hunks }],
        _ => vec![not_given()],
    };
    Some(
        ops.into_iter()
            .map(|op| FileChange::new(&path, op))
            .collect(),
    )
}
