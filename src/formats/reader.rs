use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::notes;
use crate::model::{About, Event, Fact, Label, Scope, Seq, Text, Time, Voice};
use crate::text::one_line;

/// A fold from records to facts.
///
/// The state is saved at the start of every chunk, so that any chunk can be read alone and a grown
/// source resumed. It should therefore stay small: what is in flight, not what has been seen. What a
/// record yields may depend on earlier records only.
pub trait Reader: Default + Serialize + DeserializeOwned + Send + 'static {
    /// Reads one record: valid UTF-8, without half surrogate pairs, that should be one JSON value.
    /// An error reports the record as damaged, and must leave the state as it was.
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()>;
}

/// A reader of any format.
pub trait Resumable: Send {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()>;
    fn checkpoint(&self) -> postcard::Result<Vec<u8>>;
}

impl<R: Reader> Resumable for R {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        Reader::read(self, record, out)
    }

    fn checkpoint(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }
}

/// `None` if the checkpoint is not one of this reader's.
pub fn resume<R: Reader>(checkpoint: Option<&[u8]>) -> Option<Box<dyn Resumable>> {
    let reader: R = match checkpoint {
        Some(bytes) => postcard::from_bytes(bytes).ok()?,
        None => R::default(),
    };
    Some(Box::new(reader))
}

/// What a reader finds in one record.
#[derive(Debug, Default)]
pub struct Facts {
    pub seq: Seq,
    /// Given to the facts pushed from now on. The last value is the record's own time.
    pub time: Option<Time>,
    /// Given to the facts pushed from now on. It starts as the scope of the record's source.
    pub scope: Scope,
    pub label: Label,
    pub events: Vec<Event>,
}

impl Facts {
    pub fn new(seq: Seq, scope: Scope) -> Self {
        Self {
            seq,
            scope,
            ..Self::default()
        }
    }

    /// A prompt is parted from the notes that a harness put around it.
    pub fn push(&mut self, fact: Fact) {
        match fact {
            Fact::Text(text) if text.voice == Voice::Prompt && !text.fragment => {
                notes::set_apart(text, |text| self.add(Fact::Text(text)));
            }
            fact => self.add(fact),
        }
    }

    fn add(&mut self, fact: Fact) {
        self.events.push(Event {
            seq: self.seq,
            time: self.time,
            scope: self.scope.clone(),
            fact,
        });
    }

    /// Pushes what is said about the run, if anything is.
    pub fn about(&mut self, about: About) {
        if about != About::default() {
            self.push(Fact::About(Box::new(about)));
        }
    }

    /// Notes the model that is in use from now on, if one is named.
    pub fn model(&mut self, model: Option<String>) {
        self.about(About {
            model,
            ..About::default()
        });
    }

    /// Notes what the run handed in, if that is a diff. One that came through a terminal has CRLF.
    pub fn submit(&mut self, text: Option<&str>) {
        let diff = text
            .map(str::trim_start)
            .filter(|text| text.starts_with("diff --git "));
        let is_crlf = |diff: &str| {
            diff.split_inclusive('\n')
                .next()
                .is_some_and(|line| line.ends_with("\r\n"))
        };
        let submission = diff.map(|diff| {
            if is_crlf(diff) {
                diff.replace("\r\n", "\n")
            } else {
                diff.to_owned()
            }
        });
        self.about(About {
            submission,
            ..About::default()
        });
    }

    /// Pushes a text, if there is one.
    pub fn say(&mut self, voice: Voice, text: Option<String>) {
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            self.push(Fact::Text(Text::new(voice, text)));
        }
    }

    /// Names the record's type for the timeline.
    pub fn kind(&mut self, kind: impl Into<Cow<'static, str>>) {
        self.label.kind = kind.into();
    }

    /// Words the record for the timeline, where its facts do not.
    pub fn summary(&mut self, text: &str) {
        self.label.summary = Some(one_line(text, 200)).filter(|line| !line.is_empty());
    }

    /// The record is of a type that the reader does not know. It is kept and counted.
    pub fn unknown(&mut self, kind: impl Into<Cow<'static, str>>) {
        self.kind(kind);
        self.label.unknown = true;
    }
}

/// Reads whole records through a format for a test, resuming from a checkpoint before each one.
#[cfg(test)]
pub fn read_all<'a>(
    format: &super::Format,
    records: impl IntoIterator<Item = &'a str>,
) -> Vec<Event> {
    let mut reader = (format.reader)(None).unwrap();
    let mut events = Vec::new();
    for (seq, record) in (1..).zip(records) {
        reader =
            (format.reader)(Some(&reader.checkpoint().unwrap())).expect("a checkpoint restores");
        let mut out = Facts::new(seq, Scope::MAIN);
        reader.read(record, &mut out).unwrap();
        events.append(&mut out.events);
    }
    events
}

/// A line for each step among the events, for a test to compare.
#[cfg(test)]
pub fn outline(events: &[Event]) -> Vec<String> {
    let line = |event: &Event| {
        let step = match &event.fact {
            Fact::Text(text) => format!("{:?} {}", text.voice, text.text),
            Fact::ToolCall(call) => format!("call {} {}", call.name, call.input.as_str()),
            Fact::ToolResult(result) => format!("{} {}", result.status.name(), result.output),
            Fact::ModelCall(call) => format!("model {:?}", call.usage.map(|usage| usage.total())),
            Fact::Spend(spend) => format!("spend {}", spend.usage.total()),
            Fact::ApiError(error) => format!("error {}", error.message),
            Fact::Gap(gap) => format!("gap {gap}"),
            Fact::TurnEnd(end) => format!("{end:?}"),
            Fact::Compaction(_) => "compaction".to_owned(),
            Fact::Retract { .. } => "retract".to_owned(),
            _ => return None,
        };
        let indent = if event.scope.is_main() { "" } else { "  " };
        Some(format!("{indent}{step}"))
    };
    events.iter().filter_map(line).collect()
}
