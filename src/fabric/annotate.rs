//! Values as `cf inspect` shows them: annotated so that JSON can say them, or summed up in a line.

use super::links::Link;
use super::value::{Object, Text, Value, bigint_digits, number_text};

/// A link's schema is summarised beyond this many bytes of JSON.
const LONGEST_SCHEMA: usize = 200;

/// How many levels below a value are shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Levels(u8),
    Full,
}

impl Depth {
    pub const VALUE_LEVELS: usize = 8;
    pub const VALUE: Self = Self::Levels(Self::VALUE_LEVELS as _);
    pub const CHANGE: Self = Self::Levels(32);
}

/// The cases that an annotation and a summary tell apart beyond a value's type.
enum Special<'a> {
    Link(Link<'a>),
    Stream,
    Reference(&'a Text),
}

fn special(value: &Value) -> Option<Special<'_>> {
    if let Some(link) = Link::of(value) {
        return Some(Special::Link(link));
    }
    let object = value.as_object()?;
    if object.get("$stream") == Some(&Value::Bool(true)) {
        return Some(Special::Stream);
    }
    object
        .get("/")
        .filter(|_| object.len() == 1)?
        .as_text()
        .map(Special::Reference)
}

impl Value {
    /// As `value-at --full-depth` prints it.
    pub fn annotated(&self) -> Self {
        annotate(self, Depth::Full)
    }
}

/// Rewrites the value in JSON's terms. NaN, the infinities and -0 stay until it is written.
pub fn annotate(value: &Value, depth: Depth) -> Value {
    let child = |value| match depth {
        Depth::Full => annotate(value, depth),
        Depth::Levels(0) => "…".into(),
        Depth::Levels(levels) => annotate(value, Depth::Levels(levels - 1)),
    };
    match (special(value), value) {
        (None, Value::Object(object)) => Value::Object(
            object
                .iter()
                .map(|(key, member)| (key.clone(), child(member)))
                .collect(),
        ),
        (None, Value::Array(array)) if array.has_holes() => {
            let entries = array
                .iter()
                .map(|(index, element)| (index.to_string().as_str().into(), child(element)));
            sparse(array.len(), entries.collect())
        }
        (None, Value::Array(array)) => {
            Value::Array(array.iter().map(|(_, element)| child(element)).collect())
        }
        (special, value) => annotate_leaf(special, value, depth),
    }
}

fn sparse(length: usize, entries: Object) -> Value {
    Value::object([(
        "$sparseArray",
        Value::object([
            ("length", length.into()),
            ("entries", Value::Object(entries)),
        ]),
    )])
}

fn annotate_leaf(special: Option<Special<'_>>, value: &Value, depth: Depth) -> Value {
    let (key, content) = match (special, value) {
        (Some(Special::Link(link)), _) => ("$link", annotate_link(link, depth)),
        (Some(Special::Stream), _) => return "$stream".into(),
        (Some(Special::Reference(id)), _) => ("$ref", Value::String(id.clone())),
        (None, Value::Undefined) => ("$undefined", Value::Bool(true)),
        (None, Value::BigInt(bytes)) => ("$bigint", bigint_digits(bytes).as_str().into()),
        (None, Value::Symbol(_)) => return summary(value).as_str().into(),
        (None, Value::Tagged(_)) => ("$fabric", summary(value).as_str().into()),
        (None, scalar) => return scalar.clone(),
    };
    Value::object([(key, content)])
}

/// What goes under `$link`.
pub fn annotate_link(link: Link<'_>, depth: Depth) -> Value {
    let mut out = Object::default();
    if let Some(id) = link.id() {
        out.insert("id".into(), id.into());
    }
    if link.path().next().is_some() {
        out.insert(
            "path".into(),
            Value::Array(link.path().map(Value::String).collect()),
        );
    }
    for (key, text) in [("space", link.space()), ("scope", link.scope())] {
        if let Some(text) = text {
            out.insert(key.into(), text.into());
        }
    }
    if let Some(schema) = link.schema() {
        match schema_summary(schema, depth) {
            Some(summary) => out.insert("$schemaSummary".into(), summary),
            None => out.insert("schema".into(), annotate(schema, Depth::Full)),
        }
    }
    Value::Object(out)
}

