//! The shape of a record: an entry of a session file, or an event.

use std::borrow::Cow;

use serde::Deserialize;

use crate::formats::fields::{Content, Fields, Object, Raw, Str};
use crate::model::{Billing, Image, Usage};

/// The fields that carry messages. Rarer records are looked into again, as [`Fields`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,
    pub id: Str<'a>,
    pub parent_id: Str<'a>,
    pub timestamp: Str<'a>,
    pub message: Object<Message<'a>>,
}

/// A message of any role.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message<'a> {
    #[serde(borrow)]
    pub role: Str<'a>,
    pub content: Content<'a, Block<'a>>,
    pub timestamp: Raw<'a>,
    pub duration_ms: Raw<'a>,

    pub model: Str<'a>,
    pub response_id: Str<'a>,
    pub usage: Object<Tokens<'a>>,
    pub stop_reason: Str<'a>,
    pub error_message: Str<'a>,

    pub tool_call_id: Str<'a>,
    pub is_error: Raw<'a>,
    pub details: Fields<'a>,

    pub sections: Fields<'a>,
    pub tools_added: Raw<'a>,
    pub tools_removed: Raw<'a>,

    pub summary: Str<'a>,
    pub command: Str<'a>,
    pub output: Str<'a>,
    pub exclude_from_context: Raw<'a>,
}

impl Message<'_> {
    /// Moves out the text and the images of the content.
    pub fn take_content(&mut self) -> (String, Vec<Image>) {
        let (mut text, mut images) = (String::new(), Vec::new());
        match std::mem::take(&mut self.content) {
            Content::Absent => {}
            Content::Text(whole) => text = whole.into_owned(),
            Content::Blocks(blocks) => {
                for mut block in blocks {
                    match block.text.take() {
                        Some(first) if text.is_empty() => text = first,
                        Some(more) => text.extend(["\n", &more]),
                        None if block.kind.as_str() == "image" => images.push(Image {
                            media_type: block.mime_type.take(),
                            data: block.data.take(),
                        }),
                        None => {}
                    }
                }
            }
        }
        (text, images)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Block<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,
    #[serde(alias = "thinking")]
    pub text: Str<'a>,
    pub id: Str<'a>,
    pub name: Str<'a>,
    pub arguments: Raw<'a>,
    mime_type: Str<'a>,
    data: Str<'a>,
}

impl<'a> Block<'a> {
    pub fn of_text(text: Cow<'a, str>) -> Self {
        Self {
            kind: Str(Some("text".into())),
            text: Str(Some(text)),
            ..Self::default()
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens<'a> {
    #[serde(borrow)]
    input: Raw<'a>,
    output: Raw<'a>,
    cache_read: Raw<'a>,
    cache_write: Raw<'a>,
    cache_write_1h: Raw<'a>,
    cost: Fields<'a>,
}

impl Tokens<'_> {
    /// Pi writes zeros where the provider reported nothing.
    pub fn usage(&self) -> Option<Usage> {
        let usage = Usage {
            input: self.input.count().unwrap_or(0),
            cache_read: self.cache_read.count().unwrap_or(0),
            cache_write: self.cache_write.count().unwrap_or(0),
            output: self.output.count().unwrap_or(0),
        };
        (usage.total() > 0).then_some(usage)
    }

    pub fn billing(&self) -> Billing {
        Billing {
            hour_cache_write: self.cache_write_1h.count().unwrap_or(0),
            fast: false,
        }
    }

    /// Pi also writes zero for a model whose prices it does not know.
    pub fn cost(&self) -> Option<f64> {
        self.cost.get("total").number().filter(|&cost| cost > 0.0)
    }
}
