//! A pass over files on disk: what changed, in which order to load it, and what belongs with it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::discover::{self, Found, Walked};
use super::parts::{Log, first_part, name_after_folder, sniff};
use super::{Change, Content, FileNote, Loader};
use crate::formats::{self, Companions, Identity};
use crate::model::parallel;
use crate::store::{AttachmentKind, KnownFile, Packer, RunRow};

/// A file, and what is known of it before it is loaded.
struct Job {
    found: Found,
    is_unchanged: bool,
    /// Set for a plain log of one conversation, and for an unchanged file of one source.
    log: Option<Log>,
    side_files: Vec<(String, Found)>,
}

/// One pass over some files.
struct Pass<'a> {
    loader: &'a Loader<'a>,
    known: HashMap<String, KnownFile>,
    walked: Walked,
}

impl Loader<'_> {
    /// Loads files and folders. Unless they are `asked_for`, one that does not exist is no error.
    pub fn add_paths(&self, roots: &[PathBuf], asked_for: bool) -> Result<()> {
        let mut found = Vec::new();
        for root in roots {
            match discover::walk(root, asked_for) {
                Ok((files, unreadable)) => {
                    found.extend(files);
                    self.report().failed.extend(unreadable);
                }
                Err(error) if asked_for => self.fail(&root.display().to_string(), &error.into()),
                Err(_) => {}
            }
        }
        let mut seen = HashSet::new();
        found.retain(|found| seen.insert(found.path.clone()));
        let roots: Vec<PathBuf> = roots.iter().map(|root| discover::real_path(root)).collect();
        let pass = Pass {
            loader: self,
            known: self.writer.known_files()?,
            walked: Walked::of(&roots, &found),
        };
        let named = pass.load(pass.plan(found))?;
        pass.load(pass.subagents_beside(&named, &seen))?;
        // A bare load looks for every file that was ever loaded; any other only where it was sent.
        pass.note_deleted(|path| {
            !seen.contains(path) && (!asked_for || roots.iter().any(|root| path.starts_with(root)))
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

    fn plan(&self, found: Vec<Found>) -> Vec<Job> {
        let job = |found: &Found| {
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
                found: found.clone(),
                is_unchanged,
                log,
                side_files: side_files.unwrap_or_default(),
            }
        };
        let mut jobs = parallel::map(&found, job);
        // A tool's output is not loaded as a trace, whatever it looks like.
        let claimed: HashSet<PathBuf> = jobs
            .iter()
            .flat_map(|job| &job.side_files)
            .map(|(_, found)| found.path.clone())
            .collect();
        jobs.retain(|job| !claimed.contains(&job.found.path));
        jobs
    }

    /// Returns the files that were asked for by name, with what each was.
    fn load(&self, jobs: Vec<Job>) -> Result<Vec<(PathBuf, Log)>> {
        let (mut conversations, mut rest) = (IndexMap::<_, Vec<&Job>>::new(), Vec::new());
        for job in &jobs {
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
        let mut conversations: Vec<Vec<&Job>> = conversations.into_values().collect();
        conversations.iter_mut().for_each(|jobs| {
            jobs.sort_by_key(|job| {
                job.log
                    .as_ref()
                    .is_some_and(|(_, identity)| !identity.scope.is_main())
            })
        });
        let unread = |job: &&Job| {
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
        jobs: &[&Job],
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
    fn load_one(&self, job: &Job, parent: Option<&RunRow>) -> Result<Option<RunRow>> {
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
        if loader.writer.put_attachment(
            run.pk,
            AttachmentKind::Side,
            name,
            0,
            &Packer::new()?.pack(&bytes)?,
        )? {
            loader.report().note(run, Change::Updated);
        }
        loader.writer.put_file(&found.name, stamp, None)
    }

    /// The subagents' logs that lie beside files which were asked for by name.
    fn subagents_beside(&self, named: &[(PathBuf, Log)], seen: &HashSet<PathBuf>) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (path, log @ (format, parent)) in named {
            let Some(companions) = companions(path, Some(log)) else {
                continue;
            };
            let mut found = discover::own_files(&companions, &self.walked).1;
            found.extend(discover::shared_files(&companions));
            found.retain(|found| !seen.contains(&found.path));
            jobs.extend(self.plan(found).into_iter().filter(|job| {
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
        let mut taken = HashSet::new();
        jobs.retain(|job| taken.insert(job.found.path.clone()));
        jobs
    }

    fn note_deleted(&self, is_suspect: impl Fn(&Path) -> bool) -> Result<()> {
        for (name, known) in &self.known {
            let path = Path::new(name);
            if is_suspect(path) && path.try_exists().is_ok_and(|exists| !exists) {
                for sighting in &known.sightings {
                    self.loader.writer.mark_gone(sighting, name)?;
                    self.loader.report().note(&sighting.run, Change::Updated);
                }
                self.loader.writer.remove_file(name)?;
            }
        }
        Ok(())
    }
}

fn companions(path: &Path, log: Option<&Log>) -> Option<Companions> {
    let (format, identity) = log.filter(|(_, identity)| identity.scope.is_main())?;
    Some(format.companions?(path, identity))
}
