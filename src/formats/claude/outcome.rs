//! What a tool's result says: how the call ended, and what it showed of files, the plan and subagents.

use serde::{Deserialize, Serialize};

use super::conversation::INTERRUPTED;
use super::row::{Block, Detail, Excerpt, Row, blocks};
use crate::formats::Facts;
use crate::formats::fields::Fields;
use crate::formats::tools::{self, FileRead};
use crate::model::{
    Action, Fact, FileChange, FileOp, Key, Permission, PlanChange, PlanStatus, Subagent, ToolCall,
    ToolResult, ToolStatus, patch,
};

/// What must be remembered of a call to make sense of its result.
#[derive(Serialize, Deserialize)]
pub enum Awaited {
    Read(FileRead),
    Shell {
        background: bool,
    },
    Plan(PlanChange),
    /// A plan item, whose id only the result gives.
    NewItem(String),
    Subagent {
        prompt: Key,
        link: Subagent,
    },
}

pub fn awaited(call: &mut ToolCall) -> Option<Awaited> {
    let arguments = || Fields::of(call.input.as_str());
    match &mut call.action {
        Action::Read { .. } => FileRead::of(call).map(Awaited::Read),
        Action::Shell { .. } => Some(Awaited::Shell {
            background: arguments().get("run_in_background").is_true(),
        }),
        Action::Plan if call.name == "TaskCreate" => {
            arguments().get("subject").string().map(Awaited::NewItem)
        }
        Action::Plan => tools::plan_change(call).map(Awaited::Plan),
        Action::Delegate { task } if matches!(call.name.as_str(), "Task" | "Agent") => {
            Some(Awaited::Subagent {
                prompt: Key::of(task),
                link: Subagent {
                    id: String::new(),
                    call: Some(call.id.clone()),
                    task: arguments().get("description").string(),
                    name: arguments().get("subagent_type").string(),
                },
            })
        }
        Action::Edit { changes } => {
            changes
                .iter_mut()
                .for_each(|change| settle(&mut change.op, None));
            None
        }
        _ => None,
    }
}

pub fn read(block: Block<'_>, awaited: Option<Awaited>, row: &mut Row<'_>, out: &mut Facts) {
    let mut detail = row.tool_use_result.0.take().unwrap_or_default();
    let mut result = shown(block);
    result.duration_ms = detail.duration_ms.count();
    result.side_file = side_file(&result.output, &detail);
    judge(&mut result, row, &detail, out);
    let succeeded = result.status == ToolStatus::Ok && detail.success.flag() != Some(false);
    if succeeded {
        result.files = files(&mut detail);
    }
    let mut then = None;
    match awaited {
        Some(Awaited::Shell { .. }) if result.status == ToolStatus::Failed => {
            result.exit_code = result.output.lines().next().and_then(tools::exit_code);
        }
        Some(Awaited::Subagent { link, .. }) => {
            let id = detail.agent_id.take().or_else(|| agent_id(&result.output));
            then = id.map(|id| Fact::Subagent(Subagent { id, ..link }));
        }
        _ if !succeeded => {}
        // The command has only been started, or was stopped: how it ends is not here.
        Some(Awaited::Shell { background })
            if background
                || detail.background_task_id.is_present()
                || detail.interrupted.is_true() =>
        {
            result.status = ToolStatus::Unknown;
        }
        // Subagents' rows and the SDK's lists keep only what the model saw.
        Some(Awaited::Read(read)) if detail.kind.get().is_none() => {
            result.files.extend(read.shown(&result.output));
        }
        Some(Awaited::Plan(change)) => then = Some(Fact::Plan(change)),
        Some(Awaited::NewItem(text)) => then = new_item(text, &result.output).map(Fact::Plan),
        _ => {}
    }
    out.push(Fact::ToolResult(result));
    then.into_iter().for_each(|fact| out.push(fact));
}

pub fn shown(block: Block<'_>) -> ToolResult {
    let status = ToolStatus::from_error_flag(block.is_error.is_true());
    let mut result = ToolResult::new(block.id.as_str(), "", status);
    for mut part in blocks(block.content) {
        if part.error_code.get().is_some() {
            result.status = ToolStatus::Failed;
        }
        let words = [
            &mut part.text,
            &mut part.name,
            &mut part.url,
            &mut part.error_code,
        ];
        let words = words.into_iter().find_map(|words| words.take());
        match words {
            Some(text) if result.output.is_empty() => result.output = text,
            Some(text) => result.output.extend(["\n", &text]),
            None if part.kind.as_str() == "image" => result.images.push(part.image()),
            None => {}
        }
    }
    result
}

/// Tells refusals and interruptions from other failures, and notes where leave was asked.
fn judge(result: &mut ToolResult, row: &Row<'_>, detail: &Detail<'_>, out: &mut Facts) {
    let metas = row.tool_result_meta.items().into_iter();
    let streamed = metas
        .map(|meta| meta.fields())
        .find(|meta| meta.get("id").text().is_some_and(|id| id == result.id))
        .map(|meta| meta.get("permission_decision").fields());
    let decision = streamed.as_ref().unwrap_or(&row.permission_decision);
    if result.status == ToolStatus::Failed {
        let words = result.output.trim_start_matches("<tool_use_error>");
        let rejected = decision.get("decision").text().as_deref() == Some("reject");
        (result.status, result.status_inferred) = if detail.interrupted.is_true() {
            (ToolStatus::Interrupted, false)
        } else if words.starts_with(INTERRUPTED) {
            (ToolStatus::Interrupted, true)
        } else if rejected || row.tool_denial_kind.is_present() {
            (ToolStatus::Denied, false)
        } else if tools::is_refusal(words) {
            (ToolStatus::Denied, true)
        } else {
            (ToolStatus::Failed, false)
        };
    }
    let denied = result.status == ToolStatus::Denied;
    let source = decision.get("source").text();
    if denied || source.is_some_and(|source| source.starts_with("user")) {
        out.push(Fact::Permission(Permission {
            call: Some(result.id.clone()),
            granted: Some(!denied),
        }));
    }
}

