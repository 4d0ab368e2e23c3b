//! From one file's content to supplies of records: what it is, and which runs it holds.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::content::Decompressed;
use super::discover::Found;
use super::{Added, Body, Content, DamagedRecord, FileNote, Loader, Supply};
use crate::formats::recognise::{self, Head, Part, Records};
use crate::formats::{Format, Identity};
use crate::store::RunRow;

/// How much of a file's start is read to recognise a log; more only if that did not do.
const HEADS: [u64; 3] = [16 << 10, 256 << 10, 8 << 20];
/// A file that is not a plain log is read into memory whole.
const MAX_DOCUMENT: u64 = 2 << 30;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

pub(super) type Log = (&'static Format, Identity);

impl Loader<'_> {
    /// Loads bytes that are no file of their own, such as a pipe's. What is no trace is reported as failed.
    pub fn add_content(&self, name: &str, content: Content) {
        let found = Found {
            is_link: false,
            path: name.into(),
            name: name.to_owned(),
            stamp: None,
            asked_for: true,
        };
        let added = self
            .add_file(&found, content, None, None)
            .and_then(|added| added);
        if let Err(error) = added {
            self.fail(name, &error);
        }
    }

    pub(super) fn fail(&self, path: &str, error: &anyhow::Error) {
        self.report().failed.push(FileNote {
            path: path.to_owned(),
            reason: format!("{error:#}"),
        });
    }

    /// The inner error says why the file is no trace; the outer that something went wrong.
    pub(super) fn add_file(
        &self,
        found: &Found,
        content: Content,
        log: Option<Log>,
        parent: Option<&RunRow>,
    ) -> Result<Result<Vec<Added>>> {
        if log.is_none() && content.starts_with(SQLITE_MAGIC)? {
            return self.add_database(found);
        }
        let Decompressed {
            content,
            transforms,
            broke_off,
        } = match content.decompressed() {
            Ok(decompressed) => decompressed,
            Err(refusal) => return Ok(Err(refusal)),
        };
        // Planning could not look inside a pipe or a compressed file.
        let is_unseen = found.stamp.is_none() || !transforms.is_empty();
        let parts = match if is_unseen {
            sniff(&content, self.options.format)?
        } else {
            log
        } {
            Some((format, identity)) => vec![Part {
                format,
                identity,
                records: Records::WholeFile,
            }],
            None => match whole_file(&content, self.options.format) {
                Ok(parts) => parts,
                Err(refusal) => return Ok(Err(refusal)),
            },
        };
        if let Some(cause) = broke_off {
            let line =
                memchr::memchr_iter(b'\n', &content.read(0, MAX_DOCUMENT)?).count() as u64 + 1;
            self.report().damaged.push(DamagedRecord {
                path: found.name.clone(),
                line,
                cause,
                recovered: false,
            });
        }
        self.add_parts(found, Some(&content), parts, &transforms, parent)
            .map(Ok)
    }

    fn add_database(&self, found: &Found) -> Result<Result<Vec<Added>>> {
        if crate::fabric::SpaceFile::recognises(&found.path) {
            return Ok(self.add_connector_runs(found));
        }
        let Some((format, scopes)) = recognise::database(&found.path)? else {
            return Ok(Err(anyhow::anyhow!(
                "it is a SQLite database, but no agent's and no Fabric space"
            )));
        };
        let parts = scopes.into_iter().map(|items| Part {
            format,
            identity: items.identity,
            records: Records::Items(items.records),
        });
        self.add_parts(
            found,
            None,
            parts.collect(),
            &["taken from a database".to_owned()],
            None,
        )
        .map(Ok)
    }

    fn add_parts(
        &self,
        found: &Found,
        content: Option<&Content>,
        parts: Vec<Part>,
        transforms: &[String],
        parent: Option<&RunRow>,
    ) -> Result<Vec<Added>> {
        let is_one_run = parts
            .iter()
            .filter(|part| part.identity.scope.is_main())
            .count()
            <= 1;
        let mut added: Vec<Added> = Vec::new();
        for Part {
            format,
            mut identity,
            records,
        } in parts
        {
            name_after_folder(&mut identity, &found.path, added.is_empty());
            let (lines, items);
            let (body, transform) = match (records, content) {
                (Records::WholeFile, content) => (
                    Body::Lines(content.context("a database has no lines")?),
                    None,
                ),
                (Records::Lines(bytes), _) => {
                    lines = Content::Bytes(bytes);
                    (
                        Body::Lines(&lines),
                        Some(if is_one_run {
                            "converted to UTF-8 lines"
                        } else {
                            "other runs' lines left blank"
                        }),
                    )
                }
                (Records::Items(records), _) => {
                    items = records;
                    (Body::Items(&items), Some("split into items, one a line"))
                }
            };
            let transforms: Vec<String> = transforms
                .iter()
                .cloned()
                .chain(transform.map(str::to_owned))
                .collect();
            let supply = Supply {
                name: &found.name,
                format,
                identity: &identity,
                body,
                transforms: &transforms,
                asked_for: found.asked_for,
            };
            let is_parent =
                |run: &&RunRow| identity.native_id.is_none() || run.native_id == identity.native_id;
            let parent = added
                .iter()
                .rev()
                .map(|added| &added.run)
                .chain(parent)
                .find(is_parent);
            let Some(stored) = self.add_within(&supply, parent)? else {
                continue;
            };
            if let Some(content) =
                content.filter(|_| is_one_run && added.is_empty() && transform.is_some())
            {
                self.keep_original(
                    &stored.run,
                    &identity.scope,
                    &content.read(0, MAX_DOCUMENT)?,
                )?;
            }
            added.push(stored);
        }
        Ok(added)
    }
}

