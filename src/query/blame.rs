use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::RunArgs;
use super::{Library, Query};
use crate::analysis::blame::{BlamedLine, blame};
use crate::analysis::recover::{Recovered, When, recover};
use crate::model::Seq;
use crate::run::Run;

/// Each line of a file with the step that wrote it. If its content is not wholly known, the reason.
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Blame {
    #[command(flatten)]
    #[serde(flatten)]
    run: RunArgs,
    /// The file, relative to the run's folder or absolute
    path: String,
    /// After this seq [default: the last]
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Blamed {
    Lines(Vec<BlamedLine>),
    Unknown {
        path: String,
        reason: Option<String>,
        #[serde(skip)]
        run: Arc<Run>,
        #[serde(skip)]
        found: Box<Recovered>,
    },
}

impl Query for Blame {
    type Response = Blamed;

    fn answer(&self, library: &Library) -> Result<Blamed> {
        let run = library.run(&self.run.run)?;
        let (thread, path) = (self.run.thread(&run)?, run.file_name(&self.path));
        if let Some(lines) = blame(&run, &path, self.seq.map(|seq| thread.position(seq)))? {
            return Ok(Blamed::Lines(lines));
        }
        let found = recover(&run, thread, &path, self.seq.map_or(When::End, When::At))?;
        Ok(Blamed::Unknown {
            path,
            reason: found.state.reason.clone(),
            run,
            found: Box::new(found),
        })
    }
}
