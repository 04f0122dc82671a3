//! Brings rows from a snapshot up to the high mark. No I/O.
//!
//! The snapshot may or may not show each change between the marks. A key that none of them touched is exact as it
//! is. For any other, replaying them all in order ends the same wherever the snapshot lies, as long as each one
//! states its result. A JSON diff does not, nor does half a row that arrives from elsewhere.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Key, Low};
use crate::change::{Cell, Change, Edit, Row, Table, TableName, Txn};

/// What the stream did between the marks to the tables that are being read.
pub struct Window {
    low: Low,
    edits: BTreeMap<TableName, Vec<Edit>>,
    /// Bytes left for `edits`.
    room: usize,
    /// Tables whose reads cannot be used, since DDL, a cascade or too many changes have reached them.
    spoiled: BTreeSet<TableName>,
    redefined: BTreeSet<TableName>,
}

/// What a touched key holds at the high mark.
#[derive(Debug)]
pub enum Fate {
    Row(Row),
    Gone,
    /// A row that has to be read again.
    Unsure,
}

pub struct Replayed {
    pub untouched: Vec<Row>,
    /// From all over the table, and not only from what was read.
    pub touched: HashMap<Key, Fate>,
}

impl Window {
    pub fn new(low: Low, tables: impl IntoIterator<Item = TableName>, room: usize) -> Self {
        let edits = tables.into_iter().map(|name| (name, Vec::new())).collect();
        Self { low, edits, room, spoiled: BTreeSet::new(), redefined: BTreeSet::new() }
    }

    /// Takes each change up to the high mark, with the tables that its unlogged cascades may have reached.
    pub fn note(&mut self, txn: &Txn, change: &Change, reached: &BTreeSet<TableName>) {
        if self.low.contains(txn) {
            return;
        }
        self.spoiled.extend(reached.iter().cloned());
        if let Some(edits) = self.edits.get_mut(&change.table.name) {
            match self.room.checked_sub(change.weight()) {
                Some(room) => {
                    self.room = room;
                    edits.push(change.edit.clone());
                }
                None => drop(self.spoiled.insert(change.table.name.clone())),
            }
        }
    }

    /// Part of what was noted has been rolled back.
    pub fn spoil(&mut self) {
        self.spoiled.extend(self.edits.keys().cloned());
    }

    pub fn redefine(&mut self, table: &TableName) {
        self.redefined.insert(table.clone());
    }

    /// Whether DDL may be why a read of the table failed.
    pub fn is_redefined(&self, table: &TableName) -> bool {
        self.redefined.contains(table)
    }

    /// `None` if a read of the table cannot be used.
    pub fn edits(&self, table: &TableName) -> Option<&[Edit]> {
        let usable = !self.spoiled.contains(table) && !self.redefined.contains(table);
        self.edits.get(table).map(Vec::as_slice).filter(|_| usable)
    }
}

/// The row that an edit leaves, if the edit alone tells all of it.
pub fn whole_row(edit: &Edit, table: &Table) -> Option<Row> {
    let cells = (0..table.columns.len()).map(|column| edit.new_cell(column));
    cells.clone().all(|cell| cell.is_known()).then(|| cells.collect())
}

/// `None` if an edit does not name its row by the `key` columns.
pub fn replay(mut rows: Vec<Row>, edits: &[Edit], table: &Table, key: &[usize]) -> Option<Replayed> {
    let mut touched = HashMap::new();
    let mut steps = Vec::new();
    for edit in edits {
        let old = edit.before().map_or(Some(None), |_| Key::of(key, |column| edit.old_cell(column)).map(Some))?;
        let new = edit.after().map_or(Some(None), |_| Key::of(key, |column| edit.new_cell(column)).map(Some))?;
        touched.extend(old.iter().chain(&new).map(|key| (key.clone(), Fate::Gone)));
        steps.push((edit, old, new));
    }
    if !touched.is_empty() {
        rows.retain_mut(|row| {
            let fate = Key::of(key, |column| row.cell(column)).and_then(|key| touched.get_mut(&key));
            fate.map(|fate| *fate = Fate::Row(std::mem::take(row))).is_none()
        });
    }
    for (edit, old, new) in steps {
        let stays = old == new && matches!(edit, Edit::Update { .. });
        let earlier = old.and_then(|old| touched.insert(old, Fate::Gone)).filter(|_| stays);
        if let Some(new) = new {
            let row = whole_row(edit, table).or_else(|| fold(earlier?, edit, table));
            touched.insert(new, row.map_or(Fate::Unsure, Fate::Row));
        }
    }
    Some(Replayed { untouched: rows, touched })
}

fn fold(earlier: Fate, update: &Edit, table: &Table) -> Option<Row> {
    let Fate::Row(mut row) = earlier else { return None };
    for (index, column) in table.columns.iter().enumerate() {
        match update.new_cell(index) {
            // A generated column changes with its inputs, and a minimal image need not say so.
            Cell::Absent if !column.generated => {}
            Cell::Absent | Cell::JsonDiff(_) => return None,
            cell => row.set(index, cell),
        }
    }
    Some(row)
}
