//! Cuts transactions into rows under `split_transactions`, and leaves out the rows that an earlier run applied.
//!
//! A cut batch lists a transaction once for each of its rows, so that a row's plugin output stays tied to it.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Bindings, id};
use crate::change::{Batch, Change, Origin, RowSet, Table, TxnId};

/// A row's name in a [`RowSet`].
pub struct RowId {
    pub(super) table: Arc<Table>,
    pub(super) place: u64,
}

#[derive(Default)]
pub struct Splitter {
    applied: RowSet,
    /// The transaction in hand, which may go on in the next fragment, and its rows so far in each table.
    txn: Option<TxnId>,
    seen: HashMap<u64, u64>,
}

impl Splitter {
    /// `applied` is honoured even by a session that cuts nothing.
    pub fn new(applied: RowSet) -> Self {
        Self { applied, ..Self::default() }
    }

    /// Returns the row that each of the batch's transactions now stands for: `None` if it is whole, and no list at
    /// all if every one is.
    pub fn split(&mut self, batch: &mut Batch, bindings: &Bindings, cuts: bool) -> Vec<Option<RowId>> {
        if !cuts && !batch.txns.iter().any(|txn| self.applied.has_rows_of(txn.id)) {
            return Vec::new();
        }
        // A processor is told which changes belong to one transaction.
        let stays_whole = |change: &Change| {
            change.origin != Origin::Stream || bindings.of_source(&change.table).iter().any(|route| route.processed)
        };
        let mut rows = Vec::new();
        let mut changes = std::mem::take(&mut batch.changes).into_iter().peekable();
        for (index, txn) in std::mem::take(&mut batch.txns).into_iter().enumerate() {
            let own = std::iter::from_fn(|| changes.next_if(|change| change.txn as usize == index));
            let left: Vec<_> = own.filter_map(|change| Some((self.admit(txn.id, &change)?, change))).collect();
            let is_cut = cuts && !left.is_empty() && !left.iter().any(|(_, change)| stays_whole(change));
            if !is_cut {
                batch.txns.push(txn.clone());
                rows.push(None);
            }
            for (place, change) in left {
                if is_cut {
                    batch.txns.push(txn.clone());
                    rows.push(Some(RowId { table: change.table.clone(), place }));
                }
                batch.changes.push(Change { txn: batch.txns.len() as u32 - 1, ..change });
            }
        }
        rows
    }

    /// The row's place, unless it is applied.
    fn admit(&mut self, txn: TxnId, change: &Change) -> Option<u64> {
        if self.txn.replace(txn) != Some(txn) {
            self.seen.clear();
        }
        let seen = self.seen.entry(id(&change.table.name)).or_default();
        let place = std::mem::replace(seen, *seen + 1);
        (!self.applied.contains(txn, &change.table.name, place)).then_some(place)
    }
}
