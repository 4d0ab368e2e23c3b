//! Finding the revisions at which an entity had a given value.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::targets::Target;
use super::{Link, Reach};
use crate::fabric::annotate::{Depth, annotate, kind};
use crate::fabric::value::{Text, Value};
use crate::fabric::{Entity, Selection, Seq};

/// How many links may wait on one another at once.
const MAX_CHAIN: usize = 100;
/// How many revisions one search may read.
const MAX_REVISIONS: usize = 10_000_000;

/// A revision at which the entity had the value.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Match {
    pub scope: String,
    pub seq: Seq,
    /// The seq of the next revision; `None` for the latest.
    pub until_seq: Option<Seq>,
    pub links: Vec<LinkedMatch>,
}

/// The revisions at which a linked entity had its part of the value.
#[derive(Clone, Debug, Serialize)]
pub struct LinkedMatch {
    /// Where that part is in the wanted value.
    pub path: Vec<Text>,
    /// `None` for the space in which the search began.
    pub space: Option<String>,
    pub id: String,
    pub scope: String,
    pub seqs: Vec<Seq>,
}

/// A linked entity that matched, and what it links to in turn.
struct Proof {
    found: LinkedMatch,
    links: Vec<Rc<Proof>>,
}

/// A link inside a revision that otherwise matches, and what its target must hold.
struct Claim<'v, 'w> {
    link: Link<'v>,
    /// The part of the selection that lies beyond the link.
    beyond: &'v [Text],
    wanted: &'w Value,
    at: Vec<Text>,
}

/// An entity, a path in it, and the address of the part of the wanted value that should be there.
type Question = (Target, Vec<Text>, *const Value);

/// One revision, and the proofs of its links if it matches.
type Verdict = (Seq, Option<Vec<Rc<Proof>>>);

pub struct Matcher<'w> {
    reach: Reach,
    follow_links: bool,
    wanted: &'w Value,
    answers: HashMap<Question, Option<Rc<Proof>>>,
    chain: usize,
    revisions: usize,
    /// The first linked entity that never had its part of the value, and where that part is.
    pub first_miss: Option<(String, Vec<Text>)>,
    /// Revisions that could not be read, and so match nothing.
    pub unreadable: Vec<anyhow::Error>,
}

impl<'w> Matcher<'w> {
    /// `wanted` is plain JSON, as `value-at` prints it.
    pub fn new(reach: Reach, wanted: &'w Value, follow_links: bool) -> Self {
        Self {
            reach,
            follow_links,
            wanted,
            answers: HashMap::new(),
            chain: 0,
            revisions: 0,
            first_miss: None,
            unreadable: Vec::new(),
        }
    }

    pub fn matches(&mut self, entity: Entity<'_>, selection: &Selection) -> Result<Vec<Match>> {
        let verdicts = self.search(
            &Target::at_home(entity),
            &selection.segments(),
            self.wanted,
            &[],
        )?;
        let next_seqs = verdicts
            .iter()
            .skip(1)
            .map(|(seq, _)| Some(*seq))
            .chain([None]);
        let matches = verdicts
            .iter()
            .zip(next_seqs)
            .filter_map(|((seq, proofs), until_seq)| {
                let mut links = Vec::new();
                flatten(proofs.as_ref()?, &mut HashSet::new(), &mut links);
                Some(Match {
                    scope: entity.scope.into(),
                    seq: *seq,
                    until_seq,
                    links,
                })
            });
        Ok(matches.collect())
    }

    fn search(
        &mut self,
        target: &Target,
        path: &[Text],
        wanted: &'w Value,
        at: &[Text],
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        let Some(site) = self.reach.site(target.space.as_deref())? else {
            return Ok(verdicts);
        };
        site.file.replay(site.entity(target), &mut |seq, state| {
            self.revisions += 1;
            ensure!(self.revisions <= MAX_REVISIONS, "the search would read more than {MAX_REVISIONS} revisions; match a part with --path");
            let document = state.map_err(|error| self.unreadable.push(error)).ok().and_then(|state| state.document.as_ref());
            let proofs = document.map(|document| self.judge(target, document, path, wanted, at)).transpose()?;
            verdicts.push((seq, proofs.flatten()));
            Ok(())
        })?;
        Ok(verdicts)
    }

    /// Compares the revision's own content first, since that is cheap, and only then its links.
    fn judge(
        &mut self,
        holder: &Target,
        document: &Value,
        path: &[Text],
        wanted: &'w Value,
        at: &[Text],
    ) -> Result<Option<Vec<Rc<Proof>>>> {
        let mut comparison = Comparison {
            follow_links: self.follow_links,
            at: at.to_vec(),
            claims: Vec::new(),
        };
        if !comparison.fits_at(document, path, wanted) {
            return Ok(None);
        }
        let mut proofs = Vec::new();
        for claim in comparison.claims {
            let path = [&claim.link.document_path()[..], claim.beyond].concat();
            let proven = proofs.len();
            for target in self.reach.targets(holder, claim.link)?.unwrap_or_default() {
                proofs.extend(self.prove(target, &path, &claim)?);
            }
            if proofs.len() == proven {
                self.first_miss
                    .get_or_insert((claim.link.id().unwrap_or(&holder.id).into(), claim.at));
                return Ok(None);
            }
        }
        Ok(Some(proofs))
    }

