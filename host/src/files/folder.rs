//! A folder as a root. Every access goes through cap-std, which lets no link lead out of it.
//!
//! Each owner of a pipeline writes into a staging folder of its own, and a file reaches or leaves its place only by
//! a rename from or into that folder. A new owner removes the older staging folders. That clears up after a crash,
//! and it leaves a stale daemon with no way to replace or delete a file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags, OFlags};
use rustix::io::Errno;
use tokio_util::sync::CancellationToken;

use super::content::{Body, Content, io_error};
use super::path::{FilePath, OWN_FOLDER, refused};
use crate::error::{Error, Result};

/// Past this many files, one sync of the whole file system is cheaper than one for each.
const MOST_SINGLE_SYNCS: usize = if cfg!(target_os = "linux") { 16 } else { usize::MAX };

/// A folder takes one new file at a time, so those that are written side by side go into several.
const SHELVES: usize = 8;

pub struct Folder(Dir);

/// Removed when it is dropped.
pub struct Staging {
    root: Dir,
    /// Below the root.
    path: String,
    shelves: Vec<Dir>,
    /// Those of the pipeline's earlier owners.
    others: Vec<OsString>,
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn unless_absent<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if is_absent(&error) => Ok(None),
        outcome => outcome.map(Some).map_err(io_error),
    }
}

/// Opening a FIFO in this way does not wait for a writer.
fn open(dir: &Dir, path: &str) -> io::Result<std::fs::File> {
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    dir.open_with(path, OpenOptions::new().read(true).custom_flags(flags)).map(cap_std::fs::File::into_std)
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self).map_err(|error| {
            if is_absent(&error) {
                Error::data("there is no such folder").help("create or mount it")
            } else {
                io_error(error)
            }
        })
    }

    pub fn check_access(&self, writes: bool) -> Result<()> {
        let access = if writes { Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK } else { Access::EXEC_OK };
        rustix::fs::accessat(&self.0, ".", access, AtFlags::EACCESS).map_err(|errno| io_error(errno.into()))
    }

    pub fn read(&self, path: &FilePath) -> Result<Option<Content>> {
        let special = || refused("names a folder, a FIFO, a socket or a device");
        let file = match open(&self.0, path.as_str()) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) => return Err(special()),
            opened => unless_absent(opened)?,
        };
        let Some(file) = file else { return Ok(None) };
        match file.metadata().map_err(io_error)? {
            metadata if metadata.is_file() => {
                Ok(Some(Content { size: metadata.len(), body: Body::File(file, metadata) }))
            }
            _ => Err(special()),
        }
    }

    /// Makes a staging folder, and notes the others that the pipeline has here.
    pub fn stage(&self, pipeline: &str) -> Result<Staging> {
        let stage = || {
            let prefix = format!("{pipeline}.");
            self.0.create_dir_all(OWN_FOLDER)?;
            let names = self.0.read_dir(OWN_FOLDER)?.map(|entry| Ok(entry?.file_name()));
            let mut others = names.collect::<io::Result<Vec<_>>>()?;
            others.retain(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
            let path = format!("{OWN_FOLDER}/{prefix}{:016x}", fastrand::u64(..));
            self.0.create_dir(&path)?;
            let shelf = |shelf: String| self.0.create_dir(&shelf).and_then(|()| self.0.open_dir(&shelf));
            let shelves = (0..SHELVES).map(|nth| format!("{path}/{nth}")).map(shelf).collect::<io::Result<_>>()?;
            Ok(Staging { root: self.0.try_clone()?, shelves, path, others })
        };
        stage().map_err(io_error)
    }

    /// Makes the files' folder entries durable, and the files themselves if they are `unsynced`.
    pub fn sync(&self, paths: &[&FilePath], unsynced: &[&FilePath]) -> Result<()> {
        let folders: BTreeSet<&str> = paths.iter().flat_map(|path| path.folders()).collect();
        sync(&self.0, paths.len(), unsynced.iter().map(|path| path.as_str()).chain(folders))
    }
}

fn sync(dir: &Dir, files: usize, mut paths: impl Iterator<Item = impl AsRef<str>>) -> Result<()> {
    if files > MOST_SINGLE_SYNCS {
        #[cfg(target_os = "linux")]
        return open(dir, ".").and_then(|dir| Ok(rustix::fs::syncfs(dir)?)).map_err(io_error);
    }
    paths.try_for_each(|path| unless_absent(open(dir, path.as_ref()).and_then(|file| file.sync_all())).map(drop))
}

impl Staging {
    /// Call it once the claim is known to have held after [`Folder::stage`]: only then are the others all older.
    pub fn remove_others(&self) -> Result<()> {
        let remove = |name| self.root.remove_dir_all(Path::new(OWN_FOLDER).join(name));
        self.others.iter().try_for_each(|name| match remove(name) {
            // Its owner is still writing to it.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Err(Error::transient(error.to_string())),
            removed => unless_absent(removed).map(drop),
        })
    }

    /// Fails if this is no longer the staging folder of the root that the path now leads to.
    pub fn check_in(&self, folder: &Folder) -> Result<()> {
        unless_absent(folder.0.symlink_metadata(&self.path))?.map(drop).ok_or_else(|| {
            Error::transient(format!("another daemon has taken over, or `{OWN_FOLDER}` was removed from the root"))
        })
    }

    fn shelf(&self, number: usize) -> &Dir {
        &self.shelves[number % SHELVES]
    }

    pub fn write(&self, number: usize, content: &mut Content, cancel: &CancellationToken) -> Result<()> {
        let mut file = self.shelf(number).create(number.to_string()).map_err(io_error)?.into_std();
        content.copy_to(&mut file, cancel).inspect_err(|_| self.discard(number))
    }

    fn discard(&self, number: usize) {
        // What is left goes with the folder.
        drop(self.shelf(number).remove_file(number.to_string()));
    }

    pub fn sync(&self, numbers: &[usize]) -> Result<()> {
        sync(
            &self.root,
            numbers.len(),
            numbers.iter().map(|number| format!("{}/{}/{number}", self.path, number % SHELVES)),
        )
    }

    /// Moves written files into one folder, and gives the outcome of each.
    pub fn publish(&self, files: &[(usize, &FilePath)]) -> Vec<Result<()>> {
        let folder = files.first().map_or(".", |(_, path)| path.folder());
        let dir = match self.root.open_dir(folder) {
            Err(error) if is_absent(&error) => {
                self.root.create_dir_all(folder).and_then(|()| self.root.open_dir(folder))
            }
            opened => opened,
        };
        let dir = dir.map_err(io_error);
        let publish = |&(number, path): &(usize, &FilePath)| {
            let rename = |dir| self.shelf(number).rename(number.to_string(), dir, path.name()).map_err(io_error);
            dir.as_ref().map_err(Error::clone).and_then(rename).inspect_err(|_| self.discard(number))
        };
        files.iter().map(publish).collect()
    }

    /// Leaves alone whatever is not a plain file.
    pub fn delete(&self, number: usize, path: &FilePath) -> Result<()> {
        if unless_absent(self.root.symlink_metadata(path.as_str()))?.is_some_and(|metadata| metadata.is_file()) {
            self.root.rename(path.as_str(), self.shelf(number), number.to_string()).map_err(io_error)?;
            self.discard(number);
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // The next owner removes what is left.
        drop(self.root.remove_dir_all(&self.path));
    }
}
