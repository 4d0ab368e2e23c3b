//! Tool parts, each a call with its result, and what a turn's records show of files.

use serde::{Deserialize, Serialize};

use super::session::image;
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Facts, tools};
use crate::model::{
    Action, Fact, FileChange, FileOp, Key, Subagent, ToolCall, ToolResult, ToolStatus, patch, path,
};

/// Larger files are left out of checkpoints, and so stay unknown.
const MAX_ORIGINAL_BYTES: usize = 256 * 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Turn {
    cwd: Option<String>,
    /// The top of the worktree.
    root: Option<String>,
    /// What the files that this turn goes on to change held when it began, by their path from `root`.
    /// Each is dropped at its first change.
    originals: Vec<(String, String)>,
    /// The names of the files that this message's calls edited.
    edited: Vec<String>,
}

impl Turn {
    /// Takes the folder that a session's header or a later move gives, and returns it.
    pub fn move_to(&mut self, place: &Fields<'_>) -> Option<String> {
        let located = place.get("location").fields().get("directory").string();
        let cwd = located.or_else(|| place.get("directory").string())?;
        let depth = place.any(&["subpath", "path"]).text().unwrap_or_default();
        let up = "../".repeat(depth.split_terminator(['/', '\\']).count());
        self.root = Some(path::resolve(Some(&cwd), &up));
        self.cwd = Some(cwd);
        self.cwd.clone()
    }

    pub fn begin_step(&mut self) {
        self.edited.clear();
    }

    pub fn begin_message(&mut self, info: &Fields<'_>) {
        self.begin_step();
        if info.has("path") {
            let folders = info.get("path").fields();
            (self.cwd, self.root) = (folders.get("cwd").string(), folders.get("root").string());
        } else {
            let diffs = info.get("summary").fields().get("diffs").items();
            self.originals = diffs.into_iter().filter_map(original).collect();
            let mut size = 0;
            self.originals.retain(|(_, content)| {
                size += content.len();
                size <= MAX_ORIGINAL_BYTES
            });
        }
    }

    /// Says whether the call has ended.
    pub fn tool(&mut self, part: &Fields<'_>, message: Key, out: &mut Facts) -> bool {
        let state = part.get("state").fields();
        let metadata = state.get("metadata").fields();
        // The stream of version 2 wraps the tool's own.
        let metadata = metadata.get("metadata").parse().unwrap_or(metadata);
        let time = state
            .get("time")
            .parse()
            .unwrap_or_else(|| part.get("time").fields());
        let [start, end] =
            [["start", "created"], ["end", "completed"]].map(|it| time.any(&it).time());
        if state.get("status").text().as_deref() == Some("streaming") {
            return false;
        }
        let mut call = tools::call(
            part.any(&["callID", "id"]).id().unwrap_or_default(),
            part.any(&["tool", "name"]).string().unwrap_or_default(),
            state.get("input").json(),
        );
        call.key = Some(message.and(&call.id));
        out.time = start.or(out.time);
        out.push(Fact::ToolCall(call.clone()));
        if let (Action::Delegate { task }, Some(id)) =
            (&call.action, metadata.any(&["sessionId", "sessionID"]).id())
        {
            out.push(Fact::Subagent(Subagent {
                id,
                call: Some(call.id.clone()),
                task: Some(task.clone()),
                name: state
                    .get("input")
                    .fields()
                    .any(&["subagent_type", "agent"])
                    .string(),
            }));
        }
        let (content, error) = (state.get("content").items(), state.get("error").fields());
        let texts = content
            .iter()
            .filter_map(|it| it.fields().get("text").string());
        let texts = Vec::from_iter(error.get("message").string().into_iter().chain(texts));
        let output = state.any(&["output", "error"]).string();
        let output = output.unwrap_or_else(|| texts.join("\n"));
        let status = match state.get("status").text().as_deref() {
            Some("completed") => ToolStatus::Ok,
            Some("error") => failure(&output, &error.get("type").text().unwrap_or_default()),
            _ => return false,
        };
        let mut result = ToolResult::new(&call.id, output, status);
        let attachments = state.get("attachments").items();
        result.images = attachments
            .into_iter()
            .chain(content)
            .filter_map(|file| image(&file.fields()))
            .collect();
        result.duration_ms = start.and_then(|start| end?.since(start));
        if status == ToolStatus::Ok {
            self.complete(&call, &metadata, &mut result);
            // A further text is the harness's.
            result.printed.take_if(|_| texts.len() > 1);
        }
        out.time = end.or(out.time);
        out.push(Fact::ToolResult(result));
        if let Some(change) = tools::plan_change(&call).filter(|_| status == ToolStatus::Ok) {
            out.push(Fact::Plan(change));
        }
        true
    }

