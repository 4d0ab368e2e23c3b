//! JavaScript as nested tokens: enough to find calls and literals, and no more.

use std::iter::Peekable;
use std::str::Chars;

/// Brackets nested deeper than this are left as plain marks.
const MAX_DEPTH: usize = 48;

#[derive(Debug, PartialEq)]
pub enum Token {
    /// A name, a keyword or a number.
    Word(String),
    /// A quoted string or a template. It is its `Text`s and the `Group`s between them, joined.
    Quoted(Vec<Token>),
    Text(String),
    /// What stands between this bracket and its mate.
    Group(char, Vec<Token>),
    Arrow,
    Mark(char),
}

impl Token {
    pub fn word(&self) -> Option<&str> {
        match self {
            Self::Word(word) => Some(word),
            _ => None,
        }
    }
}

pub fn of(source: &str) -> Vec<Token> {
    let mut scanner = Scanner(source.chars().peekable());
    let mut tokens = Vec::new();
    // A stray closing bracket ends a group, but must not hide what follows it.
    while scanner.0.peek().is_some() {
        tokens.extend(scanner.group(0));
    }
    tokens
}

struct Scanner<'a>(Peekable<Chars<'a>>);

impl Scanner<'_> {
    fn group(&mut self, depth: usize) -> Vec<Token> {
        let mut tokens: Vec<Token> = Vec::new();
        while let Some(next) = self.0.next() {
            let token = match next {
                ')' | ']' | '}' => break,
                '(' | '[' | '{' if depth < MAX_DEPTH => Token::Group(next, self.group(depth + 1)),
                '"' | '\'' | '`' if depth < MAX_DEPTH => {
                    let is_raw = tokens.last().and_then(Token::word) == Some("raw");
                    self.quoted(next, is_raw, depth + 1)
                }
                '/' if self.skips('/') => {
                    self.0.find(|&c| c == '\n');
                    continue;
                }
                '/' if self.skips('*') => {
                    while self.0.any(|c| c == '*') && !self.skips('/') {}
                    continue;
                }
                '/' if matches!(tokens.last(), None | Some(Token::Mark(_) | Token::Arrow)) => {
                    self.skip_pattern();
                    Token::Word("/pattern/".to_owned())
                }
                '=' if self.skips('>') => Token::Arrow,
                _ if next.is_whitespace() => continue,
                _ if is_in_word(&next) => {
                    let rest = std::iter::from_fn(|| self.0.next_if(is_in_word));
                    Token::Word(std::iter::once(next).chain(rest).collect())
                }
                _ => Token::Mark(next),
            };
            tokens.push(token);
        }
        tokens
    }

    fn skips(&mut self, wanted: char) -> bool {
        self.0.next_if_eq(&wanted).is_some()
    }

    fn skip_pattern(&mut self) {
        let mut in_class = false;
        while let Some(next) = self.0.next() {
            match next {
                '\\' => drop(self.0.next()),
                '[' | ']' => in_class = next == '[',
                '/' if !in_class => break,
                '\n' => break,
                _ => {}
            }
        }
    }

    fn quoted(&mut self, quote: char, is_raw: bool, depth: usize) -> Token {
        let (mut parts, mut text) = (Vec::new(), String::new());
        while let Some(next) = self.0.next() {
            match next {
                _ if next == quote || (next == '\n' && quote != '`') => break,
                '\\' if is_raw => text.extend(std::iter::once(next).chain(self.0.next())),
                '\\' => text.extend(self.escaped()),
                '$' if quote == '`' && self.skips('{') => {
                    parts.push(Token::Text(std::mem::take(&mut text)));
                    parts.push(Token::Group('(', self.group(depth)));
                }
                _ => text.push(next),
            }
        }
        parts.push(Token::Text(text));
        Token::Quoted(parts)
    }

    fn escaped(&mut self) -> Option<char> {
        let code = match self.0.next()? {
            '\n' => return None,
            'n' => 0x0A,
            'r' => 0x0D,
            't' => 0x09,
            'b' => 0x08,
            'f' => 0x0C,
            'v' => 0x0B,
            '0' => 0,
            'x' => self.hex(2),
            'u' if self.skips('{') => {
                let code = self.hex(6);
                self.skips('}');
                code
            }
            'u' => match self.hex(4) {
                high @ 0xD800..0xDC00 if self.skips('\\') && self.skips('u') => {
                    0x1_0000 + ((high & 0x3FF) << 10) + (self.hex(4) & 0x3FF)
                }
                code => code,
            },
            other => other.into(),
        };
        Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn hex(&mut self, most: usize) -> u32 {
        let digits = std::iter::from_fn(|| self.0.next_if(char::is_ascii_hexdigit)?.to_digit(16));
        digits.take(most).fold(0, |code, digit| code * 16 + digit)
    }
}

fn is_in_word(c: &char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}
