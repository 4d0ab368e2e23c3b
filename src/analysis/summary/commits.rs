//! The commits and pull requests that a run's own calls made, and the commits that hold its work.

use anyhow::Result;
use serde::Serialize;

use crate::analysis::why::RunCommit;
use crate::model::{Action, Scope, Seq, ToolStatus};
use crate::run::Run;
use crate::shell::{self, Published};

/// Only a call with one of these in its subject is read whole. The last stands for a part that was cut.
const TELLING: [&str; 5] = ["git", "gh", "glab", "tea", "…"];

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Commit {
    pub scope: Scope,
    /// Of the call that made it, or else of the last step before it.
    pub seq: Seq,
    /// Its id or the start of that; `None` if nothing shows it.
    pub commit: Option<String>,
    pub subject: Option<String>,
    /// The run made it itself.
    pub own: bool,
    /// How many of the lines that it adds the run wrote, and how many it adds. Only a repository tells.
    pub lines: Option<usize>,
    pub added: Option<usize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PullRequest {
    pub scope: Scope,
    pub seq: Seq,
    pub url: String,
    pub title: Option<String>,
}

pub(super) fn of(run: &Run) -> Result<(Vec<Commit>, Vec<PullRequest>)> {
    let (mut commits, mut pull_requests) = (Vec::new(), Vec::new());
    for (thread, step) in run.steps() {
        let Some(tool) = step.tool() else { continue };
        let opens_one = ["create_pull_request", "create_merge_request"]
            .iter()
            .any(|it| tool.name.ends_with(it));
        let may_publish = tool.is_shell && TELLING.iter().any(|word| tool.subject.contains(word));
        if !opens_one && !may_publish {
            continue;
        }
        let Some((call, result)) = run
            .tool_call(thread, step)?
            .zip(run.whole_result(thread, step)?)
        else {
            continue;
        };
        let made = match call.action {
            Action::Shell { command, .. } => shell::published(&command, &result),
            _ if result.status == ToolStatus::Ok => {
                let title = call.input.to_value()["title"].as_str().map(str::to_owned);
                let url = shell::pull_request_url(&result.output);
                Vec::from_iter(url.map(|url| Published::PullRequest { url, title }))
            }
            _ => Vec::new(),
        };
        for made in made {
            let (scope, seq) = (thread.scope.clone(), step.seq);
            match made {
                Published::Commit { id, subject } => commits.push(Commit {
                    scope,
                    seq,
                    commit: id,
                    own: true,
                    lines: None,
                    added: None,
                    subject,
                }),
                Published::PullRequest { url, title } => pull_requests.push(PullRequest {
                    scope,
                    seq,
                    url,
                    title,
                }),
            }
        }
    }
    Ok((commits, pull_requests))
}

/// Joins what a repository shows to what the calls do. A rebased commit is known by its subject.
pub(super) fn add_from_repository(commits: &mut Vec<Commit>, run: &Run, held: Vec<RunCommit>) {
    let main = run.main();
    for found in held {
        let has_id = |it: &Commit| {
            it.commit
                .as_ref()
                .is_some_and(|id| found.commit.starts_with(id))
        };
        let has_subject =
            |it: &Commit| it.lines.is_none() && it.subject.as_ref() == Some(&found.subject);
        let same =
            (commits.iter().position(has_id)).or_else(|| commits.iter().rposition(has_subject));
        let made = same.map(|at| commits.remove(at));
        let before = main
            .steps
            .iter()
            .rfind(|step| step.time <= Some(found.time));
        commits.push(Commit {
            own: found.own || made.is_some(),
            seq: (made.as_ref().map(|it| it.seq))
                .or(before.map(|step| step.seq))
                .unwrap_or(main.head),
            scope: made.map_or(Scope::MAIN, |it| it.scope),
            commit: Some(found.commit),
            subject: Some(found.subject),
            lines: Some(found.lines),
            added: Some(found.added),
        });
    }
    commits.sort_by_key(|it| run.thread(&it.scope).map(|thread| thread.position(it.seq)));
}
