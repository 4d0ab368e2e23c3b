//! What a `SPACE` or `RUN` on the command line names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::stored::{self, Listed};
use crate::fabric::SpaceFile;
use crate::formats::Format;
use crate::index::{Filter, Summary};
use crate::ingest::{self, Options, Report, STDIN};
use crate::model::{Error, path};
use crate::records::Archive;
use crate::store::{CATALOG, RunRow, Store};
use crate::text;

const MAX_CANDIDATES: usize = 10;

/// What a name turned out to be.
pub enum Named {
    /// Its records are not folded yet, as some questions need only a few of them.
    Run(Arc<Archive>),
    Journal {
        store: Store,
        name: String,
    },
    FabricFile(PathBuf),
}

/// Whether a name is `-` or an existing file, and so is read without touching the store.
pub fn is_file(name: &str) -> bool {
    name == STDIN
        || Path::new(name)
            .metadata()
            .is_ok_and(|metadata| !metadata.is_dir())
}

/// How far back `last` or `last~N` counts; `None` for any other name.
pub fn last_offset(name: &str) -> Option<usize> {
    match name.strip_prefix("last")? {
        "" => Some(0),
        rest => rest.strip_prefix('~')?.parse().ok(),
    }
}

/// A journal's name must not be mistaken for a run's or a file's.
pub fn check_journal_name(name: &str) -> Result<()> {
    if name == CATALOG {
        bail!("`{CATALOG}` is the store's own journal; choose another name");
    }
    if name == STDIN || last_offset(name).is_some() || name.chars().all(|c| c.is_ascii_hexdigit()) {
        bail!(
            "`{name}` cannot name a journal, as it could name a run; choose a name that is not `last`, `-` or all hex digits"
        );
    }
    Ok(())
}

/// Reads a file, or folders, into a store of their own.
pub fn read_alone(names: &[PathBuf], format: Option<&'static Format>) -> Result<(Store, Report)> {
    let store = Store::temporary()?;
    let report = ingest::load_paths(
        &store,
        names,
        Options {
            format,
            interim: true,
            records_only: true,
            ..Options::default()
        },
    )?;
    if let Some(failure) = report.failed.first() {
        bail!("cannot read {}: {}", shown(&failure.path), failure.reason);
    }
    Ok((store, report))
}

/// A source's name in a message.
pub fn shown(name: &str) -> &str {
    if name == STDIN {
        "standard input"
    } else {
        name
    }
}

/// The one run in a trace file, or the file as a Fabric space.
pub fn file(name: &str, format: Option<&'static Format>) -> Result<(Named, Report)> {
    if Path::new(name).is_file() && SpaceFile::recognises(Path::new(name)) {
        return Ok((Named::FabricFile(name.into()), Report::default()));
    }
    let (store, report) = read_alone(&[name.into()], format)?;
    match store.runs()?.as_slice() {
        [] => bail!("{} holds no run", shown(name)),
        [only] => Ok((run(&store, only.clone())?, report)),
        several => {
            // They are listed by their summaries.
            ingest::Loader::new(&store, Options::default())?.finish()?;
            bail!(
                "{} holds {} runs; `{}` it and name one of them:{}",
                shown(name),
                several.len(),
                text::pasteable("agentdbg load", &[name], &[]),
                candidates(&store, several)?
            )
        }
    }
}

/// The run that is `back` places from the newest: among those of the repository around `here` if it has
/// any, which is then returned too.
pub fn last(store: &Store, back: usize, here: &Path) -> Result<(Listed, Option<PathBuf>)> {
    let repository = here.ancestors().find(|folder| folder.join(".git").exists());
    let root = repository.map(|root| path::resolve(None, &root.to_string_lossy()));
    let newest = |cwd| -> Result<Vec<Listed>> {
        let filter = Filter {
            cwd,
            ..Filter::default()
        };
        filter.runs(store).take(back.saturating_add(1)).collect()
    };
    let (runs, repository) = match newest(root)? {
        none if none.is_empty() => (newest(None)?, None),
        inside => (inside, repository),
    };
    let count = runs.len();
    let chosen = runs.into_iter().nth(back).with_context(|| {
        let holder = repository.map_or("the store".into(), Path::to_string_lossy);
        match count {
            0 => Error::not_found("the store has no runs yet").hint("run `agentdbg load` first"),
            _ => Error::not_found(format!(
                "there is no last~{back}: {holder} has {}",
                text::plural(count, "run")
            )),
        }
    })?;
    Ok((chosen, repository.map(Path::to_owned)))
}

