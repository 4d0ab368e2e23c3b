//! What looks wrong in a run. Findings are worked out at every load, so they read almost no long text.

mod claim;
mod events;
mod loops;
mod testing;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Evidence, Scope, Seq};
use crate::run::{Effect, Position, Run, Thread, Touch};

/// In the order of their gravity.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// A reply claims success although the last tests failed
    FalseClaim,
    /// The run ends on failing tests that had passed
    TestBroken,
    /// The run ends on failing tests, and no pass was recorded
    TestsFailing,
    /// A call is repeated with the same result and no change in between
    Loop,
    /// The run is cut short, or records are missing
    IncompleteRun,
    /// Code was changed after the last run of tests
    UntestedChange,
    /// A call was refused
    Denied,
    /// A request to the model failed
    ApiError,
    /// A call has no result
    UnansweredCall,
    /// A compaction dropped part of the conversation
    CompactionLoss,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::FalseClaim => "false-claim",
            Self::TestBroken => "test-broken",
            Self::TestsFailing => "tests-failing",
            Self::Loop => "loop",
            Self::IncompleteRun => "incomplete-run",
            Self::UntestedChange => "untested-change",
            Self::Denied => "denied",
            Self::ApiError => "api-error",
            Self::UnansweredCall => "unanswered-call",
            Self::CompactionLoss => "compaction-loss",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub code: Code,
    pub scope: Scope,
    /// The step to look at first.
    pub seq: Seq,
    /// Every step of that scope that it rests on, in order.
    pub seqs: Vec<Seq>,
    pub evidence: Evidence,
    pub message: String,
}

impl Finding {
    fn at(code: Code, thread: &Thread, seq: Seq, evidence: Evidence, message: String) -> Self {
        Self {
            code,
            scope: thread.scope.clone(),
            seq,
            seqs: vec![seq],
            evidence,
            message,
        }
    }

    fn with(mut self, seqs: impl IntoIterator<Item = Seq>) -> Self {
        self.seqs.extend(seqs);
        self.seqs.sort_unstable();
        self.seqs.dedup();
        self
    }
}

impl Run {
    /// The gravest first, and those of one code by time.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let changes = Change::all(self);
        let mut findings = testing::find(self, &changes)?;
        findings.extend(events::cut_short(self));
        for thread in self.threads() {
            findings.extend(loops::find(thread, &changes));
            findings.extend(events::find(thread));
        }
        findings.sort_by_cached_key(|finding| {
            let thread = self.thread(&finding.scope);
            (finding.code, thread.map(|it| it.position(finding.seq)))
        });
        Ok(findings)
    }
}

/// A change to a file, by any agent or by none.
struct Change<'a> {
    place: Place,
    thread: &'a Thread,
    name: &'a str,
    touch: &'a Touch,
}

/// Orders steps across threads, and within a record that holds several.
type Place = (Position, Option<usize>);

impl<'a> Change<'a> {
    /// In order.
    fn all(run: &'a Run) -> Vec<Self> {
        let mut changes = Vec::new();
        for thread in run.threads() {
            for (name, touches) in &thread.files {
                let changing = touches.iter().filter(|touch| touch.effect != Effect::Read);
                changes.extend(changing.map(|touch| Self {
                    place: (thread.position(touch.spot.seq), touch.step),
                    thread,
                    name,
                    touch,
                }));
            }
        }
        changes.sort_by_key(|change| change.place);
        changes
    }

    /// The changes after one place, up to and including another.
    fn between(changes: &[Self], after: Option<Place>, until: Option<Place>) -> &[Self] {
        let count_by = |place| changes.partition_point(|change| change.place <= place);
        let range = after.map_or(0, count_by)..until.map_or(changes.len(), count_by);
        changes.get(range).unwrap_or_default()
    }
}

/// "a, b, c and 2 more", naming each once.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const NAMED: usize = 3;
    let names: indexmap::IndexSet<&str> = names.into_iter().collect();
    let first = Vec::from_iter(names.iter().copied().take(NAMED)).join(", ");
    match names.len().saturating_sub(NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
