//! The chunks that may hold a match, going by their filters.

use std::cell::LazyCell;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Query;
use crate::model::Seq;
use crate::records::filter::Needle;
use crate::records::{Archive, Lane, Piece};
use crate::store::{AttachmentKind, Store};

pub type Job<'a> = (&'a Archive, &'a Lane, Piece<'a>);

/// Where a chunk's match would be.
#[derive(Clone, Copy)]
enum Lead {
    OwnText,
    SideFile,
}

pub struct Candidates<'q> {
    query: &'q Query,
    runs: FxHashSet<i64>,
    chunks: FxHashMap<i64, Lead>,
}

impl<'q> Candidates<'q> {
    pub fn of(store: &Store, query: &'q Query) -> Result<Self> {
        let side_file = Needle::of_side_files();
        let passed = store.filter_chunks(|filter| match query.may_be_in(filter) {
            true => Some(Lead::OwnText),
            false => side_file.may_be_in(filter).then_some(Lead::SideFile),
        })?;
        Ok(Self {
            query,
            runs: passed.iter().map(|&(run, ..)| run).collect(),
            chunks: passed.into_iter().map(|(_, pk, lead)| (pk, lead)).collect(),
        })
    }

    pub fn are_in(&self, run: i64) -> bool {
        self.runs.contains(&run)
    }

    /// Those of some lanes of one run, each up to a seq.
    pub fn jobs<'a>(
        &self,
        archive: &'a Archive,
        heads: impl Iterator<Item = (&'a Lane, Seq)>,
    ) -> Vec<Job<'a>> {
        // What cannot be read is left to the chunk's search, which reports it.
        let in_side_file = LazyCell::new(|| self.is_in_a_side_file(archive).unwrap_or(true));
        let may_match = |piece: &Piece<'_>| match piece.chunk.pk.and_then(|pk| self.chunks.get(&pk))
        {
            Some(Lead::OwnText) => true,
            Some(Lead::SideFile) => *in_side_file,
            None => false,
        };
        let mut jobs = Vec::new();
        for (lane, head) in heads {
            let pieces = lane.pieces(head).into_iter().filter(may_match);
            jobs.extend(pieces.map(|piece| (archive, lane, piece)));
        }
        jobs
    }

    fn is_in_a_side_file(&self, archive: &Archive) -> Result<bool> {
        let store = archive.store();
        for file in store.attachments(archive.row().pk, AttachmentKind::Side)? {
            if self.query.is_in(&archive.side_text(&file)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
