use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::params::RemoteArgs;
use super::{Library, Query};
use crate::analysis::status::StoreStatus;
use crate::model::{Error, Seq};
use crate::space::{Space, fabric_seq};
use crate::store::CATALOG;

#[derive(clap::Args)]
pub struct Status {
    /// A Fabric space [default: the store]
    space: Option<String>,
    /// As of this seq of the space, or of the catalog
    #[arg(long, value_name = "N")]
    pub seq: Option<Seq>,
    #[command(flatten)]
    remote: RemoteArgs,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Health {
    Store(StoreStatus),
    /// Its `seq` and its `connectors`, which may publish any fields.
    Fabric(Value),
}

impl Query for Status {
    type Response = Health;

    fn answer(&self, library: &Library) -> Result<Health> {
        let Some(name) = self.space.as_deref().filter(|name| *name != CATALOG) else {
            return StoreStatus::of(&library.store()?, self.seq).map(Health::Store);
        };
        let Space::Fabric { file, .. } = self.remote.open(library, name, None)? else {
            bail!(
                Error::invalid(format!("{name} is no Fabric space")).hint(
                    "`agentdbg status` alone describes the store, and `agentdbg summary` a run"
                )
            );
        };
        let seq = fabric_seq(self.seq).min(file.head()?);
        let connectors = file.connectors(seq)?.into_iter();
        let connectors = connectors
            .map(|roots| roots.status(&file, seq))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            self.seq.is_some() || !connectors.is_empty(),
            Error::not_found(format!("no agent connector has published in {name}"))
                .hint("`agentdbg list` shows what it holds")
        );
        Ok(Health::Fabric(
            json!({ "seq": seq, "connectors": connectors }),
        ))
    }
}
