//! Patching the application's own state.

use anyhow::{Result, ensure};
use json_patch::{Patch, PatchOperation};
use serde_json::Value;

use crate::model::Json;

/// A copy can double the state, so a few patches could fill any memory.
const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 500;

#[derive(Default)]
pub struct State {
    /// `None` until there is any, and null after a patch that does not fit.
    pub value: Option<Value>,
    /// Its size when it was last measured, and what was copied since. Other changes add no more than their
    /// records hold.
    copied_bytes: usize,
}

impl State {
    pub fn patch(&mut self, patch: &Json) -> Result<()> {
        let state = self
            .value
            .get_or_insert_with(|| Value::Object(serde_json::Map::new()));
        let Some(Patch(operations)) = patch.parse() else {
            *state = Value::Null;
            return Ok(());
        };
        for operation in operations {
            let from = match &operation {
                PatchOperation::Copy(copy) => Some(&copy.from),
                PatchOperation::Move(moved) => Some(&moved.from),
                _ => None,
            };
            let (bytes, depth) = from
                .and_then(|from| state.pointer(from.as_str()))
                .map_or((0, 0), measure);
            ensure!(
                operation.path().count() + depth <= MAX_DEPTH,
                "a patch nests the state more than {MAX_DEPTH} levels deep"
            );
            if let PatchOperation::Copy(_) = operation {
                self.copied_bytes += bytes;
            }
            if self.copied_bytes > MAX_BYTES {
                self.copied_bytes = measure(state).0 + bytes;
                ensure!(
                    self.copied_bytes <= MAX_BYTES,
                    "a patch copies the state to more than {} MiB",
                    MAX_BYTES >> 20
                );
            }
            if json_patch::patch_unsafe(state, &[operation]).is_err() {
                *state = Value::Null;
                break;
            }
        }
        Ok(())
    }
}

/// About how many bytes of memory a value takes, and how deep it is.
fn measure(value: &Value) -> (usize, usize) {
    let add = |(bytes, depth): (usize, usize), (key, inner): (usize, &Value)| {
        let (more, below) = measure(inner);
        (bytes + key + more, depth.max(below + 1))
    };
    let own = (size_of::<Value>(), 0);
    match value {
        Value::String(text) => (own.0 + text.len(), 0),
        Value::Number(number) => (own.0 + number.as_str().len(), 0),
        Value::Array(items) => items.iter().map(|item| (0, item)).fold(own, add),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (size_of::<String>() + key.len(), field))
            .fold(own, add),
        Value::Null | Value::Bool(_) => own,
    }
}
