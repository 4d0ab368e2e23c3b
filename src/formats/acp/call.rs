//! One tool call, put together from its updates.

use serde::{Deserialize, Serialize};

use super::content;
use crate::formats::codex;
use crate::formats::fields::{Fields, Raw};
use crate::formats::tools;
use crate::model::{
    Action, FileChange, FileOp, Image, Json, ToolCall, ToolResult, ToolStatus, Voice,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    name: Option<String>,
    title: String,
    kind: String,
    input: Json,
    location: Option<String>,
    raw_output: Json,
    text: String,
    images: Vec<Image>,
    diffs: Vec<FileChange>,
    pub terminal: Terminal,
    /// What the client read and wrote on its behalf.
    client_files: Vec<FileChange>,
    /// Set once it has ended.
    pub status: Option<ToolStatus>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Terminal {
    pub id: Option<String>,
    pub output: Vec<u8>,
    pub exit_code: Option<i64>,
}

impl Call {
    pub fn new(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    /// An update holds only the fields that changed, and its lists replace the old ones.
    pub fn update(&mut self, update: &Fields<'_>) {
        let text = |key| update.get(key).string();
        if self.title.is_empty() {
            self.name = self.name.take().or_else(|| self.implied_name(update));
        }
        let meta = update.get("_meta").fields();
        let claude = meta.get("claudeCode").fields().get("toolName").string();
        self.name = text("name").or(claude).or(self.name.take());
        // Titles are often reworded to describe the outcome.
        if self.title.is_empty() || !update.has("rawOutput") {
            self.title = text("title").unwrap_or_else(|| self.title.clone());
        }
        self.kind = text("kind").unwrap_or_else(|| self.kind.clone());
        for (key, field) in [
            ("rawInput", &mut self.input),
            ("rawOutput", &mut self.raw_output),
        ] {
            if update.get(key).is_present() {
                *field = update.get(key).json();
            }
        }
        if let Some(first) = update.get("locations").items().first() {
            self.location = first.fields().get("path").string();
        }
        if update.has("content") {
            self.replace_content(update.get("content").items());
        }
        // An extension that streams a terminal through the call itself.
        let printed = meta.get("terminal_output").fields().get("data").string();
        self.terminal
            .output
            .extend(printed.unwrap_or_default().bytes());
        let exit_code = meta
            .get("terminal_exit")
            .fields()
            .get("exit_code")
            .integer();
        self.terminal.exit_code = exit_code.or(self.terminal.exit_code);
        let ended = match text("status").as_deref() {
            Some("completed") => Some(ToolStatus::Ok),
            Some("failed") => Some(ToolStatus::Failed),
            Some("cancelled") => Some(ToolStatus::Interrupted),
            _ => None,
        };
        if self.status != Some(ToolStatus::Denied) {
            self.status = ended.or(self.status);
        }
    }

    /// Version 1 has no field for a tool's name. Gemini CLI starts the id with it, and others use it as
    /// the first title.
    fn implied_name(&self, first: &Fields<'_>) -> Option<String> {
        let is_word = |text: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
        };
        let in_id = self.id.split_once("__").map(|(name, _)| name.to_owned());
        // The title of a command that has no arguments beside it is the command.
        let input = first.get("rawInput");
        let is_command = first.get("kind").text().as_deref() == Some("execute")
            && (!input.is_present() || input.fields().has("command"));
        let title = first.get("title").string().filter(|_| !is_command);
        in_id.or(title).filter(|name| is_word(name))
    }

    fn replace_content(&mut self, blocks: Vec<Raw<'_>>) {
        // A diff shown before the call ran still holds when a report of success takes its place.
        let proposed = std::mem::take(&mut self.diffs);
        self.text.clear();
        self.images.clear();
        blocks
            .into_iter()
            .for_each(|block| self.append(&block.fields()));
        if self.diffs.is_empty() {
            self.diffs = proposed;
        }
    }

    pub fn append(&mut self, block: &Fields<'_>) {
        match block.get("type").text().as_deref() {
            Some("diff") => self.diffs.extend(content::diff(block)),
            Some("terminal") => self.terminal.id = block.get("terminalId").id(),
            _ => {
                let said = content::text(Voice::Injected, block.get("content"));
                self.text.push_str(&said.text);
                self.images.extend(said.images);
            }
        }
    }

    /// Takes the diffs that the user was asked to approve, if it has none of its own.
    pub fn propose(&mut self, content: Raw<'_>) {
        if self.diffs.is_empty() {
            let blocks = content.items().into_iter();
            self.diffs = blocks
                .flat_map(|block| content::diff(&block.fields()))
                .collect();
        }
    }

    /// A diff whose new text is all that the client wrote was of the whole file, and so gives its old content.
    pub fn client_did(&mut self, mut change: FileChange) {
        change.before = self
            .diffs
            .iter()
            .find_map(|diff| match (&diff.op, &change.op) {
                (FileOp::Replace { old, new, .. }, FileOp::Write { content, .. })
                    if new == content && diff.path == change.path =>
                {
                    Some(old.clone())
                }
                _ => None,
            });
        self.client_files.push(change);
    }

    pub fn tool_call(&self) -> ToolCall {
        let by_kind = Some(self.kind.as_str()).filter(|kind| !["", "other"].contains(kind));
        let name = self.name.as_deref().or(by_kind).unwrap_or(&self.title);
        let input = if self.input.is_null() {
            Json::of(&serde_json::json!({ "title": self.title }))
        } else {
            self.input.clone()
        };
        let mut call = tools::call(&self.id, name, input);
        let named = Some(std::mem::take(&mut call.action)).filter(|_| self.name.is_some());
        call.action = self.action(named.unwrap_or_default());
        call
    }

    /// The arguments say most, then the tool's name with them, then the kind and title.
    fn action(&self, named: Action) -> Action {
        let input = Fields::of(self.input.as_str());
        let changes = codex::changes::read(input.get("changes"));
        let command = tools::command_line(input.any(&["command", "cmd"]));
        let (title, path) = (self.title.clone(), self.location.clone());
        let is_vague = named == Action::Other || self.input.is_null() && named != Action::Plan;
        match (self.kind.as_str(), command, path) {
            (kind, Some(command), _) if kind == "execute" || input.has("parsed_cmd") => {
                Action::Shell {
                    command,
                    cwd: input.any(&["workdir", "cwd"]).string(),
                }
            }
            ("edit", ..) if !changes.is_empty() => Action::Edit { changes },
            _ if !is_vague => named,
            _ if !self.diffs.is_empty() => Action::Edit {
                changes: self.diffs.clone(),
            },
            ("edit" | "move" | "delete", _, path) => {
                let change = path.map(|path| FileChange::new(path, codex::changes::not_given()));
                Action::Edit {
                    changes: Vec::from_iter(change),
                }
            }
            ("read", _, Some(path)) => Action::Read { path },
            ("search", ..) => Action::Search { query: title },
            ("fetch", ..) => Action::Fetch { target: title },
            ("execute", ..) if self.name.as_ref() != Some(&title) => Action::Shell {
                command: title,
                cwd: None,
            },
            _ => named,
        }
    }

    /// `None` until it has ended.
    pub fn result(&self, call: &ToolCall) -> Option<ToolResult> {
        let raw = Fields::of(self.raw_output.as_str());
        let metadata = raw.get("metadata").fields();
        let terminal = String::from_utf8_lossy(&self.terminal.output);
        let captured = raw.get("aggregated_output").string();
        let outputs = [
            captured.clone(),
            raw.get("output").string(),
            Some(terminal.into_owned()),
            Some(self.text.clone()),
            raw.any(&["stdout", "error"]).string(),
            self.raw_output.parse(),
        ];
        let output = outputs.into_iter().flatten().find(|text| !text.is_empty());
        let mut result = ToolResult::new(&self.id, output.unwrap_or_default(), self.status?);
        result.images.clone_from(&self.images);
        result.files.clone_from(&self.client_files);
        let exit_code = raw.any(&["exit_code", "exitCode"]).integer();
        let exit_code = exit_code.or_else(|| metadata.get("exit").integer());
        result.exit_code = exit_code.or(self.terminal.exit_code);
        result.printed = captured.as_deref().and_then(codex::output::uncut);
        if result.status == ToolStatus::Ok {
            // For some agents a command has completed however it exited.
            match (result.exit_code, &call.action) {
                (Some(code), _) => result.status = ToolStatus::from_error_flag(code != 0),
                (None, Action::Shell { .. }) => result.status = ToolStatus::Unknown,
                _ => {}
            }
        }
        Some(result)
    }
}
