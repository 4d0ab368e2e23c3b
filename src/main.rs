mod fabric;
mod formats;
mod ingest;
mod model;
mod redact;
mod run;
mod store;

fn main() {}
