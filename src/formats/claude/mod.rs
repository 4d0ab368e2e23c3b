//! Claude Code's session files, its headless stream, and the message lists of its SDK.

mod attachment;
mod conversation;
mod outcome;
mod progress;
mod requests;
mod row;
mod session;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

use std::path::{Path, PathBuf};

use super::fields::{Fields, Str};
use super::{Companions, Environment, Format, Identity, Writing};
use crate::model::{Fact, Scope, Subagent};

const AGENT: &str = "claude-code";

pub const FORMATS: &[Format] = &[
    Format {
        homes,
        companions: Some(companions),
        continues: session::is_stub,
        side_facts: Some(side_facts),
        requests: Some(|| Box::<requests::Requests>::default()),
        ..Format::new::<session::Session>("claude-code", AGENT, Writing::Native, session::identify)
    },
    Format::new::<stream::Stream>(
        "claude-stream",
        AGENT,
        Writing::PerProcess,
        stream::identify,
    ),
    Format::new::<stream::Stream>("claude-sdk", AGENT, Writing::Whole, stream::identify_list),
];

fn homes(environment: &Environment<'_>) -> Vec<PathBuf> {
    let roots = match (environment.variable)("CLAUDE_CONFIG_DIR") {
        Some(root) => vec![root],
        None => [".claude", ".config/claude"]
            .map(|root| environment.home.join(root))
            .into(),
    };
    roots.iter().map(|root| root.join("projects")).collect()
}

fn companions(log: &Path, identity: &Identity) -> Companions {
    let (Some(project), true) = (log.parent(), identity.scope.is_main()) else {
        return Companions::default();
    };
    let folder = match identity.folder_name() {
        Some(id) => project.join(id),
        None => log.with_extension(""),
    };
    Companions {
        folder: Some(folder),
        is_side_file: Some(|name| {
            name.starts_with("tool-results/") || name.ends_with(".meta.json")
        }),
        shared: vec![(project.to_owned(), "agent-".to_owned())],
    }
}

pub fn side_facts(name: &str, text: &str) -> Vec<Fact> {
    let file = name.rsplit('/').next().unwrap_or(name);
    let id = file.strip_prefix("agent-");
    let Some(id) = id.and_then(|rest| rest.strip_suffix(".meta.json")) else {
        return Vec::new();
    };
    let meta = Fields::of(text);
    vec![Fact::Subagent(Subagent {
        id: id.to_owned(),
        call: meta.get("toolUseId").string(),
        task: meta.get("description").string(),
        name: meta.get("agentType").string(),
    })]
}

fn scope_of(agent: Option<&str>) -> Scope {
    agent.map_or(Scope::MAIN, Scope::agent)
}

/// The new value of a field that every row repeats, if it differs from the `known` one.
fn changed(known: &mut String, field: &Str<'_>) -> Option<String> {
    let value = field.get().filter(|new| !new.is_empty() && new != known)?;
    value.clone_into(known);
    Some(value.to_owned())
}
