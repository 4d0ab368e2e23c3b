//! The two stored encodings: plain JSON, and `fvj1:` JSON, in which an object whose one key starts with `/` is a tag.

use std::mem::take;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::{Array, Object, Tagged, Value};

impl Value {
    /// Reads the text of a `data` or `value` column.
    pub fn decode(stored: &[u8]) -> Result<Self> {
        let stored = simdutf8::compat::from_utf8(stored).context("not UTF-8")?;
        let Some(json) = stored.strip_prefix("fvj1:") else {
            return Self::parse(stored);
        };
        let mut value = Self::parse(json)?;
        unescape(&mut value)?;
        Ok(value)
    }

    /// The bytes that a string of unpadded base64url spells.
    pub(super) fn base64(&self) -> Option<Vec<u8>> {
        BASE64_URL_SAFE_NO_PAD.decode(self.as_text()?).ok()
    }
}

fn unescape(value: &mut Value) -> Result<()> {
    match value {
        Value::Array(array) => unescape_elements(array),
        Value::Object(object) => match take_tag(object)? {
            None => unescape_members(object),
            Some((tag, mut state)) => {
                match (tag.as_str(), &mut state) {
                    ("quote", _) => {}
                    ("object", Value::Object(object)) => unescape_members(object)?,
                    (_, state) => unescape(state)?,
                }
                *value = untag(tag, state)?;
                Ok(())
            }
        },
        _ => Ok(()),
    }
}

fn unescape_elements(array: &mut Array) -> Result<()> {
    for mut element in take(array).into_values() {
        match element
            .as_object()
            .filter(|object| object.len() == 1)
            .and_then(|object| object.get("/hole"))
        {
            Some(count) => {
                let count = count.as_count().filter(|&count| count > 0);
                array.push_holes(count.context("`/hole` needs a count of at least 1")?)?;
            }
            None => {
                unescape(&mut element)?;
                array.push(element);
            }
        }
    }
    Ok(())
}

fn unescape_members(object: &mut Object) -> Result<()> {
    for (key, value) in object.iter_mut() {
        ensure!(
            !matches!(key.as_ref(), b"constructor" | b"__proto__"),
            "the key {key:?} is reserved"
        );
        unescape(value)?;
    }
    Ok(())
}

/// The tag and state of an object that is one.
fn take_tag(object: &mut Object) -> Result<Option<(String, Value)>> {
    let alone = object.len() == 1;
    let Some((key, state)) = object
        .iter_mut()
        .find(|(key, _)| key.as_ref().starts_with(b"/"))
    else {
        return Ok(None);
    };
    ensure!(
        alone,
        "the key {key:?} stands beside other keys without an escape"
    );
    Ok(Some((key.lossy().chars().skip(1).collect(), take(state))))
}

fn untag(tag: String, state: Value) -> Result<Value> {
    let is_text = |key| state.get(key).and_then(Value::as_text).is_some();
    let sound = match (tag.as_str(), &state) {
        ("quote", _) | ("object", Value::Object(_)) => return Ok(state),
        ("Undefined@1", Value::Null) => return Ok(Value::Undefined),
        ("Symbol@1", Value::String(name)) => return Ok(Value::Symbol(name.clone())),
        ("SpecialNumber@1", _) => match state.as_str() {
            Some("-0") => return Ok(Value::Number(-0.0)),
            Some("NaN") => return Ok(Value::Number(f64::NAN)),
            Some("+Infinity") => return Ok(Value::Number(f64::INFINITY)),
            Some("-Infinity") => return Ok(Value::Number(f64::NEG_INFINITY)),
            _ => false,
        },
        ("BigInt@1", _) => match state.base64() {
            Some(bytes) if !bytes.is_empty() => return Ok(Value::BigInt(minimal(&bytes).to_vec())),
            _ => false,
        },
        ("object" | "Undefined@1" | "Symbol@1", _) => false,
        ("Bytes@1" | "EpochNsec@1" | "EpochDay@1", _) => state.base64().is_some(),
        ("Link@1" | "Error@1" | "RegExp@1", _) => state.as_object().is_some(),
        ("Hash@1", _) => is_text("tag") && is_text("hash"),
        _ if is_tag(&tag) => true,
        _ => bail!("{:?} is not a tag", format!("/{tag}")),
    };
    ensure!(sound, "`/{tag}` holds a state of the wrong kind");
    Ok(Value::Tagged(Box::new(Tagged { tag, state })))
}

/// `[A-Z][A-Za-z0-9]*@[1-9][0-9]*`
fn is_tag(tag: &str) -> bool {
    tag.split_once('@').is_some_and(|(name, version)| {
        name.starts_with(|char: char| char.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && version.starts_with(|char| matches!(char, '1'..='9'))
            && version.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// Two's complement without redundant sign bytes.
fn minimal(mut bytes: &[u8]) -> &[u8] {
    while let ([0x00, 0x00..=0x7f, ..] | [0xff, 0x80..=0xff, ..], [_, rest @ ..]) = (bytes, bytes) {
        bytes = rest;
    }
    bytes
}
