//! Replaces secrets with placeholders and home folders with `~`, and leaves all else as it is. No I/O.

mod binding;
mod home;
mod known;
mod literal;
mod name;
mod patterns;
mod spelling;
mod syntax;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result};
use regex::Regex;
use rustc_hash::FxHashSet;
use serde_json::Value;

use self::home::Homes;
use self::known::Known;
use self::spelling::each_reading;
use self::syntax::{is_among, regex};

/// A shorter secret could be guessed from its hash, so its placeholder has none.
const HASHED_FROM: usize = 20;
const MARK: &str = "[REDACTED:";

/// A secret's place in a text. It is displayed as its kind and its variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// The name of the pattern that found it.
    pub kind: &'static str,
    /// The name that it is bound to.
    pub variable: Option<String>,
    pub range: Range<usize>,
}

impl Secret {
    fn new(kind: &'static str, range: Range<usize>) -> Self {
        Self {
            kind,
            variable: None,
            range,
        }
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.variable {
            Some(variable) => write!(f, "a secret ({}, given to {variable})", self.kind),
            None => write!(f, "a secret ({})", self.kind),
        }
    }
}

#[derive(Clone, Default)]
pub struct Redactor {
    extra: Vec<Regex>,
    homes: Homes,
    known: Known,
    replaced: FxHashSet<String>,
}

impl Redactor {
    /// `extra` are the user's regular expressions. If one has a group named `secret`, only that is replaced.
    pub fn new(extra: &[String], home: Option<&str>) -> Result<Self> {
        let compile = |pattern: &String| {
            Regex::new(pattern)
                .with_context(|| format!("the redaction pattern `{pattern}` is not valid"))
        };
        Ok(Self {
            extra: extra.iter().map(compile).collect::<Result<_>>()?,
            homes: Homes::new(home),
            ..Self::default()
        })
    }

    /// Also hides the home folder that this path lies in: a run may come from another machine.
    pub fn hide_home_of(&mut self, path: &str) {
        self.homes.note_folder_of_run(path);
    }

    /// How many different secrets have been replaced.
    pub fn count(&self) -> usize {
        self.replaced.len()
    }

    /// The secrets that a plain text shows to be such by itself.
    fn evident(&self, text: &str) -> Vec<Secret> {
        let mut found = patterns::find(text);
        found.extend(binding::find(text));
        for pattern in &self.extra {
            let ranges = pattern
                .captures_iter(text)
                .filter_map(|found| found.name("secret").or(found.get(0)));
            found.extend(ranges.map(|found| Secret::new("custom", found.range())));
        }
        found.retain(|it| !it.range.is_empty() && !text[..it.range.start].ends_with(MARK));
        found
    }

