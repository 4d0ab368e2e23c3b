//! What LangGraph serialised, as plain JSON. An object is its fields: no class is looked up and nothing is run.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

/// Levels of nesting. A record with more could not be parsed again.
const MAX_DEPTH: usize = 100;

/// What cannot be read as data, a pickle above all, is kept in Base64.
pub fn to_json(kind: &str, bytes: &[u8]) -> Value {
    let read = match kind {
        _ if bytes.is_empty() => Some(Value::Null),
        "msgpack" => unpack(bytes, MAX_DEPTH),
        "json" => serde_json::from_slice(bytes).ok().map(without_constructors),
        _ => None,
    };
    read.unwrap_or_else(|| BASE64_STANDARD.encode(bytes).into())
}

fn unpack(mut bytes: &[u8], depth: usize) -> Option<Value> {
    // The library counts two levels for each.
    plain(
        rmpv::decode::read_value_with_max_depth(&mut bytes, 2 * depth).ok()?,
        depth,
    )
}

fn plain(packed: rmpv::Value, depth: usize) -> Option<Value> {
    use rmpv::Value as Packed;
    let below = depth.checked_sub(1)?;
    Some(match packed {
        Packed::Nil => Value::Null,
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(number) => number
            .as_i64()
            .map_or_else(|| number.as_u64().into(), Value::from),
        Packed::F32(number) => number.into(),
        Packed::F64(number) => number.into(),
        Packed::String(text) => String::from_utf8_lossy(text.as_bytes()).into(),
        Packed::Binary(bytes) => BASE64_STANDARD.encode(bytes).into(),
        Packed::Array(items) => items
            .into_iter()
            .map(|item| plain(item, below))
            .collect::<Option<_>>()?,
        Packed::Map(fields) => {
            let field = |(key, value): (Packed, Packed)| {
                Some((
                    key.as_str().map_or_else(|| key.to_string(), str::to_owned),
                    plain(value, below)?,
                ))
            };
            fields
                .into_iter()
                .map(field)
                .collect::<Option<Map<_, _>>>()?
                .into()
        }
        // An object is `[module, class, its fields or arguments, ...]`.
        Packed::Ext(_, bytes) => match unpack(&bytes, below) {
            Some(mut object) if object[1].is_string() => object.get_mut(2).map(Value::take)?,
            other => other.unwrap_or_else(|| BASE64_STANDARD.encode(bytes).into()),
        },
    })
}

/// The JavaScript library, like early versions of Python's, writes an object as `{lc, id, kwargs}`.
fn without_constructors(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_constructors).collect(),
        Value::Object(mut object)
            if object.contains_key("lc") && object.get("kwargs").is_some_and(Value::is_object) =>
        {
            let mut fields = without_constructors(object["kwargs"].take());
            let class = object
                .get("id")
                .and_then(|path| path.as_array()?.last()?.as_str());
            let role =
                class.and_then(|class| class.trim_end_matches("Chunk").strip_suffix("Message"));
            if let Some((fields, role)) = fields.as_object_mut().zip(role) {
                fields.insert("type".to_owned(), role.to_lowercase().into());
            }
            fields
        }
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (key, without_constructors(value)))
            .collect(),
        other => other,
    }
}
