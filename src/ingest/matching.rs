//! Which run and source a supply belongs to, and how it differs from what is stored.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::Result;

use super::{Added, Body, Change, Content, Loader, STDIN, Supply};
use crate::formats::Writing;
use crate::model::{Key, Scope, Seq};
use crate::records::{Archive, Piece};
use crate::store::{AttachmentKind, RunRow, Source, Tail, pack};

/// How a supply stands to a stored source.
enum Relation {
    /// It holds nothing that the source lacks, and says nothing of the rest.
    Contained,
    Grown,
    /// These are the lines of its new items.
    NewItems(Vec<u8>),
    /// It agrees with the source only up to this place.
    Rewritten(Place),
}

/// The start of a line in a source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place {
    pub line: u64,
    pub offset: u64,
}

/// Where some content stops agreeing with a source.
struct Parting {
    place: Place,
    /// The content simply ends there.
    is_prefix: bool,
}

impl Loader<'_> {
    /// Stores what is new in a supply. `None` if its run was forgotten.
    pub fn add(&self, supply: &Supply<'_>) -> Result<Option<Added>> {
        self.add_within(supply, None)
    }

    /// A new subagent goes to `parent`, if there is one.
    pub(super) fn add_within(
        &self,
        supply: &Supply<'_>,
        parent: Option<&RunRow>,
    ) -> Result<Option<Added>> {
        let scope = &supply.identity.scope;
        let parent = parent.filter(|_| !scope.is_main());
        let first_record = || first_record(supply.body);
        let usual_id = match &supply.identity.native_id {
            Some(native_id) => run_id(&[supply.format.name.as_bytes(), native_id.as_bytes()]),
            None => run_id(&[supply.format.name.as_bytes(), &first_record()?]),
        };
        let mut kin = self.kin(supply, &usual_id)?;
        kin.retain(|run| parent.is_none_or(|parent| parent.pk == run.pk));
        kin.extend(parent.filter(|_| kin.is_empty()).cloned());
        let archives = kin
            .into_iter()
            .map(|run| Archive::open(&self.writer, run))
            .collect::<Result<Vec<_>>>()?;

        let mut sources: Vec<(&Archive, &Source)> = Vec::new();
        for archive in &archives {
            sources.extend(
                archive
                    .lane(scope)
                    .into_iter()
                    .flat_map(|lane| &lane.sources)
                    .map(|source| (archive, source)),
            );
        }
        sources.sort_by_key(|(_, source)| source.path != supply.name);
        for (archive, source) in &sources {
            if let Some(relation) = self.relate(archive, source, supply)? {
                return self.update(archive, source, supply, relation).map(Some);
            }
        }

        let is_further_part =
            supply.format.writing == Writing::PerProcess && supply.identity.native_id.is_some();
        let run = match archives.first() {
            Some(archive) if sources.is_empty() || is_further_part || !scope.is_main() => {
                archive.row().clone()
            }
            taken => {
                let id = if taken.is_some() {
                    self.unused_id(&usual_id, &first_record()?)?
                } else {
                    usual_id
                };
                if !supply.asked_for && self.writer.is_forgotten(&id)? {
                    return Ok(None);
                }
                let run = self.writer.add_run(
                    &id,
                    supply.format.name,
                    supply.identity.native_id.as_deref(),
                )?;
                self.report().note(&run, Change::New);
                run
            }
        };
        let pk = self
            .writer
            .add_source(run.pk, scope, supply.name, supply.transforms)?;
        let source = Source {
            pk,
            scope: scope.clone(),
            path: supply.name.to_owned(),
            transforms: supply.transforms.to_vec(),
            gone: false,
        };
        let relation = match supply.body {
            Body::Lines(_) => Relation::Grown,
            Body::Items(items) => Relation::NewItems(lines_of(items.iter())),
        };
        self.update(
            &Archive::open(&self.writer, run)?,
            &source,
            supply,
            relation,
        )
        .map(Some)
    }

    /// The runs that may already hold this supply, the one with the usual id first.
    fn kin(&self, supply: &Supply<'_>, usual_id: &str) -> Result<Vec<RunRow>> {
        if let Some(native_id) = &supply.identity.native_id {
            let mut runs = self.writer.runs_with_native_id(native_id)?;
            runs.retain(|run| run.format == supply.format.name);
            return Ok(runs);
        }
        let (mut runs, first_record) = (Vec::new(), first_record(supply.body)?);
        let mut id = usual_id.to_owned();
        while let Some(run) = self.writer.run(&id)? {
            id = run_id(&[id.as_bytes(), &first_record]);
            runs.push(run);
        }
        Ok(runs)
    }

    /// For a separate run under a taken id. Runs that even share their first record hash it again.
    fn unused_id(&self, usual_id: &str, first_record: &[u8]) -> Result<String> {
        let mut id = usual_id.to_owned();
        while self.writer.run(&id)?.is_some() {
            id = run_id(&[id.as_bytes(), first_record]);
        }
        Ok(id)
    }

    /// `None` if the supply is not this source.
    fn relate(
        &self,
        archive: &Archive,
        source: &Source,
        supply: &Supply<'_>,
    ) -> Result<Option<Relation>> {
        let pieces = pieces_of(archive, source);
        let stored = length_of(&pieces);
        // Only the file that held all of a source can rewrite it; a stale copy cannot.
        let is_its_file = supply.name != STDIN
            && (source.path == supply.name
                || self.writer.sighted_length(source.pk, supply.name)? == Some(stored));
        match supply.body {
            Body::Items(items) => {
                relate_items(archive, &pieces, items, is_its_file).or_else(|_| {
                    self.parting(
                        archive.row(),
                        &pieces,
                        &Content::Bytes(lines_of(items.iter())),
                    )?;
                    relate_items(archive, &pieces, items, is_its_file)
                })
            }
            Body::Lines(content) => {
                let has_grown = content.length() > stored;
                let ends: Vec<Piece<'_>> = pieces
                    .first()
                    .into_iter()
                    .chain(pieces.last().filter(|_| pieces.len() > 1))
                    .copied()
                    .collect();
                if is_its_file
                    && has_grown
                    && !self.options.full
                    && self.parting(archive.row(), &ends, content)?.is_none()
                {
                    return Ok(Some(Relation::Grown));
                }
                Ok(match self.parting(archive.row(), &pieces, content)? {
                    None if has_grown => Some(Relation::Grown),
                    None => Some(Relation::Contained),
                    Some(parting) if is_its_file => Some(Relation::Rewritten(parting.place)),
                    Some(parting) => parting.is_prefix.then_some(Relation::Contained),
                })
            }
        }
    }

    /// `None` if the content holds all the pieces. It mends any of them that is damaged on the way.
    fn parting(
        &self,
        run: &RunRow,
        pieces: &[Piece<'_>],
        content: &Content,
    ) -> Result<Option<Parting>> {
        for &Piece { chunk, length, .. } in pieces {
            let theirs = content.read(chunk.start, length)?;
            let ours = self.writer.chunk_bytes(chunk);
            if ours.is_err() && blake3::hash(&theirs) == chunk.hash {
                self.mend(run, chunk, &theirs)?;
                continue;
            }
            let ours = ours.unwrap_or_default();
            if theirs.len() as u64 == length && ours.starts_with(&theirs) {
                continue;
            }
            let common = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
            let line_ends = || memchr::memchr_iter(b'\n', &theirs[..common]);
            let place = Place {
                line: chunk.first_line + line_ends().count() as u64,
                offset: chunk.start + line_ends().next_back().map_or(0, |at| at as u64 + 1),
            };
            return Ok(Some(Parting {
                place,
                is_prefix: common == theirs.len(),
            }));
        }
        Ok(None)
    }

    fn update(
        &self,
        archive: &Archive,
        source: &Source,
        supply: &Supply<'_>,
        relation: Relation,
    ) -> Result<Added> {
        let run = archive.row().clone();
        let pieces = pieces_of(archive, source);
        let stored = length_of(&pieces);
        let is_last = |piece: &Piece<'_>| {
            archive
                .lane(&source.scope)
                .and_then(|lane| lane.chunks.last())
                == Some(piece.chunk)
        };
        let relation = match (relation, pieces.last()) {
            // A line cannot be finished in place once another part of the run follows it.
            (Relation::Grown, Some(last))
                if last.is_whole() && last.chunk.tail != Tail::Ended && !is_last(last) =>
            {
                let start = memchr::memrchr(b'\n', &self.writer.chunk_bytes(last.chunk)?)
                    .map_or(0, |at| at as u64 + 1);
                Relation::Rewritten(Place {
                    line: last.chunk.first_line + last.records - 1,
                    offset: last.chunk.start + start,
                })
            }
            (relation, _) => relation,
        };
        let (change, length) = match (relation, supply.body) {
            (Relation::Grown, Body::Lines(content)) => {
                self.append(archive, source, supply.name, content.reader_from(stored)?)?;
                (Change::Grown, content.length())
            }
            (Relation::Rewritten(place), Body::Lines(content)) => {
                self.rewind(archive, source, place)?;
                self.append(
                    &Archive::open(&self.writer, run.clone())?,
                    source,
                    supply.name,
                    content.reader_from(place.offset)?,
                )?;
                (Change::Rewritten, content.length())
            }
            (Relation::NewItems(lines), _) => {
                let is_open = pieces
                    .last()
                    .is_some_and(|last| last.is_whole() && last.chunk.tail != Tail::Ended);
                let lines = [if is_open { &b"\n"[..] } else { b"" }, &lines].concat();
                self.append(archive, source, supply.name, Cursor::new(&lines))?;
                (Change::Grown, stored + lines.len() as u64)
            }
            (_, Body::Lines(content)) => (Change::Unchanged, content.length()),
            (_, Body::Items(_)) => (Change::Unchanged, 0),
        };
        let is_back = source.gone && supply.name != STDIN;
        if (change != Change::Unchanged || is_back) && source.path != supply.name {
            self.writer
                .move_source(source.pk, supply.name, supply.transforms)?;
        }
        if is_back {
            self.writer.mark_stale(run.pk)?;
        }
        self.report().note(
            &run,
            if is_back {
                change.max(Change::Updated)
            } else {
                change
            },
        );
        Ok(Added {
            run,
            source: source.pk,
            length,
        })
    }

    /// Keeps the file that a scope's records were made from, so that it can be given back byte for byte.
    pub(super) fn keep_original(&self, run: &RunRow, scope: &Scope, bytes: &[u8]) -> Result<()> {
        let archive = Archive::open(&self.writer, run.clone())?;
        let head = archive.lane(scope).map_or(0, crate::records::Lane::head);
        let packed = pack(bytes)?;
        self.writer
            .put_attachment(
                run.pk,
                AttachmentKind::Original,
                &scope.to_string(),
                head,
                &packed,
            )
            .map(drop)
    }
}