/// A journal by its name, or a run by its id, its native id, or the start of either.
pub fn in_store(store: &Store, name: &str) -> Result<Option<Named>> {
    if let Some(row) = store.run(name)? {
        return run(store, row).map(Some);
    }
    if name == CATALOG || store.journal_head(name)? > 0 {
        return Ok(Some(Named::Journal {
            store: store.clone(),
            name: name.to_owned(),
        }));
    }
    let mut rows = store.runs_with_native_id(name)?;
    if rows.is_empty() && !name.is_empty() {
        rows = store.runs_with_prefix(name)?;
    }
    if rows.len() > 1 {
        keep_the_counted_view(store, &mut rows)?;
    }
    match rows.as_slice() {
        [] => Ok(None),
        [only] => run(store, only.clone()).map(Some),
        several => bail!(
            Error::ambiguous(format!("`{name}` could be any of {} runs", several.len())).hint(
                format!("give more of the id:{}", candidates(store, several)?)
            )
        ),
    }
}

/// The error for a name that is nothing, with what it might have been.
pub fn unknown(store: &Store, name: &str) -> Result<Error> {
    if Path::new(name).is_dir() {
        let load = text::pasteable("agentdbg load", &[name], &[]);
        return Ok(Error::invalid(format!("{name} is a folder"))
            .hint(format!("`{load}` it and name one of its runs")));
    }
    if name.contains(['/', '\\']) || Path::new(name).extension().is_some() {
        return Ok(Error::not_found(format!("there is no file {name}")));
    }
    let recent = stored::newest_first(store)
        .take(5)
        .collect::<Result<Vec<_>>>()?;
    let journals: Vec<String> = store
        .journals()?
        .into_iter()
        .map(|journal| journal.name)
        .collect();
    let mut hint = match recent[..] {
        [] => "the store has no runs yet, so try `agentdbg load`".to_owned(),
        _ => "the newest runs are:".to_owned(),
    };
    hint.extend(recent.iter().map(|listed| candidate(&listed.summary)));
    if !journals.is_empty() {
        hint += &format!("\njournals: {}", journals.join(", "));
    }
    let message = format!("no run, journal, file or Fabric space is called `{name}`");
    Ok(Error::not_found(message).hint(hint))
}

pub fn run(store: &Store, row: RunRow) -> Result<Named> {
    Ok(Named::Run(Arc::new(Archive::open(store, row)?)))
}

/// Where all the runs are views of one conversation, leaves the one that `stats` counts.
fn keep_the_counted_view(store: &Store, rows: &mut Vec<RunRow>) -> Result<()> {
    let listed = rows
        .iter()
        .filter_map(|row| Listed::of(store, row).transpose())
        .collect::<Result<Vec<_>>>()?;
    let Some(best) = listed
        .iter()
        .min_by_key(|listed| listed.summary.view_rank())
        .map(|best| &best.summary)
    else {
        return Ok(());
    };
    if best.native_id.is_some()
        && listed.iter().all(|other| {
            other.summary.native_id == best.native_id && other.summary.agent == best.agent
        })
    {
        rows.retain(|row| row.format == best.format);
    }
    Ok(())
}

fn candidates(store: &Store, rows: &[RunRow]) -> Result<String> {
    let mut lines = String::new();
    for row in rows.iter().take(MAX_CANDIDATES) {
        lines.extend(Listed::of(store, row)?.map(|listed| candidate(&listed.summary)));
    }
    lines.extend(
        (rows.len() > MAX_CANDIDATES)
            .then(|| format!("\n  and {} more", rows.len() - MAX_CANDIDATES)),
    );
    Ok(lines)
}

fn candidate(summary: &Summary) -> String {
    let title = text::one_line(summary.title.as_deref().unwrap_or("(no title)"), 60);
    format!("\n  {}  {}  {title}", summary.id, summary.format)
}
