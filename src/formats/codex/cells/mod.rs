//! Code mode, in which the model calls one tool, `exec`, with a cell of JavaScript that calls the real ones.
//!
//! A cell counts as the calls that it makes, or as one if none shows. The first has the cell's id. Recent
//! rollouts report each as a finished item; elsewhere they are read from the source, and their outcomes from
//! what the cell printed.

mod printed;
mod script;
#[cfg(test)]
mod tests;
mod tokens;

use serde::{Deserialize, Serialize};

use self::printed::Report;
use super::output;
use crate::formats::fields::Fields;
use crate::formats::history::keep_last;
use crate::formats::{Facts, Recent, tools};
use crate::model::{Action, Fact, FileChange, FileOp, Json, Key, ToolCall, ToolResult, ToolStatus};

/// Cells and commands that never end, such as servers, must not pile up in the state.
const MAX_CELLS: usize = 16;
const MAX_SESSIONS: usize = 8;
const MAX_KEPT_OUTPUT: usize = 64 * 1024;

const CELL: &str = "exec";
const POLL: &str = "write_stdin";

#[derive(Default, Serialize, Deserialize)]
pub struct Cells {
    /// Finished items are recorded, and know better than the source which calls were made.
    pub has_items: bool,
    cells: Vec<Cell>,
    /// The number of the cell that each `wait` is for.
    waits: Recent<Key, String>,
    sessions: Vec<Session>,
}

#[derive(Serialize, Deserialize)]
struct Cell {
    /// As the model made it.
    call: ToolCall,
    /// Its calls whose outcome is not known.
    open: Vec<Inner>,
    /// One call stands for all, until items show them.
    is_folded: bool,
    state: State,
    /// What it has printed so far.
    blocks: Vec<String>,
    /// An inner call that failed without saying why. The cell's output will.
    unexplained: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum State {
    Unanswered,
    /// It goes on under this number, and a `wait` will bring the rest.
    Running(String),
    Ended,
}

#[derive(Serialize, Deserialize)]
struct Inner {
    call: ToolCall,
    is_sure: bool,
}

/// A command that went on after its call returned.
#[derive(Serialize, Deserialize)]
struct Session {
    number: u64,
    call: String,
    output: String,
}

impl Cells {
    /// Gives a cell's calls, and hands back any other call.
    pub fn call(&mut self, call: ToolCall, out: &mut Facts) -> Option<ToolCall> {
        if call.name == "wait"
            && let Some(number) = Fields::of(call.input.as_str()).get("cell_id").id()
        {
            self.waits.put(Key::of(&call.id), number);
        }
        if call.name != CELL || !call.input.as_str().starts_with('"') {
            return Some(call);
        }
        let mut open = inner_calls(&call);
        let plans = Vec::from_iter(open.iter().filter_map(|it| tools::plan_change(&it.call)));
        let is_folded = self.has_items && open.len() > 1;
        if is_folded || open.is_empty() {
            let (call, is_sure) = (call.clone(), true);
            open = vec![Inner { call, is_sure }];
        }
        push_calls(&open, out);
        plans.into_iter().for_each(|it| out.push(Fact::Plan(it)));
        self.cells.push(Cell {
            call,
            open,
            is_folded,
            state: State::Unanswered,
            blocks: Vec::new(),
            unexplained: None,
        });
        keep_last(&mut self.cells, MAX_CELLS);
        None
    }

