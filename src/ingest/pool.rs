//! Bringing in the runs of another store, chunk by chunk, so that their seqs stay.

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::matching::{first_record, usual_id};
use super::reindex::{each_index, own_format};
use super::source::Intake;
use super::{Body, Change, Content, DamagedRecord, Loader, Supply};
use crate::formats::Identity;
use crate::model::{Scope, Seq};
use crate::records::{Archive, Lane, Published};
use crate::store::{
    Attachment, AttachmentKind, Chunk, ChunkIndex, Document, RunRow, Source, Store, Tail, pack,
};

/// Holds the seq of a record that could not be read there, and reads as a damaged one.
const LOST_RECORD: &[u8] = b"this record was damaged in the store that it came from\n";
/// No true chunk has more, so a broken count cannot fill the memory.
const MAX_LOST_RECORDS: u64 = 1 << 20;
/// So many runs are indexed side by side, and then committed.
const BATCH: usize = 32;

impl Intake<'_> {
    /// A run that cannot be read costs no other.
    pub(super) fn pool(&mut self, other: &Store) -> Result<()> {
        let (loader, found) = (self.loader, self.found);
        log::debug!("{}: taken as an agentdbg store", found.name);
        let mut pool = Pool {
            loader,
            name: &found.name,
            matched: FxHashSet::default(),
            unindexed: Vec::new(),
        };
        for batch in other.runs()?.chunks(BATCH) {
            for run in batch {
                let added = Archive::open(other, run.clone()).and_then(|it| pool.add_run(&it));
                self.go_on_after(added.with_context(|| format!("run {}", run.id)))?;
            }
            pool.index()?;
            loader.commit_now_and_then()?;
        }
        Ok(())
    }
}

struct Pool<'a> {
    loader: &'a Loader<'a>,
    /// The other store's path.
    name: &'a str,
    /// Our runs that stand for one of theirs already. Two runs there never become one here.
    matched: FxHashSet<i64>,
    /// Their chunks have changed, and must be indexed before the next commit.
    unindexed: Vec<RunRow>,
}