/// Under another name, items are the same source if most of the shorter list is in the other.
fn relate_items(
    archive: &Archive,
    pieces: &[Piece<'_>],
    items: &[String],
    is_its_file: bool,
) -> Result<Option<Relation>> {
    let mut unmatched: HashMap<Key, usize> = HashMap::new();
    let mut stored = 0;
    archive.each_line(pieces, |_, line| {
        *unmatched.entry(Key::of(line.trim_ascii())).or_default() += 1;
        stored += 1;
        Ok(())
    })?;
    let is_new = |item: &&String| {
        let count = unmatched
            .get_mut(&Key::of(item.trim_ascii()))
            .filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_none()
    };
    let new: Vec<&String> = items.iter().filter(is_new).collect();
    let shared = items.len() - new.len();
    Ok(if new.is_empty() {
        Some(Relation::Contained)
    } else {
        (is_its_file || stored == 0 || shared * 2 > items.len().min(stored))
            .then(|| Relation::NewItems(lines_of(new.into_iter())))
    })
}

fn lines_of<'a>(items: impl Iterator<Item = &'a String>) -> Vec<u8> {
    items
        .flat_map(|item| [item.as_bytes(), b"\n"])
        .collect::<Vec<_>>()
        .concat()
}

/// What a source holds now.
pub(super) fn pieces_of<'a>(archive: &'a Archive, source: &Source) -> Vec<Piece<'a>> {
    let mut pieces = archive
        .lane(&source.scope)
        .map(|lane| lane.pieces(Seq::MAX))
        .unwrap_or_default();
    pieces.retain(|piece| piece.chunk.source == source.pk);
    pieces
}

pub(super) fn length_of(pieces: &[Piece<'_>]) -> u64 {
    pieces
        .last()
        .map_or(0, |last| last.chunk.start + last.length)
}

/// The first record's JSON, however its line was framed.
fn first_record(body: Body<'_>) -> Result<Vec<u8>> {
    let content = match body {
        Body::Items(items) => return Ok(items.first().cloned().unwrap_or_default().into_bytes()),
        Body::Lines(content) => content,
    };
    for line in std::io::BufRead::split(std::io::BufReader::new(content.reader_from(0)?), b'\n') {
        if let Some(text) = crate::formats::record::json_text(&line?) {
            return Ok(text.into_owned().into_bytes());
        }
    }
    Ok(Vec::new())
}

fn run_id(fields: &[&[u8]]) -> String {
    hex::encode(&blake3::hash(&fields.join(&0)).as_bytes()[..6])
}
