//! Replacing links with what they point at.

use std::rc::Rc;

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use super::targets::Target;
use super::{Link, Reach};
use crate::fabric::annotate::{Depth, annotate_link};
use crate::fabric::value::{Array, MAX_DEPTH, Object, Text, Value};
use crate::fabric::{Entity, Selection, Seq, State};

/// Shared children multiply, so a small file can resolve to a value of any size.
const MAX_BYTES: usize = 512 << 20;
/// What following a link counts against that, so that time is bounded too.
const LINK_COST: usize = 512;
/// How many links may wait on one another at once.
const MAX_CHAIN: usize = 200;

/// Why a link was left in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "&str")]
pub enum Reason {
    /// It leads back to a value that contains it.
    Cycle,
    /// Its target is absent or has nothing at its path.
    Dangling,
    /// Its target exists under several scope keys of the kind that it names.
    Ambiguous,
    /// Its space is not at hand.
    UnavailableSpace,
}

impl From<Reason> for &str {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Cycle => "cycle",
            Reason::Dangling => "dangling",
            Reason::Ambiguous => "ambiguous",
            Reason::UnavailableSpace => "unavailable-space",
        }
    }
}

/// A link that was left in place.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Unresolved {
    pub reason: Reason,
    /// The entity that holds the link.
    pub from: String,
    pub id: String,
    /// The space that the link names.
    pub space: Option<String>,
    /// For an ambiguous link, the scope keys that it can mean.
    pub candidates: Vec<String>,
}

/// An entity that was read, and the revision of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Used {
    /// `None` for the space in which the search began.
    pub space: Option<String>,
    pub id: String,
    pub scope: String,
    pub seq: Seq,
}

struct Document {
    target: Target,
    seq: Seq,
    root: Value,
}

/// A value in a document, by a path that passes through no link.
#[derive(Clone)]
struct Landing {
    document: Rc<Document>,
    path: Vec<Text>,
}

impl Landing {
    fn root(document: &Rc<Document>) -> Self {
        Self {
            document: Rc::clone(document),
            path: Vec::new(),
        }
    }

    fn value(&self) -> Option<&Value> {
        self.path.iter().try_fold(&self.document.root, Value::get)
    }
}

/// A link that could not be followed.
struct Blocked {
    unresolved: Unresolved,
    /// The link, annotated.
    link: Value,
    candidates: Vec<Rc<Document>>,
    /// The link's own path in a candidate, and what was still to be taken from there.
    path: Vec<Text>,
    beyond: Vec<Text>,
}

enum Reached {
    Landing(Landing),
    Nothing,
    Blocked(Box<Blocked>),
}

/// What is at a path once links are followed.
pub struct Resolved {
    /// Whether the entity does.
    pub exists: bool,
    /// False where a link on the way was left in place; `value` is then that link's mark.
    pub path_exists: bool,
    pub value: Option<Value>,
}

pub struct Resolver {
    reach: Reach,
    /// Every entity asked for so far. They stay, so the addresses of their values identify them.
    documents: IndexMap<Target, Option<Rc<Document>>, FxBuildHasher>,
    unresolved: IndexSet<Unresolved>,
    /// The links being followed, and the containers and ambiguous candidates being copied.
    following: Vec<*const Value>,
    open: Vec<*const Value>,
    spent: usize,
    pub(super) budget: usize,
}

impl Resolver {
    pub fn new(reach: Reach) -> Self {
        Self {
            reach,
            documents: IndexMap::default(),
            unresolved: IndexSet::new(),
            following: Vec::new(),
            open: Vec::new(),
            spent: 0,
            budget: MAX_BYTES,
        }
    }

    /// The selected value with every link replaced by its target, or by a mark that says why not.
    pub fn resolve(&mut self, entity: Entity<'_>, selection: &Selection) -> Result<Resolved> {
        let Some(document) = self.document(Target::at_home(entity))? else {
            return Ok(Resolved {
                exists: false,
                path_exists: false,
                value: None,
            });
        };
        (self.spent, self.following, self.open) = Default::default();
        let reached = self.walk(Landing::root(&document), &selection.segments())?;
        let path_exists = match &reached {
            Reached::Landing(_) => true,
            Reached::Nothing => false,
            Reached::Blocked(blocked) => blocked.beyond.is_empty(),
        };
        Ok(Resolved {
            exists: true,
            path_exists,
            value: self.copy_reached(reached)?,
        })
    }

