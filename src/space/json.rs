//! Paths into plain JSON, and the changes between two values.

use serde::Serialize;
use serde_json::Value;

use crate::text::one_line;

const SUMMARY_CHARS: usize = 40;

/// An array takes indexes, and an object keys.
pub fn select<'a>(value: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, segment| match value {
        Value::Array(items) => items.get(
            segment
                .parse::<usize>()
                .ok()
                .filter(|index| index.to_string() == *segment)?,
        ),
        _ => value.get(segment),
    })
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub path: String,
    pub path_segments: Vec<String>,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

/// `added`, `removed` or `changed`, by the sides that have a value.
pub fn change_kind(before: bool, after: bool) -> &'static str {
    match (before, after) {
        (false, _) => "added",
        (_, false) => "removed",
        _ => "changed",
    }
}

/// `None` is a side on which there is nothing.
pub fn changes(before: Option<&Value>, after: Option<&Value>) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(before, after, &mut Vec::new(), &mut changes);
    changes
}

fn compare(
    before: Option<&Value>,
    after: Option<&Value>,
    path: &mut Vec<String>,
    changes: &mut Vec<Change>,
) {
    let mut descend = |segment: String, before, after| {
        path.push(segment);
        compare(before, after, path, changes);
        path.pop();
    };
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old
                .keys()
                .chain(new.keys().filter(|key| !old.contains_key(*key)))
            {
                descend(key.clone(), old.get(key), new.get(key));
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                descend(index.to_string(), old.get(index), new.get(index));
            }
        }
        _ => changes.push(Change {
            path: path.join("/"),
            path_segments: path.clone(),
            kind: change_kind(before.is_some(), after.is_some()),
            before: before.cloned(),
            after: after.cloned(),
        }),
    }
}

/// A value on one line: an object with a word for each of its fields.
pub fn summary(value: &Value) -> String {
    let word = |value: &Value| match value {
        Value::Array(items) => format!("[{}]", items.len()),
        Value::Object(_) => "{…}".to_owned(),
        Value::String(text) => Value::from(one_line(text, SUMMARY_CHARS)).to_string(),
        scalar => scalar.to_string(),
    };
    match value {
        Value::Object(fields) => {
            let fields = Vec::from_iter(
                fields
                    .iter()
                    .map(|(key, field)| format!("{key}: {}", word(field))),
            );
            format!("{{{}}}", fields.join(", "))
        }
        other => word(other),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_compared_part_by_part() {
        let found = changes(
            Some(&json!({"a": [1, 2], "b": null})),
            Some(&json!({"a": [3], "c": {}})),
        );
        let outline = Vec::from_iter(
            found
                .iter()
                .map(|change| format!("{} {}", change.kind, change.path)),
        );
        assert_eq!(
            outline,
            ["changed a/0", "removed a/1", "removed b", "added c"]
        );
    }

    #[test]
    fn an_index_is_written_one_way() {
        let value = json!({"a": ["x", "y"]});
        let at = |index: &str| select(&value, &["a".into(), index.into()]).cloned();
        assert_eq!(
            [at("1"), at("01"), at("+1")],
            [Some(json!("y")), None, None]
        );
    }
}
