//! The SQLite store, and all SQL of our own.

mod attachments;
mod care;
mod checkpointer;
mod chunks;
mod journal;
mod lease;
mod packing;
pub mod rows;
mod runs;
mod schema;
mod sources;
mod writer;

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

pub use attachments::{Attachment, AttachmentKind};
pub use chunks::{Chunk, ChunkIndex, DamagedChunk, Tail};
pub use journal::{CATALOG, Document, JournalInfo, Op, Revision};
pub use packing::{Hash, Packed, compress, pack, pack_stream, unpack};
pub use runs::{RunRow, SummaryRow};
pub use sources::{FileStamp, KnownFile, Sighting, Source};
pub use writer::Writer;

use crate::sqlite::{self, InUse};

/// Writers queue on a lock of their own, so this wait only covers a checkpoint or a recovery.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// A handle on one connection. Clones share it, and may be used from several threads.
#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    file: Option<Arc<(Box<Path>, InUse)>>,
    /// It is a private copy of the read-only store at `path`.
    is_stand_in: bool,
    /// Whether to stop waiting for another writer.
    gives_up: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Store {
    /// Opens the store at `path`, making it if there is none.
    pub fn create(path: &Path) -> Result<Self> {
        if !path.exists() {
            create_private(path)
                .with_context(|| format!("cannot create the store {}", path.display()))?;
        }
        Self::connect(path)
    }

    /// Opens the store at `path`. If there is none, the result is empty and nothing is created.
    pub fn open(path: &Path) -> Result<Self> {
        if path.exists() {
            Self::connect(path)
        } else {
            Self::temporary()
        }
    }

    /// A store that lasts as long as its handles, for files that are read without being kept.
    pub fn temporary() -> Result<Self> {
        let store = Self::over(Connection::open_in_memory()?, None)?;
        schema::prepare(&store)?;
        Ok(store)
    }

    /// Whether a database is a store, of any format.
    pub fn recognises(db: &Connection) -> Result<bool> {
        schema::is_ours(db)
    }

    /// Someone else's store, which is not migrated. Only its runs' records and its journals may be read:
    /// those tables are alike in every format so far.
    pub fn of_another(db: Connection) -> Result<Self> {
        let store = Self::over(db, None)?;
        schema::ensure_readable(&store)?;
        Ok(store)
    }

    fn connect(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let mut store = Self::over(Connection::open_with_flags(path, flags)?, Some(path))?;
            if schema::needs_a_writable_folder(&store) {
                store = Self::over(sqlite::open_read_only(path)?.0, Some(path))?;
            }
            if !schema::is_current(&store)? {
                store = store.upgradable()?;
            }
            schema::prepare(&store)?;
            Ok(store)
        };
        open().map_err(|error| {
            // Even a reader makes a small file beside it.
            let guess = Self::may_lack_room(&error).then_some(", whose disk may be full");
            let (path, guess) = (path.display(), guess.unwrap_or_default());
            error.context(format!("cannot open the store {path}{guess}"))
        })
    }

    fn over(connection: Connection, path: Option<&Path>) -> Result<Self> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        let mark = |path: &Path| InUse::mark(path, true).map(|it| Arc::new((path.into(), it)));
        Ok(Self {
            connection: Arc::new(Mutex::new(connection)),
            file: path.map(mark).transpose()?,
            is_stand_in: false,
            gives_up: None,
        })
    }

    /// `None` for a temporary store.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().map(|(path, _)| &**path)
    }

    pub fn is_read_only(&self) -> bool {
        self.is_stand_in
            || self
                .connection()
                .is_readonly(rusqlite::MAIN_DB)
                .unwrap_or(true)
    }

    /// The store itself, or if it is read-only a copy that stands in for it and takes only upgrades.
    pub fn upgradable(self) -> Result<Self> {
        if self.is_stand_in || !self.is_read_only() {
            return Ok(self);
        }
        // An empty name makes a private file that SQLite deletes, so the copy need not fit in memory.
        let mut copy = Connection::open("")?;
        rusqlite::backup::Backup::new(&self.connection(), &mut copy)?.step(-1)?;
        Ok(Self {
            is_stand_in: true,
            ..Self::over(copy, self.path())?
        })
    }

    /// Runs some reads on one state of the store, which is also faster than locking it for each.
    /// No clone of this handle may write meanwhile.
    pub fn read_together<T>(&self, reads: impl FnOnce() -> Result<T>) -> Result<T> {
        self.connection().execute_batch("SAVEPOINT reading")?;
        let read = reads();
        let released = self.connection().execute_batch("RELEASE reading");
        read.and_then(|read| Ok(released.map(|()| read)?))
    }

    /// Changes whenever another connection has committed.
    pub fn data_version(&self) -> Result<i64> {
        Ok(self
            .connection()
            .pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    pub fn size(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.row(sql, [], |row| row.get(0))?.unwrap_or(0))
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.row("SELECT value FROM setting WHERE name = ?", [name], |row| {
            row.get(0)
        })
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .connection()
            .prepare_cached(sql)?
            .query_row(params, read)
            .optional()?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let connection = self.connection();
        let mut statement = connection.prepare_cached(sql)?;
        let rows = statement.query_map(params, read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}

/// Traces are private, so the file and any folder made for it are the owner's alone.
fn create_private(path: &Path) -> std::io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    if let Some(parent) = path.parent() {
        folder.recursive(true).create(parent)?;
    }
    open_private(path).map(drop)
}

fn open_private(path: &Path) -> std::io::Result<fs::File> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}
