//! Views computed from runs, for the command line, the terminal debugger and the page alike.

pub mod bisect;
pub mod blame;
pub mod calls;
pub mod check;
pub mod checkout;
pub mod compare;
pub mod cost;
pub mod cursor;
pub mod inspector;
pub mod line_diff;
pub mod list;
pub mod measures;
pub mod net;
pub mod notebook;
pub mod patterns;
pub mod projects;
pub mod provenance;
pub mod recover;
mod resume;
pub mod search;
pub mod stats;
pub mod status;
pub mod story;
pub mod summary;
pub mod timeline;
pub mod why;
pub mod workspace;
