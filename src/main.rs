mod fabric;
mod formats;
mod model;
mod redact;

fn main() {}
