//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::debugger::{Debugger, Mode};
use crate::analysis::cursor::{Cursor, Move, Stop};

const PAGE: usize = 8;

pub(super) const HELP: &[(&str, &str)] = &[
    ("c  F5", "Continue"),
    ("]  [", "Next Stop, Previous Stop"),
    ("j  ↓  F10", "Step Over"),
    ("k  ↑", "Previous State"),
    ("l  →  Enter", "Step Into a group or a subagent"),
    ("h  ←", "Step Out"),
    ("Home  End", "The first stage, the last"),
    ("g", "Go to a seq"),
    ("/  n  N", "Search; the next match, the previous"),
    ("f  s", "The next finding; the summary"),
    (
        "C F P T R",
        "Stop on changes, failures, permissions, tests, responses",
    ),
    ("1-8  Tab", "The inspector's tabs"),
    ("w", "Show the step whole"),
    ("PgDn  PgUp", "Scroll the notebook"),
    ("J  K", "Scroll the inspector"),
    ("Space", "Soft Pause: hold the view while the agent goes on"),
    ("q", "Quit"),
];

impl Debugger {
    pub(super) fn press(&mut self, key: KeyEvent) {
        self.message = None;
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            self.has_quit = key.code == KeyCode::Char('c');
            return;
        }
        let done = match (std::mem::replace(&mut self.mode, Mode::Stepping), key.code) {
            (Mode::Stepping, code) => return self.command(code),
            (Mode::Summary, code) => return self.press_in_summary(code),
            (Mode::Help, _) | (_, KeyCode::Esc) => return,
            (Mode::Seq(typed), KeyCode::Enter) => self.go_to_seq(&typed),
            (Mode::Search(typed), KeyCode::Enter) => self.search(&typed),
            (mode, code) => return self.mode = edited(mode, code),
        };
        if let Err(error) = done {
            self.message = Some(format!("{error:#}"));
        }
    }

    pub(super) fn command(&mut self, code: KeyCode) {
        use KeyCode::{
            BackTab, Char, Down, End, Enter, F, Home, Left, PageDown, PageUp, Right, Tab, Up,
        };
        match code {
            Char('c') | F(5) => self.step(Move::Continue),
            Char(']') => self.step(Move::NextStop),
            Char('[') => self.step(Move::PreviousStop),
            Char('j') | Down | F(10) => self.step(Move::StepOver),
            Char('k') | Up => self.step(Move::PreviousState),
            Char('l') | Right | Enter | F(11) => self.step(Move::StepInto),
            Char('h') | Left => self.step(Move::StepOut),
            Home => self.go(Cursor::on(0)),
            End | Char('G') => self.go(self.last()),
            Char('g') => self.mode = Mode::Seq(String::new()),
            Char('/') => self.mode = Mode::Search(String::new()),
            Char('?') => self.mode = Mode::Help,
            Char(key @ ('n' | 'N')) => self.next_hit(key == 'n'),
            Char('s') => self.open_summary(),
            Char('f') => self.next_finding(),
            Char(digit @ '1'..='8') => self.open_tab(usize::from(digit as u8 - b'1')),
            Tab | BackTab => self.next_tab(code == Tab),
            Char('w') => (self.is_whole, self.notebook_scroll) = (!self.is_whole, 0),
            PageDown => self.notebook_scroll += PAGE,
            PageUp => self.notebook_scroll = self.notebook_scroll.saturating_sub(PAGE),
            Char('J') => self.inspector_scroll += PAGE.cast_signed() / 2,
            Char('K') => self.inspector_scroll -= PAGE.cast_signed() / 2,
            Char(' ') => self.toggle_pause(),
            Char('q') => self.has_quit = true,
            Char(initial @ 'A'..='Z') => {
                let stop = Stop::ALL
                    .into_iter()
                    .find(|stop| stop.name().starts_with(initial.to_ascii_lowercase()));
                self.stops = stop.map_or(self.stops, |stop| self.stops.toggled(stop));
            }
            _ => {}
        }
    }
}

fn edited(mut mode: Mode, code: KeyCode) -> Mode {
    match (&mut mode, code) {
        (Mode::Seq(typed) | Mode::Search(typed), KeyCode::Char(c)) => typed.push(c),
        (Mode::Seq(typed) | Mode::Search(typed), KeyCode::Backspace) => {
            typed.truncate(typed.floor_char_boundary(typed.len().saturating_sub(1)))
        }
        _ => {}
    }
    mode
}
