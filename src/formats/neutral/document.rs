//! Puts each event at its seq. A record is `{"events": [...]}` with all of one scope's events at one seq.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::entry::VERSION;
use crate::formats::fields::{Fields, Raw};
use crate::formats::{Identity, Items};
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

pub fn identify(records: &[&str]) -> Option<Identity> {
    let is_ours = |record: &&str| {
        let line = Fields::of(record);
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
    header: Option<String>,
    scopes: BTreeMap<Scope, BTreeMap<Seq, Vec<String>>>,
}

pub fn runs(values: &[&str]) -> Result<Option<Vec<Items>>> {
    let mut runs: IndexMap<Option<String>, Run> = IndexMap::new();
    let mut current = None;
    for value in values {
        let line = Fields::of(value);
        let version = line.get("agentdbg").count();
        if version.is_some() || line.has("run") {
            current = line.get("run").id();
        }
        let run = runs.entry(current.clone()).or_default();
        let Some(version) = version else {
            run.add(value, &line)?;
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
        run.header = Some(Value::from(about).to_string());
        for event in line.get("events").items().into_iter().map(Raw::source) {
            run.add(event, &Fields::of(event))?;
        }
    }
    let seqs = runs.values().flat_map(|run| run.scopes.values());
    let empty =
        seqs.filter_map(|seqs| Some(seqs.last_key_value()?.0.saturating_sub(seqs.len() as u64)));
    if empty.fold(0, u64::saturating_add) > MAX_EMPTY_SEQS {
        bail!("its seqs are too far apart; number the events from 1, or leave `seq` out");
    }
    Ok(Some(
        runs.into_iter()
            .flat_map(|(id, run)| run.into_items(id))
            .collect(),
    ))
}

impl Run {
    fn add(&mut self, event: &str, fields: &Fields<'_>) -> Result<()> {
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
        let one_line = event
            .contains('\n')
            .then(|| serde_json::from_str::<Value>(event).ok())
            .flatten();
        seqs.entry(seq)
            .or_default()
            .push(one_line.map_or_else(|| event.replace('\n', " "), |event| event.to_string()));
        Ok(())
    }

    fn into_items(mut self, id: Option<String>) -> impl Iterator<Item = Items> {
        if let Some(header) = self.header {
            let first_scope = self.scopes.keys().next().cloned().unwrap_or_default();
            let seqs = self.scopes.entry(first_scope).or_default();
            let first = seqs.keys().next().copied().unwrap_or(1);
            seqs.entry(first).or_default().insert(0, header);
        }
        let native_id = self.native_id.or(id);
        self.scopes.into_iter().map(move |(scope, seqs)| {
            let mut records = Vec::new();
            for (seq, events) in seqs {
                records.resize(usize::try_from(seq - 1).unwrap_or_default(), String::new());
                records.push(format!(r#"{{"events":[{}]}}"#, events.join(",")));
            }
            Items {
                identity: Identity {
                    native_id: native_id.clone(),
                    scope,
                },
                records,
            }
        })
    }
}
