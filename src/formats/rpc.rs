//! JSON-RPC logs: one message a record, bare or in a recorder's `{ts, dir, msg}` envelope.

use serde::{Deserialize, Serialize};

use super::Facts;
use super::fields::{Fields, Raw};
use crate::model::Fact;

pub struct Message<'a> {
    /// Empty for a bare message.
    envelope: Fields<'a>,
    pub body: Fields<'a>,
}

impl<'a> Message<'a> {
    pub fn parse(record: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(record).map(Self::of)
    }

    pub fn of(outer: Fields<'a>) -> Self {
        let inner = outer.any(&["msg", "message"]);
        let (envelope, body) = if inner.source().starts_with('{') || outer.has("gap") {
            (outer, inner.fields())
        } else {
            (Fields::default(), outer)
        };
        Self { envelope, body }
    }

    /// `None` for a response.
    pub fn method(&self) -> Option<String> {
        self.body.get("method").string()
    }

    pub fn params(&self) -> Fields<'a> {
        self.body.get("params").fields()
    }

    pub fn result(&self) -> Fields<'a> {
        self.body.get("result").fields()
    }

    pub fn is_response(&self) -> bool {
        self.body.has("id") && (self.body.has("result") || self.body.has("error"))
    }

    /// The message of an error response.
    pub fn error(&self) -> Option<String> {
        let error = self.body.get("error");
        error.is_present().then(|| error_message(error))
    }

    fn direction(&self) -> Option<String> {
        self.envelope.any(&["dir", "direction"]).string()
    }

    /// Gives the record's time and protocol details. True if it is only the recorder's note of a gap.
    pub fn stamp(&self, out: &mut Facts) -> bool {
        out.time = self.envelope.any(&["ts", "timestamp"]).time();
        out.label.origin = self.envelope.get("origin").parse();
        let message = self.envelope.any(&["msg", "message"]);
        out.label.payload_bytes = message.is_present().then(|| message.source().len());
        let details = [
            ("direction", self.direction()),
            ("method", self.method()),
            ("id", self.body.get("id").id()),
        ];
        let known = |(name, value): (_, Option<String>)| Some((name, value?));
        out.label.details = details.into_iter().filter_map(known).collect();
        let Some(gap) = self.envelope.get("gap").string() else {
            return false;
        };
        out.kind("gap");
        out.push(Fact::Gap(gap));
        true
    }
}

/// An error given as text or as an object with a `message`.
pub fn error_message(error: Raw<'_>) -> String {
    let message = error.string();
    let message = message.or_else(|| error.fields().get("message").string());
    message.unwrap_or_else(|| error.source().to_owned())
}

/// Requests that await their responses, each with what its reader will need then.
#[derive(Serialize, Deserialize)]
pub struct Requests<T>(Vec<Request<T>>);

#[derive(Serialize, Deserialize)]
pub struct Request<T> {
    id: String,
    direction: Option<String>,
    pub method: String,
    pub note: T,
}

impl<T> Default for Requests<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Requests<T> {
    /// A log of one direction holds requests that are never answered in it.
    const LIMIT: usize = 256;

    /// Remembers the message if it is a request.
    pub fn sent(&mut self, message: &Message<'_>, note: T) {
        let (Some(id), Some(method)) = (message.body.get("id").id(), message.method()) else {
            return;
        };
        if self.0.len() == Self::LIMIT {
            self.0.remove(0);
        }
        self.0.push(Request {
            id,
            direction: message.direction(),
            method,
            note,
        });
    }

    /// The request that a response answers. Each side numbers its own, so an id can be in use twice: where
    /// the log has no directions, the latest request whose method `fits` the response is meant.
    pub fn answered(
        &mut self,
        response: &Message<'_>,
        fits: impl Fn(&str) -> bool,
    ) -> Option<Request<T>> {
        let (id, direction) = (response.body.get("id").id()?, response.direction());
        let index = self.0.iter().rposition(|request| {
            request.id == id
                && match (&request.direction, &direction) {
                    (Some(asked), Some(answered)) => asked != answered,
                    _ => fits(&request.method),
                }
        })?;
        Some(self.0.remove(index))
    }
}
