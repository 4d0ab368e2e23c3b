//! The page with every answer inside it.

mod pool;
pub(super) mod tables;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::pool::Pool;
use self::tables::Clocks;
use crate::analysis::calls::{self, CallDetail, RequestChanges};
use crate::analysis::cursor::Cursor;
use crate::analysis::inspector::Tab;
use crate::analysis::notebook::Notebook;
use crate::export::{Privacy, Selection, rows};
use crate::model::Seq;
use crate::query::Library;
use crate::query::params::RepoArgs;
use crate::query::views::{PAGE, Question, State, Viewer, WholeCall};
use crate::run::{Run, Step, Thread};

struct Packer<'a> {
    viewer: &'a Viewer<'a>,
    pool: Pool<'a>,
    answers: Map<String, Value>,
}

/// A part of a run is exported as its timeline alone, since the other views draw on all that came before.
/// Without `repo`, it holds only what the run recorded.
pub fn offline(
    library: &Library,
    run: Arc<Run>,
    selection: &Selection,
    repo: Option<&RepoArgs>,
    privacy: &mut Privacy,
) -> Result<String> {
    privacy.study_run(&run)?;
    let no_repo = RepoArgs {
        no_repo: true,
        ..RepoArgs::default()
    };
    let viewer = Viewer {
        library,
        notebook: &Notebook::new(run)?,
        repo: repo.unwrap_or(&no_repo),
        is_growing: false,
    };
    let mut packer = Packer {
        viewer: &viewer,
        pool: Pool::new(privacy),
        answers: Map::new(),
    };
    let mut outline = viewer.outline(&Question::default())?;
    (outline.live, outline.partial) = (false, !selection.is_everything());
    if outline.partial {
        (outline.findings, outline.stops) = Default::default();
    } else {
        packer.add_debugger()?;
        packer.add_summary()?;
    }
    for thread in viewer.run().threads() {
        let has_rows = packer.add_timeline(thread, selection)?;
        if !outline.partial {
            packer.add_calls(thread)?;
        } else if !has_rows && outline.scopes.len() > 1 {
            outline.scopes.retain(|row| row.scope != thread.scope);
        }
    }
    packer.add("outline", &Question::default(), &outline)?;
    let (answers, pool) = (Value::from(packer.answers), packer.pool.into_json());
    Ok(super::html(Some(&format!(
        r#"{{"answers":{answers},"pool":{pool}}}"#
    ))))
}

/// The view and its parameters in the order of their names, as the page writes them.
fn key(view: &str, question: &Question) -> String {
    let mut parameters = json!(question);
    parameters.sort_all_objects();
    let all = parameters.as_object().into_iter().flatten();
    all.fold(view.to_owned(), |key, (name, value)| match value {
        Value::Null => key,
        Value::String(text) => format!("{key} {name}={text}"),
        number => format!("{key} {name}={number}"),
    })
}

fn record_key(thread: &Thread, seq: Seq) -> String {
    format!("record lane={} seq={seq}", thread.lane)
}

