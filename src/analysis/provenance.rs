//! Where a value came from.

use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::resume::resume;
use crate::fabric::links::{Reach, Resolver, Unresolved, Used};
use crate::fabric::{Finder, Selection, SpaceFile};
use crate::index::Summary;
use crate::model::{Scope, Seq};
use crate::run::{Entity, Run, Thread};
use crate::space::{Address, Space, fabric_seq, json};
use crate::text::{pasteable, shell_quote};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    pub entity: String,
    pub scope: String,
    pub path: Vec<String>,
    pub exists: bool,
    pub path_exists: bool,
    /// Of the revision that left the value so.
    pub seq: Option<Seq>,
    /// Of what `value-at --raw` prints.
    pub sha256: Option<String>,
    pub sources: Vec<Source>,
    pub producer: Option<Producer>,
    pub transformations: Vec<String>,
    /// How to get the original from whoever keeps it.
    pub retrieval: Option<String>,
    /// In a Fabric space, every entity that following the value's links reads.
    pub links: Vec<Used>,
    pub unresolved: Vec<Unresolved>,
}

#[derive(Debug, Serialize)]
pub struct Source {
    pub path: String,
    /// Each first and last line; in a document or a database, the numbers of items.
    pub lines: Vec<(u64, u64)>,
    /// The file has been deleted, or holds something else by now.
    pub gone: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Producer {
    pub agent: Option<String>,
    pub version: Option<String>,
    pub format: Option<String>,
    pub native_id: Option<String>,
    /// In a Fabric space, the session that made the commit.
    pub session: Option<String>,
}

impl Provenance {
    pub fn of(space: &Space, address: &Address, seq: Option<Seq>, path: &[String]) -> Result<Self> {
        let mut found = Self {
            entity: address.entity.clone(),
            scope: address.scope.clone(),
            path: path.to_vec(),
            ..Self::default()
        };
        let Some(reading) = space.read(address, seq)? else {
            return Ok(found);
        };
        (found.exists, found.seq) = (true, Some(reading.seq));
        if !matches!(space, Space::Fabric { .. }) {
            let value = json::select(&reading.value, path);
            (found.path_exists, found.sha256) = (value.is_some(), value.and_then(digest));
        }
        match space {
            Space::Run(run) => {
                let whole = run.whole()?;
                let scope = Scope::parse(&address.scope).unwrap_or_default();
                let run = whole.as_of(
                    whole.thread(&scope).unwrap_or(whole.main()),
                    seq.unwrap_or(Seq::MAX),
                )?;
                found.trace_run(
                    &run,
                    run.thread(&scope).unwrap_or(run.main()),
                    &reading.value,
                )?;
            }
            Space::Journal(journal) => {
                let revision = journal
                    .history(address)?
                    .into_iter()
                    .find(|row| row.seq == reading.seq);
                found.transformations.extend(
                    revision
                        .iter()
                        .map(|row| format!("committed as a {} revision", row.op)),
                );
                found.sources.extend(revision.map(|row| Source {
                    path: row.summary,
                    lines: Vec::new(),
                    gone: false,
                }));
            }
            Space::Fabric { file, branch } => found.trace_fabric(file, branch, address, seq)?,
        }
        Ok(found)
    }

