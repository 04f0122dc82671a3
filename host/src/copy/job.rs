//! What is left to read from the source. A job is stored on the target, in the transaction that writes its rows.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Key, KeyColumn, Range};
use crate::change::{Origin, TableName};

/// Some rows of one source table. A table may have several jobs, which run side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    pub table: TableName,
    /// With `Copy` the target lacks these rows, and the stream's changes to them are held back. With `Repair` it may
    /// hold anything for them, and the stream flows as usual.
    pub origin: Origin,
    pub rows: Rows,
    /// What the keys in `rows` are made of. Empty while there are none.
    pub key: Vec<KeyColumn>,
    /// SQL that the rows must also meet. Only for a repair.
    pub condition: Option<String>,
    /// The rows that it has read, and about how many it has left.
    pub done: u64,
    pub left: u64,
    /// About how many rows all the table's jobs began with.
    pub total: u64,
    /// The target holds rows from an attempt that cannot be continued, and is emptied first.
    pub stale: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rows {
    /// A table that turns out to have no key is read as a `Snapshot`.
    Range(Range),
    Keys(HashSet<Key>),
    /// The whole table, from one snapshot.
    Snapshot,
}

/// Indexes that a table on the target is without until its rows are copied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Indexes {
    pub id: u64,
    pub target: TableName,
    /// As the target prints them.
    pub definitions: Vec<String>,
}

impl Indexes {
    pub fn new(target: TableName, definitions: Vec<String>) -> Self {
        Self { id: fastrand::u64(..), target, definitions }
    }
}

impl Job {
    /// All rows of a table.
    pub fn new(table: TableName, origin: Origin, total: u64) -> Self {
        let (id, rows) = (fastrand::u64(..), Rows::Range(Range::default()));
        Self { id, table, origin, rows, key: Vec::new(), condition: None, done: 0, left: total, total, stale: false }
    }

    /// Another job on the same table.
    #[must_use]
    pub fn with_rows(&self, rows: Rows, left: u64) -> Self {
        let (key, condition) = (self.key.clone(), self.condition.clone());
        Self { rows, key, condition, left, ..Self::new(self.table.clone(), self.origin, self.total) }
    }

    pub fn is_copy(&self) -> bool {
        self.origin == Origin::Copy
    }
}

/// How much of a source table the target has.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Nothing,
    Part,
    All,
}

/// The jobs by table. No list is empty.
#[derive(Default)]
pub struct Jobs(BTreeMap<TableName, Vec<Job>>);

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Job> {
        self.0.values().flatten()
    }

    pub fn of(&self, table: &TableName) -> &[Job] {
        self.0.get(table).map_or(&[], Vec::as_slice)
    }

    pub fn copies(&self, table: &TableName) -> impl Iterator<Item = &Job> + use<'_> {
        self.of(table).iter().filter(|job| job.is_copy())
    }

    pub fn extent(&self, table: &TableName) -> Extent {
        match self.copies(table).next() {
            None => Extent::All,
            Some(job) if job.key.is_empty() => Extent::Nothing,
            Some(_) => Extent::Part,
        }
    }

    /// Adds the job, or replaces the one with its id.
    pub fn put(&mut self, job: Job) {
        let jobs = self.0.entry(job.table.clone()).or_default();
        match jobs.iter_mut().find(|known| known.id == job.id) {
            Some(known) => *known = job,
            None => jobs.push(job),
        }
    }

    pub fn take(&mut self, table: &TableName, mut wanted: impl FnMut(&Job) -> bool) -> Vec<Job> {
        let Some(jobs) = self.0.get_mut(table) else { return Vec::new() };
        let taken = jobs.extract_if(.., |job| wanted(job)).collect();
        if jobs.is_empty() {
            self.0.remove(table);
        }
        taken
    }
}
