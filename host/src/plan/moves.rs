//! Lets a transaction move a row between the shards of a merged table by inserting it first.
//!
//! Each change that takes a key or a unique value is put off until the transaction's end, along with all later
//! changes to its row. What is left only frees values or leaves them alone, and is on other rows, so it may go first.

use foldhash::HashSet;

use super::conflict::{Held, held, sides, touches};
use super::{Bindings, address, id};
use crate::change::{Change, Edit, Role};

/// What one transaction has put off so far.
#[derive(Default)]
pub struct Postponed {
    rows: HashSet<u64>,
    shards: HashSet<usize>,
    /// Those with a change put off whose row has no name.
    nameless: HashSet<usize>,
}

impl Postponed {
    /// About the bytes that it keeps.
    pub fn weight(&self) -> usize {
        self.rows.len() * 2 * size_of::<u64>()
    }

    /// Whether the routed change is to be put off. Call it for each, in order.
    pub fn takes(&mut self, change: &Change, bindings: &Bindings) -> bool {
        let (binding, edit, shard) = (bindings.of(change), &change.edit, address(&change.table));
        // A cascade reaches rows that no change names.
        if !binding.merged || binding.family.is_some() {
            return false;
        }
        let mut unique = binding.constraints.iter().filter(|index| matches!(index.role, Role::Key | Role::Unique));
        let takes_value = !matches!(edit, Edit::Delete { .. }) && unique.any(|index| touches(index, edit));
        if !takes_value && !self.shards.contains(&shard) {
            return false;
        }
        let name = |&side| match held(id(shard), &binding.key, edit, side) {
            Held::Value(name) if !binding.key.is_empty() => Some(name),
            _ => None,
        };
        self.shards.insert(shard);
        let Some(names) = sides(edit).iter().map(name).collect::<Option<Vec<u64>>>() else {
            self.nameless.insert(shard);
            return true;
        };
        let waits = takes_value || self.nameless.contains(&shard) || names.iter().any(|name| self.rows.contains(name));
        self.rows.extend(names.into_iter().filter(|_| waits));
        waits
    }
}
