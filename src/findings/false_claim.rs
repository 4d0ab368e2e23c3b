//! A claim of success in a run that ends on failing tests.

use super::case::end_of;
use super::wording::{code_span, place};
use super::{At, Case, Code, Finding, ending};
use crate::model::Evidence;
use crate::records::cues::{Claim, Subject};
use crate::run::{CheckRun, Thread};
use crate::shell::CheckKind;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let finding = |(at, claim, failure): (At<'_>, &Claim, &CheckRun<'_>)| {
        let message = format!(
            "the reply says \"{}\", but {} last failed, at {}",
            claim.sentence,
            code_span(&failure.check.command),
            place(failure.into(), at),
        );
        let finding = Finding::note(Code::FalseClaim, at, Evidence::Inferred, message);
        finding.problem_if(true).covering([failure.into()])
    };
    Vec::from_iter(claim(case).map(finding))
}

/// In the response that follows the failure, a claim that the work is done counts; in the run's last
/// response, only one about tests.
pub fn claim<'c, 'a>(case: &'c Case<'a>) -> Option<(At<'a>, &'c Claim, &'c CheckRun<'a>)> {
    let failure = ending::failure(case, CheckKind::Test)?;
    let responses = |thread: &'a Thread| {
        let all = thread
            .responses()
            .into_iter()
            .filter_map(move |index| At::new(thread, index));
        let failed = end_of(failure);
        all.filter(move |at| {
            at.order() > failed && !case.may_have_checked(Some(failed), Some(at.order()))
        })
    };
    let claim_in = |at: At<'a>, subjects: &[Subject]| {
        let claims = &case.reply_at(at).filter(|reply| !reply.owns_up)?.claims;
        let about = |subject: &Subject| claims.iter().find(|claim| claim.subject == *subject);
        Some((at, subjects.iter().find_map(about)?, failure))
    };
    let next = responses(failure.thread).next();
    let last = responses(case.threads.first()?).next_back();
    next.and_then(|at| claim_in(at, &[Subject::Tests, Subject::Checks, Subject::Work]))
        .or_else(|| claim_in(last?, &[Subject::Tests, Subject::Checks]))
}
