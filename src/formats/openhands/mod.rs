//! OpenHands: the SDK's conversation folders, earlier lists of events, and benchmark output that holds those.

mod earlier;
mod sdk;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::{Fields, Sample};
use super::history::outcome::push_call;
use super::provider::{elements, integer};
use super::{Facts, Format, Identity, Items, Reader, Recent, Shape, Writing};
use crate::model::{
    About, Action, Fact, FileChange, FileOp, Grade, Time, ToolCall, ToolResult, TurnEnd, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::LogOrDocument(instances),
    folder: Some(sdk::LAYOUT),
    homes: |environment| vec![environment.home.join(".openhands/conversations")],
    ..Format::new::<Events>("openhands", "openhands", Writing::Native, identify)
}];

fn instance_id(line: &Fields<'_>) -> Option<String> {
    line.get("instance_id")
        .id()
        .filter(|_| line.has("history") && line.has("test_result"))
}

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_event = |event: &Sample<'_>| {
        let says_what = (event.has("action") && event.has("args"))
            || (event.has("observation") && event.has("extras"));
        says_what && event.has("source") && event.get("id").count().is_some()
    };
    let instance = instance_id(records.first()?);
    (instance.is_some() || records.iter().any(is_event)).then(|| Identity::of(instance))
}

/// Declines a plain list of events.
fn instances(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut runs = Vec::new();
    for (value, id) in values
        .iter()
        .filter_map(|value| Some((value, instance_id(&Fields::of(value))?)))
    {
        let line: Value = serde_json::from_str(value)?;
        let closing = json!({"instance_id": id, "git_patch": line["test_result"]["git_patch"],
            "resolved": line["report"]["resolved"], "error": line["error"]});
        // Early versions list each action with its observation.
        let events = elements(&line["history"]).iter().flat_map(|it| {
            it.as_array()
                .map_or(std::slice::from_ref(it), Vec::as_slice)
        });
        let records = events.chain([&closing]).map(Value::to_string).collect();
        runs.push(Items {
            identity: Identity::of(Some(id)),
            records,
        });
    }
    Ok(Some(runs).filter(|runs| !runs.is_empty()))
}

#[derive(Default, Serialize, Deserialize)]
struct Events {
    /// The calls without a result, by the id of their event.
    open: Recent<String, ToolCall>,
}

impl Reader for Events {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let event: Value = serde_json::from_str(record)?;
        out.time = event["timestamp"].as_str().and_then(Time::parse);
        match (event["kind"].as_str(), event["instance_id"].as_str()) {
            (Some(kind), _) => self.of_sdk(kind, &event, out),
            (None, Some(task)) => {
                out.kind("instance");
                out.about(About {
                    task: Some(task.to_owned()),
                    outcome: Grade::of(&event["resolved"]),
                    ..About::default()
                });
                out.submit(event["git_patch"].as_str());
                event["error"]
                    .as_str()
                    .into_iter()
                    .for_each(|error| out.push(Fact::TurnEnd(TurnEnd::Failed(error.to_owned()))));
            }
            (None, None) => self.of_earlier(&event, out),
        }
        Ok(())
    }
}

impl Events {
    fn call(&mut self, event: &Value, call: ToolCall, out: &mut Facts) {
        push_call(call.clone(), out);
        self.open.put(event["id"].to_string(), call);
    }
}

/// `details` has a command's `exit_code`, or an edit's `old_content` and `new_content`.
fn push_result(call: &ToolCall, mut result: ToolResult, details: &Value, out: &mut Facts) {
    let content = |key| details[key].as_str().map(str::to_owned);
    match (
        &call.action,
        details["path"].as_str().zip(content("new_content")),
    ) {
        _ if result.status.is_failure() => {}
        // It is -1 while the command still runs.
        (Action::Shell { .. }, _) => {
            let code =
                integer(&details["exit_code"]).or(integer(&details["metadata"]["exit_code"]));
            result.exited(code.filter(|&code| code >= 0));
        }
        (Action::Edit { .. }, Some((path, new))) => {
            let created = details["prev_exist"] == false;
            let change = FileChange::new(
                path,
                FileOp::Write {
                    content: new,
                    created,
                },
            );
            result.files.push(FileChange {
                before: content("old_content").filter(|_| !created),
                ..change
            });
        }
        _ => {}
    }
    out.push(Fact::ToolResult(result));
}

/// `finish` is how the agent gives its last word.
fn finish(message: Option<&str>, out: &mut Facts) {
    out.say(Voice::Reply, message.map(str::to_owned));
    out.push(Fact::TurnEnd(TurnEnd::Completed));
}
