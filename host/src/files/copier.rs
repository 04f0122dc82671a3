//! Copies and deletes sets of files, side by side. Everything here blocks.
//!
//! For a folder the order is: write all, sync, rename all, sync. So even after a power cut a name never leads to
//! part of a file, and a large set costs two syncs.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{panic, thread};

use tokio_util::sync::CancellationToken;

use super::bucket::{Bucket, PART_BYTES};
use super::content::{Content, cancelled};
use super::folder::{Folder, Staging};
use super::path::FilePath;
use super::root::{Root, Roots, blame};
use crate::config;
use crate::error::{Class, Error, Result};
use crate::load::failpoint;

const FOLDER_WORKERS: usize = 4;
const BUCKET_WORKERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Copied,
    Identical,
    Missing,
}

pub struct Copier {
    config: config::Files,
    pipeline: String,
    from: Root,
    to: Destination,
    workers: usize,
    cancel: CancellationToken,
}

enum Destination {
    Folder(Folder, Staging),
    /// With the uploads that earlier owners left open.
    Bucket(Bucket, Vec<object_store::path::Path>),
}

/// What became of each file of a set, or the fault that may pass and that stopped the whole set.
pub type Outcomes<T> = Result<Vec<Result<T>>>;

impl Copier {
    pub fn open(config: config::Files, pipeline: String, memory: usize, cancel: CancellationToken) -> Result<Self> {
        let Roots { from, to } = Roots::open(&config, &cancel)?;
        let workers = match (&from, &to) {
            (Root::Folder(_), Root::Folder(_)) => FOLDER_WORKERS,
            // Each may hold a part.
            _ => (memory / 4 / PART_BYTES as usize).clamp(1, BUCKET_WORKERS),
        };
        let to = match to {
            Root::Folder(folder) => folder.stage(&pipeline).map(|staging| Destination::Folder(folder, staging)),
            Root::Bucket(bucket) => bucket.uploads(&pipeline).map(|uploads| Destination::Bucket(bucket, uploads)),
        };
        Ok(Self { to: to.map_err(|error| blame("to", &config.to, error))?, config, pipeline, from, workers, cancel })
    }

    /// Ends the work of the owners before [`Self::open`]. Call it only if the claim has held since then.
    pub fn take_over(&self) -> Result<()> {
        let ended = match &self.to {
            Destination::Folder(_, staging) => staging.remove_others(),
            Destination::Bucket(bucket, uploads) => uploads.iter().try_for_each(|marker| bucket.abort(marker)),
        };
        ended.map_err(|error| blame("to", &self.config.to, error))
    }

    /// Each file that is not missing or refused is then durable under the target root. `paths` are sorted and
    /// distinct.
    pub fn copy(&self, paths: &[FilePath]) -> Outcomes<Outcome> {
        // A folder may have been replaced or mounted since the last set.
        let fresh = match &self.config.from {
            config::Root::Folder(path) => Some(Root::Folder(self.reopen("from", path)?)),
            config::Root::Bucket(_) => None,
        };
        let from = fresh.as_ref().unwrap_or(&self.from);
        match &self.to {
            Destination::Bucket(bucket, _) => self.each(paths, |_, path| self.upload(from, bucket, path)),
            Destination::Folder(folder, staging) => {
                self.check(staging)?;
                let mut outcomes = self.each(paths, |number, path| {
                    let present = folder.read(path).map_err(|error| self.at_target(error))?;
                    let size = present.as_ref().map(|content| content.size);
                    self.transfer(from, path, size, || Ok(present), |new| staging.write(number, new, &self.cancel))
                })?;
                self.publish(folder, staging, paths, &mut outcomes).map_err(|error| self.at_target(error))?;
                Ok(outcomes)
            }
        }
    }

    fn reopen(&self, key: &str, path: &std::path::Path) -> Result<Folder> {
        let passing = |error| Error { class: Class::Transient, ..error };
        Folder::open(path).map_err(|error| blame(key, &config::Root::Folder(path.to_owned()), passing(error)))
    }

    fn check(&self, staging: &Staging) -> Result<()> {
        let config::Root::Folder(path) = &self.config.to else { return Ok(()) };
        staging.check_in(&self.reopen("to", path)?).map_err(|error| self.at_target(error))
    }

    fn upload(&self, from: &Root, bucket: &Bucket, path: &FilePath) -> Result<Outcome> {
        let present = bucket.head(path).map_err(|error| self.at_target(error))?;
        let size = present.as_ref().map(|object| object.size);
        self.transfer(from, path, size, || bucket.read(path), |new| bucket.write(path, new, present, &self.pipeline))
    }

