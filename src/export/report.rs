//! The report of a check, in the forms that CI systems read.

use std::fmt::Write;

use super::markdown::{fenced, inline};
use crate::analysis::check::{Status, Verdict};
use crate::query::check::{Report, Row};
use crate::text::{plural, safe};

impl Row {
    /// Where, and what.
    pub fn statement(&self) -> String {
        let Verdict {
            scope,
            seq,
            message,
            ..
        } = &self.verdict;
        scope.as_ref().zip(*seq).map_or_else(
            || message.clone(),
            |(scope, seq)| format!("{}: {message}", scope.place(seq)),
        )
    }
}

impl Report {
    pub fn by_run(&self) -> impl Iterator<Item = &[Row]> {
        self.results
            .chunk_by(|a, b| (&a.run, &a.source) == (&b.run, &b.source))
    }

    /// "Failed: 2 failed, 3 passed".
    pub fn conclusion(&self) -> String {
        let counts = [Status::Failed, Status::Unknown, Status::Passed].map(|status| {
            (
                self.results
                    .iter()
                    .filter(|row| row.verdict.status == status)
                    .count(),
                status,
            )
        });
        let counts = Vec::from_iter(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, status)| format!("{count} {}", status.name())),
        );
        format!(
            "The check {}: {} in {}",
            if self.passed { "passed" } else { "failed" },
            counts.join(", "),
            plural(self.by_run().count(), "run")
        )
    }

    pub fn junit(&self) -> String {
        let counts = |rows: &[Row]| {
            let failures = rows.iter().filter(|row| self.fails(row)).count();
            let skipped = rows
                .iter()
                .filter(|row| row.verdict.status != Status::Passed)
                .count()
                - failures;
            format!(
                r#"tests="{}" failures="{failures}" errors="0" skipped="{skipped}""#,
                rows.len()
            )
        };
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"agentdbg check\" {}>\n",
            counts(&self.results)
        );
        for rows in self.by_run() {
            let source = escape_xml(&rows[0].source);
            let _ = writeln!(xml, r#"  <testsuite name="{source}" {}>"#, counts(rows));
            for (at, row) in rows.iter().enumerate() {
                let (code, message) = (row.verdict.code, escape_xml(&row.statement()));
                let detail = match row.verdict.status {
                    _ if self.fails(row) => format!(
                        r#"<failure type="{}" message="{message}">{message}&#10;{}</failure>"#,
                        row.verdict.status.name(),
                        escape_xml(&row.command)
                    ),
                    Status::Unknown => format!(r#"<skipped message="{message}"/>"#),
                    _ => format!("<system-out>{message}</system-out>"),
                };
                // Test reporters merge cases of one name.
                let earlier = rows[..at]
                    .iter()
                    .filter(|other| other.verdict.code == code)
                    .count();
                let number = if earlier == 0 {
                    String::new()
                } else {
                    format!(" {}", earlier + 1)
                };
                let _ = writeln!(
                    xml,
                    r#"    <testcase classname="{source}" name="{code}{number}">{detail}</testcase>"#
                );
            }
            xml.push_str("  </testsuite>\n");
        }
        xml + "</testsuites>\n"
    }

    pub fn markdown(&self) -> String {
        let mut page = format!("## {}\n", self.conclusion());
        for rows in self.by_run() {
            let _ = writeln!(
                page,
                "\n### {}\n\n| Result | Rule | What |\n|---|---|---|",
                inline(&rows[0].source)
            );
            for row in rows {
                let bold = if self.fails(row) { "**" } else { "" };
                let _ = writeln!(
                    page,
                    "| {bold}{}{bold} | {} | {} |",
                    row.verdict.status.name(),
                    row.verdict.code,
                    inline(&row.statement())
                );
            }
            let commands = indexmap::IndexSet::<String>::from_iter(
                rows.iter()
                    .filter(|row| self.fails(row))
                    .map(|row| format!("{}\n", safe::line(&row.command))),
            );
            page.extend(
                (!commands.is_empty())
                    .then(|| format!("\n{}", fenced("sh", &String::from_iter(commands)))),
            );
        }
        page
    }

    /// GitHub Actions' workflow commands.
    pub fn annotations(&self) -> String {
        let data = |text: &str| safe::line(text).replace('%', "%25");
        let annotation = |row: &Row| {
            let level = if self.fails(row) { "error" } else { "warning" };
            let title = data(&format!("{} in {}", row.verdict.code, row.source))
                .replace(':', "%3A")
                .replace(',', "%2C");
            format!(
                "::{level} title={title}::{}%0A{}\n",
                data(&row.statement()),
                data(&row.command)
            )
        };
        self.results
            .iter()
            .filter(|row| row.verdict.status != Status::Passed)
            .map(annotation)
            .collect()
    }
}

fn escape_xml(text: &str) -> String {
    let text = safe::line(text).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}");
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
