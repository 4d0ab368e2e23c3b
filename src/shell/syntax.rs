//! The part of POSIX shell and PowerShell syntax that agents write. What it cannot follow becomes a command of unknown name.

use super::windows;

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// Where in `text` the first variable, substitution or pattern starts.
    pub expands_at: Option<usize>,
}

impl Word {
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            expands_at: None,
        }
    }

    pub fn unknown() -> Self {
        Self {
            text: String::new(),
            expands_at: Some(0),
        }
    }

    /// The text, if the shell passes it on unchanged.
    pub fn literal(&self) -> Option<&str> {
        self.expands_at.is_none().then_some(&self.text)
    }

    fn expand(&mut self) {
        self.expands_at.get_or_insert(self.text.len());
    }
}

/// What joins a command to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    Then,
    And,
    Or,
    Pipe,
    Background,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Redirects {
    /// A here-document or here-string.
    pub document: Option<Word>,
    pub input: Option<Word>,
    pub output: Option<Word>,
    pub appends: bool,
    pub errors: Option<Word>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub words: Vec<Word>,
    /// The commands inside `( )`.
    pub subshell: Vec<Node>,
    /// The commands inside `$( )`, backticks and PowerShell's `{ }`.
    pub substitutions: Vec<Node>,
    pub redirects: Redirects,
    pub link: Link,
    pub is_powershell: bool,
}

impl Node {
    fn opaque() -> Self {
        Self {
            words: vec![Word::unknown()],
            ..Self::default()
        }
    }
}

/// A trace seldom names its shell, so a script is PowerShell only if it could be nothing else.
pub fn parse(script: &str) -> Vec<Node> {
    let nodes = parse_as(script, false);
    let has_here_string =
        ["@'\n", "@\"\n"].iter().any(|it| script.contains(it)) && !script.contains("<<");
    if has_here_string || script.starts_with("& ") || nodes.iter().any(windows::is_powershell) {
        return parse_powershell(script);
    }
    nodes
}

pub fn parse_powershell(script: &str) -> Vec<Node> {
    parse_as(&script.replace("\r\n", "\n"), true)
}

fn parse_as(script: &str, is_powershell: bool) -> Vec<Node> {
    let mut parser = Parser {
        is_powershell,
        rest: script,
        after_documents: None,
        depth: 0,
        lost: false,
    };
    let mut nodes = parser.list();
    if parser.lost || !parser.rest.is_empty() {
        nodes.push(Node::opaque());
    }
    nodes
}

