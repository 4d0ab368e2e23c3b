use anyhow::Result;
use serde::Serialize;

use super::params::{RepoArgs, RunArgs};
use super::{Library, Query};
use crate::analysis::recover::{Recovered, When, recover};
use crate::analysis::workspace::Workspace;
use crate::git::short;
use crate::model::{Evidence, Scope, Seq};
use crate::run::FileState;
use crate::text::{listed, near_matches, shell_quote};

#[derive(clap::Args)]
pub struct Cat {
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
    #[command(flatten)]
    repo: RepoArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    path: String,
    exists: Option<bool>,
    content: Option<String>,
    evidence: Option<Evidence>,
    reason: Option<String>,
    /// That the content was taken from, before any edits.
    commit: Option<String>,
    /// Of the last record that showed or changed it.
    scope: Option<Scope>,
    seq: Option<Seq>,
    known_lines: Vec<Stretch>,
    /// The known lines with their gaps marked, if that was asked for.
    #[serde(skip)]
    partial: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stretch {
    first_line: usize,
    text: String,
}

impl Content {
    pub fn text(&self) -> Option<&str> {
        self.content.as_deref().or(self.partial.as_deref())
    }
}

impl Query for Cat {
    type Response = Content;

    fn answer(&self, library: &Library) -> Result<Content> {
        let run = library.run(&self.run.run)?;
        let workspace = self.repo.workspace(&run)?;
        let name = workspace.name(&self.path)?;
        let when = match (self.seq, self.before) {
            (Some(seq), _) => When::At(seq),
            (_, Some(seq)) => When::Before(seq),
            _ if self.original => When::Original,
            _ => When::End,
        };
        let found = recover(&workspace, self.run.thread(&run)?, &name, when)?;
        let state = &found.state;
        let commit = found.commit.clone().filter(|_| state.evidence.is_some());
        let doubt = state.reason.as_ref().map(|reason| format!("; {reason}"));
        match (&state.content, &commit, doubt) {
            (None, ..) => explain(library, &workspace, &name, &found, self.partial),
            (_, Some(commit), doubt) => library.hint(format!(
                "this is from commit {} and the run's edits{}",
                short(commit),
                doubt.unwrap_or_default()
            )),
            (_, None, Some(doubt)) => {
                library.hint(format!("this is how the agent last saw it{doubt}"))
            }
            (_, None, None) => {}
        }
        let stretches = state.lines.stretches().into_iter();
        let (scope, seq) = found.source.unzip();
        Ok(Content {
            path: name,
            exists: state.exists,
            evidence: state.evidence,
            commit,
            scope,
            seq,
            known_lines: stretches
                .map(|(first_line, text)| Stretch { first_line, text })
                .collect(),
            partial: (self.partial && state.content.is_none())
                .then(|| with_gaps(state))
                .flatten(),
            content: found.state.content,
            reason: found.state.reason,
        })
    }
}

/// Says why a file's content cannot be given, and where it can.
pub(super) fn explain(
    library: &Library,
    workspace: &Workspace<'_>,
    name: &str,
    found: &Recovered,
    is_partial: bool,
) {
    let names = || {
        workspace
            .run
            .threads()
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
        return library.note(format!(
            "the run neither read nor changed {name}{lack}; {advice}"
        ));
    }
    library.note(match (found.state.exists, &found.state.reason) {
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
            When::At(seq) => library.hint(format!(
                "the nearest point at which it is known is --seq {seq}{scope}"
            )),
            When::Before(seq) => library.hint(format!(
                "the nearest point at which it is known is `cat --before {seq}{scope}`"
            )),
            When::End | When::Original => {}
        }
    }
    if workspace.repo().is_none() && found.state.exists != Some(false) {
        library.hint("with --repo DIR, git fills in what the run did not read");
    }
    if !is_partial && !found.state.lines.stretches().is_empty() {
        library.hint("`cat --partial` prints the lines that are known");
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
