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
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::watched::OpenRuns;
use super::{Failure, blocking, download};
use crate::index::Summary;
use crate::live::POLL;
use crate::model::{Error, Key};
use crate::query::list::List;
use crate::query::params::RepoArgs;
use crate::query::search::{Hits, HitsByRun, Search};
use crate::query::views::{Question, Viewer};
use crate::query::{Endpoint, Library, Params, Query as _};

const LIST_POLL: Duration = Duration::from_millis(400);
/// A change to any of this many newest runs redraws the list.
const WATCHED_RUNS: usize = 200;

pub(super) type Shared = State<Arc<OpenRuns>>;
type Pairs = Query<Vec<(String, String)>>;

pub(super) fn routes(library: Library) -> Router {
    Router::new()
        .route("/api/runs", get(runs))
        .route("/api/search", get(search))
        .route("/api/runs/{id}/{view}", get(view))
        .route("/api/hits", get(hits))
        .route("/api/export/{id}", get(download::run).post(download::rows))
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

/// A row of `list`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct ListedRun {
    #[serde(flatten)]
    summary: Summary,
    live: bool,
}

async fn runs(State(open): Shared, pairs: Pairs) -> Result<Json<Vec<ListedRun>>, Failure> {
    blocking(move || {
        let row = |summary: Summary| ListedRun {
            live: summary.is_live(),
            summary,
        };
        let runs = params(pairs)
            .read_known::<List>()?
            .answer(&open.library())?;
        Ok(Json(runs.into_iter().map(row).collect()))
    })
    .await
}

async fn hits(State(open): Shared, pairs: Pairs) -> Result<Json<HitsByRun>, Failure> {
    blocking(move || {
        Ok(Json(
            params(pairs)
                .read_known::<Search>()?
                .by_run(&open.library())?,
        ))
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
    let json = blocking(move || {
        let (notebook, is_growing) = open.now(&id)?;
        let viewer = Viewer {
            library: &open.library(),
            notebook: &notebook,
            repo: &RepoArgs::default(),
            is_growing,
        };
        Ok(viewer.answer(&view, &question)?)
    })
    .await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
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
