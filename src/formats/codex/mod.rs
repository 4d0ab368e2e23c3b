//! OpenAI Codex: its own rollout files, the stream of `codex exec --json`, and app-server logs.

mod app_server;
mod cells;
pub mod changes;
mod item;
pub mod output;
mod rollout;
mod stream;
#[cfg(test)]
pub mod tests;

pub use self::cells::Cells;
use super::fields::Raw;
use super::{Format, Identity, Shape, Writing};
use crate::model::{Scope, Usage};

pub const FORMATS: &[Format] = &[
    Format {
        homes: rollout::homes,
        companions: Some(rollout::companions),
        continues: rollout::continues,
        titles: Some(rollout::TITLES),
        ..Format::new::<rollout::Rollout>("codex", "codex", Writing::Native, rollout::identify)
    },
    Format {
        shape: Shape::SharedLog(stream::owners),
        ..Format::new::<stream::Stream>(
            "codex-stream",
            "codex",
            Writing::PerProcess,
            stream::identify,
        )
    },
    Format {
        shape: Shape::Document(app_server::threads),
        item_ids: &["item.id", "thread.id"],
        ..Format::new::<app_server::AppServer>(
            "codex-app-server",
            "codex",
            Writing::Whole,
            app_server::identify,
        )
    },
];

/// A thread with a parent is a subagent. That parent may be one too; the session is the thread at the top,
/// unless the thread gives itself as its session.
fn identity(id: Option<String>, parent: Option<String>, session: Option<String>) -> Identity {
    match (id, parent) {
        (Some(id), Some(parent)) => Identity {
            native_id: session.filter(|top| *top != id).or(Some(parent)),
            scope: Scope::agent(&id),
        },
        (id, _) => Identity::of(id),
    }
}

/// Token counts, in either spelling. Codex counts the cached parts within the input.
fn usage(counts: Raw<'_>) -> Option<Usage> {
    let counts = counts.fields();
    let count = |keys: [&str; 2]| counts.any(&keys).count();
    Some(Usage::from_inclusive(
        count(["input_tokens", "inputTokens"])?,
        count(["cached_input_tokens", "cachedInputTokens"]).unwrap_or(0),
        count(["cache_write_input_tokens", "cacheWriteInputTokens"]).unwrap_or(0),
        count(["output_tokens", "outputTokens"]).unwrap_or(0),
    ))
}
