//! A pass over files on disk: what changed, in which order to load it, and what belongs with it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::discover::{self, Found, Walked};
use super::matching::is_sequel;
use super::sniff::{first_scope, only_conversation};
use super::source::{Intake, NoTrace, identity_of, name_after_folder};
use super::titles::Titles;
use super::{Change, Content, FileNote, Loader};
use crate::formats::recognise::Head;
use crate::formats::{self, Companions, Format, Identity};
use crate::model::{Scope, Seq};
use crate::records::{Archive, Lane, Published};
use crate::sqlite;
use crate::store::{AttachmentKind, KnownFile, RunRow, Sighting, pack};

type Log = (&'static Format, Identity);

/// A source, and what is known of it before it is loaded.
struct Job<'a> {
    found: &'a Found,
    is_unchanged: bool,
    /// An unchanged file of one source counts as a plain log.
    head: Option<Head>,
    /// The format and native id of the one conversation that it holds.
    conversation: Option<(&'static str, String)>,
    side_files: Vec<(String, Found)>,
}

impl Job<'_> {
    fn log(&self) -> Option<Log> {
        self.head.clone()?.log()
    }

    fn is_sequel(&self) -> bool {
        let judged =
            |(format, _): Log| is_sequel(format, &Content::open(&self.found.path).ok()?).ok();
        !self.is_unchanged && self.log().and_then(judged).unwrap_or(false)
    }

    fn unread_bytes(&self) -> u64 {
        let stamp = self.found.stamp.filter(|_| !self.is_unchanged);
        stamp.map_or(0, |stamp| stamp.size)
    }
}

/// One pass over some files.
struct Pass<'a> {
    loader: &'a Loader<'a>,
    known: HashMap<String, KnownFile>,
    walked: Walked<'a>,
    titles: Titles,
}

impl Loader<'_> {
    /// Loads files and folders. Unless they are `asked_for`, one that does not exist is no error.
    pub(super) fn add_paths(&self, roots: &[PathBuf], asked_for: bool) -> Result<()> {
        let (mut found, mut unreadable) = (Vec::new(), Vec::new());
        for root in roots {
            match discover::sources(root, asked_for, &mut unreadable) {
                Ok(more) => found.extend(more),
                Err(error)
                    if !asked_for
                        && matches!(
                            error.kind(),
                            ErrorKind::NotFound | ErrorKind::NotADirectory
                        ) =>
                {
                    log::debug!("{}: not there", root.display());
                }
                Err(error) => self.fail(&root.display().to_string(), error.into())?,
            }
        }
        let titles = Titles::take_from(&mut found, &mut unreadable);
        self.report().failed.append(&mut unreadable);
        let roots: Vec<PathBuf> = roots.iter().map(|root| discover::real_path(root)).collect();
        let pass = Pass {
            loader: self,
            known: self.writer.known_files()?,
            walked: Walked::of(&roots, &found),
            titles,
        };
        let mut seen = FxHashSet::default();
        let distinct = found
            .iter()
            .filter(|found| seen.insert(found.path.as_os_str()));
        let named = pass.load(&pass.plan(&Vec::from_iter(distinct)))?;
        pass.load_subagents_beside(&named, &seen)?;
        // A bare load looks for every file that was ever loaded; any other only where it was sent.
        pass.note_deleted(|path| {
            !seen.contains(path.as_os_str())
                && (!asked_for || roots.iter().any(|root| path.starts_with(root)))
        })
    }
}

