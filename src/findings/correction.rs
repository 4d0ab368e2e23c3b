//! A prompt which says that the last turn was wrong.

use super::wording::listed;
use super::{At, Case, Code, Finding};
use crate::model::{Evidence, Voice};
use crate::records::cues::Objection;

pub fn find(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut turn_start = None;
    for (at, prompt) in &case.prompts {
        let start = turn_start.replace(at.order());
        let Some((objection, words)) = prompt.as_ref().and_then(|it| it.objection.as_ref()) else {
            continue;
        };
        let is_agents =
            |it: &At<'_>| it.step.tool().is_some() || it.step.voice() == Some(Voice::Reply);
        let mut earlier = (0..at.index)
            .rev()
            .filter_map(|index| At::new(at.thread, index));
        let is_correction = earlier
            .find(is_agents)
            .is_some_and(|last_act| match objection {
                Objection::Outright => true,
                Objection::Fault => !case.changes_between(None, Some(at.order())).is_empty(),
                Objection::No => !case.reply_at(last_act).is_some_and(|reply| reply.asks),
            });
        if is_correction {
            let changes = case.changes_between(start, Some(at.order())).iter();
            let changes = changes.filter(|change| change.call().is_some());
            let files = listed(changes.clone().map(|change| change.name));
            let files = if files.is_empty() { "no file" } else { &files };
            let message = format!("the user says \"{words}\", of a turn that changed {files}");
            let finding = Finding::note(Code::Correction, *at, Evidence::Inferred, message);
            findings.push(finding.covering(changes.filter_map(|change| change.call())));
        }
    }
    findings
}
