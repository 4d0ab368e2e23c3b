//! Checking that the store holds what it was given, and that its indexes say what the records do.

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::reindex::{each_index, rebuild_indexes};
use crate::index;
use crate::model::{Scope, Seq};
use crate::records::Archive;
use crate::store::{AttachmentKind, Document, RunRow, Store, unpack};

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub ok: bool,
    pub runs: usize,
    pub chunks: usize,
    /// Of source records, uncompressed.
    pub bytes: u64,
    pub revisions: usize,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    pub kind: Kind,
    pub run: Option<String>,
    pub scope: Option<Scope>,
    pub first_seq: Option<Seq>,
    pub last_seq: Option<Seq>,
    /// The file that would mend it.
    pub source: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Stored records no longer match their hash.
    Chunk,
    Attachment,
    Index,
    Revision,
    /// SQLite's own structures.
    File,
}

impl Problem {
    fn new(kind: Kind, run: Option<&RunRow>, message: String) -> Self {
        Self {
            kind,
            run: run.map(|run| run.id.clone()),
            scope: None,
            first_seq: None,
            last_seq: None,
            source: None,
            message,
        }
    }
}

/// Also has the next load read the sources of what is damaged again.
pub fn verify(store: &Store, rebuilds_first: bool) -> Result<Audit> {
    if store.is_read_only() && !rebuilds_first {
        return audit(store);
    }
    // Nobody may write meanwhile, or a run that is being loaded would look unfinished.
    let writer = store.write()?;
    if rebuilds_first {
        rebuild_indexes(&writer)?;
        writer.commit_so_far()?;
    }
    let audit = audit(store)?;
    let problems = audit.problems.iter();
    let damaged = problems.filter(|it| matches!(it.kind, Kind::Chunk | Kind::Attachment));
    for run in damaged.filter_map(|problem| store.run(problem.run.as_ref()?).transpose()) {
        writer.distrust_files(run?.pk)?;
    }
    writer.commit()?;
    Ok(audit)
}

fn audit(store: &Store) -> Result<Audit> {
    let faults = store
        .file_faults()
        .unwrap_or_else(|error| vec![format!("{error:#}")]);
    let mut audit = Audit {
        problems: faults
            .into_iter()
            .map(|fault| Problem::new(Kind::File, None, fault))
            .collect(),
        ..Audit::default()
    };
    let (runs, unsettled) = (store.runs()?, store.unsettled_runs(false)?);
    let of_runs = runs.par_iter().map(|run| {
        let mut audit = Audit::default();
        if let Err(error) = audit.add_run(store, run, !unsettled.contains(run)) {
            audit
                .problems
                .push(Problem::new(Kind::Index, Some(run), format!("{error:#}")));
        }
        audit
    });
    for of_run in of_runs.collect::<Vec<_>>() {
        (audit.runs, audit.chunks, audit.bytes) = (
            audit.runs + 1,
            audit.chunks + of_run.chunks,
            audit.bytes + of_run.bytes,
        );
        audit.problems.extend(of_run.problems);
    }
    for journal in store.journals()? {
        for revision in store.revisions(&journal.name, None)? {
            let read = store.document(
                Document {
                    journal: &journal.name,
                    entity: &revision.entity,
                    scope: &revision.scope,
                },
                Some(revision.seq),
            );
            audit.problems.extend(
                read.err()
                    .map(|error| Problem::new(Kind::Revision, None, format!("{error:#}"))),
            );
            audit.revisions += 1;
        }
    }
    audit
        .problems
        .dedup_by(|a, b| a.kind == Kind::Revision && a.message == b.message);
    audit.ok = audit.problems.is_empty();
    Ok(audit)
}

impl Audit {
    fn add_run(&mut self, store: &Store, row: &RunRow, is_settled: bool) -> Result<()> {
        let archive = Archive::open(store, row.clone())?;
        let mut indexes_agree = true;
        each_index(&archive, |lane, chunk, is_intact, index| {
            (self.chunks, self.bytes) = (self.chunks + 1, self.bytes + chunk.length);
            let content = |packed: &[u8]| unpack(packed).ok();
            indexes_agree &= store.marks(chunk)?.and_then(|marks| content(&marks))
                == content(&index.marks)
                && store.filter(chunk)?.as_ref() == Some(&index.filter)
                && archive.decoder_at(&lane.scope, chunk).is_ok();
            self.problems.extend((!is_intact).then(|| {
                Problem {
                    scope: Some(lane.scope.clone()),
                    first_seq: Some(chunk.first_seq),
                    last_seq: Some(chunk.next_seq() - 1),
                    source: lane
                        .locate(chunk.first_seq)
                        .map(|(source, _)| source.path.clone()),
                    ..Problem::new(
                        Kind::Chunk,
                        Some(row),
                        format!(
                            "the chunk from {} to seq {} is damaged",
                            lane.scope.place(chunk.first_seq),
                            chunk.next_seq() - 1
                        ),
                    )
                }
            }));
            Ok(())
        })?;
        for kind in [AttachmentKind::Side, AttachmentKind::Original] {
            let errors = store
                .attachments(row.pk, kind)?
                .into_iter()
                .filter_map(|file| store.attachment_bytes(&file).err());
            self.problems.extend(
                errors.map(|error| Problem::new(Kind::Attachment, Some(row), error.to_string())),
            );
        }
        // Indexes that were made from the true bytes cannot be judged by damaged ones.
        if self.problems.is_empty()
            && !(indexes_agree && (!is_settled || index::agree(&archive.into())?))
        {
            self.problems.push(Problem::new(
                Kind::Index,
                Some(row),
                "its indexes do not match its records".to_owned(),
            ));
        }
        Ok(())
    }
}
