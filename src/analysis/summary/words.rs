//! The phrases that the screen and the Markdown share.

use super::{ChangedFile, CheckOutcome, Commit, Recap, Turn};
use crate::findings::{Code, Finding};
use crate::text::{human, plural};

fn joined(parts: impl IntoIterator<Item = Option<String>>, between: &str) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join(between)
}

impl Recap {
    /// Which run it is, and when it ran.
    pub fn identity(&self) -> String {
        let run = &self.run;
        let parts = [
            Some(run.id.clone()),
            Some(run.agent.clone()),
            run.model.clone(),
            run.started_at
                .map(|time| human::local(time, "%Y-%m-%d %H:%M")),
            run.git_branch.clone(),
        ];
        joined(parts, " · ")
    }

    /// "41 tool calls, 3 failed, 12m 05s at work".
    pub fn effort(&self) -> String {
        let failed = self.run.failed_tool_calls.filter(|&count| count > 0);
        let time = self.cost.duration_ms.filter(|&ms| ms > 0);
        let parts = [
            Some(plural(self.run.tool_calls, "tool call")),
            failed.map(|count| format!("{count} failed")),
            time.map(|ms| format!("{} at work", human::duration(ms))),
        ];
        joined(parts, ", ")
    }

    /// "7 changed, +120 -31", where the lines are those that are known.
    pub fn net_change(&self) -> String {
        let known = self
            .files
            .iter()
            .filter_map(|file| file.added.zip(file.removed));
        let sum = known.reduce(|a, b| (a.0 + b.0, a.1 + b.1));
        let bound = if self.files.iter().all(|file| file.added.is_some()) {
            ""
        } else {
            "at least "
        };
        let lines = sum.map(|(added, removed)| format!("{bound}+{added} -{removed}"));
        joined([Some(format!("{} changed", self.files.len())), lines], ", ")
    }

    /// "about $3.20, 4.1M tokens, 92% cached".
    pub fn spending(&self) -> String {
        let cost = &self.cost;
        let bound = match (cost.total, cost.estimated) {
            (None, _) => "at least ",
            (_, true) => "about ",
            _ => "",
        };
        let Some(tokens) = self.run.tokens else {
            return cost
                .known
                .map_or(human::NOT_RECORDED.to_owned(), human::dollars);
        };
        let dollars = cost
            .known
            .map(|dollars| format!("{bound}{}", human::dollars(dollars)));
        let parts = [
            dollars.or(Some("no known price".to_owned())),
            Some(format!("{} tokens", human::count(tokens.total()))),
            cost.cache_hit_rate
                .filter(|&rate| rate > 0.0)
                .map(|rate| format!("{:.0}% from the cache", rate * 100.0)),
        ];
        joined(parts, ", ")
    }

    /// "5 cache misses cost $1.20".
    pub fn waste(&self) -> Option<String> {
        let (count, dollars) = (self.cost.cache_misses, self.cost.cache_miss_cost?);
        let misses = if count == 1 { "miss" } else { "misses" };
        Some(format!(
            "{count} cache {misses} cost {}",
            human::dollars(dollars)
        ))
    }

    /// The risky actions, be they problems or notes, and then all other findings.
    pub fn findings_by_risk(&self) -> (Vec<&Finding>, Vec<&Finding>) {
        self.findings
            .iter()
            .partition(|finding| finding.code == Code::RiskyAction)
    }
}

impl Turn {
    pub fn request(&self) -> &str {
        match self.title.as_deref() {
            None => "(before any recorded prompt)",
            Some("") => "(no text)",
            Some(title) => title,
        }
    }

    /// In dollars, or else in tokens.
    pub fn spending(&self) -> Option<String> {
        let tokens = self.tokens.filter(|&tokens| tokens > 0)?;
        Some(
            self.cost
                .map_or_else(|| human::count(tokens), |cost| format!("${cost:.2}")),
        )
    }

    pub fn ending(&self) -> Option<&'static str> {
        (self.abandoned.then_some("abandoned")).or(self.interrupted.then_some("interrupted"))
    }
}

impl ChangedFile {
    pub fn lines(&self) -> Option<String> {
        let (added, removed) = self.added.zip(self.removed)?;
        Some(format!("+{added} -{removed}"))
    }
}

impl Commit {
    /// For one that somebody else made: "the run wrote 12 of its 40 lines".
    pub fn share(&self) -> Option<String> {
        let (lines, added) = self.lines.zip(self.added).filter(|_| !self.own)?;
        Some(format!(
            "the run wrote {lines} of its {}",
            plural(added, "line")
        ))
    }
}

impl CheckOutcome {
    /// "2 failed, 40 passed; 3 files changed since".
    pub fn details(&self) -> String {
        let since = (self.files_changed_since > 0)
            .then(|| format!("{} changed since", plural(self.files_changed_since, "file")));
        joined([self.counts.clone(), since], "; ")
    }
}
