use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    Compaction, Key, ModelCall, Permission, Scope, Seq, Spend, Time, ToolKind, Usage, Voice, path,
};
use crate::records::commands::Standing;
use crate::records::marks::{CallGist, Gist, ResultGist, SUBJECT_CHARS};
use crate::run::context::Tracker;
use crate::run::file_names::FileNames;
use crate::run::{Call, Effect, Entry, Outcome, Spot, Step, StepKind, Thread, Tool, Touch};
use crate::shell::MayWrite;
use crate::text::{cut_middle, relative, title};

/// One thread while its marks are folded.
#[derive(Default)]
pub struct Builder {
    pub thread: Thread,
    context: Tracker,
    /// Steps, model calls and spends by the ids under which they may be given again.
    texts: FxHashMap<Key, usize>,
    tools: FxHashMap<Key, usize>,
    calls: FxHashMap<Key, usize>,
    spends: FxHashMap<Key, usize>,
    /// What was said of calls before they were made.
    permissions: FxHashMap<Key, Option<bool>>,
    requests: FxHashMap<Key, Spot>,
    retracted: FxHashSet<Key>,
    /// With resolved paths, since the run's folder is not yet known.
    touches: Vec<(String, Touch)>,
    /// Where commands start, as last recorded.
    cwd: Option<String>,
    /// No later prompt is to take the place of the thread's task.
    knows_task: bool,
    responding: Option<usize>,
    /// The step that fragments without an id extend.
    streaming: Option<usize>,
    /// The tool call that the latest call or result was about, and that record's seq.
    latest_tool: Option<(usize, Seq)>,
}

/// Where and when the mark in hand was recorded.
#[derive(Clone, Copy)]
struct At {
    spot: Spot,
    time: Option<Time>,
}

impl Builder {
    pub fn new(scope: Scope, lane: usize) -> Self {
        Self {
            thread: Thread {
                scope,
                lane,
                ..Thread::default()
            },
            ..Self::default()
        }
    }

    pub fn add(&mut self, spot: Spot, time: Option<Time>, gist: Gist) {
        let at = At { spot, time };
        if time.is_some() {
            self.thread.started_at = self.thread.started_at.min(time).or(time);
            self.thread.updated_at = self.thread.updated_at.max(time);
        }
        match gist {
            Gist::About(about) => {
                self.cwd = about.cwd.clone().or(self.cwd.take());
                self.thread.about.update(*about);
                self.thread.about_seqs.push(spot.seq);
            }
            Gist::Text {
                voice,
                id,
                key,
                fragment,
                bytes,
                title,
            } => {
                if let Some(title) = title.filter(|it| !it.is_empty() && !self.knows_task) {
                    self.knows_task = fragment || !title::is_opener(&title);
                    self.thread.task = Some(title);
                }
                self.add_text(
                    at,
                    StepKind::Text { voice, key },
                    voice,
                    id,
                    fragment,
                    bytes,
                );
            }
            Gist::Call(call) => self.add_call(at, *call),
            Gist::Result(result) => self.add_result(at, &result),
            Gist::Standing(standing) => self.add_standing(spot.seq, *standing),
            Gist::File {
                path,
                call,
                effect,
                base,
            } => {
                let step = call.and_then(|call| self.tools.get(&call).copied());
                self.touches.push((
                    path,
                    Touch {
                        spot,
                        effect,
                        step,
                        base,
                    },
                ));
            }
            Gist::Permission(permission) => self.add_permission(at, permission),
            Gist::ModelCall(call) => self.add_model_call(at, *call),
            Gist::Request(call) => drop(self.requests.insert(call, spot)),
            Gist::Retract(call) => {
                self.retracted.insert(call);
                self.thread.usage_seqs.push(spot.seq);
            }
            Gist::Spend(spend) => self.add_spend(at, *spend),
            Gist::Cue(mut cue) => {
                cue.resolve(self.cwd.as_deref());
                self.thread.cues.push((spot, *cue));
            }
            Gist::Plan => self.add_plan(at),
            Gist::Setup => self.thread.setups.push(spot),
            Gist::State { snapshot } => self.thread.states.push((spot, snapshot)),
            Gist::Node(node) => self.context.start_node(node),
            Gist::Rewind(to) => self.rewind(at, to),
            Gist::Forget(nodes) => self.context.forget(spot.seq, &nodes),
            Gist::Compaction(compaction) => self.compact(at, compaction),
            Gist::ApiError(error) => drop(self.push(at, StepKind::ApiError(error), 0)),
            Gist::TurnEnd(end) => drop(self.push(at, StepKind::TurnEnd(end), 0)),
            Gist::Gap(what) => drop(self.push(at, StepKind::Gap(what), 0)),
            Gist::Subagent(_) | Gist::Damaged(_) | Gist::Unknown(_) | Gist::Tick => {}
        }
    }

