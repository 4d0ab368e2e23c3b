//! Files that a command was asked to write.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::query::Library;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Replace,
    Refuse,
}

/// The file appears whole or not at all, and never in place of a source or the store. A device or a pipe
/// is simply written to.
pub fn write_file<T>(
    library: &Library,
    path: &Path,
    existing: Existing,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let written_to = |file: &std::fs::File| -> Result<T> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        let done = write(&mut out)?;
        out.flush().with_context(cannot_write)?;
        Ok(done)
    };
    library.ensure_replaceable(path)?;
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return written_to(
            &std::fs::File::options()
                .write(true)
                .open(path)
                .with_context(cannot_write)?,
        );
    }
    if old.is_some() && existing == Existing::Refuse {
        bail!("{} exists; --force overwrites it", path.display());
    }
    let target = dunce::canonicalize(path)
        .or_else(|_| std::path::absolute(path))
        .with_context(cannot_write)?;
    let folder = target.parent().unwrap_or(&target);
    folder.metadata().with_context(cannot_write)?;
    let mut builder = tempfile::Builder::new();
    // As for any new file, the umask decides.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let partial = builder
        .prefix(".agentdbg-")
        .tempfile_in(folder)
        .map_err(|error| anyhow::anyhow!("{}: {}", cannot_write(), error.kind()))?;
    if let Some(old) = old {
        partial
            .as_file()
            .set_permissions(old.permissions())
            .with_context(cannot_write)?;
    }
    let done = written_to(partial.as_file())?;
    // Writing may have been what read the file.
    library.ensure_replaceable(path)?;
    partial.as_file().sync_all().with_context(cannot_write)?;
    match existing {
        Existing::Replace => partial.persist(&target),
        Existing::Refuse => partial.persist_noclobber(&target),
    }
    .with_context(cannot_write)?;
    Ok(done)
}