    /// The secrets in a text, in order.
    pub fn find(&self, text: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        each_reading(text, |reading| {
            let mut secrets = self.evident(&reading.text);
            secrets.extend(self.known.find(&reading.text));
            found.extend(secrets.into_iter().map(|secret| {
                Secret {
                    variable: (secret.variable)
                        .or_else(|| variable_before(&reading.text[..secret.range.start])),
                    range: reading.written(secret.range),
                    ..secret
                }
            }));
        });
        // The sort is stable, so of two that start together the more specific pattern names both.
        found.sort_by_key(|secret| secret.range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
                kept.variable = kept.variable.take().or(next.variable.take());
            }
            overlaps
        });
        found
    }

    /// Drops what was learned, when moving on to another run.
    pub fn forget(&mut self) {
        self.known = Known::default();
        self.homes.forget();
    }

    pub fn has_met_secrets(&self) -> bool {
        !self.known.is_empty()
    }

    /// Notes the secrets and homes in a value, so that they are also found where nothing marks them as such.
    pub fn learn(&mut self, value: &Value) {
        self.learn_field(None, value);
    }

    fn learn_field(&mut self, name: Option<&str>, value: &Value) {
        let children: Vec<&Value> = match value {
            Value::String(text) => {
                self.homes.learn(text);
                let (text, _) = bound(name, text);
                return each_reading(&text, |reading| {
                    for secret in self.evident(&reading.text) {
                        self.known.add(&reading.text, &secret);
                    }
                });
            }
            Value::Array(items) => items.iter().collect(),
            Value::Object(fields) => {
                fields.keys().for_each(|key| self.homes.learn(key));
                fields.values().collect()
            }
            _ => return,
        };
        for (name, child) in names(name, value).iter().zip(children) {
            self.learn_field(name.as_deref(), child);
        }
    }

    pub fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        self.field(None, text)
    }

    fn field<'a>(&mut self, name: Option<&str>, text: &'a str) -> Cow<'a, str> {
        let (written, lead) = bound(name, text);
        let mut edits = Vec::new();
        for Secret { kind, range, .. } in self.find(&written) {
            let [start, end] =
                [range.start, range.end].map(|at| at.saturating_sub(lead).min(text.len()));
            if start < end {
                edits.push((start..end, self.placeholder(kind, &text[start..end])));
            }
        }
        edits.extend(self.homes.find(text).map(|range| (range, "~".to_owned())));
        if edits.is_empty() {
            return text.into();
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut at) = (String::with_capacity(text.len()), 0);
        for (range, replacement) in edits {
            // An edit that starts inside another only takes away.
            if range.start >= at {
                edited.extend([&text[at..range.start], &replacement]);
            }
            at = at.max(range.end);
        }
        (edited + &text[at..]).into()
    }

    /// Redacts every string and key, and the values of fields whose names say that they are secret.
    pub fn value(&mut self, value: &mut Value) {
        self.named_value(None, value);
    }

    fn named_value(&mut self, name: Option<&str>, value: &mut Value) {
        let names = names(name, value);
        let mut redact = |(name, child): (&Option<String>, &mut Value)| {
            self.named_value(name.as_deref(), child);
        };
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.field(name, text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => names.iter().zip(items).for_each(redact),
            Value::Object(fields) => {
                names.iter().zip(fields.values_mut()).for_each(&mut redact);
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

/// For each child of a value, the name that it is bound to, if that may say secret: its key, its
/// sibling in a name and value pair, the flag before it, or the name of the whole.
fn names(own: Option<&str>, value: &Value) -> Vec<Option<String>> {
    let telling = |name: Option<&str>| {
        name.filter(|name| binding::stems().is_match(name))
            .map(str::to_owned)
    };
    match value {
        Value::Array(items) => {
            let before = std::iter::once(None).chain(items.iter().map(Value::as_str));
            let is_name =
                |it: &&str| (items.len() == 2 || it.starts_with("--")) && !it.contains([' ', '=']);
            Vec::from_iter(before.map(|before| telling(before.filter(is_name).or(own))))
        }
        Value::Object(fields) => {
            let sibling = fields
                .iter()
                .find(|(key, _)| is_among(key, "name key ParameterKey"));
            let pair = sibling.and_then(|(_, name)| name.as_str()).or(own);
            let is_value = |key: &str| is_among(key, "value stringValue ParameterValue default");
            Vec::from_iter(
                fields
                    .keys()
                    .map(|key| telling(if is_value(key) { pair } else { Some(key) })),
            )
        }
        _ => Vec::new(),
    }
}

/// A field written as text, so that one rule judges both, and where in that its value starts.
fn bound<'a>(name: Option<&str>, text: &'a str) -> (Cow<'a, str>, usize) {
    let Some(name) = name else {
        return (text.into(), 0);
    };
    let quote = if text.contains('"') { '\'' } else { '"' };
    let lead = format!("{name}: {quote}");
    (format!("{lead}{text}{quote}").into(), lead.len())
}

/// The name whose value the text ends in, as `DATABASE_URL=postgres://app:` does.
fn variable_before(text: &str) -> Option<String> {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(100))..];
    let binding = regex!(
        r#"(?:^|[\s"'{(,])([A-Za-z_][\w.-]*)⟧(?:[ \t]*:?=|: )[ \t]*["']?(?:\w+://\S*|[A-Z][a-z]+ )?$"#
    );
    let name = binding.captures(end)?.get(1)?.as_str();
    (!literal::is_random(name)).then(|| name.to_owned())
}
