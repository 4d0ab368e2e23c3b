//! The lines that make a test, in the usual frameworks of the usual languages.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::any_of;

/// Each has one group, the test's name. They see a line without its indent.
const DECLARATIONS: &[&str] = &[
    r"^func (?:\(.*?\) )?((?:Test|Fuzz|Example|test)\w*)\(",
    r"^(?:async )?def (test\w*)",
    r"^(?:public )?function (test\w*)",
    r#"^(?:[xf]?(?:it|test|specify|scenario)|It|Deno\.test|testWidgets|TEST_CASE|SCENARIO)(?:\.\w+(?:\(.*?\))?)*[ (]\s*["'`](.+?)["'`]\s*(?:[,){]|do\b|$)"#,
    r#"^(?:t|s|suite)\.Run\("(.+?)""#,
    r"^(?:TEST(?:_[FP])?|BOOST_AUTO_TEST_CASE)\((?:\w+, *)?(\w+)",
];

/// They make the next function a test.
const ATTRIBUTES: &[&str] = &[
    r"^#\[(\w+::)*(test|rstest|test_case|wasm_bindgen_test|Test)\b",
    r"^@(Test|ParameterizedTest|RepeatedTest)\b",
    r"^\[(Fact|Theory|Test|TestMethod|DataTestMethod)\b",
];

const FUNCTIONS: &[&str] = &[
    r"^(?:\w+(?:\(\w+\))? )*(?:fn|fun|func|def|function|void|Task) (?:\(.*?\) )?`?([\w ]+)`?[(<]",
];

const SKIPS: &[&str] = &[
    r"^(it|test|describe|suite|context)(\.\w+)*\.(skip|todo|fixme|failing|fails|only)\b",
    r#"^[xf](it|test|describe|context|specify)[ (]+["'`]"#,
    r"^(this|t|b|ctx|s\.T\(\))\.[sS]kip(f|Now)?\(|^[XP](It|Describe)\(",
    r"^@(\w+\.)*(skip|skipif|skipIf|skipUnless|xfail|expectedFailure|Disabled|Ignore)\b",
    r"^(pytestmark = pytest\.mark\.|pytest\.)(skip|xfail)|^self\.skipTest\(|^raise (\w+\.)?SkipTest",
    r"^#\[(cfg_attr\(.*)?ignore\b|^\[(Ignore|Explicit)\b|^\[(Fact|Theory)\(.*Skip *=|^Assert\.(Ignore|Inconclusive)\(",
    r#"^(skip|pending)($|[ (]+["'])|^@tag :skip|markTest(Skipped|Incomplete)\(|^throw XCTSkip|^@Test\(.*(\.disabled|enabled *= *false)"#,
    r"^GTEST_SKIP\(|^TEST\w*\(.*DISABLED_|^(it|test)\(.*\bskip: *true|^//go:build ignore",
];

const ASSERTIONS: &[&str] = &[
    r"^(await |try |return |self\.|this\.|\$this->|self::|static::|Assertions\.)?(assert|refute|Assert|XCTAssert|XCTFail|EXPECT_|ASSERT_|TEST_ASSERT|debug_assert|prop_assert|insta::assert)",
    r"^(await |try |return |g\.)?(#?[eE]xpect\w*(\.soft)?|#require|REQUIRE\w*|CHECK\w*|verify\w*|check[A-Z_]\w*|require\.\w+) ?[({]",
    r"^(t|b|tt)\.(Error|Fatal|Fail|is|not|true|false|deepEqual|equal|ok|throws)\w*\(|^with (pytest\.raises|self\.assert)",
    r"\.[sS]hould[.( A-Z]|\bshouldBe\b|\.must_|\.assert_\w+\(|^\.(expect\(\d|andExpect\(|assert\w*\()",
];

/// They only make sure that a test's setup worked.
const GUARDS: &[&str] = &[
    r"^(require|assert)\.(NoError|Nil)f?\(t, err\b",
    r#"^\w+\.(Fatal|Error)f?\(("(?i:failed|could not|couldn't|cannot|unable)\b|.*\b(err|\w+Err)\)$)"#,
];

const CASES: &[&str] = &[r"\.each\b|parametrize|^for .*\brange\b|^\[InlineData|^#\[case|subTest\("];

pub enum Line<'a> {
    Test(&'a str),
    /// Any other function.
    Helper,
    Skip,
    Assertion,
    /// It runs one body over several cases.
    Table,
}

struct Patterns {
    declaration: Regex,
    attribute: Regex,
    function: Regex,
    skip: Regex,
    assertion: Regex,
    guard: Regex,
    cases: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    declaration: any_of(DECLARATIONS),
    attribute: any_of(ATTRIBUTES),
    function: any_of(FUNCTIONS),
    skip: any_of(SKIPS),
    assertion: any_of(ASSERTIONS),
    guard: any_of(GUARDS),
    cases: any_of(CASES),
});

/// The lines of some code that matter to its tests, without their indents. One line may be several things.
pub fn lines<'a>(code: impl Iterator<Item = &'a str>) -> Vec<(Line<'a>, &'a str)> {
    let patterns = &*PATTERNS;
    let mut found = Vec::new();
    let mut is_marked = false;
    for text in code {
        let is = |pattern: &Regex| pattern.is_match(text.as_bytes());
        let name_by = |pattern: &Regex| {
            let groups = is(pattern).then(|| pattern.captures(text.as_bytes()))??;
            text.get(groups.iter().skip(1).flatten().next()?.range())
        };
        is_marked |= is(&patterns.attribute);
        let line = if let Some(name) = name_by(&patterns.declaration) {
            is_marked = false;
            Some(Line::Test(name))
        } else if let Some(name) = name_by(&patterns.function) {
            Some(if std::mem::take(&mut is_marked) {
                Line::Test(name)
            } else {
                Line::Helper
            })
        } else if is(&patterns.assertion) {
            (!is(&patterns.guard)).then_some(Line::Assertion)
        } else {
            None
        };
        // A test written on one line.
        let asserts_too = matches!(line, Some(Line::Test(_)))
            && ["assert", "expect("].iter().any(|it| text.contains(it));
        let more = [
            asserts_too.then_some(Line::Assertion),
            is(&patterns.skip).then_some(Line::Skip),
            is(&patterns.cases).then_some(Line::Table),
        ];
        found.extend(
            line.into_iter()
                .chain(more.into_iter().flatten())
                .map(|line| (line, text)),
        );
    }
    found
}

/// By its name, or by a folder that it lies in.
pub fn is_test_path(path: &str) -> bool {
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    const ENDINGS: [&str; 10] = [
        "_test",
        "_tests",
        "_spec",
        "_unittest",
        ".test",
        ".spec",
        ".cy",
        "Test",
        "Tests",
        "Spec",
    ];
    stem.starts_with("test_")
        || matches!(stem, "test" | "tests")
        || ENDINGS.iter().any(|ending| stem.ends_with(ending))
        || parts.any(|folder| {
            matches!(
                folder,
                "test" | "tests" | "Tests" | "__tests__" | "spec" | "e2e"
            ) || folder.ends_with(".Tests")
        })
}
