//! A copy of one of `examples/plugins/`, built as its author would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use testbed::{Scratch, cache_dir, repo_root, run, tools};

pub struct Example {
    folder: Scratch,
    binary: PathBuf,
    language: String,
}

impl Example {
    pub fn copy(binary: &Path, language: &str, name: &str) -> Result<Self> {
        let folder = Scratch::new()?;
        let original = repo_root().join(format!("examples/plugins/{language}/{name}/."));
        run(Command::new("cp").arg("-R").arg(original).arg(folder.path()))?;
        Ok(Self { folder, binary: binary.into(), language: language.into() })
    }

    /// Replaces one character in quotes, in its source.
    pub fn edit(&self, old: char, new: char) -> Result<()> {
        let sources = ["src/lib.rs", "plugin.c", "plugin.go", "plugin.py", "plugin.js"];
        let mut sources = sources.iter().map(|name| self.folder.path().join(name));
        let source = sources.find(|path| path.exists()).context("the example has no source")?;
        let edit = |code: String, quote| code.replace(&format!("{quote}{old}{quote}"), &format!("{quote}{new}{quote}"));
        Ok(fs::write(&source, ['"', '\''].into_iter().fold(fs::read_to_string(&source)?, edit))?)
    }

    pub fn build(&self) -> Result<PathBuf> {
        let mut lontra = Command::new(&self.binary);
        lontra
            .env("PATH", tools::plugin_path(&self.language)?)
            .env("CARGO_TARGET_DIR", cache_dir().join("projects-target"));
        // `cargo run` points the library path at its own toolchain.
        run(lontra.env_remove("LD_LIBRARY_PATH").args(["plugin", "build"]).arg(self.folder.path()))?;
        Ok(self.folder.path().join("plugin.wasm"))
    }
}
