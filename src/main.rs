mod fabric;
mod redact;

fn main() {}
