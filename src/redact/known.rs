//! Secrets that were seen in one place of a run, and so are found where nothing marks them as such.
//!
//! Titles, messages and excerpts are shortened long before anyone asks for redaction, and a cut may
//! take the name or the `@` that showed a secret to be one. So each secret is kept with its
//! surroundings, and what stands at an ellipsis is compared with those.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use indexmap::IndexMap;

use super::syntax::regex;
use super::{Secret, literal};

/// So much must agree with a known passage. It is also how much of the text before a secret is kept.
const MIN_MATCH: usize = 6;
/// How far past a secret a cut may fall and still take what showed it to be one.
const MAX_PAST: usize = 128;
/// No shortened text is longer.
const MAX_SHOWN: usize = 512;
/// A line of a private key has at least so many characters.
const MIN_LINE: usize = 20;

#[derive(Clone, Default)]
pub struct Known {
    /// The secrets that cannot stand anywhere by chance, and their kinds.
    distinctive: IndexMap<String, &'static str>,
    searcher: OnceLock<Option<AhoCorasick>>,
    forwards: Passages,
    backwards: Passages,
}

/// Secrets among their surroundings, read in one direction, each with its place in the passage.
#[derive(Clone, Default)]
struct Passages(BTreeMap<Vec<u8>, Secret>);

/// The bytes that shortening and quoting leave alone, with their places.
fn solid(text: &str, range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, u8)> + Clone {
    let bytes = range.clone().zip(text.as_bytes()[range].iter().copied());
    bytes.filter(|(_, byte)| !byte.is_ascii_whitespace() && *byte != b'\\')
}

impl Known {
    pub fn is_empty(&self) -> bool {
        self.forwards.0.is_empty()
    }

    pub fn add(&mut self, text: &str, secret: &Secret) {
        let (kind, Range { start, end }) = (secret.kind, secret.range.clone());
        let value = &text[start..end];
        // A diff shows the lines of a key apart.
        let lines = value
            .lines()
            .filter_map(|line| line.split_whitespace().last());
        let parts = lines.filter(|line| line.len() >= MIN_LINE && literal::is_random(line));
        for part in parts.chain(Some(value).filter(|value| literal::is_distinctive(value))) {
            self.distinctive.entry(part.to_owned()).or_insert(kind);
            self.searcher.take();
        }
        let bytes = |range| solid(text, range).map(|(_, byte)| byte);
        let (before, own, after) = (
            bytes(0..start).rev(),
            bytes(start..end),
            bytes(end..text.len()),
        );
        self.forwards
            .add(kind, before.clone(), own.clone(), after.clone());
        self.backwards.add(kind, after, own.rev(), before);
    }

    pub fn find(&self, text: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        let searcher = self.searcher.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            builder
                .match_kind(MatchKind::LeftmostLongest)
                .build(self.distinctive.keys())
                .ok()
        });
        let whole = searcher
            .iter()
            .flat_map(|searcher| searcher.find_iter(text));
        found.extend(
            whole.map(|it| Secret::new(self.distinctive[it.pattern().as_usize()], it.range())),
        );
        for cut in regex!(r"…|\.\.\.").find_iter(text) {
            let before = solid(text, cut.start().saturating_sub(MAX_SHOWN)..cut.start());
            let after = solid(text, cut.end()..text.len().min(cut.end() + MAX_SHOWN));
            found.extend(self.forwards.ending(before));
            found.extend(self.backwards.ending(after.rev()));
        }
        // An excerpt may lie wholly inside a long secret.
        if let Some(inner) = text
            .strip_prefix('…')
            .and_then(|rest| rest.strip_suffix('…'))
            && inner.len() >= MIN_LINE
            && !inner.contains(' ')
            && let Some((_, kind)) = self.distinctive.iter().find(|(it, _)| it.contains(inner))
        {
            found.push(Secret::new(
                kind,
                '…'.len_utf8()..text.len() - '…'.len_utf8(),
            ));
        }
        for Secret { range, .. } in &mut found {
            *range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        }
        found
    }
}

impl Passages {
    /// `lead` and `tail` both run away from the secret.
    fn add(
        &mut self,
        kind: &'static str,
        lead: impl Iterator<Item = u8>,
        secret: impl Iterator<Item = u8>,
        tail: impl Iterator<Item = u8>,
    ) {
        let mut passage = Vec::from_iter(lead.take(MIN_MATCH));
        passage.reverse();
        let start = passage.len();
        passage.extend(secret.take(MAX_SHOWN));
        let end = passage.len();
        passage.extend(tail.take(MAX_PAST));
        // The secret may also stand after other words than it did here.
        self.0
            .insert(passage[start..].to_vec(), Secret::new(kind, 0..end - start));
        self.0.insert(passage, Secret::new(kind, start..end));
    }

    /// What is shown of a secret whose passage is broken off where these bytes end.
    fn ending(&self, shown: impl Iterator<Item = (usize, u8)>) -> Option<Secret> {
        let (places, bytes): (Vec<_>, Vec<_>) = shown.unzip();
        (0..=bytes.len().saturating_sub(MIN_MATCH)).find_map(|from| {
            let start = &bytes[from..];
            let (passage, secret) = self
                .0
                .range::<[u8], _>((Included(start), Unbounded))
                .next()?;
            let shown = places[from..].get(secret.range.start..secret.range.end.min(start.len()));
            let shown = shown.filter(|_| passage.starts_with(start))?;
            let (first, last) = (*shown.first()?, *shown.last()?);
            Some(Secret::new(
                secret.kind,
                first.min(last)..first.max(last) + 1,
            ))
        })
    }
}
