//! `attachment` rows: what the harness adds to the conversation, and what it noticed of files.

use super::conversation::say;
use super::outcome::read_excerpt;
use super::row::{Row, usage};
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, provider};
use crate::model::{Fact, FileChange, FileOp, Key, Setup, Spend, Text, Voice};

/// `has_shape` says that a request's own system prompt and tools are known, which a snapshot only approximates.
pub fn read(record: &Fields<'_>, row: &Row<'_>, has_shape: bool, out: &mut Facts) {
    let attachment = record.get("attachment").fields();
    let kind = attachment.get("type").text().unwrap_or_default();
    out.kind(format!("attachment/{kind}"));
    let mut voice = match record.get("renderedRole").text().as_deref() {
        Some("system") => Voice::System,
        _ => Voice::Injected,
    };
    let mut words = text(record.get("rendered"));
    let mut change = None;
    match kind.as_ref() {
        // What the user typed while the agent was working.
        "queued_command" => {
            let mode = attachment.get("commandMode").text();
            let typed = mode.is_none_or(|mode| mode == "prompt");
            if typed && !attachment.get("isMeta").is_true() {
                (voice, words) = (Voice::Prompt, String::new());
            }
            if words.is_empty() {
                words = text(attachment.get("prompt"));
            }
        }
        "hook_additional_context" | "skill_listing" if words.is_empty() => {
            words = text(attachment.get("content"));
        }
        "edited_text_file" => {
            let reason = "it was changed outside the agent's file tools".to_owned();
            let path = attachment.get("filename").string();
            change = path.map(|path| FileChange::new(path, FileOp::Unknown { reason }));
        }
        "file" if !attachment.get("truncated").is_true() => {
            let excerpt = attachment.get("content").fields().get("file");
            change = excerpt.parse().and_then(read_excerpt);
        }
        "prompt_snapshot" if !has_shape => {
            let tools = attachment.get("tools").parse();
            out.push(Fact::Setup(Setup {
                system: Some(text(attachment.get("systemPrompt"))),
                tools: tools.as_ref().map(provider::tools),
                inactive_tools: None,
            }));
        }
        "model_call" => side_call(&attachment)
            .into_iter()
            .for_each(|spend| out.push(Fact::Spend(spend))),
        _ => {}
    }
    if !words.is_empty() {
        say(Text::new(voice, words), row, out);
    }
    if let Some(change) = change {
        out.push(Fact::File { change, call: None });
    }
}

/// A string, or a list of strings or of blocks, as paragraphs.
pub fn text(content: Raw<'_>) -> String {
    content.string().unwrap_or_else(|| {
        let of_block = |block: Raw<'_>| block.fields().any(&["text", "content"]).string();
        let items = content.items().into_iter();
        let texts = items.filter_map(|item| item.string().or_else(|| of_block(item)));
        texts.collect::<Vec<_>>().join("\n\n")
    })
}

/// The usage of a request that is no part of the conversation.
fn side_call(attachment: &Fields<'_>) -> Option<Spend> {
    let answer = attachment.get("came").fields();
    Some(Spend {
        key: answer.get("requestId").string().map(Key::of),
        usage: usage(answer.get("usage"))?,
        ..Spend::default()
    })
}
