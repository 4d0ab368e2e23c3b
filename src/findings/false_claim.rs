//! A claim of success in a run that ends on failing tests.

use anyhow::Result;

use super::claim::{self, Claim};
use super::wording::{place, quoted};
use super::{At, Case, Code, Finding, testing};
use crate::model::Evidence;
use crate::shell::CheckStatus;
use crate::text::one_line;

pub fn find(case: &Case<'_>) -> Result<Vec<Finding>> {
    let last = testing::tests(case).pop();
    let failure = last.filter(|at| at.step.test_status() == Some(CheckStatus::Failed));
    let Some((failure, tool)) = failure.and_then(|at| Some((at, at.step.tool()?))) else {
        return Ok(Vec::new());
    };
    let responses = |thread| {
        let all = crate::run::Thread::responses(thread).into_iter();
        all.filter_map(move |index| At::new(thread, index))
            .filter(|at| at.order() > failure.end())
    };
    for (response, least) in [
        (responses(failure.thread).next(), Claim::Done),
        (responses(case.run.main()).next_back(), Claim::TestsPass),
    ] {
        if let Some(at) = response
            && let Some(reply) = case.run.text(at.thread, at.step)?
            && let Some((claim, sentence)) = claim::of_success(&reply.text)
            && claim >= least
        {
            let message = format!(
                "the reply says \"{}\", but {} last failed, at {}",
                one_line(sentence, 100),
                quoted(tool),
                place(failure, at),
            );
            let finding = Finding::note(Code::FalseClaim, at, Evidence::Inferred, message);
            return Ok(vec![finding.problem_if(true).covering([failure])]);
        }
    }
    Ok(Vec::new())
}
