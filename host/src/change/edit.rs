//! One row's change.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cell, Row, Table};

#[derive(Clone, Debug)]
pub struct Change {
    /// The definition that its rows follow: the source's, and after routing the target's name and columns.
    pub table: Arc<Table>,
    pub edit: Edit,
    /// Its transaction's index in the batch.
    pub txn: u32,
    pub origin: Origin,
    /// Whether the source ran its foreign keys' cascades without logging them.
    pub cascades: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Stream,
    Copy,
    Repair,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Insert {
        after: Row,
    },
    /// A cell that is absent from `after` did not change.
    Update {
        before: Row,
        after: Row,
    },
    Delete {
        before: Row,
    },
    /// A delete merged with a later insert, and written as those two.
    Replace {
        before: Row,
        after: Row,
    },
}

impl Edit {
    #[inline]
    pub fn before(&self) -> Option<&Row> {
        match self {
            Edit::Insert { .. } => None,
            Edit::Update { before, .. } | Edit::Delete { before } | Edit::Replace { before, .. } => Some(before),
        }
    }

    #[inline]
    pub fn after(&self) -> Option<&Row> {
        match self {
            Edit::Delete { .. } => None,
            Edit::Insert { after } | Edit::Update { after, .. } | Edit::Replace { after, .. } => Some(after),
        }
    }

    pub fn images_mut(&mut self) -> impl Iterator<Item = &mut Row> {
        let images = match self {
            Edit::Insert { after: only } | Edit::Delete { before: only } => [Some(only), None],
            Edit::Update { before, after } | Edit::Replace { before, after } => [Some(before), Some(after)],
        };
        images.into_iter().flatten()
    }

    /// Whether it may leave the column other than it found it.
    #[inline]
    pub fn changes(&self, column: usize) -> bool {
        let Edit::Update { before, after } = self else { return true };
        match after.cell(column) {
            Cell::Absent => false,
            Cell::JsonDiff(diff) => !diff.is_empty(),
            cell => cell != before.cell(column),
        }
    }

    #[inline]
    pub fn old_cell(&self, column: usize) -> Cell<'_> {
        self.before().map_or(Cell::Absent, |row| row.cell(column))
    }

    /// What the column holds afterwards, as far as either image tells.
    #[inline]
    pub fn new_cell(&self, column: usize) -> Cell<'_> {
        match (self, self.after().map_or(Cell::Absent, |row| row.cell(column))) {
            (Edit::Update { before, .. }, Cell::Absent) => before.cell(column),
            (_, cell) => cell,
        }
    }
}

impl Change {
    /// The bytes that it counts against the memory budget.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.edit.before().into_iter().chain(self.edit.after()).map(Row::weight).sum::<usize>()
    }
}
