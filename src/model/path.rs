//! Paths as recorded on the agent's machine, which need not be this one: text, never looked up.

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

/// `path` as seen from `cwd`, with forward slashes and without `.` or `..`.
pub fn resolve(cwd: Option<&str>, path: &str) -> String {
    if is_resolved(path) {
        return path.to_owned();
    }
    let joined = match cwd {
        Some(cwd) if !is_absolute(path) => format!("{cwd}/{path}"),
        _ => path.to_owned(),
    };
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

/// The rest of a resolved `path` below the resolved folder `root`; empty for the folder itself.
pub fn below<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(root.trim_end_matches('/'))?;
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
    fn a_sibling_with_the_same_prefix_is_outside() {
        assert_eq!(within_run(Some("/app"), "/app/a.js"), "a.js");
        assert_eq!(within_run(Some("/app"), "/app2/a.js"), "/app2/a.js");
    }
}
