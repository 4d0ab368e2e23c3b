//! The values that Fabric stores: JSON as JavaScript sees it, and what JSON cannot say.

mod array;
mod codec;
mod hash;
mod object;
mod parse;
#[cfg(test)]
mod tests;
mod text;
mod write;

use std::borrow::Cow;

pub use array::Array;
pub use object::Object;
pub use text::Text;
pub use write::{bigint_digits, number_text};

/// How deep a value may nest. Everything that walks a value recurses, so the parser, patches and
/// link resolution all refuse to go further. Real documents stay under a few dozen levels.
pub const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    /// Minimal big-endian two's complement.
    BigInt(Vec<u8>),
    String(Text),
    Symbol(Text),
    Array(Array),
    Object(Object),
    /// A `Link@1` or an opaque value such as `Bytes@1`. No path enters it.
    Tagged(Box<Tagged>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tagged {
    /// `Name@N`, without the leading slash.
    pub tag: String,
    pub state: Value,
}

impl Value {
    pub fn object<const N: usize>(members: [(&str, Value); N]) -> Self {
        Self::Object(
            members
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        )
    }

    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text()?.as_str()
    }

    /// A number that is a whole, non-negative and exact.
    pub fn as_count(&self) -> Option<usize> {
        match *self {
            Self::Number(number) if number >= 0.0 && number.fract() == 0.0 => Some(number as usize),
            _ => None,
        }
    }

    /// An object's member or an array's element.
    pub fn get(&self, segment: impl AsRef<[u8]>) -> Option<&Value> {
        match self {
            Self::Object(object) => object.get(segment),
            Self::Array(array) => array.get(index(segment.as_ref())?),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, segment: impl AsRef<[u8]>) -> Option<&mut Value> {
        match self {
            Self::Object(object) => object.get_mut(segment),
            Self::Array(array) => array.get_mut(index(segment.as_ref())?),
            _ => None,
        }
    }

    /// The string under `key`.
    pub fn str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// The value at `path`, links not followed. As in JavaScript, a string has a `length` and indexes.
    pub fn select(&self, path: &[String]) -> Option<Cow<'_, Value>> {
        let mut found = Cow::Borrowed(self);
        for segment in path {
            found = match (&found, found.as_text()) {
                (_, Some(text)) if segment == "length" => Cow::Owned(text.units().count().into()),
                (_, Some(text)) => {
                    let unit = text.units().nth(index(segment.as_bytes())?)?;
                    Cow::Owned(Self::String(Text::from_units([unit])))
                }
                (Cow::Borrowed(parent), None) => Cow::Borrowed(parent.get(segment)?),
                (Cow::Owned(_), None) => return None,
            };
        }
        Some(found)
    }

    /// The members of an object or the elements of an array.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        let members = self.as_object().into_iter().flat_map(Object::iter);
        let elements = self.as_array().into_iter().flat_map(Array::iter);
        members
            .map(|(_, value)| value)
            .chain(elements.map(|(_, value)| value))
    }

    /// How many containers deep the value goes; 0 for a scalar.
    pub fn depth(&self) -> usize {
        match self {
            Self::Array(_) | Self::Object(_) => {
                let mut deepest = 0;
                for child in self.children() {
                    deepest = deepest.max(child.depth());
                }
                deepest + 1
            }
            Self::Tagged(tagged) => tagged.state.depth() + 1,
            _ => 0,
        }
    }
}

/// Deep equality: key order is ignored, NaN equals itself and 0 differs from -0.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined) | (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => {
                a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
            }
            (Self::BigInt(a), Self::BigInt(b)) => a == b,
            (Self::String(a), Self::String(b)) | (Self::Symbol(a), Self::Symbol(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Tagged(a), Self::Tagged(b)) => a == b,
            _ => false,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

/// The array index that a key or path segment spells: digits with no leading zero, within JavaScript's range.
pub fn index(segment: &[u8]) -> Option<usize> {
    if !matches!(segment, [b'0'] | [b'1'..=b'9', ..]) {
        return None;
    }
    let index: usize = str::from_utf8(segment).ok()?.parse().ok()?;
    (index < Array::MAX_LEN).then_some(index)
}
