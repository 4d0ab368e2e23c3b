//! The tool calls that can be read off a cell's JavaScript without running it. Constants are followed,
//! and so are loops over them and the cell's own functions.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::tokens::{self, Token, Token::*};

/// Bounds the tokens visited and the bytes copied for one cell.
const FUEL: usize = 4 << 20;
const MAX_USES: usize = 128;
const MAX_DEPTH: usize = 64;

/// After one of these, a call may be skipped or its failure caught.
const BRANCHES: &[&str] = &[
    "if",
    "switch",
    "while",
    "try",
    "catch",
    "allSettled",
    "race",
    "any",
];

/// One `tools.NAME(…)`.
#[derive(Debug, PartialEq)]
pub struct Use {
    pub name: String,
    /// Of an object, the fields that could be read.
    pub input: Option<Value>,
    /// If the script ran to its end, so did this call.
    pub is_sure: bool,
}

/// In the order of the source. What cannot be followed is a use of `exec` without an input.
pub fn uses(source: &str) -> Vec<Use> {
    let tokens = tokens::of(source);
    let mut walk = Walk {
        fuel: FUEL,
        ..Walk::default()
    };
    walk.statements(&tokens);
    if walk.fuel == 0 {
        walk.note("exec", None);
    }
    walk.uses
}

#[derive(Clone, Copy)]
struct Function<'a> {
    parameters: &'a [Token],
    body: &'a [Token],
}

#[derive(Default)]
struct Walk<'a> {
    values: FxHashMap<&'a str, Value>,
    functions: FxHashMap<&'a str, Function<'a>>,
    uses: Vec<Use>,
    has_branched: bool,
    fuel: usize,
    depth: usize,
}

impl<'a> Walk<'a> {
    fn statements(&mut self, mut tokens: &'a [Token]) {
        self.depth += 1;
        if self.depth > MAX_DEPTH || self.uses.len() > MAX_USES {
            self.fuel = 0;
        }
        while !tokens.is_empty() && self.spend(1).is_some() {
            tokens = self.step(tokens);
        }
        self.depth -= 1;
    }

    fn spend(&mut self, amount: usize) -> Option<()> {
        self.fuel = self.fuel.saturating_sub(amount);
        (self.fuel > 0).then_some(())
    }

    fn note(&mut self, name: &str, input: Option<Value>) {
        self.uses.push(Use {
            name: name.to_owned(),
            input,
            is_sure: !self.has_branched,
        });
    }

    /// Takes in what the tokens start with, and returns the rest.
    #[rustfmt::skip]
    fn step(&mut self, tokens: &'a [Token]) -> &'a [Token] {
        match tokens {
            [Word(tools), Mark('.'), Word(name), Group('(', input), rest @ ..] if tools == "tools" => {
                self.statements(input);
                let input = list(input).next().map_or(Some(Map::new().into()), |it| self.value(it));
                self.note(name, input);
                rest
            }
            [Word(tools), rest @ ..] if tools == "tools" && !matches!(rest, [Mark(':'), ..]) => {
                self.note("exec", None);
                rest
            }
            [Word(keyword), pattern, Mark('='), rest @ ..] if is_declaration(keyword) => {
                self.declare(pattern, rest)
            }
            [Word(keyword), Word(name), Group('(', parameters), Group('{', body), rest @ ..]
                if keyword == "function" =>
            {
                self.functions.insert(name, Function { parameters, body });
                rest
            }
            [Word(keyword), Group('(', head), rest @ ..] if keyword == "for" => {
                let (body, rest) = statement(rest);
                match head.as_slice() {
                    [_, pattern, Word(of), items @ ..] if of == "of" => {
                        let parameters = std::slice::from_ref(pattern);
                        self.each(items, Function { parameters, body });
                    }
                    _ => {
                        self.has_branched = true;
                        head.iter().skip(1).take(1).for_each(|counter| self.bind(counter, None));
                        self.statements(body);
                    }
                }
                rest
            }
            [_, Mark('.'), Word(method), Group('(', callback), rest @ ..]
                if matches!(method.as_str(), "map" | "flatMap" | "forEach") =>
            {
                let named = || self.functions.get(callback.first()?.word()?).copied();
                match function(callback).map(|(it, _)| it).or_else(named) {
                    Some(function) => self.each(&tokens[..1], function),
                    None => self.statements(callback),
                }
                rest
            }
            [Word(name), rest @ ..] => {
                self.name(name, rest);
                rest
            }
            [Group(_, inner) | Quoted(inner), rest @ ..] => {
                self.statements(inner);
                rest
            }
            [Mark('?' | '&' | '|'), rest @ ..] => {
                self.has_branched = true;
                rest
            }
            _ => tokens.get(1..).unwrap_or_default(),
        }
    }

    fn declare(&mut self, pattern: &'a Token, tokens: &'a [Token]) -> &'a [Token] {
        if let (Word(name), Some((function, rest))) = (pattern, function(tokens)) {
            self.functions.insert(name, function);
            return rest;
        }
        let value = self.expression(tokens);
        let is_whole = |rest: &[Token]| matches!(rest, [] | [Mark(';' | ',') | Word(_), ..]);
        self.bind(
            pattern,
            value.and_then(|(it, rest)| is_whole(rest).then_some(it)),
        );
        tokens
    }

