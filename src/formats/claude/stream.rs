//! The SDK's messages: streamed by `claude -p --output-format stream-json`, or listed for a saved session.

use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, compaction};
use super::outcome::Awaited;
use super::row::{Row, usage};
use super::scope_of;
use crate::formats::fields::{Fields, Sample};
use crate::formats::{Facts, Identity, Reader, Recent};
use crate::model::{
    About, ApiError, Category, Fact, Key, ModelCall, Permission, Setup, Spend, Subagent, Text,
    Time, ToolSpec, TurnEnd, Usage, Voice,
};

/// What the model is told when a background command ends, in the form that a session file has it.
fn command_notice(record: &Fields<'_>) -> Option<String> {
    let [id, file, status, summary] = ["task_id", "output_file", "status", "summary"]
        .map(|key| record.get(key).string().unwrap_or_default());
    // A subagent's id starts with `a`, and a command that ran in the foreground has no file.
    (id.starts_with('b') && !file.is_empty()).then(|| {
        format!(
            "<task-notification>\n<task-id>{id}</task-id>\n<output-file>{file}</output-file>\n\
             <status>{status}</status>\n<summary>{summary}</summary>\n</task-notification>"
        )
    })
}

fn is_message(row: &Fields<'_>) -> bool {
    matches!(
        row.get("type").text().as_deref(),
        Some("user" | "assistant")
    ) && row.has("session_id")
        && row.get("message").fields().has("content")
}

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let only_streamed = |row: &&Sample<'_>| match row.get("type").text().as_deref() {
        Some("system" | "result") => row.has("subtype") && row.has("session_id"),
        Some("stream_event") => row.has("event") && row.has("session_id"),
        _ => is_message(row) && (row.has("request_id") || row.has("tool_use_result")),
    };
    let row = records.iter().find(only_streamed)?;
    Some(Identity::of(row.get("session_id").string()))
}

pub fn identify_list(records: &[Sample<'_>]) -> Option<Identity> {
    let messages = Vec::from_iter(records.iter().filter(|row| is_message(row)));
    let first = messages.first().filter(|_| identify(records).is_none())?;
    let calls = || messages.iter().map(|row| row.get("parent_tool_use_id"));
    let of_subagent = calls().all(|call| call.is_present());
    let agent = first.any(&["agent_id", "parent_tool_use_id"]).text();
    Some(Identity {
        native_id: first.get("session_id").string(),
        scope: scope_of(agent.as_deref().filter(|_| of_subagent)),
    })
}

#[derive(Default, Serialize, Deserialize)]
pub struct Stream {
    conversation: Conversation,
    /// The id of the subagent that each call started.
    subagents: Recent<Key, String>,
    /// The model call whose deltas are arriving, and its open block of text.
    streaming: Option<(Key, Option<Key>)>,
    /// The usage given to each of the latest model calls.
    usages: Recent<Key, Usage>,
    /// The usage given to model calls since the last result: the main agent's, and everyone's.
    counted_main: Usage,
    counted_all: Usage,
    replied: bool,
}

impl Reader for Stream {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let row: Row<'_> = serde_json::from_str(record)?;
        out.time = row
            .timestamp
            .get()
            .or(row.written_at.get())
            .and_then(Time::parse);
        self.enter_scope(&row, out);
        out.kind(match row.subtype.get() {
            Some(subtype) => format!("{}/{subtype}", row.kind.as_str()),
            None => row.kind.as_str().to_owned(),
        });
        match row.kind.as_str() {
            "assistant" => {
                row.node()
                    .into_iter()
                    .for_each(|node| out.push(Fact::Node(node)));
                let id = row.message.as_ref().and_then(|m| m.id.get()).map(Key::of);
                let open = self
                    .streaming
                    .as_mut()
                    .filter(|(call, _)| Some(*call) == id);
                let streamed = open.and_then(|(_, block)| block.take());
                if let Some((call, Some(usage))) = self.conversation.assistant(row, streamed, out) {
                    self.count(call, usage, out);
                }
                self.count_spends(out);
                self.replied = true;
            }
            "user" => {
                row.node()
                    .into_iter()
                    .for_each(|node| out.push(Fact::Node(node)));
                self.conversation.user(row, out);
            }
            "system" => self.system(row.subtype.as_str(), &Fields::of(record), out),
            "stream_event" => self.event(&row, &Fields::of(record).get("event").fields(), out),
            "result" => self.result(&row, &Fields::of(record), out),
            "tool_progress" | "tool_use_summary" => out.label.category = Some(Category::Tool),
            "rate_limit_event" | "auth_status" => out.label.category = Some(Category::Provider),
            "control_request" | "control_response" | "keep_alive" | "prompt_suggestion" => {}
            _ => out.label.unknown = true,
        }
        Ok(())
    }
}

