//! Throw-away database servers on loopback, and what it takes to run Lontra between them and judge the result.
//!
//! Nothing here depends on the `lontra` crate: the daemon is driven as a user drives it.

pub mod compare;
mod lontra;
mod process;
mod s3;
mod server;
pub mod tools;
mod wait;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use lontra::{Daemon, Finished, Lontra};
pub use process::{Scratch, Signal, run};
pub use s3::S3;
pub use server::{Account, Connection, Flavor, Options, Refused, Server, Tls};
pub use wait::{PATIENCE, wait_until, wait_within};

/// Where tools and prepared data folders are kept: `$LONTRA_CACHE`, or else `~/.cache/lontra`.
pub fn cache_dir() -> PathBuf {
    let default = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache/lontra");
    env::var_os("LONTRA_CACHE").map_or_else(default, PathBuf::from)
}

pub fn repo_root() -> PathBuf {
    let mut root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    root.pop();
    root
}

/// A folder in the cache, which `make` creates the first time that any process asks for it.
///
/// What an interrupted `make` left behind is thrown away.
pub fn cached(name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = cache_dir().join(name);
    fs::create_dir_all(folder.parent().context("the cache has no folder")?)?;
    let lock = File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;

    let ready = folder.with_added_extension("ready");
    if !(ready.exists() && folder.exists()) {
        if ready.exists() {
            fs::remove_file(&ready)?;
        }
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        eprintln!("preparing {} (once)", folder.display());
        make(&folder).with_context(|| format!("cannot prepare {}", folder.display()))?;
        File::create(ready)?;
    }
    Ok(folder)
}
