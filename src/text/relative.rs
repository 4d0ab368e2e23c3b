//! Paths and commands as seen from the run's folder.

use std::borrow::Cow;

/// The text with the resolved folder `root` taken off its paths, and without a leading `cd` to it.
pub fn relative<'a>(root: &str, text: &'a str) -> Cow<'a, str> {
    let root = root.trim_end_matches('/');
    let Some((_, name)) = root.rsplit_once('/') else {
        return text.into();
    };
    if !text.contains(name) {
        return text.into();
    }
    let (mut short, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let starts_word = short.chars().next_back().is_none_or(parts_words);
        let after = starts_word.then(|| after_folder(root, rest)).flatten();
        let Some(after) = after else {
            short.push(first);
            rest = &rest[first.len_utf8()..];
            continue;
        };
        let below = after.strip_prefix(['/', '\\']).unwrap_or(after);
        if below.chars().next().is_none_or(parts_words) {
            short.push('.');
        }
        rest = below;
    }
    without_idle_cd(&short).to_owned().into()
}

/// What follows the folder, if the text starts with it. Windows has either slash, and ignores case.
fn after_folder<'a>(root: &str, text: &'a str) -> Option<&'a str> {
    let (start, after) = text.split_at_checked(root.len())?;
    let alike = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || (a, b) == (b'/', b'\\');
    let is_root = match root.starts_with('/') {
        true => start == root,
        false => root.bytes().zip(start.bytes()).all(alike),
    };
    let ends = |next: char| parts_words(next) || matches!(next, '/' | '\\');
    (is_root && after.chars().next().is_none_or(ends)).then_some(after)
}

fn parts_words(c: char) -> bool {
    c.is_whitespace() || "\"'`=,;&|()<>".contains(c)
}

fn without_idle_cd(command: &str) -> &str {
    let rest = ["cd .", "cd \".\"", "cd '.'"].into_iter().find_map(|cd| {
        let after = command.strip_prefix(cd)?.trim_start();
        after.strip_prefix("&&").or(after.strip_prefix(';'))
    });
    rest.map_or(command, str::trim_start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folder_itself_is_taken_off() {
        for (root, written, shown) in [
            ("/w/app", "cd /w/app && go test ./...", "go test ./..."),
            ("/w/app", "cd \"/w/app/\"; ls /w/app", "ls ."),
            ("/w/app", "cd /w/app/web && npm test", "cd web && npm test"),
            ("/w/app", "/w/app/a.js, /w/app/é.js", "a.js, é.js"),
            ("/w/app", "tsc --project=/w/app/src", "tsc --project=src"),
            ("/w/app", "ls /w/app2 /x/w/app/a", "ls /w/app2 /x/w/app/a"),
            ("/w/app", "cd .. && ls app", "cd .. && ls app"),
            ("C:/w/app", r"type c:\w\app\src\a.js", r"type src\a.js"),
            ("/", "ls /etc", "ls /etc"),
        ] {
            assert_eq!(relative(root, written), shown);
        }
    }
}
