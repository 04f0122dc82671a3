//! What is kept of a DDL statement.

use super::types::TypeSpec;
use super::{Charsets, Clause, Traits};
use crate::change::TableName;
use crate::error::Error;
use crate::schema::lex::{Span, unreadable};

const UNKNOWN_TABLE: u16 = 1051;

/// A statement about tables, indexes, partitions or databases.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub(in crate::schema) action: Box<Action>,
    /// The parts of the text that the target needs in other words.
    pub(in crate::schema) patches: Vec<(Span, Patch)>,
    /// The parts of a CREATE TABLE or an ALTER TABLE, in order.
    pub(in crate::schema) clauses: Vec<Clause>,
    /// Why the definition that it leaves cannot be known. This matters only if it touches something mapped.
    pub(in crate::schema) obscurity: Option<Error>,
    /// Why the target would not reach the source's result by running it.
    pub(in crate::schema) hazard: Option<Error>,
    /// The error that stopped it on the source, at an unknown point.
    pub(in crate::schema) failure: Option<u16>,
}

impl Parsed {
    /// Every source table whose definition or name it may change, but for those of a dropped database.
    pub fn tables(&self) -> Vec<TableName> {
        match &*self.action {
            Action::CreateTable(CreateTable { name, .. }) => vec![name.clone()],
            Action::AlterTable(alter) => {
                let partner = alter.partner.as_ref().map(|(name, _)| name);
                [&alter.name].into_iter().chain(&alter.new_name).chain(partner).cloned().collect()
            }
            Action::RenameTables(steps) => steps.iter().flat_map(|(from, to)| [from.clone(), to.clone()]).collect(),
            Action::DropTables(names) => names.clone(),
            Action::Truncate(_)
            | Action::CreateDatabase { .. }
            | Action::AlterDatabase(..)
            | Action::DropDatabase(_) => Vec::new(),
        }
    }

    /// The existing table that it works on, and that table's name afterwards.
    pub fn subject(&self) -> Option<(&TableName, &TableName)> {
        match &*self.action {
            Action::AlterTable(alter) => Some((&alter.name, alter.new_name.as_ref().unwrap_or(&alter.name))),
            Action::Truncate(name) => Some((name, name)),
            _ => None,
        }
    }

    /// The existing tables that it alters, empties or renames, each with its name afterwards, in order.
    pub fn moves(&self) -> Vec<(TableName, TableName)> {
        match &*self.action {
            Action::RenameTables(steps) => steps.clone(),
            _ => self.subject().map(|(old, new)| (old.clone(), new.clone())).into_iter().collect(),
        }
    }

    pub fn truncates(&self) -> bool {
        matches!(*self.action, Action::Truncate(_))
    }

    /// Asks about each step of a RENAME TABLE, in order.
    pub fn retain_renames(&mut self, mut keep: impl FnMut(&TableName, &TableName) -> bool) {
        if let Action::RenameTables(steps) = &mut *self.action {
            steps.retain(|(from, to)| keep(from, to));
        }
    }

    /// The history does not hold a temporary table, so it cannot know a table made LIKE one.
    pub fn refuse_model(&mut self, is_temporary: impl FnOnce(&TableName) -> bool) {
        if matches!(&*self.action, Action::CreateTable(create) if create.like.as_ref().is_some_and(is_temporary)) {
            self.obscurity = Some(unreadable("it copies the definition of a temporary table"));
        }
    }

    /// What it did, given the error code that the source logged with it.
    #[must_use]
    pub fn ended_with(mut self, code: u16) -> Self {
        match (&*self.action, code) {
            (_, 0) | (Action::DropTables(_), UNKNOWN_TABLE) => {}
            // MariaDB logs the failure only if it had already dropped the old table.
            (Action::CreateTable(CreateTable { name, replace: true, .. }), _) => {
                *self.action = Action::DropTables(vec![name.clone()]);
            }
            _ => self.failure = Some(code),
        }
        self
    }

    /// The source database that it drops with all its tables.
    pub(in crate::schema) fn dropped_database(&self) -> Option<&str> {
        match &*self.action {
            Action::DropDatabase(name) | Action::CreateDatabase { name, replace: true, .. } => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    CreateTable(CreateTable),
    /// Also CREATE INDEX and DROP INDEX.
    AlterTable(AlterTable),
    RenameTables(Vec<(TableName, TableName)>),
    DropTables(Vec<TableName>),
    Truncate(TableName),
    CreateDatabase {
        name: String,
        replace: bool,
        if_missing: bool,
        options: DatabaseOptions,
    },
    AlterDatabase(String, DatabaseOptions),
    DropDatabase(String),
}

#[derive(Clone, Debug)]
pub enum Patch {
    Remove,
    /// MariaDB's `OR REPLACE TABLE`, which the target gets as a DROP and a plain CREATE.
    TableKeyword,
    Table(TableName),
    /// The parent of a foreign key. Without a database, it is in its child's.
    Parent {
        database: Option<String>,
        table: String,
    },
    /// A constraint's name, which the server may have derived from its table's.
    Constraint(String),
    /// The end of a new table's columns, where its options start.
    OptionsStart,
    /// The `DEFAULT` of `CHARACTER SET DEFAULT`, which on the target would mean the target's.
    DefaultCharset,
    /// All that comes before a database's options.
    DatabaseHead,
}

#[derive(Clone, Debug)]
pub struct CreateTable {
    pub name: TableName,
    pub replace: bool,
    pub if_missing: bool,
    pub like: Option<TableName>,
    pub layout: Layout,
}

#[derive(Clone, Debug)]
pub struct AlterTable {
    pub name: TableName,
    pub if_exists: bool,
    /// ALTER IGNORE deletes the rows that a new key refuses.
    pub ignores: bool,
    pub new_name: Option<TableName>,
    pub partner: Option<(TableName, Partner)>,
    pub layout: Layout,
}

/// What happens to the second table of a partition clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partner {
    Exchanged,
    MadeFromPartition,
    MadeIntoPartition,
}

/// The clauses that shape a row image.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub edits: Vec<ColumnEdit>,
    pub defaults: Charsets,
    pub convert_to: Option<Charsets>,
    /// At most this many hidden columns come with the new keys.
    pub hidden_columns: usize,
    pub sets_engine: bool,
    pub drops_primary_key: bool,
    /// The columns of a new primary key.
    pub primary_key: Option<Vec<String>>,
}

/// An `optional` edit has MariaDB's IF EXISTS or IF NOT EXISTS.
#[derive(Clone, Debug)]
pub enum ColumnEdit {
    Add { column: ColumnSpec, optional: bool },
    Change { old: String, column: ColumnSpec, optional: bool },
    Rename { old: String, new: String, optional: bool },
    Drop { old: String, optional: bool },
}

impl ColumnEdit {
    pub fn old_name(&self) -> Option<&str> {
        match self {
            Self::Add { .. } => None,
            Self::Change { old, .. } | Self::Rename { old, .. } | Self::Drop { old, .. } => Some(old),
        }
    }

    pub fn spec(&self) -> Option<&ColumnSpec> {
        match self {
            Self::Add { column, .. } | Self::Change { column, .. } => Some(column),
            Self::Rename { .. } | Self::Drop { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ColumnSpec {
    pub name: String,
    pub kind: TypeSpec,
    pub generated: bool,
    pub traits: Traits,
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub enum Place {
    First,
    After(String),
}

#[derive(Clone, Debug, Default)]
pub struct DatabaseOptions {
    pub defaults: Charsets,
    /// ENCRYPTION or COMMENT.
    pub has_others: bool,
}
