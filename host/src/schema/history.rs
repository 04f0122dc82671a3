//! The source's definitions as they stood at one position of its binlog.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Debt;
use crate::change::{Table, TableName};

/// The mapped tables, and the defaults of the databases that hold or could hold them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    tables: BTreeMap<TableName, Arc<Table>>,
    databases: BTreeMap<String, DatabaseDefaults>,
    /// Only the stage that words DDL keeps these up to date.
    pub(super) debts: BTreeMap<TableName, Vec<Debt>>,
}

/// One step of a history, as the target stores it. `None` means that the table or database is gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Revision {
    Table(TableName, Option<Arc<Table>>),
    Database(String, Option<DatabaseDefaults>),
    /// All the clauses that other shards have run, and this one has not.
    Debts(TableName, Vec<Debt>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatabaseDefaults {
    pub charset: String,
    /// `None` is the character set's own default.
    pub collation: Option<String>,
}

impl History {
    pub fn revise(&mut self, revision: Revision) {
        match revision {
            Revision::Table(name, Some(table)) => drop(self.tables.insert(name, table)),
            Revision::Table(name, None) => drop(self.tables.remove(&name)),
            Revision::Database(name, Some(defaults)) => drop(self.databases.insert(name, defaults)),
            Revision::Database(name, None) => drop(self.databases.remove(&name)),
            Revision::Debts(name, debts) if debts.is_empty() => drop(self.debts.remove(&name)),
            Revision::Debts(name, debts) => drop(self.debts.insert(name, debts)),
        }
    }

    pub fn table(&self, name: &TableName) -> Option<&Arc<Table>> {
        self.tables.get(name)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.values()
    }

    pub fn database(&self, name: &str) -> Option<&DatabaseDefaults> {
        self.databases.get(name)
    }

    pub(super) fn names_in(&self, database: &str) -> Vec<TableName> {
        let names = self.tables.range(TableName::new(database, "")..).map(|(name, _)| name);
        names.take_while(|name| name.database == database).cloned().collect()
    }
}
