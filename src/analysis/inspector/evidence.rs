//! The Evidence tab: each thing that the notebook says of a step, with how well it is supported.

use serde::Serialize;

use super::Past;
use crate::analysis::notebook::step_title;
use crate::model::{Evidence, Seq};
use crate::run::{Step, Thread};
use crate::text::plural;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Claim {
    pub evidence: Evidence,
    pub seq: Seq,
    pub text: String,
}

pub(super) fn claims(past: &Past<'_>) -> Vec<Claim> {
    let (stage, thread) = (past.here.stage, past.here.thread);
    let mut claims = Claims(Vec::new());
    for step in past.current() {
        claims.of_step(thread, step);
        if step.runs_tests() {
            let earlier = past
                .since(0)
                .filter(|(_, other)| !std::ptr::eq(*other, step));
            let changes = earlier.fold(0, |count, (thread, other)| match other.tool() {
                _ if other.runs_tests() => 0,
                Some(tool) if thread.changes_files(tool) => count + 1,
                _ => count,
            });
            let text = format!(
                "it follows {} that no test had run on",
                plural(changes, "change")
            );
            claims.add(Evidence::Correlated, step.seq, text);
        }
    }
    if stage.abandoned {
        let text = "a rewind later left this branch".to_owned();
        claims.add(Evidence::Correlated, stage.seq, text);
    }
    let text = format!("this stage is read as {}", stage.kind.label());
    claims.add(Evidence::Inferred, stage.seq, text);
    claims.0
}

struct Claims(Vec<Claim>);

impl Claims {
    fn add(&mut self, evidence: Evidence, seq: Seq, text: String) {
        self.0.push(Claim {
            evidence,
            seq,
            text,
        });
    }

    fn of_step(&mut self, thread: &Thread, step: &Step) {
        let what = match (step.voice(), step.tool()) {
            (Some(voice), _) => format!("a {} of {}", voice.name(), plural(step.bytes, "byte")),
            (_, Some(tool)) => format!("the model called {}", tool.title()),
            _ => step_title(step),
        };
        self.add(Evidence::Exact, step.seq, what);
        if let Some(call) = step.call {
            let text = format!("it is part of the response to model call {}", call + 1);
            self.add(Evidence::Correlated, step.seq, text);
        }
        if let Some(answer) = step.tool().and_then(|tool| tool.permission) {
            let answer = answer.map_or(
                "not answered",
                |yes| if yes { "granted" } else { "refused" },
            );
            self.add(
                Evidence::Exact,
                step.seq,
                format!("permission was asked, and {answer}"),
            );
        }
        let Some(outcome) = step.outcome() else {
            return;
        };
        let evidence = if outcome.status_inferred {
            Evidence::Inferred
        } else {
            Evidence::Exact
        };
        let exit = outcome
            .exit_code
            .map(|code| format!(", with exit code {code}"));
        let text = format!(
            "its status is {}{}",
            outcome.status.name(),
            exit.unwrap_or_default()
        );
        self.add(evidence, outcome.seq, text);
        for check in step.checks() {
            let text = format!(
                "as a {}, `{}` is {}",
                check.kind.name(),
                check.command,
                check.status.name()
            );
            self.add(check.evidence, step.settled_seq(), text);
        }
        match (outcome.duration_ms, step.duration_ms()) {
            (Some(ms), _) => self.add(Evidence::Exact, outcome.seq, format!("it took {ms} ms")),
            (None, Some(ms)) => {
                let text = format!("its result was recorded {ms} ms after the call");
                self.add(Evidence::Correlated, outcome.seq, text);
            }
            (None, None) => {}
        }
        let Some(tool) = step.tool() else { return };
        // What a shell command did to a file is read from its text.
        let evidence = if tool.is_shell {
            Evidence::Inferred
        } else {
            Evidence::Exact
        };
        for (name, touch) in thread.touches(tool) {
            self.add(
                evidence,
                touch.spot.seq,
                format!("it {} {name}", touch.effect.name()),
            );
        }
    }
}
