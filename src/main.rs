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
    // glibc hands freed memory back to the system, to be faulted in again for the next chunk, until it has
    // seen a block this large come and go. The block is never touched.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(2 << 20)));
    cli::main()
}
