//! The linters and type checkers for Python and JavaScript. Their settings are in the repository's root.

use std::process::Command;

use anyhow::Result;
use testbed::{Scratch, cache_dir, repo_root, tools};

use crate::cargo::show;

pub fn run() -> Result<()> {
    let path = tools::path_with([tools::python_linters()?, tools::python_toolchain()?, tools::js_linters()?].concat())?;
    let tool = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(repo_root()).env("PATH", &path);
        command
    };
    show(tool("ruff").args(["check", "--no-cache"]))?;
    show(tool("ruff").args(["format", "--check", "--no-cache"]))?;

    let scratch = Scratch::new()?;
    let bindings = scratch.path().join("bindings");
    show(
        tool("componentize-py")
            .args(["-d", "wit", "-w", "plugin", "--bindings-module", "wit_world", "bindings"])
            .arg(&bindings),
    )?;
    show(tool("mypy").env("MYPYPATH", bindings).arg("--cache-dir").arg(cache_dir().join("mypy")))?;

    show(tool("oxlint").arg("--deny-warnings"))?;
    show(&mut tool("tsc"))
}
