//! The SDKs and the WIT that this binary carries.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::{Language, holds, remove_folder, write};
use crate::error::Result;

static SDKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/sdk");
static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/wit");

pub struct File {
    /// Below the folder that was asked for.
    pub path: PathBuf,
    pub content: &'static [u8],
}

pub fn sdk(language: &Language) -> Vec<File> {
    let mut files = below(&SDKS, Path::new(language.name));
    files.retain(|file| !file.path.starts_with("template"));
    files
}

pub fn template(language: &Language) -> Vec<File> {
    below(&SDKS, &Path::new(language.name).join("template"))
}

pub fn wit() -> Vec<File> {
    below(&WIT, Path::new(""))
}

/// Starts afresh if any file differs, so that none of another version stays.
pub fn unpack(files: &[File], folder: &Path) -> Result<()> {
    if files.iter().all(|file| holds(&folder.join(&file.path), file.content)) {
        return Ok(());
    }
    remove_folder(folder)?;
    files.iter().try_for_each(|file| write(&folder.join(&file.path), file.content))
}

fn below(folder: &'static Dir, top: &Path) -> Vec<File> {
    let files = |entry: &'static DirEntry| match (entry, entry.path().strip_prefix(top)) {
        (DirEntry::Dir(folder), _) => below(folder, top),
        (DirEntry::File(file), Ok(path)) => vec![File { path: real_name(path), content: file.contents() }],
        (DirEntry::File(_), Err(_)) => Vec::new(),
    };
    folder.entries().iter().flat_map(files).collect()
}

/// Some files are stored under another name, since git and cargo would act on the real one.
fn real_name(path: &Path) -> PathBuf {
    match path.extension() {
        Some(extension) if extension == "in" => path.with_extension(""),
        None if path.ends_with("gitignore") => path.with_file_name(".gitignore"),
        _ => path.to_owned(),
    }
}
