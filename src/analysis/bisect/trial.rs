//! Running the user's command in the scratch copy.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::git::LOCATING_VARIABLES;

/// So much of the end of a command's output is kept.
const OUTPUT_BYTES: usize = 16 * 1024;
const LONGEST_NAP: Duration = Duration::from_millis(20);

/// The user stopped us.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub struct Runner {
    /// Holds the copy, and beside it the command's output.
    scratch: tempfile::TempDir,
    is_interrupted: Arc<AtomicBool>,
}

pub struct Ended {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub output: String,
    pub duration: Duration,
}

impl Runner {
    /// From now on Ctrl-C lets us clean up.
    pub fn new() -> Result<Self> {
        let is_interrupted = Arc::default();
        #[cfg(unix)]
        for signal in crate::platform::stop_signals() {
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        let scratch = tempfile::Builder::new()
            .prefix("agentdbg-bisect-")
            .tempdir();
        let runner = Self {
            scratch: scratch.context("cannot make a scratch folder")?,
            is_interrupted,
        };
        fs::create_dir(runner.copy())?;
        Ok(runner)
    }

    pub fn copy(&self) -> PathBuf {
        self.scratch.path().join("copy")
    }

    pub fn ensure_not_interrupted(&self) -> Result<()> {
        anyhow::ensure!(!self.is_interrupted.load(Ordering::Relaxed), Interrupted);
        Ok(())
    }

    pub fn run(&self, mut command: Command, timeout: Option<Duration>) -> Result<Ended> {
        let log = self.scratch.path().join("output");
        let out = File::create(&log)?;
        command
            .stdin(Stdio::null())
            .stdout(out.try_clone()?)
            .stderr(out);
        // A git command in it must not find the user's repository.
        command.env("GIT_CEILING_DIRECTORIES", self.scratch.path());
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let started = Instant::now();
        let mut child = (command.spawn())
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break Some(status);
            }
            if self.ensure_not_interrupted().is_err()
                || timeout.is_some_and(|it| started.elapsed() > it)
            {
                end(&mut child)?;
                break None;
            }
            std::thread::sleep(LONGEST_NAP.min(started.elapsed() / 4));
        };
        self.ensure_not_interrupted()?;
        let (duration, output) = (started.elapsed(), fs::read(log)?);
        let output = String::from_utf8_lossy(&output[output.len().saturating_sub(OUTPUT_BYTES)..]);
        Ok(Ended {
            status,
            output: output.into_owned(),
            duration,
        })
    }
}

/// With all that it started.
fn end(child: &mut Child) -> Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        // It may have ended this moment.
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    child.kill()?;
    child.wait()?;
    Ok(())
}
