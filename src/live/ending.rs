//! The end of a command that holds live input: it stores what it has, but never waits for ever to do so.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::store::Store;
use crate::text::shell_quote;

/// How long an ending command waits for another writer, which may be suspended.
const PATIENCE: Duration = Duration::from_secs(3);
/// Ctrl-C also reaches whoever writes to our pipe, who gets this long for their last words.
const GRACE: Duration = Duration::from_millis(250);

/// Since when the command has been ending, and the signal that asked it to.
#[derive(Clone, Default)]
pub struct Ending(Arc<OnceLock<(Instant, Option<i32>)>>);

impl Ending {
    /// One that Ctrl-C, SIGTERM or SIGHUP begins.
    pub fn on_signal() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let interrupted = {
            let _inside = runtime.enter();
            interruption()?
        };
        let ending = Self::default();
        let Self(state) = ending.clone();
        std::thread::spawn(move || {
            let signal = runtime.block_on(interrupted);
            state.get_or_init(|| (Instant::now(), Some(signal)));
        });
        Ok(ending)
    }

    pub fn begin(&self) {
        self.0.get_or_init(|| (Instant::now(), None));
    }

    pub fn has_begun(&self) -> bool {
        self.0.get().is_some()
    }

    fn has_lasted(&self, time: Duration) -> bool {
        self.0
            .get()
            .is_some_and(|(since, _)| since.elapsed() >= time)
    }

    /// A handle on the store that stops waiting for other writers soon after the end begins.
    pub fn limit(&self, store: Store) -> Store {
        let ending = self.clone();
        store.giving_up_when(move || ending.has_lasted(PATIENCE))
    }

    /// The stream, which now also ends with the command.
    pub fn input(&self, mut stream: impl Read + Send + 'static) -> impl Read + Send + 'static {
        let (sender, blocks) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            loop {
                let block = stream
                    .read(&mut buffer)
                    .map(|count| buffer[..count].to_vec());
                if block.as_ref().is_ok_and(Vec::is_empty) || sender.send(block).is_err() {
                    return;
                }
            }
        });
        Input {
            ending: self.clone(),
            blocks,
            block: Cursor::default(),
        }
    }

    /// Dies by the signal that began the end, if one did, as whoever sent it expects.
    pub fn honour_signal(&self) {
        #[cfg(unix)]
        if let Some(&(_, Some(signal))) = self.0.get() {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

struct Input {
    ending: Ending,
    blocks: Receiver<io::Result<Vec<u8>>>,
    block: Cursor<Vec<u8>>,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.block.read(buffer)?;
            if count > 0 || self.ending.has_lasted(PATIENCE) {
                return Ok(count);
            }
            match self.blocks.recv_timeout(GRACE / 2) {
                Ok(block) => self.block = Cursor::new(block?),
                Err(RecvTimeoutError::Timeout) if !self.ending.has_lasted(GRACE) => {}
                Err(_) => return Ok(0),
            }
        }
    }
}

/// Writes logs that could not be stored to private files, and adds to the error how to load those.
pub fn set_aside(
    error: &anyhow::Error,
    logs: impl IntoIterator<Item = impl Read>,
) -> anyhow::Error {
    let save = |mut log| -> io::Result<PathBuf> {
        let folder = crate::platform::data_folder()
            .unwrap_or_else(std::env::temp_dir)
            .join("agentdbg")
            .join("unstored");
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new()
            .prefix("run-")
            .suffix(".jsonl")
            .tempfile_in(folder)?;
        io::copy(&mut log, &mut file)?;
        Ok(file.keep()?.1)
    };
    let quoted = |path: PathBuf| format!(" {}", shell_quote(&path.to_string_lossy()));
    match io::Result::<String>::from_iter(logs.into_iter().map(|log| save(log).map(quoted))) {
        Ok(paths) => anyhow!("{error:#}; nothing is lost if you later run: agentdbg load{paths}"),
        Err(cause) => anyhow!("{error:#}; nor could it be kept in a file: {cause}"),
    }
}

/// Resolves to the number of the first signal that asks us to stop. It must be made inside a runtime.
#[cfg(unix)]
pub fn interruption() -> Result<impl Future<Output = i32> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let streams = crate::platform::stop_signals()
        .map(|number| Ok((number, signal(SignalKind::from_raw(number))?)));
    let mut streams = io::Result::<Vec<_>>::from_iter(streams)?;
    Ok(std::future::poll_fn(move |context| {
        let mut streams = streams.iter_mut();
        let caught = streams
            .find_map(|(number, stream)| stream.poll_recv(context).is_ready().then_some(*number));
        caught.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    }))
}

#[cfg(not(unix))]
pub fn interruption() -> Result<impl Future<Output = i32> + Send> {
    Ok(async { tokio::signal::ctrl_c().await.map_or(0, |()| 2) })
}