    fn complete(&mut self, call: &ToolCall, metadata: &Fields<'_>, result: &mut ToolResult) {
        match &call.action {
            Action::Shell { .. } => {
                result.exit_code = metadata.get("exit").integer();
                result.status = (result.exit_code).map_or(ToolStatus::Unknown, |code| {
                    ToolStatus::from_error_flag(code != 0)
                });
                let is_verbatim = metadata.get("truncated").flag() == Some(false)
                    && result.output != "(no output)"
                    && !result.output.ends_with("_metadata>");
                result.printed = is_verbatim.then(|| result.output.clone());
            }
            Action::Read { path }
                if !result.output.contains("<type>directory</type>\n<entries>")
                    && !result.output.starts_with("Read directory") =>
            {
                result
                    .files
                    .push(FileChange::new(path, self.read(path, &result.output)));
            }
            Action::Edit { changes } => {
                result.files.clone_from(changes);
                for change in &mut result.files {
                    self.edited.push(file_name(&change.path).to_owned());
                    change.before = self.take_original(&change.path);
                }
                if let [change] = result.files.as_mut_slice() {
                    add_recorded_content(change, metadata);
                }
            }
            _ => {}
        }
    }

    /// Numbered lines do not show how they end, so they give a whole file only where the turn's diff confirms it.
    fn read(&self, path: &str, output: &str) -> FileOp {
        let numbered = output
            .lines()
            .skip_while(|line| numbered_line(line).is_none());
        let lines: Vec<(usize, &str)> = numbered.map_while(numbered_line).collect();
        let original = self
            .find_original(path)
            .and_then(|at| self.originals.get(at));
        match original {
            Some((_, content)) if content.lines().eq(lines.iter().map(|&(_, line)| line)) => {
                FileOp::Read {
                    content: content.clone(),
                }
            }
            _ => FileOp::ReadLines {
                first_line: lines.first().map_or(1, |&(number, _)| number),
                text: (lines.iter())
                    .take_while(|(_, line)| line.len() < 2000)
                    .flat_map(|&(_, line)| [line, "\n"])
                    .collect(),
            },
        }
    }

    /// A `patch` part lists the files that differ after a step, whatever changed them.
    pub fn snapshot(&mut self, part: &Fields<'_>, out: &mut Facts) {
        for path in part
            .get("files")
            .items()
            .into_iter()
            .filter_map(Raw::string)
        {
            let path = path::resolve(self.root.as_deref(), &path);
            let before = self.take_original(&path);
            if !self.edited.iter().any(|name| name == file_name(&path)) {
                let reason = "it changed during this step, but not by one of its edits".to_owned();
                let op = FileOp::Unknown { reason };
                out.push(Fact::File {
                    change: FileChange { path, op, before },
                    call: None,
                });
            }
        }
    }

    fn find_original(&self, path: &str) -> Option<usize> {
        let path = path::resolve(self.cwd.as_deref(), path);
        (self.originals.iter())
            .position(|(file, _)| path::resolve(self.root.as_deref(), file) == path)
    }

    fn take_original(&mut self, path: &str) -> Option<String> {
        self.find_original(path)
            .map(|at| self.originals.swap_remove(at).1)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A turn's diff has all of a file as its context; older versions give the two contents instead.
fn original(diff: Raw<'_>) -> Option<(String, String)> {
    let diff = diff.fields();
    let content = diff.get("before").string().or_else(|| {
        let [hunk]: [patch::Hunk; 1] = patch::parse_unified(&diff.get("patch").text()?)
            .try_into()
            .ok()?;
        (hunk.old_start == Some(1)).then_some(hunk.old)
    });
    Some((
        diff.get("file").string()?,
        content.filter(|content| !content.is_empty())?,
    ))
}

fn add_recorded_content(change: &mut FileChange, metadata: &Fields<'_>) {
    let diff = metadata.get("filediff").fields();
    if let Some(content) = diff.get("after").string() {
        change.before = diff
            .get("before")
            .string()
            .filter(|before| !before.is_empty());
        change.op = FileOp::Write {
            content,
            created: false,
        };
    }
    if let FileOp::Write { created, .. } = &mut change.op {
        *created = metadata.get("exists").flag() == Some(false);
    }
}

/// `12: text`, or in older versions `00012| text`.
fn numbered_line(line: &str) -> Option<(usize, &str)> {
    let (number, text) = line.split_once([':', '|'])?;
    Some((number.parse().ok()?, text.strip_prefix(' ')?))
}

fn failure(error: &str, kind: &str) -> ToolStatus {
    let error = error.trim_start_matches("Error: ");
    let of_tool = error.strip_prefix("Permission denied: ");
    let is_by_rule =
        of_tool.is_some_and(|name| name.bytes().all(|it| it.is_ascii_lowercase() || it == b'_'));
    if kind.starts_with("permission") || is_by_rule || tools::is_refusal(error) {
        ToolStatus::Denied
    } else if kind == "aborted" || error.starts_with("Tool execution aborted") {
        ToolStatus::Interrupted
    } else {
        ToolStatus::Failed
    }
}