fn side_file(output: &str, detail: &Detail<'_>) -> Option<String> {
    let path = detail.persisted_output_path.get().or_else(|| {
        let note = output.strip_prefix("<persisted-output>")?;
        note.split_once("saved to: ")?.1.lines().next()
    })?;
    let name = path.trim_end().rsplit(['/', '\\']).next()?;
    Some(format!("tool-results/{name}"))
}

fn agent_id(output: &str) -> Option<String> {
    let stated = output
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("agentId: "))?;
    stated.split_whitespace().next().map(str::to_owned)
}

fn new_item(text: String, output: &str) -> Option<PlanChange> {
    let (id, _) = output.strip_prefix("Task #")?.split_once(' ')?;
    Some(PlanChange::Set {
        id: id.to_owned(),
        text: Some(text),
        status: Some(PlanStatus::Pending),
    })
}

fn files(detail: &mut Detail<'_>) -> Vec<FileChange> {
    if let Some(excerpt) = detail.file.0.take() {
        return Vec::from_iter(read_excerpt(excerpt));
    }
    let Some(path) = detail.file_path.take() else {
        return Vec::new();
    };
    let created = detail.kind.as_str() == "create";
    let mut ops = match (detail.old_string.take(), detail.new_string.take()) {
        (Some(old), Some(new)) if may_be_curled(&old, &new) => vec![patched(detail, &new)],
        (Some(old), Some(new)) => vec![tools::replace(old, new, detail.replace_all.is_true())],
        _ if created || detail.kind.as_str() == "update" => {
            let content = detail.content.string();
            Vec::from_iter(content.map(|content| FileOp::Write { content, created }))
        }
        _ => tools::replacements(detail.edits),
    };
    // The original is left empty where it was too large to keep, or there was none.
    let mut before = detail.original_file.take().filter(|text| !text.is_empty());
    for (index, op) in ops.iter_mut().enumerate() {
        settle(op, before.as_deref().filter(|_| index == 0));
    }
    let change = |op| FileChange {
        before: before.take(),
        ..FileChange::new(&path, op)
    };
    ops.into_iter().map(change).collect()
}

/// Where `Edit` matched straight quotes to curly ones, it curls those of the new text, but records them straight.
fn may_be_curled(old: &str, new: &str) -> bool {
    !old.is_ascii() && old.contains(['‘', '’', '“', '”']) && new.contains(['\'', '"'])
}

/// The edit as its patch has it, which is faithful but for showing tabs as spaces.
fn patched(detail: &Detail<'_>, new: &str) -> FileOp {
    let hunk = |hunk: Fields<'_>| {
        let [old_start, old_lines, new_start, new_lines] =
            ["oldStart", "oldLines", "newStart", "newLines"].map(|key| hunk.get(key).source());
        let lines = hunk
            .get("lines")
            .parse::<Vec<String>>()
            .unwrap_or_default()
            .join("\n");
        format!("@@ -{old_start},{old_lines} +{new_start},{new_lines} @@\n{lines}\n")
    };
    let hunks = detail.structured_patch.items().into_iter();
    let diff: String = hunks.map(|raw| hunk(raw.fields())).collect();
    let hunks = patch::parse_unified(&diff);
    if hunks.is_empty() || new.contains('\t') {
        let reason = "the edit may have changed the style of quotes".to_owned();
        return FileOp::Unknown { reason };
    }
    FileOp::Patch { hunks }
}

/// `Edit` also removes the line end that follows a text it deletes, so the outcome depends on the file.
fn settle(op: &mut FileOp, before: Option<&str>) {
    if let FileOp::Replace { old, new, .. } = op
        && new.is_empty()
        && !old.ends_with('\n')
    {
        match before {
            Some(before) if before.contains(&format!("{old}\n")) => old.push('\n'),
            Some(_) => {}
            None => {
                let reason = "the edit may also have removed a line end".to_owned();
                *op = FileOp::Unknown { reason };
            }
        }
    }
}

pub fn read_excerpt(mut excerpt: Excerpt<'_>) -> Option<FileChange> {
    let first = excerpt.start_line.parse().unwrap_or(1_usize).max(1);
    let counts = excerpt.num_lines.parse().zip(excerpt.total_lines.parse());
    let to_end = counts.is_some_and(|(shown, total)| first.saturating_add(shown) > total);
    let mut text = excerpt.content.take()?;
    let capped = excerpt.truncated_by_token_cap.is_true();
    if capped {
        text.truncate(text.rfind('\n').unwrap_or(0));
    }
    let op = tools::lines_read(text, first, to_end && !capped);
    Some(FileChange::new(excerpt.file_path.take()?, op))
}
