//! The long text behind a run's structure, read on demand.

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::context::Tip;
use super::{Call, Context, Entry, Run, Spot, Step, StepKind, Thread};
use crate::formats::{RequestLog, record};
use crate::model::{
    Evidence, Fact, Message, Part, PlanChange, PlanItem, PlanStatus, Request, Role, Seq, Setup,
    StateChange, Text, ToolCall, ToolResult, ToolStatus, Voice,
};
use crate::records::archive::BROKEN_INDEX;
use crate::records::{Lane, Record};

impl Run {
    pub fn lane(&self, thread: &Thread) -> &Lane {
        // A thread is only ever made for a lane of this archive.
        &self.archive.lanes()[thread.lane]
    }

    /// Hands over the record at `seq` of a thread's source and its stored line, if there is one.
    pub fn with_record<T>(
        &self,
        thread: &Thread,
        seq: Seq,
        read: impl FnOnce(&Record, &[u8]) -> T,
    ) -> Result<Option<T>> {
        self.archive.with_record(self.lane(thread), seq, read)
    }

    /// Takes what `pick` wants from the fact at a spot, which is of the kind that its mark said.
    pub(super) fn pick<T>(
        &self,
        thread: &Thread,
        spot: Spot,
        pick: impl FnOnce(&Fact) -> Option<T>,
    ) -> Result<T> {
        let picked = self.with_record(thread, spot.seq, |record, _| {
            pick(&record.events.get(spot.index as usize)?.fact)
        })?;
        picked.flatten().context(BROKEN_INDEX)
    }

    /// A text step's text, with its fragments joined; `None` for any other step.
    pub fn text(&self, thread: &Thread, step: &Step) -> Result<Option<Text>> {
        let Some(voice) = step.voice() else {
            return Ok(None);
        };
        let mut whole = Text::new(voice, "");
        for &spot in &step.spots {
            self.pick(thread, spot, |fact| {
                let Fact::Text(text) = fact else { return None };
                whole.text.push_str(&text.text);
                whole.images.extend_from_slice(&text.images);
                Some(())
            })?;
        }
        Ok(Some(whole))
    }

    pub fn tool_call(&self, thread: &Thread, step: &Step) -> Result<Option<ToolCall>> {
        let spot = step.tool().and(step.spots.last());
        let pick = |fact: &Fact| {
            if let Fact::ToolCall(call) = fact {
                Some(call.clone())
            } else {
                None
            }
        };
        spot.map(|&spot| self.pick(thread, spot, pick)).transpose()
    }

    /// The result as the model was shown it.
    pub fn tool_result(&self, thread: &Thread, step: &Step) -> Result<Option<ToolResult>> {
        let pick = |fact: &Fact| {
            if let Fact::ToolResult(result) = fact {
                Some(result.clone())
            } else {
                None
            }
        };
        step.outcome()
            .map(|outcome| self.pick(thread, outcome.spot, pick))
            .transpose()
    }

    /// The result with its whole output, where the agent kept that in a side file that was loaded.
    pub fn whole_result(&self, thread: &Thread, step: &Step) -> Result<Option<ToolResult>> {
        let Some(mut result) = self.tool_result(thread, step)? else {
            return Ok(None);
        };
        if let Some(name) = &result.side_file
            && let Some((lane, outcome)) = self.archive.lanes().get(thread.lane).zip(step.outcome())
            && let Some(whole) = self.archive.side_text_named(name, lane, outcome.seq)?
        {
            result.output = whole;
        }
        Ok(Some(result))
    }

    /// The plan as the step with this index left it; `None` if none had been made. One record may hold
    /// several revisions, so a seq would not say which.
    pub fn plan_after(&self, thread: &Thread, step: usize) -> Result<Option<Vec<PlanItem>>> {
        let mut changes = Vec::new();
        for &(spot, _) in thread.plans.iter().rev().filter(|(_, by)| *by <= step) {
            changes.push(self.pick(thread, spot, |fact| {
                if let Fact::Plan(change) = fact {
                    Some(change.clone())
                } else {
                    None
                }
            })?);
            if matches!(changes.last(), Some(PlanChange::Replace(_))) {
                break;
            }
        }
        let made = !changes.is_empty();
        let mut items = indexmap::IndexMap::new();
        for change in changes.into_iter().rev() {
            match change {
                // Tools that go on to change single items count them from 1.
                PlanChange::Replace(new) => {
                    items = (1u64..).map(|id| id.to_string()).zip(new).collect()
                }
                PlanChange::Set { id, text, status } => {
                    let unnamed = |id: &String| PlanItem {
                        text: format!("#{id}"),
                        status: PlanStatus::Pending,
                    };
                    let item = items.entry(id).or_insert_with_key(unnamed);
                    item.text = text.unwrap_or(std::mem::take(&mut item.text));
                    item.status = status.unwrap_or(item.status);
                }
            }
        }
        Ok(made.then(|| items.into_values().collect()))
    }

