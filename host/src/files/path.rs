//! Paths from row data, which anybody may have typed.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The folder in a target root that holds unfinished files.
pub const OWN_FOLDER: &str = ".lontra";
/// The most that S3 takes.
const MAX_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;

/// Names joined by single slashes, which stay below a root unless a link leads out. Each file has one spelling.
///
/// It has no `Display`: it may be built from a withheld column, and must stay out of logs and errors.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FilePath(String);

pub fn refused(fault: &str) -> Error {
    Error::data(format!("its path {fault}"))
        .help("make `file` or the plugin give this row the path of a plain file below the roots, or no path")
}

impl FilePath {
    pub fn parse(text: &str) -> Result<Self> {
        let names: Vec<&str> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let fault = if text.len() > MAX_BYTES || names.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            &format!("is longer than {MAX_BYTES} bytes, or has a name longer than {MAX_NAME_BYTES}")
        } else if text.starts_with('/') {
            "is absolute"
        } else if names.contains(&"..") {
            "has `..`"
        } else if text.contains(|c: char| c.is_ascii_control()) {
            "has a NUL or another control character"
        } else if names.iter().any(|name| name.eq_ignore_ascii_case(OWN_FOLDER)) {
            &format!("has `{OWN_FOLDER}`, which holds unfinished files")
        } else if matches!(text.rsplit('/').next(), Some("" | ".")) {
            "names a folder"
        } else {
            return Ok(Self(names.join("/")));
        };
        Err(refused(fault))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `.` for a file directly below the root.
    pub fn folder(&self) -> &str {
        self.0.rsplit_once('/').map_or(".", |(folder, _)| folder)
    }

    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// Every folder on the way to it, the root included.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end]).chain(["."])
    }
}

impl TryFrom<String> for FilePath {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}
