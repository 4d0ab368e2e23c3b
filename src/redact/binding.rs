//! Secrets that are known by their name: a name that says secret, a way of binding it, and a literal.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::literal::{self, Least};
use super::name::{self, Name};
use super::syntax::{compile, regex};
use super::{MARK, Secret};

/// A longer word is data that happens to hold `key` or `pw`.
const MAX_NAME: usize = 80;
/// A binding lies within so many bytes, and a value is judged by as many, which keeps the search linear.
const WINDOW: usize = 256;

/// How surely a binding gives the name its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tie {
    /// What follows is text even without quotes, as in a shell.
    Setting,
    /// Without quotes, what follows may be code.
    Assignment,
    /// An assignment if the name is a flag, or is in capitals and the value in quotes.
    Beside,
    /// The value may well be something else.
    Near,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Any,
    Quoted,
    /// Text up to a closing tag.
    Element,
}

/// What may stand between a name and its value.
#[rustfmt::skip]
const BINDINGS: &[(Tie, Takes, &str)] = &[
    // NAME=…
    (Tie::Setting, Takes::Any, "="),
    // name = …, "name": …, name := …, :name => …, ${NAME:-…}
    (Tie::Assignment, Takes::Any, r"⟧[ \t]*(?:=>|[:?+|]{0,2}=|<-|:-|:\*\*|:|：)[ \t]*"),
    // name: str = "…", name string = "…", name[] = "…", name == "…"
    (Tie::Assignment, Takes::Quoted, r"(?:\??[ \t]*:[\w&'\[\]<>|?., \t]+| (?:As )?(?i:string|text|n?varchar)[()\d]*|\[\w*\]|⟧[ \t]*[=!]=?)[ \t]*=[ \t]*"),
    // name: NAME, value: …, and a variable's default
    (Tie::Assignment, Takes::Any, r#"⟧[ \t,;:={]*(?:¶?["']?(?i:type|description|sensitive)\b(?:[^\n]*|["']?[:=] ?"[^"\n]*",? ?))*¶?["']?(?:\w*[Vv]alue|default|content)["']?[ \t]*[:=][ \t]*"#),
    // --name NAME --value …
    (Tie::Setting, Takes::Any, r"⟧⋯(?:--value|--body|-Value)[ =]"),
    // <name>…</name>, <key>name</key><string>…</string>
    (Tie::Setting, Takes::Element, r"(?:>|</\w+>¶? *<(?:string|value)>)(?:<!\[CDATA\[)?"),
    // <entry key="name">…</entry>
    (Tie::Near, Takes::Element, r#"(?:["']| [\w:]+=)[^<>\n]*>(?:¶? *<value>)?"#),
    // ("NAME", "…"), env.NAME || "…", var("NAME").unwrap_or("…")
    (Tie::Beside, Takes::Quoted, r#"(?:["'][ \t]*,¶?|⟧[ \t]*(?:\|\||\?\?|\?:|or |\{|\| *default[ (]|\.(?:unwrap_or|orElse|getOrElse)\w*\((?:\|_?\|)?))[ \t]*(?:default ?[=:] ?)?"#),
    // name = Secret("…"), name = ["…"], setName("…")
    (Tie::Near, Takes::Quoted, r"(?:⟧(?::[\w&'\[\]<>|?., ]+)?[ \t]*(?::?=|:)[ \t]*(?:(?:new )?[\w.:\[\]<>!&]*[(\[{](?:\w+ ?[=:] ?)?)+|\()¶?[ \t]*"),
    // The value on the next line
    (Tie::Near, Takes::Any, r"⟧[ \t]*[:=][ \t]*(?:[|>][+-]?|\\|<<[~-]?'?\w+'?)?¶+(?:```\w*¶)?"),
    // A row of CSV
    (Tie::Near, Takes::Any, ","),
    // --name …, NAME '…', a cell of a table
    (Tie::Beside, Takes::Any, r"⟧(?:[ \t]+(?:[|│][ \t]+|\d |\\¶)?|[ \t]*(?:->|→)[ \t]*)"),
    // The name for something is …
    (Tie::Near, Takes::Any, r"⟧(?: \d| \([^()\n]*\)|(?: is \w+)? (?:for|of|to|on|in)(?: [^\s:=]+){1,4}?)?(?::|(?: (?:is|was|to|as|now|be|will|has|been|set|changed|reset))+:?)[ \t]+"),
];

/// Where the word that says secret may be.
pub fn stems() -> &'static Regex {
    regex!(
        "(?i:pass|pw|kennwort|secret|token|key|cred|auth|bearer|jwt|psk|mnemonic|phrase|salt|pepper|totp|sess(?:ion)?id|hmac|cookie|dockerconfig)|(?:_PAT|_pat|Pat)\\b"
    )
}

pub fn find(text: &str) -> Vec<Secret> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(stem) = stems().find_at(text, at) {
        let start = stem.start()
            - bytes[at..stem.start()]
                .iter()
                .rev()
                .take_while(|it| in_name(it))
                .count();
        let end = stem.end()
            + bytes[stem.end()..]
                .iter()
                .take_while(|it| in_name(it))
                .count();
        let secret = Mention::at(text, start..end).and_then(|mention| mention.secret());
        at = secret.as_ref().map_or(end, |secret| secret.range.end);
        found.extend(secret);
    }
    found
}

/// A name that says secret, in its place.
struct Mention<'a> {
    text: &'a str,
    /// What its line has before it.
    before: &'a str,
    written: &'a str,
    end: usize,
    name: Name,
}

