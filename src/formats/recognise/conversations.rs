//! Which of a file's records belong to which conversation.

use std::ops::Range;

use indexmap::IndexSet;
use serde::Deserialize;

use super::log::Line;
use super::{Part, identify};
use crate::formats::{Format, Identity, Items, Owner, Owners, Pick, Records, Sample, Shape};

/// Deals out a file's lines as they are read, and remembers only where they lie.
pub struct Conversations {
    format: &'static Format,
    /// What the first records say, for a file in which none names a conversation.
    first: Identity,
    owners: Owners,
    identities: IndexSet<Identity>,
    /// The index of the last record's conversation; `None` if they all share it.
    owner: Option<usize>,
    own_lines: Vec<Vec<Lines>>,
    shared_lines: Vec<Lines>,
    /// The number, from 0, and the offset of the next line.
    next: (u64, u64),
}

/// Lines that follow one another.
#[derive(Clone)]
struct Lines {
    numbers: Range<u64>,
    bytes: Range<u64>,
}

impl Conversations {
    /// Files that were joined can only be told apart with all their `records` at hand.
    pub fn new(format: &'static Format, first: Identity, records: &[&str]) -> Self {
        let owners: Owners = match format.shape {
            Shape::SharedLog(owners) => owners(),
            _ => {
                let (identities, owners) = concatenated(format, records);
                let mut owners = owners.into_iter();
                Box::new(move |_| {
                    let identity = owners.next().and_then(|index| identities.get(index));
                    identity.cloned().map_or(Owner::Same, Owner::One)
                })
            }
        };
        Self {
            format,
            first,
            owners,
            identities: IndexSet::new(),
            owner: Some(0),
            own_lines: vec![Vec::new()],
            shared_lines: Vec::new(),
            next: (0, 0),
        }
    }

    fn owner_of(&mut self, record: &str) -> Option<usize> {
        self.owner = match (self.owners)(record) {
            Owner::One(identity) => Some(self.identities.insert_full(identity).0),
            Owner::All => None,
            Owner::Same => self.owner,
        };
        self.own_lines
            .resize_with(self.identities.len().max(1), Vec::new);
        self.owner
    }

    fn into_identities(mut self) -> impl Iterator<Item = Identity> {
        if self.identities.is_empty() {
            self.identities.insert(self.first);
        }
        self.identities.into_iter()
    }

    pub fn into_items(mut self, records: &[&str]) -> Vec<Part> {
        let owners = Vec::from_iter(records.iter().map(|record| self.owner_of(record)));
        let format = self.format;
        let mut scopes = Vec::from_iter(self.into_identities().map(|identity| Items {
            identity,
            records: Vec::new(),
        }));
        for (&record, owner) in records.iter().zip(owners) {
            let owned = owner.map_or(0..scopes.len(), |index| index..index + 1);
            for items in &mut scopes[owned] {
                items.records.push(record.to_owned());
            }
        }
        let part = |items| Part::of_items(format, items);
        scopes.into_iter().map(part).collect()
    }

    /// A line goes where its first record does, and one without a record stays with the line before.
    pub fn add_line(&mut self, line: &Line<'_>) {
        let mut owner = self.owner;
        for (index, record) in line.records.iter().enumerate() {
            let own = self.owner_of(record);
            owner = if index == 0 { own } else { owner };
        }
        let (number, offset) = self.next;
        self.next = (number + 1, offset + line.bytes.len() as u64);
        let dealt = match owner {
            Some(index) => &mut self.own_lines[index],
            None => &mut self.shared_lines,
        };
        match dealt.last_mut().filter(|last| last.numbers.end == number) {
            Some(last) => (last.numbers.end, last.bytes.end) = self.next,
            None => dealt.push(Lines {
                numbers: number..self.next.0,
                bytes: offset..self.next.1,
            }),
        }
    }

    /// Each conversation's lines under their own numbers. They only ever grow as the file does.
    pub fn into_lines(mut self) -> Vec<Part> {
        let (format, is_one) = (self.format, self.own_lines.len() == 1);
        let own_lines = std::mem::take(&mut self.own_lines);
        let shared = std::mem::take(&mut self.shared_lines);
        let part = |(identity, own)| Part {
            format,
            identity,
            records: if is_one {
                Records::WholeFile
            } else {
                Records::Picked(picks(own, &shared))
            },
        };
        self.into_identities().zip(own_lines).map(part).collect()
    }
}

fn picks(mut lines: Vec<Lines>, shared: &[Lines]) -> Vec<Pick> {
    lines.extend_from_slice(shared);
    lines.sort_by_key(|lines| lines.numbers.start);
    let mut end = 0;
    let pick = |Lines { numbers, bytes }| Pick {
        blank_lines: numbers.start - std::mem::replace(&mut end, numbers.end),
        bytes,
    };
    lines.into_iter().map(pick).collect()
}

/// Whether the records of a format that has one conversation a file are those of one file.
pub fn is_one(format: &'static Format, records: &[&str]) -> bool {
    concatenated(format, records).0.is_empty()
}

pub fn native_id(format: &Format, record: &str) -> Option<String> {
    (format.identify)(&[Sample::of(record)])?.native_id
}

/// Takes apart files that were joined: a record that names another conversation starts or resumes it.
/// Both lists are empty if there is only one.
fn concatenated(format: &'static Format, records: &[&str]) -> (Vec<Identity>, Vec<usize>) {
    let mut ids = IndexSet::new();
    let mut members: Vec<Vec<&str>> = Vec::new();
    let mut owners = Vec::with_capacity(records.len());
    let mut current = 0;
    let mut opening = "";
    for &record in records {
        if let Some(id) = native_id(format, record)
            && ids.get_index(current) != Some(&id)
            // A fork names its parent first, and may then replay the parent's header.
            && !opening.contains(&id)
            && (ids.is_empty() || ids.contains(&id) || !continues_earlier(record))
        {
            current = ids.insert_full(id).0;
            opening = record;
        }
        members.resize_with(ids.len().max(1), Vec::new);
        if let Some(own) = members.get_mut(current) {
            own.push(record);
        }
        owners.push(current);
    }
    if ids.len() < 2 {
        return Default::default();
    }
    let identity = |(id, own): (String, Vec<&str>)| {
        identify(&own, Some(format)).map_or_else(|| Identity::of(Some(id)), |(_, found)| found)
    };
    (ids.into_iter().zip(members).map(identity).collect(), owners)
}

/// A resumed conversation may change its id in mid-file, but its records still point at earlier ones.
fn continues_earlier(record: &str) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Links {
        parent_uuid: Option<String>,
        logical_parent_uuid: Option<String>,
    }
    serde_json::from_str(record)
        .is_ok_and(|links: Links| links.parent_uuid.or(links.logical_parent_uuid).is_some())
}
