//! Builds the standard plugins into `host/assets/`, which is committed so that `cargo install` needs no WASM toolchain.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use testbed::{cache_dir, repo_root, tools};

use crate::cargo::show;

const TARGET: &str = "wasm32-unknown-unknown";
const STANDARD: [&str; 1] = ["mask"];
const STAMP: &str = "host/assets/stamp";

pub fn build() -> Result<()> {
    let (root, built) = (repo_root(), compile()?);
    for folder in ["host/assets/plugins", "host/assets/wit"].map(|folder| root.join(folder)) {
        fs::create_dir_all(&folder)?;
        files_in(&folder)?.iter().try_for_each(fs::remove_file)?;
    }
    for file in files_in(&root.join("wit"))? {
        fs::copy(&file, root.join("host/assets").join(file.strip_prefix(&root)?))?;
    }
    for name in STANDARD {
        let code = fs::read(built.join(format!("{name}.wasm")))?;
        for (folder, _) in local_folders() {
            let leaks = String::from_utf8_lossy(&code).contains(&format!("{}/", folder.display()));
            ensure!(!leaks, "the built `{name}` holds the path {}", folder.display());
        }
        fs::write(root.join(format!("host/assets/plugins/{name}.wasm")), code)?;
    }
    Ok(fs::write(root.join(STAMP), stamp()?)?)
}

/// Compares hashes rather than builds, since another compiler gives other bytes.
pub fn check() -> Result<()> {
    let recorded = fs::read_to_string(repo_root().join(STAMP)).with_context(|| format!("cannot read {STAMP}"))?;
    ensure!(recorded == stamp()?, "host/assets does not match its sources: run `cargo xtask plugins` and commit it");
    Ok(())
}

/// A folder that holds each test guest as `NAME.wasm`.
pub fn build_test_guests() -> Result<PathBuf> {
    Ok(compile()?.join("examples"))
}

fn compile() -> Result<PathBuf> {
    let target_dir = cache_dir().join("plugins-target");
    let remaps = local_folders().map(|(folder, name)| format!("--remap-path-prefix={}={name}", folder.display()));
    let mut cargo = tools::wasm_cargo()?;
    cargo.args(["build", "--release", "--locked", "--workspace", "--lib", "--examples", "--target", TARGET]);
    cargo.arg("--target-dir").arg(&target_dir).current_dir(repo_root().join("plugins"));
    show(cargo.env("CARGO_ENCODED_RUSTFLAGS", remaps.collect::<Vec<_>>().join("\x1f")))?;
    Ok(target_dir.join(TARGET).join("release"))
}

/// The folders that panic messages would name, each with a name to use instead. Later ones take precedence.
fn local_folders() -> impl Iterator<Item = (PathBuf, &'static str)> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let folders = [
        (env::home_dir(), "~"),
        (variable("RUSTUP_HOME"), "rustup"),
        (variable("CARGO_HOME"), "cargo"),
        (Some(cache_dir()), "cache"),
        (Some(repo_root()), "lontra"),
    ];
    folders.into_iter().filter_map(|(folder, name)| Some((folder.filter(|folder| folder.parent().is_some())?, name)))
}

fn stamp() -> Result<String> {
    let shared =
        ["wit", "plugin-sdk/rust/Cargo.toml", "plugin-sdk/rust/src", "plugins/Cargo.toml", "plugins/Cargo.lock"];
    let sources = shared.map(String::from).into_iter().chain(STANDARD.map(|name| format!("plugins/{name}")));
    let assets = ["host/assets/plugins", "host/assets/wit"].map(String::from);
    Ok(format!("sources {}\nassets {}\n", hash(sources)?, hash(assets)?))
}

fn hash(paths: impl IntoIterator<Item = String>) -> Result<String> {
    let (root, mut hash) = (repo_root(), Sha256::new());
    for path in paths {
        for file in files_in(&root.join(path))? {
            hash.update(Sha256::digest(file.strip_prefix(&root)?.as_os_str().as_encoded_bytes()));
            hash.update(Sha256::digest(fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?));
        }
    }
    Ok(format!("{:x}", hash.finalize()))
}

/// In a fixed order, and without the hidden files that editors and file managers leave.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            files.extend(files_in(&entry.path())?);
        }
    }
    files.sort();
    Ok(files)
}
