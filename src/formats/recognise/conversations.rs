//! Which of a file's records belong to which conversation.

use indexmap::IndexSet;
use serde::Deserialize;

use super::log::Line;
use super::{Part, Records, identify};
use crate::formats::{Format, Identity, Items, Shape};

pub struct Conversations {
    format: &'static Format,
    identities: Vec<Identity>,
    /// For each record, the index of its conversation; `None` if they all share it.
    owners: Vec<Option<usize>>,
}

impl Conversations {
    /// `first` is what the first records say.
    pub fn of(format: &'static Format, first: Identity, records: &[&str]) -> Self {
        let (mut identities, owners) = match format.shape {
            Shape::SharedLog(whose) => {
                let mut known = IndexSet::new();
                let owners = whose(records)
                    .into_iter()
                    .map(|identity| Some(known.insert_full(identity?).0))
                    .collect();
                (known.into_iter().collect(), owners)
            }
            _ => concatenated(format, records),
        };
        if identities.is_empty() {
            identities.push(first);
        }
        Self {
            format,
            identities,
            owners,
        }
    }

    pub fn into_items(self, records: &[&str]) -> Vec<Part> {
        let mut scopes: Vec<Items> = (self.identities.into_iter())
            .map(|identity| Items {
                identity,
                records: Vec::new(),
            })
            .collect();
        for (index, &record) in records.iter().enumerate() {
            for items in owned_by(&mut scopes, self.owners.get(index).copied().flatten()) {
                items.records.push(record.to_owned());
            }
        }
        scopes
            .into_iter()
            .map(|items| Part::of_items(self.format, items))
            .collect()
    }

    /// Each conversation's lines under their own numbers. They only ever grow as the file does.
    pub fn into_lines(self, lines: &[Line<'_>]) -> Vec<Part> {
        let records = match self.identities.len() {
            1 => vec![Records::WholeFile],
            _ => self.deal(lines),
        };
        let part = |(identity, records)| Part {
            format: self.format,
            identity,
            records,
        };
        self.identities.into_iter().zip(records).map(part).collect()
    }

    fn deal(&self, lines: &[Line<'_>]) -> Vec<Records> {
        let mut copies = vec![(Vec::new(), 0); self.identities.len()];
        let mut next_record = 0;
        let mut owner = Some(0);
        for (number, line) in lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.is_finished())
        {
            // A line without a record stays with the one before it.
            if !line.records.is_empty() {
                owner = self.owners.get(next_record).copied().flatten();
                next_record += line.records.len();
            }
            for (bytes, line_count) in owned_by(&mut copies, owner) {
                bytes.extend(std::iter::repeat_n(b'\n', number - *line_count));
                bytes.extend_from_slice(line.bytes);
                *line_count = number + 1;
            }
        }
        copies
            .into_iter()
            .map(|(bytes, _)| Records::Lines(bytes))
            .collect()
    }
}

fn owned_by<T>(all: &mut [T], owner: Option<usize>) -> &mut [T] {
    match owner {
        Some(index) => all.get_mut(index..=index).unwrap_or_default(),
        None => all,
    }
}

/// Whether the records of a format that has one conversation a file are those of one file.
pub fn is_one(format: &'static Format, records: &[&str]) -> bool {
    concatenated(format, records).0.is_empty()
}

fn native_id(format: &Format, record: &str) -> Option<String> {
    (format.identify)(&[record])?.native_id
}

/// Takes apart files that were joined: a record that names another conversation starts or resumes it.
/// Both lists are empty if there is only one.
fn concatenated(format: &'static Format, records: &[&str]) -> (Vec<Identity>, Vec<Option<usize>>) {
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
        owners.push(Some(current));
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
