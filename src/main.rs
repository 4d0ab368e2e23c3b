//! A command-line debugger for AI agent runs. `docs/architecture.md` maps the folders.

mod analysis;
mod cli;
mod diagnose;
mod export;
mod fabric;
mod formats;
mod ingest;
mod live;
mod model;
mod redact;
mod run;
mod server;
mod space;
mod store;
mod term;
mod tui;

fn main() -> std::process::ExitCode {
    cli::main()
}
