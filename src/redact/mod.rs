//! Replaces secrets with placeholders and home folders with `~`, and leaves all else as it is. No I/O.

mod home;
mod patterns;
mod plausible;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use anyhow::{Context, Result};
use regex::Regex;
use rustc_hash::FxHashSet;
use serde_json::Value;

use self::home::Homes;

/// A shorter secret could be guessed from its hash, so its placeholder has none.
const HASHED_FROM: usize = 20;
const MIN_CUT_SECRET: usize = 6;
const MARK: &str = "[REDACTED:";

/// A secret's place in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// The name of the pattern that found it.
    pub kind: &'static str,
    pub range: Range<usize>,
}

#[derive(Clone, Default)]
pub struct Redactor {
    extra: Vec<Regex>,
    homes: Homes,
    /// Secrets that were seen elsewhere, each with its kind and whether a pattern finds it on its own.
    learned: BTreeMap<String, (&'static str, bool)>,
    has_met_secrets: bool,
    replaced: FxHashSet<String>,
}

impl Redactor {
    /// `extra` are the user's regular expressions. If one has a group named `secret`, only that is replaced.
    pub fn new(extra: &[String], home: Option<&str>) -> Result<Self> {
        let compile = |pattern: &String| {
            Regex::new(pattern)
                .with_context(|| format!("the redaction pattern `{pattern}` is not valid"))
        };
        let mut homes = Homes::default();
        homes.extend(home);
        Ok(Self {
            extra: extra.iter().map(compile).collect::<Result<_>>()?,
            homes,
            ..Self::default()
        })
    }

    /// Also hides the home folder that this path lies in: a run may come from another machine.
    pub fn hide_home_of(&mut self, path: &str) {
        self.homes.extend(home::containing(path));
    }

    /// How many different secrets have been replaced.
    pub fn count(&self) -> usize {
        self.replaced.len()
    }

    fn matches(&self, text: &str) -> Vec<Secret> {
        let mut found = patterns::find(text);
        for pattern in &self.extra {
            let ranges = pattern
                .captures_iter(text)
                .filter_map(|found| found.name("secret").or(found.get(0)));
            found.extend(ranges.map(|found| Secret {
                kind: "custom",
                range: found.range(),
            }));
        }
        found
    }

    /// The secrets in a text, in order.
    pub fn find(&self, text: &str) -> Vec<Secret> {
        let mut found = self.matches(text);
        found.extend(
            text.match_indices('…')
                .filter_map(|(end, _)| self.cut_secret(&text[..end])),
        );
        for (secret, &(kind, _)) in self.learned.iter().filter(|(_, (_, shaped))| !shaped) {
            let places = text.match_indices(secret.as_str());
            found.extend(places.map(|(start, _)| Secret {
                kind,
                range: start..start + secret.len(),
            }));
        }
        found.retain(|secret| !secret.range.is_empty());
        // The sort is stable, so of two that start together the more specific pattern names both.
        found.sort_by_key(|secret| secret.range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });
        found
    }

    /// The start of a known secret at the end of a title or summary that was cut short.
    fn cut_secret(&self, text: &str) -> Option<Secret> {
        let word = text.rsplit(char::is_whitespace).next()?;
        let mut starts = word
            .char_indices()
            .map(|(at, _)| &word[at..])
            .filter(|start| start.len() >= MIN_CUT_SECRET);
        starts.find_map(|start| {
            let (secret, &(kind, _)) = self
                .learned
                .range::<str, _>((Included(start), Unbounded))
                .next()?;
            secret.starts_with(start).then(|| Secret {
                kind,
                range: text.len() - start.len()..text.len(),
            })
        })
    }

    /// Drops what was learned, which slows every search, when moving on to another run.
    pub fn forget(&mut self) {
        self.learned.clear();
        self.has_met_secrets = false;
    }

    pub fn has_met_secrets(&self) -> bool {
        self.has_met_secrets
    }