impl Stream {
    /// A subagent goes by its own id where the stream gives one, and else by that of the call that started it.
    fn enter_scope(&mut self, row: &Row<'_>, out: &mut Facts) {
        let Some(call) = row.parent_tool_use_id.get() else {
            return;
        };
        let known = self.subagents.get(&Key::of(call)).cloned();
        let id = known.clone().or(row.agent_id.owned());
        let id = id.unwrap_or_else(|| call.to_owned());
        if !matches!(row.kind.as_str(), "user" | "assistant" | "stream_event") {
            out.scope = scope_of(known.as_deref());
            return;
        }
        out.scope = scope_of(Some(&id));
        if known.is_none() {
            let awaited = self.conversation.awaited.take(&Key::of(call));
            let link = match awaited {
                Some(Awaited::Subagent { link, .. }) => link,
                _ => Subagent::default(),
            };
            self.link(id, call, link, out);
        }
    }

    fn link(&mut self, id: String, call: &str, link: Subagent, out: &mut Facts) {
        self.subagents.put(Key::of(call), id.clone());
        let call = Some(call.to_owned());
        out.push(Fact::Subagent(Subagent { id, call, ..link }));
    }

    fn count(&mut self, call: Key, usage: Usage, out: &Facts) {
        let earlier = self.usages.take(&call).unwrap_or_default();
        let usage = earlier.larger(usage);
        self.usages.put(call, usage);
        self.counted_all += usage.beyond(earlier);
        if out.scope.is_main() {
            self.counted_main += usage.beyond(earlier);
        }
    }

    /// An advisor's tokens are in the sum for all models, but not in the main agent's.
    fn count_spends(&mut self, out: &Facts) {
        let main = self.counted_main;
        for event in &out.events {
            if let Fact::Spend(spend) = &event.fact {
                spend
                    .key
                    .into_iter()
                    .for_each(|key| self.count(key, spend.usage, out));
            }
        }
        self.counted_main = main;
    }

    fn system(&mut self, subtype: &str, record: &Fields<'_>, out: &mut Facts) {
        match subtype {
            "init" => init(record, out),
            "compact_boundary" => out.push(Fact::Compaction(compaction(record))),
            "api_retry" => out.push(Fact::ApiError(ApiError {
                message: record.get("error").string().unwrap_or_default(),
                status: record.get("error_status").parse(),
            })),
            "permission_denied" => out.push(Fact::Permission(Permission {
                call: record.get("tool_use_id").string(),
                granted: Some(false),
            })),
            "task_notification" if let Some(notice) = command_notice(record) => {
                out.push(Fact::Text(Text::new(Voice::Injected, notice)))
            }
            "task_started" if record.get("task_type").text().as_deref() == Some("local_agent") => {
                let link = Subagent {
                    task: record.get("description").string(),
                    name: record.get("subagent_type").string(),
                    ..Subagent::default()
                };
                let id = record.get("task_id").string();
                if let Some((id, call)) = id.zip(record.get("tool_use_id").text()) {
                    self.link(id, &call, link, out);
                }
            }
            _ => {
                let words = record.any(&["description", "summary", "hook_name", "status"]);
                out.summary(&words.text().unwrap_or_default());
            }
        }
    }

