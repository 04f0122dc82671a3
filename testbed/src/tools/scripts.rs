//! Toolchains and linters for Python and JavaScript. Each function gives the folders to put first on the `PATH`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{conda, on_path, path_with};
use crate::{cached, run};

pub fn python_toolchain() -> Result<Vec<PathBuf>> {
    from_pypi(&["componentize-py==0.26.0"])
}

pub fn python_linters() -> Result<Vec<PathBuf>> {
    from_pypi(&["ruff==0.17.9", "mypy==2.5.0"])
}

pub fn js_toolchain() -> Result<Vec<PathBuf>> {
    from_npm(&["componentize-qjs@0.5.0", "esbuild@0.28.2"])
}

pub fn js_linters() -> Result<Vec<PathBuf>> {
    from_npm(&["oxlint@1.101.0", "typescript@7.1.2"])
}

fn from_pypi(packages: &[&str]) -> Result<Vec<PathBuf>> {
    let environment = cached(&format!("tools/{}", packages.join("+").replace("==", "-")), |folder| {
        run(Command::new(runtime("python3", "python=3.12")?.join("python3")).args(["-m", "venv"]).arg(folder))?;
        run(Command::new(folder.join("bin/pip")).arg("install").args(packages)).map(drop)
    })?;
    Ok(vec![environment.join("bin")])
}

fn from_npm(packages: &[&str]) -> Result<Vec<PathBuf>> {
    let node = runtime("npm", "nodejs=26")?;
    let project = cached(&format!("tools/{}", packages.join("+")), |folder| {
        fs::create_dir_all(folder)?;
        let mut npm = Command::new(node.join("npm"));
        npm.env("PATH", path_with(vec![node.clone()])?);
        run(npm.args(["install", "--no-audit", "--prefix"]).arg(folder).args(packages)).map(drop)
    })?;
    Ok(vec![project.join("node_modules/.bin"), node])
}

/// The folder that holds `program`.
fn runtime(program: &str, package: &str) -> Result<PathBuf> {
    match on_path(program).as_deref().and_then(|path| path.parent()) {
        Some(folder) => Ok(folder.to_owned()),
        None => Ok(conda::install(&[package])?.join("bin")),
    }
}