impl Pass<'_> {
    fn is_unchanged(&self, found: &Found) -> bool {
        let options = &self.loader.options;
        self.known.get(&found.name).is_some_and(|known| {
            let judge_again =
                known.sightings.is_empty() && (found.asked_for || options.format.is_some());
            Some(known.stamp) == found.stamp && !options.full && !judge_again
        })
    }

    fn sighted(&self, found: &Found) -> &[Sighting] {
        let known = self.known.get(&found.name);
        known.map_or(&[], |known| &known.sightings)
    }

    fn plan<'f>(&self, found: &[&'f Found]) -> Vec<Job<'f>> {
        let is_batch = found.len() > rayon::current_num_threads();
        let mut jobs: Vec<Job<'_>> = found
            .par_iter()
            .filter_map(|found| self.job(found, is_batch))
            .collect();
        // A tool's output is not loaded as a trace, whatever it looks like.
        let claimed: FxHashSet<String> = jobs
            .iter()
            .flat_map(|job| &job.side_files)
            .map(|(_, found)| found.name.clone())
            .collect();
        jobs.retain(|job| !claimed.contains(&job.found.name));
        jobs
    }

    fn job<'f>(&self, found: &'f Found, is_batch: bool) -> Option<Job<'f>> {
        let is_unchanged = self.is_unchanged(found);
        if !is_unchanged && !found.asked_for && sqlite::is_in_use(&found.path) {
            log::debug!("{}: passed over: it is part of the store", found.name);
            return None;
        }
        let head = match self.sighted(found) {
            [only] if is_unchanged => {
                formats::named(&only.run.format).map(|format| Head::Log(format, identity_of(only)))
            }
            _ if is_unchanged || found.stamp.is_none() || found.members.is_some() => None,
            // A file that cannot be read fails again, and is reported, when its turn comes.
            _ => Content::open(&found.path)
                .and_then(|content| content.head(self.loader.options.format))
                .ok(),
        };
        let log = head.clone().and_then(Head::log);
        let companions = log.as_ref().and_then(|log| companions(&found.path, log));
        let conversation = match (log, &head) {
            (Some((format, it)), _) => it.native_id.map(|id| (format.name, id)),
            (None, Some(Head::Unclear | Head::NoLog)) if is_batch => {
                only_conversation(&found.path, self.loader.options.format)
            }
            (None, _) => None,
        };
        Some(Job {
            found,
            is_unchanged,
            head,
            conversation,
            side_files: companions
                .map(|it| self.own_files(&it).0)
                .unwrap_or_default(),
        })
    }

    fn own_files(&self, companions: &Companions) -> (Vec<(String, Found)>, Vec<Found>) {
        let mut unreadable = Vec::new();
        let files = self.walked.own_files(companions, &mut unreadable);
        self.loader.report().failed.append(&mut unreadable);
        files
    }

    /// Returns the files that were asked for by name, with what each was.
    fn load(&self, jobs: &[Job<'_>]) -> Result<Vec<(PathBuf, Log)>> {
        let (mut conversations, mut rest) = (IndexMap::<_, Vec<&Job<'_>>>::new(), Vec::new());
        for job in jobs {
            let progress = self.loader.options.progress;
            progress.inspect(|progress| progress.expect(job.unread_bytes()));
            match &job.conversation {
                Some(conversation) => conversations.entry(conversation).or_default().push(job),
                None => rest.push(job),
            }
        }
        // One worker has a whole conversation, parents first. The largest start first, to end together.
        let mut conversations: Vec<Vec<&Job<'_>>> = conversations.into_values().collect();
        for jobs in &mut conversations {
            let is_main = |job: &Job<'_>| job.log().is_some_and(|(_, it)| it.scope.is_main());
            let has_parts = jobs.iter().filter(|job| is_main(job)).count() > 1;
            jobs.sort_by_cached_key(|job| (!is_main(job), has_parts && job.is_sequel()));
        }
        conversations.sort_by_cached_key(|jobs| {
            std::cmp::Reverse(jobs.iter().map(|job| job.unread_bytes()).sum::<u64>())
        });
        let loads = conversations.iter().par_bridge();
        let mut named: Vec<_> = loads
            .map(|jobs| self.load_in_order(jobs, true))
            .collect::<Result<_>>()?;
        named.push(self.load_in_order(&rest, false)?);
        Ok(named.concat())
    }

    fn load_in_order(
        &self,
        jobs: &[&Job<'_>],
        is_one_conversation: bool,
    ) -> Result<Vec<(PathBuf, Log)>> {
        let loader = self.loader;
        let mut runs: Vec<RunRow> = Vec::new();
        let mut named = Vec::new();
        for job in jobs {
            let parent = runs.last().filter(|_| is_one_conversation);
            let run = self
                .load_one(job, parent)
                .or_else(|error| loader.fail(&job.found.name, error).map(|()| None))?;
            if let Some(run) = run {
                let format = formats::named(&run.format).filter(|_| job.found.asked_for);
                let identity = job
                    .log()
                    .map_or_else(|| Identity::of(run.native_id.clone()), |(_, it)| it);
                named.extend(format.map(|format| (job.found.path.clone(), (format, identity))));
                runs.push(run);
            }
        }
        runs.dedup_by_key(|run| run.pk);
        for run in &mut runs {
            if let Some(title) = self.titles.of(run) {
                let title = Some(title.clone()).filter(|title| !title.is_empty());
                let published = Published {
                    title,
                    ..Published::of(run)
                };
                loader.publish(run, &published)?;
            }
        }
        // Settled here, while their chunks are still in the cache and other workers are busy.
        for run in runs.iter().filter(|run| {
            is_one_conversation && loader.report().runs.get(&run.id) > Some(&Change::Unchanged)
        }) {
            loader.settle(run)?;
        }
        Ok(named)
    }

    /// Returns the source's run, or its first.
    fn load_one(&self, job: &Job<'_>, parent: Option<&RunRow>) -> Result<Option<RunRow>> {
        let (run, earlier_head) = if job.is_unchanged {
            (self.note_unchanged(job.found), None)
        } else {
            self.take(job, parent)?.unzip()
        };
        if let Some(run) = &run {
            for (name, found) in &job.side_files {
                self.load_side_file(run, earlier_head, name, found)?;
            }
        }
        Ok(run)
    }

    fn note_unchanged(&self, found: &Found) -> Option<RunRow> {
        match self
            .known
            .get(&found.name)
            .and_then(|known| known.skipped.clone())
        {
            Some(reason) => self.skip(found, reason),
            None => log::debug!("{}: unchanged in size and time", found.name),
        }
        let sighted = self.sighted(found);
        for sighting in sighted {
            self.loader.report().note(&sighting.run, Change::Unchanged);
        }
        sighted.first().map(|sighting| sighting.run.clone())
    }

    fn take(&self, job: &Job<'_>, parent: Option<&RunRow>) -> Result<Option<(RunRow, Seq)>> {
        let (loader, found) = (self.loader, job.found);
        let mut intake = Intake::new(loader, found, self.sighted(found), parent);
        let skipped = match intake.take(job.head.clone()) {
            Err(error) if error.is::<NoTrace>() && !found.asked_for => Some(error.to_string()),
            taken => taken.map(|()| None)?,
        };
        // Without its stamp, a source that partly failed is tried again by the next load.
        if let Some(stamp) = found.stamp.filter(|_| intake.is_whole) {
            let sighted = self.sighted(found).iter();
            for sighting in sighted.filter(|it| !intake.held.contains(&it.source)) {
                self.mark_gone(sighting, &found.name)?;
            }
            loader
                .writer
                .put_file(&found.name, stamp, skipped.as_deref())?;
        }
        if let Some(reason) = skipped {
            self.skip(found, reason);
        }
        Ok(intake.first)
    }

    fn skip(&self, found: &Found, reason: String) {
        let path = found.name.clone();
        log::debug!("{path}: passed over: {reason}");
        self.loader.report().skipped.push(FileNote { path, reason });
    }

    /// `earlier_head` is that of the run before this load, if its log was read.
    fn load_side_file(
        &self,
        run: &RunRow,
        earlier_head: Option<Seq>,
        name: &str,
        found: &Found,
    ) -> Result<()> {
        let (loader, writer) = (self.loader, &self.loader.writer);
        let is_stored = |stamp| {
            self.known
                .get(&found.name)
                .is_some_and(|known| known.stamp == stamp && known.skipped.is_none())
        };
        let is_old_run = loader.report().runs.get(&run.id) != Some(&Change::New);
        let Some(stamp) = found
            .stamp
            .filter(|&stamp| loader.options.full || !(is_old_run && is_stored(stamp)))
        else {
            log::debug!("{}: unchanged in size and time", found.name);
            return Ok(());
        };
        log::debug!("{}: taken as a side file of run {}", found.name, run.id);
        let bytes = Content::open(&found.path)
            .and_then(|content| content.read(0, u64::MAX))
            .with_context(|| format!("cannot read {}", found.name))?;
        // A later version is only for the records that come with it or after it.
        let after = match earlier_head {
            _ if !writer.has_attachment(run.pk, AttachmentKind::Side, name)? => 0,
            Some(head) => head,
            None => Archive::open_lane(writer, run.clone(), &Scope::MAIN)?
                .lane(&Scope::MAIN)
                .map_or(0, Lane::head),
        };
        if writer.put_attachment(run.pk, AttachmentKind::Side, name, after, &pack(&bytes)?)? {
            loader.report().note(run, Change::Updated);
        }
        writer.put_file(&found.name, stamp, None)
    }

    /// Loads the subagents' logs that lie beside files which were asked for by name.
    fn load_subagents_beside(
        &self,
        named: &[(PathBuf, Log)],
        seen: &FxHashSet<&OsStr>,
    ) -> Result<()> {
        let beside = Vec::from_iter(named.iter().filter_map(|(path, log)| {
            let companions = companions(path, log)?;
            let mut found = self.own_files(&companions).1;
            found.extend(discover::shared_files(&companions));
            found.retain(|found| !seen.contains(found.path.as_os_str()));
            Some((log, found))
        }));
        let mut jobs = Vec::new();
        for (parent, found) in &beside {
            let planned = self.plan(&Vec::from_iter(found));
            jobs.extend(planned.into_iter().filter(|job| is_subagent(job, parent)));
        }
        let mut taken = FxHashSet::default();
        jobs.retain(|job| taken.insert(&job.found.path));
        self.load(&jobs).map(drop)
    }

    fn note_deleted(&self, is_suspect: impl Fn(&Path) -> bool) -> Result<()> {
        for (name, known) in &self.known {
            if is_suspect(Path::new(name)) && matches!(std::fs::exists(name), Ok(false)) {
                log::debug!("{name}: deleted since it was loaded");
                for sighting in &known.sightings {
                    self.mark_gone(sighting, name)?;
                }
                self.loader.writer.remove_file(name)?;
            }
        }
        Ok(())
    }

    fn mark_gone(&self, sighting: &Sighting, path: &str) -> Result<()> {
        self.loader.report().note(&sighting.run, Change::Updated);
        self.loader.writer.mark_gone(sighting, path)
    }
}

fn is_subagent(job: &Job<'_>, (format, parent): &Log) -> bool {
    let Found { path, name, .. } = job.found;
    let reason = match job
        .log()
        .map_or_else(|| first_scope(path), |log| Ok(Some(log)))
    {
        Ok(scope) => {
            let is_its_own = |(own_format, mut identity): Log| {
                name_after_folder(&mut identity, path);
                own_format.name == format.name
                    && identity.native_id == parent.native_id
                    && !identity.scope.is_main()
            };
            if scope.is_some_and(is_its_own) {
                return true;
            }
            "it is no subagent of the run that was named".to_owned()
        }
        Err(error) => format!("{error:#}"),
    };
    log::debug!("{name}: passed over: {reason}");
    false
}

fn companions(path: &Path, (format, identity): &Log) -> Option<Companions> {
    let companions = format.companions.filter(|_| identity.scope.is_main())?;
    Some(companions(path, identity))
}
