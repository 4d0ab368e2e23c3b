//! A source's bytes, uncompressed, wherever they are held.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::formats::Pick;
use crate::sqlite;

/// Real traces compress up to about 50 to 1, and a run of one repeated line to about 1,000 to 1.
pub(super) const MAX_RATIO: u64 = 2_000;
/// Output up to this size is allowed at any ratio.
const ALWAYS_ALLOWED: u64 = 128 << 20;
/// From this many on, picked blank lines cost more to store and read than a new chunk does.
const MIN_GAP: u64 = 1024;

const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";
const GZIP_MAGIC: &[u8] = b"\x1F\x8B";

pub enum Content<'a> {
    /// The length is fixed when the file is opened, as it may still be growing.
    File {
        file: File,
        length: u64,
    },
    Bytes(Vec<u8>),
    /// Some lines of other content. Each pick comes with the offset here at which it ends.
    Picked(&'a Content<'a>, Vec<(Pick, u64)>),
}

impl Content<'static> {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = sqlite::open_plain(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            Ok(Self::File {
                file,
                length: metadata.len(),
            })
        } else {
            Self::spool(file)
        }
    }

    /// Copies a stream to a private temporary file, so that memory does not grow with it.
    pub fn spool(mut stream: impl Read) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        let length = io::copy(&mut stream, &mut file)?;
        Ok(Self::File { file, length })
    }

    pub fn of_lines(lines: &[String]) -> Self {
        let pieces = lines.iter().flat_map(|line| [line.as_bytes(), b"\n"]);
        Self::Bytes(Vec::from_iter(pieces).concat())
    }
}

impl<'a> Content<'a> {
    pub(super) fn pick(&'a self, picks: Vec<Pick>) -> Self {
        let mut end = 0;
        let placed = picks.into_iter().map(|pick| {
            end += pick.blank_lines + (pick.bytes.end - pick.bytes.start);
            (pick, end)
        });
        Self::Picked(self, placed.collect())
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Picked(_, picks) => picks.last().map_or(0, |(_, end)| *end),
        }
    }

    /// The content from `start` on, but for long gaps of lines that were left blank.
    pub(super) fn stretches(&self, start: u64) -> Box<dyn Iterator<Item = Range<u64>> + '_> {
        let Self::Picked(_, picks) = self else {
            return Box::new(std::iter::once(start..self.length()));
        };
        let rest = &picks[picks.partition_point(|(_, end)| *end <= start)..];
        let groups = rest.chunk_by(|_, (next, _)| next.blank_lines < MIN_GAP);
        Box::new(groups.filter_map(move |group| {
            let ((first, first_end), (_, end)) = (group.first()?, group.last()?);
            let text = first_end - (first.bytes.end - first.bytes.start);
            let is_gap = first.blank_lines >= MIN_GAP;
            Some(if is_gap { text.max(start) } else { start }..*end)
        }))
    }

    /// Whether there are only line ends here.
    pub(super) fn is_blank(&self, range: Range<u64>) -> io::Result<bool> {
        let stretches = self.stretches(range.start);
        for stretch in stretches.take_while(|stretch| stretch.start < range.end) {
            let length = range.end.min(stretch.end).saturating_sub(stretch.start);
            if self
                .read(stretch.start, length)?
                .iter()
                .any(|&byte| byte != b'\n')
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File { file, .. } => {
                let mut file = file;
                file.seek(SeekFrom::Start(offset))?;
                file.read(buffer)
            }
            Self::Bytes(bytes) => bytes.get(offset as usize..).unwrap_or(&[]).read(buffer),
            Self::Picked(whole, picks) => {
                let at = picks.partition_point(|(_, end)| *end <= offset);
                let Some((Pick { bytes, .. }, end)) = picks.get(at) else {
                    return Ok(0);
                };
                match (end - offset).checked_sub(bytes.end - bytes.start) {
                    Some(blank @ 1..) => io::repeat(b'\n').take(blank).read(buffer),
                    _ => whole
                        .reader(bytes.end - (end - offset)..bytes.end)
                        .read(buffer),
                }
            }
        }
    }

    pub(super) fn reader(&self, range: Range<u64>) -> impl Read + use<'_, 'a> {
        Reader {
            content: self,
            rest: range.start..range.end.min(self.length()),
        }
    }

    pub(super) fn lines(&self) -> impl BufRead + use<'_, 'a> {
        BufReader::with_capacity(1 << 16, self.reader(0..u64::MAX))
    }

    /// Up to `length` bytes from `start`.
    pub(super) fn read(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let length = length.min(self.length().saturating_sub(start));
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(length).map_err(io::Error::other)?)?;
        self.reader(start..start + length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// How much it may inflate to.
    pub(super) fn most_inflated(&self) -> u64 {
        self.length().saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED)
    }

    /// `None` unless it is compressed. A stream that breaks off gives what came before the break.
    pub(super) fn decompressed(&self) -> Result<Option<Decompressed>> {
        let start = self.read(0, ZSTD_MAGIC.len() as u64)?;
        let (method, decoder): (_, Box<dyn Read>) = if start == ZSTD_MAGIC {
            ("zstd", Box::new(zstd::Decoder::with_buffer(self.lines())?))
        } else if start.starts_with(GZIP_MAGIC) {
            (
                "gzip",
                Box::new(flate2::bufread::MultiGzDecoder::new(self.lines())),
            )
        } else {
            return Ok(None);
        };
        let limit = self.most_inflated();
        let mut decoder = decoder.take(limit.saturating_add(1));
        let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
        let mut buffer = vec![0; 1 << 16];
        let broke_off = loop {
            match decoder.read(&mut buffer) {
                Ok(0) => break None,
                Ok(count) => io::Write::write_all(&mut file, &buffer[..count])
                    .context("cannot write a temporary file")?,
                Err(error) => break Some(format!("the {method} data breaks off here: {error}")),
            }
        };
        let length = file.stream_position()?;
        ensure!(
            length <= limit,
            "it expands more than {MAX_RATIO}-fold, as no trace does; decompress it first if it is one"
        );
        if let (0, Some(cause)) = (length, &broke_off) {
            bail!("{cause}");
        }
        Ok(Some(Decompressed {
            content: Content::File { file, length },
            method,
            broke_off,
        }))
    }
}

pub(super) struct Decompressed {
    pub content: Content<'static>,
    pub method: &'static str,
    pub broke_off: Option<String>,
}

struct Reader<'a> {
    content: &'a Content<'a>,
    rest: Range<u64>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.rest.end.saturating_sub(self.rest.start);
        let count = match left.min(buffer.len() as u64) as usize {
            0 => 0,
            room => self.content.read_at(self.rest.start, &mut buffer[..room])?,
        };
        self.rest.start += count as u64;
        Ok(count)
    }
}