impl Pool<'_> {
    fn add_run(&mut self, theirs: &Archive) -> Result<()> {
        let ours = Archive::open(&self.loader.writer, self.counterpart(theirs)?)?;
        self.matched.insert(ours.row().pk);
        self.note(&ours, Change::Unchanged);
        for lane in theirs.lanes() {
            self.add_lane(&ours, theirs, lane)?;
        }
        for kind in [AttachmentKind::Side, AttachmentKind::Original] {
            self.add_attachments(&ours, theirs, kind)?;
        }
        // Where neither is known to be the later word, ours stands.
        let time = |run: &Archive| Published::of(run.row()).updated_at;
        let is_later = ours.row().published.is_none()
            || head(theirs) > head(&ours)
            || time(theirs) > time(&ours);
        if is_later && head(theirs) >= head(&ours) {
            self.add_published(&ours, theirs)?;
        }
        Ok(())
    }

    /// Our run with the same records, as far as both go, or else a new one.
    fn counterpart(&self, theirs: &Archive) -> Result<RunRow> {
        let (loader, row) = (self.loader, theirs.row());
        let first = theirs.lanes().iter().find_map(|lane| lane.chunks.first());
        let bytes = first.map(|chunk| true_bytes(theirs.store(), chunk));
        let start = Content::Bytes(bytes.transpose()?.flatten().unwrap_or_default());
        let supply = Supply {
            name: self.name,
            format: own_format(theirs)?,
            identity: &Identity::of(row.native_id.clone()),
            body: Body::Lines(&start),
            transforms: &[],
            asked_for: true,
        };
        // Which of two runs has the usual id depends on the order in which each store met them.
        let mut kin = Vec::from_iter(loader.writer.run(&row.id)?);
        kin.extend(loader.kin(&supply, &row.id)?);
        kin.extend(loader.kin(&supply, &usual_id(&supply)?)?);
        let mut tried = FxHashSet::default();
        kin.retain(|run| !self.matched.contains(&run.pk) && tried.insert(run.pk));
        for run in kin {
            if runs_agree(&Archive::open(&loader.writer, run.clone())?, theirs)? {
                return Ok(run);
            }
        }
        let id = loader.unused_id(&row.id, &first_record(supply.body)?)?;
        let run = loader
            .writer
            .add_run(&id, supply.format.name, row.native_id.as_deref())?;
        loader.report().note(&run, Change::New);
        Ok(run)
    }

    fn add_lane(&mut self, ours: &Archive, theirs: &Archive, lane: &Lane) -> Result<()> {
        let (writer, no_lane) = (&self.loader.writer, Lane::default());
        let held = ours.lane(&lane.scope).unwrap_or(&no_lane);
        let mut sources = Vec::from_iter(held.sources.iter().map(|source| source.pk));
        for source in lane.sources.iter().skip(sources.len()) {
            let path = self.path_of(source);
            sources.push(writer.add_source(
                ours.row().pk,
                &lane.scope,
                &path,
                &source.transforms,
            )?);
            writer.mark_stale(ours.row().pk)?;
            self.note(ours, Change::Updated);
        }
        for (at, chunk) in lane.chunks.iter().enumerate() {
            let (old, bytes) = (held.chunks.get(at), true_bytes(theirs.store(), chunk)?);
            if bytes.is_none() && !is_lost(chunk) {
                self.report_chunk(theirs, lane, chunk);
            }
            let change = match old {
                None => Change::Grown,
                Some(_) if bytes.is_none() => continue,
                Some(old) if is_lost(old) && old.records <= chunk.records => Change::Grown,
                Some(old) if !is_lost(old) && old.length < chunk.length => Change::Grown,
                Some(old) if old.hash == chunk.hash && true_bytes(writer, old)?.is_none() => {
                    Change::Updated
                }
                Some(_) => continue,
            };
            let part = part_of(lane, chunk).context("a chunk has no source")?;
            let tail = bytes.as_ref().map_or(Tail::Ended, |_| chunk.tail);
            let packed = pack(&bytes.unwrap_or_else(|| lost_records(chunk)))?;
            let copy = Chunk {
                pk: old.and_then(|old| old.pk),
                source: sources[part],
                length: packed.length,
                hash: packed.hash,
                tail,
                ..*chunk
            };
            if self.unindexed.last() != Some(ours.row()) {
                self.unindexed.push(ours.row().clone());
            }
            writer.put_chunk(&copy, &packed.zstd, &ChunkIndex::default())?;
            if change == Change::Grown {
                // Else the shorter file here would seem to take these records back.
                let source = &lane.sources[part];
                writer.move_source(copy.source, &self.path_of(source), &source.transforms)?;
            }
            self.note(ours, change);
        }
        Ok(())
    }

    /// Their provider is not ours of the same name, whose collection would find the run deleted.
    fn path_of(&self, source: &Source) -> String {
        if source.path.starts_with("source ") {
            format!("{} of {}", source.path, self.name)
        } else {
            source.path.clone()
        }
    }

    /// Adds the versions that came after our latest of each file.
    fn add_attachments(
        &self,
        ours: &Archive,
        theirs: &Archive,
        kind: AttachmentKind,
    ) -> Result<()> {
        let (writer, run) = (&self.loader.writer, ours.row().pk);
        let held = writer.attachments(run, kind)?;
        let files = theirs.store().attachments(theirs.row().pk, kind)?;
        for file in &files {
            let is_wanted = |latest: &Attachment| {
                let is_same = |it: &&Attachment| {
                    (&it.name, it.seq, it.hash) == (&latest.name, latest.seq, latest.hash)
                };
                match files.iter().rfind(is_same) {
                    Some(same) if same == file => writer.attachment_bytes(latest).is_err(),
                    _ if head(ours) > head(theirs) || file.seq < latest.seq => false,
                    Some(same) => file.pk > same.pk,
                    None => file.seq > latest.seq,
                }
            };
            let latest = held.iter().rfind(|it| it.name == file.name);
            if !latest.is_none_or(is_wanted) {
                continue;
            }
            // A result that is already stored keeps the version that it came with.
            let seq = match (kind, latest) {
                (AttachmentKind::Side, Some(_)) => file.seq.max(head(ours)),
                _ => file.seq,
            };
            match theirs.store().attachment_bytes(file) {
                Ok(bytes) => {
                    if writer.put_attachment(run, kind, &file.name, seq, &pack(&bytes)?)? {
                        self.note(ours, Change::Updated);
                    }
                }
                Err(error) => self.report(theirs, 1, &error.to_string()),
            }
        }
        Ok(())
    }

    /// What a provider said of the run, and the revisions of a connector's manifest.
    fn add_published(&self, ours: &Archive, theirs: &Archive) -> Result<()> {
        let (loader, mut run) = (self.loader, ours.row().clone());
        if theirs.row().published.is_some() {
            loader.publish(&mut run, &Published::of(theirs.row()))?;
        }
        let [here, there] = [&run.id, &theirs.row().id].map(|id| format!("manifest:{id}"));
        let document = Document::in_catalog(&there);
        for revision in theirs.store().revisions(document.journal, Some(&there))? {
            if let Some(manifest) = theirs.store().document(document, Some(revision.seq))?
                && !loader.has_manifest(&run, &manifest)?
            {
                let here = Document::in_catalog(&here);
                loader.writer.revise(here, Some(&manifest), self.name)?;
            }
        }
        Ok(())
    }

    /// Their indexes may be another release's, so none is copied.
    fn index(&mut self) -> Result<()> {
        let writer = &self.loader.writer;
        self.unindexed.par_drain(..).try_for_each(|run| {
            each_index(&Archive::open(writer, run)?, |_, chunk, _, index| {
                writer.put_chunk_index(chunk, &index)
            })
        })
    }

    fn note(&self, ours: &Archive, change: Change) {
        self.loader.report().note(ours.row(), change);
    }

    fn report_chunk(&self, theirs: &Archive, lane: &Lane, chunk: &Chunk) {
        let (first, last) = (lane.scope.place(chunk.first_seq), chunk.next_seq() - 1);
        let what = format!("the chunk from {first} to seq {last} is damaged");
        for line in (chunk.first_line..).take(lost_count(chunk)) {
            self.report(theirs, line, &what);
        }
    }

    fn report(&self, theirs: &Archive, line: u64, what: &str) {
        self.loader.report().damaged.push(DamagedRecord {
            path: self.name.to_owned(),
            line,
            cause: format!("in run {}, {what}", theirs.row().id),
            recovered: false,
            is_lost: true,
        });
    }
}

