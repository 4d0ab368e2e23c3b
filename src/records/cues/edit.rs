//! What an edit does to tests, and whether it changes more than comments.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::test_code::{self, Line, is_test_path};
use crate::model::{FileChange, FileOp, Key, path};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// It changes only comments and the layout.
    pub is_cosmetic: bool,
    /// The file is a copy of another, or has been moved here.
    pub is_copy: bool,
    /// Its stretches that add or remove tests, assertions or skips.
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    /// The test that it lies in or skips, where the record shows that.
    pub within: Option<String>,
    pub removed_tests: Vec<String>,
    pub added_tests: Vec<Key>,
    pub removed_assertions: Vec<Key>,
    pub added_assertions: Vec<Key>,
    pub adds_skip: bool,
    /// It adds a table of cases or removes a helper, so what is gone may live on in another form.
    pub restructures: bool,
}

impl Edit {
    pub fn read(change: &FileChange) -> Option<Self> {
        if change.op.is_read() || !path::is_source(&change.path) {
            return None;
        }
        let before = change.before.as_deref();
        let pairs: Vec<(&str, &str)> = match &change.op {
            FileOp::Replace { old, new, .. } => vec![(old, new)],
            FileOp::Patch { hunks } => hunks.iter().map(|it| (&*it.old, &*it.new)).collect(),
            FileOp::Write { content, .. } => vec![(before.unwrap_or_default(), content)],
            FileOp::Append { text } => vec![("", text)],
            FileOp::CopyOf { .. } => {
                return Some(Self {
                    is_copy: true,
                    ..Self::default()
                });
            }
            _ => return None,
        };
        let is_test_file = is_test_path(&change.path);
        let holds_tests = |&(old, new): &(&str, &str)| {
            // Rust keeps tests at the end of the file that they test.
            let inline = || {
                let sides = [old, new, preceding(before, old)];
                sides
                    .iter()
                    .any(|it| it.contains("test]") || it.contains("#[cfg(test)]"))
            };
            is_test_file || (change.path.ends_with(".rs") && inline())
        };
        let in_tests = pairs.iter().filter(|pair| holds_tests(pair));
        let edit = Self {
            is_copy: false,
            is_cosmetic: pairs
                .iter()
                .all(|(old, new)| is_same_code(&change.path, old, new)),
            hunks: in_tests
                .filter_map(|(old, new)| Hunk::read(before, old, new))
                .collect(),
        };
        (edit != Self::default()).then_some(edit)
    }
}

impl Hunk {
    fn read(file: Option<&str>, old: &str, new: &str) -> Option<Self> {
        let (was, is) = (test_code::lines(code(old)), test_code::lines(code(new)));
        let mut hunk = Self::default();
        let mut skips = 0_i32;
        for (line, text) in surplus(&was, &is) {
            match line {
                Line::Test(name) => hunk.removed_tests.push((*name).to_owned()),
                Line::Assertion => hunk.removed_assertions.push(Key::of(text)),
                Line::Skip => skips -= 1,
                Line::Helper => hunk.restructures = true,
                Line::Table => {}
            }
        }
        let mut skipped = None;
        for (line, text) in surplus(&is, &was) {
            match line {
                Line::Test(name) => hunk.added_tests.push(Key::of(name)),
                Line::Assertion => hunk.added_assertions.push(Key::of(text)),
                Line::Table => hunk.restructures = true,
                Line::Skip => {
                    // A new test may well have a condition.
                    let test = skipped_test(&is, text);
                    let is_old = |name| {
                        was.iter()
                            .any(|(it, _)| matches!(it, Line::Test(old) if *old == name))
                    };
                    if test.is_none_or(is_old) && !old.is_empty() {
                        (skips, skipped) = (skips + 1, test);
                    }
                }
                Line::Helper => {}
            }
        }
        hunk.adds_skip = skips > 0;
        if hunk.adds_skip || !hunk.removed_assertions.is_empty() {
            let first_lost = surplus(&was, &is).find(|(line, _)| matches!(line, Line::Assertion));
            let lead = first_lost
                .and_then(|(_, text)| old.split_once(*text))
                .map_or("", |(lead, _)| lead);
            let within = skipped.or_else(|| last_test([preceding(file, old), lead]));
            hunk.within = within.map(str::to_owned);
        }
        (hunk != Self::default()).then_some(hunk)
    }
}

