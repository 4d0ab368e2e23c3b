//! A pass over files on disk: what changed, in which order to load it, and what belongs with it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::discover::{self, Found, Walk, Walked};
use super::parts::{Log, first_part, name_after_folder, sniff};
use super::{Change, Content, FileNote, Loader};
use crate::formats::{self, Companions, Identity};
use crate::model::parallel;
use crate::store::{AttachmentKind, KnownFile, RunRow, pack};

/// A file, and what is known of it before it is loaded.
struct Job<'a> {
    found: &'a Found,
    is_unchanged: bool,
    /// Set for a plain log of one conversation, and for an unchanged file of one source.
    log: Option<Log>,
    side_files: Vec<(String, Found)>,
}

/// One pass over some files.
struct Pass<'a> {
    loader: &'a Loader<'a>,
    known: HashMap<String, KnownFile>,
    walked: Walked<'a>,
}

/// What a pass looked at.
pub struct Seen {
    pub walk: Walk,
    /// The files that were loaded earlier from other places, and are still there.
    pub elsewhere: Vec<String>,
}

impl Loader<'_> {
    /// Loads files and folders. Unless they are `asked_for`, one that does not exist is no error.
    pub(super) fn add_paths(&self, roots: &[PathBuf], asked_for: bool) -> Result<Seen> {
        let mut walk = Walk::default();
        for root in roots {
            match Walk::of(root, asked_for) {
                Ok(more) => walk.absorb(more),
                Err(error) if asked_for => self.fail(&root.display().to_string(), &error.into()),
                Err(_) => {}
            }
        }
        self.report().failed.append(&mut walk.unreadable);
        let roots: Vec<PathBuf> = roots.iter().map(|root| discover::real_path(root)).collect();
        let pass = Pass {
            loader: self,
            known: self.writer.known_files()?,
            walked: Walked::of(&roots, &walk.files),
        };
        let mut seen = FxHashSet::default();
        let found = walk
            .files
            .iter()
            .filter(|found| seen.insert(found.path.as_os_str()));
        let named = pass.load(&pass.plan(&Vec::from_iter(found)))?;
        pass.load_subagents_beside(&named, &seen)?;
        // A bare load looks for every file that was ever loaded; any other only where it was sent.
        let elsewhere = pass.note_deleted(|path| {
            !seen.contains(path.as_os_str())
                && (!asked_for || roots.iter().any(|root| path.starts_with(root)))
        })?;
        Ok(Seen { walk, elsewhere })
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

    fn plan<'f>(&self, found: &[&'f Found]) -> Vec<Job<'f>> {
        let job = |&found: &&'f Found| {
            let is_unchanged = self.is_unchanged(found);
            let log = match self
                .known
                .get(&found.name)
                .map(|known| known.sightings.as_slice())
            {
                Some([only]) if is_unchanged => formats::named(&only.run.format).map(|format| {
                    (
                        format,
                        Identity {
                            native_id: only.run.native_id.clone(),
                            scope: only.scope.clone(),
                        },
                    )
                }),
                _ if is_unchanged || found.stamp.is_none() => None,
                _ => Content::open(&found.path)
                    .and_then(|content| sniff(&content, self.loader.options.format))
                    .ok()
                    .flatten(),
            };
            let side_files = companions(&found.path, log.as_ref())
                .map(|companions| discover::own_files(&companions, &self.walked).0);
            Job {
                found,
                is_unchanged,
                log,
                side_files: side_files.unwrap_or_default(),
            }
        };
        let mut jobs = parallel::map(found, job);
        // A tool's output is not loaded as a trace, whatever it looks like.
        let claimed: FxHashSet<String> = jobs
            .iter()
            .flat_map(|job| &job.side_files)
            .map(|(_, found)| found.name.clone())
            .collect();
        jobs.retain(|job| !claimed.contains(&job.found.name));
        jobs
    }

    /// Returns the files that were asked for by name, with what each was.
    fn load(&self, jobs: &[Job<'_>]) -> Result<Vec<(PathBuf, Log)>> {
        let (mut conversations, mut rest) = (IndexMap::<_, Vec<&Job<'_>>>::new(), Vec::new());
        for job in jobs {
            if let Some(progress) = self.loader.options.progress.filter(|_| !job.is_unchanged) {
                progress.expect(job.found.stamp.map_or(0, |stamp| stamp.size));
            }
            match &job.log {
                Some((
                    format,
                    Identity {
                        native_id: Some(id),
                        ..
                    },
                )) => conversations
                    .entry((format.name, id))
                    .or_default()
                    .push(job),
                _ => rest.push(job),
            }
        }
        // One worker has a whole conversation, parents first. The largest start first, to end together.
        let mut conversations: Vec<Vec<&Job<'_>>> = conversations.into_values().collect();
        conversations.iter_mut().for_each(|jobs| {
            jobs.sort_by_key(|job| {
                job.log
                    .as_ref()
                    .is_some_and(|(_, identity)| !identity.scope.is_main())
            })
        });
        let unread = |job: &&Job<'_>| {
            job.found
                .stamp
                .filter(|_| !job.is_unchanged)
                .map_or(0, |stamp| stamp.size)
        };
        conversations
            .sort_by_cached_key(|jobs| std::cmp::Reverse(jobs.iter().map(unread).sum::<u64>()));
        let mut named = parallel::map(&conversations, |jobs| self.load_in_order(jobs, true));
        named.push(self.load_in_order(&rest, false));
        Ok(named.into_iter().collect::<Result<Vec<_>>>()?.concat())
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
            let run = match self.load_one(job, parent) {
                Ok(run) => run,
                Err(error) if loader.writer.has_failed() => return Err(error),
                Err(error) => {
                    loader.fail(&job.found.name, &error);
                    None
                }
            };
            if let Some(run) = run {
                let format = formats::named(&run.format).filter(|_| job.found.asked_for);
                let identity = job.log.clone().map_or_else(
                    || Identity::of(run.native_id.clone()),
                    |(_, identity)| identity,
                );
                named.extend(format.map(|format| (job.found.path.clone(), (format, identity))));
                runs.push(run);
            }
        }
        // Settled here, while their chunks are still in the cache and other workers are busy.
        runs.dedup_by_key(|run| run.pk);
        for run in runs.iter().filter(|run| {
            is_one_conversation && loader.report().runs.get(&run.id) > Some(&Change::Unchanged)
        }) {
            loader.settle(run)?;
        }
        Ok(named)
    }

    /// Returns the file's run, or its first.
    fn load_one(&self, job: &Job<'_>, parent: Option<&RunRow>) -> Result<Option<RunRow>> {
        let Job {
            found,
            is_unchanged,
            log,
            side_files,
        } = job;
        let loader = self.loader;
        let known = self.known.get(&found.name);
        let sighted = known
            .map(|known| known.sightings.as_slice())
            .unwrap_or_default();
        let (run, skipped) = if *is_unchanged {
            sighted
                .iter()
                .for_each(|sighting| loader.report().note(&sighting.run, Change::Unchanged));
            (
                sighted.first().map(|sighting| sighting.run.clone()),
                known.and_then(|known| known.skipped.clone()),
            )
        } else {
            let (added, skipped) =
                match loader.add_file(found, Content::open(&found.path)?, log.clone(), parent)? {
                    Err(refusal) if found.asked_for => return Err(refusal),
                    Err(refusal) => (Vec::new(), Some(format!("{refusal:#}"))),
                    Ok(added) => (added, None),
                };
            for sighting in sighted
                .iter()
                .filter(|sighting| added.iter().all(|added| added.source != sighting.source))
            {
                loader.writer.mark_gone(sighting, &found.name)?;
                loader.report().note(&sighting.run, Change::Updated);
            }
            if let Some(stamp) = found.stamp {
                added.iter().try_for_each(|added| {
                    loader
                        .writer
                        .put_sighting(added.source, &found.name, added.length)
                })?;
                loader
                    .writer
                    .put_file(&found.name, stamp, skipped.as_deref())?;
            }
            (added.into_iter().next().map(|added| added.run), skipped)
        };
        loader
            .report()
            .skipped
            .extend(skipped.map(|reason| FileNote {
                path: found.name.clone(),
                reason,
            }));
        if let Some(run) = &run {
            let changed = side_files
                .iter()
                .filter(|(_, found)| !(*is_unchanged && self.is_unchanged(found)));
            changed
                .into_iter()
                .try_for_each(|(name, found)| self.load_side_file(run, name, found))?;
        }
        Ok(run)
    }

    fn load_side_file(&self, run: &RunRow, name: &str, found: &Found) -> Result<()> {
        let loader = self.loader;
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
            return Ok(());
        };
        let bytes =
            std::fs::read(&found.path).with_context(|| format!("cannot read {}", found.name))?;
        if loader
            .writer
            .put_attachment(run.pk, AttachmentKind::Side, name, 0, &pack(&bytes)?)?
        {
            loader.report().note(run, Change::Updated);
        }
        loader.writer.put_file(&found.name, stamp, None)
    }

    /// Loads the subagents' logs that lie beside files which were asked for by name.
    fn load_subagents_beside(
        &self,
        named: &[(PathBuf, Log)],
        seen: &FxHashSet<&OsStr>,
    ) -> Result<()> {
        let beside = Vec::from_iter(named.iter().filter_map(|(path, log)| {
            let companions = companions(path, Some(log))?;
            let mut found = discover::own_files(&companions, &self.walked).1;
            found.extend(discover::shared_files(&companions));
            found.retain(|found| !seen.contains(found.path.as_os_str()));
            Some((log, found))
        }));
        let mut jobs = Vec::new();
        for ((format, parent), found) in &beside {
            jobs.extend(self.plan(&Vec::from_iter(found)).into_iter().filter(|job| {
                let Some((own_format, mut identity)) = job
                    .log
                    .clone()
                    .or_else(|| first_part(&job.found.path, format))
                else {
                    return false;
                };
                name_after_folder(&mut identity, &job.found.path, true);
                own_format.name == format.name
                    && identity.native_id == parent.native_id
                    && !identity.scope.is_main()
            }));
        }
        let mut taken = FxHashSet::default();
        jobs.retain(|job| taken.insert(&job.found.path));
        self.load(&jobs).map(drop)
    }

    /// Returns the suspects that are still there.
    fn note_deleted(&self, is_suspect: impl Fn(&Path) -> bool) -> Result<Vec<String>> {
        let mut present = Vec::new();
        for (name, known) in self
            .known
            .iter()
            .filter(|(name, _)| is_suspect(Path::new(name)))
        {
            if std::fs::exists(name).unwrap_or(true) {
                present.push(name.clone());
                continue;
            }
            for sighting in &known.sightings {
                self.loader.writer.mark_gone(sighting, name)?;
                self.loader.report().note(&sighting.run, Change::Updated);
            }
            self.loader.writer.remove_file(name)?;
        }
        present.sort();
        Ok(present)
    }
}

fn companions(path: &Path, log: Option<&Log>) -> Option<Companions> {
    let (format, identity) = log.filter(|(_, identity)| identity.scope.is_main())?;
    Some(format.companions?(path, identity))
}
