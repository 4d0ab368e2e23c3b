//! Puts each event at its seq. A record is `{"events": [...]}` with all of one scope's events at one seq.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::entry::VERSION;
use crate::formats::fields::{Fields, Raw, Sample};
use crate::formats::{Identity, Pick, Shelf, Slot};
use crate::model::{Scope, Seq};

/// Every seq up to a run's last takes room, so the empty ones of a file are limited.
const MAX_EMPTY_SEQS: u64 = 10_000_000;
/// What is read from a run's first line. Its totals and the rest follow from the events.
const HEADER_KEYS: &[&str] = &[
    "agent",
    "agentVersion",
    "title",
    "cwd",
    "gitBranch",
    "model",
    "forkedFrom",
];

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let is_ours = |line: &Sample<'_>| {
        line.get("agentdbg").count().is_some()
            || ["run", "scope", "seq", "type"]
                .iter()
                .all(|key| line.has(key))
    };
    records.iter().any(is_ours).then(Identity::default)
}

#[derive(Default)]
struct Run {
    native_id: Option<String>,
    header: Option<Slot>,
    scopes: BTreeMap<Scope, BTreeMap<Seq, Vec<Slot>>>,
}

pub fn runs(
    values: &mut dyn Iterator<Item = Result<String>>,
    shelf: &mut Shelf<'_>,
) -> Result<Vec<(Identity, Vec<Pick>)>> {
    let mut runs: IndexMap<Option<String>, Run> = IndexMap::new();
    let mut current = None;
    for value in values {
        let value = &value?;
        let line = Fields::of(value);
        let version = line.get("agentdbg").count();
        if version.is_some() || line.has("run") {
            current = line.get("run").id();
        }
        let run = runs.entry(current.clone()).or_default();
        let Some(version) = version else {
            run.add(value, &line, shelf)?;
            continue;
        };
        ensure!(
            version <= VERSION,
            "it is in version {version} of the format, which needs a newer agentdbg"
        );
        run.native_id = line.get("nativeId").id();
        let given = HEADER_KEYS
            .iter()
            .filter_map(|key| Some(((*key).to_owned(), line.get(key).string()?.into())));
        let about: Map<_, _> = [("type".to_owned(), json!("about"))]
            .into_iter()
            .chain(given)
            .collect();
        run.header = Some(shelf.put(Value::from(about).to_string())?);
        for event in line.get("events").items().into_iter().map(Raw::source) {
            run.add(event, &Fields::of(event), shelf)?;
        }
    }
    let seqs = runs.values().flat_map(|run| run.scopes.values());
    let empty =
        seqs.filter_map(|seqs| Some(seqs.last_key_value()?.0.saturating_sub(seqs.len() as u64)));
    if empty.fold(0, u64::saturating_add) > MAX_EMPTY_SEQS {
        bail!("its seqs are too far apart; number the events from 1, or leave `seq` out");
    }
    let mut scopes = Vec::new();
    for (id, run) in runs {
        scopes.extend(run.into_scopes(id, shelf)?);
    }
    Ok(scopes)
}

impl Run {
    fn add(&mut self, event: &str, fields: &Fields<'_>, shelf: &mut Shelf<'_>) -> Result<()> {
        let scope = match fields.get("scope").text() {
            Some(key) => Scope::parse(&key)
                .with_context(|| format!("the scope `{key}` is neither `space` nor `agent:ID`"))?,
            None => Scope::MAIN,
        };
        let seqs = self.scopes.entry(scope).or_default();
        let next = || {
            seqs.last_key_value()
                .map_or(1, |(last, _)| last.saturating_add(1))
        };
        let seq = fields.get("seq").count().unwrap_or_else(next).max(1);
        seqs.entry(seq)
            .or_default()
            .push(shelf.put(event.to_owned())?);
        Ok(())
    }

    fn into_scopes(
        mut self,
        id: Option<String>,
        shelf: &mut Shelf<'_>,
    ) -> Result<Vec<(Identity, Vec<Pick>)>> {
        if let Some(header) = self.header {
            let first_scope = self.scopes.keys().next().cloned().unwrap_or_default();
            let seqs = self.scopes.entry(first_scope).or_default();
            let first = seqs.keys().next().copied().unwrap_or(1);
            seqs.entry(first).or_default().insert(0, header);
        }
        let native_id = self.native_id.or(id);
        let mut scopes = Vec::new();
        for (scope, seqs) in self.scopes {
            let (mut picks, mut last) = (Vec::new(), 0);
            for (seq, events) in seqs {
                let events: Vec<_> = events
                    .iter()
                    .map(|slot| shelf.get(slot))
                    .collect::<Result<_>>()?;
                picks.push(Pick {
                    blank_lines: seq - std::mem::replace(&mut last, seq) - 1,
                    bytes: shelf.put(format!(r#"{{"events":[{}]}}"#, events.join(",")))?,
                });
            }
            let native_id = native_id.clone();
            scopes.push((Identity { native_id, scope }, picks));
        }
        Ok(scopes)
    }
}
