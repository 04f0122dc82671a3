//! One change, as a processor reads it.

use std::any::Any;

use crate::bindings::processor::{self, ImageColumn};
use crate::cells::{Reader, bit};
use crate::plan::Bound;
use crate::{ChangeKind, Column, Result, Row, Table, Transaction};

pub(crate) struct Changes {
    pub kinds: Vec<ChangeKind>,
    pub before: Vec<Reader>,
    pub after: Vec<Reader>,
    pub changed: Vec<Vec<u32>>,
    pub transactions: Vec<Transaction>,
    pub transaction_indexes: Vec<u32>,
}

impl Changes {
    pub fn new(changes: processor::Changes) -> Result<Self> {
        let processor::Changes { kinds, before, after, changed, transactions, transaction_indexes } = changes;
        let read = |image: Vec<ImageColumn>| image.into_iter().map(Reader::of_image).collect::<Result<_>>();
        Ok(Self { kinds, before: read(before)?, after: read(after)?, changed, transactions, transaction_indexes })
    }
}

/// An insert, update or delete of one row.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub(crate) plan: &'a Bound,
    pub(crate) changes: &'a Changes,
    pub(crate) index: usize,
}

impl<'a> Change<'a> {
    #[inline]
    pub fn kind(&self) -> ChangeKind {
        self.changes.kinds[self.index]
    }

    /// `None` for an insert.
    #[inline]
    pub fn before(&self) -> Option<Row<'a>> {
        (self.kind() != ChangeKind::Insert).then(|| self.image(&self.changes.before))
    }

    /// `None` for a delete.
    #[inline]
    pub fn after(&self) -> Option<Row<'a>> {
        (self.kind() != ChangeKind::Delete).then(|| self.image(&self.changes.after))
    }

    /// The row after the change, or the row that it deletes.
    #[inline]
    pub fn row(&self) -> Row<'a> {
        self.after().unwrap_or_else(|| self.image(&self.changes.before))
    }

    /// Whether it alters this column, which need not be one that the plan reads. An insert or a delete alters all.
    pub fn changed(&self, column: &str) -> Result<bool> {
        let columns = &self.plan.table.columns;
        let exact = columns.iter().position(|candidate| candidate.name == column);
        let index = exact.map_or_else(|| self.plan.table.index_of(column), Ok)?;
        Ok(bit(&self.changes.changed[index], self.index))
    }

    /// The columns that it alters, in the table's order.
    pub fn changed_columns(&self) -> impl Iterator<Item = &'a Column> + use<'a> {
        let (columns, index) = (self.plan.table.columns.iter().zip(&self.changes.changed), self.index);
        columns.filter(move |(_, changed)| bit(changed, index)).map(|(column, _)| column)
    }

    /// Its origin, position and commit time.
    pub fn transaction(&self) -> &'a Transaction {
        &self.changes.transactions[self.changes.transaction_indexes[self.index] as usize]
    }

    pub fn table(&self) -> &'a Table {
        &self.plan.table
    }

    /// What the plan kept for this table by [`Plan::with_state`](crate::Plan::with_state).
    #[inline]
    pub fn state<T: Any>(&self) -> Result<&'a T> {
        self.plan.state()
    }

    #[inline]
    fn image(&self, columns: &'a [Reader]) -> Row<'a> {
        Row { plan: self.plan, columns, index: self.index }
    }
}

impl ChangeKind {
    /// `insert`, `update` or `delete`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

impl crate::Origin {
    /// `stream`, `copy` or `repair`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stream => "stream",
            Self::Copy => "copy",
            Self::Repair => "repair",
        }
    }
}