impl Content {
    /// Whether the start of a stream can be stored already: nothing that follows can change whose lines these are.
    pub fn is_a_named_log(&self, forced: Option<&'static Format>) -> bool {
        let is_named = |part: &Part| {
            part.identity.native_id.is_some() && !matches!(part.records, Records::Items(_))
        };
        match sniff(self, forced) {
            Ok(Some((_, identity))) => identity.native_id.is_some(),
            _ => whole_file(self, forced).is_ok_and(|parts| parts.iter().all(is_named)),
        }
    }
}

/// A subagent's log that does not name its parent lies in a folder that does.
pub(super) fn name_after_folder(identity: &mut Identity, path: &Path, is_first_part: bool) {
    if is_first_part && identity.native_id.is_none() && !identity.scope.is_main() {
        identity.native_id = path
            .parent()
            .and_then(Path::file_name)
            .map(|name| name.to_string_lossy().into_owned());
    }
}

/// Recognises a plain log of one conversation from its two ends.
pub(super) fn sniff(
    content: &Content,
    forced: Option<&'static Format>,
) -> std::io::Result<Option<Log>> {
    let whole_lines = |bytes: &[u8]| memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
    for size in HEADS {
        let head = content.read(0, size)?;
        if size >= content.length() {
            return Ok(recognise::log_head(&head, forced));
        }
        match Head::of(&head[..whole_lines(&head)], forced) {
            Head::NoLog => return Ok(None),
            Head::Log(format, identity) if identity.native_id.is_some() => {
                let tail = content.read(content.length().saturating_sub(HEADS[0]), HEADS[0])?;
                let last_lines = tail
                    .get(memchr::memchr(b'\n', &tail).unwrap_or(0)..whole_lines(&tail))
                    .unwrap_or_default();
                let other = recognise::log_head(last_lines, Some(format))
                    .and_then(|(_, last)| last.native_id);
                let is_joined = other.is_some() && other != identity.native_id;
                return Ok((!is_joined).then_some((format, identity)));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn whole_file(content: &Content, forced: Option<&'static Format>) -> Result<Vec<Part>> {
    let head = content.read(0, HEADS[2])?;
    // Without a single object at its start it is no trace, and its start is enough to say what it is.
    if head.len() as u64 == content.length() || !head.contains(&b'{') {
        return recognise::whole_file(&head, forced);
    }
    ensure!(
        content.length() <= MAX_DOCUMENT,
        "it is not a log of one conversation, and too large to read as a document (over 2 GiB)"
    );
    recognise::whole_file(&content.read(0, MAX_DOCUMENT)?, forced)
}

pub(super) fn first_part(path: &Path, format: &'static Format) -> Option<Log> {
    let content = Content::open(path).ok()?.decompressed().ok()?.content;
    let part = whole_file(&content, None)
        .ok()?
        .into_iter()
        .find(|part| part.format.name == format.name)?;
    Some((part.format, part.identity))
}
