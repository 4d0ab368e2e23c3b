//! How a run stands with its tests at the end, and what it says about that.

use anyhow::Result;

use super::claim::{self, Claim};
use super::events::quoted;
use super::{Change, Code, Finding, Place, listed};
use crate::model::{Evidence, Key, Seq, path};
use crate::run::{Effect, Run, Step, Thread, Tool};
use crate::shell::{self, TestStatus};
use crate::text::{one_line, plural};

struct Test<'a> {
    place: Place,
    thread: &'a Thread,
    step: &'a Step,
    tool: &'a Tool,
}

impl<'a> Test<'a> {
    /// In order.
    fn all(run: &'a Run) -> Vec<Self> {
        let mut tests = Vec::new();
        for thread in run.threads() {
            let own = thread.tools().filter(|(_, step, _)| step.runs_tests());
            tests.extend(own.map(|(index, step, tool)| Self {
                place: (thread.position(step.last_seq()), Some(index)),
                thread,
                step,
                tool,
            }));
        }
        tests.sort_by_key(|test| test.place);
        tests
    }

    fn passed(&self) -> bool {
        self.step.test_status() == Some(TestStatus::Passed)
    }

    fn failed(&self) -> bool {
        self.step.test_status() == Some(TestStatus::Failed)
    }

    /// Tells by a call's fingerprint and subject whether it ran these tests too. `cargo test` covers
    /// `cargo test cart`, but not the other way round.
    fn coverage(&self) -> impl Fn(Key, &str) -> bool {
        let suite = shell::test_words(&self.tool.subject);
        move |fingerprint, subject| {
            let words = shell::test_words(subject);
            fingerprint == self.tool.fingerprint || (!words.is_empty() && suite.starts_with(&words))
        }
    }

    /// The responses of a thread that come after it.
    fn later_responses<'t>(&self, thread: &'t Thread) -> Vec<&'t Step> {
        let responses = thread.responses().into_iter();
        let later = |index| {
            let step: &Step = thread.steps.get(index)?;
            ((thread.position(step.seq), Some(index)) > self.place).then_some(step)
        };
        responses.filter_map(later).collect()
    }
}

