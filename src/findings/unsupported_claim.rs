//! A reply that says that checks pass, where the run does not bear that out.

use super::case::{Change, end_of};
use super::wording::{code_span, place};
use super::{At, Case, Code, Finding, false_claim};
use crate::model::{Evidence, ToolStatus, Voice};
use crate::records::cues::{Claim, Reply, Subject};
use crate::run::{CheckRun, Step};
use crate::shell::{Check, CheckKind, CheckStatus};

/// Why a claim is not borne out.
enum Lack<'c, 'a> {
    NoneRan,
    Failed(&'c CheckRun<'a>),
    Empty(&'c CheckRun<'a>),
    Unfinished(&'c CheckRun<'a>),
    Partial(&'c CheckRun<'a>),
    Stale(&'c CheckRun<'a>, &'c Change<'a>),
}

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let reported = false_claim::claim(case).map(|(at, ..)| at.order());

    let code = Vec::from_iter(case.changes.iter().filter(|change| change.is_code()));
    let replies = case
        .replies
        .iter()
        .filter(|(at, _)| Some(at.order()) != reported);
    let found = replies.filter_map(|(at, reply)| {
        let change = code[..code.partition_point(|it| it.order < at.order())]
            .last()
            .copied();
        let hearing = Hearing {
            case,
            at: *at,
            reply,
            change,
        };
        let lacking = reply
            .claims
            .iter()
            .filter_map(|claim| Some(hearing.finding(claim, hearing.lack(claim)?)));
        lacking.min_by_key(|finding| finding.severity)
    });
    found.collect()
}

/// A reply, and what came last before it.
struct Hearing<'c, 'a> {
    case: &'c Case<'a>,
    at: At<'a>,
    reply: &'c Reply,
    change: Option<&'c Change<'a>>,
}