struct Value {
    range: Range<usize>,
    is_quoted: bool,
}

impl<'a> Mention<'a> {
    fn at(text: &'a str, place: Range<usize>) -> Option<Self> {
        let written = &text[place.clone()];
        let before =
            &text[text.ceil_char_boundary(place.start.saturating_sub(MAX_NAME))..place.start];
        let before = before.rsplit('\n').next()?;
        // Test runners print `PASS: name` and `(pass) name`.
        let is_verdict = match written {
            "PASS" => !text[place.end..].starts_with('='),
            _ => written == "pass" && before.ends_with('(') && text[place.end..].starts_with(')'),
        };
        // The letter of an escape runs into the name; the next reading has them apart.
        let is_escaped = before.ends_with('\\') && written.starts_with(['n', 'r', 't']);
        if written.len() > MAX_NAME
            || is_escaped
            || written.ends_with('.')
            || is_verdict
            || before.ends_with(MARK)
        {
            return None;
        }
        let word = before
            .strip_suffix(' ')
            .and_then(|before| before.rsplit(|c: char| !c.is_ascii_alphabetic()).next());
        let name = name::read(word.unwrap_or_default(), written)?;
        Some(Self {
            text,
            before,
            written,
            end: place.end,
            name,
        })
    }

    fn secret(&self) -> Option<Secret> {
        static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
            Vec::from_iter(
                BINDINGS
                    .iter()
                    .map(|(.., source)| compile(&format!("^(?:{source})"))),
            )
        });
        let window = |start: usize| &self.text[..self.text.floor_char_boundary(start + WINDOW)];
        let mut bindings = BINDINGS.iter().zip(COMPILED.iter());
        bindings.find_map(|(&(tie, takes, _), binding)| {
            let binding = binding.find(&window(self.end)[self.end..])?.as_str();
            let start = self.end + binding.len();
            let value = self.value(window(start), start, takes)?;
            let least = self.least(tie, binding, &value)?;
            if !literal::is_secret(&self.text[value.range], least) {
                return None;
            }
            Some(Secret {
                kind: "secret",
                variable: Some(self.written.to_owned()).filter(|name| !literal::is_random(name)),
                range: self.value(self.text, start, takes)?.range,
            })
        })
    }

    fn value(&self, text: &str, start: usize, takes: Takes) -> Option<Value> {
        let rest = &text[start..];
        let value = |range: Range<usize>, is_quoted| Value {
            range: start + range.start..start + range.end,
            is_quoted,
        };
        if takes == Takes::Element {
            let inner = regex!(r"^\s*([^<\n]*?)\s*(?:\]\]>)?(?:</|…)")
                .captures(rest)?
                .get(1)?;
            return Some(value(inner.range(), true));
        }
        if let Some(opening) =
            regex!(r#"^(?:[bBfruLNE@$]|r#+|\*\*)?(?:"""|'''|["'`“‘])|^\*\*"#).find(rest)
        {
            let (inner, is_quoted) = quoted(rest, opening.as_str())?;
            return Some(value(inner, is_quoted));
        }
        // A passphrase has spaces, and takes the rest of its line.
        let phrase = regex!(r"^[a-z]{3,}(?: [a-z]{3,}){3,}(?mR:$)").find(rest);
        match phrase.filter(|_| self.name.least == Least::Word && self.starts_line()) {
            _ if takes == Takes::Quoted => None,
            Some(phrase) if text[..start].trim_end().ends_with([':', '=']) => {
                Some(value(phrase.range(), true))
            }
            _ => Some(value(
                0..bare(rest, self.starts_line() && self.name.is_capitals),
                false,
            )),
        }
    }

    fn starts_line(&self) -> bool {
        regex!(r"^⊢(?:export )?$").is_match(self.before)
    }

    /// What is asked of the value; `None` if it is code.
    fn least(&self, tie: Tie, binding: &str, value: &Value) -> Option<Least> {
        let (text, after) = (
            &self.text[value.range.clone()],
            &self.text[value.range.end..],
        );
        let (Name { least, is_capitals }, is_flag) = (self.name, self.written.starts_with('-'));
        // A key of a map or a cache often is or ends in a hash.
        if least == Least::Long
            && !is_capitals
            && !is_flag
            && self.written.len() <= 4
            && regex!("^(?:[0-9a-f]+|[a-z0-9]+(?:[_:/.-][a-z0-9]+)+)$|^[a-z]{4,}[_:/.-]")
                .is_match(text)
        {
            return None;
        }
        // What follows is the next name, in a list or a document.
        if matches!(tie, Tie::Beside | Tie::Near)
            && after.trim_start_matches(['"', '\'']).starts_with(':')
        {
            return None;
        }
        if value.is_quoted {
            let is_listed = binding.contains(',')
                && !is_flag
                && !self.before.trim_end_matches(['"', '\'']).ends_with('(');
            let is_loose = tie == Tie::Near
                || (tie == Tie::Beside && (is_listed || !(is_capitals || is_flag)));
            // In `ok ? "password" : "text"` the name is a value itself.
            let is_choice = self.before.trim_end_matches(['"', '\'']).ends_with("? ");
            return Some(if is_loose || is_choice {
                least.raised()
            } else {
                least
            });
        }
        if literal::is_expression(text)
            || text.starts_with([':', '=', '>', '/', '-']) && !literal::is_random(text)
        {
            return None;
        }
        let is_argument =
            after.starts_with([',', ')']) || self.before.trim_end().ends_with(['(', ',']);
        match tie {
            Tie::Setting if !is_argument => Some(least),
            Tie::Beside if is_flag => Some(least.max(Least::Mixed)),
            Tie::Beside | Tie::Near if literal::is_identifier(text) => None,
            Tie::Beside | Tie::Near => Some(least.raised()),
            _ if literal::is_mixed_or_random(text) => {
                (!literal::is_identifier(text)).then_some(least)
            }
            // Plain words are text only where they end the line of a configuration file.
            _ => {
                let ends_line = regex!(r"^(?:[ \t\r]*(?:\n|$)| +#|\})").is_match(after);
                let is_plain =
                    regex!(r"^(?:[a-z]{7,}|[A-Za-z]+(?:-[A-Za-z]+){2,}|\d{6,})$").is_match(text);
                let is_yaml = binding.contains(':') && !binding.contains('=');
                let is_setting = is_capitals || self.starts_line();
                (ends_line && is_plain && is_setting && (is_yaml || text.len() >= 16))
                    .then_some(least)
            }
        }
    }
}