    fn name(&mut self, name: &'a str, rest: &'a [Token]) {
        self.has_branched |= BRANCHES.contains(&name);
        if let Some(&function) = self.functions.get(name) {
            let arguments = match rest {
                [Group('(', arguments), ..] => list(arguments).map(|it| self.value(it)).collect(),
                _ => Vec::new(),
            };
            return self.apply(function, arguments);
        }
        let is_changed = match rest {
            [Mark('='), Mark('='), ..] => false,
            [Mark('='), ..] | [Mark('+'), Mark('=' | '+'), ..] => true,
            [Group('[', _), Mark('='), ..] | [Mark('.'), Word(_), Mark('='), ..] => true,
            [Mark('.'), Word(method), Group('(', _), ..] => method != "join",
            _ => false,
        };
        if is_changed {
            self.values.remove(name);
        }
    }

    fn each(&mut self, items: &'a [Token], function: Function<'a>) {
        if let Some(Value::Array(items)) = self.value(items) {
            for item in items {
                self.apply(function, vec![Some(item)]);
            }
        } else {
            self.statements(items);
            self.has_branched = true;
            self.apply(function, Vec::new());
        }
    }

    fn apply(&mut self, function: Function<'a>, arguments: Vec<Option<Value>>) {
        let mut arguments = arguments.into_iter();
        for pattern in list(function.parameters).filter_map(<[Token]>::first) {
            self.bind(pattern, arguments.next().flatten());
        }
        self.statements(function.body);
    }

    /// Gives the names in a pattern their parts of a value, or forgets them.
    fn bind(&mut self, pattern: &'a Token, value: Option<Value>) {
        match (pattern, value) {
            (Word(name), Some(value)) => drop(self.values.insert(name, value)),
            (Word(name), None) => drop(self.values.remove(name.as_str())),
            (Group(bracket, parts), value) => {
                for (index, part) in parts.split(|it| *it == Mark(',')).enumerate() {
                    let held = value.as_ref().and_then(|value| match bracket {
                        '[' => value.get(index),
                        _ => value.get(part.first()?.word()?),
                    });
                    if let [_, Mark(':'), inner, ..] | [inner, ..] = part {
                        self.bind(inner, held.cloned());
                    }
                }
            }
            _ => {}
        }
    }

    fn value(&mut self, tokens: &[Token]) -> Option<Value> {
        let (value, rest) = self.expression(tokens)?;
        rest.is_empty().then_some(value)
    }

