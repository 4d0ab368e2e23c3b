//! Compressed bytes that prove themselves on the way out.

use std::cell::RefCell;

use anyhow::{Context, Result, ensure};
use zstd::bulk::Decompressor;

/// Level 3 saves 3% of the bytes for 40% more time.
const LEVEL: i32 = 1;

pub type Hash = [u8; 32];

pub struct Packed {
    pub length: u64,
    pub hash: Hash,
    pub zstd: Vec<u8>,
}

/// Keeps its compression context between uses.
pub struct Packer(zstd::bulk::Compressor<'static>);

impl Packer {
    pub fn new() -> Result<Self> {
        Ok(Self(zstd::bulk::Compressor::new(LEVEL)?))
    }

    pub fn pack(&mut self, bytes: &[u8]) -> Result<Packed> {
        Ok(Packed {
            length: bytes.len() as u64,
            hash: blake3::hash(bytes).into(),
            zstd: self.compress(bytes)?,
        })
    }

    /// For indexes, which need no hash.
    pub fn compress(&mut self, bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.compress(bytes)?)
    }
}

thread_local! {
    /// Making one costs more than decompressing an index does.
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Decompresses one frame, which states its own size.
pub fn unpack(zstd: &[u8]) -> Result<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(zstd)
        .ok()
        .flatten()
        .context("its frame header is broken")?;
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(usize::try_from(size)?)
        .context("its frame header is broken")?;
    DECOMPRESSOR.with_borrow_mut(|it| it.decompress_to_buffer(zstd, &mut bytes))?;
    Ok(bytes)
}

impl Packed {
    pub(super) fn verified(&self) -> Result<Vec<u8>> {
        let bytes = unpack(&self.zstd)?;
        ensure!(
            blake3::hash(&bytes) == self.hash,
            "its bytes do not match their hash"
        );
        Ok(bytes)
    }
}
