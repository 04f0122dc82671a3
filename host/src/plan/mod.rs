//! Splits a batch into lanes that may commit in any order.
//!
//! The reference is serial replay in source order. Two transactions share a lane when they share a conflict
//! key, so every order of lanes gives that result, and so does replaying the lanes that a crash left out.
//! Keys may over-approximate: a false conflict costs parallelism, never correctness.

mod bind;
mod conflict;
mod lanes;
mod order;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use bind::{Routed, bind};
use lanes::Ties;

use crate::change::{Binding, Change, Edit, Role, Table, Txn, TxnSet, Write};
use crate::merge::{Net, is_mergeable, is_repeatable};

/// One target transaction.
#[derive(Debug, Default)]
pub struct Lane {
    /// The source transactions that it applies, including those whose every row was filtered out.
    pub txns: TxnSet,
    pub writes: Vec<Write>,
}

/// The bindings of a batch's tables, found by either side of the plugins: by the source's definition or the
/// routed one.
#[derive(Clone, Default)]
pub struct Bindings(HashMap<usize, Entry>);

#[derive(Clone)]
struct Entry {
    /// Keeps the address from being reused.
    _table: Arc<Table>,
    binding: Arc<Binding>,
    merges_early: bool,
}

fn address(table: &Arc<Table>) -> usize {
    Arc::as_ptr(table) as usize
}

impl Bindings {
    pub fn insert(&mut self, source: &Arc<Table>, routed: &Routed<'_>, binding: Binding) {
        // Merging hides the values that a row held in between, so no other constraint may depend on them.
        let merges_early = (routed.filtered || routed.computed.contains(&true))
            && binding.constraints.iter().all(|constraint| constraint.role == Role::Key)
            && !binding.key_may_collide;
        let binding = Arc::new(binding);
        for table in [source, &binding.table] {
            self.0.insert(address(table), Entry { _table: table.clone(), binding: binding.clone(), merges_early });
        }
    }

    pub fn contains(&self, table: &Arc<Table>) -> bool {
        self.0.contains_key(&address(table))
    }

    pub fn get(&self, table: &Arc<Table>) -> Option<&Arc<Binding>> {
        self.0.get(&address(table)).map(|entry| &entry.binding)
    }

    /// Whether a failure among the changes leaves nothing behind that trying again would write twice.
    pub fn are_repeatable(&self, changes: &[Change]) -> bool {
        changes.iter().all(|change| {
            self.0.get(&address(&change.table)).is_none_or(|entry| is_repeatable(&entry.binding, &change.edit))
        })
    }

    fn entry(&self, change: &Change) -> &Entry {
        &self.0[&address(&change.table)]
    }

    fn of(&self, change: &Change) -> &Arc<Binding> {
        &self.entry(change).binding
    }
}

/// Plans one batch, whose every table must be in `bindings`.
pub struct Planner<'a> {
    bindings: &'a Bindings,
    txns: &'a [Txn],
    ties: Ties,
}

impl<'a> Planner<'a> {
    pub fn new(bindings: &'a Bindings, txns: &'a [Txn]) -> Self {
        Self { bindings, txns, ties: Ties::new(txns.len()) }
    }

    /// Merges what can be merged before the plugins, which then see fewer rows. Other tables cross unmerged.
    pub fn merge_early(&mut self, changes: Vec<Change>) -> Vec<Change> {
        let bindings = self.bindings;
        if !changes.iter().any(|change| bindings.entry(change).merges_early) {
            return changes;
        }
        let unmergeable: HashSet<usize> = (changes.iter())
            .filter(|change| {
                !bindings.entry(change).merges_early || !is_mergeable(&change.edit, &bindings.of(change).key)
            })
            .map(|change| address(&change.table))
            .collect();
        let mut nets: HashMap<usize, Net<'_>> = HashMap::default();
        let mut merged = Vec::with_capacity(changes.len());
        for change in changes {
            let (table, txn) = (address(&change.table), change.txn);
            if unmergeable.contains(&table) {
                merged.push(change);
                continue;
            }
            let net = nets.entry(table).or_insert_with(|| Net::new(&bindings.of(&change).key, 0));
            let place = net.add(change);
            self.ties.join(net.get(place).txn, txn);
        }
        merged.extend(nets.into_values().flat_map(Net::into_changes));
        merged
    }

    /// Spreads the routed changes over at most `lanes` lanes, giving each at least `least` changes.
    pub fn plan(mut self, changes: Vec<Change>, lanes: usize, least: usize) -> Vec<Lane> {
        let lanes = lanes.min(changes.len() / least).max(1);
        let cascading: HashSet<u64> = (changes.iter())
            .filter_map(|change| self.bindings.of(change).family.filter(|_| cascades(self.bindings.of(change), change)))
            .collect();
        if lanes > 1 {
            conflict::tie(&changes, self.bindings, &cascading, &mut self.ties);
        }
        let lane_of = self.ties.balance(&changes, lanes);
        let mut shares: Vec<Vec<Change>> = (0..lanes).map(|_| Vec::with_capacity(changes.len() / lanes)).collect();
        for change in changes {
            shares[lane_of[change.txn as usize]].push(change);
        }
        let lane = |(index, share)| Lane {
            txns: self.txns.iter().zip(&lane_of).filter(|&(_, &lane)| lane == index).map(|(txn, _)| txn.id).collect(),
            writes: order::writes(share, self.bindings, &cascading),
        };
        shares.into_iter().enumerate().map(lane).filter(|lane| !lane.txns.is_empty()).collect()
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
