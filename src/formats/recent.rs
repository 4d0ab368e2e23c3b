//! A map for a reader's state, which must stay small however long the run.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// More than any agent has in flight at once.
const CAPACITY: usize = 128;

/// The entries that were put last. Older ones are forgotten.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recent<K, V>(VecDeque<(K, V)>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<K: PartialEq, V> Recent<K, V> {
    pub fn put(&mut self, key: K, value: V) {
        if self.take(&key).is_none() && self.0.len() == CAPACITY {
            self.0.pop_front();
        }
        self.0.push_back((key, value));
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        let (_, value) = self.0.iter().rfind(|(known, _)| known == key)?;
        Some(value)
    }

    pub fn take(&mut self, key: &K) -> Option<V> {
        let index = self.0.iter().rposition(|(known, _)| known == key)?;
        self.0.remove(index).map(|(_, value)| value)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(K, V)> {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_put_longest_ago_is_forgotten() {
        let mut recent = Recent::default();
        for key in (0..CAPACITY).chain([0, CAPACITY]) {
            recent.put(key, ());
        }
        assert_eq!((recent.get(&0), recent.get(&1)), (Some(&()), None));
    }
}
