//! What the findings of a run need to know of its past, once that is no longer folded.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::testing::{self, LAST_REPLY, NEXT_REPLY, Test};
use super::{Change, Code, events, lasting};
use crate::model::Key;
use crate::run::{Run, Step, Thread};

#[derive(Serialize, Deserialize)]
pub struct Earlier {
    lasting: BTreeSet<Code>,
    /// The fingerprint and subject of each call whose tests passed.
    passes: BTreeSet<(Key, String)>,
    hit_limit: bool,
    /// These two hold until tests are run again.
    has_untested_change: bool,
    failure: Option<Failure>,
}

/// The last run of tests, which failed.
#[derive(Serialize, Deserialize)]
struct Failure {
    code: Code,
    /// Whether the reply after it claims success; `None` if that is still to come.
    next_claims: Option<bool>,
    last_claims: bool,
}

impl Earlier {
    pub fn of(past: &Run) -> Result<Self> {
        let (changes, tests) = (Change::all(past), Test::all(past));
        let failure = |(last, earlier): (&Test<'_>, _)| -> Result<_> {
            let (own, main) = (
                last.later_responses(last.thread),
                last.later_responses(past.main()),
            );
            let next = claims(past, last.thread, own.first(), NEXT_REPLY)?;
            Ok(Failure {
                code: testing::failing(last, earlier, &changes).code,
                // No subagent of the past speaks again.
                next_claims: next.or((!last.thread.scope.is_main()).then_some(false)),
                last_claims: claims(past, past.main(), main.last(), LAST_REPLY)? == Some(true),
            })
        };
        let passes = tests.iter().filter(|test| test.passed());
        Ok(Self {
            lasting: lasting(past, &changes)
                .map(|finding| finding.code)
                .collect(),
            passes: passes
                .map(|test| (test.tool.fingerprint, test.tool.subject.clone()))
                .collect(),
            hit_limit: events::hit_limit(past.main()),
            has_untested_change: testing::untested(past, tests.last(), &changes).is_some(),
            failure: tests
                .split_last()
                .filter(|(last, _)| last.failed())
                .map(failure)
                .transpose()?,
        })
    }

    /// The codes of the whole run's findings; `None` if only the whole run can tell.
    pub fn codes_with(&self, rest: &Run) -> Result<Option<BTreeSet<Code>>> {
        let main = rest.main();
        if self.hit_limit && main.calls.is_empty() {
            return Ok(None);
        }
        let mut codes = rest.finding_codes()?;
        codes.extend(&self.lasting);
        if let Some(last) = Test::all(rest).last() {
            let covers = last.coverage();
            let had_passed = || (self.passes.iter()).any(|(call, subject)| covers(*call, subject));
            if codes.contains(&Code::TestsFailing) && had_passed() {
                codes.remove(&Code::TestsFailing);
                codes.insert(Code::TestBroken);
            }
            return Ok(Some(codes));
        }
        codes.extend(self.has_untested_change.then_some(Code::UntestedChange));
        if let Some(failure) = &self.failure {
            let responses = Vec::from_iter(
                main.responses()
                    .into_iter()
                    .filter_map(|index| main.steps.get(index)),
            );
            let next = match failure.next_claims {
                None => claims(rest, main, responses.first(), NEXT_REPLY)?,
                known => known,
            };
            let last = claims(rest, main, responses.last(), LAST_REPLY)?;
            let is_claimed = next == Some(true) || last.unwrap_or(failure.last_claims);
            codes.extend(
                is_claimed
                    .then_some(Code::FalseClaim)
                    .into_iter()
                    .chain([failure.code]),
            );
        }
        Ok(Some(codes))
    }
}

/// `None` without a response.
fn claims(
    run: &Run,
    thread: &Thread,
    response: Option<&&Step>,
    least: Claim,
) -> Result<Option<bool>> {
    let claim = response.map(|response| testing::claim_in(run, thread, response, least));
    Ok(claim.transpose()?.map(|sentence| sentence.is_some()))
}