    /// The system prompt and tools as last recorded by `seq`.
    pub fn setup_at(&self, thread: &Thread, seq: Seq) -> Result<Setup> {
        let mut known = Setup::default();
        for &spot in thread.setups.iter().rev().skip_while(|spot| spot.seq > seq) {
            self.pick(thread, spot, |fact| {
                let Fact::Setup(older) = fact else {
                    return None;
                };
                known.system = known.system.take().or_else(|| older.system.clone());
                known.tools = known.tools.take().or_else(|| older.tools.clone());
                known.inactive_tools = known
                    .inactive_tools
                    .take()
                    .or_else(|| older.inactive_tools.clone());
                Some(())
            })?;
            if known.system.is_some() && known.tools.is_some() && known.inactive_tools.is_some() {
                break;
            }
        }
        if let (Some(active), Some(inactive)) = (&known.tools, &mut known.inactive_tools) {
            inactive.retain(|tool| active.iter().all(|it| it.name != tool.name));
        }
        Ok(known)
    }

    /// The application's state; `None` if there is none yet, and null after a patch that does not fit.
    pub fn state_at(&self, thread: &Thread, seq: Seq) -> Result<Option<Value>> {
        let changes = &thread.states[..thread.states.partition_point(|(spot, _)| spot.seq <= seq)];
        let start = changes
            .iter()
            .rposition(|(_, is_snapshot)| *is_snapshot)
            .unwrap_or(0);
        let mut state = super::state::State::default();
        for &(spot, _) in &changes[start..] {
            let pick = |fact: &Fact| match fact {
                Fact::State(change) => Some(change.clone()),
                _ => None,
            };
            match self.pick(thread, spot, pick)? {
                StateChange::Snapshot(snapshot) => state.value = Some(snapshot.to_value()),
                StateChange::Patch(patch) => state.patch(&patch).map_err(|limit| {
                    limit.context(format!(
                        "`state` is past its limit from {} on",
                        thread.scope.place(spot.seq)
                    ))
                })?,
            }
        }
        Ok(state.value)
    }

    /// The messages that some entries make. Adjacent parts of one response share a message.
    pub fn messages(&self, thread: &Thread, entries: &[Entry]) -> Result<Vec<Message>> {
        let mut messages: Vec<Message> = Vec::new();
        let mut last_call = None;
        for &entry in entries {
            let Some(step) = thread.steps.get(entry.step()) else {
                continue;
            };
            let Some((seq, role, parts)) = self.parts(thread, step, entry)? else {
                continue;
            };
            match messages.last_mut() {
                Some(last)
                    if last.role == role
                        && (last.seq == Some(seq)
                            || (role == Role::Assistant && last_call == step.call)) =>
                {
                    last.parts.extend(parts);
                }
                _ => messages.push(Message {
                    seq: Some(seq),
                    ..Message::new(role, parts)
                }),
            }
            last_call = step.call;
        }
        Ok(messages)
    }

    fn parts(
        &self,
        thread: &Thread,
        step: &Step,
        entry: Entry,
    ) -> Result<Option<(Seq, Role, Vec<Part>)>> {
        let with_images = |part, images: Vec<_>| {
            std::iter::once(part)
                .chain(images.into_iter().map(Part::Image))
                .collect()
        };
        if let Entry::Result(_) = entry {
            return Ok(self.tool_result(thread, step)?.zip(step.outcome()).map(
                |(result, outcome)| {
                    let is_error = (result.status != ToolStatus::Unknown)
                        .then_some(result.status.is_failure());
                    let part = Part::ToolResult {
                        id: result.id,
                        output: result.output,
                        is_error,
                    };
                    (outcome.seq, Role::Tool, with_images(part, result.images))
                },
            ));
        }
        if let Some(ToolCall {
            id, name, input, ..
        }) = self.tool_call(thread, step)?
        {
            return Ok(Some((
                step.seq,
                Role::Assistant,
                vec![Part::ToolCall { id, name, input }],
            )));
        }
        Ok(self.text(thread, step)?.map(
            |Text {
                 voice,
                 text,
                 images,
                 ..
             }| {
                let part = if voice == Voice::Reasoning {
                    Part::Reasoning { text }
                } else {
                    Part::Text { text }
                };
                (step.seq, voice.role(), with_images(part, images))
            },
        ))
    }

    /// What the model held after the record at `seq`, rebuilt from the transcript.
    pub fn context_at(&self, thread: &Thread, seq: Seq) -> Result<Context> {
        let Setup { system, tools, .. } = self.setup_at(thread, seq)?;
        let messages = self.messages(thread, &thread.entries_at(seq))?;
        Ok(Context {
            system,
            tools,
            messages,
            tokens: thread.context_tokens(seq),
            evidence: Evidence::Correlated,
        })
    }