    /// A call of some cell that is reported as finished. It takes the place of the one that spells out the same
    /// command, else of the oldest that it could be.
    pub fn item(&mut self, mut call: ToolCall, mut result: ToolResult, out: &mut Facts) {
        let places = self.cells.iter().enumerate().flat_map(|(at, cell)| {
            let ranks = cell.open.iter().map(|inner| inner.likeness(&call, cell));
            ranks
                .enumerate()
                .filter_map(move |(index, rank)| Some((rank?, at, index)))
        });
        let at = match places.min() {
            Some((_, at, index)) => {
                let cell = &mut self.cells[at];
                let ToolCall { id, key, .. } = cell.open.remove(index).call;
                (result.id, call.id, call.key) = (id.clone(), id, key);
                cell.is_folded = false;
                Some(at)
            }
            None => self.cells.iter().rposition(|it| it.state != State::Ended),
        };
        if let Some(at) = at.filter(|_| result.status_inferred) {
            self.cells[at].unexplained = Some(call.id.clone());
        }
        self.sessions.retain(|session| session.call != call.id);
        out.push(Fact::ToolCall(call));
        out.push(Fact::ToolResult(result));
    }

    /// Whether this call is a cell, or waits for one.
    pub fn awaits(&self, id: &str) -> bool {
        self.place(id).is_some()
    }

    fn place(&self, id: &str) -> Option<usize> {
        let waited = self.waits.get(&Key::of(id));
        self.cells.iter().rposition(|cell| match &cell.state {
            State::Unanswered => cell.call.id == id,
            State::Running(number) => waited == Some(number),
            State::Ended => false,
        })
    }

    /// Takes the answer to a call that it [awaits](Self::awaits). `blocks` are the texts that its output joins.
    pub fn answer(&mut self, answer: ToolResult, mut blocks: Vec<String>, out: &mut Facts) {
        let Some(at) = self.place(&answer.id) else {
            return;
        };
        let mut cell = self.cells.remove(at);
        if let Some(first) = blocks.first_mut() {
            *first = output::without_header(first)
                .trim_start_matches('\n')
                .to_owned();
        }
        cell.blocks
            .extend(blocks.into_iter().filter(|it| !it.is_empty()));
        let is_wait = self.waits.take(&Key::of(&answer.id)).is_some();
        if let Some(number) = output::running_cell(&answer.output) {
            cell.state = State::Running(number.to_owned());
            // A patch's first result is the one that changes files, so it has to wait.
            let first = cell.open.first().filter(|it| !is_wait && !it.is_edit());
            if let Some(Inner { call, .. }) = first {
                let (id, answer) = (call.id.clone(), answer.clone());
                out.push(Fact::ToolResult(ToolResult { id, ..answer }));
            }
        } else {
            self.end(&mut cell, &answer, out);
        }
        if is_wait {
            let status = ToolStatus::Ok;
            out.push(Fact::ToolResult(ToolResult { status, ..answer }));
        }
        if cell.state != State::Ended || (self.has_items && !cell.open.is_empty()) {
            self.cells.insert(at, cell);
        }
    }

    fn end(&mut self, cell: &mut Cell, answer: &ToolResult, out: &mut Facts) {
        cell.state = State::Ended;
        if std::mem::take(&mut cell.is_folded) {
            cell.open = inner_calls(&cell.call);
            push_calls(&cell.open, out);
        }
        let has_failed = answer.status.is_failure();
        let as_own = |id: &str| ToolResult {
            id: id.to_owned(),
            ..answer.clone()
        };
        if let Some(id) = cell.unexplained.take().filter(|_| has_failed) {
            out.push(Fact::ToolResult(as_own(&id)));
        }
        let error = answer.output.rsplit_once("Script error:\n");
        let error = error.filter(|_| has_failed).map_or("", |(_, error)| error);
        let mut reports = cell.reports(has_failed);
        let culprit = cell.culprit(&reports, error).filter(|_| has_failed);
        let mut rest = Some(answer).filter(|_| reports.iter().all(Option::is_none));
        let mut unknown = Vec::new();
        for (index, inner) in std::mem::take(&mut cell.open).into_iter().enumerate() {
            let mut result = match reports[index].take() {
                _ if culprit == Some(index) => ToolResult {
                    exit_code: error.lines().next().and_then(tools::exit_code),
                    ..as_own(&inner.call.id)
                },
                Some(report) => self.ran(&inner.call, report, out),
                None => inner.unreported(answer, rest.take()),
            };
            if index == 0 {
                result.images.clone_from(&answer.images);
            }
            if result.status == ToolStatus::Unknown {
                unknown.push(inner);
            }
            out.push(Fact::ToolResult(result));
        }
        cell.open = unknown;
        cell.blocks.clear();
    }

