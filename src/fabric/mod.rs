//! Common Fabric space files: their codec, revisions, links and remote dumps.
//!
//! The files are written by a JavaScript program, and its peculiarities (undefined, holes, key order,
//! lone surrogates, doubles) stay inside this module.

mod annotate;
pub mod connector;
mod diff;
mod file;
mod finder;
#[cfg(test)]
mod fixture;
mod inspect;
pub mod links;
mod listing;
mod patch;
pub mod remote;
mod revisions;
pub mod scope;
mod value;

pub use annotate::Depth;
pub use file::SpaceFile;
pub use finder::Finder;
pub use inspect::{Diff, Overlay, Selection, ValueAt};
pub use listing::{Holding, Revision};
pub use revisions::{Entity, LATEST, Seq, State};
pub use value::Value;
