//! The changes being routed. Steps rewrite them in place, and add new ones at the end with a link to their place.

use std::iter::successors;

use super::{RouteFault, Routed};
use crate::change::{Change, FileUse};
use crate::error::{Error, Result};

/// What plugins may add to one batch. Each answer is limited too, but a batch has many.
pub const MAX_BATCH_OUTPUT: usize = 2 << 30;

pub struct Work {
    pub changes: Vec<Change>,
    pub dropped: Vec<bool>,
    /// Each with the index of its change.
    pub files: Vec<NamedFile>,
    /// For each change, the one that follows it. Empty while they are in order.
    next: Vec<u32>,
    output_bytes: usize,
    output_limit: usize,
}

pub struct NamedFile {
    pub change: usize,
    pub path: String,
    pub named: bool,
}

const END: u32 = u32::MAX;

impl Work {
    pub fn new(changes: Vec<Change>, output_limit: usize) -> Self {
        let dropped = vec![false; changes.len()];
        Self { changes, dropped, files: Vec::new(), next: Vec::new(), output_bytes: 0, output_limit }
    }

    /// Returns the new change's index.
    pub fn insert_after(&mut self, earlier: usize, change: Change) -> usize {
        let index = self.changes.len();
        if self.next.is_empty() {
            self.next.extend((1..index as u32).chain([END]));
        }
        let later = std::mem::replace(&mut self.next[earlier], index as u32);
        self.next.push(later);
        self.changes.push(change);
        self.dropped.push(false);
        index
    }

    #[inline]
    pub fn count_output(&mut self, bytes: usize) -> Result<()> {
        self.output_bytes += bytes;
        if self.output_bytes <= self.output_limit {
            return Ok(());
        }
        Err(Error::data(format!("plugins returned more than {} MiB for one batch", self.output_limit >> 20))
            .help("lower the pipeline's `memory`, which makes batches smaller"))
    }

    pub fn fault(&self, change: usize, error: Error) -> RouteFault {
        RouteFault::at(&self.changes[change], error)
    }

    pub fn finish(mut self) -> Routed {
        self.files.retain(|file| !self.dropped[file.change]);
        if !self.next.is_empty() {
            self.put_in_order();
        }
        self.files.sort_by_key(|file| file.change);
        let (mut counted, mut kept) = (0, 0);
        let used = |NamedFile { change, path, named }| {
            kept += self.dropped[std::mem::replace(&mut counted, change)..change].iter().filter(|&&gone| !gone).count();
            let Change { edit, txn, table, .. } = &self.changes[change];
            // A later plugin may have left the change without that image.
            let row = if named { edit.after() } else { edit.before() }?.clone();
            Some(FileUse { path, named, row, change: kept, txn: *txn, table: table.clone() })
        };
        let files = std::mem::take(&mut self.files).into_iter().filter_map(used).collect();
        let mut dropped = self.dropped.into_iter();
        self.changes.retain(|_| dropped.next() == Some(false));
        Routed { changes: self.changes, files }
    }

    fn put_in_order(&mut self) {
        let mut places = vec![0; self.changes.len()];
        let order = successors(Some(0), |&index| Some(self.next[index as usize]).filter(|&next| next != END));
        order.enumerate().for_each(|(place, index)| places[index as usize] = place);
        self.files.iter_mut().for_each(|file| file.change = places[file.change]);
        for index in 0..places.len() {
            while places[index] != index {
                let place = places[index];
                self.changes.swap(index, place);
                self.dropped.swap(index, place);
                places.swap(index, place);
            }
        }
    }
}
