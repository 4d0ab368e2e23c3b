//! What the Codex app server tells its clients: notifications of a live turn, and whole threads.

mod threads;

use serde::{Deserialize, Serialize};

pub use self::threads::{identify, threads};
use super::item::Item;
use crate::formats::fields::{Fields, Raw};
use crate::formats::rpc::{Message, Requests, error_message};
use crate::formats::{Facts, Reader, tools};
use crate::model::{
    About, ApiError, Fact, Key, Permission, PlanChange, Spend, Status, Subagent, Text, Time,
    TurnEnd, Usage, Voice,
};

/// The length of a UUID. Older versions number their turns, which tells nothing across threads.
const UNIQUE_ID_LENGTH: usize = 36;

#[derive(Default, Serialize, Deserialize)]
pub struct AppServer {
    /// Each with the item that it asks approval for.
    requests: Requests<Option<String>>,
    model: Option<String>,
    in_live_turn: bool,
    running_total: Option<Usage>,
}

impl Reader for AppServer {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let message = Message::parse(record)?;
        if message.stamp(out) {
            return Ok(());
        }
        out.time = out.time.or_else(|| message.body.get("emittedAtMs").time());
        if let Some(method) = message.method() {
            self.request(&method, &message, out);
            out.kind(method);
        } else if message.is_response() {
            self.response(&message, out);
        } else {
            self.history(&message.body, out);
        }
        Ok(())
    }
}

impl AppServer {
    fn request(&mut self, method: &str, message: &Message<'_>, out: &mut Facts) {
        let params = message.params();
        let item = params.any(&["itemId", "callId"]).string();
        let mut approval = None;
        match method {
            "thread/started" => self.thread(&params.get("thread").fields(), out),
            "thread/name/updated" => out.about(About {
                title: params.any(&["threadName", "name"]).string(),
                ..About::default()
            }),
            "thread/archived" => set_status(Status::Archived, out),
            "thread/unarchived" => set_status(Status::Unarchived, out),
            "thread/tokenUsage/updated" => self.usage(&params, out),
            "turn/started" => self.in_live_turn = true,
            "turn/completed" => {
                self.in_live_turn = false;
                end_turn(&params.get("turn").fields(), out);
            }
            "turn/plan/updated" => {
                if let Some(steps) = tools::plan_items(params.get("plan")) {
                    out.push(Fact::Plan(PlanChange::Replace(steps)));
                }
            }
            "item/started" | "item/completed" => {
                let item = Item::new(params.get("item").fields());
                let key = key(params.get("turnId"), &item);
                item.report(method == "item/completed", key, out);
            }
            "item/agentMessage/delta" => fragment(Voice::Reply, &params, out),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                fragment(Voice::Reasoning, &params, out);
            }
            "error" => out.push(Fact::ApiError(ApiError {
                message: error_message(params.get("error")),
                status: None,
            })),
            _ if method.ends_with("Approval") => {
                out.push(Fact::Permission(Permission {
                    call: item.clone(),
                    granted: None,
                }));
                approval = item;
            }
            _ => {}
        }
        if params.has("delta") {
            out.label.delta = Some(method.to_owned().into());
        }
        self.requests.sent(message, approval);
    }

    fn response(&mut self, message: &Message<'_>, out: &mut Facts) {
        let result = message.result();
        let decision = result.get("decision");
        let fits = |method: &str| method.ends_with("Approval") == decision.is_present();
        let request = self.requests.answered(message, fits);
        match &request {
            Some(request) => out.kind(format!("{} response", request.method)),
            None => out.kind("response"),
        }
        if let Some(error) = message.error() {
            out.summary(&error);
        }
        if decision.is_present() {
            // An acceptance may be an object that names what else is to be allowed.
            let word = decision.source().trim_start_matches(['{', '"', ' ']);
            out.push(Fact::Permission(Permission {
                call: request.and_then(|request| request.note),
                granted: Some(word.starts_with("accept") || word.starts_with("approved")),
            }));
        }
        self.settle_model(&result, out);
        self.thread(&result.get("thread").fields(), out);
    }

    /// A piece of a whole thread: its description, a turn, or an item.
    fn history(&mut self, piece: &Fields<'_>, out: &mut Facts) {
        if piece.has("thread") {
            out.kind("thread");
            let thread = piece.get("thread").fields();
            out.time = seconds(thread.get("createdAt"));
            self.thread(&thread, out);
        } else if piece.has("item") {
            let item = Item::new(piece.get("item").fields());
            past_item(piece.get("turnId"), &item, out);
            out.kind(item.name);
        } else if piece.has("items") {
            out.kind("turn");
            for item in piece.get("items").items() {
                past_item(piece.get("id"), &Item::new(item.fields()), out);
            }
            // A turn's time is in whole seconds, so it must not come before its last item's.
            out.time = out.time.max(seconds(piece.get("completedAt")));
            end_turn(piece, out);
        } else {
            out.unknown("record");
        }
    }

    fn thread(&mut self, thread: &Fields<'_>, out: &mut Facts) {
        self.settle_model(thread, out);
        if let Some(id) = threads::identity(thread).scope.agent_id() {
            return out.push(Fact::Subagent(Subagent {
                id: id.to_owned(),
                name: thread.any(&["agentRole", "agentNickname"]).string(),
                ..Subagent::default()
            }));
        }
        out.about(About {
            agent_version: thread.get("cliVersion").string(),
            title: thread.get("name").string(),
            cwd: thread.get("cwd").string(),
            git_branch: thread.get("gitInfo").fields().get("branch").string(),
            forked_from: thread.get("forkedFromId").string(),
            ..About::default()
        });
    }

    fn settle_model(&mut self, source: &Fields<'_>, out: &mut Facts) {
        let model = source.get("model").string();
        if model.is_some() && model != self.model {
            self.model.clone_from(&model);
            out.model(model);
        }
    }

    /// Resuming a thread repeats its last usage, outside any turn.
    fn usage(&mut self, params: &Fields<'_>, out: &mut Facts) {
        let report = params.get("tokenUsage").fields();
        let total = super::usage(report.get("total"));
        let moved = std::mem::replace(&mut self.running_total, total) != total;
        out.about(About {
            context_window: report.get("modelContextWindow").count(),
            context_tokens: report.get("last").fields().get("totalTokens").count(),
            ..About::default()
        });
        if let Some(usage) = super::usage(report.get("last")).filter(|_| moved && self.in_live_turn)
        {
            out.push(Fact::Spend(Spend {
                model: self.model.clone(),
                usage,
                ..Spend::default()
            }));
        }
    }
}

