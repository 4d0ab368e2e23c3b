//! Answers repeat one another, so an export keeps each long text and each repeated part once.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

use crate::export::Privacy;
use crate::model::Key;

/// A shorter value costs less than a reference to it.
const SHARED_FROM: usize = 24;
/// Fields that hold recorded JSON. It is redacted whole, since a key may show its value to be a secret.
const RECORDED: [&str; 5] = ["input", "parameters", "record", "state", "value"];

/// In a packed value a string is `'` and its text, or else the number of an item of the pool.
pub(super) struct Pool<'a> {
    pub privacy: &'a mut Privacy,
    /// Each as JSON.
    items: IndexSet<String, FxBuildHasher>,
    redacted: FxHashMap<Key, Value>,
}

impl<'a> Pool<'a> {
    pub fn new(privacy: &'a mut Privacy) -> Self {
        Self {
            privacy,
            items: IndexSet::default(),
            redacted: FxHashMap::default(),
        }
    }

    /// Redacts a value, and leaves its parts in the pool.
    pub fn pack(&mut self, value: Value) -> Value {
        let is_image = value.get("mediaType").is_some();
        match value {
            Value::Object(fields) if !is_image => {
                let field = |(key, field): (String, Value)| {
                    let packed = if RECORDED.contains(&key.as_str()) {
                        self.redact(field)
                    } else {
                        self.pack(field)
                    };
                    (key, self.share(packed))
                };
                fields.into_iter().map(field).collect()
            }
            Value::Array(items) => {
                let item = |item| {
                    let packed = self.pack(item);
                    self.share(packed)
                };
                items.into_iter().map(item).collect()
            }
            Value::Object(_) | Value::String(_) => self.redact(value),
            plain => plain,
        }
    }

    fn redact(&mut self, mut value: Value) -> Value {
        let key = Key::of(value.to_string());
        if let Some(known) = self.redacted.get(&key) {
            return known.clone();
        }
        self.privacy.clean(&mut value);
        let packed = self.store(value);
        self.redacted.insert(key, packed.clone());
        packed
    }

    fn store(&mut self, value: Value) -> Value {
        let packed = match value {
            Value::Object(fields) => {
                (fields.into_iter().map(|(key, it)| (key, self.store(it)))).collect()
            }
            Value::Array(items) => items.into_iter().map(|item| self.store(item)).collect(),
            Value::String(text) => format!("'{text}").into(),
            plain => plain,
        };
        self.share(packed)
    }

    pub fn share(&mut self, packed: Value) -> Value {
        let json = packed.to_string();
        if json.len() < SHARED_FROM {
            return packed;
        }
        self.items.insert_full(json).0.to_string().into()
    }

    pub fn into_json(self) -> String {
        format!("[{}]", Vec::from_iter(self.items).join(","))
    }
}
