//! A scratch machine to run the binary on.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_agentdbg");

/// All but the first are what Windows needs to start programs, open sockets and make temporary files.
const INHERITED: [&str; 5] = ["PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "TEMP"];
const WINDOWS_DATA: &str = "AppData/Roaming";

/// The path of a file in the repository.
pub fn repository_file(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The path of a file under `tests/data`.
pub fn sample(name: &str) -> String {
    repository_file(&format!("tests/data/{name}"))
}

/// One JSON value a line.
pub fn json_lines<'a>(records: impl IntoIterator<Item = &'a Value>) -> String {
    records
        .into_iter()
        .map(|record| format!("{record}\n"))
        .collect()
}

pub fn good_run() -> String {
    repository_file("examples/good-run.jsonl")
}

pub fn bad_run() -> String {
    repository_file("examples/bad-run.jsonl")
}

/// One key of each row.
pub fn column(rows: &Value, key: &str) -> Vec<Value> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

/// Waits for what another process is about to do. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(mut is_done: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !is_done() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// A process that is killed when the test ends, however it does.
pub struct Running(pub std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Property tests run the same few cases every time.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A folder that is home, working folder and store, with nothing of the real environment but [`INHERITED`].
pub struct Machine(TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Stdout exactly.
    pub bytes: Vec<u8>,
}

impl Machine {
    pub fn new() -> Self {
        // The program reports real paths, and on macOS the temporary folder lies behind a link.
        let folder = dunce::canonicalize(std::env::temp_dir()).unwrap();
        Self(tempfile::tempdir_in(folder).unwrap())
    }

    pub fn home(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home().join(name)
    }

    pub fn store(&self) -> PathBuf {
        self.path("store.db")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(self.path(name));
        file.unwrap().write_all(content.as_ref()).unwrap();
    }

    /// Any program, in this machine's environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(
                INHERITED
                    .iter()
                    .filter_map(|name| Some((name, std::env::var_os(name)?))),
            )
            .env("HOME", self.home())
            .env("USERPROFILE", self.home())
            .env("APPDATA", self.path(WINDOWS_DATA))
            .env("TZ", "UTC")
            .env("AGENTDBG_STORE", self.store())
            .current_dir(self.home())
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    /// Starts a command with pipes for its input and output.
    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut command = self.command(arguments);
        Running(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// The user's own config file.
    #[cfg(unix)]
    pub fn configure(&self, toml: &str) {
        let folder = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else if cfg!(windows) {
            WINDOWS_DATA
        } else {
            ".config"
        };
        self.write(&format!("{folder}/agentdbg/config.toml"), toml);
    }

    /// The counts of `stats`.
    pub fn totals(&self) -> Value {
        let stats = self.json(&["stats"]);
        [
            "runs",
            "prompts",
            "modelCalls",
            "toolCalls",
            "failedToolCalls",
            "tokens",
        ]
        .map(|key| stats[key].clone())
        .into()
    }

    /// A line of `sh`, in which `agentdbg` is the binary under test.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Output {
        let path = format!(
            "{}:{}",
            Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        self.program("sh")
            .args(["-c", script])
            .env("PATH", path)
            .output()
            .unwrap()
            .into()
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: &[&str]) -> Output {
        let mut command = self.command(arguments);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Stdout of a command that must exit with 0.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).expect_code(0).stdout
    }

    /// The document that a command prints with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat())
            .expect_code(0)
            .json()
    }

    /// Stderr of a command that must exit with 2 and print no data.
    #[track_caller]
    pub fn error(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).expect_code(2);
        assert_eq!(output.stdout, "");
        output.stderr
    }

    /// Loads a file of one run, and returns the run's id.
    #[track_caller]
    pub fn load(&self, path: &str) -> String {
        self.json(&["load", path])["runs"][0]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

impl Output {
    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            bytes: output.stdout,
        }
    }
}

/// Under `nohup`, what a test starts would ignore SIGHUP too. A signal that is caught is not passed down.
#[cfg(unix)]
pub fn let_children_hear_hangups() {
    signal_hook::flag::register(libc::SIGHUP, std::sync::Arc::default()).unwrap();
}
