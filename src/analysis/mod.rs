//! Views computed from runs, for the command line, the terminal debugger and the page alike.

pub mod list;
pub mod stats;