    /// For formats that spread requests over many records, what [`Self::request`] needs to find them.
    pub fn request_log(&self, thread: &Thread) -> Result<Option<Box<dyn RequestLog>>> {
        let Some(mut log) = self.format().requests.map(|new| new()) else {
            return Ok(None);
        };
        self.archive
            .each_line(&self.lane(thread).pieces(thread.head), |seq, line| {
                if let Some(text) = record::json_text(line) {
                    log.add(seq, &text);
                }
                Ok(())
            })?;
        Ok(Some(log))
    }

    /// What a model call was sent: as recorded, or else rebuilt from the transcript.
    pub fn request(
        &self,
        thread: &Thread,
        call: &Call,
        log: Option<&dyn RequestLog>,
    ) -> Result<Request> {
        let recorded = self.recorded_request(thread, call, log)?;
        recorded.map_or_else(|| self.rebuilt_request(thread, call, None), Ok)
    }

    /// Two calls' requests, to be compared. If both are rebuilt, they may lack messages that both start with.
    pub fn request_pair(
        &self,
        thread: &Thread,
        [one, other]: [&Call; 2],
        log: Option<&dyn RequestLog>,
    ) -> Result<[Request; 2]> {
        let recorded = [
            self.recorded_request(thread, one, log)?,
            self.recorded_request(thread, other, log)?,
        ];
        let mut base = None;
        if recorded.iter().all(Option::is_none) {
            // Entries of one role may share a message, so the last such stretch stays.
            let shared = thread.context.fork(one.context, other.context);
            let mut roles = thread
                .context
                .newest_first(shared)
                .map(|(tip, entry)| (tip, thread.role(entry)));
            let last = roles.next().map(|(_, role)| role);
            base = roles
                .find(|(_, role)| Some(*role) != last)
                .map(|(tip, _)| tip);
        }
        let complete = |call, recorded: Option<Request>| {
            recorded.map_or_else(|| self.rebuilt_request(thread, call, base), Ok)
        };
        let [first, second] = recorded;
        Ok([complete(one, first)?, complete(other, second)?])
    }

    fn recorded_request(
        &self,
        thread: &Thread,
        call: &Call,
        log: Option<&dyn RequestLog>,
    ) -> Result<Option<Request>> {
        let Some(spot) = call.request else {
            return Ok(log.and_then(|log| log.request(call.info.id)));
        };
        self.pick(thread, spot, |fact| match fact {
            Fact::Request { request, .. } => Some(Some(request.clone())),
            _ => None,
        })
    }

    /// Without the messages that the context held at `base`.
    fn rebuilt_request(&self, thread: &Thread, call: &Call, base: Tip) -> Result<Request> {
        let Setup { system, tools, .. } = self.setup_at(thread, call.seq)?;
        let messages = self.messages(thread, &thread.context.entries_since(base, call.context))?;
        Ok(Request::rebuilt(system, tools, messages))
    }

    /// What a model call answered.
    pub fn response(&self, thread: &Thread, call: &Call) -> Result<Vec<Part>> {
        let entries: Vec<Entry> = call.steps.iter().copied().map(Entry::Step).collect();
        Ok(self
            .messages(thread, &entries)?
            .into_iter()
            .flat_map(|message| message.parts)
            .collect())
    }
}

impl Thread {
    /// What the context held after the record at `seq`.
    pub fn entries_at(&self, seq: Seq) -> Vec<Entry> {
        self.context.entries(self.context.tip_at(seq))
    }

    fn role(&self, entry: Entry) -> Role {
        let voice = self.steps.get(entry.step()).and_then(Step::voice);
        match entry {
            Entry::Result(_) => Role::Tool,
            Entry::Step(_) => voice.map_or(Role::Assistant, Voice::role),
        }
    }

    /// Everything said, in the order of its records, whether or not it is still in the context.
    pub fn all_entries(&self) -> Vec<(Seq, Entry)> {
        let mut entries = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if matches!(step.kind, StepKind::Text { .. } | StepKind::Tool(_)) {
                entries.push((step.seq, Entry::Step(index)));
            }
            entries.extend(
                step.outcome()
                    .map(|outcome| (outcome.seq, Entry::Result(index))),
            );
        }
        entries.sort_by_key(|(seq, _)| *seq);
        entries
    }

    /// The size of the latest request by `seq`, unless the context has been cut since.
    pub fn context_tokens(&self, seq: Seq) -> Option<u64> {
        let latest = self
            .calls
            .iter()
            .rfind(|call| call.usage_seq.is_some_and(|stated| stated <= seq));
        let since = latest.map_or(0, |call| call.seq);
        let mut between = self
            .steps
            .iter()
            .rev()
            .skip_while(|step| step.seq > seq)
            .take_while(|step| step.seq > since);
        let cut = between.find_map(|step| match &step.kind {
            StepKind::Compaction { compaction, .. } => Some(compaction.tokens_after),
            StepKind::Rewind { .. } => Some(None),
            _ => None,
        });
        let reported = self.about.context_tokens.filter(|_| seq >= self.head);
        cut.unwrap_or_else(|| {
            latest
                .and_then(|call| call.info.usage)
                .map(|usage| usage.context())
                .or(reported)
        })
    }
}
