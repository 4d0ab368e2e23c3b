//! The lower layers, built again here since the crate exports nothing. No input may make them panic.

#![allow(dead_code, unused_imports)]

#[path = "../src/fabric/mod.rs"]
mod fabric;
#[path = "../src/formats/mod.rs"]
mod formats;
#[path = "../src/ingest/mod.rs"]
mod ingest;
#[path = "../src/model/mod.rs"]
mod model;
#[path = "../src/redact/mod.rs"]
mod redact;
#[path = "../src/run/mod.rs"]
mod run;
#[path = "../src/store/mod.rs"]
mod store;

use anyhow::Result;

/// Loads the bytes as a file, and reads everything that each run in it holds.
pub fn trace(bytes: &[u8]) {
    let _ = read_all(bytes);
}

fn read_all(bytes: &[u8]) -> Result<()> {
    let store = store::Store::temporary()?;
    let loader = ingest::Loader::new(&store, ingest::Options::default())?;
    loader.add_content("-", ingest::Content::spool(bytes)?);
    loader.finish()?;
    for row in store.runs()? {
        let run = run::Run::open(&store, row)?;
        crate::findings::of(&run)?;
        for thread in run.threads() {
            for (entity, _) in thread.entities() {
                run.value(thread, &entity)?;
            }
        }
    }
    Ok(())
}

/// The shell parser and the redactor.
pub fn text(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let result = model::ToolResult {
        printed: Some(text.to_string()),
        ..model::ToolResult::new("id", text.as_ref(), model::ToolStatus::Ok)
    };
    run::shell::classify(&text, None);
    run::shell::file_changes(&text, &result);
    run::shell::checks(&text, None, run::shell::Progress::of(&result), &Default::default());
    if let Ok(mut redactor) = redact::Redactor::new(&[], Some("/home/dev")) {
        redactor.text(&text);
    }
}

pub fn fabric_value(bytes: &[u8]) {
    if let Ok(value) = fabric::Value::decode(bytes) {
        value.hash();
        value.to_json();
    }
}
