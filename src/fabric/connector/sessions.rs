//! Published sessions, and the provider's own events in each revision of their manifests.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::{Roots, schema};
use crate::fabric::links::{Link, Reach, Resolver};
use crate::fabric::value::Value;
use crate::fabric::{Entity, LATEST, Selection, Seq, SpaceFile, State};
use crate::model::Status;

/// A row of the index of all sessions.
pub struct Session {
    file: Rc<SpaceFile>,
    /// The entity that holds the row.
    pub row_id: String,
    pub native_id: String,
    row: Value,
}

/// One revision of a session's manifest.
pub struct Publication {
    pub manifest_id: String,
    /// The seq from which it was the session's manifest.
    pub seq: Seq,
    manifest: Value,
    /// The provider's own events, each as JSON text.
    pub events: Vec<Rc<str>>,
}

impl Publication {
    /// A text field of the manifest, such as `driver` or `observedAt`.
    pub fn field(&self, name: &str) -> Option<String> {
        Some(self.manifest.get(name)?.as_text()?.to_string())
    }

    /// The manifest as it was published, links and all, and where in the space that was.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "id": self.manifest_id, "seq": self.seq, "manifest": self.manifest.annotated().to_json() })
    }
}

impl Roots {
    /// Every session, deleted ones included. One whose row cannot be read costs no other.
    pub fn sessions(&self, file: &Rc<SpaceFile>) -> Result<Vec<Result<Session>>> {
        let Some(id) = &self.all_index else {
            return Ok(Vec::new());
        };
        let index = file
            .state(Entity::shared(id), LATEST)?
            .and_then(State::into_value)
            .unwrap_or_default();
        let rows = index
            .get("sessions")
            .into_iter()
            .flat_map(Value::children)
            .enumerate();
        Ok(rows
            .map(|(number, link)| {
                Session::read(file, link)
                    .with_context(|| format!("row {number} of the session index {id}"))
            })
            .collect())
    }
}

impl Session {
    fn read(file: &Rc<SpaceFile>, link: &Value) -> Result<Self> {
        let row_id = Link::of(link)
            .and_then(Link::id)
            .context("it is not a link")?;
        let row = file
            .state(Entity::shared(row_id), LATEST)?
            .and_then(State::into_value);
        let row = row.with_context(|| format!("{row_id} is absent"))?;
        let native_id = row
            .str("nativeSessionId")
            .context("it has no `nativeSessionId`")?
            .into();
        Ok(Self {
            file: Rc::clone(file),
            row_id: row_id.into(),
            native_id,
            row,
        })
    }

    /// A text field of the row, such as `title` or `syncStatus`.
    pub fn field(&self, name: &str) -> Option<String> {
        Some(self.row.get(name)?.as_text()?.to_string())
    }

    pub fn status(&self) -> Status {
        match (self.row.get("archived"), self.row.get("active")) {
            (Some(Value::Bool(true)), _) => Status::Archived,
            (_, Some(Value::Bool(true))) => Status::Active,
            (_, Some(Value::Bool(false))) => Status::Inactive,
            (Some(Value::Bool(false)), _) => Status::Unarchived,
            _ => Status::Unknown,
        }
    }

    /// Each revision of the manifest, oldest first, read when it is asked for.
    pub fn publications(&self) -> Result<impl Iterator<Item = Result<Publication>>> {
        let mut revisions = self.manifest_revisions()?.into_iter().peekable();
        let mut chunks = HashMap::new();
        Ok(std::iter::from_fn(move || {
            let (id, seq) = revisions.next()?;
            // Children can change without their parent, so the last revision is read as it is now.
            let read_at = if revisions.peek().is_some() {
                seq
            } else {
                LATEST
            };
            Some(
                self.publication(&id, seq, read_at, &mut chunks)
                    .with_context(|| format!("the manifest {id} at seq {seq}")),
            )
        }))
    }

    /// The older layout revises one manifest entity, and the newer points the row at a new one. Following
    /// both the row's history and each manifest's own covers the two.
    fn manifest_revisions(&self) -> Result<Vec<(String, Seq)>> {
        let mut tenures: Vec<(String, Seq)> = Vec::new();
        self.file
            .replay(Entity::shared(&self.row_id), &mut |seq, state| {
                let row = state
                    .ok()
                    .and_then(State::value)
                    .filter(|row| row.get("key") == self.row.get("key"));
                if let Some(id) = row.and_then(|row| Link::of(row.get("manifest")?)?.id())
                    && tenures.last().is_none_or(|(last, _)| last != id)
                {
                    tenures.push((id.into(), seq));
                }
                Ok(())
            })?;
        let mut revisions = Vec::new();
        let mut previous = None;
        let ends = tenures
            .iter()
            .skip(1)
            .map(|(_, start)| *start)
            .chain([LATEST]);
        for ((id, start), end) in tenures.iter().zip(ends) {
            let written = self
                .file
                .writes(Entity::shared(id))?
                .into_iter()
                .flat_map(|(_, seqs)| seqs);
            let mut seqs: Vec<_> = written
                .filter(|&seq| previous < Some(seq) && seq < end)
                .collect();
            if seqs.is_empty() {
                // The row went back to a manifest that it had before.
                seqs.push(*start);
            }
            previous = seqs.last().copied();
            revisions.extend(seqs.into_iter().map(|seq| (id.clone(), seq)));
        }
        Ok(revisions)
    }

    /// `chunks` holds the events of the previous revision's chunks by content hash, since most stay the same.
    fn publication(
        &self,
        id: &str,
        seq: Seq,
        read_at: Seq,
        chunks: &mut HashMap<String, Vec<Rc<str>>>,
    ) -> Result<Publication> {
        let manifest = self
            .file
            .state(Entity::shared(id), read_at)?
            .and_then(State::into_value)
            .context("it is absent")?;
        ensure!(
            schema(&manifest) == Some("session"),
            "it is not a session manifest"
        );
        let mut events = Vec::new();
        let mut earlier = std::mem::take(chunks);
        for part in 0..manifest
            .get("chunks")
            .into_iter()
            .flat_map(Value::children)
            .count()
        {
            let resolve = |path: &[&str]| {
                let path = ["chunks", &part.to_string()]
                    .iter()
                    .chain(path)
                    .map(|&segment| segment.into())
                    .collect();
                self.resolve_whole(id, read_at, path)
                    .with_context(|| format!("chunk {part}"))
            };
            let hash = resolve(&["contentHash"])?.as_str().map(String::from);
            let chunk = match hash.as_ref().and_then(|hash| earlier.remove(hash)) {
                Some(chunk) => chunk,
                None => resolve(&["link", "events"])?
                    .children()
                    .map(|event| event.to_string().into())
                    .collect(),
            };
            events.extend_from_slice(&chunk);
            chunks.extend(hash.zip(Some(chunk)));
        }
        Ok(Publication {
            manifest_id: id.into(),
            seq,
            manifest,
            events,
        })
    }

    /// Fails where a link is left in place: half an event is no event.
    fn resolve_whole(&self, id: &str, seq: Seq, path: Vec<String>) -> Result<Value> {
        let mut resolver = Resolver::new(Reach::new(&self.file, "", seq));
        let resolved = resolver.resolve(Entity::shared(id), &Selection::Path(path))?;
        if let Some(link) = resolver.unresolved().first() {
            bail!(
                "the link to {} cannot be followed ({})",
                link.id,
                <&str>::from(link.reason)
            );
        }
        Ok(resolved.value.unwrap_or_default())
    }
}
