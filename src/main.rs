mod fabric;
mod formats;
mod model;
mod redact;
mod run;
mod store;

fn main() {}
