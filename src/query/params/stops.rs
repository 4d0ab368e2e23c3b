//! Where the cursor stops.

use crate::analysis::cursor::{Stop, Stops};

#[derive(clap::Args)]
pub struct StopArgs {
    /// What to stop on [default: changes,failures,permissions,tests]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub stops: Option<Vec<Stop>>,
}

impl StopArgs {
    pub fn stops(&self) -> Stops {
        self.stops
            .as_ref()
            .map_or(Stops::USUAL, |stops| stops.iter().copied().collect())
    }
}
