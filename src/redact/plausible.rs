//! Tells secrets from the code and prose that speak of them.

/// How strongly a name says that its value is secret.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Password,
    /// A secret, a credential, or a key or token of a kind that grants access.
    Credential,
    /// `token` alone, which parsers and models have too.
    Token,
}

#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    "secret", "credential", "credentials", "apikey", "accesskey", "secretkey", "secretkeybase", "privatekey",
    "accountkey", "signingkey", "encryptionkey", "masterkey", "licensekey", "subscriptionkey", "authkey",
    "accesstoken", "authtoken", "apitoken", "refreshtoken", "sessiontoken", "securitytoken", "bottoken", "privatetoken",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "true", "false", "null", "none", "undefined", "string", "number", "boolean", "required", "optional",
    "password", "pass", "secret", "token", "redacted", "include", "omit", "same-origin", "write", "read", "inherit",
];

fn classify(name: &str) -> Option<Name> {
    let plain: String = name
        .chars()
        .filter(char::is_ascii_alphabetic)
        .map(|c| c.to_ascii_lowercase())
        .collect();
    let ends = |endings: &[&str]| endings.iter().any(|ending| plain.ends_with(ending));
    let last_word = name
        .rsplit(['_', '-', '.'])
        .next()
        .unwrap_or(name)
        .to_ascii_lowercase();
    let is_qualified = last_word.len() < name.len();
    if ends(&["password", "passwd", "passphrase"])
        || name == "Pwd"
        || (is_qualified && ["pass", "pwd"].contains(&last_word.as_str()) && is_variable(name))
    {
        Some(Name::Password)
    } else if ends(CREDENTIALS) || (is_variable(name) && ends(&["token"]) && is_qualified) {
        Some(Name::Credential)
    } else if ends(&["pagetoken", "nexttoken", "publickey"]) {
        None
    } else {
        (ends(&["token"]) || (is_variable(name) && is_qualified && last_word == "key"))
            .then_some(Name::Token)
    }
}

/// Whether it is written like an environment variable.
fn is_variable(name: &str) -> bool {
    // The `n` of an escaped line end runs into the name.
    !name
        .strip_prefix('n')
        .unwrap_or(name)
        .contains(|c: char| c.is_ascii_lowercase())
}

fn name_in(lead: &str) -> &str {
    lead.split(['\\', '"', '\'', ']', ' ', '\t', ':', '='])
        .next()
        .unwrap_or(lead)
}

/// A reference to a secret, or a blank to fill in.
pub fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_reference = value.strip_prefix('$').is_some_and(|rest| {
        rest.starts_with(['{', '('])
            || rest
                .chars()
                .all(|c| c.is_ascii_alphabetic() || "_:".contains(c))
            || is_variable(rest)
    });
    is_reference
        || value.starts_with(['{', '<', '[', '(', '…'])
        || ["your", "%s", "%(", "...", "***", "xxx"]
            .iter()
            .any(|lead| lower.starts_with(lead))
        || ["...", "…", "***", "xxxx", "-here", "_here"]
            .iter()
            .any(|end| lower.ends_with(end))
        || value.contains("${")
        || WORDS.contains(&lower.as_str())
}

/// Whether it has letters and digits in one run, or both cases in a long one, as no words have.
pub fn is_random(value: &str) -> bool {
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|run| {
            let count = |class: fn(&u8) -> bool| run.bytes().filter(class).count();
            let (digits, upper, lower) = (
                count(u8::is_ascii_digit),
                count(u8::is_ascii_uppercase),
                count(u8::is_ascii_lowercase),
            );
            (run.len() >= 8 && digits > 0 && digits < run.len())
                || (run.len() >= 16 && upper.min(lower) * 4 >= run.len())
        })
}

/// Whether it is unlikely to stand anywhere else by chance.
pub fn is_distinctive(value: &str) -> bool {
    value.len() >= 8 && has_letters_and_digits(value) && !is_stand_in(value)
}

fn has_letters_and_digits(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic)
}

/// Whether there is base64 between the first and last lines of a key.
pub fn holds_key(block: &str) -> bool {
    block
        .split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c))
        .any(|run| run.len() >= 16)
}

fn is_path(value: &str) -> bool {
    let rooted = ["/", "./", "../", "~/", "http://", "https://"]
        .iter()
        .any(|lead| value.starts_with(lead));
    rooted && (value.contains('.') || !is_random(value))
}

pub fn is_quoted_secret(lead: &str, value: &str) -> bool {
    let is_prose = value.contains(' ');
    let names_a_variable =
        value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    if is_stand_in(value) || is_path(value) || names_a_variable || value.trim() != value {
        return false;
    }
    let name = name_in(lead);
    match classify(name) {
        // A label or a message about a password names it.
        Some(Name::Password) => !(is_prose && value.to_ascii_lowercase().contains("pass")),
        Some(Name::Credential) => {
            !is_prose && (is_variable(name) || value.len() >= 16 || has_letters_and_digits(value))
        }
        Some(Name::Token) => {
            !is_prose
                && value.len() >= 12
                && (is_random(value) || (is_distinctive(value) && !is_variable(name)))
        }
        None => false,
    }
}

pub fn is_bare_secret(lead: &str, value: &str) -> bool {
    let name = name_in(lead);
    let word = value.trim_end_matches([')', '}', ']', '.', '!', '?']);
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_?!".contains(c))
    };
    let callee = word.split(['(', '[']).next().unwrap_or(word);
    let is_code = (callee.len() < word.len() || callee.contains(['.', ':']))
        && callee
            .split(['.', ':'])
            .filter(|part| !part.is_empty())
            .all(is_name)
        && !is_random(callee);
    if is_code
        || !word.contains(|c: char| c.is_ascii_alphanumeric())
        || !is_quoted_secret(lead, word)
    {
        return false;
    }
    // Without quotes a plain word is a variable or a type, except in a shell or a connection string.
    let is_setting = (is_variable(name) && !lead.contains(" ="))
        || (lead.ends_with('=') && !lead.contains(' ') && name.starts_with(['P', '-']));
    let is_mention = word
        .to_ascii_lowercase()
        .ends_with(&name.to_ascii_lowercase());
    let is_number = word.chars().all(|c| c.is_ascii_digit());
    let is_password = classify(name) == Some(Name::Password);
    let is_phrase = is_password && !is_name(word);
    !is_mention
        && (is_password || !is_number)
        && (is_setting || is_phrase || has_letters_and_digits(word) || is_random(word))
}

/// The kind of secret that a JSON field with this name holds, if it holds one.
pub fn field_kind(name: &str, value: &str) -> Option<&'static str> {
    let is_header = [
        "authorization",
        "proxy-authorization",
        "cookie",
        "set-cookie",
    ]
    .iter()
    .any(|header| name.eq_ignore_ascii_case(header));
    if is_header {
        let credential = value.rsplit(' ').next().unwrap_or(value);
        return (credential.len() >= 8
            && !is_stand_in(credential)
            && value.split(' ').count() <= 2
            || is_random(value))
        .then_some("auth-header");
    }
    (value.len() >= 4 && classify(name).is_some() && is_quoted_secret(name, value))
        .then_some("secret")
}