    /// Notes the secrets in a value, so that they are also found where nothing marks them as such.
    pub fn learn(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                for Secret { kind, range } in self.matches(text) {
                    self.remember(kind, &text[range]);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.learn(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match (named_kind(key, fields), field.as_str()) {
                        (Some(kind), Some(secret)) => self.remember(kind, secret),
                        _ => self.learn(field),
                    }
                }
            }
            _ => {}
        }
    }

    fn remember(&mut self, kind: &'static str, secret: &str) {
        self.has_met_secrets = true;
        // A diff shows the lines of a key apart.
        if secret.contains('\n') {
            let lines = secret
                .lines()
                .filter_map(|line| line.split_whitespace().last())
                .filter(|line| line.len() >= HASHED_FROM);
            lines.for_each(|line| self.remember(kind, line));
        }
        if plausible::is_distinctive(secret) && !self.learned.contains_key(secret) {
            let shaped = self
                .matches(secret)
                .iter()
                .any(|found| found.range == (0..secret.len()));
            self.learned.insert(secret.to_owned(), (kind, shaped));
        }
    }

    pub fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let edits = self.edits(text);
        let edited = if edits.is_empty() {
            Cow::Borrowed(text)
        } else {
            apply(text, 0..text.len(), &edits).into()
        };
        // JSON in a string may spell a secret with escapes that no pattern sees through.
        if edited.starts_with(['{', '['])
            && (edited.contains("\\u") || edited.contains("\\/"))
            && let Ok(nested) = serde_json::from_str::<Value>(&edited)
        {
            let mut redacted = nested.clone();
            self.value(&mut redacted);
            if redacted != nested {
                return redacted.to_string().into();
            }
        }
        edited
    }

    pub fn in_place(&mut self, text: &mut String) {
        if let Cow::Owned(redacted) = self.text(text) {
            *text = redacted;
        }
    }

    /// Redacts every string and key, and the values of fields whose names say that they are secret.
    pub fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                let kinds: Vec<_> = fields.keys().map(|key| named_kind(key, fields)).collect();
                for (field, kind) in fields.values_mut().zip(kinds) {
                    self.value(field);
                    if let (Some(kind), Value::String(secret)) = (kind, field)
                        && !secret.contains(MARK)
                    {
                        *secret = self.placeholder(kind, secret);
                    }
                }
                if fields.keys().any(|key| self.text(key) != key.as_str()) {
                    let renamed = std::mem::take(fields).into_iter();
                    *fields = renamed
                        .map(|(key, field)| (self.text(&key).into_owned(), field))
                        .collect();
                }
            }
            _ => {}
        }
    }

    fn edits(&mut self, text: &str) -> Vec<(Range<usize>, String)> {
        let secrets = self.find(text).into_iter();
        let mut edits: Vec<_> = secrets
            .map(|Secret { kind, range }| (range.clone(), self.placeholder(kind, &text[range])))
            .collect();
        edits.extend(self.homes.find(text).map(|range| (range, "~".to_owned())));
        edits.sort_by_key(|(range, _)| range.start);
        edits
    }

    fn placeholder(&mut self, kind: &str, secret: &str) -> String {
        if !self.replaced.contains(secret) {
            self.replaced.insert(secret.to_owned());
        }
        if secret.len() < HASHED_FROM {
            return format!("{MARK}{kind}]");
        }
        let hash = blake3::hash(secret.as_bytes()).to_hex();
        format!("{MARK}{kind}#{:.8}]", hash.as_str())
    }
}

/// The kind of secret that a field holds, judged by its key, or by its sibling in a name and value pair.
fn named_kind(key: &str, fields: &serde_json::Map<String, Value>) -> Option<&'static str> {
    let sibling = || fields.get("name").or(fields.get("key"))?.as_str();
    let name = if key == "value" { sibling()? } else { key };
    plausible::field_kind(name, fields.get(key)?.as_str()?)
}

/// A stretch of the text with the edits made. An edit that starts before it only takes away.
fn apply(text: &str, stretch: Range<usize>, edits: &[(Range<usize>, String)]) -> String {
    let mut edited = String::with_capacity(stretch.len());
    let mut at = stretch.start;
    for (range, replacement) in edits
        .iter()
        .take_while(|(range, _)| range.start < stretch.end)
    {
        if range.start >= at {
            edited.push_str(&text[at..range.start]);
            edited.push_str(replacement);
        }
        at = at.max(range.end).min(stretch.end);
    }
    edited + &text[at..stretch.end]
}
