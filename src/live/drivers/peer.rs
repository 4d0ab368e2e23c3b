//! An agent's process, spoken to in JSON, a message a line.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::{Cancel, Driver, Source};
use crate::live::POLL;
use crate::live::record::{self, acp};
use crate::model::Time;

/// For any answer but that to a prompt.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long an agent gets to save its session and leave once its input is closed.
const FAREWELL: Duration = Duration::from_secs(5);
const METHOD_NOT_FOUND: i64 = -32601;

/// The answer to an agent's request, given whether permissions are allowed; `None` for a method we lack.
type Answer = fn(&str, &Value, bool) -> Option<Value>;

pub struct Peer {
    child: Child,
    lines: Receiver<Vec<u8>>,
    stderr: std::fs::File,
    driver: Driver,
    answer: Answer,
    pub allows: bool,
    last_id: u64,
    log: Vec<u8>,
    /// The command itself has been sent.
    pub may_have_acted: bool,
}

/// An error that the agent answered with.
#[derive(Debug)]
pub struct Refusal {
    method: String,
    error: Value,
}

impl Refusal {
    pub fn is_unknown_method(&self) -> bool {
        self.error["code"] == METHOD_NOT_FOUND
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the agent refused {}: {}",
            self.method,
            self.error["message"].as_str().unwrap_or("no reason given")
        )?;
        self.error
            .get("data")
            .map_or(Ok(()), |data| write!(f, " ({data})"))
    }
}

impl std::error::Error for Refusal {}

