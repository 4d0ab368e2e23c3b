//! Letting a model investigate a run through tools that can only read.

mod api;
pub mod conversation;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod model;
mod tools;
mod turn;

pub use self::tools::Toolbox;
pub use self::turn::{Limits, Question, ask};
