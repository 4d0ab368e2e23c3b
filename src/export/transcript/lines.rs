//! Records repeat and stream what they say. Here each text, call and usage stands once, in its final
//! form, where it first appeared; so lines can be added up, and no secret is split between two.

use std::iter::Peekable;
use std::vec::IntoIter;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::formats::neutral::{
    self, Answered, Called, Compacted, Ending, Entry, Line, Returned, Said, Sent, key_name,
};
use crate::model::{
    Compaction, Event, Fact, FileChange, Json, Kept, Key, PlanChange, Request, StateChange,
    ToolResult, TurnEnd,
};
use crate::run::{Call, Run, Step, Thread};

/// The lines of one thread.
pub fn of(run: &Run, thread: &Thread) -> Result<Vec<Line>> {
    let texts: Vec<&Step> = thread
        .steps
        .iter()
        .filter(|step| step.voice().is_some())
        .collect();
    let mut walk = Walk {
        run,
        thread,
        texts: texts.into_iter().peekable(),
        tools: thread
            .tools()
            .map(|(_, step, tool)| (tool.id.as_str(), (step, false)))
            .collect(),
        calls: thread
            .calls
            .iter()
            .map(|call| (call.info.id, call))
            .collect(),
        requests: FxHashMap::default(),
        opened: Vec::new(),
        results: FxHashMap::default(),
        files: FxHashMap::default(),
        lines: Vec::new(),
    };
    run.archive()
        .each_record(run.lane(thread), 1, thread.head, |record, _| {
            let mut events = record
                .events
                .iter()
                .filter(|event| event.scope == thread.scope);
            events.try_for_each(|event| walk.add(event))
        })?;
    Ok(walk.finish())
}

struct Walk<'a> {
    run: &'a Run,
    thread: &'a Thread,
    /// The text steps and model calls still to come; the tool calls, and whether each has come.
    texts: Peekable<IntoIter<&'a Step>>,
    calls: FxHashMap<Key, &'a Call>,
    tools: FxHashMap<&'a str, (&'a Step, bool)>,
    /// What is joined at the end: requests to the lines of their calls, files to those of their results.
    requests: FxHashMap<Key, Sent>,
    opened: Vec<(Key, usize)>,
    files: FxHashMap<String, Vec<FileChange>>,
    results: FxHashMap<String, usize>,
    lines: Vec<Option<Line>>,
}

impl Walk<'_> {
    fn add(&mut self, event: &Event) -> Result<()> {
        if let Some(entry) = self.entry(event)? {
            self.lines.push(Some(Line {
                scope: event.scope.clone(),
                seq: event.seq,
                time: event.time,
                entry,
            }));
        }
        Ok(())
    }

    fn entry(&mut self, event: &Event) -> Result<Option<Entry>> {
        let (run, thread) = (self.run, self.thread);
        Ok(match &event.fact {
            Fact::Text(text) => {
                while self.texts.next_if(|step| step.seq < event.seq).is_some() {}
                let starts_here =
                    |step: &&Step| step.seq == event.seq && step.voice() == Some(text.voice);
                let Some(step) = self.texts.next_if(starts_here) else {
                    return Ok(None);
                };
                let key = text.key.map(key_name);
                run.text(thread, step)?.map(|whole| {
                    Entry::text(
                        whole.voice,
                        Said {
                            text: whole.text,
                            images: whole.images,
                            key,
                        },
                    )
                })
            }
            Fact::ToolCall(call) => {
                let Some((step, seen @ false)) = self.tools.get_mut(call.id.as_str()) else {
                    return Ok(None);
                };
                *seen = true;
                run.tool_call(thread, step)?.map(|call| {
                    let action = neutral::unobvious_action(&call);
                    Entry::ToolCall(Box::new(Called {
                        id: call.id,
                        key: call.key.map(key_name),
                        name: call.name,
                        input: call.input,
                        action,
                    }))
                })
            }
            Fact::ToolResult(result) => Some(self.result(result)),
            Fact::File {
                change,
                call: Some(call),
            } if self.results.contains_key(call) => {
                self.files
                    .entry(call.clone())
                    .or_default()
                    .push(change.clone());
                None
            }
            Fact::ModelCall(call) => self
                .calls
                .remove(&call.id)
                .map(|call| self.model_call(call)),
            Fact::Request { call, request } => {
                let Request {
                    system,
                    tools,
                    messages,
                    evidence,
                    missing,
                } = request.clone();
                self.requests.insert(
                    *call,
                    Sent {
                        system,
                        tools,
                        messages: Json::of(&messages),
                        evidence: Some(evidence),
                        missing,
                    },
                );
                None
            }
            fact => plain(fact),
        })
    }

    fn result(&mut self, result: &ToolResult) -> Entry {
        if let Some(earlier) = self.results.insert(result.id.clone(), self.lines.len()) {
            self.lines[earlier] = None;
        }
        let tool = self
            .tools
            .get(result.id.as_str())
            .and_then(|(step, _)| step.tool());
        Entry::ToolResult(Box::new(Returned {
            id: result.id.clone(),
            name: tool.map(|tool| tool.name.clone()),
            status: result.status,
            status_inferred: result.status_inferred.then_some(true),
            exit_code: result.exit_code,
            duration_ms: result.duration_ms,
            output: result.output.clone(),
            images: result.images.clone(),
            files: Vec::new(),
        }))
    }

    fn model_call(&mut self, Call { info, .. }: &Call) -> Entry {
        self.opened.push((info.id, self.lines.len()));
        Entry::ModelCall(Box::new(Answered {
            key: info.key.map(key_name),
            model: info
                .model
                .clone()
                .or_else(|| self.thread.about.model.clone()),
            tokens: info.usage,
            cost: info.cost,
            stop_reason: info.stop_reason.clone(),
            duration_ms: info.duration_ms,
            cache_miss_cause: info.miss_cause,
            ..Answered::billed(info.billing)
        }))
    }

    fn finish(mut self) -> Vec<Line> {
        let thread = self.thread;
        for (id, at) in self.opened {
            if let Some(Line {
                entry: Entry::ModelCall(call),
                ..
            }) = &mut self.lines[at]
            {
                call.request = self.requests.remove(&id);
            }
        }
        let mut lines: Vec<Line> = self.lines.into_iter().flatten().collect();
        for line in &mut lines {
            if let Entry::ToolResult(result) = &mut line.entry {
                result.files = self.files.remove(&result.id).unwrap_or_default();
            }
        }
        if !lines.iter().any(|line| names_nodes(&line.entry)) {
            lines.retain(|line| !matches!(line.entry, Entry::Node { .. }));
        }
        lines.extend(thread.spends.iter().map(|(seq, time, spend)| {
            let model = spend.model.clone().or_else(|| thread.about.model.clone());
            let usage = Answered {
                key: spend.key.map(key_name),
                model,
                tokens: Some(spend.usage),
                cost: spend.cost,
                ..Answered::billed(spend.billing)
            };
            Line {
                scope: thread.scope.clone(),
                seq: *seq,
                time: *time,
                entry: Entry::Usage(Box::new(usage)),
            }
        }));
        lines.sort_by_key(|line| line.seq);
        if let Some(first) = lines.first().filter(|_| !thread.scope.is_main()) {
            let parent = thread.parent.and_then(|parent| {
                self.run
                    .threads()
                    .get(parent.thread)?
                    .steps
                    .get(parent.step)?
                    .tool()
            });
            let entry = Entry::Subagent {
                call: parent.map(|tool| tool.id.clone()),
                task: thread.task.clone(),
                name: thread.name.clone(),
            };
            lines.insert(
                0,
                Line {
                    scope: first.scope.clone(),
                    seq: first.seq,
                    time: first.time,
                    entry,
                },
            );
        }
        lines
    }
}

