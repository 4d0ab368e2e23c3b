//! The full-screen debugger.

mod debugger;
mod draw;
mod keys;
mod panes;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

pub use self::debugger::Debugger;
use crate::live::Follower;

const TICK: Duration = Duration::from_millis(100);

/// Returns the signal that ended it, if one did. The terminal is restored on an error or a panic too.
pub fn run(mut debugger: Debugger, mut follower: Option<Follower>) -> Result<Option<u8>> {
    let signal = Arc::new(AtomicUsize::new(0));
    // A hang-up keeps its default action: no terminal is left to restore, and waiting for a key on it would never return.
    #[cfg(unix)]
    for number in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register_usize(*number, Arc::clone(&signal), usize::try_from(*number)?)?;
    }
    let ended = ratatui::try_init()
        .context("cannot take over the terminal")
        .and_then(|mut terminal| interact(&mut terminal, &mut debugger, &mut follower, &signal));
    ratatui::restore();
    ended.map(|()| {
        u8::try_from(signal.load(Ordering::Relaxed))
            .ok()
            .filter(|&number| number > 0)
    })
}

fn interact(
    terminal: &mut DefaultTerminal,
    debugger: &mut Debugger,
    follower: &mut Option<Follower>,
    signal: &AtomicUsize,
) -> Result<()> {
    let mut is_stale = true;
    while !debugger.has_quit && signal.load(Ordering::Relaxed) == 0 {
        // Keys that are already waiting go first, so that holding one down never builds a backlog.
        if is_stale && !event::poll(Duration::ZERO)? {
            terminal.draw(|frame| draw::screen(frame, debugger))?;
            is_stale = false;
        }
        if event::poll(TICK)? {
            match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => debugger.press(key),
                _ => {}
            }
            is_stale = true;
        } else if let Some(run) = follower.as_mut().map(Follower::poll).transpose()?.flatten() {
            debugger.grow(run)?;
            is_stale = true;
        }
    }
    Ok(())
}
