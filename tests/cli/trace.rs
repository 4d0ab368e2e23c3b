//! Small Claude Code sessions, written step by step.

use serde_json::{Value, json};

use crate::support::json_lines;

pub struct Trace {
    session: String,
    pub records: Vec<Value>,
}

impl Trace {
    pub fn new(session: &str) -> Self {
        Self {
            session: session.to_owned(),
            records: Vec::new(),
        }
    }

    fn id(&self, prefix: &str, number: usize) -> String {
        format!("{prefix}-{}-{number}", self.session)
    }

    fn row(mut self, role: &str, content: Value, result: Value) -> Self {
        let number = self.records.len();
        let mut message = json!({ "role": role, "content": content });
        if role == "assistant" {
            let stop_reason = if message["content"][0]["type"] == "text" {
                "end_turn"
            } else {
                "tool_use"
            };
            message = json!({ "role": role, "content": message["content"], "id": self.id("msg", number), "model": "claude-sonnet-4-5",
                "stop_reason": stop_reason, "usage": { "input_tokens": 1000, "output_tokens": 100 } });
        }
        self.records.push(json!({
            "type": role, "sessionId": self.session, "uuid": self.id("row", number), "parentUuid": number.checked_sub(1).map(|parent| self.id("row", parent)),
            "cwd": "/home/dev/app", "timestamp": format!("2026-03-01T{:02}:{:02}:{:02}Z", number / 3600, number / 60 % 60, number % 60),
            "message": message, "toolUseResult": result,
        }));
        self
    }

    pub fn prompt(self, text: &str) -> Self {
        self.row("user", text.into(), Value::Null)
    }

    pub fn reply(self, text: &str) -> Self {
        self.row(
            "assistant",
            json!([{ "type": "text", "text": text }]),
            Value::Null,
        )
    }

    pub fn call(
        self,
        name: &str,
        input: Value,
        output: &str,
        is_error: bool,
        details: Value,
    ) -> Self {
        let id = self.id("toolu", self.records.len());
        self.row("assistant", json!([{ "type": "tool_use", "id": id, "name": name, "input": input }]), Value::Null)
            .row("user", json!([{ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error }]), details)
    }

    pub fn shell(self, command: &str, output: &str) -> Self {
        self.call(
            "Bash",
            json!({ "command": command }),
            output,
            output.starts_with("Exit code"),
            Value::Null,
        )
    }

    pub fn create(self, name: &str, content: &str) -> Self {
        let path = format!("/home/dev/app/{name}");
        let details = json!({ "type": "create", "filePath": path, "content": content });
        self.call(
            "Write",
            json!({ "file_path": path, "content": content }),
            "File created successfully",
            false,
            details,
        )
    }

    pub fn edit(self, name: &str, old: &str, new: &str) -> Self {
        let input = json!({ "file_path": format!("/home/dev/app/{name}"), "old_string": old, "new_string": new });
        self.call(
            "Edit",
            input,
            "The file has been updated",
            false,
            Value::Null,
        )
    }

    /// Adds turns whose output does not compress away, about 4 kB each.
    pub fn padded(self, turns: usize) -> Self {
        (0..turns).fold(self, |trace, turn| {
            let mut noise = [0; 1500];
            blake3::Hasher::new()
                .update(trace.id("noise", turn).as_bytes())
                .finalize_xof()
                .fill(&mut noise);
            let prompt = format!("turn {turn} of {}", trace.session);
            trace
                .prompt(&prompt)
                .shell("ls", &hex::encode(noise))
                .reply("ok")
        })
    }

    pub fn text(&self) -> String {
        json_lines(&self.records)
    }
}
