//! The entities that a link can mean, in this space and in others that are at hand.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;

use super::Link;
use crate::fabric::scope::{self, Kind, Scope, Viewer};
use crate::fabric::value::Value;
use crate::fabric::{Entity, Finder, LATEST, Seq, SpaceFile};

/// How many links have a say in which DID a file is.
const VOTES: usize = 64;

/// An entity in one scope of one space.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Target {
    /// `None` for the space in which the search began.
    pub space: Option<String>,
    pub id: String,
    pub scope: String,
}

impl Target {
    pub fn at_home(entity: Entity<'_>) -> Self {
        Self {
            space: None,
            id: entity.id.into(),
            scope: entity.scope.into(),
        }
    }
}

/// A space, with the branch and seq at which it is read.
pub(super) struct Site {
    pub file: Rc<SpaceFile>,
    branch: String,
    pub seq: Seq,
}

impl Site {
    pub fn entity<'a>(&'a self, target: &'a Target) -> Entity<'a> {
        Entity {
            branch: &self.branch,
            id: &target.id,
            scope: &target.scope,
        }
    }
}

/// Where links may lead. The home space is read at one branch and seq; any other at the head of its
/// default branch, since the seqs of two spaces are unrelated.
pub struct Reach {
    home: Rc<Site>,
    others: HashMap<String, Option<Rc<Site>>>,
    finder: Finder,
    viewer: Option<Viewer>,
}

impl Reach {
    pub fn new(file: &Rc<SpaceFile>, branch: &str, seq: Seq) -> Self {
        Self {
            home: Rc::new(Site {
                file: Rc::clone(file),
                branch: branch.into(),
                seq,
            }),
            others: HashMap::new(),
            finder: Finder::default(),
            viewer: None,
        }
    }

    /// Looks for other spaces where `finder` does, and not only beside the home file.
    pub fn with_finder(self, finder: Finder) -> Self {
        Self { finder, ..self }
    }

    /// Narrows `user` and `session` links to this identity's keys.
    pub fn with_viewer(self, viewer: Option<Viewer>) -> Self {
        Self { viewer, ..self }
    }

    /// `None` for a space that is not at hand.
    pub(super) fn site(&mut self, space: Option<&str>) -> Result<Option<Rc<Site>>> {
        let Some(did) = space else {
            return Ok(Some(Rc::clone(&self.home)));
        };
        if !self.others.contains_key(did) {
            let file = self
                .finder
                .exact(did, self.home.file.path())
                .map(|path| SpaceFile::open(&path))
                .transpose()?;
            let site = file.map(|file| {
                Rc::new(Site {
                    file: Rc::new(file),
                    branch: String::new(),
                    seq: LATEST,
                })
            });
            self.others.insert(did.into(), site);
        }
        Ok(self.others.get(did).cloned().flatten())
    }

    /// Each entity that a link inside `from` can mean; `None` if its space is not at hand.
    pub(super) fn targets(&mut self, from: &Target, link: Link<'_>) -> Result<Option<Vec<Target>>> {
        let space = match link.space() {
            None => from.space.clone(),
            Some(did) if self.home.file.did()? == Some(did) => None,
            Some(did) => Some(did.into()),
        };
        let Some(site) = self.site(space.as_deref())? else {
            return Ok(None);
        };
        let id = link.id().unwrap_or(&from.id);
        let of_kind = |kind| -> Result<Vec<String>> {
            let keys = site
                .file
                .holdings(&site.branch, Some(id))?
                .into_iter()
                .map(|holding| holding.scope);
            let visible = |scope: Scope| {
                scope.kind == kind && self.viewer.iter().all(|viewer| viewer.owns(&scope))
            };
            Ok(keys.filter(|key| visible(Scope::of(key))).collect())
        };
        let scopes = match link.scope() {
            None | Some("inherit") => vec![from.scope.clone()],
            Some(scope::SPACE) => vec![scope::SPACE.into()],
            Some("user") => of_kind(Kind::User)?,
            Some("session") => of_kind(Kind::Session)?,
            Some(_) => Vec::new(),
        };
        Ok(Some(
            scopes
                .into_iter()
                .map(|scope| Target {
                    space: space.clone(),
                    id: id.into(),
                    scope,
                })
                .collect(),
        ))
    }
}

impl SpaceFile {
    /// The space's DID. No table holds it, so for a file that is not named after it, it is inferred:
    /// the space that most links name when their target is in this file.
    pub fn did(&self) -> Result<Option<&str>> {
        if self.named_did().is_none() && self.inferred_did.get().is_none() {
            let did = self.infer_did()?;
            self.inferred_did.get_or_init(|| did);
        }
        Ok(self
            .named_did()
            .or_else(|| self.inferred_did.get()?.as_deref()))
    }

    fn infer_did(&self) -> Result<Option<String>> {
        let branches = self.branches()?;
        let mut holds = self
            .db
            .prepare("SELECT 1 FROM revision WHERE branch = ?1 AND id = ?2")?;
        let mut votes: HashMap<String, usize> = HashMap::new();
        self.scan(r#""space""#, &mut |_, stored| {
            let value = Value::decode(stored).unwrap_or_default();
            let mut links = Vec::new();
            Link::each_in(&value, &mut |link, _| {
                links.extend(link.space().zip(link.id()))
            });
            for (space, id) in links {
                for branch in &branches {
                    if holds.exists([branch, id])? {
                        *votes.entry(space.into()).or_default() += 1;
                        break;
                    }
                }
            }
            Ok(votes.values().sum::<usize>() < VOTES)
        })?;
        let cast: usize = votes.values().sum();
        Ok(votes
            .into_iter()
            .find(|(_, count)| count * 2 > cast)
            .map(|(did, _)| did))
    }
}
