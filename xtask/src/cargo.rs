//! Calls to cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testbed::{Scratch, repo_root, tools};

/// The one way to select the host for a dev build. Any other set of packages, targets or features gives its
/// dependencies other features, and builds wasmtime again.
pub const HOST: &str = "-p lontra --all-targets -F failpoints";

/// Cargo in the repository's root, with arguments separated by spaces.
pub fn cargo(args: &str) -> Command {
    let mut cargo = tools::cargo();
    cargo.current_dir(repo_root()).args(args.split_whitespace());
    cargo
}

/// Runs a command with its output on the terminal.
pub fn show(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    let args: Vec<_> = command.get_args().map(|arg| arg.to_string_lossy()).collect();
    ensure!(status.success(), "`{} {}` ended with {status}", command.get_program().display(), args.join(" "));
    Ok(())
}

pub fn target_dir() -> Result<PathBuf> {
    let metadata = testbed::run(&mut cargo("metadata --no-deps --format-version 1"))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    Ok(metadata["target_directory"].as_str().context("cargo names no target directory")?.into())
}

/// A private copy of the `lontra` binary, which a build made meanwhile cannot replace.
pub struct Host(Scratch);

impl Host {
    pub fn dev() -> Result<Self> {
        Self::build(&format!("build {HOST}"), "debug")
    }

    pub fn release() -> Result<Self> {
        Self::build("build --release -p lontra", "release")
    }

    fn build(args: &str, profile: &str) -> Result<Self> {
        show(&mut cargo(args))?;
        Self::copy_of(&target_dir()?.join(profile).join("lontra"))
    }

    pub fn copy_of(binary: &Path) -> Result<Self> {
        let host = Self(Scratch::new()?);
        fs::copy(binary, host.binary()).with_context(|| format!("cannot copy {}", binary.display()))?;
        Ok(host)
    }

    pub fn binary(&self) -> PathBuf {
        self.0.path().join("lontra")
    }
}
