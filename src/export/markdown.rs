//! A transcript to read. Recorded text is only ever in a fence or escaped, so none of it is markup.

use std::fmt::Write;

use super::Transcript;
use crate::formats::neutral::{Ending, Entry, Line};
use crate::model::PlanStatus;
use crate::text::{one_line, plural, safe};

/// Text on one line that renders as itself, also in a table.
pub fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let line = safe::line(text);
    for (at, c) in line.char_indices() {
        // GitHub makes links of bare addresses, mentions and references.
        let starts_link =
            line[at..].starts_with("://") || (c == '.' && line[..at].ends_with("www"));
        if starts_link || "\\`*_[]<>|~&#$!@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A block with a fence longer than any run of backticks in it.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!(
        "{fence}{language}\n{}\n{fence}\n",
        safe::text(&text.replace("\r\n", "\n")).trim_end_matches('\n')
    )
}

pub(super) fn of(transcript: &Transcript) -> String {
    let run = &transcript.summary;
    let mut page = format!(
        "# {}\n\n",
        inline(&one_line(run.title.as_deref().unwrap_or(&run.id), 120))
    );
    let failed = run
        .failed_tool_calls
        .map(|count| format!(", {count} failed"))
        .unwrap_or_default();
    let facts = [
        ("Run", Some(run.id.clone())),
        (
            "Agent",
            Some(format!(
                "{} {}",
                run.agent,
                run.agent_version.as_deref().unwrap_or_default()
            )),
        ),
        ("Model", run.model.clone()),
        ("Folder", run.cwd.clone()),
        ("Started", run.started_at.map(|time| time.to_string())),
        ("Tool calls", Some(format!("{}{failed}", run.tool_calls))),
        (
            "Tokens",
            run.tokens
                .map(|tokens| format!("{} in, {} out", tokens.context(), tokens.output)),
        ),
        (
            "Extent",
            (!transcript.is_whole).then(|| "part of the run".to_owned()),
        ),
    ];
    for (name, value) in facts {
        page.extend(value.map(|value| format!("- **{name}:** {}\n", inline(value.trim()))));
    }
    if !transcript.findings.is_empty() {
        page.push_str("\n## Findings\n\n");
    }
    for finding in &transcript.findings {
        let (code, evidence) = (finding.code.name(), finding.evidence.name());
        let note = if finding.is_problem() { "" } else { "a note, " };
        let _ = writeln!(
            page,
            "- **{code}** at {} ({note}{evidence}): {}",
            inline(&finding.scope.place(finding.seq)),
            inline(&finding.message)
        );
    }
    for line in &transcript.lines {
        page.extend(section(line));
    }
    page
}

fn section(line: &Line) -> Option<String> {
    let images = |count: usize| {
        if count == 0 {
            String::new()
        } else {
            format!("\nWith {}.\n", plural(count, "image"))
        }
    };
    let (title, body) = match &line.entry {
        Entry::ToolCall(call) => (
            format!("Call {}", call.name),
            fenced("text", &call.input.readable()),
        ),
        Entry::ToolResult(result) => {
            let exit = result
                .exit_code
                .map(|code| format!(", exit {code}"))
                .unwrap_or_default();
            let title = format!(
                "Result of {}: {}{exit}",
                result.name.as_deref().unwrap_or("a call"),
                result.status.name()
            );
            (
                title,
                fenced("text", &result.output) + &images(result.images.len()),
            )
        }
        Entry::Plan { items } => {
            let tick = |status| {
                if status == PlanStatus::Completed {
                    'x'
                } else {
                    ' '
                }
            };
            (
                "Plan".to_owned(),
                items
                    .iter()
                    .map(|item| format!("- [{}] {}\n", tick(item.status), inline(&item.text)))
                    .collect(),
            )
        }
        Entry::Subagent { task, .. } => (
            "Subagent started".to_owned(),
            task.as_deref()
                .map(|task| fenced("text", task))
                .unwrap_or_default(),
        ),
        Entry::ApiError { message, .. } => {
            ("Model request failed".to_owned(), fenced("text", message))
        }
        Entry::Gap { message } => ("Records are missing".to_owned(), fenced("text", message)),
        Entry::Compaction(_) => ("Context compacted".to_owned(), String::new()),
        Entry::Rewind { .. } => ("Conversation rewound".to_owned(), String::new()),
        Entry::TurnEnd {
            status: Some(Ending::Interrupted),
            ..
        } => ("Turn interrupted".to_owned(), String::new()),
        Entry::TurnEnd {
            status: Some(Ending::Failed),
            message,
        } => (
            "Turn failed".to_owned(),
            fenced("text", message.as_deref().unwrap_or_default()),
        ),
        entry => {
            let (voice, said) = entry
                .said()
                .filter(|(_, said)| !said.text.trim().is_empty() || !said.images.is_empty())?;
            let (initial, rest) = voice.name().split_at(1);
            (
                initial.to_uppercase() + rest,
                fenced("text", &said.text) + &images(said.images.len()),
            )
        }
    };
    let level = if matches!(line.entry, Entry::Prompt(_)) && line.scope.is_main() {
        "##"
    } else {
        "###"
    };
    let gap = if body.is_empty() { "" } else { "\n" };
    Some(format!(
        "\n{level} {}\n{gap}{body}",
        inline(&format!("{title} ({})", line.scope.place(line.seq)))
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_become_markup() {
        assert_eq!(
            inline("<b>|[a](http://x)\n@me"),
            r"\<b\>\|\[a\](http\://x) \@me"
        );
        assert_eq!(
            fenced("text", "```\n# out\x1b"),
            "````text\n```\n# out␛\n````\n"
        );
    }
}
