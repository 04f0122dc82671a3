//! What the planner hands to a target.

use std::sync::Arc;

use super::{Column, ColumnDetail, Edit, Table};

/// One version of a routed table, matched with its table on the target. Built once, then used for every row.
#[derive(Debug, PartialEq)]
pub struct Binding {
    /// What the rows follow. Its name is the target's, and every column index below is one of its own.
    pub table: Arc<Table>,
    /// The same for all bindings of one table on the target.
    pub target: u64,
    /// The same for those of them whose rows spell each key and unique value alike.
    pub layout: u64,
    /// The target's side of each column.
    pub columns: Vec<BoundColumn>,
    /// Required columns of a merged table that this shard lacks while an ALTER rolls across them. An insert gives
    /// them the value that adding the column gives the shard's rows.
    pub unfilled: Vec<Column>,
    /// The columns that identify a row, or none.
    pub key: Vec<usize>,
    /// A plugin writes part of the key, or the source does not keep it unique, so two rows may arrive with one key.
    /// Neither may overwrite the other.
    pub key_may_collide: bool,
    /// The name of the index on `key`.
    pub key_index: String,
    /// The columns that an old image must hold if it lacks the key.
    pub identity: Vec<usize>,
    /// The key as columns of the source, if nothing needs the changes that a merge before the plugins would hide.
    pub early_key: Option<Vec<usize>>,
    /// Every unique index, the key's included, and each end of a foreign key.
    pub constraints: Vec<Constraint>,
    /// Shared by all tables that foreign keys connect, if any of those keys cascades.
    pub family: Option<u64>,
    /// Whether deleting a row reaches its children.
    pub deletes_cascade: bool,
    /// The columns whose change reaches a row's children.
    pub updates_cascade: Vec<usize>,
    /// The columns that a change to a parent sets to NULL.
    pub cleared_by_parents: Vec<usize>,
    pub transactional: bool,
    /// A generated column or a CHECK of the target's may depend on the session's time zone or its other settings.
    pub zoned: bool,
    /// When one column of a group changes, all are written.
    pub groups: Vec<Vec<usize>>,
    pub weight: i64,
    /// Whether changes to one row may be merged.
    pub merges: bool,
    /// Other tables of the source have this target too.
    pub merged: bool,
    /// Others write the table too.
    pub shared: bool,
    /// `false` for a table that a processor writes beside the one that it reads.
    pub own: bool,
    pub processed: bool,
    pub crosses_plugins: bool,
}

#[derive(Debug, PartialEq)]
pub struct BoundColumn {
    pub column: Column,
    pub detail: ColumnDetail,
    /// An ENUM or SET that the target numbers differently.
    pub by_label: bool,
    /// Its values come from another type or from a plugin, so each is checked.
    pub converted: bool,
}

#[derive(Debug, PartialEq)]
pub struct Constraint {
    /// The same at both ends of a foreign key.
    pub id: u64,
    pub role: Role,
    /// The columns that its value depends on.
    pub columns: Vec<usize>,
    /// Whether values that are equal on the target always have the same bytes.
    pub comparable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Key,
    Unique,
    Parent,
    Child,
}

/// Changes of one kind to one table, which a target may apply all at once. Only inserts keep their order.
#[derive(Debug)]
pub struct Write {
    pub binding: Arc<Binding>,
    pub action: Action,
    pub edits: Vec<Edit>,
    /// The target must run its foreign keys. All other writes are made with them off.
    pub cascade: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Delete,
    /// Sets these columns.
    Update(Vec<usize>),
    Insert(IfTaken),
}

/// What an insert does when a row holds its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IfTaken {
    /// It overwrites the row, which counts as drift.
    Heal,
    Overwrite,
    /// It fails unless the row has the same values.
    AcceptSame,
    Fail,
}

impl Binding {
    /// Whether a row with a change's key may stand for something other than the change's own row.
    pub fn has_rivals(&self) -> bool {
        self.merged || self.shared || self.key_may_collide
    }

    /// Whether the edit's old image names its row by key.
    pub fn finds_by_key(&self, edit: &Edit) -> bool {
        !self.key.is_empty() && self.key.iter().all(|&column| edit.old_cell(column).is_known())
    }

    /// The columns that a statement may assign.
    pub fn writable(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&column| !self.columns[column].column.generated)
    }
}
