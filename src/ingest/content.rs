//! A source's bytes, uncompressed, wherever they are held.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// Real traces compress up to about 50 to 1, and a run of one repeated line to about 1,000 to 1.
const MAX_RATIO: u64 = 2_000;
/// Output up to this size is allowed at any ratio.
const ALWAYS_ALLOWED: u64 = 128 << 20;

const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";
const GZIP_MAGIC: &[u8] = b"\x1F\x8B";

pub enum Content {
    /// The length is fixed when the file is opened, as it may still be growing.
    File {
        file: File,
        length: u64,
    },
    Bytes(Vec<u8>),
}

impl Content {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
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

    pub fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }

    /// Only one reader may be in use at a time.
    pub(super) fn reader_from(&self, start: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::File { file, length } => {
                let mut file = file;
                file.seek(SeekFrom::Start(start))?;
                Box::new(file.take(length.saturating_sub(start)))
            }
            Self::Bytes(bytes) => Box::new(
                usize::try_from(start)
                    .ok()
                    .and_then(|start| bytes.get(start..))
                    .unwrap_or_default(),
            ),
        })
    }

    /// Up to `length` bytes from `start`.
    pub(super) fn read(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let length = length.min(self.length().saturating_sub(start));
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(length).map_err(io::Error::other)?)?;
        self.reader_from(start)?
            .take(length)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn starts_with(&self, magic: &[u8]) -> io::Result<bool> {
        Ok(self.read(0, magic.len() as u64)? == magic)
    }

    pub(super) fn is_compressed(&self) -> io::Result<bool> {
        let start = self.read(0, ZSTD_MAGIC.len() as u64)?;
        Ok(start.starts_with(ZSTD_MAGIC) || start.starts_with(GZIP_MAGIC))
    }

    /// The content itself unless it is compressed. A stream that breaks off gives what came before the break.
    pub(super) fn decompressed(self) -> Result<Decompressed> {
        if !self.is_compressed()? {
            return Ok(Decompressed {
                content: self,
                transforms: Vec::new(),
                broke_off: None,
            });
        }
        let (name, decoder): (_, Box<dyn Read>) = if self.starts_with(ZSTD_MAGIC)? {
            ("zstd", Box::new(zstd::Decoder::new(self.reader_from(0)?)?))
        } else {
            (
                "gzip",
                Box::new(flate2::read::MultiGzDecoder::new(self.reader_from(0)?)),
            )
        };
        let limit = self.length().saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED);
        let mut decoder = decoder.take(limit.saturating_add(1));
        let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
        let mut buffer = vec![0; 1 << 16];
        let broke_off = loop {
            match decoder.read(&mut buffer) {
                Ok(0) => break None,
                Ok(count) => io::Write::write_all(&mut file, &buffer[..count])
                    .context("cannot write a temporary file")?,
                Err(error) => break Some(format!("the {name} data breaks off here: {error}")),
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
        Ok(Decompressed {
            content: Self::File { file, length },
            transforms: vec![format!("decompressed from {name}")],
            broke_off,
        })
    }
}

pub(super) struct Decompressed {
    pub content: Content,
    pub transforms: Vec<String>,
    pub broke_off: Option<String>,
}
