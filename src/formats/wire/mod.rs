//! Model wire logs: a line for each HTTP exchange with a provider, request and response whole.

mod client;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::client::Purpose;
use super::fields::{Fields, Sample};
use super::history::{History, Reading, keep_last, outcome};
use super::provider::{self, Response, first, string};
use super::{Facts, Format, Identity, Owner, Owners, Reader, Shape, Writing, tools};
use crate::model::{
    About, Action, ApiError, Category, Fact, Key, ModelCall, Origin, Part, Request, Role, Scope,
    Spend, Subagent, Time, TurnEnd,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::SharedLog(sessions),
    ..Format::new::<Wire>("wire", "unknown", Writing::Whole, identify)
}];

const MAX_TASKS: usize = 64;

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_exchange = |line: &Sample<'_>| {
        let body = line.get("request").fields().get("body");
        let text = body.text();
        let body = Fields::of(text.as_deref().unwrap_or(body.source()));
        body.any(&["messages", "input"]).is_present()
            && (line.has("response") || line.has("started_at"))
    };
    let is_recorders_gap = |record: &Sample<'_>| ["ts", "gap"].iter().all(|key| record.has(key));
    let known = records.iter().any(is_exchange)
        || (!records.is_empty() && records.iter().all(is_recorders_gap));
    known.then(|| {
        Identity::of(
            records
                .iter()
                .find_map(|record| client::session(record.text)),
        )
    })
}

/// A line that names no session goes with the one before it, or at the start with the first.
fn sessions() -> Owners {
    Box::new(|record| {
        client::session(record).map_or(Owner::Same, |id| Owner::One(Identity::of(Some(id))))
    })
}

#[derive(Default, Serialize, Deserialize)]
struct Wire {
    histories: BTreeMap<Scope, History>,
    /// The tasks given to subagents, each with its call. A request that starts with one is that subagent's.
    tasks: Vec<(Key, String)>,
    uses_tools: bool,
    model: Option<String>,
    introduced: bool,
}

impl Reader for Wire {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let mut line: Value = serde_json::from_str(record)?;
        if let Some(body) = line.pointer_mut("/request/body")
            && let Some(Ok(parsed)) = body.as_str().map(serde_json::from_str)
        {
            *body = parsed;
        }
        out.time = string(&line, &["started_at", "ts"]).and_then(Time::parse);
        out.label.origin =
            first(&line, &["origin"]).and_then(|origin| Origin::deserialize(origin).ok());
        if let Some(gap) = line["gap"].as_str() {
            out.kind("gap");
            out.push(Fact::Gap(gap.to_owned()));
        } else if line["request"].is_object() {
            self.exchange(&line, out);
        } else {
            out.unknown("line");
        }
        Ok(())
    }
}

impl Wire {
    fn exchange(&mut self, line: &Value, out: &mut Facts) {
        let http = &line["request"];
        let path = string(http, &["path", "url"]).unwrap_or_default();
        let path = path.split('?').next().unwrap_or(path);
        let method = format!("{} {path}", http["method"].as_str().unwrap_or("POST"));
        out.label.category = Some(Category::Provider);
        out.label
            .details
            .push(("method", method.trim_end().to_owned()));
        let asks_model = !["count_tokens", "input_tokens", "embeddings", "moderations"]
            .iter()
            .any(|end| path.ends_with(end));
        let Some(request) = provider::request(&http["body"]).filter(|_| asks_model) else {
            out.kind("request");
            out.summary(&method);
            return;
        };
        let response = provider::response(&line["response"]["body"]);
        out.label
            .details
            .extend(response.id.clone().map(|id| ("id", id)));
        let model = response
            .model
            .clone()
            .or_else(|| http["body"]["model"].as_str().map(str::to_owned));
        let offers_tools = request
            .tools
            .as_ref()
            .is_some_and(|tools| !tools.is_empty());
        self.uses_tools |= offers_tools;
        self.choose_scope(http, &request, out);
        let purpose = client::purpose(http, &request, self.uses_tools);
        if purpose == Purpose::Conversation {
            out.kind("model_call");
            self.about(http, &request, model.as_ref(), out);
            return self.conversation(line, request, Response { model, ..response }, out);
        }
        out.kind("side_request");
        out.summary(&provider::text_of(&response.parts));
        if let Some(error) = failure(line, &response) {
            return out.push(Fact::ApiError(error));
        }
        if purpose == Purpose::Summary {
            self.histories
                .entry(out.scope.clone())
                .or_default()
                .expect_summary();
        }
        if let Some(usage) = response.usage {
            out.push(Fact::Spend(Spend {
                model,
                usage,
                billing: response.billing,
                ..Spend::default()
            }));
        }
    }

