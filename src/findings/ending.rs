//! The failing check that a run ends on, which several findings are about.

use super::case::end_of;
use super::wording::{code_span, listed, place};
use super::{At, Case, Code, Finding};
use crate::model::Evidence;
use crate::run::CheckRun;
use crate::shell::{CheckKind, CheckStatus};

/// The check that failed in the last call to run any of its kind. A later run whose outcome is not known
/// may have passed.
pub fn failure<'c, 'a>(case: &'c Case<'a>, kind: CheckKind) -> Option<&'c CheckRun<'a>> {
    let of_kind = case
        .checks
        .iter()
        .rev()
        .filter(|run| run.check.kind == kind);
    let of_kind = of_kind.filter(|run| run.check.status != CheckStatus::Empty);
    let last = end_of(of_kind.clone().next()?);
    let call = Vec::from_iter(of_kind.take_while(|run| end_of(run) == last));
    // One call may break a test on purpose, restore it, and see it pass.
    let stands = |&(later, run): &(usize, &&CheckRun<'_>)| {
        let mends = |it: &&CheckRun<'_>| {
            it.check.status != CheckStatus::Failed && it.check.covers(run.check)
        };
        run.check.status == CheckStatus::Failed && !call[..later].iter().any(mends)
    };
    call.iter().enumerate().find(stands).map(|(_, run)| *run)
}

/// The last time that all of a failing check passed.
pub fn last_pass<'c, 'a>(case: &'c Case<'a>, failure: &CheckRun<'_>) -> Option<&'c CheckRun<'a>> {
    let (earlier, _) = case.checks_around(end_of(failure));
    (earlier.iter())
        .rfind(|run| run.check.status == CheckStatus::Passed && run.check.covers(failure.check))
}

/// Whether nothing suggests that the failure is over: no hook or script has succeeded since, and it is not
/// that of a subagent whose work goes on.
pub fn stands(case: &Case<'_>, failure: &CheckRun<'_>) -> bool {
    let failed = Some(end_of(failure));
    let is_being_mended = !failure.thread.scope.is_main()
        && (failure.thread.responses().last() < Some(&failure.index)
            || !case.changes_between(failed, None).is_empty());
    !is_being_mended && !case.may_have_checked(failed, None)
}

/// A note that names the changes since the last pass.
pub fn finding(case: &Case<'_>, code: Code, failure: &CheckRun<'_>) -> Finding {
    let (at, pass) = (At::from(failure), last_pass(case, failure));
    let edits = case.changes_between(pass.map(end_of), Some(end_of(failure)));
    let edited = match edits {
        [] => "no recorded change".to_owned(),
        _ => format!("changes to {}", listed(edits.iter().map(|edit| edit.name))),
    };
    let story = match pass {
        Some(pass) => format!(
            "it last passed at {}, with {edited} since",
            place(pass.into(), at)
        ),
        None => format!("no pass was recorded, after {edited}"),
    };
    let message = format!(
        "the run ends with {} failing; {story}",
        code_span(&failure.check.command)
    );
    let evidence = failure.check.evidence.max(Evidence::Correlated);
    let calls = edits.iter().filter_map(|edit| edit.call());
    Finding::note(code, at, evidence, message).covering(calls.chain(pass.map(At::from)))
}