pub(super) fn find(run: &Run, changes: &[Change<'_>]) -> Result<Vec<Finding>> {
    let tests = Test::all(run);
    let mut findings = Vec::from_iter(untested(run, tests.last(), changes));
    // A later run whose outcome is not known may have passed.
    if let Some((last, earlier)) = tests.split_last()
        && last.failed()
    {
        findings.push(failing(last, earlier, changes));
        findings.extend(false_claim(run, last)?);
    }
    Ok(findings)
}

fn failing(last: &Test<'_>, earlier: &[Test<'_>], changes: &[Change<'_>]) -> Finding {
    let covers = last.coverage();
    let pass = earlier
        .iter()
        .filter(|test| test.passed())
        .rfind(|test| covers(test.tool.fingerprint, &test.tool.subject));
    let edits = Change::between(changes, pass.map(|test| test.place), Some(last.place));
    let edited = match edits {
        [] => "no recorded change".to_owned(),
        _ => format!("changes to {}", listed(edits.iter().map(|edit| edit.name))),
    };
    let (code, story) = match pass {
        Some(pass) => {
            let when = place_name(pass.thread, pass.step.seq, last.thread);
            (
                Code::TestBroken,
                format!("it last passed at {when}, with {edited} since"),
            )
        }
        None => (
            Code::TestsFailing,
            format!("no pass was recorded, after {edited}"),
        ),
    };
    let verdict = last.step.outcome().and_then(|outcome| outcome.verdict);
    let evidence = verdict.map_or(Evidence::Inferred, |it| {
        it.evidence.max(Evidence::Correlated)
    });
    let message = format!("the run ends with {} failing; {story}", quoted(last.tool));
    let own_pass = pass.filter(|pass| pass.thread.index == last.thread.index);
    Finding::at(code, last.thread, last.step.seq, evidence, message)
        .with(seqs_in(last.thread, edits))
        .with(own_pass.map(|pass| pass.step.seq))
}

/// Any claim in the reply that follows a failure counts; in the run's last reply, only one about tests.
const NEXT_REPLY: Claim = Claim::Done;
const LAST_REPLY: Claim = Claim::TestsPass;

/// The sentence in which a response claims at least so much.
fn claim_in(run: &Run, thread: &Thread, response: &Step, least: Claim) -> Result<Option<String>> {
    let reply = run
        .text(thread, response)?
        .map(|it| it.text)
        .unwrap_or_default();
    let claim = claim::of_success(&reply).filter(|(claim, _)| *claim >= least);
    Ok(claim.map(|(_, sentence)| sentence.to_owned()))
}

fn false_claim(run: &Run, failure: &Test<'_>) -> Result<Option<Finding>> {
    let next = failure.later_responses(failure.thread).first().copied();
    let last = failure.later_responses(run.main()).pop();
    for (thread, step, least) in [
        (failure.thread, next, NEXT_REPLY),
        (run.main(), last, LAST_REPLY),
    ] {
        if let Some(step) = step
            && let Some(sentence) = claim_in(run, thread, step, least)?
        {
            let message = format!(
                "the reply says \"{}\", but {} last failed, at {}",
                one_line(&sentence, 100),
                quoted(failure.tool),
                place_name(failure.thread, failure.step.seq, thread),
            );
            let own_failure = (thread.index == failure.thread.index).then_some(failure.step.seq);
            let finding = Finding::at(
                Code::FalseClaim,
                thread,
                step.seq,
                Evidence::Inferred,
                message,
            );
            return Ok(Some(finding.with(own_failure)));
        }
    }
    Ok(None)
}

fn untested(run: &Run, last: Option<&Test<'_>>, changes: &[Change<'_>]) -> Option<Finding> {
    let is_outside = |name| run.root().is_some() && path::is_absolute(name);
    // A file that the run made and removed again, such as a scratch script.
    let is_gone = |change: &Change<'_>| {
        let touches = change.thread.files.get(change.name).map(Vec::as_slice);
        matches!(touches, Some([first, .., last])
            if first.effect != Effect::Read && last.effect == Effect::Deleted)
    };
    let later = Change::between(changes, last.map(|test| test.place), None).iter();
    let edits: Vec<&Change<'_>> = later
        .filter(|change| change.touch.step.is_some() && !is_prose(change.name))
        .filter(|change| !is_outside(change.name) && !is_gone(change))
        .collect();
    let first = edits.first()?;
    let since = match last {
        Some(test) => {
            let when = place_name(test.thread, test.step.seq, first.thread);
            format!("after the last run of tests, at {when}")
        }
        None => "and no run of tests was recorded".to_owned(),
    };
    let files = listed(edits.iter().map(|edit| edit.name));
    let message = format!("{} to {files}, {since}", plural(edits.len(), "change"));
    let (code, seq) = (Code::UntestedChange, call_seq(first));
    let finding = Finding::at(code, first.thread, seq, Evidence::Correlated, message);
    Some(finding.with(seqs_in(first.thread, edits.iter().copied())))
}

/// Files that no test is expected to cover.
fn is_prose(name: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        ".md",
        ".mdx",
        ".txt",
        ".rst",
        ".adoc",
        ".log",
        ".png",
        ".svg",
        ".gitignore",
        "LICENSE",
        "README",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn call_seq(change: &Change<'_>) -> Seq {
    let step = (change.touch.step).and_then(|index| change.thread.steps.get(index));
    step.map_or(change.touch.spot.seq, |step| step.seq)
}

fn seqs_in<'a>(thread: &Thread, changes: impl IntoIterator<Item = &'a Change<'a>>) -> Vec<Seq> {
    let own = changes
        .into_iter()
        .filter(|it| it.thread.index == thread.index);
    own.map(call_seq).collect()
}

/// A seq, with its scope unless that is the finding's own.
fn place_name(thread: &Thread, seq: Seq, own: &Thread) -> String {
    if thread.index == own.index {
        format!("seq {seq}")
    } else {
        format!("seq {seq} of {}", thread.scope)
    }
}
