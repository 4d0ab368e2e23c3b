//! What a run calls its files.

use rustc_hash::FxHashMap;

use crate::model::path;

/// A name is relative inside the run's folder. On a Windows drive, where case does not matter, each file and
/// folder keeps the spelling in which the run first met it.
#[derive(Default)]
pub struct FileNames {
    root: Option<String>,
    spellings: FxHashMap<String, String>,
}

impl FileNames {
    pub fn new(root: Option<String>) -> Self {
        Self {
            root,
            ..Self::default()
        }
    }

    pub fn root(&self) -> Option<&str> {
        self.root.as_deref()
    }

    /// As [`Self::of`], for a path that the run has met.
    pub fn learn(&mut self, resolved: &str) -> String {
        let name = self.of(resolved);
        if self.ignores_case(&name) {
            for start in starts(&name) {
                let known = self.spellings.entry(folded(start));
                known.or_insert_with(|| start.to_owned());
            }
        }
        name
    }

    pub fn of(&self, resolved: &str) -> String {
        let name = path::within_run(self.root(), resolved);
        let respelled = |start: &str| {
            let known = self.spellings.get(&folded(start))?;
            Some(format!("{known}{}", &name[start.len()..]))
        };
        let known = (!self.spellings.is_empty()).then(|| starts(name).rev().find_map(respelled));
        known.flatten().unwrap_or_else(|| name.to_owned())
    }

    fn ignores_case(&self, name: &str) -> bool {
        let place = self.root().filter(|_| !path::is_absolute(name));
        path::ignores_case(place.unwrap_or(name))
    }
}

/// Its folders and then the name itself, but for those such as `/mnt` that are on no drive.
fn starts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    let ends = name
        .match_indices('/')
        .map(|(at, _)| at)
        .chain([name.len()]);
    let starts = ends.map(|end| &name[..end]);
    starts.filter(|start| !name.starts_with('/') || path::key(start) != **start)
}

fn folded(name: &str) -> String {
    path::key(name).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_on_a_windows_drive_does_a_file_keep_its_first_spelling() {
        let mut names = FileNames::new(Some("C:/App".into()));
        for (met, name) in [
            ("C:/App/Src/A.js", "Src/A.js"),
            ("/mnt/c/app/src/a.js", "Src/A.js"),
            ("/c/app/SRC/b.js", "Src/b.js"),
            ("/mnt/d/Notes.md", "/mnt/d/Notes.md"),
            ("D:/notes.md", "/mnt/d/Notes.md"),
            ("/tmp/A", "/tmp/A"),
            ("/tmp/a", "/tmp/a"),
        ] {
            assert_eq!(names.learn(met), name);
        }
        let mut names = FileNames::new(Some("/w".into()));
        assert_eq!([names.learn("/w/A"), names.learn("/w/a")], ["A", "a"]);
    }
}
