//! A folder in `examples/`, run as it is on the shared servers.
//!
//! Its config reads `${SOURCE_URL}` and `${TARGET_URL}`. Its pipeline and databases need names that no other has.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use testbed::{Daemon, Finished, Lontra, Server, repo_root};

use super::{CATCH_UP, servers};

pub struct Example {
    pub source: Arc<Server>,
    pub target: Arc<Server>,
    /// Its folder holds a copy of the example.
    pub lontra: Lontra,
    source_url: String,
    target_url: String,
}

impl Example {
    /// `reads` and `writes` name the databases that the accounts get, with `_` for any character.
    pub fn open(name: &str, reads: &str, writes: &str) -> Result<Self> {
        Self::between(servers::source(), servers::target(), name, reads, writes)
    }

    pub fn between(source: Arc<Server>, target: Arc<Server>, name: &str, reads: &str, writes: &str) -> Result<Self> {
        let lontra = Lontra::new(std::env::var_os("LONTRA_BIN").context("LONTRA_BIN is not set")?)?;
        let folder = repo_root().join("examples").join(name).join(".");
        ensure!(Command::new("cp").arg("-R").arg(folder).arg(lontra.folder()).status()?.success(), "no example {name}");
        let (source_url, target_url) = (source.reader(reads)?.url(), target.writer(writes)?.url());
        Ok(Self { source, target, lontra, source_url, target_url })
    }

    /// Feeds one of its SQL files to the source.
    pub fn on_source(&self, file: &str) -> Result<()> {
        self.source.script("mysql", &self.read(file)?)
    }

    pub fn on_target(&self, file: &str) -> Result<()> {
        self.target.script("mysql", &self.read(file)?)
    }

    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.lontra.folder().join(file)).with_context(|| format!("the example has no {file}"))
    }

    pub fn spawn(&self, args: &[&str]) -> Result<Daemon> {
        self.lontra.spawn_with(args, &[("SOURCE_URL", &self.source_url), ("TARGET_URL", &self.target_url)])
    }

    /// Applies the backlog. The first call stores the first checkpoint.
    pub fn catch_up(&self) -> Result<Finished> {
        self.spawn(CATCH_UP)?.wait()?.success()
    }
}
