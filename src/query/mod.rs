//! The questions that can be asked. Each is a request and a response, which the command line, HTTP and MCP
//! all call.
//!
//! A request declares its parameters once. `clap::Args` makes them flags, and `Deserialize` and `JsonSchema`
//! make them the parameters of an [`Endpoint`]. One that names a file or folder is `#[serde(skip)]`, so that
//! only the command line can give it.

pub mod address;
pub mod blame;
pub mod calls;
pub mod cat;
pub mod check;
pub mod compare;
mod config;
mod endpoint;
mod failure;
mod library;
pub mod list;
mod naming;
pub mod params;
pub mod patterns;
mod protect;
pub mod search;
pub mod show;
pub mod stages;
pub mod stats;
pub mod status;
pub mod summary;
pub mod timeline;
pub mod views;
pub mod why;

use anyhow::Result;
use serde::Serialize;

pub use self::config::{Config, path_variable};
pub use self::endpoint::{Endpoint, Params};
pub use self::failure::{exit_code, http_status};
pub use self::library::{Library, Options};

pub trait Query {
    type Response: Serialize;

    fn answer(&self, library: &Library) -> Result<Self::Response>;
}

/// Each is an MCP tool and the route `/api/NAME`. Those that need one `run` are also the tools of `ask`.
pub const ENDPOINTS: &[Endpoint] = &[
    Endpoint::rows::<list::List>("list"),
    Endpoint::whole::<stages::Stages>("stages"),
    Endpoint::whole::<stages::Findings>("findings"),
    Endpoint::rows::<search::SearchRun>("search"),
    Endpoint::whole::<address::ValueAt>("value_at"),
    Endpoint::rows::<address::History>("history"),
    Endpoint::whole::<address::Diff>("diff"),
    Endpoint::rows::<calls::Calls>("calls"),
    Endpoint::rows::<blame::Blame>("blame"),
    Endpoint::whole::<why::Why>("why"),
    Endpoint::whole::<compare::Compare>("compare"),
    Endpoint::whole::<check::Check>("check"),
    Endpoint::whole::<stats::Stats>("stats"),
    Endpoint::whole::<summary::Summarise>("summary"),
    Endpoint::rows::<patterns::Patterns>("patterns"),
];
