//! The commits and pull requests that a run's own calls made.

use anyhow::Result;
use serde::Serialize;

use crate::model::{Action, Scope, Seq, ToolStatus};
use crate::run::Run;
use crate::shell::{self, Published};

/// Only a call with one of these in its subject is read whole. The last stands for a part that was cut.
const TELLING: [&str; 5] = ["git", "gh", "glab", "tea", "…"];

#[derive(Serialize)]
pub struct Commit {
    pub scope: Scope,
    /// Of the call.
    pub seq: Seq,
    /// The start of its id; `None` if git did not print it.
    pub commit: Option<String>,
    pub subject: Option<String>,
}

#[derive(Serialize)]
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
