//! Arguments that several commands share, and that only the command line has. The rest are `query::params`.

pub mod actor;
pub mod sources;
