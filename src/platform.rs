//! The user's folders and signals, and starting a program as the user's shell would.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

pub fn data_folder() -> Option<PathBuf> {
    app_data().or_else(dirs::data_dir)
}

pub fn config_folder() -> Option<PathBuf> {
    app_data().or_else(dirs::config_dir)
}

/// `dirs` asks Windows itself, which would leave no way to move the folder, as `HOME` does elsewhere.
fn app_data() -> Option<PathBuf> {
    let folder = std::env::var_os("APPDATA").map(PathBuf::from);
    folder.filter(|folder| cfg!(windows) && folder.is_absolute())
}

/// A program that the user named.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    program_on(name.as_ref(), std::env::var_os("PATH").as_deref())
}

/// As [`program`], for one that will be given this `PATH`.
#[cfg(not(windows))]
pub fn program_on(name: &OsStr, _: Option<&OsStr>) -> Command {
    Command::new(name)
}

/// `Command` tries only `.exe`, and npm installs the agents as `.cmd` files.
#[cfg(windows)]
pub fn program_on(name: &OsStr, path: Option<&OsStr>) -> Command {
    Command::new(which::which_in(name, path, ".").unwrap_or_else(|_| name.into()))
}

#[cfg(not(windows))]
pub fn shell(line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]);
    shell
}

/// cmd does not undo the quoting that `Command` gives an argument. With `/s` it drops one pair of quotes.
#[cfg(windows)]
pub fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new("cmd");
    shell
        .args(["/d", "/s", "/c"])
        .raw_arg(format!("\"{line}\""));
    shell
}

/// The signals that ask us to stop. Catching SIGHUP under `nohup` would undo that.
#[cfg(unix)]
pub fn stop_signals() -> impl Iterator<Item = i32> {
    let hangup = (!is_under_nohup()).then_some(libc::SIGHUP);
    [libc::SIGINT, libc::SIGTERM].into_iter().chain(hangup)
}

/// No safe interface tells whether a signal is ignored.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_under_nohup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
