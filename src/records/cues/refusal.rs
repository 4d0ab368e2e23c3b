//! Who refused a call, and why.

use serde::{Deserialize, Serialize};

use crate::text::one_line;

const REASON_CHARS: usize = 160;

/// What harnesses put before the words of the user who refused.
const BEFORE_REASON: [&str; 5] = [
    "the user said:",
    "reason for the rejection:",
    "with the following feedback:",
    "user feedback:",
    "reason:",
];
const BY_USER: [&str; 8] = [
    "the user said:",
    "user doesn't want",
    "user rejected",
    "user denied",
    "user declined",
    "user cancelled",
    "by user",
    "by the user",
];
const UNAPPROVED: [&str; 5] = [
    "approval",
    "requested permission",
    "permission to use",
    "auto-denied",
    "not granted",
];
const OUTAGES: [&str; 4] = [
    "unavailable",
    "overloaded",
    "timed out",
    "could not be reached",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    ByUser {
        reason: Option<String>,
    },
    /// It needed a permission that nobody had given, or was there to give.
    Unapproved,
    /// By a hook or a policy.
    ByRule {
        said: String,
    },
    /// What should have decided could not be reached.
    Outage,
}

impl Refusal {
    pub fn read(output: &str) -> Self {
        let lower = output.to_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        if says(&BY_USER) {
            let after = |lead: &&str| output.get(lower.find(lead)? + lead.len()..);
            let reason = BEFORE_REASON.iter().find_map(after);
            // The harness may go on with advice of its own.
            let reason = reason.and_then(|it| it.split("\n\nNote: ").next());
            let reason = reason.map(|it| one_line(it, REASON_CHARS));
            Self::ByUser {
                reason: reason.filter(|it| !it.is_empty()),
            }
        } else if says(&OUTAGES) {
            Self::Outage
        } else if says(&UNAPPROVED) {
            Self::Unapproved
        } else {
            Self::ByRule {
                said: one_line(
                    super::sentences(output).next().unwrap_or_default(),
                    REASON_CHARS,
                ),
            }
        }
    }
}