fn head(run: &Archive) -> Seq {
    run.lane(&Scope::MAIN).map_or(0, Lane::head)
}

/// Whether each seq that both runs have means the same in both.
fn runs_agree(ours: &Archive, theirs: &Archive) -> Result<bool> {
    let place = |lane: &Lane, it: &Chunk| {
        let start = (it.first_seq, it.first_line, it.start);
        (part_of(lane, it), start, it.is_rewind())
    };
    for lane in theirs.lanes() {
        let Some(held) = ours.lane(&lane.scope) else {
            continue;
        };
        for (old, new) in held.chunks.iter().zip(&lane.chunks) {
            let is_last_here = held.chunks.last() == Some(old);
            let is_last_there = lane.chunks.last() == Some(new);
            let agrees = place(held, old) == place(lane, new)
                && (old.hash == new.hash
                    || ((is_lost(old) || is_lost(new)) && old.records == new.records)
                    // Nothing is put after a chunk that cannot be completed.
                    || (is_last_here && begins(old, new, theirs.store())?.unwrap_or(is_last_there))
                    || (is_last_there && begins(new, old, ours.store())?.unwrap_or(true)));
            if !agrees {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Whether `long`, a chunk of this store, has grown from `short`. `None` if its damage leaves that open.
fn begins(short: &Chunk, long: &Chunk, store: &Store) -> Result<Option<bool>> {
    let is_shorter = if is_lost(short) || is_lost(long) {
        short.records < long.records
    } else {
        short.length < long.length
    };
    if !is_shorter {
        return Ok(Some(false));
    }
    let length = usize::try_from(short.length)?;
    Ok(true_bytes(store, long)?.map(|bytes| {
        is_lost(short) || (bytes.get(..length)).is_some_and(|it| blake3::hash(it) == short.hash)
    }))
}

/// Which of its lane's sources a chunk is of.
fn part_of(lane: &Lane, chunk: &Chunk) -> Option<usize> {
    lane.sources.iter().position(|it| it.pk == chunk.source)
}

/// `None` if the chunk is damaged, or only holds the seqs of one that was.
fn true_bytes(store: &Store, chunk: &Chunk) -> Result<Option<Vec<u8>>> {
    if chunk.is_rewind() {
        Ok(Some(Vec::new()))
    } else if is_lost(chunk) {
        Ok(None)
    } else {
        store.intact_chunk_bytes(chunk)
    }
}

fn is_lost(chunk: &Chunk) -> bool {
    chunk.length == (LOST_RECORD.len() * lost_count(chunk)) as u64
        && blake3::hash(&lost_records(chunk)) == chunk.hash
}

fn lost_records(chunk: &Chunk) -> Vec<u8> {
    LOST_RECORD.repeat(lost_count(chunk))
}

fn lost_count(chunk: &Chunk) -> usize {
    chunk.records.min(MAX_LOST_RECORDS) as usize
}
