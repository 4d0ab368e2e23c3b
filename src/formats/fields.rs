//! JSON fields that borrow from their record and forgive it: a field of an unexpected type is absent,
//! and costs nothing else.
//!
//! Use the wrappers in `#[serde(default)]` structs, marked `#[serde(borrow)]`, to read a known shape in
//! one pass, and [`Fields`] to look into an object whose keys vary.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::{Json, Time};

/// A string.
#[derive(Clone, Debug, Default)]
pub struct Str<'a>(pub Option<Cow<'a, str>>);

impl Str<'_> {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// Empty if absent, which suits a `match`.
    pub fn as_str(&self) -> &str {
        self.get().unwrap_or_default()
    }

    pub fn owned(&self) -> Option<String> {
        self.get().map(str::to_owned)
    }

    /// Moves the text out, without a copy if it had escapes.
    pub fn take(&mut self) -> Option<String> {
        self.0.take().map(Cow::into_owned)
    }
}

/// An object, read as `T`.
#[derive(Clone, Debug)]
pub struct Object<T>(pub Option<T>);

/// An array. Give it elements that forgive too, such as `Object<T>` or `Raw`.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

/// A message's content: a string, or an array of objects, or one object.
#[derive(Clone, Debug, Default)]
pub enum Content<'a, T> {
    #[default]
    Absent,
    Text(Cow<'a, str>),
    Blocks(Vec<T>),
}

/// Any value, skipped now and read on demand. Numbers and booleans are read through this.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raw<'a>(pub Option<&'a RawValue>);

impl<'a> Raw<'a> {
    /// The JSON text; empty if absent or null.
    pub fn source(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    pub fn json(self) -> Json {
        self.0.map(Json::from).unwrap_or_default()
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        self.source()
            .starts_with('"')
            .then(|| self.parse::<Str>())??
            .0
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    /// An identifier, which some write as a string and some as a number.
    pub fn id(self) -> Option<String> {
        self.string()
            .or_else(|| self.number().map(|_| self.source().to_owned()))
    }

    pub fn flag(self) -> Option<bool> {
        self.source().parse().ok()
    }

    pub fn is_true(self) -> bool {
        self.source() == "true"
    }

    /// A finite number, quoted or not.
    pub fn number(self) -> Option<f64> {
        let number: f64 = self.source().trim_matches('"').parse().ok()?;
        number.is_finite().then_some(number)
    }

    /// A number without its fraction.
    pub fn integer(self) -> Option<i64> {
        let exact = self.source().trim_matches('"').parse().ok();
        exact.or_else(|| self.number().map(|number| number as i64))
    }

    pub fn count(self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// RFC 3339, or milliseconds since 1970.
    pub fn time(self) -> Option<Time> {
        match self.text() {
            Some(text) => Time::parse(&text),
            None => Time::from_millis(self.integer()?),
        }
    }

    /// Empty unless this is an object.
    pub fn fields(self) -> Fields<'a> {
        self.parse().unwrap_or_default()
    }

    /// Empty unless this is an array.
    pub fn items(self) -> Vec<Self> {
        self.parse::<List<Self>>().unwrap_or_default().0
    }

    /// The items, parsed one at a time: a whole tree takes ten times the memory of its text.
    pub fn values(self) -> impl Iterator<Item = Value> + use<'a> {
        self.items().into_iter().map(Self::value)
    }

    pub fn value(self) -> Value {
        self.parse().unwrap_or_default()
    }
}

/// One level of an object.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

impl<'a> Fields<'a> {
    /// Empty unless the text is a JSON object.
    pub fn of(json: &'a str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> Raw<'a> {
        let found = self.0.iter().rfind(|(name, _)| name == key);
        found.map(|&(_, value)| value).unwrap_or_default()
    }

    /// The first of these keys that has a value.
    pub fn any(&self, keys: &[&str]) -> Raw<'a> {
        let mut values = keys.iter().map(|key| self.get(key));
        values.find(|value| value.is_present()).unwrap_or_default()
    }

    /// Whether the key is there, even as null.
    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(name, _)| name == key)
    }

    /// The object without these keys.
    pub fn parsed_without(&self, keys: &[&str]) -> Map<String, Value> {
        let rest = self.iter().filter(|(name, _)| !keys.contains(name));
        rest.map(|(name, raw)| (name.to_owned(), raw.value()))
            .collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Raw<'a>)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), *value))
    }
}

/// A record that each format in turn is asked about, parsed once for them all.
pub struct Sample<'a> {
    pub text: &'a str,
    fields: Fields<'a>,
}

impl<'a> Sample<'a> {
    pub fn of(text: &'a str) -> Self {
        let fields = Fields::of(text);
        Self { text, fields }
    }

    pub fn all(records: &[&'a str]) -> Vec<Self> {
        records.iter().copied().map(Self::of).collect()
    }
}

impl<'a> Deref for Sample<'a> {
    type Target = Fields<'a>;

