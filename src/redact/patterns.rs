//! The built-in patterns. They also work inside JSON text, where quotes and line ends are escaped.

use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex, RegexSet};

use super::{Secret, plausible};

pub struct Pattern {
    pub kind: &'static str,
    /// The secret is the last group that takes part. `⟨` stands for the start of a word.
    regex: &'static str,
    /// Rules out what only looks like a secret, given the first group and the secret.
    accepts: fn(&str, &str) -> bool,
    /// In two halves, so that no scanner takes this file for a leak.
    #[cfg(test)]
    pub example: [&'static str; 2],
}

const fn shaped(kind: &'static str, regex: &'static str, example: [&'static str; 2]) -> Pattern {
    marked(
        kind,
        regex,
        |_, secret| plausible::is_random(secret),
        example,
    )
}

const fn marked(
    kind: &'static str,
    regex: &'static str,
    accepts: fn(&str, &str) -> bool,
    _example: [&'static str; 2],
) -> Pattern {
    Pattern {
        kind,
        regex,
        accepts,
        #[cfg(test)]
        example: _example,
    }
}

/// The more specific come first.
#[rustfmt::skip]
pub const PATTERNS: &[Pattern] = &[
    marked("private-key",
        r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:[^-]|-[^-]|--[^-])*?-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----)",
        |_, block| plausible::holds_key(block),
        ["-----BEGIN RSA PRIV", "ATE KEY-----\nMIIEowIBAAKCAQEA7bq98\n-----END RSA PRIVATE KEY-----"]),
    // Cut short, and perhaps shown with line numbers.
    marked("private-key",
        r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?:[\s→|:+]|\\+[nrt]|[0-9]{1,6})+[A-Za-z0-9+/=]{16,})+)",
        |_, _| true,
        ["-----BEGIN OPENSSH PRIV", "ATE KEY-----\n 2\tb3BlbnNzaC1rZXktdjEAAAAABG5vbmU"]),
    marked("anthropic-key", r"(sk-ant-[A-Za-z0-9_-]{16,})", |_, _| true, ["sk-a", "nt-api03-Zq8vN2xK4mT7pL1wR5yB"]),
    marked("api-key", r"⟨(sk-(?:proj|svcacct|admin|or|lf)-[A-Za-z0-9_-]{20,}|sk-[A-Za-z0-9]{20,}[A-Za-z0-9_-]*)", |_, _| true, ["sk-p", "roj-Zq8vN2xK4mT7pL1wR5yB3c"]),
    shaped("api-key", r"⟨((?:sk-|gsk_|xai-|pplx-|r8_|hf_|tvly-|lsv2_|nvapi-|lin_api_|dop_v1_|shpat_|sbp_|ntn_)[A-Za-z0-9_-]{24,})", ["hf", "_Zq8vN2xK4mT7pL1wR5yB3cD6fG9h"]),
    marked("aws-key", r"⟨((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})(?-u:\b)", |_, _| true, ["AKI", "AZQ3VN2XK4MT7PL5W"]),
    marked("google-key", r"⟨(AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_.-]{20,}|GOCSPX-[A-Za-z0-9_-]{20,})", |_, _| true, ["AIz", "aZq8vN2xK4mT7pL1wR5yB3cD6fG9hJ0sA2eU"]),
    marked("github-token", r"(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{22,})", |_, _| true, ["gh", "p_Zq8vN2xK4mT7pL1wR5yB3cD6fG9hJ0sA2eUi"]),
    marked("gitlab-token", r"⟨(gl(?:pat|dt|rt|ptt)-[A-Za-z0-9_-]{20,})", |_, _| true, ["glp", "at-Zq8vN2xK4mT7pL1wR5yB"]),
    marked("slack-token", r"⟨((?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{10,})", |_, _| true, ["xox", "b-1234567890-Zq8vN2xK4mT7"]),
    shaped("webhook", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9/_-]{20,})", ["https://hooks.sla", "ck.com/services/T01/B02/Zq8vN2xK4mT7pL1w"]),
    marked("stripe-key", r"⟨((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})", |_, _| true, ["sk_l", "ive_Zq8vN2xK4mT7pL1wR5yB"]),
    marked("package-token", r"⟨(npm_[A-Za-z0-9]{30,}|pypi-Ag[A-Za-z0-9_-]{30,}|dckr_pat_[A-Za-z0-9_-]{20,})", |_, _| true, ["np", "m_Zq8vN2xK4mT7pL1wR5yB3cD6fG9hJ0sA2eUi"]),
    shaped("api-key", r"⟨(SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}|hv[sb]\.[A-Za-z0-9_-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{40,})", ["hv", "s.Zq8vN2xK4mT7pL1wR5yB3cD6"]),
    marked("jwt", r"(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)", |_, _| true, ["ey", "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.Zq8vN2xK4mT7"]),
    marked("password", r#"://[^\s:/@"'\\]*:([^\s/"'\\]+)@[A-Za-z0-9\[]"#, |_, secret| !plausible::is_stand_in(secret), ["postgres://app:", "tea@five@db.internal/shop"]),
    marked("auth-header", r#"(?i-u:authorization)\\*["']?\]?[ \t]*[:=,][ \t]*\\*["'`]?(?i-u:bearer|basic|token|apikey|bot) +([A-Za-z0-9_.~+/=:|-]{6,})"#,
        |_, secret| !plausible::is_stand_in(secret), ["Authorization: Basic ", "YWRtaW46dGVh"]),
    shaped("auth-header", r"⟨(?i-u:bearer) +([A-Za-z0-9_.~+/=-]{16,})", ["Bearer ", "Zq8vN2xK4mT7pL1w"]),
    shaped("cookie", r#"⟨(?i-u:cookie)\\*["']?: *\\*["']?([A-Za-z0-9_.-]+=[^\r\n"'\\]{8,})"#, ["Cookie: ", "sid=Zq8vN2xK4mT7; theme=dark"]),
    shaped("signature", r"[?&](?i-u:sig|signature|x-amz-signature|x-goog-signature|key)=([A-Za-z0-9%_+/=-]{20,})", ["/blob?sv=1&sig=", "Zq8vN2xK4mT7pL1wR5yB%3D"]),
    marked("password", r#"⟨(?:curl [^\n|;]*?(?:-u|--user) +["']?[^\s:"']+:|mysql(?:dump|admin)? (?:[^\n|;]*? )?-p["']?|sshpass +-p *["']?)([^\s"'\\]{3,})"#,
        |_, secret| !plausible::is_stand_in(secret), ["curl -s -u admin:", "teatime"]),
    marked("secret", r#"(--[a-z-]*(?:password|token|secret|api-key)) +\\*["']?([^\s"'\\]{6,})"#, |_, secret| plausible::is_distinctive(secret), ["login --password ", "teatime42"]),
    marked("secret", r#"(NAME\\*["']?\]?[ \t]*(?::=|=>|[:=])[ \t]*)(?:\\*"((?:[^"\\\r\n]|\\[^"\\\r\nn]){4,})\\*"|'([^'\r\n]{4,})')"#,
        plausible::is_quoted_secret, [r#"{\"password\": \""#, r#"tea for 2\"}"#]),
    marked("secret", r#"(NAME\\*["']?[ \t]*[:=][ \t]*)([^\s"'`\\,;&<>=:][^\s"'`\\,;&<>]{3,})"#,
        plausible::is_bare_secret, ["export DB_PASSWORD=", "teatime"]),
];

const WORD_START: &str = r"(?:(?-u:\b)|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m|_)";
const NAME: &str = r"[A-Za-z0-9_.-]*(?i-u:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key|key_base)(?:_?[0-9])?";

fn source(pattern: &Pattern) -> String {
    pattern.regex.replace('⟨', WORD_START).replace("NAME", NAME)
}

/// One pass says which patterns a text is worth; each is compiled when it first is.
pub fn find(text: &str) -> Vec<Secret> {
    static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(PATTERNS.iter().map(source)).expect("the built-in patterns are valid")
    });
    static EACH: [OnceLock<Regex>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];
    let mut found = Vec::new();
    if text.len() < 8 {
        return found;
    }
    for index in ANY.matches(text) {
        let pattern = &PATTERNS[index];
        let regex = EACH[index]
            .get_or_init(|| Regex::new(&source(pattern)).expect("the built-in patterns are valid"));
        let mut at = 0;
        while let Some(groups) = regex.captures_at(text, at) {
            let secret = secret(pattern, &groups);
            // What was ruled out may hold a secret further in: `key: "PASSWORD=..."`.
            let lead = groups.get(1).filter(|_| secret.is_none());
            at = lead.unwrap_or(groups.get_match()).end();
            found.extend(secret);
        }
    }
    found
}

fn secret(pattern: &Pattern, groups: &Captures<'_>) -> Option<Secret> {
    let (lead, secret) = (groups.get(1)?, groups.iter().flatten().last()?);
    let is_secret = (pattern.accepts)(lead.as_str(), secret.as_str())
        && !secret.as_str().starts_with(super::MARK);
    is_secret.then(|| Secret {
        kind: pattern.kind,
        range: secret.range(),
    })
}
