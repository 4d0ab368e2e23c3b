//! Moving the log into the file while a long load goes on, so that no worker waits for the disk.

use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use rusqlite::{Connection, OpenFlags};

pub struct Checkpointer(Option<(SyncSender<()>, JoinHandle<()>)>);

impl Checkpointer {
    /// A failure costs nothing: the writer's own checkpoints do whatever is left undone.
    pub fn start(path: &Path) -> Self {
        let (wake, woken) = mpsc::sync_channel(1);
        let path = path.to_owned();
        let work = move || {
            if let Ok(connection) =
                Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
            {
                for () in woken {
                    if let Err(error) = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)") {
                        log::debug!("a checkpoint was left to the writer: {error}");
                    }
                }
            }
        };
        Self(
            thread::Builder::new()
                .spawn(work)
                .ok()
                .map(|thread| (wake, thread)),
        )
    }

    pub fn wake(&self) {
        if let Some((wake, _)) = &self.0 {
            let _ = wake.try_send(());
        }
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        if let Some((wake, thread)) = self.0.take() {
            drop(wake);
            let _ = thread.join();
        }
    }
}
