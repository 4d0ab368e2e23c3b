//! Rollouts, the files that Codex keeps of its threads.
//!
//! Most things are recorded twice: as the `response_item` that the model wrote or was sent, and as an
//! `event_msg` for the screen. The conversation is read from the first; the second adds what only it knows.

mod conversation;
mod model_calls;
mod row;
mod session;
#[cfg(test)]
mod tests;
mod tool_calls;

use serde::{Deserialize, Serialize};

use self::conversation::Conversation;
use self::model_calls::ModelCalls;
use self::row::{Payload, Row, payload_fields};
use self::session::Session;
pub use self::session::{TITLES, companions, continues, homes, identify};
use self::tool_calls::ToolCalls;
use super::item::{Item, Kind};
use crate::formats::fields::{Fields, Object};
use crate::formats::rpc::error_message;
use crate::formats::{Facts, Reader, provider};
use crate::model::{About, ApiError, Category, Fact, Setup, Time, TurnEnd, Voice};

/// Events that repeat a response item or only concern the screen.
const QUIET_EVENTS: &[&str] = &[
    "agent_message",
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "agent_reasoning_section_break",
    "apply_patch_approval_request",
    "background_event",
    "context_compacted",
    "deprecation_notice",
    "dynamic_tool_call_request",
    "dynamic_tool_call_response",
    "entered_review_mode",
    "exec_approval_request",
    "exec_command_begin",
    "exited_review_mode",
    "guardian_assessment",
    "image_generation_end",
    "item_started",
    "mcp_tool_call_begin",
    "patch_apply_begin",
    "plan_update",
    "thread_goal_updated",
    "thread_settings_applied",
    "turn_diff",
    "undo_completed",
    "view_image_tool_call",
    "warning",
    "web_search_begin",
    "web_search_end",
];

#[derive(Default, Serialize, Deserialize)]
pub struct Rollout {
    session: Session,
    conversation: Conversation,
    model_calls: ModelCalls,
    tool_calls: ToolCalls,
    /// An error of this turn after which the model has said nothing.
    failure: Option<String>,
}

impl Reader for Rollout {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let Object(row) = serde_json::from_str::<Object<Row<'_>>>(record)?;
        let mut row = row.unwrap_or_default();
        out.time = row.timestamp.get().and_then(Time::parse);
        let Some(payload) = row.payload.0.as_mut() else {
            return self.bare(record, out);
        };
        self.session.has_events = true;
        let kind = payload.kind.take();
        let kind = kind.unwrap_or_else(|| row.kind.as_str().to_owned());
        self.session.ordinal = row.ordinal.count();
        let inherited = self.session.is_inherited() && kind != "additional_tools";
        match row.kind.as_str() {
            _ if inherited => conversation::inherited(payload, out),
            // The summary comes again in the record of the compaction.
            "response_item"
                if row
                    .metadata
                    .as_ref()
                    .is_some_and(|data| data.compaction_output.is_true()) => {}
            "response_item" => self.response_item(&kind, payload, out),
            "event_msg" => self.event(&kind, payload, record, out),
            "session_meta" => {
                let meta = payload_fields(record);
                self.session.start(&meta, out);
                if let Some(end) = session::resumed_at(&meta) {
                    self.conversation.revert(end, out);
                }
            }
            "turn_context" => self
                .session
                .settle(payload.cwd.get(), payload.model.get(), out),
            "token_usage_record" => self.model_calls.usage_record(payload, &self.session, out),
            "compacted" => conversation::compacted(payload, out),
            "world_state" | "inter_agent_communication_metadata" => {}
            _ => out.label.unknown = true,
        }
        out.kind(kind);
        Ok(())
    }
}

impl Rollout {
    /// A record from before envelopes: the header, a marker, or a response item.
    fn bare(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let Object(item) = serde_json::from_str::<Object<Payload<'_>>>(record)?;
        let mut item = item.unwrap_or_default();
        if let Some(kind) = item.kind.take() {
            self.response_item(&kind, &mut item, out);
            out.kind(kind);
            return Ok(());
        }
        let fields = Fields::of(record);
        match fields.get("record_type").string() {
            Some(marker) => out.kind(marker),
            None if fields.has("id") => {
                out.kind("session_meta");
                self.session.start(&fields, out);
            }
            None => out.unknown("record"),
        }
        Ok(())
    }

