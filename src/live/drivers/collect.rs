//! Collecting the runs that an agent itself can list.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Driver, Peer, Source, acp, codex};
use crate::formats::{self, Identity};
use crate::index::{Published, SyncState};
use crate::ingest::{Body, Content, Loader, Options, Report, Supply};
use crate::model::Time;
use crate::store::{Document, Store};

/// A session as the agent lists it.
pub(super) struct ListedSession {
    pub id: String,
    pub published: Published,
}

/// The catalog's `source:NAME`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collection {
    pub id: String,
    pub driver: Driver,
    pub collected_at: Time,
    /// Every page was listed, and every session read.
    pub complete: bool,
    pub session_count: usize,
    pub errors: Vec<String>,
}

/// Visits the items under `key` of every page.
pub(super) fn pages(
    peer: &mut Peer,
    method: &str,
    mut params: Value,
    key: &str,
    mut visit: impl FnMut(&Value) -> Result<()>,
) -> Result<()> {
    let mut cursors = HashSet::new();
    loop {
        let page = peer.call(method, params.clone())?;
        page[key]
            .as_array()
            .with_context(|| format!("the answer to {method} has no `{key}`"))?
            .iter()
            .try_for_each(&mut visit)?;
        let Some(cursor) = page["nextCursor"]
            .as_str()
            .filter(|cursor| !cursor.is_empty())
        else {
            return Ok(());
        };
        ensure!(
            cursors.insert(cursor.to_owned()),
            "the pages of {method} go round in a circle"
        );
        params["cursor"] = cursor.into();
    }
}

/// Stores every session of a source, or `only` one. The store is not held while the agent is asked.
pub fn collect(store: &Store, source: &Source, only: Option<&str>) -> Result<(Report, Collection)> {
    type List = fn(&mut Peer, &mut Vec<ListedSession>) -> Result<()>;
    type Read = fn(&mut Peer, &ListedSession) -> Result<Vec<String>>;
    let (mut peer, list, read): (_, List, Read) = match source.driver {
        Driver::CodexAppServer => (codex::start(source)?, codex::list, codex::read),
        Driver::Acp => (acp::start(source)?, acp::list, acp::read),
        Driver::ClaudeCode => {
            bail!("Claude Code cannot list its sessions; a bare `agentdbg load` reads its files")
        }
    };
    let mut listed = Vec::new();
    let mut errors = Vec::from_iter(
        list(&mut peer, &mut listed)
            .err()
            .map(|error| format!("{error:#}")),
    );
    let (mut report, mut seen) = (Report::default(), HashSet::new());
    for session in listed
        .iter()
        .filter(|session| only.is_none_or(|only| only == session.id) && seen.insert(&session.id))
    {
        let items = read(&mut peer, session)
            .inspect_err(|error| errors.push(format!("session {}: {error:#}", session.id)));
        peer.clear_log();
        report.absorb(keep(store, source, session, items.ok())?);
    }
    let collection = Collection {
        id: source.name.clone(),
        driver: source.driver,
        collected_at: Time::now(),
        complete: errors.is_empty(),
        session_count: seen.len(),
        errors,
    };
    if only.is_none() {
        report.absorb(close(store, &collection, &seen)?);
    }
    Ok((report, collection))
}

/// `items` is `None` for a session that could not be read.
fn keep(
    store: &Store,
    source: &Source,
    session: &ListedSession,
    items: Option<Vec<String>>,
) -> Result<Report> {
    let loader = Loader::new(store, Options::default())?;
    let supply = Supply {
        name: &format!("source {}", source.name),
        format: formats::named(source.driver.format()).context("no such format")?,
        identity: &Identity::of(Some(&session.id)),
        body: Body::Items(&Content::of_lines(items.as_deref().unwrap_or_default())),
        transforms: &["collected from the agent".to_owned()],
        asked_for: false,
    };
    if let Some(mut added) = loader.add(&supply)? {
        let sync = Some(if items.is_some() {
            SyncState::Complete
        } else {
            SyncState::Partial
        });
        let driver = Some(source.driver.format().to_owned());
        loader.publish(
            &mut added.run,
            &Published {
                source: Some(source.name.clone()),
                driver,
                sync,
                ..session.published.clone()
            },
        )?;
    }
    loader.finish()
}

/// Only a complete collection shows that a session is gone.
fn close(store: &Store, collection: &Collection, seen: &HashSet<&String>) -> Result<Report> {
    let loader = Loader::new(store, Options::default())?;
    for mut run in store.runs()? {
        let published = Published::of(&run);
        let is_ours = published.source.as_ref() == Some(&collection.id)
            && store
                .sources(run.pk, None)?
                .iter()
                .any(|it| it.path == format!("source {}", collection.id));
        if is_ours
            && run.native_id.as_ref().is_some_and(|id| !seen.contains(id))
            && published.sync != Some(SyncState::Deleted)
        {
            let sync = Some(if collection.complete {
                SyncState::Deleted
            } else {
                SyncState::Stale
            });
            loader.publish(&mut run, &Published { sync, ..published })?;
        }
    }
    loader.writer().revise(
        Document::in_catalog(&format!("source:{}", collection.id)),
        Some(&json!(collection)),
        "agentdbg load --source",
    )?;
    loader.finish()
}
