//! The names under which one model is sold.

use std::sync::LazyLock;

use regex::Regex;

/// What a platform adds to the maker's name, outermost first. Each is taken off in turn.
static WRAPPINGS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        // Claude Code's choice of window.
        r"\[1m\]$",
        // A provider, or the path of a resource on Bedrock or Vertex.
        r"^.*/",
        // Bedrock's region, maker and version.
        r"^(us|eu|apac|au|jp|us-gov|global)\.",
        r"^(anthropic|openai)\.|-v[0-9]:[0-9]$",
        r"-v1$|@(default|latest)$",
        // A release date.
        r"[-@]20[0-9]{2}-?[0-9]{2}-?[0-9]{2}$",
    ]
    .into_iter()
    .filter_map(|pattern| Regex::new(pattern).ok())
    .collect()
});

/// The names that a price list may have for a model, the most exact first. A merely similar name may be
/// another model, and is not among them.
pub fn spellings(model: &str) -> impl Iterator<Item = String> {
    let written = model.trim().to_lowercase();
    let unwrapped = WRAPPINGS.iter().scan(written.clone(), |name, wrapping| {
        *name = wrapping.replace_all(name, "").into_owned();
        Some(name.clone())
    });
    // Vertex writes `@` before a date, and Copilot and OpenRouter a dot within Claude's version.
    std::iter::once(written)
        .chain(unwrapped)
        .flat_map(|name| [name.clone(), name.replace(['@', '.'], "-")])
}
