//! Finding text in runs. Only the chunks whose filters let the query through are decoded.

mod candidates;
mod query;
mod steps;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use self::candidates::{Candidates, Job};
pub use self::query::{Excerpt, Kind, Options, Query};
use crate::model::{Event, Fact, Key, Scope, Seq, Time};
use crate::records::Archive;
use crate::records::filter::arguments_text;
use crate::run::Run;
use crate::store::Store;

/// Runs are searched in batches that double up to this size, so that a small limit is soon reached.
const LARGEST_BATCH: usize = 64;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Hit {
    pub run: String,
    pub scope: Scope,
    pub seq: Seq,
    pub time: Option<Time>,
    pub kind: Kind,
    #[serde(flatten)]
    pub excerpt: Excerpt,
    /// Of its text or its call.
    #[serde(skip)]
    id: Option<Key>,
}

#[derive(Default)]
pub struct Found {
    /// By run, in the order given, and within one by time.
    pub hits: Vec<Hit>,
    /// Why some records could not be searched.
    pub unreadable: Vec<anyhow::Error>,
}

/// Where a text starts, and the id under which it may be given again or go on.
#[derive(Clone)]
struct TextStart {
    scope: Scope,
    seq: Seq,
    time: Option<Time>,
    kind: Kind,
    id: Option<Key>,
}

/// What a worker finds in a chunk.
enum Sighting {
    Matches(TextStart, Vec<Excerpt>),
    /// A match may span fragments, and so chunks: they are searched once they are joined.
    Fragment(TextStart, String),
    /// A step that ends any text being streamed in this scope.
    Break(Scope),
}

/// `runs` are keys of the store. Stops soon after finding more than `limit` hits.
pub fn in_runs(
    store: &Store,
    runs: impl IntoIterator<Item = Result<i64>>,
    query: &Query,
    limit: usize,
) -> Result<Found> {
    let candidates = Candidates::of(store, query)?;
    let mut runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
    runs.retain(|&run| candidates.are_in(run));
    let mut found = Found::default();
    let (mut rest, mut size) = (runs.as_slice(), 2);
    while !rest.is_empty() && found.hits.len() <= limit {
        let batch;
        (batch, rest) = rest.split_at(size.min(rest.len()));
        size = (2 * size).min(LARGEST_BATCH);
        let rows = batch
            .iter()
            .filter_map(|&run| store.run_by_pk(run).transpose());
        let archives = rows
            .map(|row| Archive::open(store, row?))
            .collect::<Result<Vec<_>>>()?;
        let jobs = archives.par_iter().flat_map_iter(|archive| {
            candidates.jobs(archive, archive.lanes().iter().map(|lane| (lane, Seq::MAX)))
        });
        found.add(&Vec::from_par_iter(jobs), query);
    }
    Ok(found)
}

/// Searches a run up to its threads' heads, which may be earlier than the store's.
pub fn in_run(run: &Run, query: &Query) -> Result<Found> {
    let archive = run.archive();
    let heads: IndexMap<usize, _> = run
        .threads()
        .iter()
        .map(|thread| (thread.lane, (run.lane(thread), thread.head)))
        .collect();
    let jobs = Candidates::of(archive.store(), query)?.jobs(archive, heads.into_values());
    let mut found = Found::default();
    found.add(&jobs, query);
    Ok(found)
}

impl Found {
    fn add(&mut self, jobs: &[Job<'_>], query: &Query) {
        let results: Vec<_> = jobs.par_iter().map(|job| sightings(job, query)).collect();
        let mut results = results.into_iter();
        for of_run in jobs.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let run = &of_run[0].0.row().id;
            let mut all = Vec::new();
            for result in results.by_ref().take(of_run.len()) {
                match result {
                    Ok(sightings) => all.extend(sightings),
                    Err(error) => self
                        .unreadable
                        .push(error.context(format!("part of run {run} was not searched"))),
                }
            }
            self.hits.extend(hits(run, all, query));
        }
    }
}

