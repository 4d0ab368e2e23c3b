//! The page with every answer inside it.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::views::{self, PAGE, Question, answer};
use crate::analysis::cursor::{Cursor, Move, Stops};
use crate::analysis::inspector::Tab;
use crate::analysis::notebook::Notebook;
use crate::analysis::timeline::{Filter, Timeline};
use crate::export::{Privacy, Selection};
use crate::model::Key;
use crate::run::{Run, Thread};

const BATCH: usize = 256;
/// Every call repeats the conversation, so past this many calls only what each one adds is kept.
const MAX_WHOLE_CALLS: usize = 200;
const WITHHELD: &str = "left out: this run holds secrets, and a record may spell one in pieces that redaction cannot see";

/// The answers, each a tree whose leaves point into a pool, since views repeat one another.
struct Packer<'a> {
    privacy: &'a mut Privacy,
    answers: Map<String, Value>,
    pool: IndexMap<Key, Value>,
}

/// A part of a run is exported as its timeline alone, since the other views draw on all that came before.
pub fn offline(run: Arc<Run>, selection: &Selection, privacy: &mut Privacy) -> Result<String> {
    privacy.study_run(&run)?;
    let notebook = Notebook::new(run)?;
    let (run, is_whole) = (notebook.run(), selection.is_everything());
    let mut packer = Packer {
        privacy,
        answers: Map::new(),
        pool: IndexMap::new(),
    };
    let mut outline: Value =
        serde_json::from_str(&answer(&notebook, "outline", &Question::default())?)?;
    (outline["live"], outline["partial"]) = (false.into(), (!is_whole).into());
    if !is_whole {
        (outline["findings"], outline["stops"]) = (json!([]), json!([]));
    }
    packer.add("outline", &Question::default(), outline);
    for thread in run.threads() {
        packer.add_timeline(run, thread, selection)?;
    }
    if is_whole {
        for batch in questions(&notebook)?.chunks(BATCH) {
            let answers = batch.par_iter().map(|(view, question)| {
                Ok::<Value, anyhow::Error>(serde_json::from_str(&answer(
                    &notebook, view, question,
                )?)?)
            });
            batch.iter().zip(answers.collect::<Vec<_>>()).try_for_each(
                |((view, question), value)| value.map(|value| packer.add(view, question, value)),
            )?;
        }
        for thread in run.threads() {
            let count = thread.calls.len();
            for (number, view) in (1..).zip(views::call_views(
                run,
                thread,
                1..=count,
                count <= MAX_WHOLE_CALLS,
            )?) {
                packer.add(
                    "call",
                    &Question {
                        number: Some(number),
                        ..in_scope(thread)
                    },
                    view,
                );
            }
        }
    }
    Ok(super::html(Some(
        &json!({ "answers": packer.answers, "pool": Vec::from_iter(packer.pool.into_values()) })
            .to_string(),
    )))
}

fn in_scope(thread: &Thread) -> Question {
    Question {
        scope: Some(thread.scope.to_string()),
        ..Question::default()
    }
}

