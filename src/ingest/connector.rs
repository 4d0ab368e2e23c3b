//! The runs that an agent connector published into a Fabric space.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::discover::Found;
use super::source::{Intake, NoTrace};
use super::{Added, Body, Content, Loader, Supply};
use crate::fabric::connector::{Publication, Session};
use crate::fabric::{LATEST, SpaceFile};
use crate::formats::{self, Format, Identity};
use crate::index::Published;
use crate::model::Time;
use crate::store::{Document, RunRow};

impl Intake<'_> {
    /// A session that cannot be read costs no other.
    pub(super) fn connector_runs(&mut self) -> Result<()> {
        let file = Rc::new(SpaceFile::open(&self.found.path).map_err(NoTrace::since)?);
        let connectors = file.connectors(LATEST).map_err(NoTrace::since)?;
        if connectors.is_empty() {
            return Err(NoTrace::since(anyhow!(
                "it is a Fabric space in which no agent connector has published; `agentdbg list` reads it in place"
            )));
        }
        log::debug!("{}: taken as a Fabric space", self.found.name);
        for roots in &connectors {
            for session in roots.sessions(&file)? {
                let held = session
                    .and_then(|session| self.loader.add_session(&session, self.found))
                    .and_then(|added| added.map_or(Ok(()), |added| self.hold(&added, None)));
                self.go_on_after(held)?;
            }
        }
        Ok(())
    }
}

impl Loader<'_> {
    /// Goes through the manifest's revisions that are not yet stored, so that each is one of ours.
    fn add_session(&self, session: &Session, found: &Found) -> Result<Option<Added>> {
        let name = &found.name;
        let identity = Identity::of(Some(&session.native_id));
        let mut latest = None;
        let mut publications = session.publications()?.peekable();
        while let Some(publication) = publications.next() {
            let publication =
                publication.with_context(|| format!("session {}", session.native_id))?;
            if publications.peek().is_some() && self.is_kept(session, &publication)? {
                continue;
            }
            let driver = publication
                .field("driver")
                .or_else(|| session.field("driver"));
            let items = Vec::from_iter(publication.events.iter().map(ToString::to_string));
            let supply = Supply {
                name,
                format: format_of(driver.as_deref())?,
                identity: &identity,
                body: Body::Items(&Content::of_lines(&items)),
                transforms: &["taken from a Fabric space, with links resolved".to_owned()],
                asked_for: found.asked_for,
            };
            let Some(mut added) = self.add(&supply)? else {
                continue;
            };
            let is_new = self.keep_manifest(&added, &publication, name)?;
            if is_new || publications.peek().is_none() {
                self.publish(&mut added.run, &published(session, driver))?;
            }
            if is_new && publications.peek().is_some() {
                self.settle(&added.run)?;
            }
            latest = Some(added);
        }
        Ok(latest)
    }

    /// Its items must not be offered again: they would look like a change back.
    fn is_kept(&self, session: &Session, publication: &Publication) -> Result<bool> {
        for run in self.writer.runs_with_native_id(&session.native_id)? {
            if self.has_manifest(&run, &publication.to_json())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn has_manifest(&self, run: &RunRow, manifest: &Value) -> Result<bool> {
        let entity = format!("manifest:{}", run.id);
        let document = Document::in_catalog(&entity);
        for revision in self.writer.revisions(document.journal, Some(&entity))? {
            if self.writer.document(document, Some(revision.seq))?.as_ref() == Some(manifest) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says whether this revision was new to the catalog.
    fn keep_manifest(&self, added: &Added, publication: &Publication, name: &str) -> Result<bool> {
        let (entity, manifest) = (format!("manifest:{}", added.run.id), publication.to_json());
        if self.has_manifest(&added.run, &manifest)? {
            return Ok(false);
        }
        self.writer
            .revise(Document::in_catalog(&entity), Some(&manifest), name)?;
        self.writer.mark_stale(added.run.pk)?;
        Ok(true)
    }
}

fn format_of(driver: Option<&str>) -> Result<&'static Format> {
    let name = driver.map(|driver| {
        if driver == "claude-agent-sdk" {
            "claude-sdk"
        } else {
            driver
        }
    });
    name.and_then(formats::named).with_context(|| {
        format!(
            "there is no reader for the driver {}",
            driver.unwrap_or("(none)")
        )
    })
}

fn published(session: &Session, driver: Option<String>) -> Published {
    let time = |name| Time::parse(&session.field(name)?);
    Published {
        source: session.field("sourceId"),
        driver,
        title: session.field("title"),
        cwd: session
            .field("cwd")
            .or_else(|| session.field("gitWorktreeRoot")),
        git_branch: session.field("gitBranch"),
        status: Some(session.status()),
        sync: session
            .field("syncStatus")
            .and_then(|sync| serde_json::from_value(Value::from(sync)).ok()),
        started_at: time("createdAt"),
        updated_at: time("updatedAt"),
        outcome: None,
    }
}
