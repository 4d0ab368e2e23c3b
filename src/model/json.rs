use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// JSON kept as the text that was recorded, so that loading builds no tree and numbers keep their digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(String);

impl Json {
    pub fn of(value: &impl Serialize) -> Self {
        serde_json::to_string(value).map_or_else(|_| Self::default(), Self)
    }

    /// Text that should be JSON, such as a model's arguments. If it is not, it becomes a JSON string.
    pub fn from_text(text: &str) -> Self {
        serde_json::from_str::<&RawValue>(text).map_or_else(|_| Self::of(&text), Self::from)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }

    /// The tree. Text nested too deeply to parse becomes a string.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_else(|_| Value::String(self.0.clone()))
    }

    /// Arguments for a reader: each by its name, with text of several lines as it would be read.
    pub fn readable(&self) -> String {
        let shown = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let field = |(name, value): (&String, &Value)| match shown(value) {
            text if text.contains('\n') => format!(
                "{name}:\n{}",
                text.lines()
                    .map(|line| format!("    {line}\n"))
                    .collect::<String>()
            ),
            text => format!("{name}: {text}\n"),
        };
        match self.to_value() {
            Value::Object(fields) => fields.iter().map(field).collect(),
            other => shown(&other),
        }
    }

    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_str(&self.0).ok()
    }
}

impl Default for Json {
    fn default() -> Self {
        Self("null".to_owned())
    }
}

impl From<&RawValue> for Json {
    fn from(raw: &RawValue) -> Self {
        Self(raw.get().to_owned())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.to_value().serialize(serializer)
        } else {
            serializer.serialize_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Box::<RawValue>::deserialize(deserializer).map(|raw| Self(Box::<str>::from(raw).into()))
        } else {
            String::deserialize(deserializer).map(Self)
        }
    }
}
