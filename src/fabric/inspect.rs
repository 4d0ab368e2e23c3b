//! The answers of `value-at`, `overlay` and `diff`, in the JSON of `cf inspect`.

use std::borrow::Cow;

use anyhow::Result;
use serde::Serialize;

use super::annotate::{Depth, annotate, summary};
use super::diff::{Change, changes};
use super::scope::{Kind, Scope, Viewer};
use super::value::{Text, Value};
use super::{Entity, LATEST, Seq, SpaceFile};

/// The part of a document that is asked about.
#[derive(Clone, Debug)]
pub enum Selection {
    Document,
    /// A path inside the document's `value`.
    Path(Vec<String>),
}

impl Selection {
    /// The path from the root of the document.
    pub(super) fn segments(&self) -> Vec<Text> {
        match self {
            Self::Document => Vec::new(),
            Self::Path(path) => std::iter::once("value".into())
                .chain(path.iter().map(|segment| segment.as_str().into()))
                .collect(),
        }
    }

    pub(super) fn of<'a>(&self, document: &'a Value) -> Option<Cow<'a, Value>> {
        match self {
            Self::Document => Some(Cow::Borrowed(document)),
            Self::Path(path) => document.get("value")?.select(path),
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ValueAt {
    pub exists: bool,
    pub path_exists: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    #[serde(flatten)]
    pub view: Option<View>,
}

impl ValueAt {
    pub fn new(exists: bool, found: Option<&Value>, depth: Depth) -> Self {
        let value = annotate(found.unwrap_or(&Value::Undefined), depth);
        Self {
            exists,
            path_exists: found.is_some(),
            value: Some(value),
            view: None,
        }
    }

    /// The same answer, given for an identity.
    pub fn seen_through(self, view: View) -> Self {
        Self {
            value: self.value.filter(|_| self.exists),
            view: Some(view),
            ..self
        }
    }
}

/// The scope that an identity reads. It is an approximation, since the runtime's choice also depends on schemas.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_kind: Option<Kind>,
    /// Whether a less private scope has a row too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<bool>,
    approximation: bool,
    /// Why each more private scope that has a row was passed over.
    #[serde(skip)]
    pub skipped: Vec<anyhow::Error>,
}

#[derive(Debug, Serialize)]
pub struct Overlay {
    pub id: String,
    pub variants: Vec<Variant>,
    pub overridden: bool,
    pub divergent: bool,
}

#[derive(Debug, Serialize)]
pub struct Variant {
    pub scope: String,
    #[serde(flatten)]
    pub owner: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    pub summary: String,
    pub revisions: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub id: String,
    pub from_seq: Option<Seq>,
    pub to_seq: Option<Seq>,
    pub from_exists: bool,
    pub to_exists: bool,
    pub changes: Vec<Change>,
}

impl SpaceFile {
    fn document(&self, entity: Entity<'_>, seq: Seq) -> Result<Option<Value>> {
        Ok(self.state(entity, seq)?.and_then(|state| state.document))
    }

    pub fn value_at(
        &self,
        entity: Entity<'_>,
        seq: Seq,
        selection: &Selection,
        depth: Depth,
    ) -> Result<ValueAt> {
        let document = self.document(entity, seq)?;
        let found = document
            .as_ref()
            .and_then(|document| selection.of(document));
        Ok(ValueAt::new(document.is_some(), found.as_deref(), depth))
    }

    /// The most private of the viewer's scopes that has a readable row by `seq`, even a delete.
    pub fn view(&self, branch: &str, id: &str, seq: Seq, viewer: &Viewer) -> View {
        let mut view = View {
            resolved_scope: None,
            resolved_kind: None,
            overrides: None,
            approximation: true,
            skipped: Vec::new(),
        };
        for scope in viewer.keys() {
            match (
                self.state(
                    Entity {
                        branch,
                        id,
                        scope: &scope,
                    },
                    seq,
                ),
                &view.resolved_scope,
            ) {
                (Ok(None), _) => {}
                (_, Some(_)) => view.overrides = Some(true),
                (Err(error), None) => view.skipped.push(error),
                (Ok(Some(_)), None) => {
                    view.resolved_kind = Some(Scope::of(&scope).kind);
                    view.resolved_scope = Some(scope);
                    view.overrides = Some(false);
                }
            }
        }
        view
    }

    /// The entity's latest value in every scope that holds it.
    pub fn overlay(&self, branch: &str, id: &str) -> Result<Overlay> {
        let mut variants = Vec::new();
        let mut values = Vec::new();
        for holding in self.holdings(branch, Some(id))? {
            let read = self.document(
                Entity {
                    branch,
                    id,
                    scope: &holding.scope,
                },
                LATEST,
            );
            let read = read
                .map_err(|error| format!("«decode-error: {error:#}»"))
                .and_then(|document| {
                    let mut document = document.ok_or("(absent)")?;
                    Ok(document
                        .get_mut("value")
                        .map(std::mem::take)
                        .unwrap_or_default())
                });
            variants.push(Variant {
                owner: Scope::of(&holding.scope),
                scope: holding.scope,
                value: read
                    .as_ref()
                    .ok()
                    .map(|value| annotate(value, Depth::VALUE)),
                summary: read.as_ref().map_or_else(String::clone, summary),
                revisions: holding.revisions,
            });
            values.push(read);
        }
        let divergent = values.iter().any(|value| Some(value) != values.first());
        Ok(Overlay {
            id: id.into(),
            overridden: variants.len() > 1,
            variants,
            divergent,
        })
    }

    /// Without bounds, from before the first commit to the latest.
    pub fn diff(
        &self,
        entity: Entity<'_>,
        from: Option<Seq>,
        to: Option<Seq>,
        selection: &Selection,
    ) -> Result<Diff> {
        let old = self.document(entity, from.unwrap_or(0))?;
        let new = self.document(entity, to.unwrap_or(LATEST))?;
        let [before, after] = [&old, &new].map(|document| selection.of(document.as_ref()?));
        Ok(Diff {
            id: entity.id.into(),
            from_seq: from,
            to_seq: to,
            from_exists: old.is_some(),
            to_exists: new.is_some(),
            changes: changes(before.as_deref(), after.as_deref()),
        })
    }
}
