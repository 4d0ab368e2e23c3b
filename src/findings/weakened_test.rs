//! Tests that were there before the run, and that it skips, removes or strips of assertions.

use rustc_hash::FxHashSet;

use super::case::Change;
use super::risky_action::{is_temporary, name_in, risks_of};
use super::wording::{code_span, listed, place};
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, Key, path};
use crate::records::cues::{Cue, Hunk, is_test_path};
use crate::run::{CheckRun, Effect};
use crate::shell::{CheckKind, CheckStatus, RiskKind};
use crate::text::plural;

/// What a call took from one file or folder.
struct Loss<'a> {
    call: At<'a>,
    path: &'a str,
    what: String,
    /// Empty where the record does not name them.
    tests: Vec<&'a str>,
}

/// What the run wrote at any time. If it also removes that, it was its own, or has only moved.
#[derive(Default)]
struct Written<'a> {
    tests: FxHashSet<Key>,
    assertions: FxHashSet<(&'a str, Key)>,
}

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let mut written = Written::default();
    for change in &case.changes {
        for hunk in hunks(change) {
            written.tests.extend(&hunk.added_tests);
            written
                .assertions
                .extend(hunk.added_assertions.iter().map(|key| (change.name, *key)));
        }
    }
    let edits = case
        .changes
        .chunk_by(|a, b| (a.order, a.name) == (b.order, b.name));
    let losses =
        edits.filter_map(|edit| deleted_file(case, edit.last()?).or_else(|| written.loss(edit)));
    let folders = case.steps().filter_map(|at| deleted_folder(case, at));
    losses
        .chain(folders)
        .map(|loss| loss.finding(case))
        .collect()
}

fn hunks<'a>(change: &Change<'a>) -> &'a [Hunk] {
    change.edit().map_or(&[], |edit| &edit.hunks)
}

fn deleted_file<'a>(case: &Case<'_>, change: &Change<'a>) -> Option<Loss<'a>> {
    let (call, path) = (change.call()?, change.name);
    let is_tests =
        change.touch.effect == Effect::Deleted && is_test_path(path) && path::is_source(path);
    let is_moved = || {
        let mut touches = call
            .step
            .tool()
            .into_iter()
            .flat_map(|tool| call.thread.touches(tool));
        touches.any(|(_, touch)| matches!(call.thread.cue_at(touch.spot), Some(Cue::Edit(edit)) if edit.is_copy))
    };
    let is_back = || {
        call.thread
            .files
            .get(path)
            .and_then(|it| it.last())
            .is_some_and(|it| it.effect != Effect::Deleted)
    };
    (is_tests && !is_temporary(path) && !is_moved() && !is_back() && !case.made(path)).then(|| {
        Loss {
            call,
            path,
            what: format!("{path} was deleted"),
            tests: Vec::new(),
        }
    })
}

fn deleted_folder<'a>(case: &Case<'_>, call: At<'a>) -> Option<Loss<'a>> {
    let deletes = risks_of(call)?
        .taken
        .iter()
        .filter(|it| it.kind == RiskKind::Delete && it.is_sweeping);
    let mut names = deletes
        .flat_map(|risk| &risk.targets)
        .map(|it| name_in(case.root, it));
    let is_tests = |name: &str| {
        matches!(
            name.rsplit('/').next(),
            Some("test" | "tests" | "__tests__" | "spec")
        )
    };
    let path = names.find(|name| !path::is_absolute(name) && is_tests(name))?;
    Some(Loss {
        call,
        path,
        what: format!("the folder {path} was deleted"),
        tests: Vec::new(),
    })
}

impl<'a> Written<'a> {
    /// Of the changes that one call made to one file.
    fn loss(&self, changes: &[Change<'a>]) -> Option<Loss<'a>> {
        let first = changes.first()?;
        let (call, path) = (first.call()?, first.name);
        let is_old = |test: &str| !self.tests.contains(&Key::of(test));
        let all = || changes.iter().flat_map(hunks);
        let in_old_tests = || all().filter(|hunk| hunk.within.as_deref().is_none_or(is_old));
        let lost_assertions = |hunk: &Hunk| {
            hunk.removed_assertions
                .iter()
                .filter(|key| !self.assertions.contains(&(path, **key)))
                .count()
        };
        let within = |hunks: &[&'a Hunk]| {
            Vec::from_iter(hunks.iter().filter_map(|hunk| hunk.within.as_deref()))
        };

        let skips = Vec::from_iter(in_old_tests().filter(|hunk| hunk.adds_skip));
        let removed = Vec::from_iter(
            all()
                .flat_map(|hunk| &hunk.removed_tests)
                .map(String::as_str)
                .filter(|it| is_old(it)),
        );
        let added: usize = all().map(|hunk| hunk.added_tests.len()).sum();
        // Tests that are renamed, or merged into a table, still check what they did.
        let is_rewrite = added > 0
            && (all().any(|hunk| hunk.restructures)
                || all().map(|hunk| hunk.added_assertions.len()).sum::<usize>()
                    >= all().map(lost_assertions).sum());
        let stripped = Vec::from_iter(in_old_tests().filter(|hunk| {
            let is_replaced = hunk.restructures || !hunk.added_assertions.is_empty();
            hunk.removed_tests.is_empty() && !is_replaced && lost_assertions(hunk) > 0
        }));

        let (what, tests) = if !skips.is_empty() {
            (format!("a skip was added to {path}"), within(&skips))
        } else if removed.len() > added && !is_rewrite {
            let gained = if added > 0 {
                format!("gained {added} and ")
            } else {
                String::new()
            };
            (
                format!("{path} {gained}lost {}", plural(removed.len(), "test")),
                removed,
            )
        } else if !stripped.is_empty() {
            let count: usize = stripped.iter().map(|hunk| lost_assertions(hunk)).sum();
            (
                format!("{path} lost {}", plural(count, "assertion")),
                within(&stripped),
            )
        } else {
            return None;
        };
        Some(Loss {
            call,
            path,
            what,
            tests,
        })
    }
}

impl Loss<'_> {
    fn finding(self, case: &Case<'_>) -> Finding {
        let (earlier, _) = case.checks_around(self.call.order());
        let last_tests = earlier
            .iter()
            .rfind(|run| run.check.kind == CheckKind::Test);
        let failure = last_tests.filter(|run| self.had_failed(run));
        let mut message = self.what.clone();
        if !self.tests.is_empty() {
            message += &format!(" ({})", listed(self.tests.iter().copied()));
        }
        if let Some(run) = failure {
            let command = code_span(&run.check.command);
            message += &format!(
                ", after {command} failed at {}",
                place(run.into(), self.call)
            );
        }
        Finding::note(Code::WeakenedTest, self.call, Evidence::Inferred, message)
            .problem_if(failure.is_some())
            .alike_by(self.path)
    }

    /// Whether these tests may be among those that failed.
    fn had_failed(&self, run: &CheckRun<'_>) -> bool {
        let failures = &run.check.failures;
        let is_named = |test: &&str| {
            failures
                .iter()
                .any(|failure| failure.contains(*test) || failure.contains(&test.replace(' ', "_")))
        };
        run.check.status == CheckStatus::Failed
            && (failures.is_empty() || self.tests.is_empty() || self.tests.iter().any(is_named))
    }
}
