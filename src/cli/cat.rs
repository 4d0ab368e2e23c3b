use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::recover::{Recovered, When, recover};
use crate::cli::output::{self, Existing};
use crate::cli::{App, Exit};
use crate::git::short;
use crate::model::{Evidence, Scope, Seq};
use crate::query::params::{RepoArgs, RunArgs};
use crate::run::{FileState, Run};
use crate::text::{listed, near_matches, safe, shell_quote};

const EXAMPLES: &str = "\
Examples:
  agentdbg cat last src/todo.js --original -o todo.orig.js   As it was before the run changed it
  agentdbg cat last src/todo.js --before 31
  agentdbg cat last big.log --partial";

/// Recover a file's exact bytes as of any step
///
/// A git repository fills in what the run did not read. If the content is not wholly known, nothing is printed, the reason is given and the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The file, relative to the run's folder or the repository's top, or absolute
    path: String,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N", group = "when")]
    seq: Option<Seq>,
    /// Before the step that this seq belongs to
    #[arg(long, value_name = "N", group = "when")]
    before: Option<Seq>,
    /// Before the run first changed it
    #[arg(long, group = "when")]
    original: bool,
    /// If only some lines are known, print those and mark the gaps
    #[arg(long)]
    partial: bool,
    /// Write to this file, whole or not at all
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Overwrite the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    #[command(flatten)]
    repo: RepoArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    path: &'a str,
    exists: Option<bool>,
    content: Option<&'a str>,
    evidence: Option<Evidence>,
    reason: Option<&'a str>,
    /// That the content was taken from, before any edits.
    commit: Option<&'a str>,
    /// Of the last record that showed or changed it.
    scope: Option<&'a Scope>,
    seq: Option<Seq>,
    known_lines: Vec<Stretch>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stretch {
    first_line: usize,
    text: String,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let run = app.run(&args.run.run)?;
    let workspace = args.repo.workspace(&run)?;
    let name = workspace.name(&args.path)?;
    let when = match (args.seq, args.before) {
        (Some(seq), _) => When::At(seq),
        (_, Some(seq)) => When::Before(seq),
        _ if args.original => When::Original,
        _ => When::End,
    };
    let found = recover(&workspace, args.run.thread(&run)?, &name, when)?;
    let state = &found.state;
    let partial = (args.partial && state.content.is_none())
        .then(|| with_gaps(state))
        .flatten();
    let text = state.content.as_ref().or(partial.as_ref());
    let commit = found.commit.as_deref().filter(|_| state.evidence.is_some());
    match (&state.content, &state.reason) {
        (Some(_), reason) if commit.is_some() => {
            let (commit, doubt) = (
                short(commit.unwrap_or_default()),
                reason.as_ref().map(|it| format!("; {it}")),
            );
            app.ui.hint(format_args!(
                "this is from commit {commit} and the run's edits{}",
                doubt.unwrap_or_default()
            ));
        }
        (Some(_), Some(reason)) => app
            .ui
            .hint(format_args!("this is how the agent last saw it; {reason}")),
        (Some(_), None) => {}
        (None, _) => explain(app, &run, &name, &found, args.partial),
    }
    if app.globals.json {
        let stretches = state
            .lines
            .stretches()
            .into_iter()
            .map(|(first_line, text)| Stretch { first_line, text });
        app.ui.json(&Report {
            path: &name,
            exists: state.exists,
            content: state.content.as_deref(),
            evidence: state.evidence,
            reason: state.reason.as_deref(),
            commit,
            scope: found.source.as_ref().map(|(scope, _)| scope),
            seq: found.source.as_ref().map(|(_, seq)| *seq),
            known_lines: stretches.collect(),
        })?;
    } else if let (Some(text), Some(path)) = (text, &args.output) {
        let existing = if args.force {
            Existing::Replace
        } else {
            Existing::Refuse
        };
        output::write_file(app, path, existing, |out| {
            Ok(out.write_all(text.as_bytes())?)
        })?;
    } else if let Some(text) = text {
        let shown = if app.ui.is_terminal() {
            safe::text(&text.replace("\r\n", "\n")).into_owned()
        } else {
            text.clone()
        };
        app.ui.bytes(shown.as_bytes());
    }
    Ok(Exit::no_if(text.is_none()))
}

/// Says why a file's content cannot be given, and where it can.
pub(super) fn explain(app: &mut App, run: &Run, name: &str, found: &Recovered, is_partial: bool) {
    let names = || {
        run.threads()
            .iter()
            .flat_map(|thread| thread.files.keys())
            .map(String::as_str)
    };
    let is_committed =
        found.state.exists == Some(true) || found.commit.is_none() && found.state.exists.is_some();
    if !is_committed && !names().any(|known| known == name) {
        let near = near_matches(
            name,
            indexmap::IndexSet::<&str>::from_iter(names()).into_iter(),
        );
        let advice = if near.is_empty() {
            "`agentdbg list RUN` lists its files".to_owned()
        } else {
            format!("did you mean {}?", listed(&near))
        };
        let lack = match (&found.commit, &found.state.reason) {
            (Some(commit), _) => format!(", and commit {} does not have it", short(commit)),
            (_, reason) => reason
                .as_ref()
                .map(|it| format!(", and {it}"))
                .unwrap_or_default(),
        };
        return app.ui.note(format_args!(
            "the run neither read nor changed {name}{lack}; {advice}"
        ));
    }
    app.ui
        .note(match (found.state.exists, &found.state.reason) {
            (Some(false), _) => format!("{name} did not exist then"),
            (_, reason) => format!(
                "the content of {name} is not known then: {}",
                reason.as_deref().unwrap_or("it had not been read")
            ),
        });
    if let Some((scope, when)) = &found.nearest {
        let scope = if scope.is_main() {
            String::new()
        } else {
            format!(" --scope {}", shell_quote(&scope.to_string()))
        };
        match when {
            When::At(seq) => app.ui.hint(format_args!(
                "the nearest point at which it is known is --seq {seq}{scope}"
            )),
            When::Before(seq) => app.ui.hint(format_args!(
                "the nearest point at which it is known is `cat --before {seq}{scope}`"
            )),
            When::End | When::Original => {}
        }
    }
    if !is_partial && !found.state.lines.stretches().is_empty() {
        app.ui
            .hint("`cat --partial` prints the lines that are known");
    }
}

fn with_gaps(state: &FileState) -> Option<String> {
    let (mut text, mut next) = (String::new(), 1);
    for (first, lines) in state.lines.stretches() {
        if first > next {
            text += &format!("[… lines {next} to {} are not known …]\n", first - 1);
        }
        next = first.saturating_add(lines.lines().count());
        text.extend([
            lines.as_str(),
            if lines.ends_with('\n') { "" } else { "\n" },
        ]);
    }
    (!text.is_empty()).then(|| format!("{text}[… any lines from {next} on are not known …]\n"))
}
