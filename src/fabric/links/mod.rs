//! Links between entities: what one says, where it leads, and what is found there.

mod matching;
mod resolve;
mod targets;
#[cfg(test)]
mod tests;

pub use matching::{Match, Matcher};
pub use resolve::{Resolver, Unresolved, Used};
pub use targets::Reach;

use super::value::{Text, Value};

/// The payload of a `Link@1`, or of the plain form `{"/": {"link@N": …}}`.
#[derive(Clone, Copy)]
pub struct Link<'a>(&'a Value);

impl<'a> Link<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let payload = match value {
            Value::Tagged(tagged) if tagged.tag == "Link@1" => &tagged.state,
            _ => {
                let (_, inner) = value
                    .as_object()?
                    .sole()
                    .filter(|(key, _)| key.as_ref() == b"/")?;
                inner
                    .as_object()?
                    .iter()
                    .find(|(key, _)| key.as_ref().starts_with(b"link@"))?
                    .1
            }
        };
        payload.as_object().map(|_| Self(payload))
    }

    pub fn id(self) -> Option<&'a str> {
        self.0.str("id")
    }

    pub fn space(self) -> Option<&'a str> {
        self.0.str("space").filter(|space| !space.is_empty())
    }

    /// `space`, `user`, `session` or `inherit`: a kind of scope, not a key.
    pub fn scope(self) -> Option<&'a str> {
        self.0.str("scope").filter(|scope| !scope.is_empty())
    }

    /// A path inside the target's `value`.
    pub fn path(self) -> impl Iterator<Item = Text> {
        let segments = self
            .0
            .get("path")
            .filter(|path| path.as_array().is_some())
            .into_iter()
            .flat_map(Value::children);
        segments.map(|segment| {
            segment
                .as_text()
                .cloned()
                .unwrap_or_else(|| segment.to_string().as_str().into())
        })
    }

    /// The same path from the root of the target's document.
    fn document_path(self) -> Vec<Text> {
        std::iter::once("value".into()).chain(self.path()).collect()
    }

    pub fn schema(self) -> Option<&'a Value> {
        self.0
            .get("schema")
            .filter(|schema| !matches!(schema, Value::Undefined))
    }

    /// Calls `visit` with each link in the value, and whether it is an array's element.
    pub(super) fn each_in(value: &'a Value, visit: &mut dyn FnMut(Self, bool)) {
        for child in value.children() {
            match Self::of(child) {
                Some(link) => visit(link, value.as_array().is_some()),
                None => Self::each_in(child, visit),
            }
        }
    }
}
