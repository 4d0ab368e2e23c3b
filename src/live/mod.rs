//! Runs that are going on: following them, recording them, and driving their agents.

mod feed;
mod follow;

pub use feed::{Feed, load_stream};
pub use follow::Follower;