/// The lines of one side that the other lacks. A test is the same if its name is.
fn surplus<'s, 'a>(
    side: &'s [(Line<'a>, &'a str)],
    other: &[(Line<'a>, &'a str)],
) -> impl Iterator<Item = &'s (Line<'a>, &'a str)> + use<'s, 'a> {
    let identity = |(line, text): &(Line<'a>, &'a str)| match line {
        Line::Test(name) => (std::mem::discriminant(line), *name),
        _ => (std::mem::discriminant(line), *text),
    };
    let mut counts = FxHashMap::<_, i32>::default();
    for line in other {
        *counts.entry(identity(line)).or_default() += 1;
    }
    side.iter().filter(move |line| {
        let left = counts.entry(identity(line)).or_default();
        *left -= 1;
        *left < 0
    })
}

/// An attribute skips the test after it, and a statement the one that it is in.
fn skipped_test<'a>(lines: &[(Line<'a>, &'a str)], skip: &str) -> Option<&'a str> {
    let at = lines
        .iter()
        .position(|(line, text)| matches!(line, Line::Skip) && std::ptr::eq(*text, skip))?;
    let name = |(line, _): &(Line<'a>, &str)| match line {
        Line::Test(name) => Some(*name),
        _ => None,
    };
    if skip.starts_with(['@', '#', '[']) {
        lines[at..].iter().find_map(name)
    } else {
        lines[..at].iter().rev().find_map(name)
    }
}

/// The test in which these texts, one after the other, end.
fn last_test(texts: [&str; 2]) -> Option<&str> {
    let lines = test_code::lines(texts.into_iter().flat_map(code));
    let openings = lines.into_iter().rev().find_map(|(line, _)| match line {
        Line::Test(name) => Some(Some(name)),
        Line::Helper => Some(None),
        _ => None,
    });
    openings.flatten()
}

/// The part of a file before some of its text.
fn preceding<'a>(file: Option<&'a str>, text: &str) -> &'a str {
    let at = file.and_then(|file| memchr::memmem::find(file.as_bytes(), text.as_bytes()));
    file.zip(at)
        .and_then(|(file, at)| file.get(..at))
        .unwrap_or_default()
}

/// The lines that hold code, without their indents.
fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| {
        // A line of a block comment, unlike the rest of a product, reads as prose.
        let is_prose =
            line.starts_with("* ") && line.matches(' ').count() > 1 && !line.ends_with(';');
        let is_comment = is_prose
            || ["//", "# ", "/*", "*/"]
                .iter()
                .any(|start| line.starts_with(start));
        !matches!(*line, "" | "#" | "*") && (!is_comment || line.starts_with("//go:"))
    })
}

fn is_same_code(path: &str, old: &str, new: &str) -> bool {
    let uses_hash = [".py", ".rb", ".pl", ".ex", ".exs", ".jl"]
        .iter()
        .any(|it| path.ends_with(it));
    let comment = if uses_hash { " #" } else { " //" };
    let tokens = |text| code(text).flat_map(move |line| without_layout(line, comment));
    // Indents carry meaning in some languages, so an edit of nothing else is no mere layout.
    let only_indents = || old.lines().map(str::trim).eq(new.lines().map(str::trim));
    tokens(old).eq(tokens(new)) && !only_indents()
}

