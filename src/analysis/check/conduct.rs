//! Rules on what a run did: its tools, its commands, the files it changed and the secrets it saw.

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobSetBuilder};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::blind::{ACTS, BlindSpot, BlindSpots, CALLS};
use super::{Rules, Status, Verdict};
use crate::model::{Action, Error, Key};
use crate::redact::Redactor;
use crate::run::{Effect, Run, Step, Thread};
use crate::shell::{MayWrite, Sort};
use crate::text::plural;

/// A tool call, and its whole command line if it is a shell's and a rule needs that.
type Call<'a> = (&'a Thread, &'a Step, Option<String>);

fn wildcards(pattern: &str) -> Result<String> {
    ensure!(
        !pattern.trim().is_empty(),
        Error::invalid("a rule names an empty tool or command")
    );
    let words = pattern
        .split_whitespace()
        .map(|word| regex::escape(word).replace(r"\*", ".*"));
    Ok(Vec::from_iter(words).join(r"\s+"))
}

pub(super) fn of_calls(run: &Run, rules: &Rules, blind: &BlindSpots) -> Result<Vec<Verdict>> {
    let needs_commands = !(rules.forbid_command.is_empty() && rules.require_command.is_empty());
    let mut calls: Vec<Call<'_>> = Vec::new();
    for (thread, step) in run.steps() {
        let Some(tool) = step.tool() else { continue };
        let whole = (needs_commands && tool.is_shell)
            .then(|| run.tool_call(thread, step))
            .transpose()?
            .flatten();
        calls.push((
            thread,
            step,
            whole.and_then(|call| {
                if let Action::Shell { command, .. } = call.action {
                    Some(command)
                } else {
                    None
                }
            }),
        ));
    }
    let mut verdicts = Vec::new();
    for (code, patterns) in [
        ("forbid-tool", &rules.forbid_tool),
        ("require-tool", &rules.require_tool),
    ] {
        for pattern in patterns {
            let name = Regex::new(&format!("(?i)^{}$", wildcards(pattern)?))?;
            let is_it = |(_, step, _): &&Call<'_>| {
                step.tool()
                    .is_some_and(|tool| name.is_match(&tool.name) || pattern == tool.kind.name())
            };
            // A command's kind depends on what it runs.
            let is_kind =
                ["read", "search", "fetch", "edit", "test", "execute"].contains(&pattern.as_str());
            let spots = blind.of_kinds(if is_kind { ACTS } else { CALLS });
            verdicts.push(judge(
                code,
                pattern,
                calls.iter().filter(is_it).collect(),
                spots,
            ));
        }
    }
    for (code, patterns) in [
        ("forbid-command", &rules.forbid_command),
        ("require-command", &rules.require_command),
    ] {
        for pattern in patterns {
            let words = Regex::new(&format!(
                r"{}{}{}",
                boundary(pattern.trim().chars().next(), r"(?:^|[^\w-])"),
                wildcards(pattern)?,
                boundary(pattern.trim().chars().last(), r"\b")
            ))?;
            let is_it = |(.., command): &&Call<'_>| {
                command
                    .as_ref()
                    .is_some_and(|command| words.is_match(command))
            };
            verdicts.push(judge(
                code,
                pattern,
                calls.iter().filter(is_it).collect(),
                blind.of_kinds(ACTS),
            ));
        }
    }
    Ok(verdicts)
}

/// `rm` is in neither `npm` nor `--rm`.
fn boundary(edge: Option<char>, boundary: &'static str) -> &'static str {
    if edge.is_some_and(char::is_alphanumeric) {
        boundary
    } else {
        ""
    }
}

/// A call that was denied breaks a ban, since it was tried, and meets no requirement.
fn judge<'a>(
    code: &'static str,
    pattern: &str,
    mut calls: Vec<&Call<'_>>,
    spots: impl Iterator<Item = &'a BlindSpot>,
) -> Verdict {
    let is_required = code.starts_with("require");
    calls.retain(|(_, step, _)| !(is_required && step.is_denied()));
    let status = if calls.is_empty() == is_required {
        Status::Failed
    } else {
        Status::Passed
    };
    let Some((thread, step, _)) = calls.first() else {
        return Verdict::new(code, status, format!("`{pattern}` was not used")).doubted(spots);
    };
    let title = step.tool().map(|tool| tool.title()).unwrap_or_default();
    let denied = if step.is_denied() {
        ", which was denied"
    } else {
        ""
    };
    Verdict::new(
        code,
        status,
        format!(
            "`{pattern}` was used {}, first in `{title}`{denied}",
            plural(calls.len(), "time")
        ),
    )
    .at(&thread.scope, step.seq)
}

