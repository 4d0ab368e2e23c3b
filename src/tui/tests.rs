use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;

use super::*;
use crate::analysis::cost::Prices;
use crate::analysis::cursor::Stops;
use crate::analysis::notebook::Notebook;
use crate::run::Run;
use crate::space::resolve::{self, Named};

fn debugger(example: &str) -> Debugger {
    let path = format!("{}/examples/{example}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let (Named::Run(archive), _) = resolve::file(&path, None).unwrap() else {
        panic!("not a run")
    };
    Debugger::new(
        Notebook::new(Run::of(archive).unwrap()).unwrap(),
        None,
        Stops::USUAL,
        false,
        Prices::default(),
    )
    .unwrap()
}

fn screen(debugger: &mut Debugger, keys: &str, (columns, rows): (u16, u16)) -> String {
    for key in keys.chars() {
        debugger.press(
            if key == '\n' {
                KeyCode::Enter
            } else {
                KeyCode::Char(key)
            }
            .into(),
        );
    }
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    terminal
        .draw(|frame| draw::screen(frame, debugger))
        .unwrap();
    terminal.backend().to_string()
}

#[test]
fn screens() {
    insta::assert_snapshot!(
        "first_stop",
        screen(&mut debugger("good-run"), "", (80, 24))
    );
    insta::assert_snapshot!(
        "inside_a_group",
        screen(&mut debugger("good-run"), "kljj2", (80, 24))
    );
    insta::assert_snapshot!(
        "a_finding",
        screen(&mut debugger("bad-run"), "f4", (150, 30))
    );
    insta::assert_snapshot!("keys", screen(&mut debugger("bad-run"), "?", (80, 24)));
}

#[test]
fn stops_seqs_and_searches_move_the_cursor() {
    let mut debugger = debugger("good-run");
    let mut after = |keys| screen(&mut debugger, keys, (100, 24));
    assert!(after("c").contains("Stage 5 of 8, Verify"));
    assert!(after("[FTc").contains("Stage 6 of 8, Change"));
    assert!(after("c").contains("there is no later stop"));
    assert!(after("g1\n").contains("Stage 1 of 8, Prompt"));
    assert!(after("g999\n").contains("there is no seq 999"));
    assert!(after("/nextId\n").contains("Explore, call"));
}

#[test]
fn the_summary_leads_to_its_steps() {
    let mut debugger = debugger("bad-run");
    let mut after = |keys| screen(&mut debugger, keys, (80, 24));
    let opened = after("s");
    assert!(
        opened.contains("Problems") && opened.contains("Resume"),
        "{opened}"
    );
    assert!(after("\n").contains("Stage 12 of 12, Response"));
    assert!(after("sg1\n").contains("Stage 1 of 12, Prompt"));
    for size in [(1, 1), (9, 6), (30, 8), (300, 90)] {
        screen(&mut debugger, "sjjj", size);
        screen(&mut debugger, "\n", size);
    }
}

#[test]
fn every_tab_draws_at_any_size() {
    let mut debugger = debugger("bad-run");
    for size in [(1, 1), (9, 6), (30, 8), (300, 90)] {
        for tab in ["1j", "2", "3", "4", "5KK", "6", "7", "8JJw"] {
            let drawn = screen(&mut debugger, tab, size);
            assert!(size.0 < 80 || drawn.contains("Execution"));
        }
    }
}