    /// The result of a command or a poll. What a poll shows is the outcome of its command, and not its own.
    fn ran(&mut self, call: &ToolCall, report: Report, out: &mut Facts) -> ToolResult {
        let arguments = Fields::of(call.input.as_str());
        let failed = report.exit_code.map(|code| code != 0);
        let status = failed.map_or(ToolStatus::Unknown, ToolStatus::from_error_flag);
        let result = ToolResult {
            exit_code: report.exit_code,
            status_inferred: failed.is_some() && report.printed.is_none(),
            ..ToolResult::new(&call.id, report.output, status)
        };
        if call.name != POLL {
            let session = report.session.filter(|_| failed.is_none());
            self.sessions.extend(session.map(|number| Session {
                number,
                call: call.id.clone(),
                output: result.output.clone(),
            }));
            keep_last(&mut self.sessions, MAX_SESSIONS);
            let printed = report.printed.filter(|_| !arguments.get("tty").is_true());
            return ToolResult { printed, ..result };
        }
        let number = arguments.get("session_id").count();
        let mut sessions = self.sessions.iter();
        let Some(at) = sessions.rposition(|it| number.is_none_or(|number| number == it.number))
        else {
            // An item has given the command's outcome.
            let status = if self.has_items {
                ToolStatus::Ok
            } else {
                status
            };
            return ToolResult { status, ..result };
        };
        let mut session = self.sessions.remove(at);
        session.output.push_str(&result.output);
        if failed.is_some() || !result.output.is_empty() {
            out.push(Fact::ToolResult(ToolResult {
                id: session.call.clone(),
                output: session.output.clone(),
                ..result.clone()
            }));
        }
        if failed.is_none() {
            let excess = session.output.len().saturating_sub(MAX_KEPT_OUTPUT);
            session
                .output
                .drain(..session.output.ceil_char_boundary(excess));
            self.sessions.push(session);
        }
        ToolResult::new(result.id, result.output, ToolStatus::Ok)
    }
}

impl Cell {
    fn source_has(&self, words: &str) -> bool {
        self.call.input.as_str().contains(words)
    }

    /// For each open call, what the cell printed of it. Without names, the order of the source is that of the reports.
    fn reports(&self, has_failed: bool) -> Vec<Option<Report>> {
        let mut reports = Vec::from_iter(self.open.iter().map(|_| None));
        let mut runs = Vec::from_iter(self.open.iter().zip(&mut reports));
        runs.retain(|(inner, _)| inner.runs());
        let text = self.blocks.join("\n");
        let printed = text.split("Script error:\n").next().unwrap_or_default();
        let mut answers = printed::answers(printed);
        for (inner, slot) in &mut runs {
            let is_its =
                |it: &Report| it.command.is_some() && it.command.as_deref() == inner.command();
            **slot = answers.iter().position(is_its).map(|at| answers.remove(at));
        }
        runs.retain(|(_, slot)| slot.is_none());
        let broke_off = has_failed && answers.len() < runs.len() && !self.source_has("Promise.");
        if answers.len() != runs.len() && !broke_off {
            let states_codes = self.source_has(".exit_code") || self.source_has(".session_id");
            let count = if has_failed { 0 } else { runs.len() };
            answers = printed::shares(&self.blocks, count, states_codes);
        }
        for ((_, slot), answer) in runs.into_iter().zip(answers) {
            *slot = Some(answer);
        }
        reports
    }

