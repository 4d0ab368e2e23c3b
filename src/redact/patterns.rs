//! Secrets that are known by their shape, or by their place in an address or a command.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;

use super::Secret;
use super::literal::{self, Least};
use super::syntax::{compile, regex};

pub struct Pattern {
    pub kind: &'static str,
    /// A text that matches holds one of these, in any case. Commas divide them. A set of all the
    /// expressions would need none, but its automaton is too large to be quick.
    cues: &'static str,
    /// Rules out what only looks like a secret.
    accepts: fn(&str) -> bool,
    /// The secret is the last group that takes part.
    regex: &'static str,
    /// In two halves, so that no scanner takes this file for a leak.
    #[cfg(test)]
    pub example: [&'static str; 2],
}

const fn pattern(
    kind: &'static str,
    cues: &'static str,
    accepts: fn(&str) -> bool,
    regex: &'static str,
    _example: [&'static str; 2],
) -> Pattern {
    Pattern {
        kind,
        cues,
        accepts,
        regex,
        #[cfg(test)]
        example: _example,
    }
}

/// For a prefix that nothing but a key has.
fn filled_in(key: &str) -> bool {
    !literal::is_stand_in(key)
}

fn random(value: &str) -> bool {
    literal::is_random(value) && !literal::is_stand_in(value)
}

/// For a place where nothing but a password stands.
fn any_literal(value: &str) -> bool {
    !value.starts_with('-') && literal::is_secret(value, Least::Word)
}

fn dense(value: &str) -> bool {
    !value.starts_with('-') && literal::is_secret(value, Least::Dense)
}

fn long(value: &str) -> bool {
    literal::is_secret(value, Least::Random)
}

/// Whether there is base64 between the first and last lines of a key.
fn holds_key(block: &str) -> bool {
    regex!("[A-Za-z0-9+/]{16,}")
        .find_iter(block)
        .any(|run| literal::is_random(run.as_str()) || run.len() >= 64)
}

/// The more specific come first.
#[rustfmt::skip]
pub const PATTERNS: &[Pattern] = &[
    pattern("private-key", "private key", holds_key,
        r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:[^-]|-[^-]|--[^-])*?-?-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----)",
        ["-----BEGIN RSA PRIV", "ATE KEY-----\nMIIEowIBAAKCAQEA7bq98\n-----END RSA PRIVATE KEY-----"]),
    // Cut short, and perhaps shown with line numbers.
    pattern("private-key", "private key", holds_key,
        r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?:[\s→|:+-]|\d{1,6})+[A-Za-z0-9+/=]{16,})+)",
        ["-----BEGIN OPENSSH PRIV", "ATE KEY-----\n 2\tb3BlbnNzaC1rZXktdjEAAAAABG5vbmU"]),
    pattern("private-key", "private key", holds_key, r"((?:[A-Za-z0-9+/=]{16,}¶)+(?:[A-Za-z0-9+/=]+¶)?-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----)",
        ["b3BlbnNzaC1rZXktdjEAAAAABG5vbmU\n-----END PRIV", "ATE KEY-----"]),
    pattern("private-key", "private-lines", holds_key, r"Private-Lines: \d+((?:¶[A-Za-z0-9+/=]{16,})+)", ["Private-Li", "nes: 1\nZq8vN2xK4mT7pL1wR5yB"]),
    pattern("anthropic-key", "sk-ant-", filled_in, r"(sk-ant-[\w-]{16,})", ["sk-a", "nt-api03-Zq8vN2xK4mT7pL1wR5yB"]),
    pattern("api-key", "sk-", filled_in, r"⟨(sk-(?:proj|svcacct|admin|or|lf)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}[\w-]*)", ["sk-p", "roj-Zq8vN2xK4mT7pL1wR5yB3c"]),
    pattern("api-key", "sk-,xai-,pplx-,tvly-,nvapi-,PMAK-,NRAK-,pul-,tskey-,xkeysib-,sq0,gsk_,r8_,hf_,lsv2_,lin_api_,_v1_,shp,sbp_,sb_secret_,ntn_,figd_,glsa_,glc_,sntry,pscale_,pcsk_,rubygems_,ATATT3,dp.", random,
        r"⟨((?:(?:sk|xai|pplx|tvly|nvapi|PMAK|NRAK|pul|tskey|xkeysib|sq0atp|sq0csp)-|(?:gsk|r8|hf|lsv2|lin_api|do[opr]_v1|shp(?:at|ss|ca|pa)|sbp|sb_secret|ntn|figd|glsa|glc|sntry[su]|pscale_(?:tkn|pw)|pcsk|rubygems)_|ATATT3|dp\.(?:pt|st|sa)\.(?:\w+\.)?)[\w-]{24,}=*)",
        ["hf", "_Zq8vN2xK4mT7pL1wR5yB3cD6fG9h"]),
    pattern("aws-key", "AKIA,ASIA,ABIA,ACCA", filled_in, r"⟨((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})\b", ["AKI", "AZQ3VN2XK4MT7PL5W"]),
    pattern("google-key", "AIza,ya29.,GOCSPX-,1//0", filled_in, r"⟨(AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{40,})", ["AIz", "aZq8vN2xK4mT7pL1wR5yB3cD6fG9hJ0sA2eU"]),
    pattern("github-token", "ghp_,gho_,ghu_,ghs_,ghr_,github_pat_", filled_in, r"(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,})", ["gh", "p_Zq8vN2xK4mT7pL1wR5yB3cD6fG9hJ0sA2eUi"]),
    pattern("gitlab-token", "glpat-,gldt-,glrt-,glptt-", filled_in, r"⟨(gl(?:pat|dt|rt|ptt)-[\w-]{20,})", ["glp", "at-Zq8vN2xK4mT7pL1wR5yB"]),
    pattern("slack-token", "xox,xapp-", filled_in, r"⟨((?:xox[abceprs]|xapp)-\d[A-Za-z0-9-]{10,})", ["xox", "b-1234567890-Zq8vN2xK4mT7"]),
    pattern("webhook", "hook", random, r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)/([\w/@-]{16,})",
        ["https://hooks.sla", "ck.com/services/T01/B02/Zq8vN2xK4mT7pL1w"]),
    pattern("stripe-key", "k_live_,k_test_,whsec_", filled_in, r"⟨((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})", ["sk_l", "ive_Zq8vN2xK4mT7pL1wR5yB"]),
    pattern("package-token", "npm_,pypi-,dckr_pat_", filled_in, r"⟨(npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,})", ["np", "m_Zq8vN2xK4mT7pL1wR5yB3cD6fG9hJ0sA2eUi"]),
    pattern("api-key", "SG.,hvs.,hvb.,AGE-SECRET,dapi,key-,:AA,.atlasv1.,Q~", random,
        r"(?:\b|bot)(SG\.[\w-]{16,}\.[\w-]{16,}|hv[sb]\.[\w-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{40,}|(?:dapi|key-)[0-9a-f]{32}\b|\d{8,10}:AA[\w-]{30,}|\w{14}\.atlasv1\.[\w-]{40,}|\w{3}\dQ~[\w~.-]{30,})",
        ["hv", "s.Zq8vN2xK4mT7pL1wR5yB3cD6"]),
    pattern("jwt", "eyJ", filled_in, r"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", ["ey", "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.Zq8vN2xK4mT7"]),
    // What a cut has left of one of those.
    pattern("api-key", "…", random, r"⟨((?:sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[abceprs]-|AKIA|AIza|npm_|hf_|eyJ)[\w.-]{6,})…", ["gh", "p_Zq8vN2xK4m…"]),
    pattern("password-hash", "$2,$1$,$5$,$6$,$y$,$apr1$,$argon2", random, r"(\$(?:2[aby]|[156y]|apr1|argon2id?)\$[\w./$=,+]{20,})", ["ana:$ap", "r1$Zq8vN2xK$4mT7pL1wR5yB3cD6fG9hJ0"]),

    pattern("password", "://", any_literal, r#"://[^\s:/"'\\]*:([^\s/"'\\]+)@[\w\[$<{…]"#, ["postgres://app:", "tea@five@db.internal/shop"]),
    pattern("password", "://", dense, r#"://[\w.-]*:(\d*[^\d\s/"'\\@][^\s"'\\@]*)(?:@\w|…)"#, ["postgres://app:", "Zq8/vN2xK@db.internal/shop"]),
    pattern("password", "://,curl", long, r#"(?:://|\bcurl⋯(?:-u|--user)[ =]?["']?)([\w.~%+=-]{12,})(?:(?::[\w-]*)?@\w|:(?:["'\s]|$))"#, ["https://Zq8vN2", "xK4mT7pL1w@git.internal/shop"]),
    pattern("password", "@tcp(,@unix(,jdbc:oracle,sqlplus,pdp", any_literal, r#"\w:([^\s"':]+)@(?:tcp|unix)\(|(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp)⋯)\w+/([^\s"'@]+)"#, ["app:teat", "ime@tcp(db:3306)/shop"]),
    // .netrc and .pgpass
    pattern("password", "password", any_literal, r"\b(?:machine[ \t]+\S+|default)(?:(?:[ \t]+|¶)(?:login|account)[ \t]+\S+)+(?:[ \t]+|¶)password[ \t]+§", ["machine git.internal\n  login ana\n  pass", "word teatime"]),
    pattern("password", ":5,:6,:*", any_literal, r"[\w.*-]:(?:[56]\d{3}|\*):(?:[A-Za-z_][\w-]*|\*):[A-Za-z_][\w-]*:([^\s\\]+)", ["db.internal:5432:shop:app:", "teatime"]),
    pattern("auth-header", "authorization", any_literal, r#"(?i:authorization)⟧[ \t]*(?:=>|[:=, ])[ \t]*\[?["'`]?(?i:bearer|basic|token|apikey|api-key|key|bot|ssws|splunk|oauth|ntlm|negotiate) +([\w.~+/=:|-]*(?:[\dA-Z=][\w.~+/=:|-]{5,}|[\w.~+/=:|-]{5}[\dA-Z=][\w.~+/=:|-]*|[a-z]{20,}))"#,
        ["Authorization: Basic ", "YWRtaW46dGVh"]),
    pattern("auth-header", "bearer,basic", random, r#"(?:⟨(?i:bearer)|["']Basic) +(?:["'] ?[+.] ?["'])?([\w.~+/=-]{16,})"#, ["Bearer ", "Zq8vN2xK4mT7pL1w"]),
    pattern("cookie", "cookie,curl", |cookies| cookies.split([';', '=']).any(|part| long(part.trim())),
        r#"(?:⟨(?i:cookie)⟧(?:[:,]| =| )|\bcurl⋯-b) *\[?["']?([\w.-]+=[^\r\n"'\\]{8,})"#, ["Cookie: ", "sid=Zq8vN2xK4mT7; theme=dark"]),
    pattern("signature", "sig,key=,code=,appid=", random, r"(?:[?&](?i:sig|signature|x-amz-signature|x-goog-signature|key|code|appid)|, ?Signature)=([\w%+/=-]{20,})", ["/blob?sv=1&sig=", "Zq8vN2xK4mT7pL1wR5yB%3D"]),

    pattern("password", "curl,-a ,-a=,--auth", any_literal, r#"\b(?:curl⋯(?:-[a-zA-Z]*u|-U|--user|--proxy-user)[ =]?|https?⋯(?:-a|--auth)[ =])(?:"[^\s:"]+:([^"\n]+)"|'[^\s:']+:([^'\n]+)'|["']?[^\s:"']+:§)"#, ["curl -s -u admin:", "teatime"]),
    pattern("password", "-p,-a ,-w ,-k ,-N ,-U,-b,htpasswd,rabbitmqctl,requirepass,net user,SecureString", any_literal,
        concat!(
            r"\b(?:(?:mysql\w*|mariadb[\w-]*|7za?|unrar|rar)⋯-p|sshpass +-p ?",
            r"|(?:(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc|cf) login|mongo(?:sh|dump|restore|import|export)?|cqlsh|cypher-shell|twine upload)⋯-p[ =]",
            r"|(?:redis|valkey)-cli⋯-a |(?:sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool)⋯-P ?|(?:ldap[a-z]+|add-[a-z]+-password)⋯-w ",
            r"|ssh-keygen⋯-[NP] |openssl⋯(?:-k |-pass(?:in|out|word)? pass:)|smbclient⋯-U ?[^\s%]+%|htpasswd⋯-[a-zA-Z]*b[a-zA-Z]* (?:-\w )*(?:\S*[./]\S+ )?\w+ ",
            r"|rabbitmqctl (?:add_user|change_password) \S+ |nuget push⋯-k |requirepass |net user \S+ |ConvertTo-SecureString (?:-String )?|secret set⋯(?:-b|--body)[ =])§",
        ),
        ["mysql -u root -p", "teatime shop"]),
    pattern("password", "login,community,wifi connect,AUTH ", dense, r"(?:\b(?:(?:vault|cargo) login|snmp-server community|wifi connect \S+ password)|(?m:^)(?:\S+> )?AUTH(?: [a-z]+)?) +§", ["vault login ", "teatime42"]),
    // Piped into a program that reads one.
    pattern("password", "-stdin,--with-token,sudo -S,chpasswd,--passphrase-fd,secret", any_literal, r#"\b(?:echo|printf)(?: -n| ["']?%s["']?)? +(?:"(?:\w+:)?([^"\n]+)"|'(?:\w+:)?([^'\n]+)'|(?:\w+:)?([^\s"'|]+)) *\|[^\n|;&]*(?:--password-stdin|--with-token|sudo -S|chpasswd|passwd --stdin|--passphrase-fd|secrets? (?:put|set|create|versions add))"#,
        ["echo teat", "ime | docker login -u ana --password-stdin"]),
    pattern("password", "identified,password", any_literal, r#"(?i:identified (?:with \w+ )?by (?:password )?|(?:role|user) [\w"]+ (?:with )?(?:[a-z]+ )*password |set password for [!-~]+ = (?:password\()?)(?:'([^'\n]+)'|"([^"\n]+)"|(\w+);)"#, ["CREATE USER ana IDENTIFIED ", "BY 'teatime'"]),
    pattern("password", "insert into", dense, r"(?i:insert into )[^;\n]*(?:password|token|secret|api_key)[^\w]?\)\s+(?i:values) ?\([^;\n]*?'([^'\n]+)'\)",
        ["INSERT INTO users (name, password) VALUES ('ana', ", "'teatime42')"]),
    // Printed from, or written to, a place whose name says secret.
    pattern("secret", "token,secret,password,api_key,apikey", random, r#"\b(?:cat|echo|printenv) \S*(?i:token|secret|password|api_?key)\S*¶([\w+/=.-]{16,})(?mR:$)|\becho (?:-n )?["']?([\w+/=.-]{16,})["']? >>? ?\S*(?i:token|secret|password|api_?key)"#,
        ["$ cat .vault-token\n", "Zq8vN2xK4mT7pL1w"]),
    // A name and value pair, the value first.
    pattern("secret", "value", dense, r#"(?:- |\{¶? *)"?value"?: ?["']?([^\s"']+)["']?,?¶? *"?(?:name|key)"?: ?["']?[\w.-]*(?i:password|secret|token|api[_-]?key)\b"#,
        ["- value: teat", "ime42\n  name: 'DB_PASSWORD'"]),
    pattern("secret", "jwt.,createHmac,sonar.login", dense, r#"(?:\bjwt\.(?:sign|verify|encode|decode)\((?:\w+|\{[^{}\n]*\}), ?|\bcreateHmac\(["']\w+["'], ?|sonar\.login=)§"#, ["jwt.sign(claims, 'teat", "ime42')"]),
    // The second of a user and a password.
    pattern("password", "auth,login,credential,connect", dense, r#"(?:(?i:auth|login|credentials?|authenticate|authentication(?:token)?|getconnection|connect)(?:\(| ?[=:] ?[(\[]))(?:(?:"[^"\n]*"|'[^'\n]*'|[\w.]+), *){1,2}(?:"([^"\n]+)"|'([^'\n]+)')(?:\.\w+\(\))?(?:[)\]]|, *["'])"#,
        ["get(url, auth=('ana', ", "'teatime42'))"]),
    pattern("password", "pin", any_literal, r#"⟨(?i:pin(?:_?code)?)["']? ?[:=] ?["']?(\d{4,8})\b"#, ["CARD_PI", "N=4821"]),
];

/// One pass over the cues says which patterns a text is worth; each is compiled when it first is.
pub fn find(text: &str) -> Vec<Secret> {
    static CUES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let patterns = PATTERNS.iter().enumerate();
        let cues = patterns.flat_map(|(index, it)| it.cues.split(',').map(move |cue| (cue, index)));
        let (cues, owners): (Vec<_>, _) = cues.unzip();
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(cues);
        (searcher.expect("the cues are few and short"), owners)
    });
    static EACH: [OnceLock<Regex>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];
    let (searcher, owners) = &*CUES;
    let mut is_cued = [false; PATTERNS.len()];
    searcher
        .find_overlapping_iter(text)
        .for_each(|cue| is_cued[owners[cue.pattern()]] = true);
    let mut found = Vec::new();
    for (index, pattern) in PATTERNS
        .iter()
        .enumerate()
        .filter(|(index, _)| is_cued[*index])
    {
        let regex = EACH[index].get_or_init(|| compile(pattern.regex));
        let secrets = regex
            .captures_iter(text)
            .filter_map(|groups| groups.iter().flatten().last());
        let accepted = secrets.filter(|secret| (pattern.accepts)(secret.as_str()));
        found.extend(accepted.map(|secret| Secret::new(pattern.kind, secret.range())));
    }
    found
}
