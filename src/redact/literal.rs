//! Whether a value is a secret itself, rather than code that yields one or a blank to fill in.

use super::syntax::{is_among, pieces, regex};

/// The plainest value that is taken for a secret. The less a name says, the more its value must.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Least {
    /// `teatime`
    Word,
    /// `tea-time-42`, or many words
    Mixed,
    /// `teatime42`
    Dense,
    /// Twelve characters that are no words
    Random,
    /// Sixteen, and random
    Long,
}

impl Least {
    /// What is asked of a value that only stands near its name.
    pub fn raised(self) -> Self {
        match self {
            Self::Word => Self::Dense,
            Self::Mixed | Self::Dense => Self::Random,
            Self::Random | Self::Long => Self::Long,
        }
    }
}

/// Any one of these among plain words makes a placeholder.
const MADE_UP: &str = "test testing fake dummy example sample mock mocked stub placeholder your yours changeme change \
    replace replaceme insert paste enter here todo tbd fixme redacted masked hidden removed omitted invalid wrong bad \
    valid expired local dev demo foo bar baz xxx some not";
/// What a value is called, rather than what it is.
const NOUNS: &str = "password passwords passwd passphrase pass pwd pw secret secrets token tokens key keys apikey \
    credential credentials auth bearer jwt value hash env";
/// Keywords, types, states and the defaults that everyone knows.
const COMMON: &str = "true false null none nil undefined empty unset set yes string str text number int integer \
    boolean bool bytes object any unknown varchar required optional missing present include omit same-origin write read \
    inherit default enabled disabled auto always never prompt plain basic input field error await async this self \
    user username admin root guest postgres mysql redis x-oauth-basic bcrypt scrypt \
    abc123 show hide reset confirm";
const STOP_WORDS: &str = "the a an is are was be been must should can cannot will not no and or of to in on at if \
    it this that with from please do does has have";

pub fn is_secret(value: &str, least: Least) -> bool {
    // What a cut has left is judged as it stands.
    let value = value.trim_end_matches('…');
    if value.len() < 4 || value.trim() != value || is_stand_in(value) || is_other_data(value) {
        return false;
    }
    if value.contains(char::is_whitespace) {
        return least == Least::Word && !is_prose(value);
    }
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return least == Least::Word || (least == Least::Mixed && value.len() >= 12);
    }
    let (is_random, is_mixed) = (is_random(value), is_mixed(value));
    let is_dense = is_random || (is_mixed && !value.contains(['-', '_', '.', '/', ':', ',', '=']));
    match least {
        Least::Word => is_mixed || (value.is_ascii() && value.contains(char::is_alphabetic)),
        Least::Mixed => (is_mixed && value.len() >= 6) || is_random || value.len() >= 20,
        Least::Dense => is_dense && value.len() >= 6,
        Least::Random => is_dense && value.len() >= 12,
        Least::Long => is_random && value.len() >= 16,
    }
}

/// Whether it is unlikely to stand anywhere else by chance.
pub fn is_distinctive(value: &str) -> bool {
    value.len() >= 12 || (value.len() >= 8 && is_mixed(value))
}

pub fn is_mixed_or_random(value: &str) -> bool {
    is_mixed(value) || is_random(value)
}

/// Whether it has digits or symbols among its letters, other than those of a term such as `base64`.
fn is_mixed(value: &str) -> bool {
    let term = regex!(
        r"(?i:base(?:32|58|64)|sha-?(?:1|256|384|512)|md5|argon2|pbkdf2|oauth2|utf-?(?:8|16)|(?:aes|rsa)-?\d{3,4}",
        r"|[ehpr]s(?:256|384|512)|(?:ed|x)25519|x509|pkcs\d+|u?int(?:8|16|32|64)|\b(?:v\d|s3|k8s|e2e|2fa|[iu](?:8|16|32|64))\b)",
    );
    let value = term.replace_all(value, "");
    value.contains(char::is_alphabetic)
        && regex!(r"\d|\w[!@#$%^&*+~?)]+\w|[a-z].*[A-Z].*[@#$%^&*]$").is_match(&value)
}

/// Whether much of it is neither words nor counting.
pub fn is_random(value: &str) -> bool {
    let (mut length, mut odd_length, mut odd_pieces) = (0, 0, 0);
    for run in value.split(|c: char| !c.is_ascii_alphanumeric()) {
        length += run.len();
        // What stands alone between separators is a number or an abbreviation, unless it is long.
        let is_alone = |piece: &str| piece.len() == run.len() && (run.len() < 12 || is_number(run));
        for piece in pieces(run).filter(|it| !(is_alone(it) || is_word(it) || is_counting(it))) {
            odd_length += piece.len();
            odd_pieces += 1;
        }
    }
    let has_digits = value.contains(|c: char| c.is_ascii_digit());
    (odd_pieces >= if has_digits { 3 } else { 4 } && odd_pieces * 7 >= length)
        || (odd_length * 2 > length && (odd_length >= 12 || (length >= 12 && odd_pieces > 1)))
}

