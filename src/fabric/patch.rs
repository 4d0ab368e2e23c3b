//! Fabric's patch dialect: four operations from RFC 6902, with looser rules, and five of its own.

use anyhow::{Context, Result, bail, ensure};

use super::value::{Array, MAX_DEPTH, Object, Text, Value, index};

/// How many holes a list of values to add may turn into undefined elements.
const MAX_SPREAD: usize = 1 << 20;

/// Applies a list of operations. After an error the document is in no defined state.
pub fn apply(document: &mut Value, patch: Value) -> Result<()> {
    let Value::Array(operations) = patch else {
        bail!("a patch is not a list")
    };
    for (number, operation) in operations.into_values().enumerate() {
        let Value::Object(mut fields) = operation else {
            bail!("patch operation {number} is not an object")
        };
        let (name, pointer) = (take(&mut fields, "op"), take(&mut fields, "path"));
        apply_one(document, &name, &pointer, &mut fields)
            .with_context(|| format!("patch operation {number} ({name} at {pointer})"))?;
    }
    Ok(())
}

fn take(fields: &mut Object, key: &str) -> Value {
    fields.get_mut(key).map(std::mem::take).unwrap_or_default()
}

fn apply_one(
    document: &mut Value,
    name: &Value,
    pointer: &Value,
    fields: &mut Object,
) -> Result<()> {
    let path = &segments(pointer)?[..];
    match name.as_str().unwrap_or_default() {
        "replace" => replace(document, path, take(fields, "value")),
        "add" => add(document, path, take(fields, "value")),
        "remove" => remove(document, path).map(drop),
        "move" => {
            let from = segments(&take(fields, "from"))?;
            ensure!(
                from.len() >= path.len() || !path.starts_with(&from),
                "a value cannot move into itself"
            );
            let moved = remove(document, &from)?;
            add(document, path, moved)
        }
        "splice" => {
            let start = take(fields, "index")
                .as_count()
                .context("`index` is not a count")?;
            let count = take(fields, "remove")
                .as_count()
                .context("`remove` is not a count")?;
            let added = spread(path, take(fields, "add"))?;
            array(existing(document, path)?)?.splice(start, count, added)
        }
        name @ ("append" | "add-unique") => {
            let values = spread(path, take(fields, "values"))?;
            let target = array_to_extend(document, path)?;
            for value in values {
                if name == "append" || !target.iter().any(|(_, element)| *element == value) {
                    target.push(value);
                }
            }
            Ok(())
        }
        "remove-by-value" => {
            if let Ok(Value::Array(target)) = existing(document, path) {
                target.remove_equal(&take(fields, "value"));
            }
            Ok(())
        }
        "increment" => match take(fields, "by") {
            Value::Number(by) if by.is_finite() && by != 0.0 => increment(document, path, by),
            _ => bail!("`by` is not a finite number other than 0"),
        },
        _ => bail!("there is no such operation"),
    }
}

/// Splits a JSON Pointer.
fn segments(pointer: &Value) -> Result<Vec<Text>> {
    let pointer = pointer.as_text().context("a path is not a string")?;
    let mut parts = pointer.split(b'/');
    ensure!(
        parts.next().is_some_and(|first| first.as_ref().is_empty()),
        "the path does not start with `/`"
    );
    let path: Vec<_> = parts
        .map(|part| part.replace("~1", b'/').replace("~0", b'~'))
        .collect();
    fits(path.len(), &Value::Null)?;
    Ok(path)
}

fn fits(depth: usize, value: &Value) -> Result<()> {
    ensure!(
        depth + value.depth() <= MAX_DEPTH,
        "the document would nest more than {MAX_DEPTH} levels deep"
    );
    Ok(())
}

/// The elements of a list that is to go into the array at `path`; a hole counts as undefined.
fn spread(path: &[Text], values: Value) -> Result<Vec<Value>> {
    fits(path.len(), &values)?;
    let Value::Array(mut values) = values else {
        bail!("the values to add are not a list")
    };
    ensure!(
        !values.has_holes() || values.len() <= MAX_SPREAD,
        "the values to add have too many holes"
    );
    Ok((0..values.len())
        .map(|index| {
            values
                .get_mut(index)
                .map(std::mem::take)
                .unwrap_or_default()
        })
        .collect())
}

fn array(value: &mut Value) -> Result<&mut Array> {
    match value {
        Value::Array(array) => Ok(array),
        _ => bail!("the target is not an array"),
    }
}

