//! A few recent changes of each table, on which a new version of its plugins is tried.
//!
//! They have not passed the plugins, so they stay in memory and nothing prints them.

use std::collections::VecDeque;

use crate::change::Change;

const MOST_TABLES: usize = 32;
const MOST_PER_TABLE: usize = 64;
/// So that the cost of a batch does not grow with its size.
const MOST_PER_BATCH: usize = 64;

#[derive(Default)]
pub struct Recent {
    /// The table that changed last is at the back.
    tables: VecDeque<Kept>,
    /// The bytes that each table may keep.
    share: usize,
}

/// Never empty, and oldest first.
#[derive(Default)]
struct Kept {
    changes: VecDeque<Change>,
    weight: usize,
}

impl Recent {
    pub fn within(bytes: usize) -> Self {
        Self { tables: VecDeque::new(), share: bytes / MOST_TABLES }
    }

    /// The step between the changes of a batch that are to be offered.
    pub(super) fn stride(batch: usize) -> usize {
        batch.div_ceil(MOST_PER_BATCH)
    }

    pub(super) fn offer(&mut self, change: &Change) {
        if change.weight() > self.share {
            return;
        }
        let known = self.tables.iter().rposition(|kept| kept.changes[0].table.name == change.table.name);
        let mut kept = known.and_then(|index| self.tables.remove(index)).unwrap_or_default();
        let copy = detached(change);
        kept.weight += copy.weight();
        kept.changes.push_back(copy);
        while kept.weight > self.share || kept.changes.len() > MOST_PER_TABLE {
            kept.weight -= kept.changes.pop_front().map_or(0, |oldest| oldest.weight());
        }
        if !kept.changes.is_empty() {
            self.tables.push_back(kept);
        }
        if self.tables.len() > MOST_TABLES {
            self.tables.pop_front();
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.tables.iter().flat_map(|kept| &kept.changes)
    }
}

/// A clone would keep the whole of the buffer that its event was read into.
fn detached(change: &Change) -> Change {
    let mut copy = change.clone();
    copy.edit.images_mut().for_each(|row| *row = row.cells().collect());
    copy
}
