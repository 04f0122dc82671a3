//! A plugin author's folder, and the commands that are run in it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testbed::{Daemon, Finished, Lontra, cache_dir, repo_root, tools};

/// A first build compiles the SDK's dependencies, or a whole interpreter.
pub const BUILD_PATIENCE: Duration = Duration::from_secs(900);

pub struct Project {
    /// Its folder is the project's.
    pub lontra: Lontra,
    language: String,
}

impl Project {
    /// What `lontra plugin new` makes.
    pub fn new(language: &str) -> Result<Self> {
        let project = Self::empty(language)?;
        project.lontra.run(&["plugin", "new", "starter", "--lang", language])?.success()?;
        let made = project.folder().join("starter");
        for entry in fs::read_dir(&made)? {
            let entry = entry?;
            fs::rename(entry.path(), project.folder().join(entry.file_name()))?;
        }
        fs::remove_dir(made)?;
        Ok(project)
    }

    pub fn empty(language: &str) -> Result<Self> {
        let binary = std::env::var_os("LONTRA_BIN").context("LONTRA_BIN is not set: use `cargo xtask test`")?;
        Ok(Self { lontra: Lontra::new(binary)?, language: language.into() })
    }

    pub fn folder(&self) -> &Path {
        self.lontra.folder()
    }

    /// Copies a folder of the repository over the project.
    pub fn add(&self, folder: &str) -> Result<()> {
        copy(&repo_root().join(folder), self.folder())
    }

    pub fn write(&self, file: &str, content: &str) -> Result<()> {
        Ok(fs::write(self.folder().join(file), content)?)
    }

    /// Starts `lontra plugin ARGS…` with the language's toolchain on the `PATH`.
    pub fn spawn(&self, args: &[&str]) -> Result<Daemon> {
        let (path, target) = (tools::plugin_path(&self.language)?, cache_dir().join("projects-target"));
        // `cargo test` points the library path at its own toolchain.
        let environment = [("PATH", &*path), ("CARGO_TARGET_DIR", &target.to_string_lossy()), ("LD_LIBRARY_PATH", "")];
        self.lontra.spawn_with(&[&["plugin"], args].concat(), &environment)
    }

    /// Runs `lontra plugin ARGS…` to its end, whatever its exit status.
    pub fn run(&self, args: &[&str]) -> Result<Finished> {
        self.spawn(args)?.wait_within(BUILD_PATIENCE)
    }

    pub fn build(&self) -> Result<Finished> {
        self.run(&["build"])?.success()
    }

    /// Runs the plugin on input.jsonl, whatever comes of it.
    pub fn test(&self, config: &Value) -> Result<Finished> {
        self.run(&["test", "--json", "--plugin-config", &config.to_string()])
    }

    /// The image after each change that comes out.
    pub fn images(&self, config: &Value) -> Result<Vec<Value>> {
        let run = self.test(config)?.success()?;
        let lines = run.stdout.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
        Ok(lines.iter().filter_map(|line| line.get("after").cloned()).collect())
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        if [".lontra", "target", "node_modules", "plugin.wasm"].iter().any(|built| name == *built) {
            continue;
        }
        if path.is_dir() { copy(&path, &to.join(name))? } else { fs::copy(path, to.join(name)).map(drop)? }
    }
    Ok(())
}

/// On either of its outputs.
pub fn says(run: &Finished, texts: &[&str]) -> Result<()> {
    let said = format!("{}{}", run.stdout, run.log);
    for text in texts {
        ensure!(said.contains(text), "expected `{text}`, but lontra {run}");
    }
    Ok(())
}