    fn deref(&self) -> &Fields<'a> {
        &self.fields
    }
}

impl<T> Default for Object<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for Object<T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.0
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// A type that takes the kinds of JSON value it overrides, and is its default for the rest.
trait Lenient<'de>: Default {
    fn from_text(_: Cow<'de, str>) -> Self {
        Self::default()
    }

    fn from_array<A: SeqAccess<'de>>(array: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(array).map(|_| Self::default())
    }

    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(object).map(|_| Self::default())
    }
}

impl<'de: 'a, 'a> Lenient<'de> for Str<'a> {
    fn from_text(text: Cow<'de, str>) -> Self {
        Self(Some(text))
    }
}

impl<'de, T: Deserialize<'de>> Lenient<'de> for Object<T> {
    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(object)).map(|value| Self(Some(value)))
    }
}

impl<'de, T: Deserialize<'de>> Lenient<'de> for List<T> {
    fn from_array<A: SeqAccess<'de>>(mut array: A) -> Result<Self, A::Error> {
        let items = std::iter::from_fn(|| array.next_element().transpose());
        items.collect::<Result<_, _>>().map(Self)
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Lenient<'de> for Content<'a, T> {
    fn from_text(text: Cow<'de, str>) -> Self {
        Self::Text(text)
    }

    fn from_array<A: SeqAccess<'de>>(mut array: A) -> Result<Self, A::Error> {
        let mut blocks = Vec::with_capacity(1);
        while let Some(Object(block)) = array.next_element()? {
            blocks.extend(block);
        }
        Ok(Self::Blocks(blocks))
    }

    fn from_object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Object::from_object(object).map(|Object(block)| Self::Blocks(Vec::from_iter(block)))
    }
}

impl<'de: 'a, 'a> Lenient<'de> for Fields<'a> {
    fn from_object<A: MapAccess<'de>>(mut object: A) -> Result<Self, A::Error> {
        let mut fields = Vec::with_capacity(8);
        while let Some(Str(key)) = object.next_key()? {
            // To keep its digits, serde_json presents a fraction as an object with this one key.
            if key.as_deref() == Some("$serde_json::private::Number") {
                object.next_value::<IgnoredAny>()?;
            } else {
                fields.push((key.unwrap_or_default(), object.next_value()?));
            }
        }
        Ok(Self(fields))
    }
}

struct Forgiving<T>(PhantomData<T>);

impl<'de, T: Lenient<'de>> Visitor<'de> for Forgiving<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_u64<E: Error>(self, _: u64) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<T, E> {
        Ok(T::from_text(Cow::Borrowed(text)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        Ok(T::from_text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<T, A::Error> {
        T::from_array(array)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<T, A::Error> {
        T::from_object(object)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Forgiving(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Forgiving(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Forgiving(PhantomData))
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Content<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Forgiving(PhantomData))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Fields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Forgiving(PhantomData))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?;
        Ok(Self((raw.get() != "null").then_some(raw)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Row<'a> {
        #[serde(borrow)]
        name: Str<'a>,
        size: Raw<'a>,
        inner: Object<Box<Row<'a>>>,
        content: Content<'a, Row<'a>>,
        extra: Fields<'a>,
        last: Str<'a>,
    }

    #[test]
    fn a_field_of_another_type_costs_only_itself() {
        for odd in ["null", "true", "-1", "1.5", "1e400", "[[1]]", "{\"a\":{}}"] {
            let json = format!(
                r#"{{"name":{odd},"size":{odd},"inner":{odd},"content":{odd},"extra":{odd},"last":"z"}}"#
            );
            let row: Row = serde_json::from_str(&json).unwrap();
            assert_eq!((row.name.get(), row.last.get()), (None, Some("z")), "{odd}");
        }
    }

    #[test]
    fn nested_values_are_borrowed() {
        let json = r#"{"inner":{"name":"a","size":"12"},"content":[1,{"name":"b\n"}]}"#;
        let row: Row = serde_json::from_str(json).unwrap();
        let inner = row.inner.0.unwrap();
        assert!(matches!(inner.name.0, Some(Cow::Borrowed("a"))));
        assert_eq!(inner.size.count(), Some(12));
        assert!(
            matches!(&row.content, Content::Blocks(blocks) if blocks[0].name.as_str() == "b\n")
        );
    }

    #[test]
    fn fields_are_read_on_demand() {
        let fields = Fields::of(r#"{"a":null,"b":7,"c":[{"d":1.9}],"t":1000}"#);
        assert!(fields.has("a"));
        assert_eq!(fields.any(&["a", "b"]).id().as_deref(), Some("7"));
        assert_eq!(
            fields.get("c").items()[0].fields().get("d").count(),
            Some(1)
        );
        assert_eq!(fields.get("t").time(), Time::from_millis(1000));
        assert_eq!(fields.get("b").text(), None);
    }
}
