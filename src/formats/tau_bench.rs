//! tau-bench's results: for each trial of a task, its reward and a list of OpenAI messages.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::Fields;
use super::messages::{Messages, with_header};
use super::{Facts, Format, Identity, Items, Reader, Shape, Writing};
use crate::model::{About, Grade};

pub const FORMATS: &[Format] = &[Format {
    shape: Shape::Document(trials),
    numbered: true,
    ..Format::new::<Trial>("tau-bench", "tau-bench", Writing::Whole, |records| {
        identity(records.first()?)
    })
}];

/// The key under which the first message carries the rest of its trial's fields.
const TRIAL: &str = "trial";

fn identity(trial: &Fields<'_>) -> Option<Identity> {
    let task = trial
        .get("task_id")
        .id()
        .filter(|_| trial.has("traj") && trial.has("reward"))?;
    Some(Identity::of(Some(format!(
        "{task}.{}",
        trial.get("trial").count().unwrap_or(0)
    ))))
}

fn trials(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut trials = Vec::new();
    for (value, identity) in values
        .iter()
        .filter_map(|value| Some((value, identity(&Fields::of(value))?)))
    {
        let trial = Fields::of(value);
        let rest = trial.parsed_without(&["traj"]);
        let records = with_header(trial.get("traj").values(), TRIAL, rest.into());
        trials.push(Items { identity, records });
    }
    Ok(Some(trials))
}

#[derive(Default, Serialize, Deserialize)]
struct Trial(Messages);

impl Reader for Trial {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let message: Value = serde_json::from_str(record)?;
        out.about(About {
            task: Fields::of(record).get(TRIAL).fields().get("task_id").id(),
            outcome: Grade::of(&message[TRIAL]["reward"]),
            ..About::default()
        });
        self.0.item(&message, out);
        Ok(())
    }
}
