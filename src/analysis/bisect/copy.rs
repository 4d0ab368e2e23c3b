//! The scratch copy in which each step is tried.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::trial::{Ended, Runner};
use super::{Status, Verdict};
use crate::analysis::checkout::{Mirror, Snapshots};
use crate::analysis::workspace::{Point, inside};
use crate::model::path;
use crate::platform;

/// `git bisect run`'s code for a step that cannot be tested.
const SKIP: i32 = 125;

/// How to try a step.
pub struct Test<'a> {
    pub command: &'a [OsString],
    /// A line for the shell, run once before the first.
    pub setup: Option<&'a str>,
    pub links: &'a [PathBuf],
    pub timeout: Option<Duration>,
    /// Steps with unknown files are tried too.
    pub is_partial: bool,
}

pub struct Copy<'a> {
    snapshots: &'a Snapshots<'a>,
    test: &'a Test<'a>,
    mirror: Mirror<'a>,
    /// Where the commands run.
    folder: PathBuf,
    is_set_up: bool,
    pub runner: Runner,
}

impl<'a> Copy<'a> {
    pub fn new(snapshots: &'a Snapshots<'a>, test: &'a Test<'a>) -> Result<Self> {
        let (workspace, runner) = (snapshots.workspace, Runner::new()?);
        let here = dunce::canonicalize(std::env::current_dir()?)?;
        let top = workspace.repo().map_or(here.as_path(), |repo| repo.top());
        let from_top = |place: &Path| {
            Some(
                place
                    .strip_prefix(top)
                    .ok()?
                    .to_str()?
                    .replace(std::path::MAIN_SEPARATOR, "/"),
            )
        };
        let folder = from_top(&here).unwrap_or_else(|| workspace.folder().to_owned());
        let mut mirror = Mirror::new(&runner.copy(), workspace.repo());
        for link in test.links {
            let written = from_top(&top.join(&folder).join(link));
            let path = written.and_then(|path| inside(&path::resolve(None, &path)));
            let path = path.with_context(|| {
                format!("--link {} is not within {}", link.display(), top.display())
            })?;
            let target = top.join(&path);
            anyhow::ensure!(target.exists(), "there is no {} to link", target.display());
            mirror.link(&path, &target)?;
        }
        Ok(Self {
            snapshots,
            test,
            mirror,
            folder: runner.copy().join(folder),
            is_set_up: false,
            runner,
        })
    }

    pub fn try_at(&mut self, point: Point) -> Result<Verdict> {
        let mut snapshot = self.snapshots.at(point, self.test.is_partial)?;
        let mut verdict = Verdict {
            unknown: snapshot.unknown.keys().cloned().collect(),
            ..Verdict::default()
        };
        if !verdict.unknown.is_empty() && !self.test.is_partial {
            return Ok(verdict);
        }
        self.mirror.hold(&mut snapshot)?;
        std::fs::create_dir_all(&self.folder)?;
        self.set_up()?;
        let Ended {
            status,
            output,
            duration,
        } = self.runner.run(self.command()?, self.test.timeout)?;
        verdict.exit_code = status.and_then(|status| status.code());
        verdict.status = match (status, verdict.exit_code) {
            (_, Some(0)) => Status::Good,
            (_, Some(SKIP)) => Status::Skipped,
            (None, _) | (_, Some(1..=127)) => Status::Bad,
            (Some(status), _) => bail!(
                "the command ended with {status}, which stops the search as it does `git bisect run`\n{output}"
            ),
        };
        (verdict.timed_out, verdict.output) = (status.is_none(), output);
        verdict.duration_ms = u64::try_from(duration.as_millis()).ok();
        Ok(verdict)
    }

    fn set_up(&mut self) -> Result<()> {
        let Some(line) = self
            .test
            .setup
            .filter(|_| !std::mem::replace(&mut self.is_set_up, true))
        else {
            return Ok(());
        };
        let mut command = platform::shell(line);
        command.current_dir(&self.folder);
        let Ended { status, output, .. } = self.runner.run(command, None)?;
        anyhow::ensure!(
            status.is_some_and(|it| it.success()),
            "--setup failed\n{}",
            output.trim_end()
        );
        Ok(())
    }

    /// A script is the copy's if that has it, and else the user's own.
    fn command(&self) -> Result<Command> {
        let (program, arguments) =
            (self.test.command.split_first()).context("name the command to run after --")?;
        let mut program = PathBuf::from(program);
        if program.components().count() > 1 {
            let own = self.folder.join(&program);
            program = if own.exists() {
                own
            } else {
                std::path::absolute(program)?
            };
        }
        let mut command = platform::program(program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("PWD", &self.folder);
        Ok(command)
    }
}
