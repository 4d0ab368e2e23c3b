mod fabric;
mod formats;
mod model;
mod redact;
mod run;

fn main() {}
