//! The fields of a rollout's frequent records. Text that is recorded twice is decoded in one place and
//! skipped in the other.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::formats::fields::{Content, Fields, Object, Raw, Str};
use crate::formats::provider;
use crate::model::Image;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Row<'a> {
    #[serde(borrow)]
    pub timestamp: Str<'a>,
    pub ordinal: Raw<'a>,
    #[serde(rename = "type")]
    pub kind: Str<'a>,
    pub payload: Object<Payload<'a>>,
    pub metadata: Object<Metadata<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub compaction_output: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,

    // Messages and reasoning.
    pub role: Str<'a>,
    content: Content<'a, Block<'a>>,
    summary: Content<'a, Block<'a>>,
    pub message: Raw<'a>,
    pub replacement_history: Raw<'a>,

    // Tools.
    pub id: Str<'a>,
    pub call_id: Str<'a>,
    pub name: Str<'a>,
    pub namespace: Str<'a>,
    pub arguments: Raw<'a>,
    pub input: Raw<'a>,
    pub action: Raw<'a>,
    pub status: Str<'a>,
    output: Content<'a, Block<'a>>,
    pub item: Fields<'a>,
    pub tools: Raw<'a>,

    // Turns and usage.
    pub cwd: Str<'a>,
    pub model: Str<'a>,
    pub model_context_window: Raw<'a>,
    pub error: Raw<'a>,
    pub info: Raw<'a>,
    pub usage: Raw<'a>,
    pub response_id: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(borrow)]
    text: Str<'a>,
    image_url: Raw<'a>,
    encrypted_content: Str<'a>,
}

/// Content with its texts joined.
#[derive(Default, Serialize, Deserialize)]
pub struct Body {
    pub text: String,
    pub images: Vec<Image>,
}

impl Payload<'_> {
    pub fn take_content(&mut self) -> Body {
        Body::of(std::mem::take(&mut self.content))
    }

    pub fn take_output(&mut self) -> Body {
        Body::of(std::mem::take(&mut self.output))
    }

    /// The texts that [`Self::take_output`] joins.
    pub fn output_texts(&self) -> Vec<String> {
        match &self.output {
            Content::Absent => Vec::new(),
            Content::Text(text) => vec![text.to_string()],
            Content::Blocks(blocks) => blocks.iter().filter_map(|it| it.text.owned()).collect(),
        }
    }

    /// The reasoning itself where the provider gives it, else its summary.
    pub fn take_reasoning(&mut self) -> Body {
        Some(self.take_content())
            .filter(|whole| !whole.text.is_empty())
            .unwrap_or_else(|| Body::of(std::mem::take(&mut self.summary)))
    }
}

impl Body {
    fn of(content: Content<'_, Block<'_>>) -> Self {
        let mut body = Self::default();
        match content {
            Content::Absent => {}
            Content::Text(text) => body.append(text),
            Content::Blocks(blocks) => {
                for block in blocks {
                    // Only some providers encrypt what agents send each other, and ciphertext has no spaces.
                    let readable = block.encrypted_content.0.filter(|text| text.contains(' '));
                    if let Some(text) = block.text.0.or(readable) {
                        body.append(text);
                    }
                    let image = block.image_url.parse().map(|url| provider::image(&url));
                    body.images.extend(image);
                }
            }
        }
        body
    }

    fn append(&mut self, text: Cow<'_, str>) {
        if self.text.is_empty() {
            self.text = text.into_owned();
            return;
        }
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.push_str(&text);
    }
}

/// All the fields of a record's payload, for the rare records that need more than [`Payload`] has.
pub fn payload_fields(record: &str) -> Fields<'_> {
    Fields::of(record).get("payload").fields()
}
