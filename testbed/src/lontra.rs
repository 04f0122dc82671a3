//! The `lontra` binary, run from a folder of its own.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use crate::process::{Process, Scratch, Signal};
use crate::{PATIENCE, wait_until, wait_within};

pub struct Lontra {
    binary: PathBuf,
    folder: Scratch,
}

impl Lontra {
    pub fn new(binary: impl Into<PathBuf>) -> Result<Self> {
        Ok(Self { binary: binary.into(), folder: Scratch::new()? })
    }

    /// The working folder of every command.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes `lontra.toml`.
    pub fn configure(&self, config: &str) -> Result<()> {
        Ok(fs::write(self.folder().join("lontra.toml"), config)?)
    }

    pub fn spawn(&self, args: &[&str]) -> Result<Daemon> {
        self.spawn_with(args, &[])
    }

    pub fn spawn_with(&self, args: &[&str], environment: &[(&str, &str)]) -> Result<Daemon> {
        let (stdout, stderr) = (NamedTempFile::new_in(self.folder())?, NamedTempFile::new_in(self.folder())?);
        let mut command = Command::new(&self.binary);
        command.args(args).current_dir(self.folder()).env("NO_COLOR", "1").envs(environment.iter().copied());
        let process = Process::spawn(command.stdout(stdout.reopen()?).stderr(stderr.reopen()?))?;
        Ok(Daemon { process, stdout, stderr })
    }

    /// Runs a command to its end, whatever its exit status.
    pub fn run(&self, args: &[&str]) -> Result<Finished> {
        self.spawn(args)?.wait()
    }

    /// What `lontra status --json` says of the one pipeline.
    pub fn status(&self) -> Result<serde_json::Value> {
        let report = self.run(&["status", "--json"])?;
        let pipelines: Vec<_> = serde_json::from_str(&report.stdout).with_context(|| format!("status {report}"))?;
        pipelines.into_iter().next().context("status lists no pipeline")
    }
}

/// A running `lontra` command. Dropping it is `kill -9`.
pub struct Daemon {
    process: Process,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Daemon {
    pub fn log(&self) -> String {
        read(&self.stderr)
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    pub fn resident_memory(&self) -> Result<u64> {
        self.process.resident_memory()
    }

    pub fn is_running(&mut self) -> Result<bool> {
        Ok(self.process.exit()?.is_none())
    }

    pub fn wait_for_log(&mut self, text: &str) -> Result<()> {
        let waited = wait_until(&format!("the daemon logs `{text}`"), || match self.is_running()? {
            _ if self.log().contains(text) => Ok(true),
            true => Ok(false),
            false => bail!("the daemon ended without logging `{text}`"),
        });
        waited.with_context(|| format!("the daemon's log:\n{}", self.log()))
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(self) -> Result<Finished> {
        self.signal(Signal::Terminate);
        self.wait()
    }

    pub fn wait(self) -> Result<Finished> {
        self.wait_within(PATIENCE)
    }

    pub fn wait_within(mut self, limit: Duration) -> Result<Finished> {
        let exit = wait_within(limit, "lontra exits", || self.process.exit());
        let exit = exit.with_context(|| format!("the daemon's log:\n{}", self.log()))?;
        let (stdout, log) = (read(&self.stdout), self.log());
        Ok(Finished { status: exit.status, stdout, log, cpu: exit.cpu, peak_memory: exit.peak_memory })
    }
}

fn read(file: &NamedTempFile) -> String {
    match fs::read(file.path()) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => format!("cannot read {}: {error}", file.path().display()),
    }
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    /// Standard error.
    pub log: String,
    pub cpu: Duration,
    /// Resident bytes. Never too low, but Linux reports no less than this process held when it started the child.
    pub peak_memory: u64,
}

impl Finished {
    pub fn success(self) -> Result<Self> {
        self.exit_code(0)
    }

    pub fn exit_code(self, expected: i32) -> Result<Self> {
        ensure!(self.status.code() == Some(expected), "expected exit status {expected}, but lontra {self}");
        Ok(self)
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ended with {}\n{}{}", self.status, self.stdout, self.log)
    }
}
