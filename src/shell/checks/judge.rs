//! How each check of a script came out: by the exit code where that is the check's own, else by the output.

use super::CheckStatus::{Empty, Failed, Passed, Unknown};
use super::case::Case;
use super::report::Report;
use super::signs::Sign;
use super::tally::Tally;
use super::{Check, CheckKind, End, Progress, Suite, arguments, runners};
use crate::model::{Evidence, ToolStatus};
use crate::shell::programs::Role;
use crate::shell::script::{Command, Relay, program_name};
use crate::shell::syntax::Link;
use crate::shell::{Script, complains};
use crate::text::noise;

/// The exit codes of a command that was timed out, interrupted or killed.
const STOPPED: [i64; 5] = [124, 130, 137, 143, 144];
/// A command that could not start prints no more than this.
const COMPLAINT_LINES: usize = 25;

struct Judge<'a> {
    script: &'a Script,
    output: &'a str,
    report: Report,
    cases: Vec<Case>,
    /// `None` if the script has not run to its end.
    end: Option<End>,
}

pub fn judge(
    script: &Script,
    mut checks: Vec<(usize, Check)>,
    cwd: Option<&str>,
    progress: Progress<'_>,
) -> Vec<Check> {
    let names_tests = checks.iter().any(|(_, it)| it.kind == CheckKind::Test);
    let host = test_host(script).filter(|_| !names_tests);
    if checks.is_empty() && host.is_none() {
        return Vec::new();
    }
    let output = noise::unwrap(progress.output);
    let output = once(&output);
    let report = Report::of(output);
    if let Some((at, command)) = host.filter(|_| report.shows_runner()) {
        let reach = arguments::reach_of(Suite::Task(String::new()), &[]);
        checks.push((at, Check::new(CheckKind::Test, command, cwd, reach)));
        checks.sort_by_key(|(at, _)| *at);
    }
    let was_stopped = |end: &End| {
        end.status == ToolStatus::Interrupted
            || end.exit_code.is_some_and(|code| STOPPED.contains(&code))
    };
    let mut end = progress.end.filter(|end| !was_stopped(end));
    // With `2>&1`, Windows PowerShell fails any program that writes to its error stream.
    if let Some(end) = end
        .as_mut()
        .filter(|_| output.contains("NativeCommandError"))
    {
        (end.status, end.exit_code) = (ToolStatus::Unknown, None);
    }
    let case = |(at, check)| {
        let mut view = script.view(at, report.lines);
        view.lacks_end |= !progress.is_whole || end.is_none();
        view.hides_failure |= progress
            .end
            .is_some_and(|it| it.status == ToolStatus::Unknown);
        Case {
            check,
            first: at,
            last: at,
            view,
            shows_in_exit: script.success_shows_in_exit(at),
            spoke: false,
        }
    };
    let cases = checks.into_iter().map(case).collect();
    let mut judge = Judge {
        script,
        output,
        report,
        cases,
        end,
    };
    judge.read_tests();
    judge.read_verdicts();
    judge.follow_success();
    judge.drop_unstarted();
    judge.read_complaints();
    judge.follow_failure();
    judge.read_silence();
    judge.finish()
}

/// The command that ran whatever tests the output shows, unless another may have printed them from a log.
fn test_host(script: &Script) -> Option<(usize, &Command)> {
    let all = script.commands.iter().zip(&script.roles).enumerate();
    let sources = all.filter(|(_, (command, _))| command.before != Link::Pipe);
    let mut host = None;
    for (at, (command, role)) in sources {
        let is_quiet =
            command.redirects.output.is_some() || matches!(command.program(), "source" | ".");
        match role {
            Role::Unknown if runners::runs_project_code(command) && !is_quiet => {
                host = Some((at, command))
            }
            Role::Unknown | Role::Read | Role::Search | Role::Fetch
                if !is_quiet && command.program() != "git" =>
            {
                return None;
            }
            _ => {}
        }
    }
    host
}

/// Most tools that are told to be quiet still print their errors.
fn is_mute(command: &Command) -> bool {
    matches!(command.program(), "black" | "isort") && command.has(&["--quiet", "-q"])
}

