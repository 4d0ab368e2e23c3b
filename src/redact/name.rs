//! Whether a name says that its value is secret.

use super::literal::Least;
use super::syntax::{is_among, pieces};

const PASSWORDS: [&str; 6] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "passwort",
    "kennwort",
];
/// Before `key` or `token`, these make it one that grants access.
const GRANTING: &str = "api access secret private priv account signing sign encryption encrypt decryption master \
    license licence subscription auth oauth refresh session security bot app application client consumer shared \
    preshared admin service role deploy hmac jwt aes crypto cipher bearer personal webhook write root unseal vault";
/// Before a noun, these make it something that anyone may see.
#[rustfmt::skip]
const HARMLESS: [(&str, &str); 3] = [
    ("key", "public pub publishable site cache idempotency dedup dedupe foreign partition sort row object lookup index \
        map hash host project issue translation routing gpg"),
    ("token", "page next prev previous continuation sync cursor cancel cancellation idempotency"),
    ("secret", "existing pull"),
];
/// Before `pass` or `pw`, these make it a password.
const PROTECTED: &str = "db database sql mysql pg redis mongo smtp mail email ftp ssh ldap bind root admin user \
    auth proxy store key keystore wifi require sudo become login";
/// After the word that says secret, these only say which one.
const WHICH: &str = "prod production live dev development staging stage test qa uat sandbox local ci v old new \
    current previous primary secondary backup default value val string str data base b hex raw plain text plaintext \
    confirm confirmation ro rw readonly eu us";
/// After it, these make the value a fact about the secret.
const ABOUT: &str = "id ids name names file files filename path dir url uri endpoint host port type kind length len \
    size count limit ttl expiry expires expiration timeout lifetime age at time date field label header prefix suffix \
    env var ref arn policy regex re pattern format mode method enabled required error err message msg hint prompt \
    placeholder description title version index algorithm alg provider region location source scope scopes user \
    username fingerprint digest sha checksum commit address selector class color colour param stdin command cmd \
    chars charset alphabet rounds template usage budget";

#[derive(Clone, Copy)]
pub struct Name {
    pub least: Least,
    /// Written like an environment variable or a keyword of SQL.
    pub is_capitals: bool,
}

/// `before` is the word before the name, which prose sets apart: "API key".
pub fn read(before: &str, name: &str) -> Option<Name> {
    let is_capitals = !name.contains(|c: char| c.is_ascii_lowercase());
    let words = pieces(name).filter(|piece| !piece.starts_with(|c: char| c.is_ascii_digit()));
    let words = Vec::from_iter(words.map(str::to_ascii_lowercase));
    let (at, least) = (0..words.len()).rev().find_map(|at| {
        let qualifier = words[..at].last().map_or(before, String::as_str);
        let is_variable = is_capitals && at > 0;
        // Connection strings write it so; the shell's own holds a path.
        let is_odbc = matches!(name, "PWD" | "Pwd");
        Some((at, of_word(qualifier, &words[at], is_variable || is_odbc)?))
    })?;
    let suffix = &words[at + 1..];
    if suffix.last().is_some_and(|it| is_among(it, ABOUT)) {
        return None;
    }
    let is_member = name
        .rsplit_once('.')
        .is_some_and(|(_, member)| pieces(member).count() <= suffix.len());
    let least = match least {
        _ if suffix.iter().all(|word| is_among(word, WHICH)) => least,
        _ if is_member => return None,
        Least::Word | Least::Mixed => Least::Dense,
        _ if is_capitals => Least::Long,
        _ => return None,
    };
    Some(Name { least, is_capitals })
}

fn of_word(qualifier: &str, word: &str, is_variable: bool) -> Option<Least> {
    if HARMLESS
        .iter()
        .any(|(noun, before)| word == *noun && is_among(qualifier, before))
    {
        return None;
    }
    // The qualifier may run into the word, as in `apikey`.
    let qualified = |noun: &str, qualifiers: &str| match word.strip_suffix(noun) {
        Some("") => is_among(qualifier, qualifiers),
        start => start.is_some_and(|start| is_among(start, qualifiers)),
    };
    let least = if PASSWORDS.iter().any(|noun| word.ends_with(noun))
        || ["pass", "pwd", "pw"]
            .iter()
            .any(|noun| qualified(noun, PROTECTED))
        || (is_variable && is_among(word, "pass pwd pw"))
        || is_among(word, "mnemonic masterauth psk")
        || qualified("phrase", "pass seed recovery secret")
    {
        Least::Word
    } else if word.ends_with("secret")
        || word.ends_with("apikey")
        || qualified("key", GRANTING)
        || qualified("token", GRANTING)
        || (is_variable && word == "token")
    {
        if is_variable {
            Least::Word
        } else {
            Least::Mixed
        }
    } else if is_among(word, "pass pwd pw passwords credential credentials creds") {
        Least::Dense
    } else if word.ends_with("token")
        || word.ends_with("sessid")
        || (is_variable && is_among(word, "key pat"))
        || is_among(
            word,
            "auth authorization bearer jwt secrets apikeys salt pepper totp jsessionid",
        )
    {
        Least::Random
    } else if is_among(word, "key keys tokens pat hmac cookie dockerconfigjson") {
        Least::Long
    } else {
        return None;
    };
    Some(least)
}
