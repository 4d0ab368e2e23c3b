//! Taking in one source: a file, a database, a folder or an archive, each as the conversations that it offers.

use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rustc_hash::{FxHashMap, FxHashSet};

use super::append::too_long;
use super::content::Decompressed;
use super::discover::Found;
use super::sniff::{MAX_DOCUMENT, Split};
use super::zip::{self, Zip};
use super::{Added, Body, Change, Content, DamagedRecord, Loader, Supply};
use crate::fabric::SpaceFile;
use crate::formats::recognise::{Head, Part};
use crate::formats::{self, Folder, Format, Identity, Offer, Records};
use crate::model::{Key, Seq};
use crate::sqlite;
use crate::store::{RunRow, Sighting, Store};
use crate::text::plural;

const MADE_LINES: &str = "converted to UTF-8 lines";
const SPLIT: &str = "split into items, one a line";

/// Whether a record's number in a source with these transforms is its line in the file.
pub fn keeps_lines(transforms: &[String]) -> bool {
    !transforms.iter().any(|it| it == MADE_LINES || it == SPLIT)
}

/// Says what a file is instead. In a folder such a file is passed over, where any other error is a failure.
#[derive(Debug)]
pub(super) struct NoTrace(String);

impl NoTrace {
    /// A file that could not be read may well be a trace.
    pub fn since(reason: anyhow::Error) -> anyhow::Error {
        if reason.is::<std::io::Error>() {
            return reason;
        }
        Self(format!("{reason:#}")).into()
    }
}

impl fmt::Display for NoTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoTrace {}

/// The loading of one source.
pub(super) struct Intake<'a> {
    pub loader: &'a Loader<'a>,
    pub found: &'a Found,
    /// What it held when it was last loaded.
    sighted: FxHashMap<(&'a str, Identity), &'a Sighting>,
    /// The run that a subagent goes to: the latest with its native id, or with none the latest of all.
    parents: FxHashMap<Option<String>, RunRow>,
    /// The stored sources that it holds now.
    pub held: FxHashSet<i64>,
    /// Its first run, and the head of that scope before this load.
    pub first: Option<(RunRow, Seq)>,
    /// No conversation of it failed.
    pub is_whole: bool,
}

