//! What a tool call asks for, from its name and arguments, across agents.

use crate::model::{Action, Json, ToolCall};

/// A call with its action worked out.
pub fn call(id: impl Into<String>, name: impl Into<String>, input: Json) -> ToolCall {
    ToolCall {
        id: id.into(),
        key: None,
        name: name.into(),
        input,
        action: Action::Other,
    }
}