struct Parser<'a> {
    rest: &'a str,
    /// Where to go on at the end of this line, which is followed by here-documents.
    after_documents: Option<&'a str>,
    depth: usize,
    lost: bool,
    is_powershell: bool,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn give_up(&mut self) {
        self.rest = "";
        self.lost = true;
    }

    fn escape(&self) -> char {
        if self.is_powershell { '`' } else { '\\' }
    }

    fn is_at_end_of_list(&self) -> bool {
        self.rest.is_empty()
            || self.rest.starts_with(')')
            || (self.is_powershell && self.rest.starts_with('}'))
    }

    fn skip_blanks(&mut self) {
        let continuation = if self.is_powershell { "`\n" } else { "\\\n" };
        while self.eat(" ") || self.eat("\t") || self.eat(continuation) {}
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
    }

    /// Commands up to the end or a `)`, which is left.
    fn list(&mut self) -> Vec<Node> {
        let mut nodes = Vec::new();
        while !self.is_at_end_of_list() {
            self.skip_blanks();
            let is_call = self.is_powershell && self.eat("& ");
            let mut node = self.command(is_call);
            let is_empty = node == Node::default();
            if self.is_powershell {
                node.is_powershell = true;
                windows::simplify_statement(&mut node.words, is_call);
            }
            node.link = self.link();
            if !is_empty && !self.lost {
                nodes.push(node);
            }
        }
        nodes
    }

    /// The commands after a `(`, or PowerShell's `{`.
    fn enclosed(&mut self) -> Vec<Node> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.give_up();
        }
        let nodes = self.list();
        self.depth -= 1;
        if !self.eat(")") && !self.eat("}") {
            self.give_up();
        }
        nodes
    }

    fn link(&mut self) -> Link {
        if self.eat("&&") {
            Link::And
        } else if self.eat("||") {
            Link::Or
        } else if self.eat("|&") || self.eat("|") {
            Link::Pipe
        } else if self.eat("&") {
            Link::Background
        } else {
            if !self.eat(";") && self.eat("\n") {
                self.rest = self.after_documents.take().unwrap_or(self.rest);
            }
            Link::Then
        }
    }

    fn command(&mut self, is_call: bool) -> Node {
        let mut node = Node::default();
        loop {
            self.skip_blanks();
            if self.redirect(&mut node) {
                continue;
            }
            match self.rest.bytes().next() {
                None | Some(b'\n' | b';' | b'&' | b'|' | b')') => return node,
                Some(b'}') if self.is_powershell => return node,
                Some(b'{') if self.is_powershell => {
                    self.next_char();
                    node.substitutions.extend(self.enclosed());
                }
                Some(b'(') => {
                    self.next_char();
                    let inside = self.enclosed();
                    if node.words.is_empty() {
                        node.subshell = inside;
                    } else {
                        // A function, an array or a keyword's operand: it may run or not.
                        node.substitutions.extend(inside);
                    }
                }
                Some(first) => {
                    // To PowerShell, a string where a command would be is a value.
                    let starts_command = node.words.get(1).map_or(node.words.is_empty(), |it| {
                        it.text == "=" && node.words.len() == 2
                    });
                    if self.is_powershell && !is_call && starts_command && b"'\"@".contains(&first)
                    {
                        node.words.push(Word::plain("echo"));
                    }
                    let word = self.word(&mut node.substitutions);
                    node.words.push(word);
                }
            }
        }
    }

    fn redirect(&mut self, node: &mut Node) -> bool {
        let (stream, operator) = match self.rest.as_bytes() {
            [b'<' | b'>', ..] => (None, self.rest),
            [b'*', b'>', ..] if self.is_powershell => {
                (Some(b'&'), self.rest.get(1..).unwrap_or_default())
            }
            [stream @ (b'0'..=b'9' | b'&'), b'<' | b'>', ..] => {
                (Some(*stream), self.rest.get(1..).unwrap_or_default())
            }
            _ => return false,
        };
        self.rest = operator;
        if self.eat("<(") || self.eat(">(") {
            node.substitutions.extend(self.enclosed());
            node.words.push(Word::unknown());
        } else if self.eat("<<<") {
            let mut word = self.operand(node);
            word.text.push('\n');
            node.redirects.document = Some(word);
        } else if self.eat("<<") {
            node.redirects.document = Some(self.document(node));
        } else if self.eat(">&") || self.eat("<&") {
            let other = self.operand(node);
            if !matches!(other.text.as_str(), "0" | "1" | "2" | "-") {
                node.redirects.output = Some(other);
            } else if stream == Some(b'2') {
                node.redirects.errors = node.redirects.output.clone();
            }
        } else if self.eat("<") {
            node.redirects.input = Some(self.operand(node));
        } else {
            let appends = self.eat(">>");
            let _ = appends || self.eat(">|") || self.eat(">");
            let target = Some(self.operand(node));
            if stream.is_some_and(|stream| stream != b'1') {
                node.redirects.errors.clone_from(&target);
            }
            if matches!(stream, None | Some(b'1' | b'&')) {
                node.redirects.output = target;
                node.redirects.appends = appends;
            }
        }
        true
    }

    fn operand(&mut self, node: &mut Node) -> Word {
        self.skip_blanks();
        self.word(&mut node.substitutions)
    }

    /// The here-document whose `<<` was just read. Its body is taken now and skipped at the line's end.
    fn document(&mut self, node: &mut Node) -> Word {
        let strips_tabs = self.eat("-");
        self.skip_blanks();
        let quoted = self.rest.starts_with(['\'', '"', '\\']);
        let delimiter = self.operand(node).text;
        let mut rest = self.after_documents.unwrap_or_else(|| next_line(self.rest));
        let mut body = Word::default();
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            rest = after;
            let line = line.trim_start_matches(|c| strips_tabs && c == '\t');
            if line == delimiter {
                break;
            }
            if !quoted && line.contains(['$', '`', '\\']) {
                body.expand();
            }
            body.text.extend([line, "\n"]);
        }
        self.after_documents = Some(rest);
        body
    }

    fn word(&mut self, substitutions: &mut Vec<Node>) -> Word {
        let mut word = Word::default();
        let is_powershell = self.is_powershell;
        while !self
            .rest
            .starts_with(|c| ends_word(c) || (is_powershell && matches!(c, '{' | '}')))
        {
            match self.next_char() {
                None => break,
                // Nobody escapes a letter inside a word, so this is a Windows path.
                Some('\\')
                    if !word.text.is_empty() && self.rest.starts_with(char::is_alphanumeric) =>
                {
                    word.text.push('\\')
                }
                Some(c) if c == self.escape() => {
                    word.text.extend(self.next_char().filter(|c| *c != '\n'))
                }
                Some('@')
                    if is_powershell
                        && (self.rest.starts_with("'\n") || self.rest.starts_with("\"\n")) =>
                {
                    let end = if self.eat("'") { "\n'@" } else { "\n\"@" };
                    self.rest = self.rest.split_once(end).map_or("", |(_, after)| after);
                    word.expand();
                }
                Some('\'') => match self.rest.split_once('\'') {
                    Some((inside, after)) => {
                        word.text.push_str(inside);
                        self.rest = after;
                    }
                    None => self.give_up(),
                },
                Some('"') => self.double_quoted(&mut word, substitutions),
                Some(sign @ ('$' | '`')) => self.expansion(sign, &mut word, substitutions),
                Some(c) => {
                    let braces = c == '{' && !self.rest.starts_with(|c| c == '}' || ends_word(c));
                    if braces || matches!(c, '*' | '?' | '[') {
                        word.expand();
                    }
                    word.text.push(c);
                }
            }
        }
        word
    }

    fn double_quoted(&mut self, word: &mut Word, substitutions: &mut Vec<Node>) {
        loop {
            match self.next_char() {
                None => return self.give_up(),
                Some('"') => return,
                Some(c)
                    if c == self.escape()
                        && (self.is_powershell
                            || self.rest.starts_with(['$', '`', '"', '\\', '\n'])) =>
                {
                    word.text.extend(self.next_char().filter(|c| *c != '\n'));
                }
                Some(sign @ ('$' | '`')) => self.expansion(sign, word, substitutions),
                Some(c) => word.text.push(c),
            }
        }
    }

    fn expansion(&mut self, sign: char, word: &mut Word, substitutions: &mut Vec<Node>) {
        word.expand();
        word.text.push(sign);
        if sign == '`' {
            match self.rest.split_once('`') {
                Some((inside, after)) => {
                    substitutions.extend(parse_as(inside, false));
                    self.rest = after;
                }
                None => self.give_up(),
            }
        } else if self.eat("((") {
            self.rest = self.rest.split_once("))").map_or("", |(_, after)| after);
        } else if self.eat("(") {
            substitutions.extend(self.enclosed());
        }
    }
}

fn ends_word(c: char) -> bool {
    matches!(
        c,
        ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>'
    )
}

/// What follows the first line end that no backslash escapes.
fn next_line(mut text: &str) -> &str {
    while let Some((line, after)) = text.split_once('\n') {
        if !line.ends_with('\\') {
            return after;
        }
        text = after;
    }
    ""
}
