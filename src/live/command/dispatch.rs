//! Running a command at most once.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    COMMANDS, Command, Failure, Kind, RECEIPTS, Receipt, Status, commands, lease_name, receipts,
    write,
};
use crate::live::POLL;
use crate::live::drivers::{Outcome, Session};
use crate::model::Time;
use crate::store::Store;

/// How long a cancel waits to see its prompt end.
const CANCEL_PATIENCE: Duration = Duration::from_secs(30);

pub struct Dispatched {
    pub receipt: Receipt,
    /// The id had been used before, so nothing was sent.
    pub is_repeat: bool,
    /// What passed between us and the agent, as a log in its format.
    pub log: Vec<u8>,
}

pub fn dispatch(store: &Store, command: &Command, session: &Session<'_>) -> Result<Dispatched> {
    let writer = store.write_durably()?;
    let (mut queue, mut known) = (commands(&writer, None)?, receipts(&writer, None)?);
    let origin = format!("agentdbg send, command {}", command.id);
    if let Some((earlier, receipt)) = queue
        .iter()
        .find(|it| it.id == command.id)
        .zip(known.iter().find(|it| it.command_id == command.id))
    {
        let is_the_same = earlier.has_target_of(command)
            && (earlier.kind, &earlier.payload) == (command.kind, &command.payload);
        ensure!(
            is_the_same,
            "the id {} belongs to another command; choose a new one",
            command.id
        );
        write(&writer, RECEIPTS, &known, &origin)?;
        writer.commit()?;
        return Ok(Dispatched {
            receipt: receipt.clone(),
            is_repeat: true,
            log: Vec::new(),
        });
    }
    let running = in_flight(&queue, &known, command, Kind::Prompt);
    let _lease = store.lease(&lease_name(&command.id))?;
    let now = Time::now();
    let mut receipt = Receipt {
        command_id: command.id.clone(),
        source_id: command.source_id.clone(),
        native_session_id: command.native_session_id.clone(),
        status: Status::InFlight,
        claimed_at: now,
        updated_at: now,
        completed_at: None,
        provider_operation_id: None,
        error: None,
        result: Value::Null,
    };
    queue.push(command.clone());
    known.push(receipt.clone());
    write(&writer, COMMANDS, &queue, &origin)?;
    write(&writer, RECEIPTS, &known, &origin)?;
    writer.commit()?;

    let outcome = match (command.kind, running) {
        (Kind::Cancel, Some(prompt)) => await_end_of(store, &prompt)?,
        (Kind::Cancel, None) => Outcome::failed(
            "no-active-prompt",
            "no prompt that agentdbg sent to this run is in flight",
            false,
        ),
        (Kind::Prompt, Some(prompt)) => Outcome::failed(
            "busy",
            &format!("the prompt {prompt} is still in flight"),
            true,
        ),
        _ => session.perform(command, &mut cancel_watch(store, command)),
    };
    let Outcome {
        status,
        error,
        result,
        operation,
        log,
    } = outcome;
    let now = Time::now();
    receipt = Receipt {
        status,
        error,
        result,
        provider_operation_id: operation,
        updated_at: now,
        completed_at: Some(now),
        ..receipt
    };

    let writer = store.write_durably()?;
    let mut known = receipts(&writer, None)?;
    known
        .iter_mut()
        .filter(|it| it.command_id == command.id)
        .for_each(|it| it.clone_from(&receipt));
    write(&writer, RECEIPTS, &known, &origin)?;
    writer.commit()?;
    Ok(Dispatched {
        receipt,
        is_repeat: false,
        log,
    })
}

/// The id of a command of this kind that is in flight to the same session.
fn in_flight(
    queue: &[Command],
    receipts: &[Receipt],
    target: &Command,
    kind: Kind,
) -> Option<String> {
    let is_it = |receipt: &&Receipt| {
        receipt.status == Status::InFlight
            && queue.iter().any(|it| {
                it.id == receipt.command_id && it.kind == kind && it.has_target_of(target)
            })
    };
    receipts
        .iter()
        .find(is_it)
        .map(|receipt| receipt.command_id.clone())
}

/// Only the process that holds the agent's pipes can stop it, so it looks out for a cancel in the catalog.
fn cancel_watch<'a>(store: &'a Store, prompt: &'a Command) -> impl FnMut() -> bool + 'a {
    let mut seen = None;
    move || {
        let version = store.data_version().ok();
        let is_asked = || {
            Ok::<_, anyhow::Error>(
                in_flight(
                    &commands(store, None)?,
                    &receipts(store, None)?,
                    prompt,
                    Kind::Cancel,
                )
                .is_some(),
            )
        };
        std::mem::replace(&mut seen, version) != version && is_asked().unwrap_or(false)
    }
}

fn await_end_of(store: &Store, prompt: &str) -> Result<Outcome> {
    let started = Instant::now();
    while started.elapsed() < CANCEL_PATIENCE {
        match receipts(store, None)?
            .into_iter()
            .find(|receipt| receipt.command_id == prompt)
        {
            Some(Receipt {
                status: Status::InFlight,
                ..
            }) => std::thread::sleep(POLL),
            Some(Receipt {
                error: Some(Failure { code, .. }),
                ..
            }) if code == Outcome::CANCELLED => {
                return Ok(Outcome::succeeded(json!({ "cancelled": prompt })));
            }
            _ => {
                return Ok(Outcome::failed(
                    "no-active-prompt",
                    &format!("the prompt {prompt} ended before it could be cancelled"),
                    false,
                ));
            }
        }
    }
    Ok(Outcome::unknown(&format!(
        "the prompt {prompt} had not stopped after {} s",
        CANCEL_PATIENCE.as_secs()
    )))
}
