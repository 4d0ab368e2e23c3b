//! The names that an agent keeps for its conversations in a file of their own.

use rustc_hash::FxHashMap;

use super::discover::Found;
use super::{FileNote, read_text};
use crate::formats;
use crate::store::RunRow;

/// By format and native id.
#[derive(Default)]
pub struct Titles(FxHashMap<&'static str, FxHashMap<String, String>>);

impl Titles {
    /// Reads such files, and takes them out of those that were found.
    pub fn take_from(found: &mut Vec<Found>, unreadable: &mut Vec<FileNote>) -> Self {
        let mut all = Self::default();
        for (format, titles) in formats::all().filter_map(|it| Some((it.name, it.titles?))) {
            let is_one = |it: &mut Found| !it.asked_for && it.path.ends_with(titles.file_name);
            for Found { path, name, .. } in found.extract_if(.., is_one) {
                match read_text(&path) {
                    Ok((text, _)) => {
                        let named = text.lines().filter_map(titles.read);
                        all.0.entry(format).or_default().extend(named);
                    }
                    Err(error) => unreadable.push(FileNote {
                        path: name,
                        reason: format!("{error:#}"),
                    }),
                }
            }
        }
        all
    }

    /// Empty if its name was taken away.
    pub fn of(&self, run: &RunRow) -> Option<&String> {
        self.0
            .get(run.format.as_str())?
            .get(run.native_id.as_ref()?)
    }
}
