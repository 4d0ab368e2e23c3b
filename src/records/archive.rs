//! A run's stored records, decoded a chunk at a time.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};

use super::decoder::{Decoder, Record, line_ranges};
use super::lane::{Lane, Piece};
use super::marks::{self, Marked};
use crate::formats::{self, Format};
use crate::model::{Event, Fact, Label, Scope, Seq};
use crate::shell::OwnCommands;
use crate::store::{Attachment, AttachmentKind, Chunk, DamagedChunk, RunRow, Store};
use crate::text::decode;

pub const BROKEN_INDEX: &str = "the store's index is damaged; run `agentdbg verify --rebuild`";

const CACHED_CHUNKS: usize = 24;

pub struct Archive {
    store: Store,
    row: RunRow,
    format: &'static Format,
    /// The main agent's first, even if it has no source.
    lanes: Vec<Lane>,
    cache: Mutex<Cache>,
    /// Set for a question about this run, never for an index.
    pub own_commands: OnceLock<OwnCommands>,
}

/// Decoded chunks by their keys; the last used is at the back.
type Cache = VecDeque<(Option<i64>, Arc<Records>)>;

/// The records of one chunk.
pub struct Records {
    bytes: Vec<u8>,
    records: Vec<Record>,
}

impl Records {
    /// Stands in for a damaged chunk, so that a walk over the run says what it lacks and goes on.
    fn lost(lane: &Lane, piece: &Piece<'_>) -> Self {
        let (seq, scope) = (piece.chunk.first_seq, lane.scope.clone());
        let what = format!(
            "the stored records from here to seq {} are damaged; see `agentdbg verify`",
            piece.last_seq()
        );
        let label = Label {
            kind: "gap".into(),
            ..Label::default()
        };
        let events = vec![Event {
            seq,
            time: None,
            scope: scope.clone(),
            fact: Fact::Gap(what),
        }];
        let bytes = b"null".to_vec();
        Self {
            records: vec![Record {
                seq,
                time: None,
                scope,
                label,
                events,
                damage: None,
                range: 0..bytes.len(),
                derived: Vec::new(),
            }],
            bytes,
        }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Record> {
        self.records.iter()
    }

    pub fn get(&self, seq: Seq) -> Option<&Record> {
        self.records
            .get(usize::try_from(seq.checked_sub(self.records.first()?.seq)?).ok()?)
    }

    /// A record's line as stored, line end included.
    pub fn line(&self, record: &Record) -> &[u8] {
        self.bytes.get(record.range.clone()).unwrap_or_default()
    }
}

impl Archive {
    pub fn open(store: &Store, row: RunRow) -> Result<Self> {
        Self::with_lanes(store, row, None)
    }

    /// Enough to add to one lane, of a run that may have thousands. It cannot tell an echo.
    pub fn open_lane(store: &Store, row: RunRow, scope: &Scope) -> Result<Self> {
        Self::with_lanes(store, row, Some(scope))
    }

