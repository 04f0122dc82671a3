//! Collapses the changes to one key into their net change.
//!
//! The net change keeps the first before-image and folds in only the columns that each later change changed.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::change::{Binding, Cell, Change, Edit, Role, Row};

/// The net changes of one table, each in the place of its key's first change.
pub struct Net<'a> {
    key: &'a [usize],
    changes: Vec<Change>,
    places: HashTable<(u64, usize)>,
    hasher: RandomState,
}

/// The cell that an edit's row is found by.
pub fn key_cell(edit: &Edit, column: usize) -> Cell<'_> {
    edit.before().or(edit.after()).map_or(Cell::Absent, |row| row.cell(column))
}

/// Whether the edit stays on one known key and holds whole values, so that it can be merged.
pub fn is_mergeable(edit: &Edit, key: &[usize]) -> bool {
    let keyed = !key.is_empty() && key.iter().all(|&column| key_cell(edit, column).is_known());
    match edit {
        Edit::Update { after, .. } => {
            keyed && !key.iter().any(|&column| edit.changes(column)) && !after.has_json_diff()
        }
        _ => keyed,
    }
}

/// Whether it is safe to write the edit again after a failure: it was rolled back, or a second time ends as the first.
/// `key` is the binding's, as columns of the edit.
pub fn is_repeatable(binding: &Binding, key: &[usize], edit: &Edit) -> bool {
    let only_key = || binding.constraints.iter().all(|constraint| constraint.role == Role::Key);
    binding.transactional || (only_key() && !binding.has_rivals() && is_mergeable(edit, key))
}

impl<'a> Net<'a> {
    pub fn new(key: &'a [usize], capacity: usize) -> Self {
        let places = HashTable::with_capacity(capacity);
        Self { key, changes: Vec::with_capacity(capacity), places, hasher: RandomState::default() }
    }

    /// Adds a [mergeable](is_mergeable) change, and returns the place of its key's net change.
    pub fn add(&mut self, change: Change) -> usize {
        let mut hasher = self.hasher.build_hasher();
        self.key.iter().for_each(|&column| key_cell(&change.edit, column).hash(&mut hasher));
        let hash = hasher.finish();
        let same_key = |&(_, place): &(u64, usize)| {
            self.key.iter().all(|&column| key_cell(&self.changes[place].edit, column) == key_cell(&change.edit, column))
        };
        match self.places.entry(hash, same_key, |&(hash, _)| hash) {
            Entry::Occupied(entry) => {
                let place = entry.get().1;
                let net = &mut self.changes[place].edit;
                *net = merge(std::mem::replace(net, Edit::Delete { before: Row::default() }), change.edit);
                place
            }
            Entry::Vacant(entry) => {
                entry.insert((hash, self.changes.len()));
                self.changes.push(change);
                self.changes.len() - 1
            }
        }
    }

    pub fn get(&self, place: usize) -> &Change {
        &self.changes[place]
    }

    /// If the net change is an update, takes it out, and leaves one that starts where it ended.
    pub fn take_update(&mut self, place: usize) -> Option<Edit> {
        let net = &mut self.changes[place].edit;
        let Edit::Update { before, after } = &*net else { return None };
        let reached = (0..before.width().max(after.width())).map(|column| net.new_cell(column)).collect();
        Some(std::mem::replace(net, Edit::Update { before: reached, after: Row::default() }))
    }

    pub fn into_changes(self) -> Vec<Change> {
        self.changes
    }
}

fn merge(earlier: Edit, later: Edit) -> Edit {
    use Edit::{Delete, Insert, Replace, Update};
    match (earlier, later) {
        (earlier, Replace { before, after }) => merge(merge(earlier, Delete { before }), Insert { after }),
        (Insert { .. }, delete @ Delete { .. }) => delete,
        (Update { before, .. } | Delete { before } | Replace { before, .. }, Delete { .. }) => Delete { before },
        (Delete { before } | Replace { before, .. }, Insert { after }) => Replace { before, after },
        (Insert { after }, update @ Update { .. }) => Insert { after: fold(after, &update) },
        (Update { before, after }, update @ Update { .. }) => Update { before, after: fold(after, &update) },
        (Replace { before, after }, update @ Update { .. }) => Replace { before, after: fold(after, &update) },
        // Only a copy that overlaps the stream gives these.
        (Insert { .. } | Update { .. }, insert @ Insert { .. }) => insert,
        (Delete { .. }, update @ Update { .. }) => update,
    }
}

fn fold(mut row: Row, update: &Edit) -> Row {
    for column in (0..update.after().map_or(0, Row::width)).filter(|&column| update.changes(column)) {
        row.set(column, update.new_cell(column));
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{Encoded, Encoding};

    /// A row from one character a cell, with `_` for an absent one.
    fn row(cells: &str) -> Row {
        let cell =
            |bytes| if bytes == b"_" { Cell::Absent } else { Cell::Value(Encoded { encoding: Encoding::Text, bytes }) };
        cells.as_bytes().chunks(1).map(cell).collect()
    }

    fn edit(text: &str) -> Edit {
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["insert", after] => Edit::Insert { after: row(after) },
            ["update", before, after] => Edit::Update { before: row(before), after: row(after) },
            ["delete", before] => Edit::Delete { before: row(before) },
            ["replace", before, after] => Edit::Replace { before: row(before), after: row(after) },
            _ => panic!("{text}"),
        }
    }

    fn assert_merges(earlier: &str, later: &str, expected: &str) {
        let (merged, net) = (merge(edit(earlier), edit(later)), edit(expected));
        assert_eq!(std::mem::discriminant(&merged), std::mem::discriminant(&net), "{earlier} + {later}");
        for column in 0..3 {
            assert_eq!(merged.old_cell(column), net.old_cell(column), "{earlier} + {later}");
            assert_eq!(merged.new_cell(column), net.new_cell(column), "{earlier} + {later}");
        }
    }

    #[test]
    fn each_pair_of_kinds_merges_by_its_rule() {
        assert_merges("insert kab", "insert kcd", "insert kcd");
        assert_merges("insert kab", "update kab kcb", "insert kcb");
        assert_merges("insert kab", "delete kab", "delete kab");
        assert_merges("update kab kcb", "insert kde", "insert kde");
        assert_merges("update kab kcb", "update kcb kcd", "update kab kcd");
        assert_merges("update kab kcb", "delete kcb", "delete kab");
        assert_merges("delete kab", "insert kcd", "replace kab kcd");
        assert_merges("delete kab", "update kcd kce", "update kcd kce");
        assert_merges("delete kab", "delete kcd", "delete kab");
    }

    #[test]
    fn a_replacement_stays_one_until_its_row_is_deleted() {
        assert_merges("replace kab kcd", "update kcd kce", "replace kab kce");
        assert_merges("replace kab kcd", "delete kcd", "delete kab");
        assert_merges("update kab kcb", "replace kcb kde", "replace kab kde");
    }

    #[test]
    fn only_changed_columns_are_folded_in() {
        assert_merges("update k__ _a_", "update k__ __b", "update k__ _ab");
        assert_merges("update kab kcb", "update kxb kxd", "update kab kcd");
    }
}
