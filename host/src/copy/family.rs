//! What the source's foreign keys mean for a copy. No I/O.
//!
//! The binlog leaves cascades out, and the target repeats one only from a parent row that it has. So where keys
//! cascade, a table is copied after the tables that it refers to, and tables that refer to each other together.

use std::collections::{BTreeMap, BTreeSet};

use super::KeyColumn;
use crate::change::{Change, Edit, ForeignKey, Reaction, TableName};

type Links = BTreeMap<TableName, BTreeSet<TableName>>;

static NONE: BTreeSet<TableName> = BTreeSet::new();

#[derive(Default)]
pub struct Family {
    keys: Vec<ForeignKey>,
    /// At any distance and along keys of every kind, but only in a family that cascades.
    ancestors: Links,
    /// At any distance, along cascading keys.
    descendants: Links,
}

fn closure<'a>(links: impl Iterator<Item = (&'a TableName, &'a TableName)>) -> Links {
    let mut direct: BTreeMap<&TableName, Vec<&TableName>> = BTreeMap::new();
    links.for_each(|(from, to)| direct.entry(from).or_default().push(to));
    let reach = |start: &TableName| {
        let (mut found, mut unvisited) = (BTreeSet::new(), direct[start].clone());
        while let Some(table) = unvisited.pop() {
            if found.insert(table.clone()) {
                unvisited.extend(direct.get(table).into_iter().flatten());
            }
        }
        found
    };
    direct.keys().map(|&start| (start.clone(), reach(start))).collect()
}

impl Family {
    /// Keeps the earlier keys too, since the stream may not have come as far as their end.
    pub fn learn(&mut self, mut keys: Vec<ForeignKey>) {
        keys.retain(|key| !self.keys.contains(key));
        if keys.is_empty() {
            return;
        }
        self.keys.extend(keys);
        let cascading = self.keys.iter().filter(|key| key.cascades());
        self.descendants = closure(cascading.clone().map(|key| (&key.parent, &key.child)));
        // A cascade runs with every key of the tables that it touches checked.
        let touched: BTreeSet<_> = cascading.flat_map(|key| [&key.parent, &key.child]).collect();
        let checked = self.keys.iter().filter(|key| touched.contains(&key.child));
        self.ancestors = closure(checked.map(|key| (&key.child, &key.parent)));
    }

    pub fn ancestors(&self, table: &TableName) -> &BTreeSet<TableName> {
        self.ancestors.get(table).unwrap_or(&NONE)
    }

    pub fn descendants(&self, table: &TableName) -> &BTreeSet<TableName> {
        self.descendants.get(table).unwrap_or(&NONE)
    }

    pub fn cascades_with(&self, table: &TableName) -> bool {
        self.descendants.contains_key(table) || self.ancestors.contains_key(table)
    }

    /// The tables in which the change may have changed rows without logging it.
    pub fn reached_by(&self, change: &Change) -> &BTreeSet<TableName> {
        let descendants = self.descendants(&change.table.name);
        let changes = |name: &String| change.table.column_index(name).is_none_or(|column| change.edit.changes(column));
        let fires = |key: &ForeignKey| {
            key.parent == change.table.name
                && match change.edit {
                    Edit::Insert { .. } => false,
                    Edit::Update { .. } => key.on_update != Reaction::Refuse && key.parent_columns.iter().any(changes),
                    Edit::Delete { .. } | Edit::Replace { .. } => key.on_delete != Reaction::Refuse,
                }
        };
        if change.cascades && !descendants.is_empty() && self.keys.iter().any(fires) { descendants } else { &NONE }
    }

    /// Whether an update of a parent can move the table's rows along that key.
    pub fn moves_rows(&self, table: &TableName, key: &[KeyColumn]) -> bool {
        let in_key = |name: &String| key.iter().any(|column| column.name.to_lowercase() == name.to_lowercase());
        let follows = |foreign: &ForeignKey| foreign.child == *table && foreign.on_update == Reaction::Cascade;
        self.keys.iter().any(|foreign| follows(foreign) && foreign.columns.iter().any(in_key))
    }
}
