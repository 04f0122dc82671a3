//! Transactions on their way from the source to the target.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Change, Edit, Place, Position, TableName, TxnId};
use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Txn {
    pub id: TxnId,
    /// Where it starts.
    pub place: Place,
    /// When the source committed it, in microseconds since the Unix epoch.
    pub time: u64,
}

/// How far the stream has come: all that a later reader needs to go on from there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub position: Position,
    /// XA transactions inside `position` that still wait for their commit, oldest first. Their rows have not
    /// passed the plugins and so cannot be stored on the target: a later reader reads them again.
    pub prepared: Vec<Prepared>,
    /// Those that exist at `position`, oldest first. Only a session that logs statements tells of them.
    pub temporary_tables: Vec<TemporaryTable>,
}

/// Within its session, it hides the real table of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemporaryTable {
    /// The server's id in the high half, and the connection's in the low.
    pub session: u64,
    pub name: TableName,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prepared {
    pub id: TxnId,
    pub xid: String,
    /// The position just before it, unless it changed no mapped table.
    pub from: Option<Position>,
}

/// An error, with the transaction that it stops the stream at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub error: Error,
    pub at: Option<Box<Obstacle>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub txn: Txn,
    /// If it is DDL, its number among the transaction's DDL statements.
    pub statement: Option<u32>,
    /// What the operator would lose by skipping it.
    pub holds: Vec<String>,
}

impl Fault {
    pub fn at(error: Error, txn: &Txn, statement: Option<u32>, holds: Vec<String>) -> Self {
        Self { error, at: Some(Box::new(Obstacle { txn: txn.clone(), statement, holds })) }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, at: None }
    }
}

impl Progress {
    /// Where a reader has to begin.
    pub fn start(&self) -> &Position {
        self.prepared.iter().find_map(|prepared| prepared.from.as_ref()).unwrap_or(&self.position)
    }
}

/// Transactions with their changes, both in source order.
#[derive(Debug, Default)]
pub struct Batch {
    pub txns: Vec<Txn>,
    pub changes: Vec<Change>,
    /// The sum of the changes' weights.
    pub weight: usize,
    /// What has been reached once the batch is applied.
    pub progress: Option<Progress>,
    /// Changes to rows that are not copied yet. Only a processor hears of them.
    pub unwritten: Vec<Change>,
    /// What must commit together with it. Only a batch that takes one lane has any.
    pub notes: Vec<Note>,
}

/// A change to what a copy keeps on the target.
#[derive(Clone, Debug)]
pub struct Note {
    pub id: u64,
    pub body: Option<Vec<u8>>,
}

impl Note {
    pub fn removing(id: u64) -> Self {
        Self { id, body: None }
    }
}

impl Batch {
    pub fn push(&mut self, txn: Txn, changes: impl IntoIterator<Item = Change>) {
        let index = self.txns.len() as u32;
        self.txns.push(txn);
        for change in changes {
            self.weight += change.weight();
            self.changes.push(Change { txn: index, ..change });
        }
    }

    /// Adds to the last transaction.
    pub fn push_unwritten(&mut self, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            self.weight += change.weight();
            self.unwritten.push(Change { txn: self.txns.len() as u32 - 1, ..change });
        }
    }

    /// Takes its first `count` transactions, which have no progress of their own.
    #[must_use]
    pub fn take_first(&mut self, count: usize) -> Self {
        let changes = self.changes.drain(..self.changes.partition_point(|change| (change.txn as usize) < count));
        let mut first =
            Self { changes: changes.collect(), txns: self.txns.drain(..count).collect(), ..Self::default() };
        first.weight = first.changes.iter().map(Change::weight).sum();
        self.weight -= first.weight;
        self.changes.iter_mut().for_each(|change| change.txn -= count as u32);
        first
    }

    pub fn append(&mut self, later: Self) {
        let first = self.txns.len() as u32;
        self.unwritten.extend(later.unwritten.into_iter().map(|change| Change { txn: first + change.txn, ..change }));
        self.txns.extend(later.txns);
        self.changes.extend(later.changes.into_iter().map(|change| Change { txn: first + change.txn, ..change }));
        self.weight += later.weight;
        self.progress = later.progress.or(self.progress.take());
    }

    /// Splits it into batches of at most `size` transactions.
    pub fn split(self, size: usize) -> Vec<Self> {
        let mut parts = vec![Self::default()];
        let mut changes = self.changes.into_iter().peekable();
        let mut unwritten = self.unwritten.into_iter().peekable();
        for (index, txn) in self.txns.into_iter().enumerate() {
            if index > 0 && index % size == 0 {
                parts.push(Self::default());
            }
            parts[index / size]
                .push(txn, std::iter::from_fn(|| changes.next_if(|change| change.txn as usize == index)));
            parts[index / size]
                .push_unwritten(std::iter::from_fn(|| unwritten.next_if(|change| change.txn as usize == index)));
        }
        if let Some(last) = parts.last_mut() {
            last.progress = self.progress;
        }
        parts
    }

    /// What it holds, one line a table and with no value of any row.
    pub fn summary(&self) -> Vec<String> {
        let mut counts: BTreeMap<_, [u64; 3]> = BTreeMap::new();
        for change in self.changes.iter().chain(&self.unwritten) {
            let kind = match change.edit {
                Edit::Insert { .. } | Edit::Replace { .. } => 0,
                Edit::Update { .. } => 1,
                Edit::Delete { .. } => 2,
            };
            counts.entry(&change.table.name).or_default()[kind] += 1;
        }
        let line = |(table, [inserted, updated, deleted]): (_, [u64; 3])| {
            format!("{table}: {inserted} inserted, {updated} updated, {deleted} deleted")
        };
        counts.into_iter().map(line).collect()
    }
}
