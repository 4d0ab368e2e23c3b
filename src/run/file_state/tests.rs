use super::*;

fn after(ops: impl IntoIterator<Item = FileOp>) -> FileState {
    let mut state = FileState::default();
    for op in ops {
        state.apply(&FileChange::new("a", op), None);
    }
    state
}

fn read(content: &str) -> FileOp {
    let content = content.to_owned();
    FileOp::Read { content }
}

fn lines(first_line: usize, text: &str) -> FileOp {
    let text = text.to_owned();
    FileOp::ReadLines { first_line, text }
}

fn replace(old: &str, new: &str) -> FileOp {
    FileOp::Replace {
        old: old.to_owned(),
        new: new.to_owned(),
        all: false,
    }
}

#[test]
fn an_edit_of_known_content_is_correlated() {
    let state = after([read("a\nb\n"), replace("b", "c"), lines(2, "c\n")]);
    assert_eq!(state.content.as_deref(), Some("a\nc\n"));
    assert_eq!(state.evidence, Some(Evidence::Correlated));
}

#[test]
fn what_does_not_fit_leaves_the_content_unknown() {
    for op in [replace("x", "y"), replace("a", "y"), lines(2, "z\n")] {
        let state = after([read("a\na\n"), op]);
        assert_eq!((state.content, state.evidence), (None, None));
        assert!(state.reason.is_some());
    }
}

#[test]
fn the_recorded_content_before_an_edit_wins() {
    let mut state = after([read("stale\n")]);
    state.doubt("a script ran".to_owned());
    let mut change = FileChange::new("a", replace("b", "c"));
    change.before = Some("b\n".to_owned());
    state.apply(&change, None);
    assert_eq!(state, FileState::holding("c\n"));
}

#[test]
fn doubt_outlives_an_edit_but_not_a_whole_read() {
    let mut state = after([read("a\n")]);
    state.doubt("a script ran".to_owned());
    state.apply(&FileChange::new("a", replace("a", "b")), None);
    assert_eq!(state.evidence, Some(Evidence::Inferred));
    state.apply(&FileChange::new("a", read("b\n")), None);
    assert_eq!(state, FileState::holding("b\n"));
}

#[test]
fn known_lines_follow_edits_that_can_be_placed() {
    let seen = || [lines(2, "b\nc\n"), lines(9, "i\n")];
    let stretches = |op| after(seen().into_iter().chain([op])).lines.stretches();
    let moved = [(2, "b\nx\ny\n".to_owned()), (10, "i\n".to_owned())];
    assert_eq!(stretches(replace("c", "x\ny")), moved);
    let hunks = patch::parse_unified("@@ -3 +3,2 @@\n-c\n+x\n+y\n");
    assert_eq!(stretches(FileOp::Patch { hunks }), moved);
    assert_eq!(stretches(replace("unseen", "")), []);
    assert_eq!(stretches(lines(9, "z\n")), [(9, "z\n".to_owned())]);
}

#[test]
fn an_edit_in_lf_keeps_a_files_line_ends_and_mark() {
    let hunks = patch::parse_unified("@@ -1,2 +1,3 @@\n-a\n+x\n+y\n b\n");
    for op in [replace("a", "x\ny"), FileOp::Patch { hunks }] {
        let kept = edited("\u{FEFF}a\r\nb\r\n", &op);
        assert_eq!(kept.as_deref(), Some("\u{FEFF}x\r\ny\r\nb\r\n"));
    }
    assert_eq!(edited("a\r\nb\n", &replace("a\nb", "x")), None);
}
