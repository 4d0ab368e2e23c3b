//! mini-swe-agent's trajectories. Its only tool is the shell, which version 1 calls by a code block.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::dialogue::{Dialogue, between};
use super::fields::Fields;
use super::messages::with_header;
use super::provider::{self, first};
use super::{Facts, Format, Identity, Items, Reader, Shape, Writing, swe_agent, tools};
use crate::model::{About, Fact, Json, Key, ModelCall, Setup, Time, ToolResult, ToolStatus, Voice};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(messages),
    numbered: true,
    ..Format::new::<Trajectory>(
        "mini-swe-agent",
        "mini-swe-agent",
        Writing::Whole,
        |records| identity(records.first()?),
    )
}];

/// The key under which the first message says what does not change while the run goes on.
const HEADER: &str = "trajectory";
/// A command whose output starts so ends the run.
const SUBMITS: &[&str] = &[
    "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    "MINI_SWE_AGENT_FINAL_OUTPUT",
];

fn identity(root: &Fields<'_>) -> Option<Identity> {
    let is_own = root
        .get("trajectory_format")
        .text()?
        .starts_with("mini-swe-agent");
    is_own.then(|| Identity::of(root.get("instance_id").string()))
}

fn messages(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut runs = Vec::new();
    for root in values.iter().map(|value| Fields::of(value)) {
        let Some(identity) = identity(&root) else {
            continue;
        };
        let (messages, info) = (root.get("messages").values(), &root.get("info").value());
        let header = json!({"instance_id": root.get("instance_id").value(), "version": info["mini_version"],
            "model": info["config"]["model"]["model_name"], "cwd": info["config"]["environment"]["cwd"]});
        let mut records = with_header(messages, HEADER, header);
        records.extend(swe_agent::closing(info).map(|closing| closing.to_string()));
        runs.push(Items { identity, records });
    }
    Ok(Some(runs))
}

#[derive(Default, Serialize, Deserialize)]
struct Trajectory {
    dialogue: Dialogue,
    is_prompted: bool,
}

impl Reader for Trajectory {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let item: Value = serde_json::from_str(record)?;
        let said = |key| {
            item[HEADER][key]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        out.about(About {
            task: said("instance_id"),
            agent_version: said("version"),
            model: said("model"),
            cwd: said("cwd"),
            ..About::default()
        });
        let extra = &item["extra"];
        let seconds = first(extra, &["timestamp"])
            .or(first(&item, &["timestamp"]))
            .or(first(&extra["response"], &["created"]));
        out.time = seconds
            .and_then(Value::as_f64)
            .and_then(|seconds| Time::from_millis((seconds * 1e3) as i64));
        let kind = item["role"].as_str().unwrap_or("info");
        out.kind(kind.to_owned());
        let text = provider::text(&item["content"]);
        match kind {
            "system" => out.push(Fact::Setup(Setup {
                system: Some(text),
                ..Setup::default()
            })),
            "assistant" => self.reply(&item, &text, out),
            "user" | "tool" if self.dialogue.is_waiting() => self.result(&item, text, out),
            // Later ones complain of a reply's form.
            "user" if !std::mem::replace(&mut self.is_prompted, true) => {
                out.say(Voice::Prompt, Some(text))
            }
            "user" | "tool" => out.say(Voice::Injected, Some(text)),
            "exit" => {}
            "info" => swe_agent::end(&item, out),
            _ => out.label.unknown = true,
        }
        Ok(())
    }
}

impl Trajectory {
    fn reply(&mut self, item: &Value, text: &str, out: &mut Facts) {
        let body = &item["extra"]["response"];
        let response = provider::response(body);
        let cost = body["usage"]["cost"]
            .as_f64()
            .or(item["extra"]["cost"].as_f64());
        out.push(Fact::ModelCall(ModelCall {
            model: response.model,
            usage: response.usage,
            billing: response.billing,
            stop_reason: response.stop_reason,
            cost: cost.filter(|&cost| cost > 0.0),
            ..ModelCall::new(Key::of(out.seq.to_le_bytes()))
        }));
        let message = provider::message(item);
        self.dialogue.message(message, None, out);
        if let (None, [command]) = (first(item, &["tool_calls"]), code_blocks(text).as_slice()) {
            self.dialogue.call(
                tools::call("", "bash", Json::of(&json!({ "command": command }))),
                out,
            );
        }
    }

    fn result(&mut self, item: &Value, text: String, out: &mut Facts) {
        let id = item["tool_call_id"].as_str().unwrap_or_default();
        let call = self.dialogue.answered(id).unwrap_or_default();
        let mut result = ToolResult::new(call.id, text, ToolStatus::Unknown);
        let stated = result
            .output
            .strip_prefix("<returncode>")
            .and_then(|rest| rest.split_once('<')?.0.parse().ok());
        // It is -1 for a command that timed out, and for the one that submits.
        result.exited(
            provider::integer(&item["extra"]["returncode"])
                .or(stated)
                .filter(|&code| code >= 0),
        );
        let printed = item["extra"]["raw_output"]
            .as_str()
            .or_else(|| between(&result.output, "output")?.strip_prefix('\n'));
        result.printed = printed
            .filter(|_| result.exit_code.is_some())
            .map(str::to_owned);
        if result.exit_code.is_none()
            && SUBMITS
                .iter()
                .any(|mark| call.input.as_str().contains(mark))
        {
            (result.status, result.status_inferred) = (ToolStatus::Ok, true);
        }
        out.push(Fact::ToolResult(result));
    }
}

/// A reply is run only if it has exactly one.
fn code_blocks(mut text: &str) -> Vec<&str> {
    let mut blocks = Vec::new();
    while let Some((_, opened)) = text
        .split_once("```bash")
        .or_else(|| text.split_once("```mswea_bash_command"))
    {
        text = opened;
        let body = opened
            .split_once('\n')
            .filter(|(rest, _)| rest.trim().is_empty());
        if let Some((block, after)) = body.and_then(|(_, body)| body.split_once("\n```")) {
            blocks.push(block.trim());
            text = after;
        }
    }
    blocks
}
