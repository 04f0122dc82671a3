//! Fills `host/assets/`, which is committed so that `cargo install` needs no WASM toolchain: the standard plugins,
//! built, and copies of the WIT and the SDKs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use testbed::{cache_dir, repo_root, tools};

use crate::cargo::{show, target_dir};

const TARGET: &str = "wasm32-unknown-unknown";
const STANDARD: [&str; 6] = ["audit-log", "file", "groups", "mask", "view", "where"];
const BUILT: &str = "host/assets/plugins";
const STAMP: &str = "host/assets/stamp";
/// Each folder that is copied, and where to.
const COPIED: [(&str, &str); 2] = [("wit", "host/assets/wit"), ("plugin-sdk", "host/assets/sdk")];
const BUILD_OUTPUT: [&str; 3] = ["target", "node_modules", "__pycache__"];

type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn build() -> Result<()> {
    let root = repo_root();
    for (from, to) in COPIED {
        replace(&root.join(to), &copies_of(&root.join(from))?)?;
    }
    if stamp_holds() {
        return Ok(());
    }
    let (built, mut plugins) = (compile()?, Files::new());
    for name in STANDARD {
        // Cargo writes `_` for `-`.
        let code = fs::read(built.join(format!("{}.wasm", name.replace('-', "_"))))?;
        for (folder, _) in local_folders() {
            let leaks = String::from_utf8_lossy(&code).contains(&format!("{}/", folder.display()));
            ensure!(!leaks, "the built `{name}` holds the path {}", folder.display());
        }
        plugins.insert(format!("{name}.wasm").into(), code);
    }
    replace(&root.join(BUILT), &plugins)?;
    Ok(fs::write(root.join(STAMP), stamp()?)?)
}

pub fn check() -> Result<()> {
    const FIX: &str = "does not match its sources: run `cargo xtask plugins` and commit it";
    let root = repo_root();
    for (from, to) in COPIED {
        ensure!(read_all(&root.join(to))? == copies_of(&root.join(from))?, "{to} {FIX}");
    }
    ensure!(stamp_holds(), "{BUILT} {FIX}");
    Ok(())
}

/// `cargo package` drops a folder that holds a `Cargo.toml`, so each becomes `Cargo.toml.in`.
fn copies_of(folder: &Path) -> Result<Files> {
    let copy = |(path, content): (PathBuf, Vec<u8>)| match path.ends_with("Cargo.toml") {
        true => Ok((path.with_extension("toml.in"), standalone(str::from_utf8(&content)?)?.into_bytes())),
        false => Ok((path, content)),
    };
    read_all(folder)?.into_iter().map(copy).collect()
}

/// A manifest with what it inherits from our workspace written out.
fn standalone(manifest: &str) -> Result<String> {
    let workspace = fs::read_to_string(repo_root().join("Cargo.toml"))?;
    let mut written = String::new();
    for line in manifest.replace("[lints]\nworkspace = true\n\n", "").lines() {
        written += match line.strip_suffix(".workspace = true") {
            Some(key) => workspace
                .lines()
                .find(|line| line.starts_with(&format!("{key} = ")))
                .with_context(|| format!("the workspace has no `{key}`"))?,
            None => line,
        };
        written.push('\n');
    }
    Ok(written)
}

fn replace(folder: &Path, files: &Files) -> Result<()> {
    if folder.exists() {
        // Untouched files spare the host a rebuild.
        if read_all(folder)? == *files {
            return Ok(());
        }
        fs::remove_dir_all(folder)?;
    }
    for (path, content) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, content)?;
    }
    Ok(())
}

/// A folder that holds each test guest as `NAME.wasm`.
pub fn build_test_guests() -> Result<PathBuf> {
    Ok(compile()?.join("examples"))
}

fn compile() -> Result<PathBuf> {
    let target_dir = target_dir()?.join("plugins");
    let remaps = local_folders().map(|(folder, name)| format!("--remap-path-prefix={}={name}", folder.display()));
    let mut cargo = tools::wasm_cargo()?;
    cargo.args(["build", "--release", "--locked", "--workspace", "--lib", "--examples", "--target", TARGET]);
    cargo.arg("--target-dir").arg(&target_dir).current_dir(repo_root().join("plugins"));
    show(cargo.env(
        "CARGO_ENCODED_RUSTFLAGS",
        remaps.chain(["-Ctarget-feature=+simd128".into()]).collect::<Vec<_>>().join("\x1f"),
    ))?;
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

/// Compares hashes rather than builds, since another compiler gives other bytes.
fn stamp_holds() -> bool {
    stamp().is_ok_and(|stamp| fs::read_to_string(repo_root().join(STAMP)).is_ok_and(|recorded| recorded == stamp))
}

fn stamp() -> Result<String> {
    let shared =
        ["wit", "plugin-sdk/rust/Cargo.toml", "plugin-sdk/rust/src", "plugins/Cargo.toml", "plugins/Cargo.lock"];
    let sources = shared.map(String::from).into_iter().chain(STANDARD.map(|name| format!("plugins/{name}")));
    Ok(format!("sources {}\nassets {}\n", hash(sources)?, hash([BUILT.to_owned()])?))
}

fn hash(paths: impl IntoIterator<Item = String>) -> Result<String> {
    let mut hash = Sha256::new();
    for path in paths {
        for (file, content) in read_all(&repo_root().join(&path))? {
            hash.update(Sha256::digest(Path::new(&path).join(&file).as_os_str().as_encoded_bytes()));
            // The WIT's comments do not reach a built plugin.
            let is_wit = file.extension().is_some_and(|extension| extension == "wit");
            let lines = content.split_inclusive(|&byte| byte == b'\n');
            lines.filter(|line| !(is_wit && line.trim_ascii().starts_with(b"//"))).for_each(|line| hash.update(line));
        }
    }
    Ok(hex::encode(hash.finalize()))
}

/// By their paths below `top`, through links, without build output and the hidden files that editors leave.
fn read_all(top: &Path) -> Result<Files> {
    let (mut files, mut pending) = (Files::new(), vec![top.to_owned()]);
    while let Some(path) = pending.pop() {
        if !path.is_dir() {
            let content = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            files.insert(path.strip_prefix(top)?.to_owned(), content);
            continue;
        }
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name();
            if !name.as_encoded_bytes().starts_with(b".") && !BUILD_OUTPUT.iter().any(|output| name == *output) {
                pending.push(entry.path());
            }
        }
    }
    Ok(files)
}