fn schema_summary(schema: &Value, depth: Depth) -> Option<Value> {
    let bytes = (depth != Depth::Full)
        .then(|| schema.to_string().len())
        .filter(|&bytes| bytes > LONGEST_SCHEMA)?;
    let keys = schema
        .as_object()
        .map(|object| Value::Array(object.keys().cloned().map(Value::String).collect()));
    let digest: String = schema.hash().chars().take(12).collect();
    Some(Value::object([
        ("keys", keys.unwrap_or_default()),
        ("bytes", bytes.into()),
        ("digest", digest.as_str().into()),
    ]))
}

/// The name of the value's kind, for telling apart two values that annotate alike.
pub fn kind(value: &Value) -> &'static str {
    match (special(value), value) {
        (Some(Special::Link(_)), _) => "link",
        (Some(Special::Stream), _) => "stream",
        (Some(Special::Reference(_)), _) => "reference",
        (None, Value::Undefined) => "undefined",
        (None, Value::Null) => "null",
        (None, Value::Bool(_)) => "boolean",
        (None, Value::Number(_)) => "number",
        (None, Value::BigInt(_)) => "bigint",
        (None, Value::String(_)) => "string",
        (None, Value::Symbol(_)) => "symbol",
        (None, Value::Array(_)) => "array",
        (None, Value::Object(_)) => "object",
        (None, Value::Tagged(_)) => "fabric",
    }
}

pub fn summary(value: &Value) -> String {
    match (special(value), value) {
        (Some(Special::Link(link)), _) => link_summary(link),
        (Some(Special::Stream), _) => "⊙ stream".into(),
        (Some(Special::Reference(id)), _) => format!("#{}", short_id(&id.lossy())),
        (None, Value::Object(object)) => {
            let keys: Vec<_> = object
                .keys()
                .map(|key| {
                    if is_safe(key) {
                        key.to_string()
                    } else {
                        quoted(key)
                    }
                })
                .collect();
            format!("{{{}}}", keys.join(", "))
        }
        (None, Value::Array(array)) => format!("[{}]", array.len()),
        (None, Value::String(text)) if text.units().nth(40).is_some() => quoted(&Text::from_units(
            text.units().take(37).chain("…".encode_utf16()),
        )),
        (None, Value::String(text)) => quoted(text),
        (None, Value::BigInt(bytes)) => bigint_digits(bytes) + "n",
        (None, Value::Symbol(name)) => format!("Symbol({name})"),
        (None, Value::Tagged(tagged)) => {
            format!("/{}(...)", tagged.tag.split('@').next().unwrap_or_default())
        }
        (None, Value::Number(number)) => number_text(*number),
        (None, Value::Undefined) => "undefined".into(),
        (None, Value::Null | Value::Bool(_)) => value.to_string(),
    }
}

fn link_summary(link: Link<'_>) -> String {
    let id = link.id().map_or("?".into(), short_id);
    let path: String = if link.path().all(|segment| is_safe(&segment)) {
        link.path().map(|segment| format!("/{segment}")).collect()
    } else {
        format!(
            "[{}]",
            link.path()
                .map(|segment| quoted(&segment))
                .collect::<Vec<_>>()
                .join(",")
        )
    };
    let space = link.space().map(|did| {
        format!(
            " @{}",
            shorten(did.strip_prefix("did:key:").unwrap_or(did), 12, 6)
        )
    });
    format!(
        "🔗 {id}{path}{}{}",
        space.unwrap_or_default(),
        if link.schema().is_some() {
            " +schema"
        } else {
            ""
        }
    )
}

fn short_id(id: &str) -> String {
    match id.strip_prefix("computed:") {
        Some(rest) => format!("computed:{}", shorten(rest, 14, 8)),
        None => shorten(id.strip_prefix("of:").unwrap_or(id), 14, 8),
    }
}

/// Text of more than `longest` UTF-16 units keeps its first `head` and its last four.
fn shorten(text: &str, longest: usize, head: usize) -> String {
    let units: Vec<_> = text.encode_utf16().collect();
    match (units.get(..head), units.last_chunk::<4>()) {
        (Some(head), Some(tail)) if units.len() > longest => {
            format!(
                "{}…{}",
                String::from_utf16_lossy(head),
                String::from_utf16_lossy(tail)
            )
        }
        _ => text.into(),
    }
}

