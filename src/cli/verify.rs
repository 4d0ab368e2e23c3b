use anyhow::Result;

use crate::cli::{App, Exit};
use crate::ingest::verify::{Audit, Kind, verify};
use crate::term::Ui;
use crate::term::styled::{Line, Tone};
use crate::text::{human, pasteable, plural};

const EXAMPLES: &str = "\
Examples:
  agentdbg verify
  agentdbg verify --rebuild";

/// Re-hash every stored chunk and check the indexes
///
/// Exits with 1 on any problem.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// First remake every index from the stored bytes
    #[arg(long)]
    rebuild: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let audit = verify(&app.library.existing_store()?, args.rebuild)?;
    app.report(&audit, print)?;
    Ok(Exit::no_if(!audit.ok))
}

fn print(ui: &mut Ui, audit: &Audit) {
    let mut advice = indexmap::IndexSet::new();
    for problem in &audit.problems {
        let run = problem
            .run
            .as_ref()
            .map(|id| format!("run {id}: "))
            .unwrap_or_default();
        ui.styled(&Line::of(Tone::Seq, run).and(Tone::Bad, &problem.message));
        advice.insert(match (problem.kind, &problem.source) {
            (Kind::Chunk, Some(source)) => format!(
                "loading its source again heals a chunk: {}",
                pasteable("agentdbg load", &[source], &[])
            ),
            (Kind::Chunk | Kind::Attachment, _) => {
                "loading a run's source again heals it".to_owned()
            }
            (Kind::Index, _) => "`agentdbg verify --rebuild` remakes the indexes".to_owned(),
            (Kind::Revision | Kind::File, _) => {
                "restore a backup, or load the sources into a new store".to_owned()
            }
        });
    }
    let counts = format!(
        "{}, {} ({}), {}",
        plural(audit.runs, "run"),
        plural(audit.chunks, "chunk"),
        human::bytes(audit.bytes),
        plural(audit.revisions, "revision")
    );
    ui.line(format_args!(
        "{counts}: {}",
        if audit.ok {
            "all sound".to_owned()
        } else {
            plural(audit.problems.len(), "problem")
        }
    ));
    advice.into_iter().for_each(|advice| ui.hint(advice));
}
