//! A new project, from its language's template.

use std::path::Path;
use std::{fs, io};

use super::{Language, Project, cannot, embedded, quoted, remove_folder, write};
use crate::error::{Error, Result};

/// Stands for the project's name, so that a template is itself a valid project.
const PLACEHOLDER: &str = "my-plugin";
const MAX_NAME_BYTES: usize = 64;
/// A package cannot have the name of one that it needs.
const SDK_NAMES: [&str; 3] = ["lontra", "lontra-plugin", "lontra_plugin"];

/// The folder's own name becomes the project's.
pub fn create(folder: &Path, language: &'static Language) -> Result<()> {
    let name = name_of(folder)?;
    if let Some(parent) = folder.parent() {
        fs::create_dir_all(parent).map_err(cannot("make", parent))?;
    }
    fs::create_dir(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::usage(format!("{} already exists", quoted(folder))).help("choose another name, or move it away")
        }
        _ => cannot("make", folder)(error),
    })?;
    fill(folder, name, language).inspect_err(|_| drop(remove_folder(folder)))
}

fn fill(folder: &Path, name: &str, language: &'static Language) -> Result<()> {
    for file in embedded::template(language) {
        write(&folder.join(file.path), String::from_utf8_lossy(file.content).replace(PLACEHOLDER, name))?;
    }
    Project::open(folder)?.refresh()
}

/// One that every language takes as a package's name.
fn name_of(folder: &Path) -> Result<&str> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    let help = match name {
        _ if SDK_NAMES.contains(&name) => "that is the SDK's own name; choose another".to_owned(),
        _ if is_plain && name.len() <= MAX_NAME_BYTES => return Ok(name),
        _ => {
            format!("start with a letter, and use up to {MAX_NAME_BYTES} of a-z, 0-9, `-` and `_`, as in `mask-cards`")
        }
    };
    Err(Error::usage(format!("{} cannot name a plugin", quoted(folder))).help(help))
}
