//! Which run and source a supply belongs to, and how it differs from what is stored.

use std::io::BufRead;

use anyhow::Result;

use super::{Added, Body, Change, Content, Loader, STDIN, Supply, items};
use crate::formats::{Format, Pick, Writing, record};
use crate::model::{Scope, Seq};
use crate::records::{Archive, Lane, Piece};
use crate::store::{AttachmentKind, DamagedChunk, RunRow, Source, Tail, pack_stream};

/// Enough for a first record that holds a system prompt.
const SEQUEL_HEAD: u64 = 256 << 10;

/// How a supply stands to a stored source.
enum Relation {
    /// It holds nothing that the source lacks, and says nothing of the rest.
    Contained,
    Grown,
    NewItems(Vec<Pick>),
    /// It agrees with the source only up to this place.
    Rewritten(LineStart),
}

/// The start of a line in a source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LineStart {
    pub line: u64,
    pub offset: u64,
}

/// Where some content stops agreeing with a source.
struct Parting {
    place: LineStart,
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
        let (Body::Items(content) | Body::Lines(content)) = supply.body;
        let is_sequel = || is_sequel(supply.format, content);
        let usual_id = usual_id(supply)?;
        let mut kin = self.kin(supply, &usual_id)?;
        kin.retain(|run| parent.is_none_or(|parent| parent.pk == run.pk));
        kin.extend(parent.filter(|_| kin.is_empty()).cloned());
        let archives = kin
            .into_iter()
            .map(|run| Archive::open_lane(&self.writer, run, scope))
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
            match self.relate(archive, source, supply)? {
                // A stub in the place of a file that has moved takes nothing back.
                Some(Relation::Rewritten(_)) if is_sequel()? && !holds_sequel(archive, source)? => {
                }
                Some(relation) => return self.update(archive, source, supply, relation).map(Some),
                None => {}
            }
        }

        let has_only_sequels = || {
            let mut all = sources.iter();
            all.try_fold(true, |all, (archive, source)| {
                anyhow::Ok(all && holds_sequel(archive, source)?)
            })
        };
        let is_further_part = supply.identity.native_id.is_some()
            && (supply.format.writing == Writing::PerProcess
                || has_only_sequels()?
                || is_sequel()?);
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
            Body::Items(items) => Relation::NewItems(vec![(0..items.length()).into()]),
        };
        self.update(
            &Archive::open_lane(&self.writer, run, scope)?,
            &source,
            supply,
            relation,
        )
        .map(Some)
    }

    /// The runs that may already hold this supply, the one with the usual id first.
    pub(super) fn kin(&self, supply: &Supply<'_>, usual_id: &str) -> Result<Vec<RunRow>> {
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
    pub(super) fn unused_id(&self, usual_id: &str, first_record: &[u8]) -> Result<String> {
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
                let news = || items::news(archive, &pieces, items, is_its_file);
                let picks = match news() {
                    Err(error) if error.is::<DamagedChunk>() => {
                        self.parting(archive.row(), &pieces, items)?;
                        news()?
                    }
                    picks => picks?,
                };
                Ok(picks.map(|picks| match picks.as_slice() {
                    [] => Relation::Contained,
                    _ => Relation::NewItems(picks),
                }))
            }
            Body::Lines(content) => {
                let has_grown = content.length() > stored;
                if is_its_file && has_grown && !self.options.full {
                    let mut ends = pieces.iter().take(1).chain(pieces.iter().skip(1).last());
                    let differs =
                        |piece| self.parting_in(archive.row(), piece, content).transpose();
                    if ends.find_map(differs).transpose()?.is_none() {
                        return Ok(Some(Relation::Grown));
                    }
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

    /// `None` if the content holds all the pieces, and nothing in the gaps between them.
    fn parting(
        &self,
        run: &RunRow,
        pieces: &[Piece<'_>],
        content: &Content<'_>,
    ) -> Result<Option<Parting>> {
        let mut place = LineStart { line: 1, offset: 0 };
        for piece in pieces {
            if !content.is_blank(place.offset..piece.chunk.start)? {
                return Ok(Some(Parting {
                    place,
                    is_prefix: false,
                }));
            }
            if let Some(parting) = self.parting_in(run, piece, content)? {
                return Ok(Some(parting));
            }
            place = LineStart {
                line: piece.chunk.first_line + piece.records,
                offset: piece.chunk.start + piece.length,
            };
        }
        Ok(None)
    }

    /// It mends the piece if that is damaged and the content has its true bytes.
    fn parting_in(
        &self,
        run: &RunRow,
        piece: &Piece<'_>,
        content: &Content<'_>,
    ) -> Result<Option<Parting>> {
        let Piece { chunk, length, .. } = *piece;
        let theirs = content.read(chunk.start, length)?;
        let ours = self.writer.intact_chunk_bytes(chunk)?;
        if ours.is_none() && blake3::hash(&theirs) == chunk.hash {
            return self.mend(run, chunk, &theirs).map(|()| None);
        }
        let ours = ours.unwrap_or_default();
        if theirs.len() as u64 == length && ours.starts_with(&theirs) {
            return Ok(None);
        }
        let common = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
        let line_ends = || memchr::memchr_iter(b'\n', &theirs[..common]);
        let place = LineStart {
            line: chunk.first_line + line_ends().count() as u64,
            offset: chunk.start + line_ends().next_back().map_or(0, |at| at as u64 + 1),
        };
        Ok(Some(Parting {
            place,
            is_prefix: common == theirs.len(),
        }))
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
                Relation::Rewritten(LineStart {
                    line: last.chunk.first_line + last.records - 1,
                    offset: last.chunk.start + start,
                })
            }
            (relation, _) => relation,
        };
        let (change, length) = match (relation, supply.body) {
            (Relation::Grown, Body::Lines(content)) => {
                self.append(archive, source, supply.name, (content, stored))?;
                (Change::Grown, content.length())
            }
            (Relation::Rewritten(place), Body::Lines(content)) => {
                let is_shared = matches!(content, Content::Picked(..)) && !supply.format.numbered;
                let change = if is_shared && self.give_up_half_line(archive, source, place)? {
                    Change::Grown
                } else {
                    self.rewind(archive, source, place)?;
                    Change::Rewritten
                };
                let archive = Archive::open_lane(&self.writer, run.clone(), &source.scope)?;
                let kept = length_of(&pieces_of(&archive, source));
                self.append(&archive, source, supply.name, (content, kept))?;
                (change, content.length())
            }
            (Relation::NewItems(mut picks), Body::Items(items)) => {
                let is_open = |last: &Piece<'_>| last.is_whole() && last.chunk.tail != Tail::Ended;
                if let Some(first) = picks.first_mut() {
                    first.blank_lines = pieces.last().is_some_and(is_open).into();
                }
                let new = items.pick(picks);
                self.append(archive, source, supply.name, (&new, 0))?;
                (Change::Grown, stored + new.length())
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
            earlier_head: archive.lane(&source.scope).map_or(0, Lane::head),
        })
    }

    /// Keeps the file that a scope's records were made from, so that it can be given back byte for byte.
    pub(super) fn keep_original(
        &self,
        run: &RunRow,
        scope: &Scope,
        file: &Content<'_>,
    ) -> Result<()> {
        let archive = Archive::open_lane(&self.writer, run.clone(), scope)?;
        let head = archive.lane(scope).map_or(0, Lane::head);
        let packed = pack_stream(file.lines(), file.length())?;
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

/// Whether a log only adds to a conversation that another file holds.
pub(super) fn is_sequel(format: &Format, content: &Content<'_>) -> Result<bool> {
    Ok(starts_as_sequel(format, &content.read(0, SEQUEL_HEAD)?))
}

fn holds_sequel(archive: &Archive, source: &Source) -> Result<bool> {
    let Some(first) = pieces_of(archive, source).first().copied() else {
        return Ok(false);
    };
    let head = archive.store().chunk_bytes(first.chunk)?;
    Ok(starts_as_sequel(archive.format(), &head))
}

fn starts_as_sequel(format: &Format, head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n');
    let records = Vec::from_iter(lines.filter_map(record::json_text));
    (format.continues)(&Vec::from_iter(records.iter().map(AsRef::as_ref)))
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
pub(super) fn first_record(body: Body<'_>) -> Result<Vec<u8>> {
    let (Body::Items(content) | Body::Lines(content)) = body;
    for stretch in content.stretches(0) {
        for line in std::io::BufReader::new(content.reader(stretch)).split(b'\n') {
            let line = line?;
            if let Body::Items(_) = body {
                return Ok(line);
            } else if let Some(text) = record::json_text(&line) {
                return Ok(text.into_owned().into_bytes());
            }
        }
    }
    Ok(Vec::new())
}

pub(super) fn usual_id(supply: &Supply<'_>) -> Result<String> {
    let format = supply.format.name.as_bytes();
    Ok(match &supply.identity.native_id {
        Some(native_id) => run_id(&[format, native_id.as_bytes()]),
        None => run_id(&[format, &first_record(supply.body)?]),
    })
}

fn run_id(fields: &[&[u8]]) -> String {
    hex::encode(&blake3::hash(&fields.join(&0)).as_bytes()[..6])
}
