//! The runs that an agent connector published into a Fabric space.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::discover::Found;
use super::{Added, Body, FileNote, Loader, Supply};
use crate::fabric::connector::{Publication, Session};
use crate::fabric::{LATEST, SpaceFile};
use crate::formats::{self, Format, Identity};
use crate::index::Published;
use crate::model::Time;
use crate::store::Document;

impl Loader<'_> {
    /// A session that cannot be read costs no other.
    pub(super) fn add_connector_runs(&self, found: &Found) -> Result<Vec<Added>> {
        let file = Rc::new(SpaceFile::open(&found.path)?);
        let connectors = file.connectors(LATEST)?;
        ensure!(
            !connectors.is_empty(),
            "it is a Fabric space in which no agent connector has published; `agentdbg list` reads it in place"
        );
        let mut added = Vec::new();
        for roots in &connectors {
            for session in roots.sessions(&file)? {
                match session.and_then(|session| self.add_session(&session, found)) {
                    Ok(run) => added.extend(run),
                    Err(error) if self.writer.has_failed() => return Err(error),
                    Err(error) => self.report().failed.push(FileNote {
                        path: found.name.clone(),
                        reason: format!("{error:#}"),
                    }),
                }
            }
        }
        Ok(added)
    }

    /// Goes through the manifest's revisions that are not yet stored, so that each is one of ours.
    fn add_session(&self, session: &Session, found: &Found) -> Result<Option<Added>> {
        let name = &found.name;
        let identity = Identity::of(Some(&session.native_id));
        let mut latest = None;
        let mut publications = session.publications()?.peekable();
        while let Some(publication) = publications.next() {
            let publication =
                publication.with_context(|| format!("session {}", session.native_id))?;
            let driver = publication
                .field("driver")
                .or_else(|| session.field("driver"));
            let items = Vec::from_iter(publication.events.iter().map(ToString::to_string));
            let supply = Supply {
                name,
                format: format_of(driver.as_deref())?,
                identity: &identity,
                body: Body::Items(&items),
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

    /// Says whether this revision was new to the catalog.
    fn keep_manifest(&self, added: &Added, publication: &Publication, name: &str) -> Result<bool> {
        let entity = format!("manifest:{}", added.run.id);
        let document = Document::in_catalog(&entity);
        let manifest = publication.to_json();
        for revision in self.writer.revisions(document.journal, Some(&entity))? {
            if self.writer.document(document, Some(revision.seq))?.as_ref() == Some(&manifest) {
                return Ok(false);
            }
        }
        self.writer.revise(document, Some(&manifest), name)?;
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
    }
}