/// Some versions of Claude Code give a failed command's output twice.
fn once(output: &str) -> &str {
    let halves = output.trim().split_at_checked(output.trim().len() / 2);
    let twice = halves.filter(|(first, second)| {
        first.ends_with('\n') && second.starts_with('\n') && first.trim() == second.trim()
    });
    twice.map_or(output, |(first, _)| first)
}

impl Judge<'_> {
    fn exited_well(&self) -> Option<bool> {
        let end = self.end?;
        crate::shell::exited_well(end.exit_code, end.status)
    }

    /// Whether the command at this place has the word as its program, its task or the start of either.
    fn is_named(&self, at: usize, name: &str) -> bool {
        let words = self
            .script
            .commands
            .get(at)
            .into_iter()
            .flat_map(|it| &it.words);
        let mut words = words.take(5).map(|word| program_name(&word.text));
        let name = program_name(name);
        // `gradlew` is Gradle, and the task `lint:go` is part of `lint`.
        let is_it = |word: &str| {
            word == name
                || word.strip_suffix('w') == Some(name)
                || name.split(':').next() == Some(word)
        };
        !name.is_empty() && words.any(is_it)
    }

    /// Gives each run of tests its own summary if each has one, and otherwise makes one check of them all.
    fn read_tests(&mut self) {
        let report = &self.report;
        let tests = self.cases.iter().filter(|case| case.is_test()).count();
        if tests > 1 && tests == report.summaries().len() {
            let tests = self.cases.iter_mut().filter(|case| case.is_test());
            for (case, summary) in tests.zip(report.summaries()) {
                case.read_tests(report, Some(summary), |sign| sign == Sign::Summary);
            }
            if !report.has(Sign::TestsFailed)
                || self.cases.iter().any(|it| it.check.status == Failed)
            {
                return;
            }
        }
        let Some(place) = self.cases.iter().position(Case::is_test) else {
            return;
        };
        let others = Vec::from_iter(self.cases.extract_if(place + 1.., |case| case.is_test()));
        let Some(case) = self.cases.get_mut(place) else {
            return;
        };
        for other in others {
            case.check.absorb(other.check);
            case.last = other.last;
            case.shows_in_exit &= other.shows_in_exit;
        }
        case.read_tests(report, report.summaries().reduce(Tally::plus), |sign| {
            report.has(sign)
        });
    }

    /// Gives what compilers and linters conclude to the checks that ran them. A fault outweighs a clean part.
    fn read_verdicts(&mut self) {
        let verdicts = self
            .report
            .signs
            .iter()
            .filter_map(|(sign, name)| match sign {
                Sign::Clean(kind, _) => Some((Passed, *kind, name.clone())),
                Sign::Faulty(kind, _) => Some((Failed, *kind, name.clone())),
                _ => None,
            });
        let mut verdicts = Vec::from_iter(verdicts);
        verdicts.sort_by_key(|(status, ..)| *status);
        let exited_well = self.exited_well() == Some(true);
        for (status, kind, name) in verdicts {
            // `cargo test` finishes a build before it runs anything; Gradle and Maven speak last.
            let speaks_for_tests = status == Failed || matches!(&*name, "gradle" | "mvn");
            let may_take = |case: &Case| match status {
                Failed => !(exited_well && case.shows_in_exit),
                _ => case.is_open() && (speaks_for_tests || !case.is_test()),
            };
            let is_task = |case: &Case| matches!(case.check.reach.suite, Suite::Task(_));
            let rank = |case: &Case| {
                let is_named = self.is_named(case.first, &name);
                let may_be_its = is_named || name.is_empty() || is_task(case);
                let fits = may_be_its && (is_named || case.check.kind == kind || case.is_open());
                // Cargo gives one verdict each time that it is run.
                let rank = (
                    !is_named,
                    name == "cargo" && !case.is_open(),
                    case.is_test(),
                    case.check.kind != kind,
                    !case.is_open(),
                );
                (fits && may_take(case)).then_some(rank)
            };
            let ranked = self
                .cases
                .iter()
                .enumerate()
                .filter_map(|(at, case)| Some((rank(case)?, at)));
            let is_explained = self
                .cases
                .iter()
                .any(|it| it.is_test() && it.check.status == Failed)
                && matches!(&*name, "gradle" | "mvn");
            if let Some(case) = ranked
                .min()
                .filter(|_| !is_explained)
                .and_then(|(_, at)| self.cases.get_mut(at))
            {
                case.hear(status);
            }
        }
    }

    /// A check passed if the exit code says so, or if something ran that only its success lets run.
    fn follow_success(&mut self) {
        let exit = self.end.filter(|_| self.exited_well() == Some(true));
        let spoken = Vec::from_iter(
            self.cases
                .iter()
                .map(|case| case.spoke.then_some(case.first)),
        );
        for (place, case) in self.cases.iter_mut().enumerate() {
            let is_direct = self
                .script
                .commands
                .get(case.last)
                .is_some_and(|it| it.relay != Relay::Altered);
            let echoed = self
                .script
                .echoed_success(case.last, self.output)
                .filter(|_| case.first == case.last);
            let mut later = spoken.iter().skip(place + 1).flatten();
            match (exit.filter(|_| case.shows_in_exit), case.check.status) {
                (_, Empty) => {}
                // Some harnesses call any command that ran a success.
                (Some(end), Failed) if end.exit_code.is_none() || !is_direct => {}
                (Some(end), _) => case.settle(Passed, end.evidence),
                _ if echoed.is_some() => {
                    case.hear(if echoed == Some(true) { Passed } else { Failed })
                }
                (None, Unknown) if later.any(|at| self.script.guards(case.last, *at)) => {
                    case.hear(Passed)
                }
                _ => {}
            }
        }
    }

    /// Forgets the silent checks that can run only after this command has succeeded.
    fn drop_after(&mut self, at: usize) {
        let script = self.script;
        self.cases.retain(|case| {
            !(case.is_open() && !case.spoke && at < case.first && script.guards(at, case.first))
        });
    }

    /// Forgets the checks whose program, task or folder was not there, and those that they kept from running.
    fn drop_unstarted(&mut self) {
        let script = self.script;
        let has_no_folder = |command: &Command| {
            let is_complaint = |line: &str| {
                line.starts_with("cd:") || line.contains(":cd:") || line.contains(" cd: ")
            };
            command.program() == "cd" && self.output.lines().take(3).any(is_complaint)
        };
        let is_refused = |command: &Command| {
            command.program() == "git"
                && self.exited_well() == Some(false)
                && complains(self.output, command)
        };
        let mut stops = Vec::from_iter(
            script
                .commands
                .iter()
                .position(|it| has_no_folder(it) || is_refused(it)),
        );
        let is_short = self.report.lines <= COMPLAINT_LINES;
        for (_, name) in self
            .report
            .signs
            .iter()
            .filter(|(sign, _)| *sign == Sign::NotStarted && is_short)
        {
            let named = (0..script.commands.len()).find(|at| self.is_named(*at, name));
            let silent = self.cases.iter().find(|case| case.is_open() && !case.spoke);
            stops.extend(named.or(silent.map(|case| case.first)));
        }
        for at in stops {
            self.cases
                .retain(|case| case.first != at || case.spoke || !case.is_open());
            self.drop_after(at);
        }
    }

    /// Finds whose are the failed tasks and error messages that no failed check accounts for.
    fn read_complaints(&mut self) {
        let script = self.script;
        let is_other_program = |at: usize| {
            script.roles.get(at) == Some(&Role::Unknown)
                && !self.cases.iter().any(|case| case.first == at)
        };
        let last_other = (0..script.commands.len()).rfind(|at| is_other_program(*at));
        let mut complaints = self.report.signs.clone();
        complaints.retain(|(sign, _)| {
            matches!(sign, Sign::TaskFailed | Sign::Diagnostic | Sign::Trouble)
        });
        complaints.sort_by_key(|(sign, name)| {
            (
                *sign != Sign::TaskFailed,
                name.is_empty(),
                *sign == Sign::Trouble,
            )
        });
        let mut is_explained = false;
        for (sign, name) in complaints {
            is_explained |= self
                .cases
                .iter()
                .any(|case| matches!(case.check.status, Failed | Empty));
            let named =
                Vec::from_iter((0..script.commands.len()).filter(|at| self.is_named(*at, &name)));
            let may_be_blamed = |case: &&mut Case| match sign {
                _ if case.check.evidence != Evidence::Inferred || case.check.status == Empty => {
                    false
                }
                _ if !named.is_empty() => named.contains(&case.first),
                _ if is_explained => false,
                Sign::TaskFailed => last_other.is_none_or(|at| at < case.first),
                // Tests that pass print errors too.
                _ if case.is_test() && (case.spoke || case.view.lacks_end) => false,
                Sign::Diagnostic => case.is_open(),
                _ => {
                    case.is_open()
                        && last_other.is_none_or(|at| at < case.first)
                        && !(case.is_test() && case.view.is_sifted)
                }
            };
            let suspects = self.cases.iter_mut().filter(may_be_blamed);
            match (
                suspects.min_by_key(|case| (case.check.status != Failed, !case.is_open())),
                named.first(),
            ) {
                (Some(case), _) => case.hear(Failed),
                (None, Some(at)) => {
                    is_explained = true;
                    self.drop_after(*at);
                }
                (None, None) => {}
            }
        }
    }

    /// Lays a failing exit code on the check that gave it, and forgets what a failure kept from running.
    fn follow_failure(&mut self) {
        let script = self.script;
        if let Some(end) = self.end.filter(|_| self.exited_well() == Some(false)) {
            let mut chain = Vec::from_iter(self.cases.iter_mut().filter(|case| case.shows_in_exit));
            let ends_script = |case: &Case| script.pipeline(case.last).end == script.commands.len();
            let is_closed = chain.last().is_some_and(|case| ends_script(case));
            let is_explained = chain
                .iter()
                .any(|case| matches!(case.check.status, Failed | Empty));
            let open = chain.iter().filter(|case| case.is_open()).count();
            let has_open_tests = chain.iter().any(|case| case.is_open() && case.is_test());
            let blamed = match open {
                _ if is_explained => chain
                    .last_mut()
                    .filter(|case| is_closed && case.check.status == Failed),
                0 => chain.last_mut().filter(|_| is_closed),
                1 if is_closed || has_open_tests => chain.iter_mut().find(|case| case.is_open()),
                _ if is_closed && !has_open_tests => chain.iter_mut().find(|case| case.is_open()),
                _ => None,
            };
            match blamed {
                Some(case) if ends_script(case) => case.settle(Failed, end.evidence),
                Some(case) => case.settle(Failed, Evidence::Inferred),
                // One of them failed, so their silence says nothing.
                None if is_closed => chain
                    .iter_mut()
                    .for_each(|case| case.view.hides_failure = true),
                None => {}
            }
        }
        let failed = self.cases.iter().filter(|case| case.check.status == Failed);
        for at in Vec::from_iter(failed.map(|case| case.last)) {
            self.drop_after(at);
        }
        // So does the failure of one task among several of a command.
        self.cases.dedup_by(|later, earlier| {
            later.first == earlier.first && earlier.check.status == Failed && later.is_open()
        });
    }

    /// A compiler or linter that ran to its end without a complaint passed.
    fn read_silence(&mut self) {
        let is_complaint = |(sign, _): &(Sign, String)| {
            matches!(
                sign,
                Sign::Faulty(..)
                    | Sign::TaskFailed
                    | Sign::NotStarted
                    | Sign::Diagnostic
                    | Sign::Trouble
            )
        };
        let tests_failed = self
            .cases
            .iter()
            .any(|case| case.is_test() && case.check.status == Failed);
        let mut complaints = self.report.signs.iter().filter(|sign| is_complaint(sign));
        if complaints.any(|(sign, _)| !(tests_failed && *sign == Sign::Trouble)) {
            return;
        }
        let has_failed = self.exited_well() == Some(false);
        for case in self
            .cases
            .iter_mut()
            .filter(|case| case.is_open() && !case.is_test())
        {
            let was_silent = self.script.commands.get(case.first).is_some_and(|it| {
                it.before != Link::Or && !is_mute(it) && !(has_failed && complains(self.output, it))
            });
            if was_silent && !case.view.lacks_end && !case.view.hides_failure {
                case.settle(Passed, Evidence::Inferred);
            }
        }
    }

    fn finish(self) -> Vec<Check> {
        let last_to_speak = self.cases.iter().rposition(|case| case.spoke);
        let finish = |(place, mut case): (usize, Case)| {
            // What it has printed so far may not be all.
            if self.end.is_none() && Some(place) == last_to_speak && case.check.status != Failed {
                case.settle(Unknown, Evidence::Inferred);
            }
            if case.check.status == Passed {
                case.check.failures.clear();
            }
            case.check
        };
        self.cases.into_iter().enumerate().map(finish).collect()
    }
}
