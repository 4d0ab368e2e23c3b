//! Exports over HTTP. They are always redacted.

use std::sync::Arc;

use anyhow::Result;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use clap::ValueEnum;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::Shared;
use super::{Failure, blocking, page};
use crate::analysis::timeline::Filter;
use crate::export::{self, Exporter, Format, Privacy, Selection, Transcript};
use crate::model::{Error, Seq};
use crate::query::Library;
use crate::run::Run;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wanted {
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

/// As the command `export` gives it.
pub(super) async fn run(
    State(open): Shared,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
) -> Result<Response, Failure> {
    blocking(move || {
        let run = Arc::clone(open.notebook(&id)?.run());
        let only = wanted
            .scope
            .as_deref()
            .map(|scope| run.thread_named(Some(scope)));
        let selection = Selection::of(&run, only.transpose()?, &wanted.filter()?)?;
        wanted.attachment(
            &open.library(),
            &run,
            &selection,
            |format, privacy, bytes| {
                let mut exporter = Exporter::new(format, bytes, false)?;
                exporter.add(&Transcript::of(&run, &selection, privacy)?)?;
                exporter.finish()
            },
        )
    })
    .await
}

/// The timeline's rows with these seqs. The page names those that it shows, so that no other can go out.
pub(super) async fn rows(
    State(open): Shared,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
    Json(seqs): Json<Vec<Seq>>,
) -> Result<Response, Failure> {
    blocking(move || {
        let run = Arc::clone(open.notebook(&id)?.run());
        let thread = run.thread_named(wanted.scope.as_deref())?;
        let selection = Selection::of_records(thread, &seqs);
        wanted.attachment(
            &open.library(),
            &run,
            &selection,
            |format, privacy, bytes| {
                export::rows::write(&run, thread, &selection, format, privacy, bytes)
            },
        )
    })
    .await
}

impl Wanted {
    fn filter(&self) -> Result<Filter, Error> {
        fn list<T: DeserializeOwned>(json: Option<&str>) -> Result<Vec<T>, Error> {
            serde_json::from_str(json.unwrap_or("[]")).map_err(Error::invalid)
        }
        Ok(Filter {
            categories: list(self.categories.as_deref())?,
            types: list(self.types.as_deref())?,
            text: self.text.clone(),
            origin: self.origin.clone(),
            window_ms: self.window_ms,
            from: self.from,
            ..Filter::default()
        })
    }

    /// `write` makes every format but the page.
    fn attachment(
        &self,
        library: &Library,
        run: &Arc<Run>,
        selection: &Selection,
        write: impl FnOnce(Format, &mut Privacy, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Response, Failure> {
        let format = Format::from_str(&self.format, false)
            .map_err(|_| Error::invalid("there is no such format"))?;
        let (mut privacy, mut bytes) = (Privacy::new(Some(library.redactor()?), false), Vec::new());
        if format == Format::Html {
            bytes = page::offline(library, Arc::clone(run), selection, None, &mut privacy)?
                .into_bytes();
        } else {
            write(format, &mut privacy, &mut bytes)?;
        }
        let name = format!("attachment; filename=\"{}.{}\"", run.id(), self.format);
        Ok(([(header::CONTENT_DISPOSITION, name)], bytes).into_response())
    }
}
