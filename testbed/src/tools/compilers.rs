//! What `lontra plugin build` needs for Go and for C. Each function gives a folder to put first on the `PATH`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::conda;
use crate::{cached, run};

const GO: &str = "go-nocgo=1.26.3";
const ZIG_VERSION: &str = "0.17.1";

/// Holds `go` and `gofmt`.
pub fn go() -> Result<PathBuf> {
    Ok(conda::install(&[GO])?.join("bin"))
}

/// Holds `zig`, as its makers publish it on PyPI.
pub fn zig() -> Result<PathBuf> {
    let packages = cached(&format!("tools/ziglang-{ZIG_VERSION}"), |folder| {
        let mut pip = Command::new("python3");
        run(pip.args(["-m", "pip", "install", "--target"]).arg(folder).arg(format!("ziglang=={ZIG_VERSION}"))).map(drop)
    })?;
    Ok(packages.join("ziglang"))
}
