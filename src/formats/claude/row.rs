//! The shape of a record. Session files spell keys in camel case, and streams in snake case.

use serde::Deserialize;

use crate::formats::fields::{Content, Fields, Object, Raw, Str};
use crate::model::{Billing, Image, Key, MissCause, Usage};

/// The fields of conversation rows. Rarer rows are looked into again, as [`Fields`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Row<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,
    pub subtype: Str<'a>,
    pub uuid: Str<'a>,
    /// Absent is unknown; null starts a chain.
    #[serde(deserialize_with = "present")]
    pub parent_uuid: Option<Str<'a>>,
    pub timestamp: Str<'a>,
    pub cwd: Str<'a>,
    pub version: Str<'a>,
    pub git_branch: Str<'a>,
    pub is_sidechain: Raw<'a>,
    #[serde(alias = "agent_id")]
    pub agent_id: Str<'a>,
    pub forked_from: Raw<'a>,
    pub message: Object<Message<'a>>,
    pub data: Object<Report<'a>>,

    #[serde(alias = "is_meta")]
    pub is_meta: Raw<'a>,
    pub is_synthetic: Raw<'a>,
    pub is_compact_summary: Raw<'a>,
    #[serde(alias = "tool_use_result")]
    pub tool_use_result: Object<Detail<'a>>,
    pub permission_decision: Fields<'a>,
    pub tool_denial_kind: Raw<'a>,

    pub is_api_error_message: Raw<'a>,
    pub api_error_status: Raw<'a>,
    pub error: Raw<'a>,
    #[serde(rename = "costUSD")]
    pub cost_usd: Raw<'a>,
    pub duration_ms: Raw<'a>,

    #[serde(rename = "parent_tool_use_id", alias = "parentToolUseID")]
    pub parent_tool_use_id: Str<'a>,
    #[serde(rename = "tool_result_meta")]
    pub tool_result_meta: Raw<'a>,
    #[serde(rename = "written_at")]
    pub written_at: Str<'a>,
}

/// What a `progress` row reports. For a subagent, that is one of its own rows.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report<'a> {
    #[serde(borrow)]
    pub agent_id: Str<'a>,
    pub message: Object<Box<Row<'a>>>,
}

fn present<'de: 'a, 'a, D: serde::Deserializer<'de>>(
    field: D,
) -> Result<Option<Str<'a>>, D::Error> {
    Str::deserialize(field).map(Some)
}

impl Row<'_> {
    pub fn node(&self) -> Option<Key> {
        self.uuid.get().map(Key::of)
    }

    pub fn parent(&self) -> Option<Key> {
        self.parent_uuid.as_ref()?.get().map(Key::of)
    }

    pub fn has_results(&self) -> bool {
        matches!(&*self.message, Some(Message { content: Content::Blocks(blocks), .. })
            if blocks.iter().any(|block| block.kind.as_str() == "tool_result"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message<'a> {
    #[serde(borrow)]
    pub id: Str<'a>,
    pub model: Str<'a>,
    pub content: Content<'a, Block<'a>>,
    pub stop_reason: Str<'a>,
    pub usage: Object<Tokens<'a>>,
    diagnostics: Fields<'a>,
}

impl Message<'_> {
    pub fn miss_cause(&self) -> Option<MissCause> {
        let reason = self.diagnostics.get("cache_miss_reason").fields();
        MissCause::diagnosed(&reason.get("type").text()?)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,
    #[serde(alias = "thinking")]
    pub text: Str<'a>,
    #[serde(alias = "tool_use_id")]
    pub id: Str<'a>,
    #[serde(alias = "tool_name")]
    pub name: Str<'a>,
    pub input: Raw<'a>,
    pub content: Content<'a, Block<'a>>,
    pub is_error: Raw<'a>,
    pub source: Fields<'a>,
    /// In the result of a provider's own tool.
    pub error_code: Str<'a>,
    pub url: Str<'a>,
}

impl Block<'_> {
    pub fn image(&self) -> Image {
        Image {
            media_type: self.source.get("media_type").string(),
            data: self.source.any(&["data", "url"]).string(),
        }
    }
}

/// Content as blocks, of which a bare string is one.
pub fn blocks<'a>(content: Content<'a, Block<'a>>) -> Vec<Block<'a>> {
    match content {
        Content::Absent => Vec::new(),
        Content::Blocks(blocks) => blocks,
        Content::Text(text) => vec![Block {
            kind: Str(Some("text".into())),
            text: Str(Some(text)),
            ..Block::default()
        }],
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens<'a> {
    #[serde(borrow, alias = "inputTokens")]
    input_tokens: Raw<'a>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Raw<'a>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Raw<'a>,
    #[serde(alias = "outputTokens")]
    output_tokens: Raw<'a>,
    cache_creation: Fields<'a>,
    speed: Str<'a>,
    iterations: Raw<'a>,
}

impl Tokens<'_> {
    /// The steps of a response that the provider took several for.
    pub fn iterations(&self) -> Option<serde_json::Value> {
        let steps = self.iterations.source().matches("\"type\"");
        (steps.count() > 1).then(|| self.iterations.parse())?
    }

    pub fn billing(&self) -> Billing {
        let for_an_hour = self.cache_creation.get("ephemeral_1h_input_tokens");
        Billing {
            hour_cache_write: for_an_hour.count().unwrap_or(0),
            fast: self.speed.as_str() == "fast",
        }
    }

    pub fn usage(&self) -> Option<Usage> {
        let (input, output) = (self.input_tokens.count(), self.output_tokens.count());
        input.or(output).map(|_| Usage {
            input: input.unwrap_or(0),
            cache_read: self.cache_read_input_tokens.count().unwrap_or(0),
            cache_write: self.cache_creation_input_tokens.count().unwrap_or(0),
            output: output.unwrap_or(0),
        })
    }
}

pub fn usage(tokens: Raw<'_>) -> Option<Usage> {
    tokens.parse::<Tokens<'_>>()?.usage()
}

/// What the harness kept of a tool's result beside the text that the model saw.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Detail<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Str<'a>,
    pub file: Object<Excerpt<'a>>,
    pub file_path: Str<'a>,
    pub content: Raw<'a>,
    #[serde(alias = "originalFileContents")]
    pub original_file: Str<'a>,
    pub old_string: Str<'a>,
    pub new_string: Str<'a>,
    pub replace_all: Raw<'a>,
    pub edits: Raw<'a>,
    pub structured_patch: Raw<'a>,
    pub interrupted: Raw<'a>,
    pub background_task_id: Raw<'a>,
    pub persisted_output_path: Str<'a>,
    #[serde(alias = "totalDurationMs")]
    pub duration_ms: Raw<'a>,
    pub agent_id: Str<'a>,
    pub success: Raw<'a>,
}

/// The lines of a file that were read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Excerpt<'a> {
    #[serde(borrow)]
    pub file_path: Str<'a>,
    pub content: Str<'a>,
    pub start_line: Raw<'a>,
    pub num_lines: Raw<'a>,
    pub total_lines: Raw<'a>,
    pub truncated_by_token_cap: Raw<'a>,
}
