//! The page: one HTML file that asks for views, either of a server or of the data inside itself.

mod offline;
mod views;

use base64::Engine;
use sha2::{Digest, Sha256};

pub use self::offline::offline;
pub use self::views::{Question, answer};
use crate::findings::Code;

const MARKUP: &str = include_str!("assets/page.html");
const STYLE: &str = include_str!("assets/page.css");
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/data.js"),
    include_str!("assets/parts.js"),
    include_str!("assets/runs.js"),
    include_str!("assets/inspector.js"),
    include_str!("assets/debugger.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/calls.js"),
    include_str!("assets/main.js"),
);

/// Nothing runs or styles but our own script and sheet, and nothing is fetched but from our own server.
pub fn policy(is_served: bool) -> String {
    let hash = |text: &str| {
        base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n")))
    };
    format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; connect-src {}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        hash(SCRIPT),
        hash(STYLE),
        if is_served { "'self'" } else { "'none'" },
    )
}

/// `data` is the JSON of an offline page.
pub fn html(data: Option<&str>) -> String {
    // The data goes in last, so that nothing in it is taken for a placeholder; with no `<`, it cannot end its element.
    let data_json = crate::text::safe::json(data.unwrap_or("null")).replace('<', "\\u003c");
    MARKUP
        .replacen("/*policy*/", &policy(data.is_none()), 1)
        .replacen("/*style*/", STYLE, 1)
        .replacen("/*script*/", SCRIPT, 1)
        .replacen("/*codes*/", &serde_json::json!(Code::ALL).to_string(), 1)
        .replacen("/*data*/", &data_json, 1)
}