fn questions(notebook: &Notebook) -> Result<Vec<(&'static str, Question)>> {
    let mut all = Vec::new();
    for page in 0..notebook.stages().len().div_ceil(PAGE) {
        all.extend(["rows", "cells"].map(|view| {
            (
                view,
                Question {
                    page: Some(page),
                    ..Question::default()
                },
            )
        }));
    }
    for at in notebook.all() {
        let cursor = Cursor::on(at.index);
        let prior = |stops| {
            Some(notebook.moved(cursor, Move::PreviousStop, stops))
                .filter(|prior| *prior != cursor)
                .map_or(0, |prior| prior.stage + 1)
        };
        let each_stop =
            crate::analysis::cursor::Stop::ALL.map(|stop| prior(Stops::from_iter([stop])));
        let starts = std::collections::BTreeSet::from_iter(each_stop.into_iter().chain([0]));
        for call in std::iter::once(None).chain((0..at.calls()).map(Some)) {
            let here = Question {
                stage: Some(at.index),
                call,
                ..Question::default()
            };
            all.extend([("step", here.clone()), ("whole", here.clone())]);
            all.extend(
                Tab::ALL
                    .into_iter()
                    .filter(|tab| *tab != Tab::Changes)
                    .map(|tab| {
                        (
                            "tab",
                            Question {
                                tab: Some(tab),
                                ..here.clone()
                            },
                        )
                    }),
            );
            all.extend(starts.iter().map(|&since| {
                (
                    "tab",
                    Question {
                        tab: Some(Tab::Changes),
                        since: Some(since),
                        ..here.clone()
                    },
                )
            }));
            all.push((
                "state",
                Question {
                    seq: Some(notebook.place(Cursor { call, ..cursor })?.last_seq),
                    ..in_scope(at.thread)
                },
            ));
        }
    }
    for thread in notebook.run().threads() {
        all.push(("calls", in_scope(thread)));
        all.extend((1..=thread.head).map(|seq| {
            (
                "locate",
                Question {
                    seq: Some(seq),
                    ..in_scope(thread)
                },
            )
        }));
    }
    Ok(all)
}

impl Packer<'_> {
    fn add_timeline(&mut self, run: &Run, thread: &Thread, selection: &Selection) -> Result<()> {
        let mut rows = Timeline::rows(
            run,
            thread,
            &Filter {
                unfolded: true,
                ..Filter::default()
            },
        )?;
        rows.retain(|row| selection.holds(run.thread(&row.scope).unwrap_or(thread), row.seq));
        for row in &mut rows {
            if row.delta.is_some() && self.privacy.has_met_secrets() {
                row.summary.clear();
            }
            let own = run.thread(&row.scope).unwrap_or(thread);
            self.add(
                "record",
                &Question {
                    seq: Some(row.seq),
                    ..in_scope(own)
                },
                views::record(run, thread, row.seq)?,
            );
        }
        self.add("timeline", &in_scope(thread), json!(views::events(&rows)));
        Ok(())
    }

    /// The key is the view and its parameters in the order of their names, as the page writes them.
    fn add(&mut self, view: &str, question: &Question, mut value: Value) {
        if self.privacy.has_met_secrets() {
            let records: Vec<&mut Value> = match (view, question.tab) {
                ("record", _) => vec![&mut value],
                (_, Some(Tab::Raw)) => value["items"]
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .collect(),
                _ => Vec::new(),
            };
            records
                .into_iter()
                .for_each(|record| record["record"] = WITHHELD.into());
        }
        let mut parameters = json!(question);
        parameters.sort_all_objects();
        let given = parameters
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let key = given.fold(view.to_owned(), |key, (name, value)| {
            format!(
                "{key} {name}={}",
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned)
            )
        });
        let packed = if view == "record" {
            self.leaf(value)
        } else {
            self.pack(value)
        };
        self.answers.insert(key, packed);
    }

    /// Objects and arrays keep their shape, and a number stands for an item of the pool.
    fn pack(&mut self, value: Value) -> Value {
        match value {
            Value::Object(fields)
                if fields
                    .values()
                    .any(|field| field.is_array() || field.is_object()) =>
            {
                let field = |(key, field): (String, Value)| {
                    if key == "state" {
                        (key, self.leaf(field))
                    } else {
                        (key, self.pack(field))
                    }
                };
                Value::Object(fields.into_iter().map(field).collect())
            }
            Value::Array(items) => items.into_iter().map(|item| self.leaf(item)).collect(),
            leaf => self.leaf(leaf),
        }
    }

    fn leaf(&mut self, mut value: Value) -> Value {
        let entry = self.pool.entry(Key::of(value.to_string()));
        let index = entry.index();
        entry.or_insert_with(|| {
            self.privacy.clean(&mut value);
            value
        });
        index.into()
    }
}
