//! SWE-agent's trajectories: a command line a step, some of which are its own commands on an open file.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::{Fields, Raw, Sample};
use super::messages::with_header;
use super::provider::{self, string};
use super::{Facts, Format, Identity, Items, Reader, Shape, Writing};
use crate::model::{
    About, Action, Fact, FileChange, FileOp, Json, Key, ModelCall, Setup, Spend, ToolCall,
    ToolResult, ToolStatus, TurnEnd, Usage, Voice,
};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(steps),
    numbered: true,
    ..Format::new::<Trajectory>("swe-agent", "swe-agent", Writing::Whole, identify)
}];

/// The key under which the first step carries the system prompt and the task.
const OPENING: &str = "opening";
const REFUSALS: &[&str] = &[
    "Your proposed edit has introduced",
    "Your edit was not applied",
    "No replacement was performed",
    "No file open",
];

fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let root = records.first()?;
    (root.has("trajectory") && root.has("environment")).then(Identity::default)
}

fn steps(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut runs = Vec::new();
    for value in values
        .iter()
        .filter(|value| identify(&[Sample::of(value)]).is_some())
    {
        let fields = Fields::of(value);
        let root = Value::from(fields.parsed_without(&["trajectory", "history"]));
        // Those fields repeat the conversation so far.
        let step = |step: Raw<'_>| step.fields().parsed_without(&["messages", "query"]).into();
        let steps = fields.get("trajectory").items().into_iter().map(step);
        let first = |role| {
            (fields.get("history").values()).find(|it| it["role"] == role && it["is_demo"] != true)
        };
        let config: Value =
            serde_json::from_str(root["replay_config"].as_str().unwrap_or_default())
                .unwrap_or_default();
        let opening = json!({"system": first("system"), "user": first("user"),
            "task": config["problem_statement"]["id"], "model": config["agent"]["model"]["name"]});
        let mut records = with_header(steps, OPENING, opening);
        if let Some(mut closing) = closing(&root["info"]) {
            closing["model_stats"] = root["info"]["model_stats"].clone();
            records.push(closing.to_string());
        }
        runs.push(Items {
            records,
            ..Items::default()
        });
    }
    Ok(Some(runs))
}

/// The last record of a run that has ended, here and in mini-swe-agent.
pub fn closing(info: &Value) -> Option<Value> {
    let status = info["exit_status"]
        .as_str()
        .filter(|status| !status.is_empty())?;
    Some(json!({"exit_status": status, "submission": info["submission"]}))
}

pub fn end(closing: &Value, out: &mut Facts) {
    out.submit(closing["submission"].as_str());
    out.push(Fact::TurnEnd(
        match closing["exit_status"].as_str().unwrap_or_default() {
            "submitted" | "Submitted" => TurnEnd::Completed,
            status => TurnEnd::Failed(status.to_owned()),
        },
    ));
}

#[derive(Default, Serialize, Deserialize)]
struct Trajectory;

impl Reader for Trajectory {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let item: Value = serde_json::from_str(record)?;
        match item["action"].as_str() {
            Some(line) => step(line.trim(), &item, out),
            None => {
                out.kind("info");
                spend(&item["model_stats"], out);
                end(&item, out);
            }
        }
        Ok(())
    }
}

/// A replay has zeros.
fn spend(totals: &Value, out: &mut Facts) {
    let count = |key| provider::count(&totals[key]).unwrap_or(0);
    let usage = Usage {
        input: count("tokens_sent"),
        output: count("tokens_received"),
        ..Usage::default()
    };
    if usage.total() > 0 {
        let cost = totals["instance_cost"].as_f64().filter(|&cost| cost > 0.0);
        out.push(Fact::Spend(Spend {
            usage,
            cost,
            ..Spend::default()
        }));
    }
}

fn step(line: &str, step: &Value, out: &mut Facts) {
    out.kind("step");
    let parsed = step["state"]
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    let (state, opening) = (parsed.as_ref().unwrap_or(&step["state"]), &step[OPENING]);
    let owned = |value: &Value| value.as_str().map(str::to_owned);
    if opening.is_object() {
        out.about(About {
            cwd: owned(&state["working_dir"]),
            task: owned(&opening["task"]),
            model: owned(&opening["model"]),
            ..About::default()
        });
        let system =
            Some(provider::text(&opening["system"]["content"])).filter(|text| !text.is_empty());
        out.push(Fact::Setup(Setup {
            system,
            ..Setup::default()
        }));
        out.say(
            Voice::Prompt,
            Some(provider::text(&opening["user"]["content"])),
        );
    }
    out.push(Fact::ModelCall(ModelCall::new(Key::of(
        out.seq.to_le_bytes(),
    ))));
    out.say(
        Voice::Reply,
        string(step, &["thought", "response"]).map(str::to_owned),
    );
    let Some(word) = line.split_whitespace().next() else {
        return;
    };
    let (id, output) = (
        format!("step-{}", out.seq),
        step["observation"].as_str().unwrap_or_default(),
    );
    let action = action(word, line, output, state);
    let status = match action {
        Action::Edit { .. } => ToolStatus::from_error_flag(
            REFUSALS
                .iter()
                .any(|lead| output.trim_start().starts_with(lead)),
        ),
        _ => ToolStatus::Unknown,
    };
    let name = if matches!(action, Action::Shell { .. }) {
        "bash"
    } else {
        word
    };
    let input = Json::of(&json!({ "command": line }));
    out.push(Fact::ToolCall(ToolCall {
        id: id.clone(),
        key: None,
        name: name.to_owned(),
        input,
        action,
    }));
    out.push(Fact::ToolResult(ToolResult {
        status_inferred: status != ToolStatus::Unknown,
        duration_ms: step["execution_time"]
            .as_f64()
            .map(|seconds| (seconds * 1e3) as u64),
        ..ToolResult::new(id, output, status)
    }));
}

fn action(word: &str, line: &str, output: &str, state: &Value) -> Action {
    let words = shlex::Shlex::new(line).take(3).collect::<Vec<_>>();
    let shown = output
        .lines()
        .find_map(|line| Some(line.strip_prefix("[File: ")?.rsplit_once(" (")?.0));
    let open = shown.or(state["open_file"].as_str()).unwrap_or_default();
    let edit = |path: &str| {
        let reason = "SWE-agent shows only a window of a file that it edits".to_owned();
        Action::Edit {
            changes: vec![FileChange::new(path, FileOp::Unknown { reason })],
        }
    };
    match (word, words.get(1..).unwrap_or_default()) {
        ("str_replace_editor", [verb, path]) if verb == "view" => {
            Action::Read { path: path.clone() }
        }
        ("str_replace_editor", [_, path]) => edit(path),
        ("open" | "goto" | "scroll_up" | "scroll_down", _) => Action::Read {
            path: open.to_owned(),
        },
        ("create" | "edit" | "insert" | "append", _) => edit(open),
        ("search_dir" | "search_file" | "find_file", [query, ..]) => Action::Search {
            query: query.clone(),
        },
        ("submit", _) => Action::Other,
        _ => Action::Shell {
            command: line.to_owned(),
            cwd: state["working_dir"].as_str().map(str::to_owned),
        },
    }
}
