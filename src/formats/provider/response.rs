//! What a provider answered.

use serde_json::Value;

use super::{elements, first, message, parts, stream, string};
use crate::model::{Billing, Key, MissCause, Part, Spend, Usage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub id: Option<String>,
    pub model: Option<String>,
    pub parts: Vec<Part>,
    pub usage: Option<Usage>,
    pub spends: Vec<Spend>,
    pub billing: Billing,
    pub miss_cause: Option<MissCause>,
    /// Not set if the stream broke off.
    pub stop_reason: Option<String>,
    pub error: Option<String>,
}

/// A response body: JSON, or a string that holds JSON or server-sent events.
pub fn response(body: &Value) -> Response {
    match body.as_str() {
        Some(text) => whole(&stream::body(text)),
        None => whole(body),
    }
}

fn whole(body: &Value) -> Response {
    let choice = &body["choices"][0];
    let parts = match first(choice, &["message"]) {
        Some(reply) => message(reply).parts,
        None => first(body, &["content", "output"]).map_or_else(Vec::new, parts),
    };
    let stop_reason = string(choice, &["finish_reason"])
        .or(body["incomplete_details"]["reason"].as_str())
        .or(string(body, &["stop_reason", "status"]))
        .filter(|reason| *reason != "in_progress");
    let error = first(body, &["error"]).map(|error| {
        let words = error
            .as_str()
            .or_else(|| string(error, &["message", "type", "code"]));
        words.map_or_else(|| error.to_string(), str::to_owned)
    });
    Response {
        id: body["id"].as_str().map(str::to_owned),
        model: body["model"].as_str().map(str::to_owned),
        parts,
        usage: usage(&body["usage"]),
        spends: spends_beside(&body["usage"]["iterations"], None),
        billing: billing(body),
        miss_cause: body["diagnostics"]["cache_miss_reason"]["type"]
            .as_str()
            .and_then(MissCause::diagnosed),
        stop_reason: stop_reason.map(str::to_owned),
        error,
    }
}

fn billing(body: &Value) -> Billing {
    let usage = &body["usage"];
    let for_an_hour = &usage["cache_creation"]["ephemeral_1h_input_tokens"];
    Billing {
        hour_cache_write: super::count(for_an_hour).unwrap_or(0),
        fast: usage["speed"] == "fast" || body["service_tier"] == "priority",
    }
}

/// A `usage` object. OpenAI counts cached tokens within the input; Anthropic counts them beside it.
pub fn usage(usage: &Value) -> Option<Usage> {
    let count = |object, keys| first(object, keys).and_then(super::count);
    let input = count(usage, &["prompt_tokens", "input_tokens"]);
    let output = count(usage, &["completion_tokens", "output_tokens"]);
    input.or(output)?;
    let (input, output) = (input.unwrap_or(0), output.unwrap_or(0));
    let details = first(usage, &["prompt_tokens_details", "input_tokens_details"]);
    let inclusive = details.is_some() || usage.get("prompt_tokens").is_some();
    let details = details.unwrap_or(&Value::Null);
    let cache_read = count(details, &["cached_tokens"])
        .or(count(
            usage,
            &["cache_read_input_tokens", "prompt_cache_hit_tokens"],
        ))
        .unwrap_or(0);
    let cache_write = count(details, &["cache_write_tokens"])
        .or(count(usage, &["cache_creation_input_tokens"]))
        .unwrap_or(0);
    Some(if inclusive {
        Usage::from_inclusive(input, cache_read, cache_write, output)
    } else {
        Usage {
            input,
            cache_read,
            cache_write,
            output,
        }
    })
}

/// The `iterations` that Anthropic leaves out of a response's usage: an advisor's, and a compaction's.
pub fn spends_beside(iterations: &Value, response: Option<Key>) -> Vec<Spend> {
    let spend = |(number, step): (u32, &Value)| {
        matches!(step["type"].as_str()?, "advisor_message" | "compaction").then_some(())?;
        Some(Spend {
            key: response.map(|key| key.and(number.to_le_bytes())),
            model: step["model"].as_str().map(str::to_owned),
            usage: usage(step)?,
            ..Spend::default()
        })
    };
    (0..).zip(elements(iterations)).filter_map(spend).collect()
}
