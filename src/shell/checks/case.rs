//! One check while it is being judged.

use super::CheckStatus::{Empty, Failed, Passed, Unknown};
use super::report::Report;
use super::signs::Sign;
use super::tally::Tally;
use super::view::View;
use super::{Check, CheckKind, CheckStatus};
use crate::model::Evidence;

pub struct Case {
    pub check: Check,
    /// The places in the script of its first command and its last.
    pub first: usize,
    pub last: usize,
    pub view: View,
    /// The script can exit with 0 only if it does.
    pub shows_in_exit: bool,
    /// The output holds something that is its own.
    pub spoke: bool,
}

impl Case {
    pub fn is_test(&self) -> bool {
        self.check.kind == CheckKind::Test
    }

    pub fn is_open(&self) -> bool {
        self.check.status == Unknown
    }

    pub fn settle(&mut self, status: CheckStatus, evidence: Evidence) {
        (self.check.status, self.check.evidence) = (status, evidence);
    }

    pub fn hear(&mut self, status: CheckStatus) {
        self.spoke = true;
        self.settle(status, Evidence::Inferred);
    }

    pub fn read_tests(
        &mut self,
        report: &Report,
        summary: Option<Tally>,
        has: impl Fn(Sign) -> bool,
    ) {
        let View {
            lacks_start,
            lacks_end,
            is_sifted,
            hides_failure,
        } = self.view;
        let tally = summary.unwrap_or_default();
        let is_cut = lacks_start || lacks_end;
        let passes_shown = (has(Sign::SuitePassed) || has(Sign::OnePassed))
            && (has(Sign::Content) || !(is_sifted && hides_failure));
        let ran_none = has(Sign::SuiteEmpty)
            || tally.passed == Some(0)
            || tally.total == Some(0)
            || (has(Sign::Summary) && tally.skipped > Some(0));
        let status = if tally.failed > Some(0) || has(Sign::TestsFailed) {
            Failed
        } else if tally.passed > Some(0) {
            Passed
        } else if has(Sign::OneFailed) {
            Failed
        } else if passes_shown {
            if lacks_end { Unknown } else { Passed }
        } else if has(Sign::NoTests) || (ran_none && !is_cut) {
            Empty
        } else if !lacks_end
            && (if ran_none {
                !self.check.partial
            } else {
                has(Sign::Content)
            })
        {
            // Runners stop at a failure or end with it, so an end without one is a pass.
            return self.hear(Passed);
        } else {
            return;
        };
        self.hear(status);
        let singles = (!is_cut && !is_sifted).then_some(report.singles);
        let counts = summary.or(singles).unwrap_or_default();
        let check = &mut self.check;
        (check.passed, check.failed, check.skipped) =
            (counts.passed, counts.failed, counts.skipped);
        if status == Failed {
            check.failures = report.failures(counts.failed);
        }
    }
}