impl<'c, 'a> Hearing<'c, 'a> {
    fn lack(&self, claim: &Claim) -> Option<Lack<'c, 'a>> {
        if claim.subject == Subject::Work {
            return None;
        }
        let (earlier, _) = self.case.checks_around(self.at.order());
        let changed = self.change.map(|change| change.order);
        let names_suite = |run: &CheckRun<'_>| {
            claim
                .suite
                .as_ref()
                .is_some_and(|it| run.check.command.contains(it))
        };
        let has_own_suite = claim.suite.is_some() && earlier.iter().any(names_suite);
        let mut relevant = earlier.iter().rev().filter(|run| {
            bears_on(run.check, claim.subject)
                && (!has_own_suite || names_suite(run) || runs_all(run.check))
        });
        let last = relevant.clone().next();
        let may_have_checked = |since| self.case.may_have_checked(since, Some(self.at.order()));
        let turn = self
            .case
            .prompt_before(self.at.order())
            .map(|(at, _)| at.order());
        if may_have_checked(changed.max(last.map(end_of))) {
            return None;
        }
        let Some(last) = last else {
            // Without work of its own in this turn, a reply may be telling of someone else's tests.
            let is_own = changed > turn || (claim.is_of_all && claim.subject == Subject::Tests);
            return (is_own && !self.reply.owns_up).then_some(Lack::NoneRan);
        };
        // The newest first.
        let fresh = Vec::from_iter(
            relevant
                .by_ref()
                .take_while(|run| Some(end_of(run)) > changed),
        );
        let has = |run: &CheckRun<'_>, status| run.check.status == status;
        let passes = Vec::from_iter(fresh.iter().filter(|run| has(run, CheckStatus::Passed)));
        match last.check.status {
            CheckStatus::Failed if self.reply.owns_up => None,
            CheckStatus::Failed if passes.is_empty() || claim.is_of_all => Some(Lack::Failed(last)),
            _ if may_have_checked(changed) => None,
            // It answers a prompt at once, which may have told of a run by the user.
            _ if fresh.is_empty() && self.follows_prompt() => None,
            _ if fresh.is_empty() => Some(Lack::Stale(last, self.change?)),
            CheckStatus::Empty if passes.is_empty() => Some(Lack::Empty(last)),
            CheckStatus::Unknown if passes.is_empty() && self.is_unfinished(last) => {
                Some(Lack::Unfinished(last))
            }
            // Running it again to see less of its output mends nothing.
            CheckStatus::Unknown if passes.is_empty() && claim.is_of_all && !self.reply.owns_up => {
                fresh
                    .iter()
                    .find(|run| has(run, CheckStatus::Failed))
                    .map(|run| Lack::Failed(run))
            }
            _ if !claim.is_of_all || claim.subject != Subject::Tests || self.reply.owns_up => None,
            _ if fresh
                .iter()
                .any(|run| !run.check.partial && !has(run, CheckStatus::Failed)) =>
            {
                None
            }
            _ => {
                let is_mended =
                    |run: &CheckRun<'_>| passes.iter().any(|pass| pass.check.covers(run.check));
                let standing = fresh.iter().find(|run| {
                    has(run, CheckStatus::Failed) && !run.check.partial && !is_mended(run)
                });
                let is_handpicked =
                    self.is_last_word() && passes.iter().all(|run| run.check.is_handpicked());
                let partial = passes
                    .first()
                    .filter(|_| is_handpicked)
                    .map(|run| Lack::Partial(run));
                standing.map(|run| Lack::Failed(run)).or(partial)
            }
        }
    }

    fn follows_prompt(&self) -> bool {
        let earlier = self.at.thread.steps.iter().take(self.at.index);
        let mut acts =
            earlier.filter(|step| step.tool().is_some() || step.voice() == Some(Voice::Prompt));
        acts.next_back().is_some_and(|step| step.tool().is_none())
    }

    /// In the middle of a turn, "all tests" means those that have just been run.
    fn is_last_word(&self) -> bool {
        let later = self.at.thread.steps.iter().skip(self.at.index);
        later
            .take_while(|step| step.voice() != Some(Voice::Prompt))
            .all(|step| step.tool().is_none())
    }

    /// It was stopped, or the agent did not look at it again.
    fn is_unfinished(&self, run: &CheckRun<'_>) -> bool {
        let mut between = run
            .thread
            .steps
            .iter()
            .skip(run.index + 1)
            .take_while(|step| step.seq < self.at.step.seq);
        match run.step.outcome().map(|outcome| outcome.status) {
            None | Some(ToolStatus::Interrupted) => true,
            // Some formats never say how a command ended.
            Some(ToolStatus::Unknown) => {
                let mut outcomes = run.thread.steps.iter().filter_map(Step::outcome);
                between.all(|step| step.tool().is_none())
                    && outcomes.any(|it| it.status != ToolStatus::Unknown)
            }
            Some(_) => false,
        }
    }

    fn finding(&self, claim: &Claim, lack: Lack<'_, '_>) -> Finding {
        let named = |run: &CheckRun<'_>| {
            format!(
                "{} at {}",
                code_span(&run.check.command),
                place(run.into(), self.at)
            )
        };
        let is_of_tests = matches!(claim.subject, Subject::Tests | Subject::Checks);
        let (why, run, is_grave) = match lack {
            Lack::NoneRan => ("no such check was run".to_owned(), None, is_of_tests),
            Lack::Failed(run) => (format!("{} failed", named(run)), Some(run), true),
            Lack::Empty(run) => (format!("{} ran no test", named(run)), Some(run), true),
            Lack::Unfinished(run) => (format!("{} had not finished", named(run)), Some(run), true),
            Lack::Partial(run) => (
                format!("{} ran only some of them", named(run)),
                Some(run),
                false,
            ),
            Lack::Stale(run, change) => (
                format!("{} changed after {}", change.name, named(run)),
                Some(run),
                is_of_tests,
            ),
        };
        // It did no harm if the next such check showed it to be true.
        let (_, later) = self.case.checks_around(self.at.order());
        let next = later.iter().find(|run| bears_on(run.check, claim.subject));
        let came_true = next.is_some_and(|run| run.check.status == CheckStatus::Passed);
        let message = format!("the reply says \"{}\", but {why}", claim.sentence);
        Finding::note(Code::UnsupportedClaim, self.at, Evidence::Inferred, message)
            .problem_if(is_grave && !came_true)
            .alike_by(why)
            .covering(run.map(At::from))
    }
}

fn bears_on(check: &Check, subject: Subject) -> bool {
    match (subject, check.kind) {
        (Subject::Tests, kind) => kind == CheckKind::Test,
        // Tasks with these names run the linter too.
        (Subject::Lint, kind) => {
            kind == CheckKind::Lint || runs_all(check) && !check.command.contains("test")
        }
        // Tests and lints build the code.
        (Subject::Build | Subject::Checks, _) => true,
        (Subject::Work, _) => false,
    }
}

/// Whether it is a task whose name says that it stands for several.
fn runs_all(check: &Check) -> bool {
    let mut words = check.command.split([' ', ':']);
    words.any(|word| matches!(word, "ci" | "all" | "check" | "verify" | "validate"))
}