fn existing<'a>(mut value: &'a mut Value, path: &[Text]) -> Result<&'a mut Value> {
    for segment in path {
        value = value
            .get_mut(segment)
            .with_context(|| format!("there is nothing at {segment:?}"))?;
    }
    Ok(value)
}

/// The container of the last segment. Missing object keys are made on the way, as what the next segment needs.
fn created_parent<'a>(mut value: &'a mut Value, path: &[Text]) -> Result<&'a mut Value> {
    for (segment, next) in path.iter().zip(path.iter().skip(1)) {
        if let Value::Object(object) = value
            && object.get(segment).is_none()
        {
            let listed = next.as_ref() == b"-" || index(next.as_ref()).is_some();
            let container = if listed {
                Value::Array(Array::default())
            } else {
                Value::object([])
            };
            object.insert(segment.clone(), container);
        }
        value = existing(value, std::slice::from_ref(segment))?;
    }
    Ok(value)
}

fn array_index(segment: &Text) -> Result<usize> {
    index(segment.as_ref()).with_context(|| format!("{segment:?} is not an array index"))
}

/// Sets a member, or an element; past the end of an array, holes fill the gap.
fn assign(parent: &mut Value, key: &Text, value: Value) -> Result<()> {
    match parent {
        Value::Object(object) => object.insert(key.clone(), value),
        Value::Array(array) => array.set(array_index(key)?, value),
        _ => bail!("the parent of {key:?} is neither an object nor an array"),
    }
    Ok(())
}

fn replace(document: &mut Value, path: &[Text], value: Value) -> Result<()> {
    fits(path.len(), &value)?;
    if let Some((key, parents)) = path.split_last()
        && let Value::Object(object) = existing(document, parents)?
    {
        object.insert(key.clone(), value);
    } else {
        *existing(document, path)? = value;
    }
    Ok(())
}

fn add(document: &mut Value, path: &[Text], value: Value) -> Result<()> {
    let Some(key) = path.last() else {
        return replace(document, path, value);
    };
    fits(path.len(), &value)?;
    match created_parent(document, path)? {
        Value::Array(array) if key.as_ref() == b"-" => array.splice(array.len(), 0, vec![value]),
        Value::Array(array) => array.splice(array_index(key)?, 0, vec![value]),
        parent => assign(parent, key, value),
    }
}

fn remove(document: &mut Value, path: &[Text]) -> Result<Value> {
    let (key, parents) = path
        .split_last()
        .context("the document itself cannot be removed")?;
    let removed = std::mem::take(existing(document, path)?);
    match existing(document, parents)? {
        Value::Object(object) => drop(object.remove(key)),
        parent => array(parent)?.splice(array_index(key)?, 1, Vec::new())?,
    }
    Ok(removed)
}

fn array_to_extend<'a>(document: &'a mut Value, path: &[Text]) -> Result<&'a mut Array> {
    let parent = created_parent(document, path)?;
    let Some(key) = path.last() else {
        return array(parent);
    };
    if parent.get(key).is_none() {
        assign(parent, key, Value::Array(Array::default()))?;
    }
    array(existing(parent, std::slice::from_ref(key))?)
}

