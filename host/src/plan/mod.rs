//! Splits a batch into lanes that may commit in any order, stage by stage.
//!
//! The reference is serial replay in source order. Two transactions share a lane when they share a conflict
//! key, so every order of lanes gives that result, and so does replaying the lanes that a crash left out.
//! Keys may over-approximate: a false conflict costs parallelism, never correctness.

mod actions;
mod bind;
mod bindings;
mod conflict;
mod constraints;
mod lanes;
mod moves;
mod order;
mod split;
#[cfg(test)]
mod tests;
mod weights;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

pub use bind::{Routed, bind};
pub use bindings::Bindings;
use lanes::{Seat, Ties};
pub use moves::Postponed;
pub use split::{RowId, Splitter};
pub use weights::may_remove;

use crate::change::{Binding, Change, Edit, Note, Origin, RowSet, Table, Txn, TxnId, TxnSet, Write};
use crate::error::Result;
use crate::merge::{Net, is_mergeable};

/// One target transaction.
#[derive(Debug, Default)]
pub struct Lane {
    /// It begins once the lanes of earlier stages have committed.
    pub stage: usize,
    /// The source transactions that it applies, including those whose every row was filtered out.
    pub txns: TxnSet,
    /// Its share of the transactions that are split over several lanes.
    pub rows: RowSet,
    pub writes: Vec<Write>,
    pub notes: Vec<Note>,
}

fn address(table: &Arc<Table>) -> usize {
    Arc::as_ptr(table) as usize
}

fn id(of: impl Hash) -> u64 {
    FixedState::default().hash_one(of)
}

/// Plans one batch, whose every table must be in `bindings`.
pub struct Planner<'a> {
    bindings: &'a Bindings,
    txns: &'a [Txn],
    rows: &'a [Option<RowId>],
    /// More of its one transaction is to come.
    in_part: bool,
    ties: Ties,
}

/// What one lane is given.
#[derive(Default)]
struct Share {
    txns: Vec<TxnId>,
    rows: RowSet,
    changes: Vec<Change>,
}

impl<'a> Planner<'a> {
    pub fn new(bindings: &'a Bindings, txns: &'a [Txn]) -> Self {
        Self { bindings, txns, rows: &[], in_part: false, ties: Ties::new(txns.len()) }
    }

    /// For a batch that has been through [`Splitter::split`].
    #[must_use]
    pub fn of_rows(self, rows: &'a [Option<RowId>]) -> Self {
        Self { rows, ..self }
    }

    /// For a batch that is one page of a split transaction. Its lanes record rows, and never the whole.
    #[must_use]
    pub fn in_part(self) -> Self {
        Self { in_part: true, ..self }
    }

    /// Merges what can be merged before the plugins, which then see fewer rows. Other tables cross unmerged.
    pub fn merge_early(&mut self, changes: Vec<Change>) -> Vec<Change> {
        let bindings = self.bindings;
        if !changes.iter().any(|change| bindings.early_key(change).is_some()) {
            return changes;
        }
        let merges = |change: &Change| {
            change.origin == Origin::Stream
                && bindings.early_key(change).is_some_and(|key| is_mergeable(&change.edit, key))
        };
        let unmergeable: HashSet<usize> =
            changes.iter().filter(|change| !merges(change)).map(|change| address(&change.table)).collect();
        let mut nets: HashMap<usize, Net<'_>> = HashMap::default();
        let mut merged = Vec::with_capacity(changes.len());
        for change in changes {
            let (table, txn) = (address(&change.table), change.txn);
            let Some(key) = bindings.early_key(&change).filter(|_| !unmergeable.contains(&table)) else {
                merged.push(change);
                continue;
            };
            let net = nets.entry(table).or_insert_with(|| Net::new(key, 0));
            let place = net.add(change);
            self.ties.join(net.get(place).txn, txn);
        }
        merged.extend(nets.into_values().flat_map(Net::into_changes));
        merged
    }

    /// Spreads the routed changes over at most `lanes` lanes at a time, giving each at least `least` changes.
    pub fn plan(mut self, changes: Vec<Change>, lanes: usize, least: usize) -> Result<Vec<Lane>> {
        let lanes = lanes.min(changes.len() / least).max(1);
        let cascading: HashSet<u64> = (changes.iter())
            .filter_map(|change| self.bindings.of(change).family.filter(|_| cascades(self.bindings.of(change), change)))
            .collect();
        let stage_of = if lanes > 1 {
            conflict::tie(&changes, self.bindings, &cascading, &mut self.ties);
            weights::stages(&changes, self.bindings, &mut self.ties)
        } else {
            vec![0; self.txns.len()]
        };
        let seats = self.ties.balance(&changes, &stage_of, lanes, least);
        let lane = |(seat, share): (Seat, Share)| {
            let writes = order::writes(share.changes, self.bindings, &cascading)?;
            Ok(Lane {
                stage: seat.stage,
                txns: share.txns.into_iter().collect(),
                rows: share.rows,
                writes,
                notes: Vec::new(),
            })
        };
        self.share_out(changes, &seats).into_iter().map(lane).collect()
    }

    /// The rows of a split transaction count as one again within each share.
    fn share_out(&self, changes: Vec<Change>, seats: &[Seat]) -> BTreeMap<Seat, Share> {
        let mut shares: BTreeMap<Seat, Share> = BTreeMap::new();
        let mut first_of: Vec<u32> = Vec::with_capacity(seats.len());
        let row = |unit: usize| self.rows.get(unit).and_then(Option::as_ref);
        for units in self.txns.chunk_by(|one, next| !self.rows.is_empty() && one.id == next.id) {
            let (txn, first) = (units[0].id, first_of.len());
            first_of.resize(first + units.len(), first as u32);
            let is_whole = !self.in_part && seats[first..first_of.len()].iter().all(|&seat| seat == seats[first]);
            for (unit, &seat) in seats.iter().enumerate().skip(first).take(if is_whole { 1 } else { units.len() }) {
                if is_whole {
                    shares.entry(seat).or_default().txns.push(txn);
                } else if let Some(row) = row(unit) {
                    shares.entry(seat).or_default().rows.insert(txn, &row.table.name, row.place);
                }
            }
        }
        for change in changes {
            let unit = change.txn as usize;
            shares.entry(seats[unit]).or_default().changes.push(Change { txn: first_of[unit], ..change });
        }
        shares
    }
}

/// Whether the target has to run foreign keys to repeat what the change did on the source.
fn cascades(binding: &Binding, change: &Change) -> bool {
    change.cascades
        && match change.edit {
            Edit::Insert { .. } => false,
            Edit::Update { .. } => binding.updates_cascade.iter().any(|&column| change.edit.changes(column)),
            Edit::Delete { .. } | Edit::Replace { .. } => binding.deletes_cascade,
        }
}
