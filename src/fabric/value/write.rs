//! `JSON.stringify`, and numbers as JavaScript prints them.

use std::fmt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::value::RawValue;

use super::{Array, Object, Text, Value};

/// Writes JSON for serde_json. Undefined members are left out, and undefined elements, NaN and the
/// infinities become null. What JavaScript could not write at all keeps its stored tag.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Undefined | Self::Null => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(*flag),
            Self::Number(number) if !number.is_finite() => out.serialize_unit(),
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                out.serialize_i64(*number as i64)
            }
            Self::Number(number) => raw(number_text(*number), out),
            Self::String(text) => text.serialize(out),
            Self::Array(array) => array.serialize(out),
            Self::Object(object) => object.serialize(out),
            Self::BigInt(bytes) => {
                out.collect_map([("/BigInt@1", BASE64_URL_SAFE_NO_PAD.encode(bytes))])
            }
            Self::Symbol(name) => out.collect_map([("/Symbol@1", name)]),
            Self::Tagged(tagged) => out.collect_map([(format!("/{}", tagged.tag), &tagged.state)]),
        }
    }
}

fn raw<S: Serializer>(json: String, out: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(json)
        .map_err(S::Error::custom)?
        .serialize(out)
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.as_str() {
            Some(text) => out.serialize_str(text),
            None => raw(self.quoted(|_| false), out),
        }
    }
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut out = out.serialize_seq(None)?;
        let mut next = 0;
        for (index, element) in self.iter() {
            write_holes(index - next, &mut out)?;
            out.serialize_element(element)?;
            next = index + 1;
        }
        write_holes(self.len() - next, &mut out)?;
        out.end()
    }
}

fn write_holes<S: SerializeSeq>(count: usize, out: &mut S) -> Result<(), S::Error> {
    if count == 0 {
        Ok(())
    } else {
        out.serialize_element(&Value::object([("/hole", count.into())]))
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let members = self
            .iter()
            .filter(|(_, value)| !matches!(value, Value::Undefined));
        if self.keys().any(|key| key.as_str().is_none()) {
            // serde_json takes no raw text for a key.
            let members: Vec<_> = members
                .map(|(key, value)| format!("{key:?}:{value}"))
                .collect();
            return raw(format!("{{{}}}", members.join(",")), out);
        }
        let mut out = out.serialize_map(None)?;
        for (key, value) in members {
            out.serialize_entry(key, value)?;
        }
        out.end()
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Value {
    /// The value for code outside Fabric, whose strings have U+FFFD for a lone surrogate.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::String(text) => text.lossy().into(),
            Self::Array(_) => self.children().map(Self::to_json).collect(),
            Self::Object(object) => {
                let members = object
                    .iter()
                    .filter(|(_, value)| !matches!(value, Self::Undefined));
                members
                    .map(|(key, value)| (key.lossy(), value.to_json()))
                    .collect()
            }
            other => serde_json::to_value(other).unwrap_or_default(),
        }
    }
}

/// `String(number)`.
pub fn number_text(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        f64::INFINITY => if number < 0.0 {
            "-Infinity"
        } else {
            "Infinity"
        }
        .into(),
        ..1e-6 => format!("{number:e}"),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        _ => number.to_string(),
    }
}

/// The decimal digits of a big-endian two's complement integer.
pub fn bigint_digits(bytes: &[u8]) -> String {
    const LIMB: u64 = 1_000_000_000_000_000;
    fn multiply_add(limbs: &mut Vec<u64>, factor: u64, mut carry: u64) {
        for limb in limbs.iter_mut() {
            let product = *limb * factor + carry;
            (*limb, carry) = (product % LIMB, product / LIMB);
        }
        if carry > 0 {
            limbs.push(carry);
        }
    }

    let negative = bytes.first().is_some_and(|byte| byte & 0x80 != 0);
    let mut limbs = Vec::new();
    for &byte in bytes {
        multiply_add(
            &mut limbs,
            256,
            u64::from(if negative { !byte } else { byte }),
        );
    }
    multiply_add(&mut limbs, 1, u64::from(negative));
    let leading = format!(
        "{}{}",
        if negative { "-" } else { "" },
        limbs.pop().unwrap_or(0)
    );
    limbs
        .iter()
        .rev()
        .fold(leading, |digits, limb| digits + &format!("{limb:015}"))
}
