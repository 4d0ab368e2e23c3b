//! The source keeps to the layers in the first table of `docs/architecture.md`.

use std::collections::BTreeMap;

use regex::Regex;

use crate::support::repository_file;

/// The row of each folder, from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(repository_file("docs/architecture.md")).unwrap();
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("| `src/`"))
        .skip(2);
    let mut rows = BTreeMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        for folder in line.split('|').nth(1).unwrap().split(',') {
            let name = folder.trim_matches([' ', '`', '/']).trim_end_matches(".rs");
            rows.insert(name.to_owned(), row);
        }
    }
    rows
}

/// Each source file's top folder, how deep its module lies, its path and its text.
fn sources() -> Vec<(String, usize, String, String)> {
    let root = repository_file("src");
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let path = entry
            .path()
            .strip_prefix(&root)
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        if let Some(module) = path
            .strip_suffix(".rs")
            .filter(|it| !["lib", "main"].contains(it))
        {
            let parts = Vec::from_iter(module.trim_end_matches("/mod").split('/'));
            let text = std::fs::read_to_string(entry.path()).unwrap();
            sources.push((parts[0].to_owned(), parts.len(), path.clone(), text));
        }
    }
    sources
}

#[test]
fn a_folder_uses_only_those_in_rows_below_it() {
    let paths = Regex::new(r"\b(crate::|(?:super::)+)(\w+|\{[^;]*)").unwrap();
    let (rows, names) = (rows(), Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap());
    let mut faults = Vec::new();
    for (folder, depth, path, text) in sources() {
        let own = rows
            .get(&folder)
            .unwrap_or_else(|| panic!("the table lacks {folder}"));
        let from_the_top = paths
            .captures_iter(&text)
            .filter(|it| &it[1] == "crate::" || it[1].matches("super").count() >= depth);
        for found in from_the_top {
            let is_upward =
                |used: &str| used != folder && rows.get(used).is_some_and(|row| row <= own);
            if names
                .captures_iter(&found[2])
                .any(|name| is_upward(&name[1]))
            {
                faults.push(format!("{path}: {}", &found[0]));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// A method that a higher folder adds to a type could be called from below, and no path would show it.
#[test]
fn a_type_gets_its_methods_in_its_own_folder() {
    let (defines, extends) = (
        Regex::new(r"\b(?:struct|enum|type) (\w+)").unwrap(),
        Regex::new(r"(?m)^impl(?:<[^>]*>)? (?:\w+::)*(\w+)(?:<[^>]*>)? \{").unwrap(),
    );
    let (sources, mut homes) = (sources(), Vec::new());
    for (folder, .., text) in &sources {
        homes.extend(
            defines
                .captures_iter(text)
                .map(|it| (folder, it[1].to_owned())),
        );
    }
    let mut faults = Vec::new();
    for (folder, _, path, text) in &sources {
        let extended = extends
            .captures_iter(text)
            .map(|it| (folder, it[1].to_owned()));
        faults.extend(
            extended
                .filter(|it| !homes.contains(it))
                .map(|(_, name)| format!("{path}: impl {name}")),
        );
    }
    assert_eq!(faults, [""; 0]);
}
