//! Home folders, whose names give away their users'.

use std::ops::Range;

/// Each folder in each of its spellings, the longest first.
#[derive(Clone, Default)]
pub struct Homes(Vec<String>);

impl Homes {
    pub fn extend(&mut self, home: Option<&str>) {
        let Some(home) = home
            .map(|home| home.trim_end_matches(['/', '\\']))
            .filter(|home| home.len() > 3)
        else {
            return;
        };
        for spelling in [
            home.to_owned(),
            home.replace('\\', "/"),
            home.replace('\\', r"\\"),
        ] {
            if !self.0.contains(&spelling) {
                self.0.push(spelling);
            }
        }
        self.0
            .sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    }

    /// The places where a path starts with a home folder.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let places = self
            .0
            .iter()
            .flat_map(|home| text.match_indices(home.as_str()));
        places
            .map(|(start, home)| start..start + home.len())
            .filter(move |place| {
                let (before, after) = (&text[..place.start], &text[place.end..]);
                // An escape, a colour code or the prefix of a diff may end in a letter.
                let starts = !before.ends_with(in_name)
                    || ["\\n", "\\t", " a", " b"]
                        .iter()
                        .any(|lead| before.ends_with(lead))
                    || before.strip_suffix('m').is_some_and(|code| {
                        code.trim_end_matches(|c: char| c.is_ascii_digit() || c == ';')
                            .ends_with('[')
                    });
                starts
                    && !after
                        .strip_prefix('.')
                        .unwrap_or(after)
                        .starts_with(in_name)
            })
    }
}

/// The home folder that a path lies in, where systems usually keep them.
pub fn containing(path: &str) -> Option<&str> {
    let below_drive = path
        .get(1..)
        .and_then(|rest| rest.strip_prefix(':'))
        .unwrap_or(path);
    let rest = ["/home/", "/Users/", r"\Users\"]
        .iter()
        .find_map(|parent| below_drive.strip_prefix(parent))?;
    let name = rest
        .split(['/', '\\'])
        .next()
        .filter(|name| !name.is_empty())?;
    path.get(..path.len() - rest.len() + name.len())
}
