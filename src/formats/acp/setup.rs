//! What an agent says about itself, its settings and its usage.

use crate::formats::fields::{Fields, Raw};
use crate::model::{About, Spend, Usage};

/// Adapters' names, and ours for the agents behind them.
const AGENTS: &[(&str, &str)] = &[
    ("codex-acp", "codex"),
    ("claude-code-acp", "claude-code"),
    ("claude-agent-acp", "claude-code"),
    ("gemini-cli", GEMINI),
    ("pi-acp", "pi"),
];
const GEMINI: &str = "gemini";

/// Reads any response or update: no two of them use one of these keys for different things.
pub fn about(said: &Fields<'_>) -> About {
    let agent = said.any(&["agentInfo", "info"]).fields();
    let cost = said.get("cost").fields();
    let in_dollars = cost.get("currency").text().as_deref() == Some("USD");
    About {
        agent: agent.get("name").text().map(|name| agent_name(&name)),
        agent_version: agent.get("version").string(),
        title: said.get("title").string(),
        model: model(said),
        context_window: said.get("size").count(),
        context_tokens: said.get("used").count(),
        total_cost: cost.get("amount").number().filter(|_| in_dollars),
        ..About::default()
    }
}

fn agent_name(package: &str) -> String {
    let name = package.rsplit('/').next().unwrap_or(package).to_lowercase();
    let known = AGENTS.iter().find(|(adapter, _)| *adapter == name);
    known.map_or(name, |&(_, agent)| agent.to_owned())
}

fn model(said: &Fields<'_>) -> Option<String> {
    let mut options = said
        .get("configOptions")
        .items()
        .into_iter()
        .map(Raw::fields);
    match options.find(|option| option.get("category").text().as_deref() == Some("model")) {
        Some(option) => option.get("currentValue").string(),
        None => said.get("models").fields().get("currentModelId").string(),
    }
}

/// A turn's usage. Agents differ in what their counts include, which their own total gives away.
pub fn spend(usage: Raw<'_>, agent: Option<&str>) -> Option<Spend> {
    // It reports only the last model call of a turn, which would pass for the whole.
    if agent == Some("opencode") {
        return None;
    }
    let usage = usage.fields();
    let count = |key| usage.get(key).count().unwrap_or(0);
    let mut apart = Usage {
        input: usage.get("inputTokens").count()?,
        cache_read: count("cachedReadTokens"),
        cache_write: count("cachedWriteTokens"),
        output: count("outputTokens"),
    };
    let (total, thoughts) = (usage.get("totalTokens").count(), count("thoughtTokens"));
    if total.is_some_and(|total| total < apart.total()) {
        apart = Usage::from_inclusive(
            apart.input,
            apart.cache_read,
            apart.cache_write,
            apart.output,
        );
    }
    // Gemini CLI leaves thoughts out of its total too.
    if agent == Some(GEMINI) || total == apart.total().checked_add(thoughts) {
        apart.output = apart.output.saturating_add(thoughts);
    }
    Some(Spend {
        usage: apart,
        ..Spend::default()
    })
}