impl<'a> Intake<'a> {
    pub fn new(
        loader: &'a Loader<'a>,
        found: &'a Found,
        sighted: &'a [Sighting],
        parent: Option<&RunRow>,
    ) -> Self {
        let by_identity = |sighting: &'a Sighting| {
            (
                (sighting.run.format.as_str(), identity_of(sighting)),
                sighting,
            )
        };
        let mut intake = Self {
            loader,
            found,
            sighted: sighted.iter().map(by_identity).collect(),
            parents: FxHashMap::default(),
            held: FxHashSet::default(),
            first: None,
            is_whole: true,
        };
        parent.into_iter().for_each(|run| intake.meet(run));
        intake
    }

    /// `head` is what a look at the file has shown already.
    pub fn take(&mut self, head: Option<Head>) -> Result<()> {
        let path = &self.found.path;
        let Some(members) = &self.found.members else {
            return self.content(Content::open(path)?, head);
        };
        let read = |name: &str| Ok(Content::open(&path.join(name))?.read(0, MAX_DOCUMENT)?);
        self.folder(
            Folder::new(members, &read),
            "taken from the files of a folder",
        )
    }

    pub fn content(&mut self, content: Content<'_>, head: Option<Head>) -> Result<()> {
        let start = content.read(0, sqlite::MAGIC.len() as u64)?;
        match content {
            Content::File { file, .. } if start == sqlite::MAGIC && self.found.stamp.is_some() => {
                // It must not be closed while SQLite has locks on it.
                drop(file);
                self.database()
            }
            Content::File { ref file, .. } if start.starts_with(zip::MAGIC) => {
                self.archive(file, content.most_inflated())
            }
            _ => match content.decompressed().map_err(NoTrace::since)? {
                Some(plain) => self.compressed(plain),
                None => self.file(&content, head, &[]),
            },
        }
    }

    fn compressed(&mut self, plain: Decompressed) -> Result<()> {
        let transform = format!("decompressed from {}", plain.method);
        self.file(&plain.content, None, &[transform])?;
        if let Some(cause) = plain.broke_off {
            let text = plain.content.read(0, MAX_DOCUMENT)?;
            self.loader.report().damaged.push(DamagedRecord {
                path: self.found.name.clone(),
                line: memchr::memchr_iter(b'\n', &text).count() as u64 + 1,
                cause,
                recovered: false,
                is_lost: false,
            });
        }
        Ok(())
    }

    fn file(
        &mut self,
        text: &Content<'_>,
        head: Option<Head>,
        transforms: &[String],
    ) -> Result<()> {
        let forced = self.loader.options.format;
        let head = head.map_or_else(|| text.head(forced), Ok)?;
        let Split {
            mut parts,
            shelf,
            refused_line,
        } = text.split(head, forced).map_err(NoTrace::since)?;
        let Some(first) = parts.first_mut() else {
            return Ok(());
        };
        name_after_folder(&mut first.identity, &self.found.path);
        let (format, is_own_lines) = (first.format, first.records == Records::WholeFile);
        let scope = first.identity.scope.clone();
        let is_one_run = parts
            .iter()
            .filter(|part| part.identity.scope.is_main())
            .count()
            <= 1;
        let offer = |Part {
                         identity, records, ..
                     }| Offer {
            identity,
            version: None,
            read: Box::new(|| Ok(records)),
        };
        self.offers(
            format,
            parts.into_iter().map(offer).collect(),
            shelf.as_ref().unwrap_or(text),
            transforms,
        )?;
        if let Some(line) = refused_line {
            return Err(too_long(line));
        }
        match &self.first {
            Some((run, _)) if is_one_run && !is_own_lines => {
                self.loader.keep_original(run, &scope, text)
            }
            _ => Ok(()),
        }
    }

    fn database(&mut self) -> Result<()> {
        if SpaceFile::recognises(&self.found.path) {
            return self.connector_runs();
        }
        let cannot_read = "cannot read the database";
        let (db, _in_use) = sqlite::open_read_only(&self.found.path).context(cannot_read)?;
        // One transaction sees one moment of a database that is in use.
        db.execute_batch("BEGIN").context(cannot_read)?;
        if Store::recognises(&db).context(cannot_read)? {
            if !self.found.asked_for {
                return Err(NoTrace::since(anyhow!(
                    "it is another agentdbg store; name it to load its runs"
                )));
            }
            return self.pool(&Store::of_another(db)?);
        }
        for (format, layout) in formats::all().filter_map(|it| Some((it, it.database?))) {
            if let Some(offers) = layout(&db).context(cannot_read)? {
                return self.offers_of_items(format, offers, "taken from a database");
            }
        }
        Err(NoTrace::since(anyhow!(
            "it is a SQLite database, but no agent's and no Fabric space"
        )))
    }

    fn archive(&mut self, file: &File, most_inflated: u64) -> Result<()> {
        let (zip, members) = Zip::open(file, most_inflated)
            .context("it is a zip archive that cannot be read")
            .map_err(NoTrace::since)?;
        let zip = RefCell::new(zip);
        let read = |name: &str| zip.borrow_mut().read(name);
        self.folder(
            Folder::new(&members, &read),
            "taken from the files of an archive",
        )
    }

    fn folder(&mut self, top: Folder<'_>, transform: &str) -> Result<()> {
        let layouts = top.with_layouts();
        if layouts.is_empty() {
            return Err(NoTrace::since(anyhow!(
                "it looks like a zip archive; unpack it and load the folder"
            )));
        }
        layouts
            .into_iter()
            .try_for_each(|(format, layout, folder)| {
                self.offers_of_items(format, (layout.offers)(folder)?, transform)
            })
    }

    fn offers_of_items(
        &mut self,
        format: &'static Format,
        offers: Vec<Offer<'_>>,
        transform: &str,
    ) -> Result<()> {
        self.offers(
            format,
            offers,
            &Content::Bytes(Vec::new()),
            &[transform.to_owned()],
        )
    }

    /// `text` is the file or the shelf whose lines the offers may point to. A conversation that fails costs no other.
    fn offers(
        &mut self,
        format: &'static Format,
        offers: Vec<Offer<'_>>,
        text: &Content<'_>,
        transforms: &[String],
    ) -> Result<()> {
        let (count, mut unchanged) = (offers.len(), 0);
        for offer in offers {
            match self.unchanged(format, &offer) {
                Some(sighting) => {
                    unchanged += 1;
                    self.loader.report().note(&sighting.run, Change::Unchanged);
                    self.held.insert(sighting.source);
                    self.meet(&sighting.run);
                }
                None => {
                    let stored = self.store(format, offer, text, transforms);
                    self.go_on_after(stored)?;
                }
            }
        }
        log::debug!(
            "{}: taken as {}: {}, {} read",
            self.found.name,
            format.name,
            plural(count, "conversation"),
            count - unchanged
        );
        Ok(())
    }

    fn unchanged(&self, format: &'static Format, offer: &Offer<'_>) -> Option<&'a Sighting> {
        let version = offer.version.filter(|_| !self.loader.options.full)?;
        let sighting = *self.sighted.get(&(format.name, offer.identity.clone()))?;
        (sighting.version == Some(version)).then_some(sighting)
    }

    fn store(
        &mut self,
        format: &'static Format,
        Offer {
            identity,
            version,
            read,
        }: Offer<'_>,
        text: &Content<'_>,
        transforms: &[String],
    ) -> Result<()> {
        let records = read()?;
        let are_items = records.are_items(format);
        let (made, transform) = match records {
            Records::WholeFile => (None, None),
            Records::Picked(picks) => {
                (Some(text.pick(picks)), Some("other runs' lines left blank"))
            }
            Records::Shelved(picks) if format.numbered => {
                (Some(text.pick(picks)), Some(MADE_LINES))
            }
            Records::Shelved(picks) => (Some(text.pick(picks)), Some(SPLIT)),
            Records::Lines(lines) => (Some(Content::Bytes(lines)), Some(MADE_LINES)),
            Records::Items(items) => (Some(Content::of_lines(&items)), Some(SPLIT)),
        };
        let lines = made.as_ref().unwrap_or(text);
        let supply = Supply {
            name: &self.found.name,
            format,
            identity: &identity,
            body: if are_items {
                Body::Items(lines)
            } else {
                Body::Lines(lines)
            },
            transforms: &Vec::from_iter(
                transforms
                    .iter()
                    .cloned()
                    .chain(transform.map(str::to_owned)),
            ),
            asked_for: self.found.asked_for,
        };
        match self
            .loader
            .add_within(&supply, self.parents.get(&identity.native_id))?
        {
            Some(added) => self.hold(&added, version),
            None => Ok(()),
        }
    }

    pub fn hold(&mut self, added: &Added, version: Option<Key>) -> Result<()> {
        self.held.insert(added.source);
        self.meet(&added.run);
        self.first
            .get_or_insert_with(|| (added.run.clone(), added.earlier_head));
        if self.found.stamp.is_none() {
            return Ok(());
        }
        let writer = &self.loader.writer;
        writer.put_sighting(added.source, &self.found.name, added.length, version)
    }

    fn meet(&mut self, run: &RunRow) {
        for native_id in [None, run.native_id.clone()] {
            self.parents.insert(native_id, run.clone());
        }
    }

    /// Reports a conversation's failure. Only the store's own ends the load.
    pub fn go_on_after(&mut self, outcome: Result<()>) -> Result<()> {
        self.is_whole &= outcome.is_ok();
        outcome.or_else(|error| self.loader.fail(&self.found.name, error))
    }
}

pub(super) fn identity_of(sighting: &Sighting) -> Identity {
    Identity {
        native_id: sighting.run.native_id.clone(),
        scope: sighting.scope.clone(),
    }
}

/// A subagent's log that does not name its parent lies in a folder that does.
pub(super) fn name_after_folder(identity: &mut Identity, path: &Path) {
    if identity.native_id.is_none() && !identity.scope.is_main() {
        identity.native_id = path
            .parent()
            .and_then(Path::file_name)
            .map(|name| name.to_string_lossy().into_owned());
    }
}
