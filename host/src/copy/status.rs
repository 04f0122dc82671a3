//! How far the jobs have come.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Indexes, Job};
use crate::change::TableName;

/// The most tables that are listed by name.
const LISTED: usize = 16;

/// `copy` in `lontra status --json`. The numbers of rows rest on the source's estimates.
#[derive(Clone, Debug, Serialize)]
pub struct CopyStatus {
    pub tables_left: usize,
    pub rows_left: u64,
    /// Those that are begun.
    pub tables: Vec<TableStatus>,
    /// Tables on the target whose secondary indexes are still to be built.
    pub indexes_left: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct TableStatus {
    /// `database.table`, on the source.
    pub table: String,
    pub rows: u64,
    pub estimate: u64,
}

impl CopyStatus {
    /// `None` if nothing is left to do.
    pub fn of<'a>(jobs: impl IntoIterator<Item = &'a Job>, indexes: &[Indexes]) -> Option<Self> {
        let mut tables: BTreeMap<&TableName, [u64; 3]> = BTreeMap::new();
        for job in jobs {
            let [done, left, total] = tables.entry(&job.table).or_default();
            (*done, *left, *total) = (*done + job.done, *left + job.left, job.total);
        }
        let begun = |(name, &[done, left, total]): (&&TableName, &[u64; 3])| {
            // A finished job's count is gone with it.
            let rows = done.max(total.saturating_sub(left));
            (rows > 0).then(|| TableStatus {
                table: format!("{}.{}", name.database, name.table),
                rows,
                estimate: rows + left,
            })
        };
        (!tables.is_empty() || !indexes.is_empty()).then(|| Self {
            tables_left: tables.len(),
            rows_left: tables.values().map(|[_, left, _]| left).sum(),
            tables: tables.iter().filter_map(begun).take(LISTED).collect(),
            indexes_left: indexes.len(),
        })
    }
}

impl std::fmt::Display for CopyStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let tables = |count: usize| format!("{count} table{}", if count == 1 { "" } else { "s" });
        match self.tables_left {
            0 => write!(f, "building the indexes of {}", tables(self.indexes_left)),
            left => write!(f, "about {} rows left in {}", self.rows_left, tables(left)),
        }
    }
}
