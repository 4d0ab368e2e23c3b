//! The recorded program, run so that whoever started us cannot tell that we stand between.

use std::ffi::OsString;
use std::process::{Child, Command, ExitStatus};

use anyhow::{Context, Result};

pub(super) struct Supervised {
    pub child: Child,
    #[cfg(unix)]
    signals: signal_hook::iterator::SignalsInfo<signal_hook::iterator::exfiltrator::WithOrigin>,
}

impl Supervised {
    pub fn start(words: &[OsString], prepare: impl FnOnce(&mut Command)) -> Result<Self> {
        let (program, arguments) = words
            .split_first()
            .context("name the program to record after --")?;
        let mut command = crate::platform::program(program);
        prepare(command.args(arguments));
        #[cfg(unix)]
        let signals = {
            use signal_hook::consts::{SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2};
            let others = [SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2];
            signal_hook::iterator::SignalsInfo::new(crate::platform::stop_signals().chain(others))?
        };
        let child = command
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Self {
            child,
            #[cfg(unix)]
            signals,
        })
    }

    /// Passes signals on until the program ends.
    #[cfg(unix)]
    pub fn wait(mut self) -> Result<ExitStatus> {
        use rustix::process::{Pid, Signal, kill_process};
        use signal_hook::consts::{SIGCHLD, SIGINT, SIGQUIT};
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            for caught in self.signals.wait() {
                // A terminal sends its keys' signals to the program too, and a second Ctrl-C means more than one.
                let is_from_terminal =
                    caught.process.is_none() && matches!(caught.signal, SIGINT | SIGQUIT);
                if let Some(signal) = Signal::from_named_raw(caught.signal)
                    .filter(|_| caught.signal != SIGCHLD && !is_from_terminal)
                {
                    // It may have ended this moment.
                    let _ = kill_process(Pid::from_child(&self.child), signal);
                }
            }
        }
    }

    #[cfg(not(unix))]
    pub fn wait(mut self) -> Result<ExitStatus> {
        Ok(self.child.wait()?)
    }
}

/// Dies by the signal that ended the program, if one did; else returns its exit code.
pub fn end_as(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(u8::MAX)
}
