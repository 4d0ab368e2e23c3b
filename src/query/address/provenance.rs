use anyhow::{Result, ensure};
use serde::Serialize;

use super::advise;
use crate::analysis::provenance::Provenance;
use crate::model::{Error, Seq};
use crate::query::params::AddressArgs;
use crate::query::{Library, Query};
use crate::space::{SHARED, Space, resolve};
use crate::text::pasteable;

#[derive(clap::Args)]
pub struct Origin {
    #[command(flatten)]
    at: AddressArgs,
}

#[derive(Serialize)]
pub struct Traced {
    /// A name for it that stays the same: never `last`.
    pub space: String,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub commands: Vec<Step>,
}

#[derive(Serialize)]
pub struct Step {
    pub gives: &'static str,
    pub command: String,
}

impl Query for Origin {
    type Response = Traced;

    fn answer(&self, library: &Library) -> Result<Traced> {
        ensure!(
            !self.at.path.doc,
            Error::invalid("provenance is that of a value").hint("leave --doc out")
        );
        let (space, address) = self.at.open(library)?;
        let provenance = Provenance::of(&space, &address, self.at.seq, &self.at.path.segments())?;
        let name = match &space {
            Space::Fabric { file, .. } => std::path::absolute(file.path())?.display().to_string(),
            Space::Run(run) => library.lasting_name(&self.at.space.space, run.whole()?),
            Space::Journal(journal) => journal.name.clone(),
        };
        // A doubt or a link's target can change without a revision, so the seq that was asked for is kept.
        let seq = space
            .head(&address.scope)?
            .min(self.at.seq.unwrap_or(Seq::MAX));
        let commands = if provenance.exists {
            commands(library, &space, &name, &provenance, seq)?
        } else {
            Vec::new()
        };
        let traced = Traced {
            space: name,
            provenance,
            commands,
        };
        advise(library, &space, &address, traced.provenance.exists)?;
        Ok(traced)
    }
}

fn commands(
    library: &Library,
    space: &Space,
    name: &str,
    found: &Provenance,
    seq: Seq,
) -> Result<Vec<Step>> {
    let mut common = Vec::new();
    if found.scope != SHARED {
        common.push(format!("--scope={}", found.scope));
    }
    match space {
        Space::Fabric { branch, .. } => {
            common.extend((!branch.is_empty()).then(|| format!("--branch={branch}")))
        }
        _ if resolve::is_file(name) => common.extend(
            library
                .options()
                .input_format
                .map(|format| format!("--input-format={}", format.name)),
        ),
        _ => common.extend(library.options().store.iter().map(|store| {
            format!(
                "--store={}",
                std::path::absolute(store)
                    .as_ref()
                    .unwrap_or(store)
                    .display()
            )
        })),
    }
    let step = |gives, command: &str, operands: &[&str], flags: &[&str]| {
        let flags = flags
            .iter()
            .copied()
            .chain(common.iter().map(String::as_str));
        Step {
            gives,
            command: pasteable(
                &format!("agentdbg {command}"),
                operands,
                &Vec::from_iter(flags),
            ),
        }
    };
    let (seq, path) = (seq.to_string(), serde_json::to_string(&found.path)?);
    let mut flags = vec!["--seq", &seq, "--raw"];
    flags.extend(
        ["--path-json", &path]
            .into_iter()
            .filter(|_| !found.path.is_empty()),
    );
    flags.extend(
        ["--follow-links", "--full-depth"]
            .into_iter()
            .filter(|_| matches!(space, Space::Fabric { .. })),
    );
    let mut steps = vec![step(
        "the revisions",
        "history",
        &[name, &found.entity],
        &["--limit=-1"],
    )];
    steps.extend(
        found
            .sha256
            .is_some()
            .then(|| step("the value", "value-at", &[name, &found.entity], &flags)),
    );
    if let (Space::Run(_), Some(revision)) = (space, found.seq) {
        steps.push(step(
            "the last record behind it",
            "value-at",
            &[name, "raw"],
            &["--seq", &revision.to_string()],
        ));
        steps.push(step(
            "the source",
            "export",
            &[name],
            &["--format", "raw", "--seq", &seq],
        ));
    }
    Ok(steps)
}
