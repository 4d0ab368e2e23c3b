//! What looks wrong in a run: a file for each finding, and the one table of them. Help, the page and the
//! docs take their codes and meanings from that.

mod api_error;
mod case;
mod claim;
mod compaction_loss;
mod denied;
mod false_claim;
mod finding;
mod incomplete_run;
mod loops;
mod test_broken;
mod testing;
mod tests_failing;
mod unanswered_call;
mod untested_change;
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

            fn find(self, case: &Case<'_>) -> Result<Vec<Finding>> {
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
    /// A call is repeated with the same result and no change in between
    Loop => loops,
    /// The run is cut short, or records are missing
    IncompleteRun => incomplete_run,
    /// Code was changed after the last run of tests
    UntestedChange => untested_change,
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
    let case = Case::of(run);
    let mut findings = Vec::new();
    for code in Code::ALL {
        findings.extend(finding::fold(code.find(&case)?));
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(findings)
}
