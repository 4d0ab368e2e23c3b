//! JavaScript arrays, whose holes cost nothing here however many there are.

use anyhow::{Result, ensure};

use super::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    len: usize,
    /// The elements that exist, by rising index.
    elements: Vec<(usize, Value)>,
}

impl Array {
    pub const MAX_LEN: usize = u32::MAX as usize;

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn has_holes(&self) -> bool {
        self.elements.len() < self.len
    }

    /// The elements that exist, with their indexes.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Value)> {
        self.elements.iter().map(|(index, value)| (*index, value))
    }

    pub fn into_values(self) -> impl Iterator<Item = Value> {
        self.elements.into_iter().map(|(_, value)| value)
    }

    /// The same length and holes, with other elements.
    pub fn try_map<E>(
        &self,
        mut convert: impl FnMut(&Value) -> Result<Value, E>,
    ) -> Result<Self, E> {
        let mut elements = Vec::with_capacity(self.elements.len());
        for (index, value) in &self.elements {
            elements.push((*index, convert(value)?));
        }
        Ok(Self {
            len: self.len,
            elements,
        })
    }

    /// Where the element at `index` is stored, or would be.
    fn slot(&self, index: usize) -> usize {
        self.elements.partition_point(|(at, _)| *at < index)
    }

    pub fn get(&self, index: usize) -> Option<&Value> {
        let (at, value) = self.elements.get(self.slot(index))?;
        (*at == index).then_some(value)
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Value> {
        let slot = self.slot(index);
        let (at, value) = self.elements.get_mut(slot)?;
        (*at == index).then_some(value)
    }

    /// Assigns an element; past the end, holes fill the gap.
    pub fn set(&mut self, index: usize, value: Value) {
        match self.get_mut(index) {
            Some(element) => *element = value,
            None => self.elements.insert(self.slot(index), (index, value)),
        }
        self.len = self.len.max(index.saturating_add(1));
    }

    pub fn push(&mut self, value: Value) {
        self.elements.push((self.len, value));
        self.len = self.len.saturating_add(1);
    }

    pub fn push_holes(&mut self, count: usize) -> Result<()> {
        self.len = self.len.saturating_add(count);
        ensure!(
            self.len <= Self::MAX_LEN,
            "an array is longer than JavaScript allows"
        );
        Ok(())
    }

    /// Replaces up to `remove` slots from `start` with `add`. Later holes move with their neighbours.
    pub fn splice(&mut self, start: usize, remove: usize, add: Vec<Value>) -> Result<()> {
        ensure!(
            start <= self.len,
            "index {start} is past the end of an array of {}",
            self.len
        );
        let remove = remove.min(self.len - start);
        let (first, after) = (self.slot(start), self.slot(start + remove));
        for (index, _) in self.elements.iter_mut().skip(after) {
            *index = *index - remove + add.len();
        }
        self.len = self.len - remove + add.len();
        self.elements.splice(first..after, (start..).zip(add));
        Ok(())
    }

    /// Drops every element equal to `unwanted`. Holes read as undefined, but go only along with a real one.
    pub fn remove_equal(&mut self, unwanted: &Value) {
        let mut removed = 0;
        self.elements.retain_mut(|(index, value)| {
            *index -= removed;
            let keep = value != unwanted;
            removed += usize::from(!keep);
            keep
        });
        self.len -= removed;
        if removed > 0 && matches!(unwanted, Value::Undefined) {
            *self = std::mem::take(self).into_values().collect();
        }
    }
}

impl FromIterator<Value> for Array {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let elements: Vec<_> = values.into_iter().enumerate().collect();
        Self {
            len: elements.len(),
            elements,
        }
    }
}
