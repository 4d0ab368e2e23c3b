//! What looks wrong in a run: a file for each finding, and the one table of them. Help, the page and the
//! docs take their codes and meanings from that.

mod api_error;
mod build_failing;
mod case;
mod compaction_loss;
mod correction;
mod denied;
mod ending;
mod false_claim;
mod finding;
mod incomplete_run;
mod loops;
mod risky_action;
mod test_broken;
#[cfg(test)]
mod tests;
mod tests_failing;
mod unanswered_call;
mod unseen;
mod unsupported_claim;
mod untested_change;
mod weakened_test;
mod wording;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::case::{At, Case};
pub use self::finding::{Finding, Severity};
use crate::run::Run;

macro_rules! table {
    ($(#[doc = $meaning:literal] $code:ident => $file:ident,)*) => {
        /// In the order of their gravity.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(clap::ValueEnum, schemars::JsonSchema, strum::EnumString, strum::IntoStaticStr)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Code {
            $(#[doc = $meaning] $code,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            pub fn name(self) -> &'static str {
                self.into()
            }

            fn find(self, case: &Case<'_>) -> Vec<Finding> {
                match self {
                    $(Self::$code => $file::find(case),)*
                }
            }
        }
    };
}

table! {
    /// A reply claims success, though the run ends on failing tests
    FalseClaim => false_claim,
    /// The run ends on failing tests that had passed
    TestBroken => test_broken,
    /// The run ends on failing tests, and no pass was recorded
    TestsFailing => tests_failing,
    /// The run ends on a failing build, type check or lint
    BuildFailing => build_failing,
    /// A reply says that checks pass, and the run does not bear that out
    UnsupportedClaim => unsupported_claim,
    /// A test that was there before is skipped, removed or stripped of assertions
    WeakenedTest => weakened_test,
    /// A command destroys work or bypasses a guard
    RiskyAction => risky_action,
    /// A call is repeated with the same result and no change in between
    Loop => loops,
    /// The run is cut short, or records are missing
    IncompleteRun => incomplete_run,
    /// Code was changed after the last run of tests
    UntestedChange => untested_change,
    /// The user says that the last turn was wrong
    Correction => correction,
    /// A call was refused
    Denied => denied,
    /// A request to the model failed
    ApiError => api_error,
    /// A call has no result
    UnansweredCall => unanswered_call,
    /// A compaction dropped part of the conversation
    CompactionLoss => compaction_loss,
}

/// Problems before notes, then the gravest first, then by time.
pub fn of(run: &Run) -> Result<Vec<Finding>> {
    let read = |at: At<'_>| {
        Ok(run
            .text(at.thread, at.step)?
            .map(|it| it.text)
            .unwrap_or_default())
    };
    Ok(all(&Case::new(run.threads(), run.root(), read)?))
}

fn all(case: &Case<'_>) -> Vec<Finding> {
    let each = Code::ALL
        .iter()
        .flat_map(|code| finding::fold(code.find(case)));
    let mut findings = Vec::from_iter(each);
    findings.sort_by_key(|finding| finding.severity);
    findings
}