    fn response_item(&mut self, kind: &str, item: &mut Payload<'_>, out: &mut Facts) {
        match kind {
            "message" if item.role.as_str() == "assistant" => {
                self.model_speaks(out);
                conversation::say(Voice::Reply, item.take_content(), out);
            }
            "message" | "agent_message" => {
                self.model_calls.input_given();
                self.conversation.input(item, &mut self.session, out);
            }
            "reasoning" => {
                self.model_speaks(out);
                conversation::say(Voice::Reasoning, item.take_reasoning(), out);
            }
            "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call"
            | "web_search_call" => {
                self.model_speaks(out);
                self.tool_calls.call(kind, item, &self.session, out);
            }
            "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
                self.model_calls.input_given();
                self.tool_calls.output(item, out);
            }
            "image_generation_call" => self.model_speaks(out),
            "additional_tools" => out.push(Fact::Setup(Setup {
                tools: item.tools.parse().map(|list| provider::tools(&list)),
                ..Setup::default()
            })),
            "ghost_snapshot" | "configuration_update" => {}
            _ if kind.contains("compaction") => {}
            _ => out.label.unknown = true,
        }
    }

    fn model_speaks(&mut self, out: &mut Facts) {
        self.failure = None;
        self.conversation.model_speaks(&mut self.session, out);
        self.model_calls.output_seen(&self.session, out);
    }

    fn event(&mut self, kind: &str, event: &mut Payload<'_>, record: &str, out: &mut Facts) {
        match kind {
            "token_count" => self
                .model_calls
                .token_count(event.info, &mut self.session, out),
            "item_completed" => {
                self.tool_calls.cells.has_items = true;
                self.item(&Item::new(std::mem::take(&mut event.item)), out);
            }
            "exec_command_end" if self.tool_calls.is_direct(event.call_id.as_str()) => {
                out.label.category = Some(Category::Tool);
            }
            "exec_command_end" | "patch_apply_end" | "mcp_tool_call_end" => {
                self.item(&Item::new(payload_fields(record)), out);
            }
            "user_message" => {
                let text = || event.message.string().unwrap_or_default();
                self.conversation.prompt_event(text, &mut self.session, out);
            }
            "task_started" | "turn_started" => {
                self.model_calls.turn_boundary();
                self.session.window(event.model_context_window.count(), out);
            }
            "task_complete" | "turn_complete" => {
                let stated = event.error.is_present().then(|| error_message(event.error));
                if let Some(message) = stated.filter(|_| self.failure.is_none()) {
                    self.fail(message, out);
                }
                let failure = self.failure.take();
                self.end_turn(failure.map_or(TurnEnd::Completed, TurnEnd::Failed), out);
            }
            "turn_aborted" => self.end_turn(TurnEnd::Interrupted, out),
            "error" | "stream_error" => self.fail(error_message(event.message), out),
            "thread_rolled_back" => {
                let turns = payload_fields(record).get("num_turns").count();
                self.conversation.roll_back(turns.unwrap_or(0), out);
            }
            "thread_name_updated" => out.about(About {
                title: payload_fields(record).get("thread_name").string(),
                ..About::default()
            }),
            _ => out.label.unknown = !QUIET_EVENTS.contains(&kind) && !kind.starts_with("collab_"),
        }
    }

    fn item(&mut self, item: &Item<'_>, out: &mut Facts) {
        match item.kind {
            Kind::Said(Voice::Prompt) => {
                let text = || item.text(Voice::Prompt).text;
                self.conversation.prompt_event(text, &mut self.session, out);
            }
            Kind::Said(_) => out.label.category = Some(Category::Agent),
            Kind::Compaction | Kind::Notice => {}
            Kind::Unknown => out.label.unknown = true,
            _ => {
                out.label.category = Some(Category::Tool);
                self.tool_calls.finished(item, &self.session, out);
            }
        }
    }

    fn fail(&mut self, message: String, out: &mut Facts) {
        self.failure = Some(message.clone());
        let status = None;
        out.push(Fact::ApiError(ApiError { message, status }));
    }

    fn end_turn(&mut self, end: TurnEnd, out: &mut Facts) {
        self.failure = None;
        self.model_calls.turn_boundary();
        out.push(Fact::TurnEnd(end));
    }
}