fn sightings(&(archive, lane, piece): &Job<'_>, query: &Query) -> Result<Vec<Sighting>> {
    let bytes = archive.store().chunk_bytes(piece.chunk)?;
    let mut decoder = archive
        .decoder_at(&lane.scope, piece.chunk)?
        .without_deriving();
    let records = decoder
        .records(piece.chunk, &bytes)
        .take(piece.records.try_into()?);
    let mut sightings = Vec::new();
    let mut has_streamed = true;
    for Event {
        seq,
        time,
        scope,
        fact,
    } in records
        .flat_map(|record| record.events)
        .filter(|event| !archive.is_echo(lane, &event.scope))
    {
        let place = |kind, id| TextStart {
            scope: scope.clone(),
            seq,
            time,
            kind,
            id,
        };
        let (place, text) = match fact {
            Fact::Text(text) if text.fragment => {
                sightings.push(Sighting::Fragment(
                    place(Kind::of(text.voice), text.id),
                    text.text,
                ));
                has_streamed = true;
                continue;
            }
            Fact::Text(text) => (place(Kind::of(text.voice), text.id), text.text),
            Fact::ToolCall(call) => (
                place(Kind::Arguments, Some(Key::of(&call.id))),
                arguments_text(&call.input),
            ),
            Fact::ToolResult(result) => {
                let whole = result
                    .side_file
                    .map(|name| archive.side_text_named(&name, lane, seq))
                    .transpose()?
                    .flatten();
                (
                    place(Kind::Output, Some(Key::of(&result.id))),
                    whole.unwrap_or(result.output),
                )
            }
            _ => continue,
        };
        if std::mem::take(&mut has_streamed) || !scope.is_main() {
            sightings.push(Sighting::Break(scope));
        }
        let excerpts = if query.covers(place.kind) {
            query.excerpts(&text)
        } else {
            Vec::new()
        };
        sightings.extend((!excerpts.is_empty()).then_some(Sighting::Matches(place, excerpts)));
    }
    Ok(sightings)
}

/// Joins the fragments, and counts what was recorded several times once.
fn hits(run: &str, sightings: Vec<Sighting>, query: &Query) -> Vec<Hit> {
    let (mut matches, mut streams) = (Vec::new(), Vec::<(TextStart, String)>::new());
    let mut open: FxHashMap<(Scope, Option<(Kind, Key)>), usize> = FxHashMap::default();
    for sighting in sightings {
        match sighting {
            Sighting::Matches(place, excerpts) => matches.push((place, excerpts)),
            Sighting::Break(scope) => drop(open.remove_entry(&(scope, None))),
            Sighting::Fragment(place, text) => {
                let key = (place.scope.clone(), place.id.map(|id| (place.kind, id)));
                match open
                    .get(&key)
                    .and_then(|&at| streams.get_mut(at))
                    .filter(|(first, _)| first.kind == place.kind)
                {
                    Some((_, whole)) => whole.push_str(&text),
                    None => {
                        open.insert(key, streams.len());
                        streams.push((place, text));
                    }
                }
            }
        }
    }
    let streams = streams
        .into_iter()
        .filter(|(place, _)| query.covers(place.kind));
    matches.extend(streams.map(|(place, text)| (place, query.excerpts(&text))));
    matches.sort_by_key(|(place, _)| (place.scope.clone(), place.seq));
    let mut seen = FxHashSet::default();
    let mut hits = Vec::new();
    for (
        TextStart {
            scope,
            seq,
            time,
            kind,
            id,
        },
        excerpts,
    ) in matches
    {
        let is_new = |it: &Excerpt| {
            id.is_none_or(|id| seen.insert((scope.clone(), kind, id.and(&it.excerpt), it.line)))
        };
        let new = Vec::from_iter(excerpts.into_iter().filter(is_new));
        hits.extend(new.into_iter().map(|excerpt| Hit {
            run: run.to_owned(),
            scope: scope.clone(),
            seq,
            time,
            kind,
            excerpt,
            id,
        }));
    }
    if hits.iter().any(|hit| !hit.scope.is_main()) && hits.iter().all(|hit| hit.time.is_some()) {
        hits.sort_by_key(|hit| hit.time);
    }
    hits
}
