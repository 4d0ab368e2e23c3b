use rustc_hash::FxHashMap;

use crate::model::{Scope, Seq, Subagent, ToolKind};
use crate::run::{Parent, StepKind, Thread};

/// All that the records say of each subagent, by its id.
#[derive(Default)]
pub struct Ties(FxHashMap<String, Tie>);

#[derive(Default)]
struct Tie {
    subagent: Subagent,
    /// Where another agent first spoke of it.
    mention: Option<(Scope, Seq)>,
}

impl Ties {
    pub fn add(&mut self, said: Subagent, place: Option<(Scope, Seq)>) {
        let tie = self.0.entry(said.id.clone()).or_default();
        tie.mention = tie
            .mention
            .take()
            .or(place.filter(|(scope, _)| scope.agent_id() != Some(&said.id)));
        tie.subagent.call = tie.subagent.call.take().or(said.call);
        tie.subagent.task = tie.subagent.task.take().or(said.task);
        tie.subagent.name = tie.subagent.name.take().or(said.name);
    }

    pub fn apply(mut self, threads: &mut [Thread]) {
        for index in 0..threads.len() {
            let Some(tie) = threads[index]
                .scope
                .agent_id()
                .and_then(|id| self.0.remove(id))
            else {
                continue;
            };
            let parent = tie
                .parent(threads)
                .filter(|parent| !descends_from(threads, parent.thread, index));
            if let Some(Parent { thread, step }) = parent
                && let StepKind::Tool(tool) = &mut threads[thread].steps[step].kind
            {
                tool.subagents.push(index);
            }
            let thread = &mut threads[index];
            thread.parent = parent;
            thread.task = tie.subagent.task.or(thread.task.take());
            thread.name = tie.subagent.name;
        }
    }
}

impl Tie {
    /// The call that it names, or else the last delegation before it was first mentioned.
    fn parent(&self, threads: &[Thread]) -> Option<Parent> {
        let named = self.subagent.call.as_ref().and_then(|id| {
            threads.iter().find_map(|thread| {
                Some((
                    thread,
                    thread.tools().find(|(_, _, tool)| tool.id == *id)?.0,
                ))
            })
        });
        let (thread, step) = named.or_else(|| {
            let (scope, seq) = self.mention.as_ref()?;
            let thread = threads.iter().find(|thread| thread.scope == *scope)?;
            let (step, ..) = thread
                .tools()
                .rfind(|(_, step, tool)| step.seq <= *seq && tool.kind == ToolKind::Delegate)?;
            Some((thread, step))
        })?;
        Some(Parent {
            thread: thread.index,
            step,
        })
    }
}

/// Keeps the threads a tree, whatever the records claim.
fn descends_from(threads: &[Thread], thread: usize, ancestor: usize) -> bool {
    std::iter::successors(Some(thread), |&at| Some(threads[at].parent?.thread))
        .any(|at| at == ancestor)
}