/// A fact that no later one changes.
fn plain(fact: &Fact) -> Option<Entry> {
    let names = |nodes: &[Key]| nodes.iter().copied().map(key_name).collect();
    Some(match fact.clone() {
        Fact::About(about) => Entry::About(about),
        Fact::Setup(setup) => Entry::Setup(setup),
        Fact::File { change, .. } => Entry::File(change),
        Fact::Permission(permission) => Entry::Permission(permission),
        Fact::ApiError(error) => Entry::ApiError {
            message: error.message,
            http_status: error.status,
        },
        Fact::Plan(PlanChange::Replace(items)) => Entry::Plan { items },
        Fact::Plan(PlanChange::Set { id, text, status }) => Entry::PlanItem { id, text, status },
        Fact::State(StateChange::Snapshot(value)) => Entry::State { value },
        Fact::State(StateChange::Patch(patch)) => Entry::StatePatch { patch },
        Fact::Node(node) => Entry::Node { id: key_name(node) },
        Fact::Rewind { to } => Entry::Rewind {
            to: to.map(key_name),
        },
        Fact::Forget(nodes) => Entry::Forget {
            nodes: names(&nodes),
        },
        Fact::Compaction(Compaction {
            kept,
            trigger,
            tokens_before,
            tokens_after,
        }) => {
            let mut compacted = Compacted {
                trigger,
                tokens_before,
                tokens_after,
                ..Compacted::default()
            };
            match kept {
                Kept::Nothing => {}
                Kept::From(node) => compacted.kept_from = Some(key_name(node)),
                Kept::Nodes(nodes) => compacted.kept_nodes = Some(names(&nodes)),
                Kept::Prompts => compacted.kept_prompts = Some(true),
            }
            Entry::Compaction(compacted)
        }
        Fact::TurnEnd(end) => {
            let (status, message) = match end {
                TurnEnd::Completed => (Ending::Completed, None),
                TurnEnd::Interrupted => (Ending::Interrupted, None),
                TurnEnd::Failed(why) => (Ending::Failed, Some(why)),
            };
            Entry::TurnEnd {
                status: Some(status),
                message,
            }
        }
        Fact::Gap(message) => Entry::Gap { message },
        Fact::Text(_)
        | Fact::ToolCall(_)
        | Fact::ToolResult(_)
        | Fact::ModelCall(_)
        | Fact::Request { .. }
        | Fact::Retract { .. }
        | Fact::Spend(_)
        | Fact::Subagent(_) => return None,
    })
}

fn names_nodes(entry: &Entry) -> bool {
    match entry {
        Entry::Rewind { to } => to.is_some(),
        Entry::Forget { .. } => true,
        Entry::Compaction(compacted) => {
            compacted.kept_from.is_some() || compacted.kept_nodes.is_some()
        }
        _ => false,
    }
}
