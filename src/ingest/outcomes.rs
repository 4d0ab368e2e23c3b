//! How an evaluation judged its runs, where that is kept apart from them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Loader, Options, read_text};
use crate::index::Filter;
use crate::model::Grade;
use crate::records::Published;
use crate::store::Store;

/// The lists of a whole batch's report, and how each judges its tasks.
const LISTS: [(&str, bool); 4] = [
    ("error_ids", false),
    ("empty_patch_ids", false),
    ("unresolved_ids", false),
    ("resolved_ids", true),
];

/// By task, or by a run's id or native id.
pub struct Outcomes(BTreeMap<String, Grade>);

impl Outcomes {
    /// From a CSV file, a SWE-bench report, or a folder with a `report.json` for each task.
    pub fn read(path: &Path) -> Result<Self> {
        let cannot_read = |path: &Path| format!("cannot read the outcomes in {}", path.display());
        path.metadata().with_context(|| cannot_read(path))?;
        let mut outcomes = Self(BTreeMap::new());
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            if !entry.path().is_dir() && (entry.depth() == 0 || entry.file_name() == "report.json")
            {
                let read =
                    read_text(entry.path()).and_then(|(text, _)| outcomes.add(entry.path(), &text));
                read.with_context(|| cannot_read(entry.path()))?;
            }
        }
        ensure!(
            !outcomes.0.is_empty(),
            "{} holds no outcomes; give SWE-bench's reports, or a CSV file of tasks and outcomes",
            path.display()
        );
        Ok(outcomes)
    }

    fn add(&mut self, path: &Path, text: &str) -> Result<()> {
        if !text.trim_start().starts_with('{') {
            return self.add_table(text);
        }
        let report: Value = serde_json::from_str(text)?;
        for (list, has_passed) in LISTS {
            let tasks = report[list]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            self.0
                .extend(tasks.map(|task| (task.to_owned(), has_passed.into())));
        }
        // One task's report is under its name, or else in a folder of that name.
        let folder = path
            .parent()
            .and_then(Path::file_name)
            .map(|name| (name.to_string_lossy().into_owned(), &report));
        let named = report
            .as_object()
            .into_iter()
            .flatten()
            .map(|(task, own)| (task.clone(), own));
        let judged = named
            .chain(folder)
            .filter_map(|(task, own)| Some((task, own["resolved"].as_bool()?.into())));
        self.0.extend(judged);
        Ok(())
    }

    /// The first two columns, with or without a heading.
    fn add_table(&mut self, text: &str) -> Result<()> {
        let delimiter = text
            .bytes()
            .find(|byte| b",;\t".contains(byte))
            .unwrap_or(b',');
        let mut builder = csv::ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .delimiter(delimiter);
        for (index, row) in builder.from_reader(text.as_bytes()).records().enumerate() {
            let row = row?;
            let (task, outcome) = (
                row.get(0).unwrap_or_default(),
                row.get(1).unwrap_or_default(),
            );
            match outcome.parse() {
                Ok(grade) => drop(self.0.insert(task.to_owned(), grade)),
                Err(error) if index > 0 && !outcome.is_empty() => {
                    return Err(error.context(format!(
                        "line {}",
                        row.position().map_or(0, csv::Position::line)
                    )));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Gives each of the runs that `is_meant` accepts its outcome. Says how many runs have one, and how many none.
    pub fn apply(&self, store: &Store, is_meant: impl Fn(&str) -> bool) -> Result<(usize, usize)> {
        let runs: Vec<_> = Filter::everything().runs(store).collect::<Result<_>>()?;
        let (loader, mut counts) = (Loader::new(store, Options::default())?, (0, 0));
        for run in runs.iter().filter(|run| is_meant(&run.summary.id)) {
            let summary = &run.summary;
            let mut names = [
                Some(&summary.id),
                summary.task.as_ref(),
                summary.native_id.as_ref(),
            ]
            .into_iter()
            .flatten();
            let Some(&grade) = names.find_map(|name| self.0.get(name)) else {
                counts.1 += 1;
                continue;
            };
            let mut row = run.row(loader.writer())?;
            let published = Published {
                outcome: Some(grade),
                ..Published::of(&row)
            };
            loader.publish(&mut row, &published)?;
            counts.0 += 1;
        }
        loader.finish().map(|_| counts)
    }
}
