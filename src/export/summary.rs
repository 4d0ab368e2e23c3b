//! A run's summary as Markdown, whole. Recorded text is redacted, and then fenced or escaped.

use super::Privacy;
use super::markdown::{fenced, inline};
use crate::analysis::summary::{Recap, Turn};
use crate::findings::Finding;
use crate::text::plural;

struct Page<'a> {
    text: String,
    privacy: &'a mut Privacy,
}

pub fn markdown(recap: &Recap, privacy: &mut Privacy) -> String {
    let mut page = Page {
        text: String::new(),
        privacy,
    };
    page.line("# ", recap.run.title.as_deref().unwrap_or(&recap.run.id));
    page.line("\n", &recap.identity());
    page.line("\n", &format!("{}.", recap.effort()));

    let (risky, others) = recap.findings_by_risk();
    let (problems, notes): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| it.is_problem());
    let found = |it: &&Finding| {
        format!(
            "{}, {}: {}",
            it.code.name(),
            it.scope.place(it.seq),
            it.message
        )
    };
    if !recap.findings.iter().any(Finding::is_problem) {
        page.line("\n", "No problems were found.");
    }
    page.list("Problems", problems.iter().map(found));
    page.list("Risky actions", risky.iter().map(found));
    page.list("Notes", notes.iter().map(found));

    page.list(
        &format!("Files: {}", recap.net_change()),
        recap.files.iter().map(|file| {
            let lines = file
                .lines()
                .map(|lines| format!(", {lines}"))
                .unwrap_or_default();
            format!(
                "{}: {}{lines} ({})",
                file.path,
                file.effect.name(),
                file.scope.place(file.seq)
            )
        }),
    );
    let standing = recap.checks.iter().filter(|check| check.standing);
    page.list(
        "Checks",
        standing.map(|check| {
            let (row, details) = (&check.row, check.details());
            let mut item = format!("{} {}: {}", row.kind.name(), row.status.name(), row.command);
            item.extend((!details.is_empty()).then(|| format!("; {details}")));
            item.extend(
                (!row.failures.is_empty())
                    .then(|| format!("; failing: {}", row.failures.join(", "))),
            );
            format!("{item} ({})", check.scope.place(row.call_seq))
        }),
    );
    page.list(
        "Commits",
        recap.commits.iter().map(|it| {
            let words = Vec::from_iter(it.commit.iter().chain(&it.subject).map(String::as_str));
            let share = it
                .share()
                .map(|share| format!("; {share}"))
                .unwrap_or_default();
            format!("{}{share} ({})", words.join(" "), it.scope.place(it.seq))
        }),
    );
    page.list(
        "Pull requests",
        recap.pull_requests.iter().map(|it| {
            let title = it.title.as_deref().unwrap_or_default();
            format!("{} {title} ({})", it.url, it.scope.place(it.seq))
        }),
    );
    let dearest = recap.dearest_turns().filter_map(|turn| {
        Some(format!(
            "turn {} (seq {}): {}",
            turn.number,
            turn.seq,
            turn.spending()?
        ))
    });
    page.list(
        "Cost",
        [recap.spending()]
            .into_iter()
            .chain(recap.waste())
            .chain(dearest),
    );

    if !recap.turns.is_empty() {
        page.line("\n## ", "Turns");
    }
    recap.turns.iter().for_each(|turn| page.turn(turn));
    if let Some(command) = &recap.resume {
        page.line("\n## ", "Resume");
        page.block("sh", command);
    }
    page.text
}

impl Page<'_> {
    fn line(&mut self, markup: &str, text: &str) {
        self.text
            .extend([markup, &inline(&self.privacy.text(text)), "\n"]);
    }

    fn block(&mut self, language: &str, text: &str) {
        self.text
            .extend(["\n", &fenced(language, &self.privacy.text(text))]);
    }

    /// Nothing, if there are no items.
    fn list(&mut self, heading: &str, items: impl Iterator<Item = String>) {
        for (index, item) in items.enumerate() {
            if index == 0 {
                self.line("\n## ", heading);
                self.text.push('\n');
            }
            self.line("- ", &item);
        }
    }

    fn turn(&mut self, turn: &Turn) {
        let facts = [
            Some(plural(turn.tool_calls, "tool call")),
            (!turn.files.is_empty())
                .then(|| format!("{} changed", plural(turn.files.len(), "file"))),
            turn.cost.and(turn.spending()),
            turn.ending().map(str::to_owned),
        ];
        let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
        self.line(
            "\n### ",
            &format!("Turn {} (seq {}): {facts}", turn.number, turn.seq),
        );
        if let Some(prompt) = &turn.prompt {
            self.block("text", prompt);
        }
        if let Some((reply, seq)) = turn.reply.as_ref().zip(turn.reply_seq) {
            self.line("\n", &format!("The agent's last reply (seq {seq}):"));
            self.block("text", reply);
        }
    }
}
