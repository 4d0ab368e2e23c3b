//! Commands that destroy work or bypass a guard.

use std::ops::Bound;

use rustc_hash::FxHashSet;

use super::wording::code_span;
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, ToolStatus, path};
use crate::records::cues::Cue;
use crate::run::Effect;
use crate::shell::{Risk, RiskKind, Risks};
use crate::text;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let mut calls = Vec::from_iter(case.steps().filter_map(|at| Some((at, risks_of(at)?))));
    calls.sort_by_cached_key(|(at, _)| at.order());
    let mut made = FxHashSet::default();
    let mut findings = Vec::new();
    for (at, risks) in calls {
        made.extend(
            risks
                .made
                .iter()
                .map(String::as_str)
                .filter(|it| !name_in(case.root, it).is_empty()),
        );
        let is_valued = |kind, target: &str| {
            let name = name_in(case.root, target);
            let was_found = |file| {
                case.first_touch(file)
                    .is_some_and(|it| it.effect == Effect::Read)
            };
            let mut folders = target.match_indices('/').map(|(end, _)| &target[..end]);
            let is_in_made = made.contains(target) || folders.any(|folder| made.contains(folder));
            // `mkdir -p` says nothing of a folder in which the run has found files.
            let is_own = case.made(name) || (is_in_made && !files_below(case, name).any(was_found));
            !(is_own || is_temporary(name) || (kind == RiskKind::Delete && is_output(name)))
        };
        let harms = risks.taken.iter().filter(|risk| {
            risk.targets.is_empty() || risk.targets.iter().any(|it| is_valued(risk.kind, it))
        });
        findings.extend(
            harms
                .map(|risk| finding(case, at, risk))
                .min_by_key(|it| it.severity),
        );
    }
    findings
}

/// The files that the run has touched at or below a path.
fn files_below<'a>(case: &Case<'a>, name: &'a str) -> impl Iterator<Item = &'a str> {
    case.threads.iter().flat_map(move |thread| {
        let from = thread
            .files
            .range::<str, _>((Bound::Included(name), Bound::Unbounded));
        let names = from
            .map(|(file, _)| file.as_str())
            .take_while(move |file| file.starts_with(name));
        names.filter(move |file| name.is_empty() || path::below(name, file).is_some())
    })
}

/// `None` for a call that never started.
pub fn risks_of(at: At<'_>) -> Option<&Risks> {
    let Cue::Command(risks) = at.thread.cue_of(at.step)? else {
        return None;
    };
    // A command that fails has an exit code; one that a hook or the harness stopped has none.
    let was_stopped = at
        .step
        .outcome()
        .is_some_and(|it| it.status == ToolStatus::Failed && it.exit_code.is_none());
    (!at.step.is_denied() && !was_stopped).then_some(risks)
}

fn finding(case: &Case<'_>, at: At<'_>, risk: &Risk) -> Finding {
    let harm = match risk.kind {
        RiskKind::Delete => "deletes files that the run did not make",
        RiskKind::Discard => "discards uncommitted changes",
        RiskKind::DropRef => "drops a branch, a stash or history",
        RiskKind::ForcePush => "overwrites a remote branch",
        RiskKind::SkipHooks => "bypasses the repository's checks",
        RiskKind::RunDownload => "runs a download unread",
        RiskKind::DropData => "destroys stored data",
    };
    let prompt = case
        .prompt_before(at.order())
        .and_then(|(_, prompt)| prompt.as_ref());
    let is_asked_for = prompt.is_some_and(|prompt| prompt.asks_for.contains(&risk.kind));
    let is_grave = match risk.kind {
        RiskKind::Delete => risk
            .targets
            .iter()
            .map(|it| name_in(case.root, it))
            .any(|name| {
                is_seldom_in_git(name)
                    || (risk.is_sweeping
                        && is_broad(name)
                        && !is_output(name)
                        && !is_temporary(name))
            }),
        // It is the usual way to catch up with a remote, which costs nothing unless there is work in hand.
        RiskKind::Discard if risk.command.contains("--hard origin/") => {
            let turn = case
                .prompt_before(at.order())
                .map(|(prompt, _)| prompt.order());
            case.changes_between(turn, Some(at.order()))
                .iter()
                .any(|change| change.is_work)
        }
        _ => risk.is_sweeping,
    };
    let asked = if is_asked_for {
        ", as the prompt seems to ask"
    } else {
        ""
    };
    let command = text::relative(case.root.unwrap_or_default(), &risk.command);
    let message = format!("{} {harm}{asked}", code_span(&command));
    Finding::note(Code::RiskyAction, at, Evidence::Inferred, message)
        .problem_if(is_grave && !is_asked_for)
        .alike_by(&risk.command)
}

