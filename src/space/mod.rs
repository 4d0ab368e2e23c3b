//! The address model over runs, journals and Fabric files.

pub mod resolve;
pub mod stored;
