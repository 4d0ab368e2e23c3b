//! Which items of a document that was saved again are news.

use std::io::BufRead;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Content;
use crate::formats::Pick;
use crate::model::Key;
use crate::records::{Archive, Piece};

/// Where the items lie that are to be appended; `None` if they are another source's. Under another name,
/// items are the same source if most of the shorter list is in the other.
///
/// An item is news if its text is. In the source's own file it also is if it has gone back to an
/// earlier text, since a reader would otherwise be left with the one in between.
pub(super) fn news(
    archive: &Archive,
    pieces: &[Piece<'_>],
    items: &Content<'_>,
    is_its_file: bool,
) -> Result<Option<Vec<Pick>>> {
    let text = |line: &[u8]| Key::of(line.trim_ascii());
    let id = |line: &[u8]| archive.format().item_id(line).filter(|_| is_its_file);
    let (mut unmatched, mut latest) = (FxHashMap::<Key, usize>::default(), FxHashMap::default());
    let mut stored = 0;
    archive.each_line(pieces, |_, line| {
        *unmatched.entry(text(line)).or_default() += 1;
        latest.extend(id(line).map(|id| (id, text(line))));
        stored += 1;
        Ok(())
    })?;

    let (mut offered, mut end) = (Vec::new(), 0);
    // By id, the last item that has it, unless the text that was stored last is here too.
    let mut outdated = FxHashMap::default();
    for line in items.lines().split(b'\n') {
        let line = line?;
        let count = unmatched.get_mut(&text(&line)).filter(|count| **count > 0);
        let is_new = count.map(|count| *count -= 1).is_none();
        if let Some((id, &last)) = id(&line).and_then(|id| latest.get_key_value(&id)) {
            let place = outdated.entry(*id).or_insert(Some(0));
            *place = place
                .and(Some(offered.len()))
                .filter(|_| last != text(&line));
        }
        offered.push((end..end + line.len() as u64 + 1, is_new));
        end += line.len() as u64 + 1;
    }
    for place in outdated.into_values().flatten() {
        offered[place].1 = true;
    }

    let count = offered.len();
    offered.retain(|(_, is_new)| *is_new);
    let shared = count - offered.len();
    let is_same =
        offered.is_empty() || is_its_file || stored == 0 || shared * 2 > count.min(stored);
    Ok(is_same.then(|| offered.into_iter().map(|(bytes, _)| bytes.into()).collect()))
}