/// What stands between the quotes that open `text`, and whether they are a string's rather than Markdown's.
fn quoted(text: &str, opening: &str) -> Option<(Range<usize>, bool)> {
    let closing =
        match opening.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "@$#".contains(c)) {
            "“" => "”",
            "‘" => "’",
            "**`" => "`",
            same => same,
        };
    let (start, mut is_escaped) = (opening.len(), false);
    let mut inner = text[start..].char_indices().map(|(at, c)| (start + at, c));
    let end = inner.find(|&(at, c)| {
        let ends =
            matches!(c, '\n' | '\r' | '…') || (!is_escaped && text[at..].starts_with(closing));
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    let end = end.map_or(text.len(), |(at, _)| at);
    // In `ask("Password: ") + f("x")` the quote ends a string, and what follows it is code.
    let is_string = match text[end..].strip_prefix(closing) {
        Some(after) => !after.starts_with(char::is_alphanumeric),
        None => !text[end..].starts_with(['\n', '\r']),
    };
    let is_code =
        regex!(r"^(?:[,;)\]}]+(?:\s|$|\\|[.,;:)(])|[+.]\w+[+.]$)").is_match(&text[start..end]);
    (is_string && !is_code).then_some((start..end, !closing.starts_with(['`', '*'])))
}

/// The length of the unquoted value that starts the text. In an environment file only a space ends it.
fn bare(text: &str, is_whole_line: bool) -> usize {
    let mut depth = 0_usize;
    let end = text.char_indices().find(|&(at, c)| {
        let after = &text[at + c.len_utf8()..];
        let goes_on = after.starts_with(|c: char| c.is_alphanumeric() || "!@#$%^*".contains(c));
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ')' | ']' | '}' => return !goes_on,
            '"' | '\'' | '`' => return !(is_whole_line && goes_on),
            '\\' => return !goes_on || after.starts_with(['n', 'r', 't', 'u']),
            '<' => return after.starts_with('/'),
            '&' | ';' | ',' => {
                return !is_whole_line
                    && regex!(r#"^(?:[A-Za-z_][\w.-]+(?: [A-Za-z]+){0,2}=|["'&])"#)
                        .is_match(&after[..after.floor_char_boundary(MAX_NAME)]);
            }
            _ => return c.is_whitespace() || c == '…',
        }
        false
    });
    let value = &text[..end.map_or(text.len(), |(at, _)| at)];
    if value.ends_with("...") {
        return value.len();
    }
    value.trim_end_matches([',', ';', '.', ':']).len()
}