    fn trace_run(&mut self, run: &Run, thread: &Thread, value: &Value) -> Result<()> {
        let entity = Entity::parse(&self.entity, run.root());
        let seqs = match &entity {
            Entity::Raw => vec![thread.head],
            Entity::File(name) => thread.seqs_behind_file(name),
            _ => thread.seqs(&entity),
        };
        for (source, line) in seqs.iter().filter_map(|&seq| run.lane(thread).locate(seq)) {
            if self
                .sources
                .last()
                .is_none_or(|last| last.path != source.path)
            {
                self.sources.push(Source {
                    path: source.path.clone(),
                    lines: Vec::new(),
                    gone: source.gone,
                });
                self.transformations.extend(
                    source
                        .transforms
                        .iter()
                        .filter(|it| !self.transformations.contains(it))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
            }
            if let Some(Source { lines, .. }) = self.sources.last_mut() {
                let start = lines
                    .pop_if(|(_, end)| *end + 1 == line)
                    .map_or(line, |(start, _)| start);
                lines.push((start, line));
            }
        }
        if entity != Entity::Raw {
            self.transformations.push(format!(
                "read as {} by agentdbg {}",
                run.format().name,
                env!("CARGO_PKG_VERSION")
            ));
        }
        if let Entity::File(_) = entity {
            let steps = run.revisions(thread, &entity, &seqs)?;
            self.transformations.extend(
                steps
                    .iter()
                    .map(|step| format!("{} at seq {}", step.summary, step.seq)),
            );
            self.transformations.extend(
                value["reason"]
                    .as_str()
                    .map(|reason| format!("in doubt: {reason}")),
            );
        }
        let summary = Summary::of(run)?;
        self.retrieval = retrieval(&summary);
        self.producer = Some(Producer {
            agent: Some(summary.agent),
            version: summary.agent_version,
            format: Some(summary.format),
            native_id: summary.native_id,
            session: None,
        });
        Ok(())
    }

    fn trace_fabric(
        &mut self,
        file: &Rc<SpaceFile>,
        branch: &str,
        address: &Address,
        seq: Option<Seq>,
    ) -> Result<()> {
        let entity = address.in_fabric(branch);
        let mut resolver = Resolver::new(
            Reach::new(file, branch, fabric_seq(seq)).with_finder(Finder::from_environment()),
        );
        let resolved = resolver.resolve(entity, &Selection::Path(self.path.clone()))?;
        let value = resolved
            .value
            .filter(|_| resolved.path_exists)
            .map(|value| value.annotated().to_json());
        (self.path_exists, self.sha256) = (value.is_some(), value.as_ref().and_then(digest));
        (self.links, self.unresolved) = (
            resolver.used().into_iter().skip(1).collect(),
            resolver.unresolved(),
        );
        self.sources.push(Source {
            path: file.path().display().to_string(),
            lines: Vec::new(),
            gone: false,
        });
        let revision = file
            .history(entity)?
            .into_iter()
            .rfind(|row| Some(row.seq.unsigned_abs()) == self.seq);
        self.transformations.push(match &revision {
            Some(row) => format!("rebuilt up to its {} at seq {}", row.op, row.seq),
            None => "inherited from a parent branch".to_owned(),
        });
        self.transformations.extend(
            (!self.links.is_empty()).then(|| "links replaced by what they lead to".to_owned()),
        );
        self.producer = revision.map(|row| Producer {
            session: row.session,
            ..Producer::default()
        });
        self.retrieval = file
            .named_did()
            .map(|did| pasteable("agentdbg pull", &[did], &["--force", "--remote"]));
        Ok(())
    }
}

fn digest(value: &Value) -> Option<String> {
    let printed = match value {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        other => format!("{other:#}\n"),
    };
    Some(hex::encode(Sha256::digest(printed)))
}

/// How to get the conversation from its agent.
fn retrieval(run: &Summary) -> Option<String> {
    let native_id = run.native_id.as_deref()?;
    let id = shell_quote(native_id);
    let command = match run.format.as_str() {
        "opencode" | "opencode-stream" => Some(pasteable("opencode export", &[native_id], &[])),
        _ => resume(run),
    };
    let request = match run.format.as_str() {
        "claude-code" | "claude-stream" | "claude-sdk" => {
            format!("call getSessionMessages in the Claude Agent SDK with the session {id}")
        }
        "codex" | "codex-stream" | "codex-app-server" => {
            format!(
                "send `codex app-server` a thread/read request for the thread {id} with includeTurns"
            )
        }
        "acp" => {
            return Some(format!(
                "send the agent a session/load request for the session {id}"
            ));
        }
        _ => return Some(format!("run `{}`", command?)),
    };
    Some(format!("{request}, or run `{}`", command?))
}
