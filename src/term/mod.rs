//! Output for people: tables, colour, the pager, and text that cannot drive the terminal.

pub mod diff;
pub mod human;
pub mod safe;
pub mod table;
mod ui;

pub use ui::Ui;
