//! Standing between an editor and an ACP agent.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::Recorder;
use super::child::Supervised;
use crate::model::Time;

pub const TO_AGENT: &str = "client_to_agent";
pub const TO_CLIENT: &str = "agent_to_client";

/// A program that the agent left behind can hold its output open for ever, so this much silence ends it.
const LINGER: Duration = Duration::from_millis(500);
/// Odd while the pump is passing bytes on.
type Progress = Arc<AtomicU64>;

pub fn run(agent: &[OsString], recorder: &Recorder) -> Result<ExitStatus> {
    let mut supervised = Supervised::start(agent, |command| {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
    })?;
    let pipes = supervised
        .child
        .stdin
        .take()
        .zip(supervised.child.stdout.take());
    let (to_agent, from_agent) = pipes.context("the agent has no pipes")?;
    let (inward, outward, progress) = (recorder.clone(), recorder.clone(), Progress::default());
    let ((done, is_done), reported) = (mpsc::channel(), Arc::clone(&progress));
    // A side that closes its pipe closes the other's by ending a pump, as it would without us.
    thread::spawn(move || {
        pump(
            io::stdin(),
            to_agent,
            TO_AGENT,
            &inward,
            &Progress::default(),
        )
    });
    thread::spawn(move || {
        done.send(pump(
            from_agent,
            io::stdout(),
            TO_CLIENT,
            &outward,
            &reported,
        ))
    });
    let status = supervised.wait()?;
    let mut seen = progress.load(Ordering::Relaxed);
    while matches!(
        is_done.recv_timeout(LINGER),
        Err(mpsc::RecvTimeoutError::Timeout)
    ) {
        let now = progress.load(Ordering::Relaxed);
        if std::mem::replace(&mut seen, now) == now && now.is_multiple_of(2) {
            break;
        }
    }
    Ok(status)
}

fn pump(
    mut from: impl Read,
    mut to: impl Write,
    direction: &str,
    recorder: &Recorder,
    progress: &AtomicU64,
) -> io::Result<()> {
    let (mut buffer, mut line) = (vec![0; 1 << 16], Vec::new());
    loop {
        let bytes = match from.read(&mut buffer) {
            Ok(count) => &buffer[..count],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        progress.fetch_add(1, Ordering::Relaxed);
        // Queued before it is passed on, so that no answer is ever stored ahead of its request.
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                record(recorder, direction, &std::mem::take(&mut line));
            }
        }
        if bytes.is_empty() {
            record(recorder, direction, &line);
            return Ok(());
        }
        to.write_all(bytes)?;
        to.flush()?;
        progress.fetch_add(1, Ordering::Relaxed);
    }
}

/// ACP marks no model calls, so the limit counts prompts.
fn record(recorder: &Recorder, direction: &str, line: &[u8]) {
    #[derive(Deserialize)]
    struct Message {
        method: Option<String>,
    }
    let text = String::from_utf8_lossy(line.trim_ascii());
    let message = text
        .starts_with('{')
        .then(|| serde_json::from_str::<Message>(&text).ok())
        .flatten();
    let is_prompt = message
        .as_ref()
        .is_some_and(|message| message.method.as_deref() == Some("session/prompt"));
    if is_prompt && recorder.count_call() == 1 {
        recorder.note_gap(None, "the messages from here on were not kept");
    }
    if text.is_empty() || recorder.is_past_limit() {
        return;
    }
    let mut fields = json!({ "ts": Time::now(), "dir": direction });
    if message.is_none() {
        fields["text"] = text.as_ref().into();
    }
    recorder.feed.send(
        None,
        recorder.line(fields, message.map(|_| ("msg", text.as_ref()))),
    );
}