    fn with_lanes(store: &Store, row: RunRow, only: Option<&Scope>) -> Result<Self> {
        let format = formats::named(&row.format).with_context(|| {
            format!(
                "run {} is in the format `{}`, which needs a newer agentdbg",
                row.id, row.format
            )
        })?;
        // By scope, so that the order of loading does not show.
        let mut lanes = BTreeMap::from([(Scope::MAIN, Lane::default())]);
        let mut scope_of_source = HashMap::new();
        for source in store.sources(row.pk, only)? {
            scope_of_source.insert(source.pk, source.scope.clone());
            let lane = lanes.entry(source.scope.clone()).or_default();
            lane.scope = source.scope.clone();
            lane.sources.push(source);
        }
        for chunk in store.chunks(row.pk, only)? {
            let scope = scope_of_source.get(&chunk.source);
            if let Some(lane) = scope.and_then(|scope| lanes.get_mut(scope)) {
                lane.chunks.push(chunk);
            }
        }
        Ok(Self {
            store: store.clone(),
            row,
            format,
            lanes: lanes.into_values().collect(),
            cache: Mutex::default(),
            own_commands: OnceLock::new(),
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn row(&self) -> &RunRow {
        &self.row
    }

    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// Changes whenever a record is added.
    pub fn version(&self) -> String {
        self.lanes.iter().map(Lane::head).sum::<Seq>().to_string()
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    pub fn lane(&self, scope: &Scope) -> Option<&Lane> {
        let found = self.lanes.binary_search_by_key(&scope, |lane| &lane.scope);
        self.lanes.get(found.ok()?)
    }

    /// Whether what a lane says of this scope only echoes a source of the scope's own.
    pub fn is_echo(&self, lane: &Lane, scope: &Scope) -> bool {
        lane.scope != *scope && self.lane(scope).is_some()
    }

    pub fn marks(&self, chunk: &Chunk) -> Result<Vec<Marked>> {
        let packed = self.store.marks(chunk)?.context(BROKEN_INDEX)?;
        marks::decode(&packed).context(BROKEN_INDEX)
    }

    /// A decoder in the state in which `chunk` starts.
    pub fn decoder_at(&self, scope: &Scope, chunk: &Chunk) -> Result<Decoder> {
        Decoder::resume(
            self.format,
            scope,
            Some(&self.store.checkpoint(chunk)?.context(BROKEN_INDEX)?),
        )
    }

    /// A decoder that has read what the lane's sources held as of `seq`.
    pub fn decoder_after(&self, lane: &Lane, seq: Seq) -> Result<Decoder> {
        let Some(Piece { chunk, records, .. }) = lane.pieces(seq).pop() else {
            return Decoder::resume(self.format, &lane.scope, None);
        };
        let mut decoder = self.decoder_at(&lane.scope, chunk)?;
        let bytes = self.store.chunk_bytes(chunk)?;
        decoder
            .records(chunk, &bytes)
            .take(usize::try_from(records)?)
            .for_each(drop);
        Ok(decoder)
    }

    /// Decodes a chunk, or finds it among those last used.
    pub fn records(&self, lane: &Lane, chunk: &Chunk) -> Result<Arc<Records>> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = cache().iter().rfind(|(pk, _)| *pk == chunk.pk).cloned();
        // Not under the lock, so that other threads can decode other chunks meanwhile.
        let records = match cached {
            Some((_, records)) => records,
            None => {
                let bytes = self.store.chunk_bytes(chunk)?;
                let records = self
                    .decoder_at(&lane.scope, chunk)?
                    .records(chunk, &bytes)
                    .map(|record| self.without_echoes(lane, record))
                    .collect();
                Arc::new(Records { bytes, records })
            }
        };
        let mut cache = cache();
        cache.retain(|(pk, _)| *pk != chunk.pk);
        if cache.len() == CACHED_CHUNKS {
            cache.pop_front();
        }
        cache.push_back((chunk.pk, Arc::clone(&records)));
        Ok(records)
    }

    /// Echoes come last in a record, so its other events keep their places.
    fn without_echoes(&self, lane: &Lane, mut record: Record) -> Record {
        if self.is_echo(lane, &record.scope) {
            record.events.retain(|event| event.scope != record.scope);
            record.scope = lane.scope.clone();
        }
        record
    }

    /// Hands over the record at `seq` and its stored line; `None` if no whole record has that seq.
    pub fn with_record<T>(
        &self,
        lane: &Lane,
        seq: Seq,
        read: impl FnOnce(&Record, &[u8]) -> T,
    ) -> Result<Option<T>> {
        let Some(chunk) = lane.chunk_at(seq).filter(|chunk| !chunk.is_rewind()) else {
            return Ok(None);
        };
        let records = self.records(lane, chunk)?;
        Ok(records
            .get(seq)
            .map(|record| read(record, records.line(record))))
    }

    /// Visits each record from `first` on that the lane held as of `last`, with its stored line.
    pub fn each_record(
        &self,
        lane: &Lane,
        first: Seq,
        last: Seq,
        mut visit: impl FnMut(&Record, &[u8]) -> Result<()>,
    ) -> Result<()> {
        for piece in lane
            .pieces(last)
            .iter()
            .filter(|piece| piece.last_seq() >= first)
        {
            let records = match self.records(lane, piece.chunk) {
                Err(error) if error.is::<DamagedChunk>() => Records::lost(lane, piece).into(),
                records => records?,
            };
            for record in records
                .iter()
                .filter(|record| (first..=piece.last_seq()).contains(&record.seq))
            {
                visit(record, records.line(record))?;
            }
        }
        Ok(())
    }

    /// Visits the stored lines of some pieces, without decoding them.
    pub fn each_line(
        &self,
        pieces: &[Piece<'_>],
        mut visit: impl FnMut(Seq, &[u8]) -> Result<()>,
    ) -> Result<()> {
        for piece in pieces {
            let bytes = self.store.chunk_bytes(piece.chunk)?;
            for (seq, range) in (piece.chunk.first_seq..=piece.last_seq()).zip(line_ranges(&bytes))
            {
                visit(seq, &bytes[range])?;
            }
        }
        Ok(())
    }

    /// Writes the lane's source as it was at `seq`, or at its last load: the original file where one was
    /// kept for that seq, else its records.
    pub fn write_source(&self, lane: &Lane, seq: Option<Seq>, out: &mut dyn Write) -> Result<()> {
        let originals = self
            .store
            .attachments(self.row.pk, AttachmentKind::Original)?;
        let wanted = seq.unwrap_or(Seq::MAX).min(lane.head());
        let name = lane.scope.to_string();
        if let Some(original) = originals
            .iter()
            .rfind(|original| original.name == name && original.seq == wanted)
        {
            return Ok(out.write_all(&self.store.attachment_bytes(original)?)?);
        }
        let mut ends = HashMap::new();
        for piece in lane.pieces(seq.unwrap_or(Seq::MAX)) {
            let Chunk { source, start, .. } = *piece.chunk;
            // A gap between two chunks stands for the lines of other runs.
            let gap = start.saturating_sub(ends.insert(source, start + piece.length).unwrap_or(0));
            io::copy(&mut io::repeat(b'\n').take(gap), out)?;
            self.each_line(&[piece], |_, line| Ok(out.write_all(line)?))?;
        }
        Ok(())
    }

    /// Each side file as it first was.
    pub fn side_files(&self) -> Result<Vec<Attachment>> {
        self.side_files_at(1)
    }

    /// Each side file as it was when the main scope's record at `seq` was loaded.
    fn side_files_at(&self, seq: Seq) -> Result<Vec<Attachment>> {
        let mut files = self.store.attachments(self.row.pk, AttachmentKind::Side)?;
        files.retain(|file| file.seq < seq);
        files.sort_by(|a, b| a.name.cmp(&b.name).then(b.pk.cmp(&a.pk)));
        files.dedup_by(|a, b| a.name == b.name);
        Ok(files)
    }

    /// Those that may say something of a subagent.
    pub fn side_files_with_facts(&self) -> Result<Vec<Attachment>> {
        let mut files = self.side_files()?;
        files.retain(|file| file.name.ends_with(".json"));
        Ok(files)
    }

    /// The side file that a lane's record at `seq` names; `None` if it was not loaded.
    pub fn side_text_named(&self, name: &str, lane: &Lane, seq: Seq) -> Result<Option<String>> {
        let files = self.side_files_at(if lane.scope.is_main() { seq } else { 1 })?;
        files
            .iter()
            .find(|file| file.name == name)
            .map(|file| self.side_text(file))
            .transpose()
    }

    pub fn side_text(&self, file: &Attachment) -> Result<String> {
        Ok(decode(&self.store.attachment_bytes(file)?)
            .text
            .into_owned())
    }
}
