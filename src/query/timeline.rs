use anyhow::Result;

use super::params::{EventFilter, Limit, RunArgs};
use super::{Library, Query};
use crate::analysis::timeline::{Filter, Timeline};

#[derive(clap::Args)]
pub struct Events {
    #[command(flatten)]
    pub run: RunArgs,
    /// Give each streaming delta a row of its own
    #[arg(long)]
    no_compact: bool,
    /// At most this many rows; -1 for all
    #[arg(
        short = 'n',
        long,
        value_name = "N",
        allow_negative_numbers = true,
        default_value = "-1",
        conflicts_with = "follow"
    )]
    limit: Limit,
    #[command(flatten)]
    events: EventFilter,
}

impl Events {
    pub fn filter(&self) -> Filter {
        Filter {
            unfolded: self.no_compact,
            ..self.events.filter()
        }
    }
}

impl Query for Events {
    type Response = Timeline;

    fn answer(&self, library: &Library) -> Result<Timeline> {
        let run = library.run(&self.run.run)?;
        let thread = self.run.thread(&run)?;
        let mut timeline = Timeline::of(&run, thread, &self.filter())?;
        if timeline.rows.is_empty() && timeline.events > 0 {
            library.hint("no event matches");
        }
        self.limit.apply(&mut timeline.rows, "rows", library);
        let others = run
            .threads()
            .iter()
            .filter(|other| other.lane != thread.lane);
        let apart = others.filter(|other| !other.scope.is_main()).count();
        if apart > 0 && self.run.scope.is_none() {
            library.hint(format!(
                "--scope shows the events of a subagent; the run has {apart}"
            ));
        }
        Ok(timeline)
    }
}
