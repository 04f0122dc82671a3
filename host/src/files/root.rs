//! Either kind of root, and the checks on a pair of them.

use tokio_util::sync::CancellationToken;

use super::bucket::Bucket;
use super::content::Content;
use super::folder::Folder;
use super::path::FilePath;
use crate::config;
use crate::error::{Class, Error, Result};

pub enum Root {
    Folder(Folder),
    Bucket(Bucket),
}

pub struct Roots {
    pub from: Root,
    pub to: Root,
}

impl Root {
    fn open(config: &config::Root, writes: bool, cancel: &CancellationToken) -> Result<Self> {
        match config {
            config::Root::Folder(path) => {
                Folder::open(path).and_then(|folder| folder.check_access(writes).map(|()| Self::Folder(folder)))
            }
            config::Root::Bucket(bucket) => Bucket::open(bucket, cancel.clone())
                .and_then(|bucket| bucket.check_access().map(|()| Self::Bucket(bucket))),
        }
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: &FilePath) -> Result<Option<Content>> {
        match self {
            Root::Folder(folder) => folder.read(path),
            Root::Bucket(bucket) => bucket.read(path),
        }
    }
}

/// A fault of a whole root is no row's, so it stops the pipeline where a file's would pause it.
pub fn blame(key: &str, root: &config::Root, mut error: Error) -> Error {
    if error.class == Class::Data {
        error.class = Class::Setup;
    }
    error.about(format_args!("`files.{key}` {root}"))
}

impl Roots {
    /// Checks both, and writes nothing. It blocks.
    pub fn open(config: &config::Files, cancel: &CancellationToken) -> Result<Self> {
        let config::Files { from, to, .. } = config;
        if overlap(from, to) {
            return Err(Error::usage(format!("the roots {from} and {to} overlap"))
                .help("choose `files.from` and `files.to` so that neither lies in the other"));
        }
        Ok(Self {
            from: Root::open(from, false, cancel).map_err(|error| blame("from", from, error))?,
            to: Root::open(to, true, cancel).map_err(|error| blame("to", to, error))?,
        })
    }
}

fn overlap(from: &config::Root, to: &config::Root) -> bool {
    match (from, to) {
        (config::Root::Folder(from), config::Root::Folder(to)) => {
            let real = from.canonicalize().ok().zip(to.canonicalize().ok());
            real.is_some_and(|(from, to)| from.starts_with(&to) || to.starts_with(&from))
        }
        (config::Root::Bucket(from), config::Root::Bucket(to)) => {
            (&from.endpoint, &from.name) == (&to.endpoint, &to.name)
                && (from.prefix.prefix_matches(&to.prefix) || to.prefix.prefix_matches(&from.prefix))
        }
        _ => false,
    }
}