    /// The call at which the script failed, if only one can be.
    fn culprit(&self, reports: &[Option<Report>], error: &str) -> Option<usize> {
        let unreported = (0..self.open.len()).filter(|&at| reports[at].is_none());
        let mut suspects = Vec::from_iter(unreported);
        let is_named = |&at: &usize| error.starts_with(&self.open[at].call.name);
        if suspects.iter().any(is_named) {
            suspects.retain(is_named);
        }
        // Calls that are made and printed in turn have got this far.
        let is_next = |at: usize| at > 0 && reports[..at].iter().all(Option::is_some);
        match suspects[..] {
            [only] => Some(only),
            [first, ..] if is_next(first) || error.starts_with("SyntaxError") => Some(first),
            _ => None,
        }
    }
}

impl Inner {
    fn command(&self) -> Option<&str> {
        match &self.call.action {
            Action::Shell { command, .. } => Some(command),
            _ => None,
        }
    }

    fn is_edit(&self) -> bool {
        matches!(self.call.action, Action::Edit { .. })
    }

    /// Whether it starts or polls a command.
    fn runs(&self) -> bool {
        let name = self.call.name.as_str();
        self.command().is_some() || matches!(name, POLL | "exec_command" | "shell_command")
    }

    /// How well a finished call fits this one: the lower the better.
    fn likeness(&self, finished: &ToolCall, cell: &Cell) -> Option<u8> {
        let (own, is_going) = (&self.call, cell.state != State::Ended);
        match (&own.action, &finished.action) {
            (Action::Shell { command, .. }, Action::Shell { command: ran, .. }) => {
                (command == ran).then_some(0).or(is_going.then_some(2))
            }
            (_, Action::Shell { .. }) if self.runs() && own.name != POLL => Some(1),
            _ if own.name == finished.name => is_going.then_some(1),
            _ => (is_going && own.name == CELL).then_some(3),
        }
    }

    /// The result of a call of which the cell printed nothing that is known to be its own. A tool that fails
    /// throws, but a command that fails does not.
    fn unreported(&self, answer: &ToolResult, shown: Option<&ToolResult>) -> ToolResult {
        let output = shown.map(|it| it.output.clone()).unwrap_or_default();
        let mut result = ToolResult::new(&self.call.id, output, ToolStatus::Unknown);
        let is_done = answer.status == ToolStatus::Ok && !self.runs();
        if self.is_edit() && answer.output.contains("apply_patch verification failed") {
            if shown.is_some() && is_done {
                result.status = ToolStatus::Failed;
            }
        } else if is_done && (self.is_sure || !self.is_edit()) {
            result.status = ToolStatus::Ok;
        }
        result.status_inferred = result.status != ToolStatus::Unknown;
        if let (Action::Edit { changes }, ToolStatus::Unknown) = (&self.call.action, result.status)
        {
            let reason = "the cell does not show whether its patch was applied";
            let doubt = |change: &FileChange| {
                let reason = reason.to_owned();
                FileChange::new(&change.path, FileOp::Unknown { reason })
            };
            result.files = changes.iter().map(doubt).collect();
        }
        result
    }
}

/// The calls in a cell's source. One whose arguments cannot be read is given that source.
fn inner_calls(cell: &ToolCall) -> Vec<Inner> {
    let source: String = cell.input.parse().unwrap_or_default();
    let inner = |(number, used): (u32, script::Use)| {
        let (id, key) = match number {
            1 => (cell.id.clone(), cell.key),
            _ => {
                let id = format!("{}.{number}", cell.id);
                let key = cell.key.map(|key| key.and(&id));
                (id, key)
            }
        };
        let read = used
            .input
            .map(|it| tools::call(&id, &used.name, Json::of(&it)));
        let is_unread =
            |call: &ToolCall| call.action == Action::Other && call.name.ends_with("_command");
        let call = read
            .filter(|call| !is_unread(call))
            .unwrap_or_else(|| ToolCall {
                id,
                name: used.name,
                ..cell.clone()
            });
        Inner {
            call: ToolCall { key, ..call },
            is_sure: used.is_sure,
        }
    };
    (1..).zip(script::uses(&source)).map(inner).collect()
}

fn push_calls(calls: &[Inner], out: &mut Facts) {
    for inner in calls {
        out.push(Fact::ToolCall(inner.call.clone()));
    }
}