impl Packer<'_> {
    fn insert(&mut self, key: String, answer: Value) {
        let packed = self.pool.pack(answer);
        self.answers.insert(key, self.pool.share(packed));
    }

    fn add(&mut self, view: &str, question: &Question, answer: &impl Serialize) -> Result<()> {
        self.insert(key(view, question), serde_json::to_value(answer)?);
        Ok(())
    }

    /// Adds what the server would answer.
    fn ask(&mut self, view: &str, question: &Question) -> Result<()> {
        let answer = self.viewer.answer(view, question)?;
        self.insert(key(view, question), serde_json::from_str(&answer)?);
        Ok(())
    }

    fn add_summary(&mut self) -> Result<()> {
        self.ask("summary", &Question::default())?;
        self.ask("commits", &Question::default())
    }

    fn add_debugger(&mut self) -> Result<()> {
        let (notebook, none) = (self.viewer.notebook, Question::default());
        let cursors = Vec::from_iter(notebook.all().flat_map(|at| {
            let calls = std::iter::once(None).chain((0..at.calls()).map(Some));
            calls.map(move |call| Cursor {
                stage: at.index,
                call,
            })
        }));
        let clocks = Clocks::of(notebook, &cursors)?;
        let files = clocks.files(&self.viewer.repo.workspace(notebook.run())?)?;
        // A repository may hold a secret of several lines that no record does.
        for version in files.iter().flat_map(|file| &file.versions) {
            let lines = version
                .fact
                .file
                .lines
                .iter()
                .map(|line| line.text.as_str());
            self.pool
                .privacy
                .learn(&Vec::from_iter(lines).join("\n").into());
        }
        self.add("files", &none, &files)?;
        self.add("entries", &none, &clocks.entries(notebook)?)?;
        for page in 0..notebook.stages().len().div_ceil(PAGE) {
            let page = Question {
                page: Some(page),
                ..Question::default()
            };
            self.ask("rows", &page)?;
            self.ask("cells", &page)?;
        }
        let mut states = BTreeSet::new();
        for cursor in cursors {
            let here = Question::at(cursor);
            self.add("clock", &here, &clocks.at(notebook.point(cursor)?))?;
            self.ask("step", &here)?;
            self.ask("whole", &here)?;
            for tab in [Tab::Plan, Tab::Evidence].map(Some) {
                self.ask(
                    "tab",
                    &Question {
                        tab,
                        ..here.clone()
                    },
                )?;
            }
            states.insert((
                notebook.existing(cursor.stage)?.thread.index,
                notebook.state_seq(cursor)?,
            ));
        }
        for thread in notebook.run().threads() {
            self.add(
                "holders",
                &Question::of(thread),
                &tables::holders(notebook, thread),
            )?;
            let own = states.range((thread.index, 0)..(thread.index + 1, 0));
            self.add_states(thread, own.map(|(_, seq)| *seq))?;
        }
        Ok(())
    }

    /// A setup is long and seldom changes, so each is read once.
    fn add_states(&mut self, thread: &Thread, seqs: impl Iterator<Item = Seq>) -> Result<()> {
        let mut known = FxHashMap::<_, Value>::default();
        for seq in seqs {
            let question = Question {
                seq: Some(seq),
                ..Question::of(thread)
            };
            let basis = State::basis(thread, seq);
            let mut packed = match known.get(&basis) {
                Some(packed) => packed.clone(),
                None => self
                    .pool
                    .pack(serde_json::to_value(self.viewer.state(&question)?)?),
            };
            known.entry(basis).or_insert_with(|| packed.clone());
            packed["tokens"] = thread.context_tokens(seq).into();
            self.answers
                .insert(key("state", &question), self.pool.share(packed));
        }
        Ok(())
    }

    /// A call holds only the messages after those that it shares with the one before.
    fn add_calls(&mut self, thread: &Thread) -> Result<()> {
        let (run, scope) = (self.viewer.run(), Question::of(thread));
        let numbered = |number| Question {
            number: Some(number),
            ..scope.clone()
        };
        for view in ["calls", "failures", "incidents"] {
            self.ask(view, &scope)?;
        }
        for row in calls::failed(thread) {
            self.ask("failure", &numbered(row.number))?;
        }
        let mut changes = RequestChanges::of(run, thread, 1..=thread.calls.len())?.into_iter();
        CallDetail::in_turn(
            run,
            thread,
            &self.viewer.prices()?,
            |detail, message_count| {
                let question = numbered(detail.row.number);
                self.add(
                    "call",
                    &question,
                    &WholeCall {
                        detail,
                        message_count,
                        changes: changes.next(),
                    },
                )
            },
        )
    }

    /// Says whether any of the thread's rows are in the selection.
    fn add_timeline(&mut self, thread: &Thread, selection: &Selection) -> Result<bool> {
        let run = self.viewer.run();
        let events = rows::events(run, thread, selection, self.pool.privacy)?;
        let mut seqs = BTreeSet::from_iter(events.iter().map(|event| event.row.seq));
        if selection.is_everything() {
            // A rewrite hides records from the timeline that abandoned steps still rest on.
            seqs.extend(thread.steps.iter().flat_map(Step::seqs));
        }
        for seq in seqs {
            let key = record_key(thread, seq);
            if !self.answers.contains_key(&key)
                && run.with_record(thread, seq, |_, _| ())?.is_some()
            {
                let record = rows::record(run, thread, seq, self.pool.privacy)?;
                self.insert(key, serde_json::to_value(record)?);
            }
        }
        self.add("timeline", &Question::of(thread), &events)?;
        Ok(!events.is_empty())
    }
}
