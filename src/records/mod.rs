//! A run's stored chunks: decoding their records, and the marks and search filter that are kept with each.

pub mod archive;
pub mod commands;
pub mod cues;
mod decoder;
mod derive;
pub mod filter;
mod indexer;
mod lane;
pub mod marks;
mod published;

pub use archive::Archive;
#[cfg(test)]
pub use decoder::marks_of;
pub use decoder::{Decoder, Record, line_ranges};
pub use indexer::{INDEX_VERSION, Indexed, Yield, index_chunk};
pub use lane::{Lane, Piece};
pub use marks::subject;
pub use published::{Published, SyncState};
