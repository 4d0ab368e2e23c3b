//! How a cell's commands came out, as far as it chose to print that.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::formats::codex::output;
use crate::formats::provider::{first, string};

/// What is known of one command, or of one poll of a command.
#[derive(Default)]
pub struct Report {
    pub output: String,
    pub exit_code: Option<i64>,
    /// It goes on running in this session.
    pub session: Option<u64>,
    /// Set if the cell printed the tool's own answer, and that holds the whole output.
    pub printed: Option<String>,
    /// If the cell named it.
    pub command: Option<String>,
}

/// The tools' answers that were printed whole: objects, or texts under a header.
pub fn answers(text: &str) -> Vec<Report> {
    let mut reports = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let mut end = 0;
        if let Some(Ok(value)) = rest
            .starts_with(['{', '['])
            .then(|| values.next())
            .flatten()
        {
            collect(&value, &mut reports);
            end = values.byte_offset();
        } else if has_header(rest) {
            let mut next = rest.match_indices('\n').map(|(at, _)| at + 1);
            end = next
                .find(|&at| has_header(&rest[at..]))
                .unwrap_or(rest.len());
            let result = output::result("", rest[..end].to_owned());
            reports.push(Report {
                output: result.output,
                exit_code: result.exit_code,
                ..Report::default()
            });
            rest = &rest[end..];
            continue;
        }
        rest = rest[end..].split_once('\n').map_or("", |(_, rest)| rest);
    }
    reports
}

fn has_header(text: &str) -> bool {
    let second = || text.lines().nth(1).unwrap_or_default();
    text.starts_with("Exit code: ") && second().starts_with("Wall time")
}

fn collect(value: &Value, reports: &mut Vec<Report>) {
    let exit_code = first(value, &["exit_code", "exitCode", "exit"]).and_then(Value::as_i64);
    let session = value["session_id"].as_u64();
    if exit_code.is_some() || (session.is_some() && value.get("output").is_some()) {
        let text = string(value, &["output", "stdout"]).unwrap_or_default();
        let is_own = value.get("wall_time_seconds").is_some() && exit_code.is_some();
        return reports.push(Report {
            output: text.to_owned(),
            exit_code,
            session,
            printed: output::uncut(text).filter(|_| is_own),
            command: string(value, &["cmd", "command"]).map(str::to_owned),
        });
    }
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, reports)),
        Value::Object(fields) => fields.values().for_each(|item| collect(item, reports)),
        _ => {}
    }
}

/// A report for each of `count` commands whose outputs a cell printed in a way of its own. `states_codes`
/// says that its source looks at exit codes or sessions, so that words such as `exit=1` are its own.
pub fn shares(blocks: &[String], count: usize, states_codes: bool) -> Vec<Report> {
    let mut reports = Vec::from_iter(std::iter::repeat_with(Report::default).take(count));
    let is_even = count > 0 && !blocks.is_empty() && blocks.len().is_multiple_of(count);
    let each = if is_even {
        blocks.len() / count
    } else {
        blocks.len().max(1)
    };
    for (report, own) in reports.iter_mut().zip(blocks.chunks(each)) {
        report.output = own.join("\n");
    }
    if !states_codes {
        return reports;
    }
    let all = blocks.join("\n");
    if let codes = stated(&EXIT, &all)
        && codes.len() == count
    {
        for (report, code) in reports.iter_mut().zip(codes) {
            report.exit_code = code.parse().ok();
        }
    }
    if let ([only], [session]) = (reports.as_mut_slice(), stated(&SESSION, &all).as_slice()) {
        only.session = session.parse().ok();
    }
    reports
}

type Pattern = LazyLock<Option<Regex>>;

static EXIT: Pattern = LazyLock::new(|| {
    Regex::new(r"(?i-u)\bexit(?:[ _]?code)?[ =:]{1,2}(-?[0-9]+|undefined|null|running)\b").ok()
});
static SESSION: Pattern =
    LazyLock::new(|| Regex::new(r"(?i-u)\bsession(?:[ _]?id)?[ =:]{1,2}([0-9]+)\b").ok());

fn stated<'a>(pattern: &Pattern, text: &'a str) -> Vec<&'a str> {
    let found = pattern.iter().flat_map(|it| it.captures_iter(text));
    found.filter_map(|it| Some(it.get(1)?.as_str())).collect()
}
