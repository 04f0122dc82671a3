//! The tables that processors write beside their own.

use std::sync::{Arc, Weak};

use foldhash::HashMap;

use crate::change::{Table, TableName};

/// Gives all the tables of one entry the same definition for one other table, so that their rows are written together.
#[derive(Default)]
pub struct OtherTables(HashMap<(usize, TableName), Vec<Weak<Table>>>);

impl OtherTables {
    pub fn share(&mut self, entry: usize, table: Table) -> Arc<Table> {
        let known = self.0.entry((entry, table.name.clone())).or_default();
        known.retain(|known| known.strong_count() > 0);
        known.iter().filter_map(Weak::upgrade).find(|known| **known == table).unwrap_or_else(|| {
            let table = Arc::new(table);
            known.push(Arc::downgrade(&table));
            table
        })
    }
}
