//! A run that ends on a failing build, type check or lint.

use super::case::{Change, end_of};
use super::{Case, Code, Finding, ending};
use crate::shell::{CheckKind, CheckStatus};

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let finding = |kind| {
        let failure = ending::failure(case, kind)?;
        let mend = case
            .changes_between(Some(end_of(failure)), None)
            .iter()
            .find(|it| it.is_work);
        // Tests and lints build the code too, so agents seldom build again by itself.
        let has_passed_since = |mend: &Change<'_>| {
            let (_, later) = case.checks_around(mend.order);
            later
                .iter()
                .any(|run| run.check.status == CheckStatus::Passed)
        };
        if kind == CheckKind::Build && mend.is_some_and(has_passed_since) {
            return None;
        }
        let mut finding = ending::finding(case, Code::BuildFailing, failure);
        if let Some(mend) = mend {
            finding.message +=
                &format!("; {} changed after it, which may have mended it", mend.name);
        }
        Some(finding.problem_if(
            kind == CheckKind::Build && mend.is_none() && ending::stands(case, failure),
        ))
    };
    [CheckKind::Build, CheckKind::Lint]
        .into_iter()
        .filter_map(finding)
        .collect()
}
