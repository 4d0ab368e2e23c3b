//! A run as a space.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;

use super::{Address, Holding, Reading, Revision, entity_value, stored};
use crate::index::Summary;
use crate::model::{Scope, Seq};
use crate::records::Archive;
use crate::run::{Entity, Run, Thread};

pub struct RunSpace {
    archive: Arc<Archive>,
    whole: OnceCell<Arc<Run>>,
}

/// A thread as it stood before a rewrite of its source, or as it stands now.
struct Era<'a> {
    run: &'a Run,
    thread: &'a Thread,
    /// The seq of the rewrite that began it; 0 for the first.
    start: Seq,
}

impl RunSpace {
    pub fn new(archive: Arc<Archive>) -> Self {
        Self {
            archive,
            whole: OnceCell::new(),
        }
    }

    /// A space that ends where this run does, whatever the store holds beyond it.
    pub fn pinned(run: &Arc<Run>) -> Self {
        Self {
            archive: Arc::clone(run.archive()),
            whole: Arc::clone(run).into(),
        }
    }

    /// The run as of its newest record.
    pub fn whole(&self) -> Result<&Run> {
        match self.whole.get() {
            Some(run) => Ok(run),
            None => Run::of(Arc::clone(&self.archive))
                .map(|run| &**self.whole.get_or_init(|| run.into())),
        }
    }

    pub fn entity(&self, written: &str) -> Entity {
        Entity::parse(written, self.whole().ok().and_then(Run::root))
    }

    fn thread(&self, scope: &str) -> Result<Option<&Thread>> {
        let run = self.whole()?;
        Ok(Scope::parse(scope).and_then(|scope| run.thread(&scope)))
    }

    pub(super) fn head(&self, scope: &str) -> Result<Seq> {
        match Scope::parse(scope).and_then(|scope| self.archive.lane(&scope)) {
            Some(lane) => Ok(lane.head()),
            None => Ok(self.thread(scope)?.unwrap_or(self.whole()?.main()).head),
        }
    }

    pub(super) fn holdings(&self, entity: Option<&str>) -> Result<Vec<Holding>> {
        let wanted = entity.map(|name| self.entity(name));
        let mut holdings = Vec::new();
        for thread in self.whole()?.threads() {
            let entities = match &wanted {
                Some(entity) => vec![(entity.clone(), thread.seqs(entity))],
                None => thread.entities(),
            };
            holdings.extend(entities.into_iter().filter_map(|(entity, seqs)| {
                Some(Holding {
                    id: entity.to_string(),
                    scope: thread.scope.to_string(),
                    revisions: seqs.len(),
                    last_seq: *seqs.last()?,
                    deleted: false,
                })
            }));
        }
        Ok(holdings)
    }

    pub(super) fn scopes_of(&self, entity: &str) -> Result<Vec<String>> {
        Ok(self
            .holdings(Some(entity))?
            .into_iter()
            .map(|held| held.scope)
            .collect())
    }

    pub(super) fn all_seqs(&self, scope: &str) -> Result<Vec<(Address, Vec<Seq>)>> {
        let entities = self.thread(scope)?.into_iter().flat_map(Thread::entities);
        let with_address = |(entity, seqs): (Entity, _)| {
            (
                Address {
                    entity: entity.to_string(),
                    scope: scope.to_owned(),
                },
                seqs,
            )
        };
        Ok(entities
            .filter(|(entity, _)| *entity != Entity::Raw)
            .map(with_address)
            .collect())
    }

    fn each_era(&self, scope: &str, mut visit: impl FnMut(Era<'_>) -> Result<()>) -> Result<()> {
        let (run, Some(thread)) = (self.whole()?, self.thread(scope)?) else {
            return Ok(());
        };
        let mut start = 0;
        for rewind in run
            .lane(thread)
            .rewinds()
            .filter(|rewind| rewind.first_seq <= thread.head)
        {
            let earlier = run.as_of(thread, rewind.first_seq - 1)?;
            if let Some(thread) = earlier.thread(&thread.scope) {
                visit(Era {
                    run: &earlier,
                    thread,
                    start,
                })?;
            }
            start = rewind.first_seq;
        }
        visit(Era { run, thread, start })
    }

    /// Visits each era with the entity's seqs in it, and whether the rewrite that began it undid any.
    fn each_stretch(
        &self,
        address: &Address,
        mut visit: impl FnMut(&Era<'_>, bool, &[Seq]) -> Result<()>,
    ) -> Result<()> {
        let entity = self.entity(&address.entity);
        let mut held = 0;
        self.each_era(&address.scope, |era| {
            let seqs = era.thread.seqs(&entity);
            let kept = seqs.partition_point(|&seq| seq < era.start);
            let own = &seqs[seqs.partition_point(|&seq| seq <= era.start)..];
            visit(
                &era,
                kept < std::mem::replace(&mut held, seqs.len())
                    || (entity == Entity::Raw && era.start > 0),
                own,
            )
        })
    }

    pub(super) fn seqs(&self, address: &Address) -> Result<Vec<Seq>> {
        let mut all = Vec::new();
        self.each_stretch(address, |era, was_undone, seqs| {
            all.extend(was_undone.then_some(era.start).iter().chain(seqs));
            Ok(())
        })?;
        Ok(all)
    }

    /// The first `limit` revisions, and how many there are.
    pub fn history(&self, address: &Address, limit: usize) -> Result<(Vec<Revision>, usize)> {
        let entity = self.entity(&address.entity);
        let (mut rows, mut count) = (Vec::new(), 0);
        self.each_stretch(address, |era, was_undone, seqs| {
            if was_undone {
                rows.push(Revision::new(
                    era.start,
                    "rewind",
                    None,
                    "the source was rewritten".to_owned(),
                ));
            }
            let wanted = &seqs[..seqs.len().min(limit.saturating_sub(rows.len()))];
            for revision in era.run.revisions(era.thread, &entity, wanted)? {
                let op = if rows.is_empty() || entity == Entity::Raw {
                    "set"
                } else {
                    "patch"
                };
                rows.push(Revision::new(
                    revision.seq,
                    op,
                    revision.time,
                    revision.summary,
                ));
            }
            count += usize::from(was_undone) + seqs.len();
            Ok(())
        })?;
        rows.truncate(limit);
        Ok((rows, count))
    }

    pub fn read(&self, address: &Address, seq: Option<Seq>) -> Result<Option<Reading>> {
        let entity = self.entity(&address.entity);
        let Some(thread) = self.thread(&address.scope)? else {
            return Ok(None);
        };
        let earlier = seq
            .filter(|&seq| seq < thread.head)
            .map(|seq| self.whole()?.as_of(thread, seq))
            .transpose()?;
        let run = earlier.as_ref().map_or_else(|| self.whole(), Ok)?;
        let Some(thread) = run.thread(&thread.scope) else {
            return Ok(None);
        };
        let Some(mut value) = entity_value(run, thread, &entity)? else {
            return Ok(None);
        };
        if entity == Entity::Run {
            let mut summary: Summary = serde_json::from_value(value)?;
            stored::add_other_views(self.archive.store(), &mut summary)?;
            value = serde_json::to_value(summary)?;
        }
        let seq = match entity {
            Entity::Raw => thread.head,
            _ => thread.seqs(&entity).last().copied().unwrap_or(0),
        };
        Ok(Some(Reading { seq, value }))
    }
}
