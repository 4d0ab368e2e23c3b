//! The report of a check, in the forms that CI systems read.

use std::fmt::Write;

use super::markdown::{fenced, inline};
use crate::analysis::check::Status;
use crate::query::check::{Report, Row};
use crate::text::safe;

pub fn junit(report: &Report) -> String {
    let counts = |rows: &[Row]| {
        let failures = rows.iter().filter(|row| report.fails(row)).count();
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
        counts(&report.results)
    );
    for rows in report.by_run() {
        let source = escape_xml(&rows[0].source);
        let _ = writeln!(xml, r#"  <testsuite name="{source}" {}>"#, counts(rows));
        for (at, row) in rows.iter().enumerate() {
            let (code, message) = (row.verdict.code, escape_xml(&row.statement()));
            let detail = match row.verdict.status {
                _ if report.fails(row) => format!(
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

pub fn markdown(report: &Report) -> String {
    let mut page = format!("## {}\n", report.conclusion());
    for rows in report.by_run() {
        let _ = writeln!(
            page,
            "\n### {}\n\n| Result | Rule | What |\n|---|---|---|",
            inline(&rows[0].source)
        );
        for row in rows {
            let bold = if report.fails(row) { "**" } else { "" };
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
                .filter(|row| report.fails(row))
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
pub fn annotations(report: &Report) -> String {
    let data = |text: &str| safe::line(text).replace('%', "%25");
    let annotation = |row: &Row| {
        let level = if report.fails(row) {
            "error"
        } else {
            "warning"
        };
        let title = data(&format!("{} in {}", row.verdict.code, row.source))
            .replace(':', "%3A")
            .replace(',', "%2C");
        format!(
            "::{level} title={title}::{}%0A{}\n",
            data(&row.statement()),
            data(&row.command)
        )
    };
    report
        .results
        .iter()
        .filter(|row| row.verdict.status != Status::Passed)
        .map(annotation)
        .collect()
}

fn escape_xml(text: &str) -> String {
    let text = safe::line(text).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}");
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
