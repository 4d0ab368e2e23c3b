//! Reads whole files for tests, as the loader does.

use super::{Part, Pick, Records, lines, whole_file};
use crate::formats::record::{self, Damage};
use crate::formats::{Facts, Format};
use crate::model::{Fact, ToolResult, Usage};
use crate::text::one_line;

#[derive(Debug, Default)]
pub struct Reading {
    pub facts: Vec<Fact>,
    pub damage: Vec<Damage>,
    pub unknown: Vec<String>,
}

impl Reading {
    /// Of a file that must be in this format, and undamaged.
    pub fn of(format: &Format, file: impl AsRef<[u8]>) -> Self {
        let parts = whole_file(file.as_ref(), None).unwrap();
        assert!(parts.iter().all(|part| part.format.name == format.name));
        let reading = Self::of_parts(&parts, file.as_ref());
        assert_eq!((&reading.damage, &reading.unknown), (&vec![], &vec![]));
        reading
    }

    /// Resumes from a checkpoint before each record.
    pub fn of_parts(parts: &[Part], file: &[u8]) -> Self {
        let mut reading = Self::default();
        for part in parts {
            let mut checkpoint = None;
            for (seq, line) in (1..).zip(records(part, file)) {
                let mut reader = (part.format.reader)(checkpoint.as_deref()).unwrap();
                let mut out = Facts::new(seq, part.identity.scope.clone());
                reading
                    .damage
                    .extend(record::read(&mut *reader, &line, &mut out));
                reading
                    .facts
                    .extend(out.events.into_iter().map(|event| event.fact));
                reading
                    .unknown
                    .extend(out.label.unknown.then(|| out.label.kind.into_owned()));
                checkpoint = Some(reader.checkpoint().unwrap());
            }
        }
        reading
    }

    /// The conversation, a line a fact.
    pub fn story(&self) -> Vec<String> {
        let line = |fact: &Fact| match fact {
            Fact::Text(text) => Some(format!("{:?}: {}", text.voice, one_line(&text.text, 24))),
            Fact::ToolCall(call) => Some(format!("call {}", call.name)),
            Fact::ToolResult(result) => Some(format!("result {}", result.status.name())),
            Fact::Compaction(_) => Some("compaction".to_owned()),
            Fact::Plan(_) => Some("plan".to_owned()),
            Fact::ApiError(error) => Some(format!("api error {:?}", error.status)),
            Fact::TurnEnd(end) => Some(format!("{end:?}")),
            _ => None,
        };
        self.facts.iter().filter_map(line).collect()
    }

    /// Input, cache reads and output, summed over every fact that has them.
    pub fn tokens(&self) -> [u64; 3] {
        let usage = |fact: &Fact| match fact {
            Fact::ModelCall(call) => call.usage,
            Fact::Spend(spend) => Some(spend.usage),
            _ => None,
        };
        let sum: Usage = self.facts.iter().filter_map(usage).sum();
        [sum.input, sum.cache_read, sum.output]
    }

    pub fn results(&self) -> Vec<&ToolResult> {
        let results = self.facts.iter().filter_map(|fact| match fact {
            Fact::ToolResult(result) => Some(result),
            _ => None,
        });
        results.collect()
    }
}

pub fn records(part: &Part, file: &[u8]) -> Vec<Vec<u8>> {
    let lines = |text: &[u8]| lines(text).map(Vec::from).collect();
    match &part.records {
        Records::WholeFile => lines(file),
        Records::Picked(picks) => lines(&Pick::join(picks, file)),
        Records::Shelved(_) => unreachable!("only the loader lends a shelf"),
        Records::Lines(text) => lines(text),
        Records::Items(items) => items.iter().map(|item| item.clone().into()).collect(),
    }
}

/// JSON Lines.
pub fn log(records: &[serde_json::Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}
