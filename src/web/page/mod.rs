//! The page: one HTML file that asks for views, either of a server or of the data inside itself.

mod offline;
#[cfg(test)]
mod types;
mod vocabulary;

use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;
use sha2::{Digest, Sha256};

pub use self::offline::offline;

const MARKUP: &str = include_str!("assets/page.html");
macro_rules! joined {
    ($($path:literal,)*) => {
        concat!($(include_str!(concat!("assets/", $path)),)*)
    };
}

const STYLE: &str = joined![
    "styles/base.css",
    "styles/controls.css",
    "styles/content.css",
    "styles/layout.css",
];

/// Each comes after those that it imports.
const MODULES: &str = joined![
    "core/dom.js",
    "core/frame.js",
    "core/route.js",
    "core/server.js",
    "core/embedded.js",
    "core/find.js",
    "core/offline.js",
    "core/data.js",
    "core/live.js",
    "core/theme.js",
    "parts/format.js",
    "parts/icons.js",
    "parts/controls.js",
    "parts/grid.js",
    "parts/text.js",
    "parts/labels.js",
    "parts/diff.js",
    "parts/record.js",
    "parts/request.js",
    "parts/chart.js",
    "views/keys.js",
    "views/debugger/cursor.js",
    "views/debugger/toolbar.js",
    "views/debugger/tree.js",
    "views/debugger/card.js",
    "views/debugger/notebook.js",
    "views/debugger/file.js",
    "views/debugger/inspector.js",
    "views/debugger/debugger.js",
    "views/summary.js",
    "views/events.js",
    "views/timeline.js",
    "views/calls.js",
    "views/runs.js",
    "views/overview.js",
    "views/compare.js",
    "views/shell.js",
    "main.js",
];

/// The modules as one, so that an export is one file. No two may declare the same name.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let links = Regex::new(r"(?m)^import [^;]*;|^export ").expect("the pattern is valid");
    links.replace_all(MODULES, "").into_owned()
});

/// Nothing runs or styles but our own script and sheet, and nothing is fetched but from our own server.
pub fn policy(is_served: bool) -> String {
    let hash = |text: &str| {
        base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n")))
    };
    format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; connect-src {}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        hash(&SCRIPT),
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
        .replacen("/*script*/", &SCRIPT, 1)
        .replacen(
            "/*vocabulary*/",
            &serde_json::json!(vocabulary::all()).to_string(),
            1,
        )
        .replacen("/*data*/", &data_json, 1)
}
