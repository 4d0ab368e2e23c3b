//! JavaScript objects, whose key order shows in summaries and diffs.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Text, Value, index};

/// Keys that spell an array index come first, ascending; the rest keep the order of their insertion.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object(IndexMap<Text, Value, FxBuildHasher>);

fn rank(key: &Text) -> usize {
    index(key.as_ref()).unwrap_or(usize::MAX)
}

impl Object {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Value)> {
        self.0.iter_mut()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.0.keys()
    }

    /// The member of an object that has exactly one.
    pub fn sole(&self) -> Option<(&Text, &Value)> {
        self.0.first().filter(|_| self.len() == 1)
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<&Value> {
        self.0.get(key.as_ref())
    }

    pub fn get_mut(&mut self, key: impl AsRef<[u8]>) -> Option<&mut Value> {
        self.0.get_mut(key.as_ref())
    }

    /// Overwriting keeps the key's position.
    pub fn insert(&mut self, key: Text, value: Value) {
        match index(key.as_ref()) {
            Some(index) if !self.0.contains_key(&key) => {
                let position = self.0.partition_point(|other, _| rank(other) < index);
                self.0.shift_insert(position, key, value)
            }
            _ => self.0.insert(key, value),
        };
    }

    pub fn remove(&mut self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.0.shift_remove(key.as_ref())
    }
}

/// A repeated key keeps its first position and its last value.
impl FromIterator<(Text, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(members: I) -> Self {
        let mut members: IndexMap<_, _, _> = members.into_iter().collect();
        if !members.keys().map(rank).is_sorted() {
            members.sort_by_cached_key(|key, _| rank(key));
        }
        Self(members)
    }
}
