//! An open file, under either kind of root.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;

use tokio_util::sync::CancellationToken;

use super::bucket::Download;
use crate::error::{Error, Result};

const COMPARED_AT_ONCE: u64 = 128 << 10;
/// How much is copied between two looks at whether it is still wanted.
const COPIED_AT_ONCE: u64 = 32 << 20;

pub struct Content {
    pub size: u64,
    pub body: Body,
}

pub enum Body {
    File(File, Metadata),
    Object(Download),
}

pub fn cancelled() -> Error {
    Error::transient("the copy was cancelled")
}

fn changed() -> Error {
    Error::transient("it changed while it was read").help("finish writing a file before its row commits")
}

/// A root's own errors pass through `std::io` unchanged.
pub fn io_error(error: io::Error) -> Error {
    use io::ErrorKind::*;
    let error = match error.downcast::<Error>() {
        Ok(ours) => return ours,
        Err(error) => error,
    };
    match error.kind() {
        // This is how cap-std reports it.
        PermissionDenied if error.raw_os_error().is_none() => super::path::refused("leaves the root by a link"),
        _ if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) => {
            super::path::refused("has a loop of links")
        }
        PermissionDenied | ReadOnlyFilesystem => {
            Error::data(error.to_string()).help("let this user read below `files.from` and write below `files.to`")
        }
        NotADirectory | IsADirectory | AlreadyExists | DirectoryNotEmpty => {
            Error::data("there is a file where it needs a folder, or the reverse").help("move that out of the way")
        }
        CrossesDevices => Error::data("its folder is on another file system than the root")
            .help("keep all that is below `files.to` on one file system"),
        InvalidFilename | InvalidInput | FileTooLarge => {
            Error::data(error.to_string()).help("put `files.to` on a file system that takes this name and size")
        }
        StorageFull | QuotaExceeded => Error::transient(error.to_string()).help("make room below `files.to`"),
        _ => Error::transient(error.to_string()),
    }
}

impl Content {
    /// Gives the next `most` bytes, or all that are left.
    pub fn read_up_to(&mut self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most.min(self.size) as usize);
        let read = match &mut self.body {
            Body::File(file, _) => file.take(most).read_to_end(&mut bytes),
            Body::Object(download) => download.take(most).read_to_end(&mut bytes),
        };
        read.map(|_| bytes).map_err(io_error)
    }

    /// Compares every byte. Sizes, times and ETags can all be equal for different files, or differ for equal ones.
    pub fn equals(&mut self, other: &mut Self, cancel: &CancellationToken) -> Result<bool> {
        while !cancel.is_cancelled() {
            let (ours, theirs) = (self.read_up_to(COMPARED_AT_ONCE)?, other.read_up_to(COMPARED_AT_ONCE)?);
            if ours != theirs || (ours.len() as u64) < COMPARED_AT_ONCE {
                return Ok(ours == theirs);
            }
        }
        Err(cancelled())
    }

    /// From one file to another, the bytes stay in the kernel.
    pub fn copy_to(&mut self, writer: &mut impl Write, cancel: &CancellationToken) -> Result<()> {
        let mut total = 0;
        while total < self.size {
            let most = COPIED_AT_ONCE.min(self.size - total);
            let copied = match &mut self.body {
                _ if cancel.is_cancelled() => return Err(cancelled()),
                Body::File(file, _) => io::copy(&mut file.take(most), writer),
                Body::Object(download) => io::copy(&mut download.take(most), writer),
            };
            match copied.map_err(io_error)? {
                0 => break,
                copied => total += copied,
            }
        }
        self.check_whole(total)
    }

    /// Fails unless the `read` bytes were all of one version of the file.
    pub fn check_whole(&self, read: u64) -> Result<()> {
        let version = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        let unchanged = match &self.body {
            Body::File(file, opened) => version(&file.metadata().map_err(io_error)?) == version(opened),
            Body::Object(_) => true,
        };
        if unchanged && read == self.size { Ok(()) } else { Err(changed()) }
    }
}
