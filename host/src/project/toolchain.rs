//! Finding and running a language's own tools.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Project, cannot};
use crate::error::{Error, Result};

impl Project {
    /// A program on the `PATH`, set to run in the project. `install` is the advice for one that is missing.
    pub(super) fn tool(&self, program: &str, install: &str) -> Result<Command> {
        let path = which::which(program).map_err(|_| missing(program, install))?;
        Ok(self.command(&path))
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        command
    }
}

pub fn missing(program: &str, install: &str) -> Error {
    Error::setup(format!("`{program}` is not on the PATH")).help(install)
}

/// Gives its standard output. What it says on standard error, and on either if it fails, goes to the author.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output().map_err(cannot("run", command.get_program().as_ref()))?;
    if !output.status.success() {
        drop(io::stderr().write_all(&output.stdout));
        return Err(failed(command));
    }
    Ok(output.stdout)
}

pub fn failed(command: &Command) -> Error {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    Error::setup(format!("`{}` failed, so plugin.wasm is unchanged", program.display()))
}
