//! The HTTP server behind the page, and the receiver of OTLP.

mod api;
mod download;
mod guard;
mod otlp;
pub mod page;
mod watched;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};

use self::guard::Guard;
use self::otlp::Receiver;
use crate::live::ending::{Ending, interruption};
use crate::query::{self, Library};
use crate::store::Store;
use crate::text::random_id;

pub struct Server {
    listener: std::net::TcpListener,
    token: String,
}

/// What went wrong, in words for the page to show.
struct Failure(StatusCode, anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let status = StatusCode::from_u16(query::http_status(&error));
        Self(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, format!("{:#}", self.1)).into_response()
    }
}

/// Reads and writes of the store block, so they run beside the event loop.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await?
}

impl Server {
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let listener = std::net::TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; choose another with --port"))?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener,
            token: [random_id()?, random_id()?, random_id()?].concat(),
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Serves until interrupted. With a store to write to, it also takes OTLP.
    pub fn run(
        self,
        library: Library,
        otlp_store: Option<Store>,
        ready: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let guard = Arc::new(Guard {
            address: self.address()?,
            token: self.token,
        });
        let ending = Ending::default();
        let receiver = otlp_store.map(|store| Arc::new(Receiver::new(ending.limit(store))));
        let mut router = Router::new()
            .route("/", get(async || Html(page::html(None))))
            .merge(api::routes(library));
        if let Some(receiver) = &receiver {
            let take = post(otlp::take)
                .layer(DefaultBodyLimit::max(otlp::MAX_BYTES))
                .with_state(Arc::clone(receiver));
            router = router.route(otlp::PATH, take);
            for path in otlp::IGNORED_PATHS {
                let ignore = post(otlp::ignore).layer(DefaultBodyLimit::max(otlp::MAX_BYTES));
                router = router.route(path, ignore);
            }
        }
        let router = router.layer(axum::middleware::from_fn_with_state(guard, guard::check));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let listener = axum::serve::ListenerExt::tap_io(
                tokio::net::TcpListener::from_std(self.listener)?,
                |stream| drop(stream.set_nodelay(true)),
            );
            let interrupted = interruption()?;
            ready()?;
            tokio::select! {
                served = axum::serve(listener, router) => served?,
                () = otlp::flush_now_and_then(receiver.clone()) => {}
                _ = interrupted => ending.begin(),
            }
            anyhow::Ok(())
        })?;
        runtime.shutdown_timeout(Duration::from_secs(5));
        receiver.map_or(Ok(()), |receiver| receiver.finish())
    }
}
