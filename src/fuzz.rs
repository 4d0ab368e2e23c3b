//! What the targets in `.fuzz/` call. An error is a fine answer to any input, but a panic is not.

use anyhow::Result;

use crate::fabric::Value;
use crate::findings;
use crate::ingest::{Content, Loader, Options, STDIN};
use crate::model::{ToolResult, ToolStatus};
use crate::redact::Redactor;
use crate::run::Run;
use crate::shell;
use crate::space::entity_value;
use crate::store::Store;
use crate::text::decode;

/// Loads the bytes as a file, and reads everything that each run in it holds.
pub fn trace(bytes: &[u8]) -> Result<()> {
    let store = Store::temporary()?;
    let loader = Loader::new(&store, Options::default())?;
    loader.add_content(STDIN, Content::spool(bytes)?);
    loader.finish()?;
    for row in store.runs()? {
        let run = Run::open(&store, row)?;
        findings::of(&run)?;
        for thread in run.threads() {
            for (entity, _) in thread.entities() {
                entity_value(&run, thread, &entity)?;
            }
        }
    }
    Ok(())
}

/// Reads the bytes as a shell command, and redacts them.
pub fn text(bytes: &[u8]) -> Result<()> {
    let text = decode(bytes).text;
    shell::classify(&text, None);
    shell::file_changes(&text, &ToolResult::new("id", text.as_ref(), ToolStatus::Ok));
    Redactor::new(&[], Some("/home/dev"))?.text(&text);
    Ok(())
}

pub fn fabric_value(bytes: &[u8]) -> Result<()> {
    let value = Value::decode(bytes)?;
    value.hash();
    value.to_json();
    Ok(())
}