fn increment(document: &mut Value, path: &[Text], by: f64) -> Result<()> {
    let key = path.last().context("the document itself is not a number")?;
    let parent = created_parent(document, path)?;
    let current = match parent.get(key) {
        None | Some(Value::Undefined) => 0.0,
        Some(Value::Number(number)) => *number,
        Some(_) => bail!("the target is not a number"),
    };
    if let Value::Array(array) = parent {
        ensure!(
            array_index(key)? <= array.len(),
            "index {key} is past the end of an array of {}",
            array.len()
        );
    }
    assign(parent, key, Value::Number(current + by))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fabric::fixture::value;

    fn patched(document: &str, operation: &str) -> Result<Value> {
        let mut document = value(document);
        apply(&mut document, value(&format!("[{operation}]")))?;
        Ok(document)
    }

    #[test]
    fn each_operation_has_its_effect() {
        #[rustfmt::skip]
        let cases = [
            (r#"{}"#, r#"{"op":"replace","path":"/a","value":1}"#, r#"{"a":1}"#),
            (r#"{"a":1}"#, r#"{"op":"replace","path":"","value":{"b":2}}"#, r#"{"b":2}"#),
            (r#"{}"#, r#"{"op":"add","path":"/a/b/-","value":1}"#, r#"{"a":{"b":[1]}}"#),
            (r#"{}"#, r#"{"op":"add","path":"/a~1b/~01","value":1}"#, r#"{"a/b":{"~1":1}}"#),
            (r#"{"z":0,"9":0}"#, r#"{"op":"add","path":"/10","value":1}"#, r#"{"9":0,"10":1,"z":0}"#),
            (r#"[1,{"/hole":2},2]"#, r#"{"op":"add","path":"/2","value":0}"#, r#"[1,{"/hole":1},0,{"/hole":1},2]"#),
            (r#"[1,{"/hole":1},2]"#, r#"{"op":"remove","path":"/0"}"#, r#"[{"/hole":1},2]"#),
            (r#"[1,2,3]"#, r#"{"op":"move","from":"/0","path":"/2"}"#, r#"[2,3,1]"#),
            (r#"[1,2,3]"#, r#"{"op":"splice","path":"","index":1,"remove":9,"add":[7]}"#, r#"[1,7]"#),
            (r#"{}"#, r#"{"op":"append","path":"/a/b","values":[1,1]}"#, r#"{"a":{"b":[1,1]}}"#),
            (r#"[]"#, r#"{"op":"append","path":"/2","values":[1]}"#, r#"[{"/hole":2},[1]]"#),
            (r#"[{"a":1,"b":2}]"#, r#"{"op":"add-unique","path":"","values":[{"b":2,"a":1},3,3]}"#, r#"[{"a":1,"b":2},3]"#),
            (r#"[1,{"/hole":1},1,2]"#, r#"{"op":"remove-by-value","path":"","value":1}"#, r#"[{"/hole":1},2]"#),
            (r#"[{"/hole":1},{"/Undefined@1":null},2]"#, r#"{"op":"remove-by-value","path":"","value":{"/Undefined@1":null}}"#, r#"[2]"#),
            (r#"{}"#, r#"{"op":"remove-by-value","path":"/a/b","value":1}"#, r#"{}"#),
            (r#"{"a":[0.1]}"#, r#"{"op":"increment","path":"/a/0","by":0.2}"#, r#"{"a":[0.30000000000000004]}"#),
            (r#"{}"#, r#"{"op":"increment","path":"/a/n","by":-2}"#, r#"{"a":{"n":-2}}"#),
        ];
        for (document, operation, want) in cases {
            assert_eq!(
                patched(document, operation).unwrap().to_string(),
                want,
                "{operation}"
            );
        }
    }

    #[test]
    fn an_operation_that_does_not_fit_says_why() {
        let document = r#"{"list":[1,{"/hole":1}],"text":"x","bytes":{"/Bytes@1":"AQ"}}"#;
        #[rustfmt::skip]
        let cases = [
            (r#"{"op":"copy","from":"/text","path":"/b"}"#, "no such operation"),
            (r#"{"op":"add","path":"text","value":1}"#, "does not start with"),
            (r#"{"op":"replace","path":"/list/1","value":1}"#, r#"nothing at "1""#),
            (r#"{"op":"replace","path":"/no/key","value":1}"#, r#"nothing at "no""#),
            (r#"{"op":"add","path":"/list/3","value":1}"#, "past the end"),
            (r#"{"op":"add","path":"/new/0/x","value":1}"#, r#"nothing at "0""#),
            (r#"{"op":"add","path":"/bytes/x","value":1}"#, "neither an object"),
            (r#"{"op":"remove","path":""}"#, "cannot be removed"),
            (r#"{"op":"move","from":"/list","path":"/list/0"}"#, "into itself"),
            (r#"{"op":"splice","path":"/list","index":0,"remove":-1,"add":[]}"#, "not a count"),
            (r#"{"op":"append","path":"/text","values":[1]}"#, "not an array"),
            (r#"{"op":"increment","path":"/text","by":1}"#, "not a number"),
            (r#"{"op":"increment","path":"/n","by":0}"#, "other than 0"),
        ];
        for (operation, want) in cases {
            let error = format!("{:#}", patched(document, operation).unwrap_err());
            assert!(
                error.starts_with("patch operation 0 (") && error.contains(want),
                "{error}"
            );
        }
    }

    #[test]
    fn patches_cannot_nest_a_document_past_the_limit() {
        let operation = format!(
            r#"{{"op":"add","path":"{}","value":[[]]}}"#,
            "/a".repeat(MAX_DEPTH - 1)
        );
        assert!(format!("{:#}", patched("{}", &operation).unwrap_err()).ends_with("levels deep"));
    }
}