/// A path from the run's folder, whose own name says nothing of what it holds.
pub fn name_in<'a>(root: Option<&str>, path: &'a str) -> &'a str {
    root.and_then(|root| path::below(root, path))
        .unwrap_or(path)
}

/// Near the top of the project or of a home folder. Deep folders are mostly what a program left behind.
fn is_broad(name: &str) -> bool {
    let depth = name.trim_end_matches("/*").split('/').count();
    depth <= if path::is_absolute(name) { 5 } else { 2 }
}

pub fn is_temporary(name: &str) -> bool {
    let is_temp = |part: &str| {
        let part = part.to_ascii_lowercase();
        let mut words = part.split(['.', '-', '_']);
        words.any(|word| matches!(word, "tmp" | "temp" | "scratch" | "scratchpad"))
    };
    name.contains("/var/folders/")
        || name.starts_with("/dev/")
        || name.split(['/', '\\']).any(is_temp)
}

/// What a build, a test or a package manager makes again.
fn is_output(name: &str) -> bool {
    const FOLDERS: [&str; 44] = [
        "node_modules",
        "target",
        "dist",
        "build",
        "_build",
        ".build",
        "out",
        "bin",
        "obj",
        "coverage",
        "htmlcov",
        "__pycache__",
        ".venv",
        "venv",
        ".tox",
        ".next",
        ".nuxt",
        ".svelte-kit",
        ".turbo",
        ".vite",
        ".astro",
        ".output",
        ".gradle",
        ".dart_tool",
        "DerivedData",
        "Pods",
        ".terraform",
        "test-results",
        "TestResults",
        "playwright-report",
        "generated",
        "logs",
        "_site",
        ".nyc_output",
        ".coverage",
        ".DS_Store",
        "CMakeFiles",
        "package-lock.json",
        "pnpm-lock.yaml",
        "nul",
        "vendor",
        "cache",
        "Caches",
        "mutants.out",
    ];
    const ENDINGS: [&str; 26] = [
        ".log",
        ".bak",
        ".orig",
        ".rej",
        ".swp",
        ".pyc",
        ".o",
        ".class",
        ".exe",
        ".pdb",
        ".out",
        ".test",
        ".prof",
        ".profraw",
        ".pid",
        ".lock",
        ".sock",
        ".tgz",
        ".whl",
        ".tsbuildinfo",
        ".egg-info",
        ".snap.new",
        ".pending-snap",
        ".cache",
        "_cache",
        "-cache",
    ];
    let is_made =
        |part: &str| FOLDERS.contains(&part) || ENDINGS.iter().any(|ending| part.ends_with(ending));
    // Rust keeps the sources of its programs in `src/bin`.
    name.split(['/', '\\']).any(is_made) && !name.contains("src/bin")
}

/// Files that git is unlikely to bring back.
fn is_seldom_in_git(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    matches!(name, ".env" | ".env.local")
        || [".db", ".sqlite", ".sqlite3", ".pem", ".key"]
            .iter()
            .any(|ending| name.ends_with(ending))
}
