//! Compressed bytes that prove themselves on the way out.

use std::cell::RefCell;
use std::io::{BufRead, Write};

use anyhow::{Context, Result, ensure};
use zstd::bulk::Compressor;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

/// Level 3 saves 3% of the bytes for 40% more time.
const LEVEL: i32 = 1;
/// Twice that level's table saves 1% of the bytes of records for 5% more time.
const HASH_LOG: u32 = 15;

pub type Hash = [u8; 32];

pub struct Packed {
    pub length: u64,
    pub hash: Hash,
    pub zstd: Vec<u8>,
}

thread_local! {
    /// Making a context costs more than packing or unpacking an index does.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

pub fn pack(bytes: &[u8]) -> Result<Packed> {
    Ok(Packed {
        length: bytes.len() as u64,
        hash: blake3::hash(bytes).into(),
        zstd: compress_with(HASH_LOG, bytes)?,
    })
}

/// For a file that need not fit in memory.
pub fn pack_stream(mut bytes: impl BufRead, length: u64) -> Result<Packed> {
    let (mut hasher, mut encoder) = (
        blake3::Hasher::new(),
        zstd::Encoder::new(Vec::new(), LEVEL)?,
    );
    encoder.set_pledged_src_size(Some(length))?;
    while let piece @ [_, ..] = bytes.fill_buf()? {
        hasher.update(piece);
        encoder.write_all(piece)?;
        let taken = piece.len();
        bytes.consume(taken);
    }
    Ok(Packed {
        length,
        hash: hasher.finalize().into(),
        zstd: encoder.finish()?,
    })
}

/// For indexes, which need no hash.
pub fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    compress_with(0, bytes)
}

/// A `hash_log` of 0 is the level's own.
fn compress_with(hash_log: u32, bytes: &[u8]) -> Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(LEVEL)?;
        compressor.set_parameter(CParameter::HashLog(hash_log))?;
        Ok(compressor.compress(bytes)?)
    })
}

/// Decompresses one frame, which states its own size.
pub fn unpack(zstd: &[u8]) -> Result<Vec<u8>> {
    unpack_after(&[], zstd)
}

/// Compresses bytes so that what they share with `earlier` takes almost no room.
pub(super) fn pack_after(earlier: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
    let reach = (earlier.len() + bytes.len()).next_power_of_two();
    let mut context = CCtx::create();
    for parameter in [
        CParameter::ChecksumFlag(true),
        CParameter::WindowLog(reach.ilog2().clamp(10, 30)),
        CParameter::EnableLongDistanceMatching(reach > 1 << 20),
    ] {
        context.set_parameter(parameter).map_err(zstd_error)?;
    }
    context.ref_prefix(earlier).map_err(zstd_error)?;
    let mut zstd = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    context.compress2(&mut zstd, bytes).map_err(zstd_error)?;
    Ok(zstd)
}

pub(super) fn unpack_after(earlier: &[u8], zstd: &[u8]) -> Result<Vec<u8>> {
    let size = zstd_safe::get_frame_content_size(zstd).ok().flatten();
    let mut bytes = Vec::new();
    size.and_then(|size| bytes.try_reserve_exact(size.try_into().ok()?).ok())
        .context("its frame header is broken")?;
    DECOMPRESSOR
        .with_borrow_mut(|context| context.decompress_using_dict(&mut bytes, zstd, earlier))
        .map_err(zstd_error)?;
    Ok(bytes)
}

fn zstd_error(code: zstd_safe::ErrorCode) -> anyhow::Error {
    anyhow::anyhow!(zstd_safe::get_error_name(code))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_change_to_bytes_of_any_length_packs_small() {
        for length in [0, 1000, 6 << 20] {
            let mut earlier = vec![0; length];
            blake3::Hasher::new().finalize_xof().fill(&mut earlier);
            let changed = [&earlier[..length / 2], b"news", &earlier[length / 2..]].concat();
            let delta = pack_after(&earlier, &changed).unwrap();
            assert!(
                delta.len() < 64 + length / 100,
                "{} of {length}",
                delta.len()
            );
            assert!(unpack_after(&earlier, &delta).unwrap() == changed);
        }
    }
}
