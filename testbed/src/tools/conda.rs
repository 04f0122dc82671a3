//! Packages from conda-forge, by micromamba or else by the `conda-fetch` crate.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{cargo, on_path};
use crate::{cache_dir, cached, repo_root, run};

/// Returns the folder that holds `bin/`.
pub fn install(packages: &[&str]) -> Result<PathBuf> {
    cached(&format!("tools/{}", packages[0].replace('=', "-")), |prefix| {
        run(installer().arg(prefix).args(packages))?;
        Ok(())
    })
}

fn installer() -> Command {
    if let Some(micromamba) = on_path("micromamba") {
        let mut installer = Command::new(micromamba);
        installer.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        return installer;
    }
    eprintln!("micromamba is not on the PATH, so conda-fetch stands in; its first build takes some minutes");
    let cache = cache_dir().join("conda-fetch");
    let mut installer = cargo();
    installer.current_dir(repo_root().join("testbed/fetch"));
    installer.args(["run", "--locked", "--target-dir"]).arg(cache.join("target")).arg("--").arg(cache);
    installer
}
