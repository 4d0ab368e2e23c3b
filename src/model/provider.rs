//! Who serves a model, as far as its name tells.

const FAMILIES: &[(&str, &[&str])] = &[
    ("anthropic", &["claude"]),
    ("openai", &["gpt-", "chatgpt", "codex", "o1", "o3", "o4"]),
    ("gcp.gemini", &["gemini"]),
    ("deepseek", &["deepseek"]),
    ("x_ai", &["grok"]),
    (
        "mistral_ai",
        &["mistral", "codestral", "devstral", "magistral"],
    ),
];

/// Its name in OpenTelemetry's GenAI conventions. Anyone may serve OpenAI's open weights.
pub fn provider_of(model: &str) -> Option<&'static str> {
    let name = model.rsplit('/').next()?.to_ascii_lowercase();
    if name.contains("anthropic.") || model.starts_with("arn:aws:bedrock") {
        return Some("aws.bedrock");
    }
    if name.contains('@') {
        return Some("gcp.vertex_ai");
    }
    let mut families = FAMILIES.iter().filter(|_| !name.starts_with("gpt-oss"));
    let (provider, _) =
        families.find(|(_, starts)| starts.iter().any(|start| name.starts_with(start)))?;
    Some(provider)
}
