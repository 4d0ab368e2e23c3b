//! Output for people: tables, colour, the pager, and text that cannot drive the terminal.

pub mod diff;
pub mod styled;
pub mod table;
mod ui;
pub mod views;

pub use ui::Ui;
