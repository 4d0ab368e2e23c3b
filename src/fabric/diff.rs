//! The changes between two values.

use std::collections::BTreeSet;

use serde::Serialize;

use super::annotate::{Depth, annotate, kind};
use super::value::{Text, Value};

/// Below this many segments a difference is one change.
const DEEPEST_PATH: usize = 12;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub path: String,
    pub path_segments: Vec<Text>,
    /// `added`, `removed` or `changed`.
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    before_is_undefined: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    after_is_undefined: bool,
    #[serde(flatten)]
    pub collision: Option<Collision>,
}

/// Two values differ although their annotations do not.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collision {
    annotation_collision: bool,
    pub before_value_kind: &'static str,
    pub after_value_kind: &'static str,
}

/// `None` is a side on which there is nothing, not even undefined.
pub fn changes(before: Option<&Value>, after: Option<&Value>) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(before, after, &mut Vec::new(), &mut changes);
    changes
}

fn compare(
    before: Option<&Value>,
    after: Option<&Value>,
    path: &mut Vec<Text>,
    changes: &mut Vec<Change>,
) {
    if before == after {
        return;
    }
    let Some((old, new, keys)) = before
        .zip(after)
        .filter(|_| path.len() < DEEPEST_PATH)
        .and_then(|(old, new)| Some((old, new, keys_to_compare(old, new)?)))
    else {
        return changes.push(change(before, after, path));
    };
    for key in keys {
        let (before, after) = (old.get(&key), new.get(&key));
        path.push(key);
        compare(before, after, path, changes);
        path.pop();
    }
}

/// `None` where the two cannot be compared part by part.
fn keys_to_compare(old: &Value, new: &Value) -> Option<Vec<Text>> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => Some(
            old.keys()
                .chain(new.keys().filter(|key| old.get(key).is_none()))
                .cloned()
                .collect(),
        ),
        (Value::Array(old), Value::Array(new))
            if old.len() == new.len() || !(old.has_holes() || new.has_holes()) =>
        {
            let indexes: BTreeSet<_> = old
                .iter()
                .chain(new.iter())
                .map(|(index, _)| index)
                .collect();
            Some(
                indexes
                    .iter()
                    .map(|index| index.to_string().as_str().into())
                    .collect(),
            )
        }
        _ => None,
    }
}

fn change(old: Option<&Value>, new: Option<&Value>, path: &[Text]) -> Change {
    let [before, after] = [old, new].map(|side| side.map(|value| annotate(value, Depth::CHANGE)));
    let collision = old
        .zip(new)
        .filter(|_| before == after)
        .map(|(old, new)| Collision {
            annotation_collision: true,
            before_value_kind: kind(old),
            after_value_kind: kind(new),
        });
    Change {
        path: path.iter().map(Text::lossy).collect::<Vec<_>>().join("/"),
        path_segments: path.to_vec(),
        kind: match (old, new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        },
        before,
        after,
        before_is_undefined: old == Some(&Value::Undefined),
        after_is_undefined: new == Some(&Value::Undefined),
        collision,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fabric::fixture::value;

    fn outline(before: &str, after: &str) -> Vec<String> {
        let changes = changes(Some(&value(before)), Some(&value(after)));
        changes
            .iter()
            .map(|change| format!("{} {}", change.kind, change.path))
            .collect()
    }

    #[test]
    fn objects_and_arrays_are_compared_part_by_part() {
        assert_eq!(
            outline(r#"{"z":[1,2],"b":1}"#, r#"{"a":1,"z":[3]}"#),
            ["changed z/0", "removed z/1", "removed b", "added a"]
        );
        assert_eq!(
            outline(r#"[1,{"/hole":1}]"#, r#"[{"/hole":1},1]"#),
            ["removed 0", "added 1"]
        );
        assert_eq!(outline(r#"[1,{"/hole":2}]"#, "[1]"), ["changed "]);
        let nested = |leaf| format!("{}{leaf}{}", "[".repeat(20), "]".repeat(20));
        assert_eq!(
            outline(&nested(1), &nested(2)),
            [format!("changed 0{}", "/0".repeat(11))]
        );
    }

    #[test]
    fn values_that_annotate_alike_are_told_apart() {
        let changes = changes(
            Some(&Value::Undefined),
            Some(&value(r#"{"$undefined":true}"#)),
        );
        assert_eq!(
            serde_json::to_value(changes).unwrap(),
            serde_json::json!([{
                "path": "", "pathSegments": [], "kind": "changed",
                "before": {"$undefined": true}, "after": {"$undefined": true}, "beforeIsUndefined": true,
                "annotationCollision": true, "beforeValueKind": "undefined", "afterValueKind": "object",
            }])
        );
    }
}
