//! From a hit to its step, since one record may hold several.

use anyhow::Result;

use super::{Hit, Kind};
use crate::analysis::anchor::Anchor;
use crate::analysis::notebook::Notebook;
use crate::model::Key;

impl Hit {
    pub fn anchor(&self, notebook: &Notebook) -> Result<Option<Anchor>> {
        let run = notebook.run();
        let Some(thread) = run.thread(&self.scope) else {
            return Ok(None);
        };
        let holders = notebook.holders_at(thread, self.seq);
        for holder in holders.iter().filter(|_| holders.len() > 1) {
            let Some(step) = thread.steps.get(holder.step) else {
                continue;
            };
            let is_its = match (step.tool(), step.voice()) {
                (Some(tool), _) => self.id == Some(Key::of(&tool.id)),
                (_, Some(voice)) if Kind::of(voice) == self.kind => {
                    let excerpt = self.excerpt.excerpt.trim_matches('…');
                    run.text(thread, step)?
                        .is_some_and(|it| it.text.contains(excerpt))
                }
                _ => false,
            };
            if is_its {
                return Ok(notebook.anchor(holder.cursor));
            }
        }
        Ok(notebook
            .locate(thread, self.seq)
            .and_then(|it| notebook.anchor(it)))
    }
}
