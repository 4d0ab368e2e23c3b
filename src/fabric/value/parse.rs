//! `JSON.parse`. serde_json will not do: it refuses lone surrogates in a value of unknown type.

use anyhow::{Error, Result, anyhow, ensure};

use super::{Array, MAX_DEPTH, Text, Value};

impl Value {
    /// Reads plain JSON, in which no key is special.
    pub fn parse(json: &str) -> Result<Self> {
        let mut parser = Parser { json, rest: json };
        let value = parser.value(0)?;
        match parser.peek() {
            None => Ok(value),
            Some(_) => Err(parser.expected("the end")),
        }
    }
}

struct Parser<'a> {
    json: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        anyhow!(
            "malformed JSON: expected {what} at byte {}",
            self.json.len() - self.rest.len()
        )
    }

    /// Consumes the leading bytes that pass `test`, which must stop only at an ASCII byte or accept only such.
    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a str {
        let end = self
            .rest
            .bytes()
            .position(|byte| !test(byte))
            .unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at_checked(end).unwrap_or(("", self.rest));
        self.rest = rest;
        taken
    }

    /// The next byte after any white space.
    fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.rest.bytes().next()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn punctuation(&mut self, token: &str) -> bool {
        self.peek();
        self.eat(token)
    }

    fn require(&mut self, token: &str) -> Result<()> {
        if self.punctuation(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        match self.peek() {
            Some(b'[' | b'{') if depth >= MAX_DEPTH => {
                Err(anyhow!("nested more than {MAX_DEPTH} levels deep"))
            }
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(Value::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat("null") => Ok(Value::Null),
            _ if self.eat("true") => Ok(Value::Bool(true)),
            _ if self.eat("false") => Ok(Value::Bool(false)),
            _ => Err(self.expected("a value")),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        self.require("[")?;
        let mut array = Array::default();
        while !self.punctuation("]") {
            if array.len() > 0 {
                self.require(",")?;
            }
            array.push(self.value(depth)?);
        }
        Ok(Value::Array(array))
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        self.require("{")?;
        let mut members = Vec::new();
        while !self.punctuation("}") {
            if !members.is_empty() {
                self.require(",")?;
            }
            let key = self.string()?;
            self.require(":")?;
            members.push((key, self.value(depth)?));
        }
        Ok(Value::Object(members.into_iter().collect()))
    }

    fn digits(&mut self) -> Result<()> {
        ensure!(
            !self.take_while(|byte| byte.is_ascii_digit()).is_empty(),
            self.expected("a digit")
        );
        Ok(())
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.rest;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _signed = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        let literal = start
            .get(..start.len() - self.rest.len())
            .unwrap_or_default();
        Ok(Value::Number(literal.parse()?))
    }

    fn string(&mut self) -> Result<Text> {
        self.require("\"")?;
        let mut text = Text::default();
        loop {
            text.push_str(self.take_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\'));
            if self.eat("\"") {
                return Ok(text);
            }
            ensure!(
                self.rest.starts_with('\\'),
                self.expected("a closing quote")
            );
            let before = self.rest.len();
            text.push_units(std::iter::from_fn(|| self.escape()));
            ensure!(self.rest.len() < before, self.expected("a valid escape"));
        }
    }

    /// Consumes one escape, if a valid one is next.
    fn escape(&mut self) -> Option<u16> {
        let (letter, rest) = self.rest.strip_prefix('\\')?.split_at_checked(1)?;
        let (unit, rest) = match letter {
            "\"" => (0x22, rest),
            "\\" => (0x5c, rest),
            "/" => (0x2f, rest),
            "b" => (0x08, rest),
            "f" => (0x0c, rest),
            "n" => (0x0a, rest),
            "r" => (0x0d, rest),
            "t" => (0x09, rest),
            "u" => {
                let (hex, rest) = rest
                    .split_at_checked(4)
                    .filter(|(hex, _)| !hex.starts_with('+'))?;
                (u16::from_str_radix(hex, 16).ok()?, rest)
            }
            _ => return None,
        };
        self.rest = rest;
        Some(unit)
    }
}
