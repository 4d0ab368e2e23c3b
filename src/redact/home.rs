//! Home folders, whose names give away their users'.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::syntax::{is_among, regex};

/// Folders beside the users' that name nobody.
const NOBODY: &str =
    "public default all shared user username you me name example node app runner linuxbrew";

#[derive(Clone, Default)]
pub struct Homes {
    /// This machine's own, which may lie anywhere, in each of its spellings.
    own: Vec<String>,
    own_user: Option<String>,
    /// In lower case. A user's home is hidden on every drive and system.
    users: FxHashSet<String>,
    is_run_at_home: bool,
}

/// A home folder where systems usually keep them.
struct Usual<'a> {
    range: Range<usize>,
    user: &'a str,
    is_windows: bool,
}

impl Homes {
    pub fn new(own: Option<&str>) -> Self {
        let own = own
            .map(|home| home.trim_end_matches(['/', '\\']))
            .filter(|home| home.len() > 3);
        let spellings = |home: &str| {
            [
                home.replace('\\', r"\\"),
                home.to_owned(),
                home.replace('\\', "/"),
            ]
        };
        let mut spellings = Vec::from_iter(own.into_iter().flat_map(spellings));
        spellings.dedup();
        Self {
            own: spellings,
            own_user: own.and_then(user_of),
            ..Self::default()
        }
    }

    pub fn forget(&mut self) {
        self.users.clear();
        self.is_run_at_home = false;
    }

    pub fn note_folder_of_run(&mut self, path: &str) {
        let user = user_of(path);
        self.is_run_at_home |= user.is_some();
        self.users.extend(user);
    }

    /// Notes the homes that a text names. Where the run's own is known, another `/home/x` is more
    /// likely a container's or a web route than its user's.
    pub fn learn(&mut self, text: &str) {
        let homes = usual(text).filter(|home| home.is_windows || !self.is_run_at_home);
        let users = homes
            .map(|home| home.user)
            .filter(|user| !is_among(user, NOBODY));
        self.users.extend(users.map(str::to_lowercase));
    }

    /// The places where a path starts with a home folder.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let own = self
            .own
            .iter()
            .flat_map(|home| text.match_indices(home.as_str()));
        let own = own
            .map(|(start, home)| start..start + home.len())
            .filter(|place| {
                let after = &text[place.end..];
                starts_path(&text[..place.start])
                    && !after
                        .strip_prefix('.')
                        .unwrap_or(after)
                        .starts_with(in_name)
            });
        let is_known = |home: &Usual<'_>| {
            let user = home.user.to_lowercase();
            self.users.contains(&user) || self.own_user == Some(user)
        };
        own.chain(usual(text).filter(is_known).map(|home| home.range))
    }
}

fn user_of(path: &str) -> Option<String> {
    // The separator shows that a name with a space goes on to the end.
    usual(&format!("{path}/"))
        .next()
        .map(|home| home.user.to_lowercase())
}

fn usual(text: &str) -> impl Iterator<Item = Usual<'_>> {
    let home = regex!(
        r"((?:[A-Za-z](?::|%3[Aa])|(?:/mnt|/cygdrive)?/[a-z])(?:\\+/?|/)[Uu]sers[\\/]+)(?:([\w.\x{80}-\x{10FFFF}-]+ [A-Z][\w\x{80}-\x{10FFFF}-]*)[\\/]|([\w.~\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}-]+))",
        r"|(?:(?:\\+wsl(?:\$|\.localhost)\\+[\w.-]+\\+home\\+)|(?:/var)?\\?/(?:home|Users)\\?/)([\w.\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}-]+)",
    );
    home.captures_iter(text).filter_map(|groups| {
        let (start, name) = (groups.get_match().start(), groups.iter().flatten().last()?);
        let user = name.as_str().trim_end_matches('.');
        (!user.is_empty() && starts_path(&text[..start])).then(|| Usual {
            range: start..name.start() + user.len(),
            user,
            is_windows: groups.get(1).is_some(),
        })
    })
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

/// An escape, a colour code or the prefix of a diff may end in a letter; `./home/x` is no home.
fn starts_path(before: &str) -> bool {
    let end = &before[before.ceil_char_boundary(before.len().saturating_sub(16))..];
    !end.ends_with(|c| in_name(c) || c == '.')
        || regex!(r"(?:\\[nt]| [ab]|\[[0-9;]*m|\.\.\.|(?:^|\s)-[A-Za-z]?)$").is_match(end)
}
