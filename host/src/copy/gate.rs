//! Holds back the stream's changes to rows that are not copied yet. No I/O.
//!
//! So the target always holds a subset of the source's rows at the stream's position, each of them exact. No update
//! misses its row, no copied row finds one in its way, and no two rows meet in a unique index.

use std::collections::HashSet;

use super::Key;
use super::window::whole_row;
use crate::change::{Edit, Table};

/// The rows of one table that are still to be copied.
pub struct Pending<'a> {
    pub table: &'a Table,
    pub key: &'a [usize],
    /// Of the keys in hand, those in a range that is not read yet.
    pub ahead: &'a HashSet<Key>,
    /// Single rows that were passed over.
    pub holes: &'a mut HashSet<Key>,
    pub holes_changed: bool,
}

#[derive(Debug)]
pub enum Verdict {
    Pass,
    Hold,
    /// The row crosses the edge of what is copied, and this is what that means for the target.
    Instead(Edit),
}

/// The keys of both images. `None` for one that lacks part of it.
pub fn keys_of<'a>(edit: &'a Edit, key: &'a [usize]) -> impl Iterator<Item = Option<Key>> + 'a {
    let old = edit.before().map(|_| Key::of(key, |column| edit.old_cell(column)));
    old.into_iter().chain(edit.after().map(|_| Key::of(key, |column| edit.new_cell(column))))
}

impl Pending<'_> {
    /// Takes the table's edits in order. Each must name its keys.
    pub fn judge(&mut self, edit: &Edit) -> Verdict {
        let keys: Vec<Key> = keys_of(edit, self.key).flatten().collect();
        let (Some(old), Some(new)) = (keys.first(), keys.last()) else { return Verdict::Pass };
        let is_pending = |key| self.ahead.contains(key) || self.holes.contains(key);
        let (from_pending, to_pending) = (is_pending(old), is_pending(new));
        if old != new || edit.after().is_none() {
            self.holes_changed |= self.holes.remove(old);
        }
        match (from_pending, to_pending, edit.before()) {
            (false, true, Some(before)) => Verdict::Instead(Edit::Delete { before: before.clone() }),
            (false, ..) => Verdict::Pass,
            (true, true, _) => Verdict::Hold,
            (true, false, _) => whole_row(edit, self.table).map_or_else(
                || {
                    self.holes_changed |= self.holes.insert(new.clone());
                    Verdict::Hold
                },
                |after| Verdict::Instead(Edit::Insert { after }),
            ),
        }
    }
}