impl Peer {
    pub fn start(
        source: &Source,
        more_arguments: &[String],
        cwd: Option<&Path>,
        answer: Answer,
    ) -> Result<Self> {
        let (program, arguments) = source
            .command
            .split_first()
            .with_context(|| format!("the source {} has no `command`", source.name))?;
        let mut path =
            (source.env.get("PATH").map(Into::into)).or_else(|| std::env::var_os("PATH"));
        if let Some(cwd) = cwd {
            ensure!(
                cwd.is_dir(),
                "the run's folder {} does not exist here",
                cwd.display()
            );
            // The folder comes from a trace, so no program may be looked up in it.
            path = Some(std::env::join_paths(
                std::env::split_paths(&path.unwrap_or_else(|| "/usr/bin:/bin".into()))
                    .filter(|folder| folder.is_absolute()),
            )?);
        }
        let mut command = crate::platform::program_on(program.as_ref(), path.as_deref());
        command
            .args(arguments)
            .args(more_arguments)
            .envs(&source.env)
            .envs(path.map(|path| ("PATH", path)));
        if let Some(cwd) = cwd {
            command.current_dir(cwd);
            // Or cmd would look there for the `node` that a .cmd file starts.
            #[cfg(windows)]
            command.env("NoDefaultCurrentDirectoryInExePath", "1");
        }
        let stderr = tempfile::tempfile()?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?);
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot start {program}"))?;
        let (stdout, (sender, lines)) = (
            child.stdout.take().context("the agent has no output")?,
            mpsc::channel(),
        );
        std::thread::spawn(move || {
            BufReader::new(stdout)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            child,
            lines,
            stderr,
            driver: source.driver,
            answer,
            allows: source.allow_permissions,
            last_id: 0,
            log: Vec::new(),
            may_have_acted: false,
        })
    }

    fn note(&mut self, direction: &str, json: &str) {
        match self.driver {
            Driver::ClaudeCode if direction == acp::TO_AGENT => {}
            Driver::ClaudeCode => self.log.extend([json.as_bytes(), b"\n"].concat()),
            _ => self.log.extend(record::envelope(
                &json!({ "ts": Time::now(), "dir": direction }),
                Some(("msg", json)),
            )),
        }
    }

    pub fn send(&mut self, mut message: Value) -> Result<()> {
        if self.driver == Driver::Acp {
            message["jsonrpc"] = "2.0".into();
        }
        let json = message.to_string();
        self.note(acp::TO_AGENT, &json);
        let stdin = self
            .child
            .stdin
            .as_mut()
            .context("the agent's input is closed")?;
        stdin
            .write_all(format!("{json}\n").as_bytes())
            .map_err(|_| self.departure())
    }

    /// Sends a request, and returns its id.
    pub fn request(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }))?;
        Ok(self.last_id)
    }

    /// The next message, if one comes soon. The agent's own requests are answered here.
    pub fn next(&mut self) -> Result<Option<Value>> {
        let line = match self.lines.recv_timeout(POLL) {
            Ok(line) => line,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(self.departure()),
        };
        let Ok(message @ Value::Object(_)) = serde_json::from_slice(&line) else {
            return Ok(None);
        };
        self.note(acp::TO_CLIENT, &String::from_utf8_lossy(line.trim_ascii()));
        if let Some(answer) = super::claude::permission_answer(&message, self.allows) {
            return self.send(answer).map(|()| None);
        }
        let Some((id, method)) = message.get("id").zip(message["method"].as_str()) else {
            return Ok(Some(message));
        };
        let reply = match (self.answer)(method, &message["params"], self.allows) {
            Some(result) => json!({ "id": id, "result": result }),
            None => {
                json!({ "id": id, "error": { "code": METHOD_NOT_FOUND, "message": "agentdbg does not offer this" } })
            }
        };
        self.send(reply).map(|()| None)
    }

    /// A request's result. `notified` is given each notification on the way.
    pub fn call_with(
        &mut self,
        method: &str,
        params: Value,
        mut notified: impl FnMut(&Value),
    ) -> Result<Value> {
        let id = self.request(method, params)?;
        let mut heard_at = Instant::now();
        while heard_at.elapsed() < PATIENCE {
            let Some(message) = self.next()? else {
                continue;
            };
            match result_of(id, method, &message) {
                Some(result) => return result,
                None => notified(&message),
            }
            heard_at = Instant::now();
        }
        bail!(
            "the agent did not answer {method} within {} s",
            PATIENCE.as_secs()
        )
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.call_with(method, params, |_| {})
    }

    /// Waits, however long a turn takes, until `read` makes an outcome of a message. A cancel sends `stop`.
    pub fn await_turn<T>(
        &mut self,
        cancel: Cancel<'_>,
        stop: Value,
        mut read: impl FnMut(&Value, bool) -> Option<Result<T>>,
    ) -> Result<T> {
        let mut stop = Some(stop);
        loop {
            if let Some(stop) = stop.take_if(|_| cancel()) {
                self.allows = false;
                self.send(stop)?;
            }
            if let Some(outcome) = self
                .next()?
                .and_then(|message| read(&message, stop.is_none()))
            {
                return outcome;
            }
        }
    }

    fn departure(&mut self) -> anyhow::Error {
        let mut said = Vec::new();
        // Its last words are a courtesy; without them the error still stands.
        let _ = self
            .stderr
            .rewind()
            .and_then(|()| self.stderr.read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said);
        let last = said
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(|line| format!(": {}", crate::text::one_line(line, 300)));
        anyhow!(
            "the agent ended without an answer{}",
            last.unwrap_or_default()
        )
    }

    /// Ends the agent, and returns the log of all that was said.
    pub fn finish(mut self) -> Vec<u8> {
        std::mem::take(&mut self.log)
    }

    /// Forgets what was said, for a long exchange that needs no log.
    pub fn clear_log(&mut self) {
        self.log.clear();
    }
}

/// `None` unless the message is the response to this request.
pub fn result_of(id: u64, method: &str, message: &Value) -> Option<Result<Value>> {
    (message["id"] == id).then(
        || match message.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(Refusal {
                method: method.to_owned(),
                error: error.clone(),
            }
            .into()),
            None => Ok(message["result"].clone()),
        },
    )
}

impl Drop for Peer {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let closed = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && closed.elapsed() < FAREWELL {
            std::thread::sleep(POLL / 4);
        }
        // Either it has left by now, or there is nothing more to be done about it.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
