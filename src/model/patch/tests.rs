use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn codex_update(content: &str, body: &str) -> Option<String> {
    let patch = format!("*** Begin Patch\n*** Update File: a\n{body}*** End Patch");
    let changes = parse_codex(&patch).unwrap();
    let FileOp::Patch { hunks } = &changes[0].op else {
        panic!("{changes:?}");
    };
    apply(content, hunks)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_unified_diff_turns_its_old_text_into_its_new(
        old in "(a|é|--|\\+|@@|\n|\r\n){0,30}",
        new in "(a|é|--|\\+|@@|\n|\r\n){0,30}",
        context in 0..3usize,
    ) {
        let diff = similar::TextDiff::from_lines(&old, &new);
        let diff = diff.unified_diff().context_radius(context).header("a", "b").to_string();
        prop_assert_eq!(apply(&old, &parse_unified(&diff)), Some(new.clone()), "{}", diff);
    }
}

#[test]
fn a_numbered_hunk_fits_only_at_its_line() {
    let hunks = parse_unified("@@ -2 +2 @@\n-b\n+B\n");
    assert_eq!(apply("b\nb\n", &hunks).as_deref(), Some("b\nB\n"));
    assert_eq!(apply("b\na\n", &hunks), None);
}

#[test]
fn a_cut_diff_has_no_hunks() {
    assert_eq!(
        parse_unified("@@ -1 +1 @@\n-a\n+b\n@@ -5,2 +5,2 @@\n c\n"),
        []
    );
}

#[test]
fn codex_hunks_go_where_codex_puts_them() {
    let content = "x\n  fn b\nx\nx";
    for (body, expected) in [
        ("@@\n-x\n+y\n", Some("y\n  fn b\nx\nx\n")),
        ("@@ fn b\n-x\n+y\n", Some("x\n  fn b\ny\nx\n")),
        ("-x\n+y\n*** End of File\n", Some("x\n  fn b\nx\ny\n")),
        ("@@\n+z\n@@\n-x\n", Some("  fn b\nx\nx\nz\n")),
        ("@@\n x\n-x\n+y\n\n", Some("x\n  fn b\nx\ny\n")),
        ("@@\n-fn b\n", None),
        ("@@ fn c\n-x\n", None),
    ] {
        assert_eq!(codex_update(content, body).as_deref(), expected, "{body}");
    }
}

#[test]
fn a_codex_patch_adds_deletes_and_moves() {
    let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: n\n+hi\n*** Delete File: d\n\
                 *** Update File: a\n*** Move to: b\n@@\n-1\n+2\n*** End Patch\nEOF\n";
    let changes = parse_codex(patch).unwrap();
    let paths: Vec<_> = changes.iter().map(|change| &change.path).collect();
    assert_eq!(paths, ["n", "d", "b", "a", "b"]);
    assert!(matches!(&changes[0].op, FileOp::Write { content, .. } if content == "hi\n"));
    assert_eq!(changes[2].op, FileOp::CopyOf { from: "a".into() });
    assert_eq!(changes[3].op, FileOp::Delete);
    assert_eq!(parse_codex("*** Begin Patch\n*** Add File: n\n+cut"), None);
}
