//! A place in a notebook, and the moves from it. Moving alters nothing, and nothing wraps.

use clap::ValueEnum;
use serde::{Deserialize, Serialize, Serializer};

use super::notebook::Notebook;

/// A stage, or one of its calls.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cursor {
    pub stage: usize,
    /// The place of a step among the stage's, from 0.
    pub call: Option<usize>,
}

impl Cursor {
    pub fn on(stage: usize) -> Self {
        Self { stage, call: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Move {
    /// The nearest earlier stop
    PreviousStop,
    /// The nearest later stop
    Continue,
    /// The same as continue
    NextStop,
    /// The stage's first call, or a subagent's first stage
    StepInto,
    /// The next stage or call, passing over subagents
    StepOver,
    /// From a call to its stage, or from a subagent to the call that started it
    StepOut,
    /// The stage or call before
    PreviousState,
}

/// A condition on which the cursor may stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Changes,
    Failures,
    Permissions,
    Tests,
    Responses,
}

impl Stop {
    pub const ALL: [Self; 5] = [
        Self::Changes,
        Self::Failures,
        Self::Permissions,
        Self::Tests,
        Self::Responses,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Changes => "changes",
            Self::Failures => "failures",
            Self::Permissions => "permissions",
            Self::Tests => "tests",
            Self::Responses => "responses",
        }
    }
}

/// A set of conditions. JSON shows it as a list of their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stops(u8);

impl Stops {
    /// All but responses.
    pub const USUAL: Self = Self((1 << Stop::Responses as u8) - 1);

    pub fn contains(self, stop: Stop) -> bool {
        self.0 & (1 << stop as u8) != 0
    }

    /// A bit for each of [`Stop::ALL`], the lowest first.
    pub fn bits(self) -> u8 {
        self.0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[must_use]
    pub fn toggled(self, stop: Stop) -> Self {
        Self(self.0 ^ (1 << stop as u8))
    }
}

impl FromIterator<Stop> for Stops {
    fn from_iter<I: IntoIterator<Item = Stop>>(stops: I) -> Self {
        Self(
            stops
                .into_iter()
                .fold(0, |bits, stop| bits | (1 << stop as u8)),
        )
    }
}

impl Serialize for Stops {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(Stop::ALL.into_iter().filter(|stop| self.contains(*stop)))
    }
}

impl Notebook {
    /// The first stop, or else the first stage.
    pub fn start(&self, stops: Stops) -> Cursor {
        Cursor::on((self.stops().iter().position(|met| met.meets(stops))).unwrap_or(0))
    }

    /// Where a move leads; the same cursor if there is nowhere to go.
    pub fn moved(&self, cursor: Cursor, movement: Move, stops: Stops) -> Cursor {
        self.destination(cursor, movement, stops).unwrap_or(cursor)
    }

    fn destination(&self, cursor: Cursor, movement: Move, stops: Stops) -> Option<Cursor> {
        let here = self.stage(cursor.stage)?;
        let (mut earlier, mut later) = (0..here.index, here.index + 1..self.stages().len());
        let is_stop = |at: &usize| self.stops().get(*at).is_some_and(|met| met.meets(stops));
        let is_beside = |at: &usize| {
            let other = self.stages().get(*at);
            // A subagent whose start is not on record cannot be stepped into, so is not passed over.
            other.is_some_and(|other| other.depth <= here.stage.depth || other.parent.is_none())
        };
        let child = self
            .stage(later.start)
            .filter(|it| it.stage.parent == Some(here.index));
        let within = |call: Option<usize>| Some(Cursor { call, ..cursor });
        match (movement, cursor.call) {
            (Move::Continue | Move::NextStop, _) => later.find(is_stop).map(Cursor::on),
            (Move::PreviousStop, _) => earlier.rfind(is_stop).map(Cursor::on),
            (Move::StepInto, _) if child.is_some() => Some(Cursor::on(later.start)),
            (Move::StepInto, _) => within(Some(0)).filter(|_| here.calls() > 0),
            (Move::StepOver, Some(call)) => {
                within(call.checked_add(1).filter(|next| *next < here.calls()))
            }
            (Move::StepOver, None) => later.find(is_beside).map(Cursor::on),
            (Move::StepOut, Some(_)) => within(None),
            (Move::StepOut, None) => here.stage.parent.map(Cursor::on),
            (Move::PreviousState, Some(call)) => within(call.checked_sub(1)),
            (Move::PreviousState, None) => {
                let is_own = |at: &usize| {
                    let parent = self.stages().get(*at).and_then(|other| other.parent);
                    parent.is_none()
                        || parent == here.stage.parent
                        || Some(*at) == here.stage.parent
                };
                earlier.rfind(is_own).map(Cursor::on)
            }
        }
    }
}
