//! Runs that are going on: following them, recording them, and driving their agents.

pub mod command;
pub mod drivers;
pub mod ending;
mod feed;
mod follow;
pub mod record;

pub use feed::load_stream;
pub use follow::{Follower, POLL};