    fn conversation(
        &mut self,
        line: &Value,
        request: Request,
        mut response: Response,
        out: &mut Facts,
    ) {
        let body = &line["request"]["body"];
        let reading = Reading {
            continues: first(body, &["previous_response_id", "conversation"]).is_some(),
            prompts: true,
            results: Some(outcome::result),
        };
        let history = self.histories.entry(out.scope.clone()).or_default();
        history.request(&request, reading, out);
        let (started, ended) = (out.time, line["ended_at"].as_str().and_then(Time::parse));
        out.time = ended.or(started);
        let error = failure(line, &response);
        if error.is_some() {
            // The client runs no call of a reply that it did not get whole.
            response
                .parts
                .retain(|part| !matches!(part, Part::ToolCall { .. }));
        }
        if error.is_none() || !response.parts.is_empty() || response.usage.is_some() {
            // A line may hold several exchanges.
            let id = Key::of(out.seq.to_le_bytes()).and(out.events.len().to_le_bytes());
            out.push(Fact::ModelCall(ModelCall {
                model: response.model,
                usage: response.usage,
                billing: response.billing,
                miss_cause: response.miss_cause,
                stop_reason: response.stop_reason,
                duration_ms: ended.zip(started).and_then(|(end, start)| end.since(start)),
                ..ModelCall::new(id)
            }));
            out.push(Fact::Request { call: id, request });
            for spend in response.spends {
                out.push(Fact::Spend(spend));
            }
            history.reply(id, &response.parts, reading, out);
        }
        if let Some(error) = error {
            return out.push(Fact::ApiError(error));
        }
        let mut ends_turn = !response.parts.is_empty();
        for part in response.parts {
            // The provider has run a tool of its own, and gone on.
            ends_turn |= matches!(part, Part::ToolResult { .. });
            if let Part::ToolCall { id, name, input } = part {
                ends_turn = false;
                if let Action::Delegate { task } = tools::call(&id, name, input).action {
                    self.tasks.push((Key::of(task.trim()), id));
                }
            }
        }
        keep_last(&mut self.tasks, MAX_TASKS);
        if ends_turn {
            out.push(Fact::TurnEnd(TurnEnd::Completed));
        }
    }

    fn choose_scope(&self, http: &Value, request: &Request, out: &mut Facts) {
        let opening = request
            .messages
            .iter()
            .take_while(|message| message.role != Role::Assistant);
        let task = opening.flat_map(|message| &message.parts).find_map(|part| {
            let Part::Text { text } = part else {
                return None;
            };
            let key = Key::of(text.trim());
            self.tasks
                .iter()
                .rfind(|(task, _)| *task == key)
                .map(|(_, call)| (text, call))
        });
        // A parent may hand on its own prompt word for word.
        let is_parent = |call: &String| {
            let mut parts = request.messages.iter().flat_map(|message| &message.parts);
            parts.any(|part| matches!(part, Part::ToolCall { id, .. } if id == call))
        };
        let task = task.filter(|(_, call)| !is_parent(call));
        let Some(id) = client::subagent(http).or(task.map(|(_, call)| call.as_str())) else {
            return;
        };
        out.scope = Scope::agent(id);
        if !self.histories.contains_key(&out.scope) {
            out.push(Fact::Subagent(Subagent {
                id: id.to_owned(),
                call: task.map(|(_, call)| call.clone()),
                task: task.map(|(text, _)| text.clone()),
                name: None,
            }));
        }
    }

    fn about(&mut self, http: &Value, request: &Request, model: Option<&String>, out: &mut Facts) {
        if !out.scope.is_main() {
            return;
        }
        let mut about = About::default();
        if !std::mem::replace(&mut self.introduced, true) {
            about = client::about(http, request);
        }
        if self.model.as_ref() != model {
            self.model = model.cloned();
            about.model = model.cloned();
        }
        out.about(about);
    }
}

fn failure(line: &Value, response: &Response) -> Option<ApiError> {
    let status = first(&line["response"], &["status", "status_code"]).and_then(provider::count);
    let status = status
        .and_then(|code| u16::try_from(code).ok())
        .filter(|code| *code >= 400);
    let body = &line["response"]["body"];
    let stated = response
        .error
        .as_deref()
        .or(line["error"].as_str())
        .or(line["response"]["error"].as_str());
    let is_stream = body
        .as_str()
        .is_some_and(|text| text.contains("data:") && !text.contains("[DONE]"));
    let message = match (stated, status) {
        (Some(message), _) => message.to_owned(),
        (None, Some(code)) => body
            .as_str()
            .filter(|text| !text.is_empty())
            .map_or_else(|| format!("HTTP {code}"), str::to_owned),
        (None, None) if line["response"].is_null() => "no response came".to_owned(),
        (None, None) if is_stream && response.stop_reason.is_none() => {
            "the response broke off".to_owned()
        }
        (None, None) => return None,
    };
    Some(ApiError { message, status })
}