    /// The entities read so far, in the order in which they were met.
    pub fn used(&self) -> Vec<Used> {
        let used = |document: &Rc<Document>| {
            let Target { space, id, scope } = document.target.clone();
            Used {
                space,
                id,
                scope,
                seq: document.seq,
            }
        };
        self.documents.values().flatten().map(used).collect()
    }

    pub fn unresolved(&self) -> Vec<Unresolved> {
        self.unresolved.iter().cloned().collect()
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent += bytes;
        ensure!(
            self.spent <= self.budget,
            "its links resolve to more than {} MiB; select a part with --path",
            self.budget >> 20
        );
        ensure!(
            self.open.len() <= MAX_DEPTH,
            "its links resolve more than {MAX_DEPTH} levels deep; select a part with --path"
        );
        ensure!(
            self.following.len() <= MAX_CHAIN,
            "more than {MAX_CHAIN} of its links lead one to the next"
        );
        Ok(())
    }

    fn document(&mut self, target: Target) -> Result<Option<Rc<Document>>> {
        if let Some(known) = self.documents.get(&target) {
            return Ok(known.clone());
        }
        let Some(site) = self.reach.site(target.space.as_deref())? else {
            return Ok(None);
        };
        let state = site.file.state(site.entity(&target), site.seq)?;
        let document = state.and_then(|State { seq, document }| {
            Some(Rc::new(Document {
                target: target.clone(),
                seq,
                root: document?,
            }))
        });
        self.documents.insert(target, document.clone());
        Ok(document)
    }

    /// Takes `path` from `place`, following each link on the way and at the end.
    fn walk(&mut self, mut place: Landing, path: &[Text]) -> Result<Reached> {
        let mut rest = path.iter();
        loop {
            let Some(value) = place.value() else {
                return Ok(Reached::Nothing);
            };
            if let Some(link) = Link::of(value) {
                place = match self.follow(&place.document, link)? {
                    Reached::Landing(target) => target,
                    Reached::Nothing => return Ok(Reached::Nothing),
                    Reached::Blocked(mut blocked) => {
                        blocked.beyond.extend(rest.cloned());
                        return Ok(Reached::Blocked(blocked));
                    }
                };
            }
            match rest.next() {
                Some(segment) => place.path.push(segment.clone()),
                None => return Ok(Reached::Landing(place)),
            }
        }
    }

    /// Where a link ends up, which is never at another link.
    fn follow(&mut self, from: &Document, link: Link<'_>) -> Result<Reached> {
        self.spend(LINK_COST)?;
        if self.following.contains(&std::ptr::from_ref(link.0)) {
            return Ok(block(Reason::Cycle, from, link, Vec::new()));
        }
        let Some(targets) = self.reach.targets(&from.target, link)? else {
            return Ok(block(Reason::UnavailableSpace, from, link, Vec::new()));
        };
        let mut candidates = Vec::new();
        for target in targets {
            candidates.extend(self.document(target)?);
        }
        let target = match &candidates[..] {
            [] => return Ok(block(Reason::Dangling, from, link, Vec::new())),
            [only] => Landing::root(only),
            _ => return Ok(block(Reason::Ambiguous, from, link, candidates)),
        };
        self.following.push(link.0);
        let reached = self.walk(target, &link.document_path())?;
        self.following.pop();
        Ok(match reached {
            Reached::Nothing => block(Reason::Dangling, from, link, Vec::new()),
            reached => reached,
        })
    }

    fn copy_reached(&mut self, reached: Reached) -> Result<Option<Value>> {
        match reached {
            Reached::Landing(place) => place
                .value()
                .map(|value| self.copy(&place.document, value))
                .transpose(),
            Reached::Nothing => Ok(None),
            Reached::Blocked(blocked) => self.mark(*blocked).map(Some),
        }
    }