fn is_number(piece: &str) -> bool {
    piece.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it could be spoken, or is a mask such as `xxxx`.
fn is_word(piece: &str) -> bool {
    let is_vowel = |c: char| "aeiouyAEIOUY".contains(c);
    let capitals = piece.bytes().filter(u8::is_ascii_uppercase).count();
    match piece.len() {
        0..=2 => is_among(piece, "id is to of by in on or at db my as no"),
        length => {
            piece.bytes().all(|byte| Some(byte) == piece.bytes().next())
                || (piece.matches(is_vowel).count() * if length < 12 { 6 } else { 4 } >= length
                    && piece
                        .split(is_vowel)
                        .all(|consonants| consonants.len() <= 5)
                    && (capitals <= 1
                        || capitals == length
                        || (capitals > 2 && length - capitals > 3)))
        }
    }
}

fn is_counting(piece: &str) -> bool {
    let rows =
        "01234567890123456789 9876543210 abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    piece.len() >= 3 && rows.contains(piece)
}

/// An expansion that yields the secret, a mask over it, or a blank to fill in.
pub fn is_stand_in(value: &str) -> bool {
    let expansion = regex!(
        r"\$\{|\$\([a-z<]|\{\{|#\{[a-z@]|<%|REDACTED|\*{3}|\.{3}|•|^\$\(|^\$_?[A-Z][A-Z0-9_]*\b|^%\w+%$|^%(?:\(\w+\))?[sqv]",
        r"|^(?:ENC[\[(]|!+[A-Za-z]+(?: |$)|@[A-Za-z.]+\(|(?:arn|env|file|vault|ref|secret|ssm|keyring):)",
    );
    if expansion.is_match(value) {
        return true;
    }
    if is_random(value) {
        return false;
    }
    let blank = regex!(
        r"^\$[$!]?[A-Za-z_\d][\w:.>\[\]/-]*$|^[<\[(].*[>\])]$|\{[\w.\[\]()]*\}|<[\w -]+>|^(?:__\w+__|@\w+@)$",
        r"|(?i:xxxx)|^0+(?:-0+)*$|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$",
    );
    // Words may run together, as in `mytestpassword`.
    let fused = regex!(
        r"^(?i:my|the|a|new|old|test|fake|dummy|mock|your|some|wrong|example|dev|db|user|api|access|auth|client",
        r"|secret|pass(?:word|wort|wd)?|token|key|here|value)+$",
    );
    let is_noun =
        |piece: &str| is_among(piece, NOUNS) || (piece.len() > 5 && fused.is_match(piece));
    // A symbol or a year shows that someone chose it to be hard to guess.
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '&', '*']) && is_mixed(value);
    let is_chosen = pieces(value)
        .any(|it| is_number(it) && it.len() > 1 && !is_counting(it) && !is_among(it, "32 64 256"))
        || regex!(r"^[A-Z][a-z]+[A-Z][a-z]\w*\d\d$").is_match(value);
    blank.is_match(value)
        || is_among(value, COMMON)
        || (!has_symbol
            && pieces(value).any(|it| is_among(it, MADE_UP) || (!is_chosen && is_noun(it))))
}

/// A path, an address, a date, a version, a digest, a public key or a pattern.
fn is_other_data(value: &str) -> bool {
    let data = regex!(
        r"^(?:[a-z][a-z0-9+]*://|~/|\.\.?[/\\]|[A-Z]:\\|/(?:[a-z._-]{2,}|Users)(?:/|$))",
        r"|^[\w@./-]+\.(?:pem|key|crt|pub|p12|pfx|jks|json|jsonl|ya?ml|toml|txt|env|md|[cm]?[jt]sx?|py|go|rs|rb|java|sh|html|com|org|io)(?:[:(][\d:,)-]*)?$",
        r"|^\d{4}-\d\d-\d\d|^[~^<>=v]*\d+\.[\dx]+(?:\.[\dx]+)?(?:$|[ .+-])|^\d+(?:ms|[smhd]|px|r?em|[KMG]i?B?)$",
        r"|^(?:sha\d+|SHA256|md5|h1)[:-]|^(?:pk_(?:live|test)_|ssh-|AAAA[BCE][23]|#[0-9A-Fa-f]{6}$)",
        r"|\[(?:a-z|A-Z|0-9|\^)|\(\?[:=!i]|\\[dsSw][+*{]|\.[*+]\)?\$?$",
    );
    data.is_match(value) || (value.starts_with('/') && !is_random(value))
}

/// A label or a message, rather than a passphrase.
fn is_prose(value: &str) -> bool {
    value.split(' ').any(|word| is_among(word, STOP_WORDS))
        || !value.is_ascii()
        || regex!(r"^[A-Z][a-z]+ [a-z]|^[^A-Za-z0-9]|[:.?]$|^(?i:bearer|basic) ").is_match(value)
}

/// Whether an unquoted value is a call, a member, an index or another assignment.
pub fn is_expression(value: &str) -> bool {
    let start = regex!(
        r"^[&*!@$:(\[{-]*[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$#][\w$]*)*",
        r"(?:!?[(\[<{]|=[^=]|\|\||&&|\?\?|\|[a-z]|[?!]?$)",
    );
    start.find(value).is_some_and(|start| {
        let start = start.as_str();
        !regex!(r"^[\w-]+[?!]?$").is_match(start)
            && !is_random(start)
            && !regex!(r"[)\]]\w").is_match(value)
            && (!is_random(value) || pieces(start).any(|piece| piece.len() > 3 && is_word(piece)))
    })
}

/// Whether an unquoted value could be the name of a variable or a type.
pub fn is_identifier(value: &str) -> bool {
    let is_compound = value.contains('_') || regex!(r"[a-z]\d*[A-Z]").is_match(value);
    regex!(r"^[A-Za-z_]\w*[?!]?$").is_match(value)
        && !is_random(value)
        && (!is_mixed(value) || (is_compound && !regex!(r"\d\d!?$|!$").is_match(value)))
}