    fn prove(
        &mut self,
        target: Target,
        path: &[Text],
        claim: &Claim<'_, 'w>,
    ) -> Result<Option<Rc<Proof>>> {
        let question = (
            target.clone(),
            path.to_vec(),
            std::ptr::from_ref(claim.wanted),
        );
        if let Some(answer) = self.answers.get(&question) {
            return Ok(answer.clone());
        }
        // A cycle that comes back to the same question proves nothing.
        self.answers.insert(question.clone(), None);
        ensure!(
            self.chain < MAX_CHAIN,
            "more than {MAX_CHAIN} links lead one to the next; match a part with --path"
        );
        self.chain += 1;
        let verdicts = self.search(&target, path, claim.wanted, &claim.at)?;
        self.chain -= 1;

        let (seqs, links): (Vec<_>, Vec<_>) = verdicts
            .into_iter()
            .filter_map(|(seq, proofs)| Some((seq, proofs?)))
            .unzip();
        let Target { space, id, scope } = target;
        let found = LinkedMatch {
            path: claim.at.clone(),
            space,
            id,
            scope,
            seqs,
        };
        let proof = (!found.seqs.is_empty()).then(|| {
            Rc::new(Proof {
                found,
                links: links.concat(),
            })
        });
        self.answers.insert(question, proof.clone());
        Ok(proof)
    }
}

fn flatten(proofs: &[Rc<Proof>], seen: &mut HashSet<*const Proof>, out: &mut Vec<LinkedMatch>) {
    for proof in proofs {
        if seen.insert(Rc::as_ptr(proof)) {
            out.push(proof.found.clone());
            flatten(&proof.links, seen, out);
        }
    }
}

/// Compares one revision with a wanted value, setting its links aside as claims.
struct Comparison<'v, 'w> {
    follow_links: bool,
    at: Vec<Text>,
    claims: Vec<Claim<'v, 'w>>,
}

impl<'v, 'w> Comparison<'v, 'w> {
    fn fits_at(&mut self, mut value: &'v Value, mut path: &'v [Text], wanted: &'w Value) -> bool {
        while let [segment, rest @ ..] = path {
            if let Some(link) = Link::of(value).filter(|_| self.follow_links) {
                self.claims.push(Claim {
                    link,
                    beyond: path,
                    wanted,
                    at: self.at.clone(),
                });
                return true;
            }
            let Some(child) = value.get(segment) else {
                return false;
            };
            (value, path) = (child, rest);
        }
        self.fits(value, wanted)
    }

    fn fits(&mut self, value: &'v Value, wanted: &'w Value) -> bool {
        if let Some(link) = Link::of(value) {
            // A link that is shown as one, marked as unresolved or not, is compared as one.
            let shown = |depth| {
                annotate(value, depth)
                    .get("$link")
                    .is_some_and(|shown| Some(shown) == wanted.get("$link"))
            };
            if value == wanted
                || (wanted.get("$link").is_some() && (shown(Depth::VALUE) || shown(Depth::Full)))
            {
                return true;
            }
            self.claims.push(Claim {
                link,
                beyond: &[],
                wanted,
                at: self.at.clone(),
            });
            return self.follow_links;
        }
        match (value, wanted.get("$sparseArray")) {
            (Value::Array(array), sparse) => {
                let (length, elements) = match sparse {
                    Some(sparse) => (
                        sparse.get("length").and_then(Value::as_count),
                        sparse.get("entries"),
                    ),
                    None => (wanted.as_array().map(|wanted| wanted.len()), Some(wanted)),
                };
                let members = array
                    .iter()
                    .map(|(index, element)| (index.to_string().as_str().into(), element));
                length == Some(array.len())
                    && elements
                        .is_some_and(|elements| self.members_fit(members.collect(), elements))
            }
            (Value::Object(object), _)
                if wanted.as_object().is_some() && kind(value) == "object" =>
            {
                self.members_fit(
                    object
                        .iter()
                        .map(|(key, member)| (key.clone(), member))
                        .collect(),
                    wanted,
                )
            }
            _ => value == wanted || shown_as(value, wanted),
        }
    }

    fn members_fit(&mut self, members: Vec<(Text, &'v Value)>, wanted: &'w Value) -> bool {
        if members.len() != wanted.children().count() {
            return false;
        }
        for (key, member) in members {
            let Some(wanted) = wanted.get(&key) else {
                return false;
            };
            self.at.push(key);
            if !self.fits(member, wanted) {
                return false;
            }
            self.at.pop();
        }
        true
    }
}

/// Whether `value-at` prints `value` as `wanted`.
fn shown_as(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (Value::Number(number), Value::Null) => !number.is_finite(),
        (Value::Number(number), Value::Number(wanted)) => number == wanted,
        _ => !matches!(kind(value), "string" | "object") && annotate(value, Depth::Full) == *wanted,
    }
}
