//! Marks: events without their long text, small enough to read all of a run's at once.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::commands::Standing;
use super::cues::Cue;
use super::decoder::Record;
use super::derive::Derived;
use crate::formats::record::Damage;
use crate::model::{
    About, Action, ApiError, Compaction, Fact, FileOp, Key, ModelCall, Permission, Scope, Seq,
    Spend, StateChange, Subagent, Time, ToolCall, ToolKind, ToolStatus, TurnEnd, Voice,
};
use crate::shell::{Check, MayWrite};
use crate::store::{compress, unpack};
use crate::text::{cut_middle, noise, one_line, title};

pub const SUBJECT_CHARS: usize = 160;

/// The marks of one record.
#[derive(Debug, Serialize, Deserialize)]
pub struct Marked {
    pub seq: Seq,
    pub marks: Vec<Mark>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Mark {
    /// Of the event within its record.
    pub index: u32,
    pub time: Option<Time>,
    pub scope: Scope,
    pub gist: Gist,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Gist {
    About(Box<About>),
    Setup,
    Text {
        voice: Voice,
        id: Option<Key>,
        key: Option<Key>,
        fragment: bool,
        bytes: u64,
        title: Option<String>,
    },
    Call(Box<CallGist>),
    Result(ResultGist),
    Standing(Box<Standing>),
    File {
        path: String,
        call: Option<Key>,
        effect: Effect,
        base: bool,
    },
    Permission(Permission),
    ModelCall(Box<ModelCall>),
    Request(Key),
    Retract(Key),
    Spend(Box<Spend>),
    ApiError(ApiError),
    Plan,
    State {
        snapshot: bool,
    },
    Subagent(Box<Subagent>),
    Node(Key),
    Rewind(Option<Key>),
    Forget(Vec<Key>),
    Compaction(Box<Compaction>),
    TurnEnd(TurnEnd),
    Gap(String),
    Damaged(Damage),
    Unknown(String),
    /// A record with a time and no facts.
    Tick,
    /// Of the event with its index.
    Cue(Box<Cue>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CallGist {
    pub id: String,
    pub key: Option<Key>,
    pub name: String,
    pub kind: ToolKind,
    pub is_shell: bool,
    pub subject: String,
    pub may_write: MayWrite,
    pub checks: Vec<Check>,
    pub fingerprint: Key,
    pub bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ResultGist {
    pub call: Key,
    pub status: ToolStatus,
    pub status_inferred: bool,
    pub exit_code: Option<i64>,
    pub duration_ms: Option<u64>,
    pub fingerprint: Key,
    pub bytes: u64,
}

/// What a step did to a file.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    Read,
    Created,
    Modified,
    Deleted,
}

impl Effect {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Each seq is stored as its distance from the last, which repeats and so compresses.
pub fn encode(mut records: Vec<Marked>) -> Result<Vec<u8>> {
    let mut last = 0;
    for record in &mut records {
        (record.seq, last) = (record.seq - last, record.seq);
    }
    compress(&postcard::to_stdvec(&records)?)
}

pub fn decode(packed: &[u8]) -> Result<Vec<Marked>> {
    let mut records: Vec<Marked> = postcard::from_bytes(&unpack(packed)?)?;
    let mut last: Seq = 0;
    for record in &mut records {
        last = last.saturating_add(record.seq);
        record.seq = last;
    }
    Ok(records)
}

pub fn mark(record: Record) -> Marked {
    let Record {
        seq,
        time,
        scope,
        label,
        events,
        damage,
        derived,
        ..
    } = record;
    let (standings, classes): (Vec<_>, Vec<_>) =
        (derived.into_iter()).partition(|(_, it)| matches!(it, Derived::Standing(..)));
    let mut derived = classes.into_iter().peekable();
    let fails_a_check = |index: u32| {
        standings.iter().any(|(at, derived)| {
            *at == index as usize && matches!(derived, Derived::Standing(_, it) if it.has_failed())
        })
    };
    let cues = Vec::from_iter((0..).zip(&events).filter_map(|(index, event)| {
        Some(Mark {
            index,
            time: None,
            scope: event.scope.clone(),
            gist: Gist::Cue(Box::new(Cue::of(&event.fact, fails_a_check(index))?)),
        })
    }));
    let mut marks: Vec<Mark> = (0..)
        .zip(events)
        .map(|(index, event)| {
            let derived = derived
                .next_if(|(at, _)| *at == index as usize)
                .map(|(_, derived)| derived);
            Mark {
                index,
                time: event.time,
                scope: event.scope,
                gist: gist(event.fact, derived),
            }
        })
        .chain(cues)
        .collect();
    for (_, derived) in standings {
        if let Derived::Standing(scope, standing) = derived {
            let gist = Gist::Standing(Box::new(standing));
            marks.push(Mark {
                index: 0,
                time: None,
                scope,
                gist,
            });
        }
    }
    let unknown = label
        .unknown
        .then(|| Gist::Unknown(one_line(&label.kind, SUBJECT_CHARS)));
    let tick = (marks.is_empty() && time.is_some()).then_some(Gist::Tick);
    let notes = [damage.map(Gist::Damaged), unknown, tick]
        .into_iter()
        .flatten();
    marks.extend(notes.map(|gist| Mark {
        index: 0,
        time,
        scope: scope.clone(),
        gist,
    }));
    Marked { seq, marks }
}

fn gist(fact: Fact, derived: Option<Derived>) -> Gist {
    match fact {
        Fact::About(about) => Gist::About(about),
        Fact::Setup(_) => Gist::Setup,
        Fact::Text(text) => Gist::Text {
            voice: text.voice,
            id: text.id,
            key: text.key,
            fragment: text.fragment,
            bytes: text.text.len() as u64,
            title: (text.voice == Voice::Prompt)
                .then(|| title::of_prompt(&text.text, SUBJECT_CHARS)),
        },
        Fact::ToolCall(call) => Gist::Call(Box::new(call_gist(call, derived))),
        Fact::ToolResult(result) => Gist::Result(ResultGist {
            call: Key::of(&result.id),
            status: result.status,
            status_inferred: result.status_inferred,
            exit_code: result.exit_code,
            duration_ms: result.duration_ms,
            fingerprint: noise::fingerprint(&result.output),
            bytes: result.output.len() as u64,
        }),
        Fact::File { change, call } => Gist::File {
            call: call.map(Key::of),
            effect: match change.op {
                FileOp::Read { .. } | FileOp::ReadLines { .. } => Effect::Read,
                FileOp::Write { created: true, .. } => Effect::Created,
                FileOp::Delete => Effect::Deleted,
                _ => Effect::Modified,
            },
            base: change.is_base(),
            path: change.path,
        },
        Fact::Permission(permission) => Gist::Permission(permission),
        Fact::ModelCall(call) => Gist::ModelCall(Box::new(call)),
        Fact::Request { call, .. } => Gist::Request(call),
        Fact::Retract { call } => Gist::Retract(call),
        Fact::Spend(spend) => Gist::Spend(Box::new(spend)),
        Fact::ApiError(error) => Gist::ApiError(ApiError {
            message: one_line(&error.message, 2 * SUBJECT_CHARS),
            ..error
        }),
        Fact::Plan(_) => Gist::Plan,
        Fact::State(change) => Gist::State {
            snapshot: matches!(change, StateChange::Snapshot(_)),
        },
        Fact::Subagent(subagent) => {
            let task = subagent
                .task
                .as_deref()
                .map(|task| one_line(task, SUBJECT_CHARS));
            Gist::Subagent(Box::new(Subagent { task, ..subagent }))
        }
        Fact::Node(node) => Gist::Node(node),
        Fact::Rewind { to } => Gist::Rewind(to),
        Fact::Forget(nodes) => Gist::Forget(nodes),
        Fact::Compaction(compaction) => Gist::Compaction(Box::new(compaction)),
        Fact::TurnEnd(end) => Gist::TurnEnd(end),
        Fact::Gap(what) => Gist::Gap(what),
    }
}

fn call_gist(call: ToolCall, derived: Option<Derived>) -> CallGist {
    let (kind, may_write, checks) = match derived {
        Some(Derived::Class(class)) => (class.kind, class.may_write, class.checks),
        _ => (ToolKind::Other, MayWrite::Nothing, Vec::new()),
    };
    let name = Key::of(&call.name);
    let fingerprint = match &call.action {
        // A command's description and time limit do not make it another call.
        Action::Shell { command, cwd } => name.and(command).and(cwd.as_deref().unwrap_or_default()),
        _ => name.and(call.input.as_str()),
    };
    CallGist {
        subject: subject(&call),
        is_shell: matches!(call.action, Action::Shell { .. }),
        bytes: call.input.as_str().len() as u64,
        id: call.id,
        key: call.key,
        name: call.name,
        kind,
        may_write,
        checks,
        fingerprint,
    }
}

/// What a call is about, on one line.
pub fn subject(call: &ToolCall) -> String {
    let paths;
    let text = match &call.action {
        Action::Read { path: text }
        | Action::Search { query: text }
        | Action::Shell { command: text, .. }
        | Action::Fetch { target: text }
        | Action::Delegate { task: text } => text,
        Action::Edit { changes } => {
            let mut names: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
            names.dedup();
            paths = match names.as_slice() {
                [first, rest @ ..] if rest.len() > 1 => {
                    format!("{first} and {} more files", rest.len())
                }
                few => few.join(", "),
            };
            &paths
        }
        Action::Other if !call.input.is_null() => call.input.as_str(),
        Action::Plan | Action::Other => "",
    };
    // With room for the run's folder, which the fold takes off.
    cut_middle(text, 2 * SUBJECT_CHARS)
}
