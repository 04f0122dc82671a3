//! The layouts behind the table ids of row events.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::event::{Layout, TableMap, damaged};
use crate::change::TableName;
use crate::error::{Error, Result};
use crate::schema::{History, Mapping};

/// A source gives a table a new id each time that it reopens it.
const MOST_IDS: usize = 50_000;

#[derive(Default)]
pub struct Tables {
    known: HashMap<u64, Known>,
    /// Tables that are to be copied later.
    pub waiting: BTreeSet<TableName>,
}

struct Known {
    map: Vec<u8>,
    /// `None` if the table is not mapped. An error counts only once rows arrive, since a statement also
    /// announces the tables that it merely might change.
    layout: Option<Result<Layout>>,
}

impl Tables {
    /// Every transaction repeats its table maps, so an unchanged one costs one comparison.
    pub fn announce(&mut self, map: &TableMap<'_>, history: &History, mapping: &dyn Mapping) -> Result<()> {
        if self.known.get(&map.table_id).is_some_and(|known| known.map == map.body) {
            return Ok(());
        }
        let name = map.name()?;
        let waits = self.waiting.contains(&name) && history.table(&name).is_none();
        let followed = mapping.fan_out(&name).into_iter().find(|to| !waits && to.stands_in_for.is_none());
        let layout = followed.map(|followed| match history.table(&name) {
            Some(table) => map.layout(table),
            None => Err(Error::data(format!("{name} has changes, but its definition is not known")).help(format!(
                "create {} on the target as the source has it, and let the source account SELECT from it",
                followed.target
            ))),
        });
        self.known.insert(map.table_id, Known { map: map.body.to_vec(), layout });
        Ok(())
    }

    pub fn layout(&self, table_id: u64) -> Result<Option<&Layout>> {
        let known = self.known.get(&table_id).ok_or_else(|| damaged("a row event has no table map"))?;
        known.layout.as_ref().map(|layout| layout.as_ref().map_err(Error::clone)).transpose()
    }

    pub fn clear(&mut self) {
        self.known.clear();
    }

    /// Call it only between transactions.
    pub fn trim(&mut self) {
        if self.known.len() > MOST_IDS {
            self.clear();
        }
    }
}
