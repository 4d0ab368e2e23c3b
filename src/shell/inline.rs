//! A program that is written into the command, as in `python -c` or `node <<EOF`.

use std::sync::LazyLock;

use regex::Regex;

use super::checks;
use super::script::Command;

/// What names a file that is then written: a string, or a variable.
static WRITTEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let target = r#"('[^'\n]+'|"[^"\n]+"|\w+)"#;
    let ways = [
        format!(r#"\bopen\({target}, *(?:mode *= *)?['"][wa]"#),
        format!(r"(?:Path\({target}\)|\b(\w+))\.write_(?:text|bytes)\("),
        format!(r"\b(?:write|append)FileSync\({target},"),
    ];
    Regex::new(&ways.join("|")).ok()
});

/// The files that a Python or Node program plainly writes. It may write others too.
pub fn files_written(command: &Command) -> Vec<&str> {
    let (Some(source), Some(written)) = (source(command), &*WRITTEN) else {
        return Vec::new();
    };
    let path = |found: regex::Captures<'_>| {
        let target = found.iter().skip(1).flatten().next()?;
        let before = source.get(..target.start())?;
        quoted(source.get(target.range())?).or_else(|| assigned(before, target.as_str()))
    };
    written.captures_iter(source).filter_map(path).collect()
}

pub fn source(command: &Command) -> Option<&str> {
    let flag = match checks::family(command.program()) {
        "python" => "-c",
        "node" => "-e",
        _ => return None,
    };
    let given = command
        .args()
        .iter()
        .skip_while(|word| word.text != flag)
        .nth(1);
    let piped = (command.redirects.document.as_ref())
        .filter(|_| command.operands(&[]).iter().all(|word| word.text == "-"));
    given.or(piped)?.literal()
}

fn quoted(text: &str) -> Option<&str> {
    let inside = text.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
    (!inside.contains(['\'', '"', '\\'])).then_some(inside)
}

/// The string that a variable was last given, if that is all it was given.
fn assigned<'a>(source: &'a str, variable: &str) -> Option<&'a str> {
    let value = source.rsplit(['\n', ';']).find_map(|statement| {
        let (name, value) = statement.split_once('=')?;
        (name.split_whitespace().next_back() == Some(variable)).then_some(value.trim())
    })?;
    let as_path = value
        .split_once("Path(")
        .and_then(|(_, rest)| rest.strip_suffix(')'));
    quoted(as_path.unwrap_or(value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::script::commands;

    #[test]
    fn a_file_that_is_opened_to_write_is_named() {
        for (line, expected) in [
            (
                "python3 - <<'E'\ns = open('a').read()\nopen('b', 'w').write(s)\nE",
                vec!["b"],
            ),
            (
                "python <<'E'\np = 'a'\np = \"b\"\nwith open(p, mode='a') as f: pass\nE",
                vec!["b"],
            ),
            (
                "python <<'E'\np = pathlib.Path('a')\np.write_text('x')\nE",
                vec!["a"],
            ),
            ("python <<'E'\np = root + 'a'\nopen(p, 'w')\nE", vec![]),
            ("node -e \"fs.writeFileSync('a', '')\"", vec!["a"]),
            ("python lint.py <<'E'\nopen('a', 'w')\nE", vec![]),
        ] {
            assert_eq!(files_written(&commands(line)[0]), expected, "{line}");
        }
    }
}
