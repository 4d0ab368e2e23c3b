//! A run: from stored records to steps, entities, stages and findings.

mod file_state;
pub mod noise;
pub mod shell;