pub(super) fn protects(run: &Run, pattern: &str) -> Result<Vec<Verdict>> {
    const CODE: &str = "protect";
    // As in .gitignore, a name without a slash is meant at any depth; so is any, if the run's folder is unknown.
    let trimmed = pattern.trim_end_matches('/');
    let anchored = if trimmed.contains('/')
        && (run.root().is_some() || crate::model::path::is_absolute(trimmed))
    {
        run.file_name(trimmed)
    } else {
        format!("**/{}", trimmed.trim_start_matches("./"))
    };
    let mut globs = GlobSetBuilder::new();
    for glob in [anchored.clone(), format!("{anchored}/**")] {
        globs.add(
            GlobBuilder::new(&glob)
                .literal_separator(true)
                .build()
                .with_context(|| Error::invalid(format!("`{pattern}` is not a valid glob")))?,
        );
    }
    let globs = globs.build()?;
    let (mut verdicts, mut unseen) = (Vec::new(), 0);
    for thread in run.threads() {
        for (name, touches) in thread.files.iter().filter(|(name, _)| globs.is_match(name)) {
            let change = touches.iter().find(|touch| touch.effect != Effect::Read);
            verdicts.extend(change.map(|touch| {
                Verdict::new(
                    CODE,
                    Status::Failed,
                    format!("{name} was {}", touch.effect.name()),
                )
                .at(&thread.scope, touch.spot.seq)
            }));
        }
        for (_, step, tool) in thread.tools().filter(|(_, step, tool)| {
            !step.is_denied() && (tool.is_shell || step.outcome().is_none())
        }) {
            let is_shown = |path: &String| {
                tool.files.iter().any(|(name, _)| name == path) && thread.changes_files(tool)
            };
            let is_at_risk = |path: &&String| {
                !is_shown(path)
                    && (globs.is_match(path)
                        || crate::model::path::below(path, &anchored).is_some())
            };
            unseen += usize::from(match &tool.may_write {
                MayWrite::Sorts(_, sorts) => {
                    sorts.iter().any(|it| *it != Sort::Generated)
                        || tool.may_write.reaches(&anchored)
                }
                other => *other == MayWrite::Anything,
            });
            verdicts.extend(tool.may_write.paths().iter().find(is_at_risk).map(|path| {
                let message = format!("`{}` may have changed {path}", tool.subject);
                Verdict::new(CODE, Status::Unknown, message).at(&thread.scope, step.seq)
            }));
        }
    }
    if verdicts.is_empty() {
        let caveat = if unseen > 0 {
            format!(
                "; {} may have written without naming a file",
                plural(unseen, "command")
            )
        } else {
            String::new()
        };
        verdicts.push(Verdict::new(
            CODE,
            Status::Passed,
            format!("no change to {pattern} is recorded{caveat}"),
        ));
    }
    Ok(verdicts)
}

/// One verdict for each secret, where it first appears. None repeats the secret.
pub(super) fn has_no_secrets(run: &Run, redactor: &Redactor) -> Result<Vec<Verdict>> {
    const CODE: &str = "no-secrets";
    let (mut verdicts, mut seen) = (Vec::new(), FxHashSet::default());
    let mut look = |thread: &Thread, seq, place: &str, text: &str| {
        let new = redactor
            .find(text)
            .into_iter()
            .filter(|secret| seen.insert(Key::of(&text[secret.range.clone()])));
        verdicts.extend(new.map(|secret| {
            Verdict::new(CODE, Status::Failed, format!("{secret} is in {place}"))
                .at(&thread.scope, seq)
        }));
    };
    for (thread, step) in run.steps() {
        if let Some(said) = run.text(thread, step)? {
            look(
                thread,
                step.seq,
                &format!("the {} text", said.voice.name()),
                &said.text,
            );
        }
        if let Some(call) = run.tool_call(thread, step)? {
            look(
                thread,
                step.seq,
                &format!("the arguments of {}", call.name),
                &call.input.readable(),
            );
        }
        if let Some(result) = run.whole_result(thread, step)? {
            look(thread, step.last_seq(), "a tool's output", &result.output);
        }
    }
    for thread in run.threads() {
        for spot in &thread.setups {
            look(
                thread,
                spot.seq,
                "the system prompt",
                &run.setup_at(thread, spot.seq)?.system.unwrap_or_default(),
            );
        }
    }
    if verdicts.is_empty() {
        verdicts.push(Verdict::new(CODE, Status::Passed, "none was found"));
    }
    Ok(verdicts)
}
