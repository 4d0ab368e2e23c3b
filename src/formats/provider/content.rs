//! Messages and their content blocks.

use serde_json::Value;

use super::{elements, first, string, text_of};
use crate::formats::tools::full_name;
use crate::model::{Image, Json, Message, Part, Role};

/// One message, or one item of the Responses API.
pub fn message(item: &Value) -> Message {
    let Some(role) = item["role"].as_str() else {
        let parts = parts(item);
        let role = match parts.first() {
            Some(Part::ToolResult { .. }) => Role::Tool,
            Some(Part::ToolCall { .. } | Part::Reasoning { .. }) => Role::Assistant,
            _ if item["type"] == "reasoning" => Role::Assistant,
            _ => Role::User,
        };
        return Message::new(role, parts);
    };
    let role = match role.to_ascii_lowercase().as_str() {
        "system" | "developer" => Role::System,
        "assistant" | "model" | "ai" | "tool-call" => Role::Assistant,
        "tool" | "function" | "toolresult" | "tool-response" => Role::Tool,
        _ => Role::User,
    };
    let mut all = Vec::new();
    if let Some(text) = string(item, &["reasoning_content", "reasoning"]) {
        all.extend(reasoning(text.to_owned()));
    }
    all.extend(first(item, &["content", "parts", "refusal"]).map_or_else(Vec::new, parts));
    if role == Role::Tool && !all.iter().any(|p| matches!(p, Part::ToolResult { .. })) {
        all = tool_result(item);
    }
    let calls = first(item, &["tool_calls", "toolCalls"]).map_or(&[][..], elements);
    all.extend(
        calls
            .iter()
            .chain(first(item, &["function_call"]))
            .map(tool_call),
    );
    Message::new(role, all)
}

/// Content: a string, a block, or a list of either.
pub fn parts(content: &Value) -> Vec<Part> {
    match content {
        Value::Null => Vec::new(),
        Value::String(text) if text.is_empty() => Vec::new(),
        Value::String(text) => vec![Part::Text { text: text.clone() }],
        Value::Array(blocks) => blocks.iter().flat_map(parts).collect(),
        block => self::block(block),
    }
}

/// The text in content, without its other blocks.
pub fn text(content: &Value) -> String {
    text_of(&parts(content))
}

fn block(block: &Value) -> Vec<Part> {
    let words = |keys| first(block, keys).map(text).unwrap_or_default();
    match block["type"].as_str().unwrap_or_default() {
        // Google's parts have no type.
        "" if block["thought"] == true => reasoning(words(&["text"])),
        "" if let Some(call) = first(block, &["functionCall", "function_call"]) => {
            vec![tool_call(call)]
        }
        "" if let Some(result) = first(block, &["functionResponse", "function_response"]) => {
            tool_result(result)
        }
        "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text" | "refusal" => {
            first(block, &["text", "content", "refusal"]).map_or_else(Vec::new, parts)
        }
        "" if block["text"].is_string() => parts(&block["text"]),
        "message" => parts(&block["content"]),
        "thinking" | "reasoning" => {
            let whole = words(&["thinking", "text", "content"]);
            reasoning(if whole.is_empty() {
                words(&["summary"])
            } else {
                whole
            })
        }
        "image" | "image_url" | "input_image" => vec![Part::Image(image(block))],
        "blob" | "uri" | "file" if block["modality"] == "image" => vec![Part::Image(image(block))],
        "tool_use" | "server_tool_use" | "mcp_tool_use" | "function_call" | "custom_tool_call"
        | "local_shell_call" | "shell_call" | "apply_patch_call" | "tool_call" | "toolCall"
        | "tool-call" => vec![tool_call(block)],
        "tool_call_response" | "tool-result" | "toolResult" => tool_result(block),
        kind if kind.ends_with("tool_result") || kind.ends_with("_call_output") => {
            tool_result(block)
        }
        _ => vec![Part::Other {
            value: Json::of(block),
        }],
    }
}

fn reasoning(text: String) -> Vec<Part> {
    Vec::from_iter((!text.is_empty()).then_some(Part::Reasoning { text }))
}

/// An image block. A `data:` URL is taken apart.
pub fn image(block: &Value) -> Image {
    let source = first(block, &["source", "image_url"]).unwrap_or(block);
    let places = ["data", "url", "uri", "path", "file_id", "content", "image"];
    let data = source.as_str().or_else(|| string(source, &places));
    let inline = data.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
    let named = string(
        source,
        &["media_type", "mime_type", "mimeType", "mediaType"],
    );
    Image {
        media_type: inline.map(|(kind, _)| kind).or(named).map(str::to_owned),
        data: inline.map(|(_, data)| data).or(data).map(str::to_owned),
    }
}

fn tool_call(call: &Value) -> Part {
    let inner = first(call, &["function", "custom"]).unwrap_or(call);
    // Only `arguments` is JSON in a string; a custom tool's `input` is free text.
    let input = match inner["arguments"].as_str() {
        Some("") => Json::from_text("{}"),
        Some(arguments) => Json::from_text(arguments),
        None => Json::of(&first(
            inner,
            &["arguments", "input", "args", "action", "operation"],
        )),
    };
    let hosted = call["type"]
        .as_str()
        .map(|kind| kind.trim_end_matches("_call"));
    let name = string(inner, &["name", "toolName"]).or(hosted);
    let id = string(call, &["call_id", "id", "toolCallId"]);
    Part::ToolCall {
        id: id.unwrap_or_default().to_owned(),
        name: full_name(call["namespace"].as_str(), name.unwrap_or_default()),
        input,
    }
}

/// The result, followed by its images.
fn tool_result(result: &Value) -> Vec<Part> {
    let id = string(
        result,
        &["tool_use_id", "tool_call_id", "call_id", "toolCallId", "id"],
    );
    let mut lines = Vec::new();
    let mut images = Vec::new();
    if let Some(content) = first(result, &["content", "output", "response", "result"]) {
        let is_block = |block: &Value| block["type"].is_string();
        // The advisor, the AI SDK and Google each wrap a text in an object.
        let wrapped = match content.as_object().map_or(0, serde_json::Map::len) {
            1 => string(content, &["output"]),
            2 if content["type"].is_string() => string(content, &["text", "value"]),
            _ => None,
        };
        if let Some(words) = wrapped {
            lines.push(words.to_owned());
        } else if content.is_string()
            || content
                .as_array()
                .is_some_and(|all| all.iter().all(is_block))
        {
            for part in parts(content) {
                match part {
                    Part::Text { text } => lines.push(text),
                    Part::Image(_) => images.push(part),
                    Part::Other { value } => lines.push(value.as_str().to_owned()),
                    _ => lines.push(Json::of(&part).as_str().to_owned()),
                }
            }
        } else {
            lines.push(content.to_string());
        }
    }
    // Anthropic's API has an error flag, so there its absence means success.
    let flag = first(result, &["is_error", "isError"]).and_then(Value::as_bool);
    let kind = result["output"]["type"].as_str().unwrap_or_default();
    let is_error = kind.starts_with("error-") || first(&result["response"], &["error"]).is_some();
    let flag = flag.or(is_error.then_some(true));
    let result = Part::ToolResult {
        id: id.unwrap_or_default().to_owned(),
        output: lines.join("\n"),
        is_error: flag.or((result["type"] == "tool_result").then_some(false)),
    };
    std::iter::once(result).chain(images).collect()
}
