//! The routes that the page calls.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use clap::ValueEnum;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Library, blocking};
use crate::analysis::{list, search, timeline};
use crate::export::{Exporter, Format, Privacy, Selection, Transcript};
use crate::live::POLL;
use crate::model::{Key, Seq, Time, duration};
use crate::run::Run;
use crate::web::page::{self, Question};

const LIST_POLL: Duration = Duration::from_millis(400);
/// A change to any of this many newest runs redraws the list.
const WATCHED_RUNS: usize = 200;

type Shared = State<Arc<Library>>;

pub(super) fn routes(library: Library) -> Router {
    Router::new()
        .route("/api/runs", get(runs))
        .route("/api/search", get(find))
        .route("/api/runs/{id}/{view}", get(view))
        .route("/api/export/{id}", get(export))
        .route("/api/events", get(events))
        .with_state(Arc::new(library))
}

#[derive(Deserialize)]
struct RunFilter {
    title: Option<String>,
    agent: Option<String>,
    /// A code, or `any`.
    finding: Option<String>,
    within: Option<String>,
    text: Option<String>,
    limit: Option<usize>,
}

impl RunFilter {
    fn resolve(&self) -> Result<list::Filter> {
        let ago = self.within.as_deref().map(duration).transpose()?;
        Ok(list::Filter {
            text: self.title.clone(),
            agent: self.agent.clone(),
            finding: self
                .finding
                .clone()
                .map(|code| Some(code).filter(|code| code != "any")),
            since: ago.and_then(|ago| {
                Time::from_millis(
                    Time::now()
                        .millis()
                        .checked_sub(ago.as_millis().try_into().ok()?)?,
                )
            }),
            ..list::Filter::default()
        })
    }
}

async fn runs(
    State(library): Shared,
    Query(query): Query<RunFilter>,
) -> Result<Json<Vec<Value>>, Failure> {
    blocking(move || {
        let (store, filter) = (library.store()?, query.resolve()?);
        let row = |listed: crate::space::stored::Listed| {
            let mut row = json!(listed.summary);
            row["live"] = listed.summary.is_live().into();
            row
        };
        Ok(Json(
            filter
                .runs(&store)
                .take(query.limit.unwrap_or(usize::MAX))
                .map(|listed| listed.map(row))
                .collect::<Result<_>>()?,
        ))
    })
    .await
}

async fn find(
    State(library): Shared,
    Query(query): Query<RunFilter>,
) -> Result<Json<Vec<search::Hit>>, Failure> {
    blocking(move || {
        let (store, filter, limit) = (
            library.store()?,
            query.resolve()?,
            query.limit.unwrap_or(usize::MAX),
        );
        let wanted = search::Query::new(
            query.text.as_deref().unwrap_or_default(),
            search::Options::default(),
        )?;
        let runs = filter.runs(&store).map(|listed| Ok(listed?.pk));
        let mut hits = search::in_runs(&store, runs, &wanted, limit)?.hits;
        hits.truncate(limit);
        Ok(Json(hits))
    })
    .await
}

async fn view(
    State(library): Shared,
    Path((id, view)): Path<(String, String)>,
    Query(question): Query<Question>,
) -> Result<Response, Failure> {
    let json =
        blocking(move || Ok(page::answer(&*library.notebook(&id)?, &view, &question)?)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExportQuery {
    format: String,
    scope: Option<String>,
    /// These two are JSON arrays, since a type may hold any character.
    categories: Option<String>,
    types: Option<String>,
    text: Option<String>,
    origin: Option<String>,
    window_ms: Option<u64>,
    from: Option<Seq>,
}

async fn export(
    State(library): Shared,
    Path(id): Path<String>,
    Query(query): Query<ExportQuery>,
) -> Result<Response, Failure> {
    blocking(move || {
        let ExportQuery {
            format: extension,
            scope,
            categories,
            types,
            text,
            origin,
            window_ms,
            from,
        } = query;
        let format =
            Format::from_str(&extension, false).map_err(|_| anyhow!("there is no such format"))?;
        let (categories, types) = (
            serde_json::from_str(categories.as_deref().unwrap_or("[]"))?,
            serde_json::from_str(types.as_deref().unwrap_or("[]"))?,
        );
        let filter = timeline::Filter {
            categories,
            types,
            text,
            origin,
            window_ms,
            from,
            ..timeline::Filter::default()
        };
        let run = Run::of(Arc::clone(library.notebook(&id)?.run().archive()))?;
        let selection = Selection::of(
            &run,
            scope
                .map(|scope| run.thread_named(Some(&scope)))
                .transpose()?,
            &filter,
        )?;
        let (name, mut privacy, mut bytes) = (
            format!("attachment; filename=\"{}.{extension}\"", run.id()),
            Privacy::new(Some(library.redactor.clone()), false),
            Vec::new(),
        );
        if format == Format::Html {
            bytes = page::offline(run, &selection, &mut privacy)?.into_bytes();
        } else {
            let mut exporter = Exporter::new(format, &mut bytes, false)?;
            exporter.add(&Transcript::of(&run, &selection, &mut privacy)?)?;
            exporter.finish()?;
        }
        Ok(([(header::CONTENT_DISPOSITION, name)], bytes).into_response())
    })
    .await
}

#[derive(Deserialize)]
struct Subscription {
    /// Without one, the list of runs.
    run: Option<String>,
    /// The version that the page already has.
    seen: Option<String>,
}

/// Sends a version whenever it differs from the last. The page then asks for what it lacks, so one that
/// was away catches up as one that never left.
async fn events(
    State(library): Shared,
    Query(Subscription { run, seen }): Query<Subscription>,
) -> impl IntoResponse {
    let pause = if run.is_some() { POLL } else { LIST_POLL };
    let version = Arc::new(move || match &run {
        Some(id) => Ok(library.notebook(id)?.run().archive().version()),
        None => {
            let newest = library
                .store()?
                .summaries(0, WATCHED_RUNS)
                .context("cannot list the runs")?;
            Ok(newest
                .iter()
                .fold(Key::of(""), |key, (_, summary)| key.and(summary))
                .bits()
                .to_string())
        }
    });
    let changes = futures_util::stream::unfold(seen, move |seen| {
        let version = Arc::clone(&version);
        async move {
            loop {
                let version = Arc::clone(&version);
                let now = blocking(move || version()).await.ok()?;
                if seen.as_ref() != Some(&now) {
                    return Some((
                        Ok::<_, std::convert::Infallible>(
                            Event::default().retry(LIST_POLL).data(&now),
                        ),
                        Some(now),
                    ));
                }
                tokio::time::sleep(pause).await;
            }
        }
    });
    Sse::new(changes).keep_alive(KeepAlive::default())
}
