//! A command-line debugger for AI agent runs. `docs/architecture.md` maps the folders.
//!
//! The crate offers no Rust API: what is public here serves only the binary and the fuzzer.

mod analysis;
mod assistant;
mod cli;
mod export;
mod fabric;
mod findings;
mod formats;
#[doc(hidden)]
pub mod fuzz;
mod git;
mod index;
mod ingest;
mod live;
mod model;
mod net;
mod platform;
mod query;
mod records;
mod redact;
mod run;
mod shell;
mod space;
mod sqlite;
mod store;
mod term;
mod text;
mod tui;
mod web;

#[doc(hidden)]
pub use cli::main;