    fn copy(&mut self, document: &Document, value: &Value) -> Result<Value> {
        if let Some(link) = Link::of(value) {
            return self.copy_link(document, link);
        }
        self.open.push(value);
        self.spend(size_of::<Value>() + text_bytes(value))?;
        let copy = match value {
            Value::Array(array) => {
                Value::Array(array.try_map(|element| self.copy(document, element))?)
            }
            Value::Object(object) => {
                let mut members = Vec::with_capacity(object.len());
                for (key, member) in object.iter() {
                    members.push((key.clone(), self.copy(document, member)?));
                }
                Value::Object(members.into_iter().collect())
            }
            leaf => leaf.clone(),
        };
        self.open.pop();
        Ok(copy)
    }

    fn copy_link(&mut self, from: &Document, link: Link<'_>) -> Result<Value> {
        let reached = match self.follow(from, link)? {
            Reached::Landing(place) if self.is_open(&place) => {
                block(Reason::Cycle, from, link, Vec::new())
            }
            reached => reached,
        };
        Ok(self.copy_reached(reached)?.unwrap_or_default())
    }

    fn is_open(&self, place: &Landing) -> bool {
        place
            .value()
            .is_some_and(|value| self.open.contains(&std::ptr::from_ref(value)))
    }

    /// What stands in for a link that was left in place. An ambiguous one shows what each candidate holds.
    fn mark(&mut self, blocked: Blocked) -> Result<Value> {
        let mut mark = Object::default();
        mark.insert("$link".into(), blocked.link);
        mark.insert(
            "$unresolved".into(),
            <&str>::from(blocked.unresolved.reason).into(),
        );
        self.unresolved.insert(blocked.unresolved);
        let path = [blocked.path, blocked.beyond].concat();
        let mut candidates = Array::default();
        for document in &blocked.candidates {
            let mut candidate = Object::default();
            candidate.insert("scope".into(), document.target.scope.as_str().into());
            candidate.insert("seq".into(), Value::Number(document.seq as f64));
            if let Some(value) = self.copy_candidate(document, &path)? {
                candidate.insert("value".into(), value);
            }
            candidates.push(Value::Object(candidate));
        }
        if candidates.len() > 0 {
            mark.insert("$candidates".into(), Value::Array(candidates));
        }
        Ok(Value::Object(mark))
    }

    /// `None` where the candidate has nothing at the path, or is being copied already.
    fn copy_candidate(&mut self, document: &Rc<Document>, path: &[Text]) -> Result<Option<Value>> {
        let root = Landing::root(document);
        if self.is_open(&root) {
            return Ok(None);
        }
        // A mark, its list and its entry are three levels of the result.
        let depth = self.open.len();
        self.open.extend([std::ptr::from_ref(&document.root); 3]);
        let value = match self.walk(root, path)? {
            Reached::Landing(place) if self.is_open(&place) => None,
            reached => self.copy_reached(reached)?,
        };
        self.open.truncate(depth);
        Ok(value)
    }
}

fn block(
    reason: Reason,
    from: &Document,
    link: Link<'_>,
    candidates: Vec<Rc<Document>>,
) -> Reached {
    let unresolved = Unresolved {
        reason,
        from: from.target.id.clone(),
        id: link.id().unwrap_or(&from.target.id).into(),
        space: link.space().map(Into::into),
        candidates: candidates
            .iter()
            .map(|document| document.target.scope.clone())
            .collect(),
    };
    let (link, path) = (annotate_link(link, Depth::VALUE), link.document_path());
    Reached::Blocked(Box::new(Blocked {
        unresolved,
        link,
        candidates,
        path,
        beyond: Vec::new(),
    }))
}

/// The bytes that a copy of the value holds, apart from its children.
fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) | Value::Symbol(text) => text.as_ref().len(),
        Value::BigInt(bytes) => bytes.len(),
        Value::Object(object) => object
            .keys()
            .map(|key| size_of::<Text>() + key.as_ref().len())
            .sum(),
        Value::Tagged(_) => value.to_string().len(),
        _ => 0,
    }
}
