//! Debian's packages, unpacked into the cache with the libraries that the machine lacks. Nothing is installed.

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{Scratch, cached, run};

pub fn command(packages: &[&str], program: &str) -> Result<Command> {
    let root = cached(&format!("tools/{}", packages[0]), |root| {
        unpack(packages, root).with_context(|| format!("without apt, put {} on the PATH yourself", packages[0]))
    })?;
    let libraries = ["lib", "usr/lib"].map(|lib| root.join(lib).join(format!("{}-linux-gnu", env::consts::ARCH)));
    let mut command = Command::new(root.join(program));
    command.env("LD_LIBRARY_PATH", env::join_paths(libraries)?);
    Ok(command)
}

fn unpack(packages: &[&str], root: &Path) -> Result<()> {
    let scratch = Scratch::new()?;
    let [lists, archives] = ["lists", "archives"].map(|name| scratch.path().join(name));
    for folder in [&lists, &archives] {
        fs::create_dir_all(folder.join("partial"))?;
    }
    let apt = || {
        let mut apt = Command::new("apt-get");
        apt.arg(format!("-oDir::State::Lists={}", lists.display()));
        apt.arg(format!("-oDir::Cache={}", scratch.path().display()));
        apt.arg("-oDebug::NoLocking=true");
        apt
    };
    run(apt().arg("update"))?;
    run(apt().args(["install", "--yes", "--download-only", "--reinstall", "--no-install-recommends"]).args(packages))?;

    for entry in fs::read_dir(archives)? {
        let archive = entry?.path();
        if archive.extension().is_some_and(|extension| extension == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").arg(archive).arg(root))?;
        }
    }
    Ok(())
}
