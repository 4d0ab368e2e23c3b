//! Paths as recorded on the agent's machine, which need not be this one: text, never looked up.

use std::borrow::Cow;

/// Whether the path starts at a root, in POSIX or Windows form, or at a home folder.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.starts_with("~/") || has_drive(path)
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

/// True of most paths that agents record.
fn is_resolved(path: &str) -> bool {
    let is_odd = |pair: &[u8; 2]| matches!(pair, b"//" | b"/.");
    path.starts_with('/') && !path.ends_with('/') && !path.as_bytes().array_windows().any(is_odd)
}

/// `path` as seen from `cwd`, with forward slashes, a capital for its drive, and without `.` or `..`.
pub fn resolve(cwd: Option<&str>, path: &str) -> String {
    if is_resolved(path) {
        return path.to_owned();
    }
    let mut joined = without_prefix(match cwd {
        Some(cwd) if !is_absolute(path) => format!("{cwd}/{path}"),
        _ => path.to_owned(),
    });
    if has_drive(&joined) {
        joined[..1].make_ascii_uppercase();
    }
    // A backslash is an ordinary character in a POSIX file name.
    let windows = has_drive(&joined) || joined.starts_with(r"\\");
    let rooted = joined.starts_with('/') || joined.starts_with(r"\\");
    let mut parts: Vec<&str> = Vec::new();
    for part in joined.split(|c| c == '/' || (windows && c == '\\')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if rooted => {}
            _ => parts.push(part),
        }
    }
    format!("{}{}", if rooted { "/" } else { "" }, parts.join("/"))
}

/// Windows lifts its limit on a path's length with a prefix, which names no other place.
fn without_prefix(path: String) -> String {
    let mut prefixes = [r"\\?\", r"\\.\", "//?/"].into_iter();
    match prefixes.find_map(|prefix| path.strip_prefix(prefix)) {
        Some(rest) if has_drive(rest) => rest.to_owned(),
        Some(rest) if rest.starts_with(r"UNC\") => format!(r"\{}", &rest[3..]),
        _ => path,
    }
}

/// The drive of a resolved path and the rest of it, as Windows, WSL, Cygwin or Git Bash writes them. A folder
/// such as `/w` may be an ordinary one, so that form comes with `false`.
fn drive(path: &str) -> Option<(char, &str, bool)> {
    let mut mounts = ["/mnt/", "/cygdrive/", "/", ""].into_iter();
    let (mount, from_letter) = mounts.find_map(|it| Some((it, path.strip_prefix(it)?)))?;
    let letter = from_letter
        .chars()
        .next()
        .filter(char::is_ascii_alphabetic)?;
    let (letter, rest) = (letter.to_ascii_lowercase(), &from_letter[1..]);
    let (rest, is_sure) = match rest.strip_prefix(':') {
        Some(rest) => (rest, true),
        None if mount.is_empty() => return None,
        None => (rest, mount != "/" || letter == 'c'),
    };
    (rest.is_empty() || rest.starts_with('/')).then_some((letter, rest, is_sure))
}

/// Whether a resolved path is on a Windows drive, where the case of a name does not matter.
pub fn ignores_case(path: &str) -> bool {
    matches!(drive(path), Some((_, _, true)))
}

/// Equal for the resolved paths that name one place.
pub fn key(path: &str) -> Cow<'_, str> {
    match drive(path) {
        Some((letter, rest, _)) => format!("{letter}:{}", rest.to_lowercase()).into(),
        None => path.into(),
    }
}

/// The rest of a resolved `path` below the resolved folder `root`; empty for the folder itself.
pub fn below<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    let root = root.trim_end_matches('/');
    let rest = path.strip_prefix(root).or_else(|| {
        let ((letter, folder, is_sure), (other, rest, is_too)) = drive(root).zip(drive(path))?;
        let (start, rest) = rest.split_at_checked(folder.len())?;
        let is_same = letter == other && start.to_lowercase() == folder.to_lowercase();
        (is_same && (is_sure || is_too)).then_some(rest)
    })?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

/// A file's name within a run: relative inside the run's resolved folder, else as it is.
pub fn within_run<'a>(root: Option<&str>, path: &'a str) -> &'a str {
    root.and_then(|root| below(root, path))
        .filter(|rest| !rest.is_empty())
        .unwrap_or(path)
}

/// Whether the file is a program's source, by its extension.
pub fn is_source(path: &str) -> bool {
    const EXTENSIONS: &str = "c cc cjs clj cpp cs cts cxx dart erl ex exs fs go groovy h hpp hs java jl js jsx kt lua m mjs ml \
        mts php pl py rb rs scala sol svelte swift ts tsx vb vue zig";
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS.split(' ').any(|known| known == extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_resolve_as_text() {
        assert_eq!(resolve(Some("/app/src"), "../lib/./a.js"), "/app/lib/a.js");
        assert_eq!(resolve(Some("/app"), "/../etc/hosts"), "/etc/hosts");
        assert_eq!(resolve(Some(r"C:\app"), r"src\a.js"), "C:/app/src/a.js");
        assert_eq!(resolve(None, "../a"), "../a");
    }

    #[test]
    fn a_windows_folder_is_one_however_it_is_written() {
        let forms = [
            r"C:\Work\App",
            r"c:\work\app",
            r"\\?\C:\Work\App",
            "/mnt/c/work/App",
            "/c/Work/app",
        ];
        for root in forms.map(|form| resolve(None, form)) {
            assert_eq!(key(&root), "c:/work/app");
            for file in forms.map(|form| resolve(Some(form), "src/A.js")) {
                assert_eq!(below(&root, &file), Some("src/A.js"), "{root}");
            }
        }
        assert_eq!(resolve(None, r"\\?\UNC\host\a"), resolve(None, r"\\host\a"));
        for (root, other) in [
            ("/w/app", "/w/App/a"),
            ("/mnt/data", "/mnt/Data/a"),
            ("C:/a", "D:/a/b"),
        ] {
            assert_eq!(below(root, other), None, "{root}");
        }
    }

    #[test]
    fn a_sibling_with_the_same_prefix_is_outside() {
        assert_eq!(within_run(Some("/app"), "/app/a.js"), "a.js");
        assert_eq!(within_run(Some("/app"), "/app2/a.js"), "/app2/a.js");
    }
}