/// A line up to its comment, without the spaces and commas outside its strings.
fn without_layout(line: &str, comment: &str) -> impl Iterator<Item = char> {
    let mut quote = None;
    let kept = line.char_indices().map_while(move |(at, c)| {
        match quote {
            Some(open) if open == c => quote = None,
            Some(_) => {}
            None if line[at..].starts_with(comment) => return None,
            None if matches!(c, '"' | '\'' | '`') => quote = Some(c),
            None if c.is_whitespace() || c == ',' => return Some(None),
            None => {}
        }
        Some(Some(c))
    });
    kept.flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hunk(path: &str, old: &str, new: &str) -> Hunk {
        let op = FileOp::Replace {
            old: old.into(),
            new: new.into(),
            all: false,
        };
        let edit = Edit::read(&FileChange::new(path, op)).unwrap_or_default();
        edit.hunks.into_iter().next().unwrap_or_default()
    }

    #[test]
    fn each_framework_has_its_tests_assertions_and_skips() {
        // `§` is where a skip goes.
        for (path, opening, assertion, skip) in [
            (
                "test_a.py",
                "§\ndef test_sum():",
                "self.assertEqual(a, 1)",
                "@unittest.skip('slow')",
            ),
            (
                "a.test.ts",
                "it§('sum', async () => {",
                "await expect(a).resolves.toBe(1);",
                ".skip",
            ),
            ("spec/a_spec.rb", "§it 'sum' do", "expect(a).to eq 1", "x"),
            (
                "a_test.go",
                "func TestSum(t *testing.T) {\n§",
                "t.Errorf(\"got %d\", a)",
                "t.Skip()",
            ),
            (
                "src/a.rs",
                "#[tokio::test]\n§\nasync fn sum() {",
                "assert_eq!(a, 1);",
                "#[ignore = \"slow\"]",
            ),
            (
                "ATest.java",
                "@Test\n§\npublic void sum() {",
                "assertThat(a).isOne();",
                "@Disabled",
            ),
            (
                "ATest.kt",
                "@Test\n§\nfun `the sum`() {",
                "a shouldBe 1",
                "@Ignore",
            ),
            (
                "ATests.cs",
                "[Fact§]\npublic async Task Sum()",
                "a.Should().Be(1);",
                "(Skip = \"slow\")",
            ),
            (
                "ATest.php",
                "public function testSum() {\n§",
                "$this->assertSame(1, $a);",
                "$this->markTestSkipped();",
            ),
            (
                "ATests.swift",
                "func testSum() throws {\n§",
                "XCTAssertEqual(a, 1)",
                "throw XCTSkip()",
            ),
            (
                "a_test.cc",
                "TEST(A, Sum) {\n§",
                "EXPECT_EQ(a, 1);",
                "GTEST_SKIP();",
            ),
            (
                "a_test.exs",
                "§\ntest \"sum\" do",
                "assert a == 1",
                "@tag :skip",
            ),
        ] {
            let (plain, skipped) = (opening.replace('§', ""), opening.replace('§', skip));
            let test = format!("{plain}\n  {assertion}\n");
            assert_eq!(hunk(path, &test, "").removed_tests.len(), 1, "{path}");
            let commented = hunk(path, &test, &format!("{plain}\n  // {assertion}\n"));
            assert_eq!(commented.removed_assertions.len(), 1, "{path}");
            assert!(commented.within.is_some(), "{path}");
            assert!(hunk(path, &plain, &skipped).adds_skip, "{path}");
            assert!(!hunk(path, &skipped, &plain).adds_skip, "{path}");
            assert!(
                !hunk(path, "}", &format!("}}\n{skipped}")).adds_skip,
                "a new test in {path}"
            );
        }
    }

    #[test]
    fn only_comments_and_layout_are_cosmetic() {
        for (path, old, new, expected) in [
            (
                "a.go",
                "f(a, b)",
                "// Why.\nf(\n\ta,\n\tb, //nolint\n)",
                true,
            ),
            ("a.py", "x = 1", "x = 1  # noqa", true),
            ("a.py", "x = n // 2", "x = n // 3", false),
            ("a.py", "x = 1", "    x = 1", false),
            ("a.js", "say('a, b')", "say('a b')", false),
            ("a.rs", "a\n* b", "a\n* c", false),
        ] {
            assert_eq!(is_same_code(path, old, new), expected, "{new}");
        }
    }

    #[test]
    fn guards_of_a_setup_and_assertions_outside_tests_do_not_count() {
        let guard = "if err != nil {\n\tt.Fatalf(\"open: %v\", err)\n}";
        assert_eq!(hunk("a_test.go", guard, "f := open(t)"), Hunk::default());
        assert_eq!(hunk("src/a.rs", "assert!(n > 0);", ""), Hunk::default());
    }
}
