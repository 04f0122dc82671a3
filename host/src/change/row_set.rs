//! Sets of the rows of transactions, for those that are applied in parts.

use std::collections::BTreeMap;

use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use super::{Position, Series, TableName, TxnId};

/// A row is named by its place among the changes that its transaction made to its table on the source. That stays
/// the same under other plugins, and when other tables join or leave the config.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowSet(BTreeMap<(Series, u64), BTreeMap<TableName, RangeSet<u64>>>);

impl RowSet {
    pub fn insert(&mut self, txn: TxnId, table: &TableName, row: u64) {
        let tables = self.0.entry((txn.series, txn.number)).or_default();
        match tables.get_mut(table) {
            Some(rows) => rows.insert(row..row + 1),
            None => tables.entry(table.clone()).or_default().insert(row..row + 1),
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for (txn, tables) in &other.0 {
            for (table, rows) in tables {
                self.0.entry(*txn).or_default().entry(table.clone()).or_default().extend(rows.iter().cloned());
            }
        }
    }

    pub fn contains(&self, txn: TxnId, table: &TableName, row: u64) -> bool {
        let rows = self.0.get(&(txn.series, txn.number)).and_then(|tables| tables.get(table));
        rows.is_some_and(|rows| rows.contains(&row))
    }

    pub fn has_rows_of(&self, txn: TxnId) -> bool {
        self.0.contains_key(&(txn.series, txn.number))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn txns(&self) -> impl Iterator<Item = TxnId> {
        self.0.keys().map(|&(series, number)| TxnId { series, number })
    }

    pub fn forget_inside(&mut self, position: &Position) {
        self.0.retain(|&(series, number), _| !position.contains(&TxnId { series, number }));
    }
}
