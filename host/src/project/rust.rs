//! Rust: cargo builds a core module, in which the SDK has embedded the WIT of what the plugin exports.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;

use super::toolchain::{failed, run};
use super::{Language, Project, cannot, read};
use crate::error::{Error, Result};

pub const RUST: Language = Language { name: "rust", markers: &["Cargo.toml"], generate: |_| Ok(()), compile };

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL: &str = "install Rust with `curl https://sh.rustup.rs | sh -s -- --target wasm32-unknown-unknown`";

/// The message in which cargo says what it made.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

fn compile(project: &Project) -> Result<Vec<u8>> {
    let mut cargo = project.tool("cargo", INSTALL)?;
    let libraries = run(project.tool("rustc", INSTALL)?.args(["--print", "target-libdir", "--target", TARGET]))?;
    if !Path::new(String::from_utf8_lossy(&libraries).trim()).is_dir() {
        return Err(Error::setup(format!("this Rust cannot build for `{TARGET}`"))
            .help(format!("run `rustup target add {TARGET}`")));
    }
    cargo.args(["build", "--release", "--lib", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    // Text is then scanned 16 bytes at a time.
    cargo.arg(format!("--config=target.{TARGET}.rustflags=['-Ctarget-feature=+simd128']"));
    let output = cargo.stderr(Stdio::inherit()).output().map_err(cannot("run", "cargo".as_ref()))?;
    if !output.status.success() {
        return Err(failed(&cargo));
    }
    let artifacts = output.stdout.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Artifact>);
    let own = artifacts.filter(|artifact| artifact.manifest_path.parent() == Some(&project.root));
    let module = own.flat_map(|artifact| artifact.filenames).find(|file| file.extension() == Some("wasm".as_ref()));
    read(&module.ok_or_else(|| {
        Error::setup("cargo made no .wasm file").help("put `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml")
    })?)
}
