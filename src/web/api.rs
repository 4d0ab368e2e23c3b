//! The routes: those of the page, and one for each endpoint of the query layer.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use clap::ValueEnum;
use serde::Deserialize;
use serde_json::{Value, json};

use super::watched::OpenRuns;
use super::{Failure, blocking};
use crate::analysis::timeline;
use crate::export::{Exporter, Format, Privacy, Selection, Transcript};
use crate::index::Summary;
use crate::live::POLL;
use crate::model::{Error, Key, Seq};
use crate::query::list::List;
use crate::query::search::{Hits, Search};
use crate::query::{Endpoint, Library, Params, Query as _};
use crate::web::page::{self, Question};

const LIST_POLL: Duration = Duration::from_millis(400);
/// A change to any of this many newest runs redraws the list.
const WATCHED_RUNS: usize = 200;

type Shared = State<Arc<OpenRuns>>;
type Pairs = Query<Vec<(String, String)>>;

pub(super) fn routes(library: Library) -> Router {
    Router::new()
        .route("/api/runs", get(runs))
        .route("/api/search", get(search))
        .route("/api/runs/{id}/{view}", get(view))
        .route("/api/export/{id}", get(export))
        .route("/api/events", get(events))
        .route("/api/{endpoint}", get(ask))
        .with_state(Arc::new(OpenRuns::new(library)))
}

fn params(Query(pairs): Pairs) -> Params {
    Params::of_pairs(pairs.into_iter().filter(|(name, _)| name != "token"))
}

async fn ask(
    State(open): Shared,
    Path(name): Path<String>,
    pairs: Pairs,
) -> Result<Json<Value>, Failure> {
    let endpoint = Endpoint::named(&name)
        .ok_or_else(|| Error::not_found(format!("there is no route /api/{name}")))?;
    blocking(move || Ok(Json((endpoint.ask)(&open.library(), params(pairs))?))).await
}

/// The rows of `list`, each with whether it is still growing.
async fn runs(State(open): Shared, pairs: Pairs) -> Result<Json<Vec<Value>>, Failure> {
    blocking(move || {
        let row = |summary: &Summary| {
            let mut row = json!(summary);
            row["live"] = summary.is_live().into();
            row
        };
        let runs = params(pairs)
            .read_known::<List>()?
            .answer(&open.library())?;
        Ok(Json(runs.iter().map(row).collect()))
    })
    .await
}

async fn search(State(open): Shared, pairs: Pairs) -> Result<Json<Hits>, Failure> {
    blocking(move || {
        Ok(Json(
            params(pairs)
                .read_known::<Search>()?
                .answer(&open.library())?,
        ))
    })
    .await
}

async fn view(
    State(open): Shared,
    Path((id, view)): Path<(String, String)>,
    Query(question): Query<Question>,
) -> Result<Response, Failure> {
    let json = blocking(move || Ok(page::answer(&*open.notebook(&id)?, &view, &question)?)).await?;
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
    State(open): Shared,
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
        let format = Format::from_str(&extension, false)
            .map_err(|_| Error::invalid("there is no such format"))?;
        let (categories, types) = (
            serde_json::from_str(categories.as_deref().unwrap_or("[]")).map_err(Error::invalid)?,
            serde_json::from_str(types.as_deref().unwrap_or("[]")).map_err(Error::invalid)?,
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
        let run = Arc::clone(open.notebook(&id)?.run());
        let selection = Selection::of(
            &run,
            scope
                .map(|scope| run.thread_named(Some(&scope)))
                .transpose()?,
            &filter,
        )?;
        let (name, mut privacy, mut bytes) = (
            format!("attachment; filename=\"{}.{extension}\"", run.id()),
            Privacy::new(Some(open.library().redactor()?), false),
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
    State(open): Shared,
    Query(Subscription { run, seen }): Query<Subscription>,
) -> impl IntoResponse {
    let pause = if run.is_some() { POLL } else { LIST_POLL };
    let version = Arc::new(move || match &run {
        Some(id) => Ok(open.notebook(id)?.run().archive().version()),
        None => {
            let store = open.library().fresh_store()?;
            let mut version = Key::of("");
            for listed in crate::space::stored::newest_first(&store).take(WATCHED_RUNS) {
                let listed = listed.context("cannot list the runs")?;
                version = version.and(serde_json::to_vec(&listed.summary)?);
            }
            Ok(version.bits().to_string())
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