fn is_safe(text: &Text) -> bool {
    let bytes = text.as_ref();
    !bytes.is_empty()
        && bytes
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_$@.:%+~-".contains(byte))
}

/// As a JSON string in which invisible characters show.
fn quoted(text: &Text) -> String {
    text.quoted(|char| {
        matches!(u32::from(char), 0x7f..=0x9f | 0xad | 0x61c | 0x180e | 0x200b..=0x200f | 0x2028..=0x202e | 0x2060..=0x206f | 0xfeff)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fabric::fixture::{link, value};

    #[test]
    fn each_kind_has_an_annotation_and_a_summary() {
        let full_link = link(
            r#""id":"of:fid1:0123456789abcdef","path":["a","0"],"space":"did:key:z0123456789abcd","scope":"","schema":true,"x":1"#,
        );
        #[rustfmt::skip]
        let cases = [
            (r#"{"/Undefined@1":null}"#, r#"{"$undefined":true}"#, "undefined"),
            (r#"{"/BigInt@1":"9A"}"#, r#"{"$bigint":"-12"}"#, "-12n"),
            (r#"{"/Symbol@1":"s"}"#, r#""Symbol(s)""#, "Symbol(s)"),
            (r#"{"/SpecialNumber@1":"-Infinity"}"#, "null", "-Infinity"),
            (r#"{"/SpecialNumber@1":"-0"}"#, "0", "0"),
            (r#"{"/Bytes@1":"AQ"}"#, r#"{"$fabric":"/Bytes(...)"}"#, "/Bytes(...)"),
            (r#"[{"/hole":2},1]"#, r#"{"$sparseArray":{"length":3,"entries":{"2":1}}}"#, "[3]"),
            (r#"{"$stream":true,"a":1}"#, r#""$stream""#, "⊙ stream"),
            (r#"{"/quote":{"/":"of:x"}}"#, r#"{"$ref":"of:x"}"#, "#x"),
            (r#"{"b":1,"x y":2,"3":3}"#, r#"{"3":3,"b":1,"x y":2}"#, r#"{3, b, "x y"}"#),
            (r#"{"/Link@1":{"path":["a b"]}}"#, r#"{"$link":{"path":["a b"]}}"#, r#"🔗 ?["a b"]"#),
            (&full_link, r#"{"$link":{"id":"of:fid1:0123456789abcdef","path":["a","0"],"space":"did:key:z0123456789abcd","schema":true}}"#,
                "🔗 fid1:012…cdef/a/0 @z01234…abcd +schema"),
        ];
        for (stored, annotated, summed_up) in cases {
            assert_eq!(
                annotate(&value(stored), Depth::VALUE).to_string(),
                annotated
            );
            assert_eq!(summary(&value(stored)), summed_up);
        }
    }

    #[test]
    fn a_summary_cuts_by_utf16_units_and_shows_what_is_invisible() {
        let text = format!("\u{202e}{}😀 and more", "x".repeat(35));
        assert_eq!(
            summary(&text.as_str().into()),
            format!(r#""\u202e{}\ud83d…""#, "x".repeat(35))
        );
    }

    #[test]
    fn a_finite_depth_cuts_levels_and_summarises_long_schemas() {
        assert_eq!(
            annotate(&value("[[[1]],2]"), Depth::Levels(1)).to_string(),
            r#"[["…"],2]"#
        );
        let with_schema = |length| {
            value(&link(&format!(
                r#""schema":{{"d":"{}"}}"#,
                "x".repeat(length)
            )))
        };
        assert!(
            annotate(&with_schema(192), Depth::VALUE)
                .to_string()
                .contains(r#""schema""#)
        );
        assert!(
            annotate(&with_schema(193), Depth::Full)
                .to_string()
                .contains(r#""schema""#)
        );
        let summarised = annotate(&with_schema(193), Depth::VALUE).to_string();
        assert!(
            summarised
                .starts_with(r#"{"$link":{"$schemaSummary":{"keys":["d"],"bytes":201,"digest":""#)
        );
    }
}