    fn push(&mut self, at: At, kind: StepKind, bytes: u64) -> usize {
        let is_response = matches!(
            kind,
            StepKind::Tool(_)
                | StepKind::Text {
                    voice: Voice::Reply | Voice::Reasoning,
                    ..
                }
        );
        let call = self.responding.filter(|_| is_response);
        self.streaming = None;
        self.thread.steps.push(Step {
            seq: at.spot.seq,
            time: at.time,
            kind,
            bytes,
            call,
            abandoned: false,
            is_streamed: false,
            spots: vec![at.spot],
        });
        self.thread.steps.len() - 1
    }

    fn tool_mut(&mut self, step: usize) -> Option<&mut Tool> {
        match &mut self.thread.steps.get_mut(step)?.kind {
            StepKind::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    fn add_text(
        &mut self,
        at: At,
        kind: StepKind,
        voice: Voice,
        id: Option<Key>,
        fragment: bool,
        bytes: u64,
    ) {
        let id = id.map(|id| id.and([voice as u8]));
        let earlier = match id {
            Some(id) => self.texts.get(&id).copied(),
            None => self
                .streaming
                .filter(|&step| fragment && self.thread.steps[step].voice() == Some(voice)),
        };
        if let Some(step) = earlier.and_then(|step| self.thread.steps.get_mut(step)) {
            if !fragment {
                (step.spots, step.bytes) = (Vec::new(), 0);
            }
            step.spots.push(at.spot);
            step.bytes += bytes;
            step.is_streamed = fragment;
            return;
        }
        let step = self.push(at, kind, bytes);
        self.thread.steps[step].is_streamed = fragment;
        self.texts.extend(id.map(|id| (id, step)));
        self.streaming = fragment.then_some(step);
        match voice {
            Voice::Summary => self.context.push_summary(at.spot.seq, Entry::Step(step)),
            _ => self.context.push(at.spot.seq, Entry::Step(step)),
        }
        if voice == Voice::Prompt {
            self.responding = None;
        }
    }

    fn add_call(&mut self, at: At, call: CallGist) {
        let CallGist {
            id,
            key,
            name,
            kind,
            is_shell,
            subject,
            may_write,
            checks,
            fingerprint,
            bytes,
        } = call;
        self.knows_task = self.thread.task.is_some();
        let id_key = Key::of(&id);
        let mut tool = Tool {
            id,
            key,
            name,
            kind,
            is_shell,
            subject,
            may_write,
            checks,
            fingerprint,
            outcome: None,
            late_seqs: Vec::new(),
            late_end: None,
            permission: self.permissions.remove(&id_key),
            files: Vec::new(),
            changes_plan: false,
            subagents: Vec::new(),
            restated: Vec::new(),
        };
        let index = match self.tools.get(&id_key).copied() {
            Some(index) => {
                if let Some(earlier) = self.tool_mut(index) {
                    if earlier.outcome.is_some() && earlier.fingerprint == fingerprint {
                        tool.checks = std::mem::take(&mut earlier.checks);
                    }
                    (tool.outcome, tool.permission) = (earlier.outcome.take(), earlier.permission);
                    (tool.changes_plan, tool.restated) =
                        (earlier.changes_plan, std::mem::take(&mut earlier.restated));
                    tool.restated.push(at.spot.seq);
                    *earlier = tool;
                }
                let step = &mut self.thread.steps[index];
                (step.spots, step.bytes) = (vec![at.spot], bytes);
                index
            }
            None => {
                let index = self.push(at, StepKind::Tool(Box::new(tool)), bytes);
                self.tools.insert(id_key, index);
                self.context.push(at.spot.seq, Entry::Step(index));
                index
            }
        };
        self.latest_tool = Some((index, at.spot.seq));
    }

    fn add_result(&mut self, at: At, result: &ResultGist) {
        let &ResultGist {
            call,
            status,
            status_inferred,
            exit_code,
            duration_ms,
            fingerprint,
            bytes,
        } = result;
        let At { spot, time } = at;
        let outcome = Outcome {
            seq: spot.seq,
            time,
            status,
            status_inferred,
            exit_code,
            duration_ms,
            fingerprint,
            bytes,
            spot,
        };
        self.streaming = None;
        let index = self.tools.get(&call).copied();
        let Some((index, tool)) = index.and_then(|index| Some((index, self.tool_mut(index)?)))
        else {
            let stray = self.push(at, StepKind::StrayResult(Box::new(outcome)), 0);
            return self.context.push(spot.seq, Entry::Result(stray));
        };
        let earlier = tool.outcome.take();
        if let Some(earlier) = &earlier {
            tool.restated.push(earlier.seq);
        }
        tool.outcome = Some(outcome);
        if earlier.is_none() {
            self.context.push(spot.seq, Entry::Result(index));
        }
        self.latest_tool = Some((index, spot.seq));
    }

    fn add_standing(&mut self, seq: Seq, standing: Standing) {
        let index = self.tools.get(&standing.call).copied();
        let Some(tool) = index.and_then(|index| self.tool_mut(index)) else {
            return;
        };
        let is_news = tool.checks != standing.checks || tool.late_end != standing.late_end;
        if is_news && tool.outcome.as_ref().is_some_and(|it| it.seq < seq) {
            tool.late_seqs.push(seq);
        }
        (tool.checks, tool.late_end) = (standing.checks, standing.late_end);
        if standing.rewrote {
            tool.may_write = MayWrite::Anything;
        }
    }

    fn add_permission(&mut self, at: At, permission: Permission) {
        let Some(call) = permission.call.as_ref().map(Key::of) else {
            self.push(at, StepKind::Permission(permission), 0);
            return;
        };
        match self
            .tools
            .get(&call)
            .copied()
            .and_then(|index| self.tool_mut(index))
        {
            Some(tool) => tool.permission = Some(permission.granted.or(tool.permission.flatten())),
            None => drop(self.permissions.insert(call, permission.granted)),
        }
    }

    fn add_model_call(&mut self, at: At, said: ModelCall) {
        let calls = &mut self.thread.calls;
        let index = *self.calls.entry(said.id).or_insert_with(|| {
            let (info, context) = (ModelCall::new(said.id), self.context.tip());
            calls.push(Call {
                seq: at.spot.seq,
                time: at.time,
                info,
                steps: Vec::new(),
                usage_seq: None,
                request: None,
                context,
            });
            self.responding = Some(calls.len() - 1);
            self.streaming = None;
            calls.len() - 1
        });
        let call = &mut calls[index];
        let usage = call
            .info
            .usage
            .into_iter()
            .chain(said.usage)
            .reduce(Usage::larger);
        if usage != call.info.usage {
            call.usage_seq = Some(at.spot.seq);
            self.thread.usage_seqs.push(at.spot.seq);
        }
        let known = &mut call.info;
        *known = ModelCall {
            id: said.id,
            key: said.key.or(known.key),
            model: said.model.or(known.model.take()),
            usage,
            billing: said.billing.and(known.billing),
            miss_cause: said.miss_cause.or(known.miss_cause),
            cost: said.cost.into_iter().chain(known.cost).reduce(f64::max),
            stop_reason: said.stop_reason.or(known.stop_reason.take()),
            duration_ms: said.duration_ms.or(known.duration_ms),
        };
    }

    fn add_spend(&mut self, at: At, spend: Spend) {
        let spends = &mut self.thread.spends;
        let index = spend.key.map_or(spends.len(), |key| {
            *self.spends.entry(key).or_insert(spends.len())
        });
        match spends.get_mut(index) {
            Some((_, _, earlier)) if earlier.usage.larger(spend.usage) == earlier.usage => return,
            Some(earlier) => *earlier = (at.spot.seq, at.time, spend),
            None => spends.push((at.spot.seq, at.time, spend)),
        }
        self.thread.usage_seqs.push(at.spot.seq);
    }

    fn add_plan(&mut self, at: At) {
        let last_step = self.thread.steps.len().checked_sub(1);
        let maker = self.latest_tool.and_then(|(index, seq)| {
            let tool = self.tool_mut(index)?;
            (seq == at.spot.seq || (Some(index) == last_step && tool.kind == ToolKind::Plan))
                .then_some((index, tool))
        });
        let step = match maker {
            Some((index, tool)) => {
                tool.changes_plan = true;
                index
            }
            None => self.push(at, StepKind::Plan, 0),
        };
        self.thread.plans.push((at.spot, step));
    }

    fn rewind(&mut self, at: At, to: Option<Key>) {
        let (left, back) = self.context.rewind(at.spot.seq, to);
        let mut dropped = own_steps(left);
        dropped
            .iter()
            .for_each(|&step| self.thread.steps[step].abandoned = true);
        back.iter()
            .for_each(|entry| self.thread.steps[entry.step()].abandoned = false);
        dropped.retain(|&step| self.thread.steps[step].abandoned);
        if !dropped.is_empty() {
            self.push(at, StepKind::Rewind { dropped }, 0);
        }
    }

    fn compact(&mut self, at: At, compaction: Box<Compaction>) {
        let is_prompt =
            |entry: Entry| self.thread.steps[entry.step()].voice() == Some(Voice::Prompt);
        let dropped = own_steps(
            self.context
                .compact(at.spot.seq, &compaction.kept, is_prompt),
        );
        self.push(
            at,
            StepKind::Compaction {
                compaction,
                dropped,
            },
            0,
        );
    }

    /// Names files relative to the run's folder, and ties steps to their files and model calls.
    pub fn finish(mut self, names: &mut FileNames) -> Thread {
        for (resolved, touch) in std::mem::take(&mut self.touches) {
            let name = &names.learn(&resolved);
            let earlier = self.thread.files.get(name).map_or(&[][..], Vec::as_slice);
            // A move that only changes the case of a name leaves the file where it is.
            let is_moved_here = |last: &Touch| {
                last.effect == Effect::Modified && !last.base && last.spot.seq == touch.spot.seq
            };
            if touch.effect == Effect::Deleted
                && path::ignores_case(&resolved)
                && earlier.last().is_some_and(is_moved_here)
            {
                continue;
            }
            let place = earlier.len();
            if let Some(tool) = touch.step.and_then(|step| self.tool_mut(step)) {
                tool.files.push((name.to_owned(), place));
            }
            match self.thread.files.get_mut(name) {
                Some(touches) => touches.push(touch),
                None => drop(self.thread.files.insert(name.to_owned(), vec![touch])),
            }
        }
        let Self {
            mut thread,
            context,
            requests,
            retracted,
            ..
        } = self;
        let mut kept = 0..;
        let places: Vec<Option<usize>> = thread
            .calls
            .iter()
            .map(|call| {
                if retracted.contains(&call.info.id) {
                    None
                } else {
                    kept.next()
                }
            })
            .collect();
        thread
            .calls
            .retain(|call| !retracted.contains(&call.info.id));
        for call in &mut thread.calls {
            call.request = requests.get(&call.info.id).copied();
        }
        let root = names.root();
        for (index, step) in thread.steps.iter_mut().enumerate() {
            step.call = step.call.and_then(|call| places[call]);
            if let Some(call) = step.call {
                thread.calls[call].steps.push(index);
            }
            if let StepKind::Tool(tool) = &mut step.kind {
                let subject = relative(root.unwrap_or_default(), &tool.subject);
                tool.subject = cut_middle(&subject, SUBJECT_CHARS);
                for check in &mut tool.checks {
                    check.command = relative(root.unwrap_or_default(), &check.command).to_string();
                }
                name_paths(tool, names);
            }
        }
        thread.context = context.finish();
        thread
    }
}

fn name_paths(tool: &mut Tool, names: &FileNames) {
    let paths = tool.may_write.paths_mut();
    let holds_all = |folder: &String| {
        names
            .root()
            .and_then(|it| path::below(folder, it))
            .is_some()
    };
    if paths.iter().any(holds_all) {
        tool.may_write = MayWrite::Anything;
    } else {
        paths.iter_mut().for_each(|path| *path = names.of(path));
    }
}

/// The steps among some entries, leaving out the results that belong to them.
fn own_steps(entries: Vec<Entry>) -> Vec<usize> {
    entries
        .into_iter()
        .filter(|entry| matches!(entry, Entry::Step(_)))
        .map(Entry::step)
        .collect()
}