    /// The literal, constant or sum of strings that the tokens start with, and the rest.
    fn expression<'t>(&mut self, tokens: &'t [Token]) -> Option<(Value, &'t [Token])> {
        let (mut value, mut rest) = self.term(tokens)?;
        while let ([Mark('+'), more @ ..], Value::String(text)) = (rest, &mut value) {
            let next;
            (next, rest) = self.term(more)?;
            text.push_str(&text_of(&next)?);
        }
        Some((value, rest))
    }

    #[rustfmt::skip]
    fn term<'t>(&mut self, tokens: &'t [Token]) -> Option<(Value, &'t [Token])> {
        let (mut value, mut rest) = match tokens {
            [Word(_), Mark('.'), Word(raw), text @ Quoted(_), rest @ ..] if raw == "raw" => {
                (self.atom(text)?, rest)
            }
            _ => (self.atom(tokens.first()?)?, tokens.get(1..)?),
        };
        loop {
            (value, rest) = match rest {
                [Mark('.'), Word(join), Group('(', glue), rest @ ..] if join == "join" => {
                    let texts: Vec<_> = value.as_array()?.iter().map(text_of).collect::<Option<_>>()?;
                    let glue = text_of(&self.value(glue)?)?;
                    self.spend(glue.len().saturating_mul(texts.len()))?;
                    (texts.join(&glue).into(), rest)
                }
                [Mark('.'), Word(key), rest @ ..] => (value.get_mut(key)?.take(), rest),
                [Group('[', index), rest @ ..] => {
                    let index = usize::try_from(self.value(index)?.as_u64()?).ok()?;
                    (value.get_mut(index)?.take(), rest)
                }
                _ => return Some((value, rest)),
            };
        }
    }

    fn atom(&mut self, token: &Token) -> Option<Value> {
        self.spend(1)?;
        match token {
            Word(word) => {
                let constant = self.values.get(word.as_str()).cloned();
                let value = constant.or_else(|| serde_json::from_str(word).ok())?;
                // Constants could be nested in one another without end.
                let json = value.to_string();
                self.spend(json.len())?;
                serde_json::from_str(&json).ok()
            }
            Text(text) => self.spend(text.len()).map(|()| text.as_str().into()),
            Quoted(parts) => {
                let texts = parts.iter().map(|part| text_of(&self.atom(part)?));
                texts.collect::<Option<String>>().map(Value::from)
            }
            Group('[', items) => list(items).map(|item| self.value(item)).collect(),
            Group('{', fields) => self.object(fields),
            Group(_, inner) => self.value(inner),
            Arrow | Mark(_) => None,
        }
    }

    fn object(&mut self, fields: &[Token]) -> Option<Value> {
        let mut object = Map::new();
        for field in list(fields) {
            let (key, value) = match field {
                [Mark('.'), Mark('.'), Mark('.'), spread @ ..] => {
                    object.extend(self.value(spread)?.as_object()?.clone());
                    continue;
                }
                [Word(key)] => (key.clone(), field),
                [Word(key), Mark(':'), value @ ..] => (key.clone(), value),
                [key @ Quoted(_), Mark(':'), value @ ..] => (text_of(&self.atom(key)?)?, value),
                _ => return None,
            };
            match self.value(value) {
                Some(value) => object.insert(key, value),
                None => object.shift_remove(&key),
            };
        }
        Some(object.into())
    }
}

fn is_declaration(keyword: &str) -> bool {
    matches!(keyword, "const" | "let" | "var")
}

fn list(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let items = tokens.split(|token| *token == Mark(','));
    items.filter(|item| !item.is_empty())
}

/// The block or the statement that the tokens start with, and the rest.
fn statement(tokens: &[Token]) -> (&[Token], &[Token]) {
    if let [Group('{', body), rest @ ..] = tokens {
        return (body, rest);
    }
    let ends = |token: &Token| *token == Mark(';') || token.word().is_some_and(is_declaration);
    tokens.split_at(tokens.iter().position(ends).unwrap_or(tokens.len()))
}

/// The function that the tokens start with, and the rest.
fn function(tokens: &[Token]) -> Option<(Function<'_>, &[Token])> {
    let tokens = match tokens {
        [Word(keyword), rest @ ..] if keyword == "async" => rest,
        _ => tokens,
    };
    let (parameters, rest) = match tokens {
        [Group('(', parameters), Arrow, rest @ ..] => (parameters.as_slice(), rest),
        [name @ Word(_), Arrow, rest @ ..] => (std::slice::from_ref(name), rest),
        [Word(word), Group('(', parameters), rest @ ..] if word == "function" => {
            (parameters.as_slice(), rest)
        }
        _ => return None,
    };
    let (body, rest) = statement(rest);
    Some((Function { parameters, body }, rest))
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