    /// `size` and `present` are of the file that the target has.
    fn transfer(
        &self,
        from: &Root,
        path: &FilePath,
        size: Option<u64>,
        present: impl FnOnce() -> Result<Option<Content>>,
        write: impl FnOnce(&mut Content) -> Result<()>,
    ) -> Result<Outcome> {
        let read = || from.read(path).map_err(|error| error.about(format_args!("under {}", self.config.from)));
        let in_transit = |error: Error| error.about(format_args!("from {} to {}", self.config.from, self.config.to));
        let mut content = read()?;
        if let Some(content_now) = content.as_mut().filter(|content| Some(content.size) == size)
            && let Some(mut present) = present().map_err(|error| self.at_target(error))?
        {
            if content_now.equals(&mut present, &self.cancel).map_err(in_transit)? {
                return Ok(Outcome::Identical);
            }
            content = read()?;
        }
        content.map_or(Ok(Outcome::Missing), |mut new| write(&mut new).map(|()| Outcome::Copied).map_err(in_transit))
    }

    fn publish(
        &self,
        folder: &Folder,
        staging: &Staging,
        paths: &[FilePath],
        outcomes: &mut [Result<Outcome>],
    ) -> Result<()> {
        let numbers = |wanted| (0..paths.len()).filter(|&number| outcomes[number] == Ok(wanted)).collect::<Vec<_>>();
        let (copied, identical) = (numbers(Outcome::Copied), numbers(Outcome::Identical));
        staging.sync(&copied)?;
        failpoint("before-files-renamed");
        let files: Vec<_> = copied.iter().map(|&number| (number, &paths[number])).collect();
        for siblings in files.chunk_by(|(_, one), (_, other)| one.folder() == other.folder()) {
            for (&(number, _), renamed) in siblings.iter().zip(staging.publish(siblings)) {
                match renamed {
                    Err(error) if error.class == Class::Transient => return Err(error),
                    renamed => outcomes[number] = renamed.map(|()| Outcome::Copied).map_err(|it| self.at_target(it)),
                }
            }
        }
        // Whoever put an identical file there may have crashed before its sync.
        let identical: Vec<_> = identical.into_iter().map(|number| &paths[number]).collect();
        let all: Vec<_> = files.iter().map(|&(_, path)| path).chain(identical.iter().copied()).collect();
        folder.sync(&all, &identical)
    }

    pub fn delete(&self, paths: &[FilePath]) -> Outcomes<()> {
        match &self.to {
            Destination::Bucket(bucket, _) => {
                self.each(paths, |_, path| bucket.delete(path).map_err(|error| self.at_target(error)))
            }
            Destination::Folder(folder, staging) => {
                self.check(staging)?;
                let delete = |number, path: &FilePath| staging.delete(number, path).map_err(|it| self.at_target(it));
                let outcomes = self.each(paths, delete)?;
                let deleted = paths.iter().zip(&outcomes).filter_map(|(path, outcome)| outcome.is_ok().then_some(path));
                folder.sync(&deleted.collect::<Vec<_>>(), &[]).map_err(|error| self.at_target(error))?;
                Ok(outcomes)
            }
        }
    }

    fn at_target(&self, error: Error) -> Error {
        error.about(format_args!("under {}", self.config.to))
    }

    fn each<T: Send>(&self, paths: &[FilePath], work: impl Fn(usize, &FilePath) -> Result<T> + Sync) -> Outcomes<T> {
        let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let worker = || {
            let mut done = Vec::new();
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = paths.get(number).filter(|_| !failed.load(Ordering::Relaxed)) else { return Ok(done) };
                match if self.cancel.is_cancelled() { Err(cancelled()) } else { work(number, path) } {
                    Err(error) if error.class == Class::Transient => {
                        failed.store(true, Ordering::Relaxed);
                        return Err(error);
                    }
                    outcome => done.push((number, outcome)),
                }
            }
        };
        let shares = thread::scope(|scope| {
            let others: Vec<_> = (1..self.workers.min(paths.len())).map(|_| scope.spawn(worker)).collect();
            let others = others.into_iter().map(|other| other.join().unwrap_or_else(|why| panic::resume_unwind(why)));
            [worker()].into_iter().chain(others).collect::<Result<Vec<_>>>()
        });
        let mut done: Vec<_> = shares?.into_iter().flatten().collect();
        done.sort_unstable_by_key(|&(number, _)| number);
        Ok(done.into_iter().map(|(_, outcome)| outcome).collect())
    }
}
