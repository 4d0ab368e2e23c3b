//! What harnesses, editors and other agents put into a message in the user's role. It is no part of the prompt.

use crate::model::{Text, Voice};

/// How the names of the tags around such notes start. A user's own tags stay in the prompt.
const TAGS: &[&str] = &[
    "system-reminder",
    "ide_",
    "teammate-message",
    "cross-session-message",
    "local-command-",
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "user-prompt-submit-hook",
    "user-memory-input",
    "environment_context",
    "environment_details",
    "session_context",
    "in-app-browser-context",
    "subagent_notification",
    "turn_aborted",
];

/// A message that starts so is a note to its end.
const LEADS: &[&str] = &[
    "<task-notification>",
    "Another Claude session sent a message",
    "# AGENTS.md instructions",
    "[Request interrupted",
];

/// Codex's editor and desktop clients put their context first, and the user's words under a heading.
const PREAMBLES: &[&str] = &[
    "# Context from my IDE setup",
    "# Files mentioned by the user",
    "# In app browser",
    "# Selected text",
];
const REQUEST_HEADINGS: &[&str] = &["## My request for Codex:", "## My request:"];

/// The notes before what the user typed, those words, and the notes after them.
fn parts(text: &str) -> [&str; 3] {
    let whole = text.trim();
    let mut typed = whole;
    while let Some(rest) = after_note(typed) {
        typed = rest.trim_start();
    }
    let before = &whole[..whole.len() - typed.len()];
    let with_after = typed;
    while let Some(rest) = before_note(typed) {
        typed = rest.trim_end();
    }
    [before, typed, &with_after[typed.len()..]].map(str::trim)
}

fn is_note_tag(name: &str) -> bool {
    TAGS.iter().any(|start| name.starts_with(start))
}

fn opening_tag(text: &str) -> Option<&str> {
    text.strip_prefix('<')?.split(['>', ' ', '\n']).next()
}

/// What follows the note that the text starts with.
fn after_note(text: &str) -> Option<&str> {
    let starts = |leads: &[&str]| leads.iter().any(|lead| text.starts_with(lead));
    if starts(LEADS) {
        return Some(&text[text.len()..]);
    }
    let (_, rest) = if starts(PREAMBLES) {
        REQUEST_HEADINGS.iter().find_map(|it| text.split_once(it))?
    } else {
        let name = opening_tag(text).filter(|name| is_note_tag(name))?;
        text.split_once(&format!("</{name}>"))?
    };
    Some(rest)
}

/// What precedes the note that the text ends with. One in the midst of a line is the user's quotation.
fn before_note(text: &str) -> Option<&str> {
    let (rest, name) = text.strip_suffix('>')?.rsplit_once("</")?;
    let (rest, _) = is_note_tag(name).then(|| rest.rsplit_once(&format!("\n<{name}")))??;
    Some(rest)
}

pub fn is_all_notes(text: &str) -> bool {
    matches!(parts(text), [before, "", _] if !before.is_empty())
}

/// For records that do not say who wrote a text. Harnesses' tags have compound names, and HTML's plain ones.
pub fn seems_injected(text: &str) -> bool {
    let [before, typed, _] = parts(text);
    let is_harness_tag =
        |tag: &str| (tag.contains(['-', '_']) || tag == "skill") && !tag.starts_with("user_query");
    let is_wrapped = typed.ends_with('>') && opening_tag(typed).is_some_and(is_harness_tag);
    is_wrapped || (typed.is_empty() && !before.is_empty())
}

/// Gives a prompt with the notes around it as texts of their own.
pub fn set_apart(mut prompt: Text, mut give: impl FnMut(Text)) {
    let [before, typed, after] = parts(&prompt.text);
    if before.is_empty() && after.is_empty() {
        return give(prompt);
    }
    let note = |place: &str, words: &str| {
        (!words.is_empty()).then(|| Text {
            id: prompt.id.map(|id| id.and(place)),
            ..Text::new(Voice::Injected, words)
        })
    };
    let (before, after) = (note("before", before), note("after", after));
    prompt.text = typed.to_owned();
    let prompt = Some(prompt).filter(|it| !it.text.is_empty() || !it.images.is_empty());
    [before, prompt, after]
        .into_iter()
        .flatten()
        .for_each(&mut give);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_typed_is_left() {
        for (text, typed) in [
            ("<ide_opened_file>a</ide_opened_file>\nFix it", "Fix it"),
            (
                "<system-reminder>a</system-reminder>Fix it\n<system-reminder>b</system-reminder>",
                "Fix it",
            ),
            (
                "# Context from my IDE setup:\n## Open tabs:\n- a\n## My request for Codex:\nFix it\n",
                "Fix it",
            ),
            ("<teammate-message id=\"a\">Done</teammate-message>", ""),
            (
                "<task-notification>a</task-notification>\nRead the file",
                "",
            ),
        ] {
            assert_eq!(parts(text)[1], typed, "{text}");
            assert_eq!(seems_injected(text), typed.is_empty(), "{text}");
        }
    }

    #[test]
    fn a_users_own_tags_and_quotations_stay() {
        for text in [
            "<task_list>a</task_list>\nDo these",
            "<div>Why is this red?</div>",
            "What is <system-reminder>a</system-reminder>",
            "<system-reminder> shows up in my logs",
        ] {
            assert_eq!(parts(text), ["", text, ""]);
            assert!(!seems_injected(text), "{text}");
        }
    }
}
