//! The names that the page offers as choices, from the types that define them.

use clap::ValueEnum;
use serde::Serialize;

use crate::analysis::cursor::{Stop, Stops};
use crate::analysis::inspector::Tab;
use crate::analysis::list::Sort;
use crate::analysis::stats::By;
use crate::findings::Code;
use crate::model::Category;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(super) struct Vocabulary {
    codes: Vec<Term>,
    /// In the order of their bits.
    stops: Vec<Term>,
    usual_stops: u8,
    tabs: Vec<Term>,
    categories: Vec<Term>,
    sorts: Vec<Term>,
    groupings: Vec<Term>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Term {
    name: String,
    meaning: Option<String>,
}

fn terms<T: ValueEnum>() -> Vec<Term> {
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    let terms = values.map(|value| Term {
        name: value.get_name().to_owned(),
        meaning: value.get_help().map(ToString::to_string),
    });
    terms.collect()
}

pub(super) fn all() -> Vocabulary {
    Vocabulary {
        codes: terms::<Code>(),
        stops: terms::<Stop>(),
        usual_stops: Stops::USUAL.bits(),
        tabs: terms::<Tab>(),
        categories: terms::<Category>(),
        sorts: terms::<Sort>(),
        groupings: terms::<By>(),
    }
}