    /// The provider's own events. Whole blocks follow as `assistant` rows, but only these have the final usage.
    fn event(&mut self, row: &Row<'_>, event: &Fields<'_>, out: &mut Facts) {
        let kind = event.get("type").text().unwrap_or_default();
        out.kind(format!("stream_event/{kind}"));
        out.label.category = Some(Category::Provider);
        let delta = event.get("delta").fields();
        let call = match (kind.as_ref(), &mut self.streaming) {
            ("message_start", _) => {
                let message = event.get("message").parse().unwrap_or_default();
                let call = self.conversation.model_call(row, &message, out);
                self.streaming = Some((call.id, None));
                call
            }
            ("message_delta", Some((id, _))) => {
                let earlier = self.usages.get(id).copied().unwrap_or_default();
                ModelCall {
                    // Counts that have not changed may be left out.
                    usage: usage(event.get("usage")).map(|now| earlier + now.beyond(earlier)),
                    stop_reason: delta.get("stop_reason").string(),
                    ..ModelCall::new(*id)
                }
            }
            ("content_block_delta", streaming) => {
                out.label.delta = delta.get("type").string().map(Into::into);
                out.label.category = Some(Category::Prompt);
                let reply = delta.get("text").string().map(|text| (Voice::Reply, text));
                let thought = || Some((Voice::Reasoning, delta.get("thinking").string()?));
                if let (Some((call, block)), Some((voice, text))) =
                    (streaming, reply.or_else(thought))
                {
                    *block = Some(call.and(event.get("index").source()));
                    out.push(Fact::Text(Text::fragment(voice, text, *block)));
                }
                return;
            }
            _ => return,
        };
        if let Some(usage) = call.usage {
            self.count(call.id, usage, out);
        }
        out.push(Fact::ModelCall(call));
    }

    fn result(&mut self, row: &Row<'_>, record: &Fields<'_>, out: &mut Facts) {
        let (main, all) = (self.counted_main, self.counted_all);
        (self.counted_main, self.counted_all) = Default::default();
        // The rows hold placeholders for the output, and leave out some requests. The rest is known only in sum.
        let by_model = record.get("model_usage_since_last_result").fields();
        let of_models = by_model.iter().filter_map(|(_, tokens)| usage(tokens));
        let rest = match of_models.reduce(|sum, more| sum + more) {
            Some(total) => Some(total.beyond(all)),
            None => usage(record.get("usage")).map(|total| total.beyond(main)),
        };
        if let Some(usage) = rest.filter(|usage| usage.total() > 0) {
            out.push(Fact::Spend(Spend {
                key: row.node(),
                model: self.conversation.model(),
                usage,
                ..Spend::default()
            }));
        }
        let models = record.get("modelUsage").fields();
        let of_model = self.conversation.model().map(|model| models.get(&model));
        out.about(About {
            total_cost: record.any(&["total_cost_usd", "cost_usd"]).number(),
            context_window: of_model.and_then(|model| model.fields().get("contextWindow").count()),
            ..About::default()
        });

        let words = record
            .get("result")
            .string()
            .filter(|text| !text.is_empty());
        let replied = std::mem::take(&mut self.replied);
        let end = if row.subtype.as_str() == "success" && !record.get("is_error").is_true() {
            // `--output-format json` prints this record alone.
            if let Some(text) = words.filter(|_| !replied) {
                out.push(Fact::Text(Text::new(Voice::Reply, text)));
            }
            TurnEnd::Completed
        } else if record.get("terminal_reason").source().contains("aborted") {
            TurnEnd::Interrupted
        } else {
            let first_error = || record.get("errors").items().first()?.string();
            TurnEnd::Failed(
                words
                    .or_else(first_error)
                    .or(row.subtype.owned())
                    .unwrap_or_default(),
            )
        };
        self.conversation.end_turn(end, out);
    }
}

fn init(record: &Fields<'_>, out: &mut Facts) {
    out.about(About {
        cwd: record.get("cwd").string(),
        model: record.get("model").string(),
        agent_version: record.get("claude_code_version").string(),
        ..About::default()
    });
    if let Some(names) = record.get("tools").parse::<Vec<String>>() {
        let tools = names.into_iter().map(|name| ToolSpec {
            name,
            ..ToolSpec::default()
        });
        out.push(Fact::Setup(Setup {
            tools: Some(tools.collect()),
            ..Setup::default()
        }));
    }
}
