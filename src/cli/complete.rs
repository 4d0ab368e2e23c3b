//! What Tab offers: real run ids, entities and scopes. Nothing here writes to the store or reports an error.

use std::ffi::{OsStr, OsString};

use clap::{Command, CommandFactory, FromArgMatches};
use clap_complete::engine::{
    ArgValueCandidates, ArgValueCompleter, CompletionCandidate, PathCompleter, ValueCompleter,
};

use super::{App, Cli, Globals};
use crate::run::Run;
use crate::space::resolve::{self, Named};
use crate::space::stored;
use crate::store::Store;
use crate::text::{one_line, safe};

const MAX_RUNS: usize = 200;

/// Gives a command's arguments their completions, by their names.
pub fn offer(command: Command) -> Command {
    let has_a_run = command.get_positionals().any(|arg| arg.get_id() == "run");
    command.mut_args(|arg| match (arg.get_id().as_str(), arg.is_positional()) {
        ("run" | "runs" | "a" | "b", true) => arg.add(runs()),
        ("space", true) => arg.add(spaces()),
        ("entity", true) => arg.add(entities()),
        ("path", true) if has_a_run => arg.add(files()),
        ("scope", false) => arg.add(scopes()),
        _ => arg,
    })
}

/// For a `SPACE` argument.
pub fn spaces() -> ArgValueCompleter {
    ArgValueCompleter::new(|typed: &OsStr| names(typed, true))
}

/// For a `RUN` argument.
fn runs() -> ArgValueCompleter {
    ArgValueCompleter::new(|typed: &OsStr| names(typed, false))
}

/// For an `ENTITY` argument, which follows a `SPACE`.
fn entities() -> ArgValueCandidates {
    of_space(
        |run| {
            run.threads()
                .iter()
                .flat_map(|thread| thread.entities())
                .map(|(entity, _)| entity.to_string())
                .collect()
        },
        |revision| revision.entity,
    )
}

/// For a `PATH` argument, which follows a `RUN`.
fn files() -> ArgValueCandidates {
    of_space(
        |run| {
            run.threads()
                .iter()
                .flat_map(|thread| thread.files.keys().cloned())
                .collect()
        },
        |_| String::new(),
    )
}

/// For `--scope`.
fn scopes() -> ArgValueCandidates {
    of_space(
        |run| {
            run.threads()
                .iter()
                .map(|thread| thread.scope.to_string())
                .collect()
        },
        |revision| revision.scope,
    )
}

fn names(typed: &OsStr, with_journals: bool) -> Vec<CompletionCandidate> {
    let described = |name: String, help: &str| {
        CompletionCandidate::new(name).help(Some(safe::line(help).into_owned().into()))
    };
    let mut candidates = vec![described("last".to_owned(), "the newest run")];
    if let Some(store) = Typed::read().store() {
        let text = typed.to_string_lossy();
        let runs = stored::newest_first(&store)
            .flatten()
            .map(|run| run.summary)
            .filter(|run| run.id.starts_with(&*text));
        candidates.extend(
            runs.take(MAX_RUNS)
                .map(|run| described(run.id, &one_line(&run.title.unwrap_or(run.agent), 60))),
        );
        let journals = store
            .journals()
            .into_iter()
            .flatten()
            .filter(|_| with_journals);
        candidates.extend(journals.map(|journal| described(journal.name, "a journal")));
    }
    candidates.retain(|candidate| {
        candidate
            .get_value()
            .as_encoded_bytes()
            .starts_with(typed.as_encoded_bytes())
    });
    if !typed.is_empty() {
        candidates.extend(PathCompleter::file().complete(typed));
    }
    candidates
}

fn of_space(
    in_run: fn(&Run) -> Vec<String>,
    in_journal: fn(crate::store::Revision) -> String,
) -> ArgValueCandidates {
    let names = move || -> Option<indexmap::IndexSet<String>> {
        Some(match Typed::read().space()? {
            Named::Run(archive) => in_run(&Run::of(archive).ok()?).into_iter().collect(),
            Named::Journal { store, name } => store
                .revisions(&name, None)
                .ok()?
                .into_iter()
                .map(in_journal)
                .collect(),
            Named::FabricFile(_) => return None,
        })
    };
    // A name from a trace must not carry controls into the shell's line.
    let is_offered = |name: &String| !name.is_empty() && safe::line(name) == *name;
    ArgValueCandidates::new(move || {
        names()
            .into_iter()
            .flatten()
            .filter(is_offered)
            .map(CompletionCandidate::new)
            .collect()
    })
}

/// What is on the command line so far.
struct Typed {
    globals: Globals,
    /// The command's first argument.
    space: Option<String>,
}

impl Typed {
    fn read() -> Self {
        let mut words: Vec<OsString> = std::env::args_os()
            .skip_while(|word| word != "--")
            .skip(1)
            .collect();
        words.pop_if(|word| word.is_empty());
        let command = Cli::command().ignore_errors(true);
        let matches = command
            .clone()
            .try_get_matches_from(words)
            .unwrap_or_default();
        let space = matches.subcommand().and_then(|(name, matches)| {
            let first = command.find_subcommand(name)?.get_positionals().next()?;
            Some(
                matches
                    .try_get_raw(first.get_id().as_str())
                    .ok()??
                    .next()?
                    .to_string_lossy()
                    .into_owned(),
            )
        });
        let globals = Globals::from_arg_matches(&matches).unwrap_or_default();
        Self { globals, space }
    }

    fn store(self) -> Option<Store> {
        Store::open(&App::new(self.globals).library.store_path().ok()?).ok()
    }

    fn space(mut self) -> Option<Named> {
        let mut name = self
            .space
            .take()
            .filter(|name| name != crate::ingest::STDIN)?;
        if resolve::is_file(&name) {
            return Some(resolve::file(&name, None).ok()?.0);
        }
        let store = self.store()?;
        if let Some(back) = resolve::last_offset(&name) {
            name = resolve::last(&store, back, &std::env::current_dir().ok()?)
                .ok()?
                .0
                .summary
                .id;
        }
        resolve::in_store(&store, &name).ok()?
    }
}
