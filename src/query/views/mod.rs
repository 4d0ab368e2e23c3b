//! What the page asks of one open run. Each view is a method, and a line in the table below.

mod calls;
mod outline;
mod records;
mod stages;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use self::calls::{CallLine, FailedLine, Incident};
pub use self::calls::{State, WholeCall};
pub use self::outline::Outline;
pub use self::records::{Event, RecordView, events};
pub use self::stages::PAGE;
use self::stages::{Card, FoundSteps, StepAt, TreeRow};
use super::Library;
use super::params::{PricesArg, RepoArgs};
use crate::analysis::anchor::Anchor;
use crate::analysis::calls::FailedDetail;
use crate::analysis::cost::Prices;
use crate::analysis::cursor::Cursor;
use crate::analysis::file_view::FileView;
use crate::analysis::inspector::{Inspection, Tab};
use crate::analysis::notebook::Notebook;
use crate::analysis::summary::{Commit, Recap};
use crate::model::{Error, Seq};
use crate::run::{Run, Thread};

pub struct Viewer<'a> {
    pub library: &'a Library,
    pub notebook: &'a Notebook,
    pub repo: &'a RepoArgs,
    /// It was seen to grow a moment ago, whatever its times say.
    pub is_growing: bool,
}

/// The parameters of all views. Each reads those that it needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub scope: Option<String>,
    pub page: Option<usize>,
    pub stage: Option<usize>,
    pub call: Option<usize>,
    pub tab: Option<Tab>,
    /// The first stage after the prior stop.
    pub since: Option<usize>,
    pub limit: Option<usize>,
    pub seq: Option<Seq>,
    /// A stage's name.
    pub at: Option<String>,
    /// Picks among the steps that share a seq.
    pub about: Option<String>,
    pub number: Option<usize>,
    pub from: Option<Seq>,
    pub text: Option<String>,
    pub path: Option<String>,
}

macro_rules! views {
    ($($name:ident: $answer:ty,)*) => {
        /// What each view answers, from which the page's types are made.
        #[cfg(test)]
        #[derive(schemars::JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        pub struct Views {
            $($name: $answer,)*
        }

        impl Viewer<'_> {
            /// The view's JSON text.
            pub fn answer(&self, view: &str, question: &Question) -> Result<String> {
                Ok(match view {
                    $(stringify!($name) => serde_json::to_string::<$answer>(&self.$name(question)?)?,)*
                    _ => bail!(Error::not_found(format!("there is no view `{view}`"))),
                })
            }
        }
    };
}

views! {
    outline: Outline,
    summary: Recap,
    commits: Vec<Commit>,
    rows: Vec<TreeRow>,
    cells: Vec<Card>,
    whole: Card,
    step: StepAt,
    locate: Option<Anchor>,
    hits: FoundSteps,
    tab: Inspection,
    file: FileView,
    state: State,
    timeline: Vec<Event>,
    matches: Vec<Seq>,
    record: RecordView,
    calls: Vec<CallLine>,
    call: WholeCall,
    failures: Vec<FailedLine>,
    failure: FailedDetail,
    incidents: Vec<Incident>,
}

impl Question {
    pub fn at(Cursor { stage, call }: Cursor) -> Self {
        Self {
            stage: Some(stage),
            call,
            ..Self::default()
        }
    }

    pub fn of(thread: &Thread) -> Self {
        Self {
            scope: Some(thread.scope.to_string()),
            ..Self::default()
        }
    }

    fn cursor(&self) -> Cursor {
        Cursor {
            stage: self.stage.unwrap_or(0),
            call: self.call,
        }
    }
}

impl Viewer<'_> {
    pub fn run(&self) -> &Run {
        self.notebook.run()
    }

    pub fn prices(&self) -> Result<Prices> {
        PricesArg::default().load(self.library)
    }

    fn thread(&self, question: &Question) -> Result<&Thread> {
        self.run().thread_named(question.scope.as_deref())
    }
}