fn past_item(turn: Raw<'_>, item: &Item<'_>, out: &mut Facts) {
    let time = |key| item.fields.get(key).time();
    let first = out.events.len();
    out.time = time("completedAtMs").or(out.time);
    item.report(!item.is_running(), key(turn, item), out);
    if let Some(event) = out.events.get_mut(first) {
        event.time = time("startedAtMs").or(event.time);
    }
}

/// A fork repeats its parent's turns under their own ids.
fn key(turn: Raw<'_>, item: &Item<'_>) -> Option<Key> {
    let turn = turn.string().filter(|id| id.len() >= UNIQUE_ID_LENGTH)?;
    Some(Key::of(turn).and(&item.id))
}

fn fragment(voice: Voice, params: &Fields<'_>, out: &mut Facts) {
    if let Some(delta) = params.get("delta").string() {
        let id = params.get("itemId").string().map(Key::of);
        out.push(Fact::Text(Text::fragment(voice, delta, id)));
    }
}

fn end_turn(turn: &Fields<'_>, out: &mut Facts) {
    out.push(Fact::TurnEnd(match turn.get("status").text().as_deref() {
        Some("completed") => TurnEnd::Completed,
        Some("interrupted") => TurnEnd::Interrupted,
        Some("failed") => TurnEnd::Failed(error_message(turn.get("error"))),
        _ => return,
    }));
}

fn set_status(status: Status, out: &mut Facts) {
    out.about(About {
        status: Some(status),
        ..About::default()
    });
}

fn seconds(time: Raw<'_>) -> Option<Time> {
    Time::from_millis(time.integer()?.checked_mul(1000)?)
}
