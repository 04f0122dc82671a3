//! Table definitions over time, and the reading and rewriting of DDL. No I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::change::{ColumnType, Ddl, ServerKind, Statement, Table, TableName};
use crate::error::{Error, Result};

pub trait Mapping: Send + Sync {
    fn follow(&self, table: &TableName) -> Option<Followed>;
    fn database(&self, database: &str) -> Option<FollowedDatabase>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Followed {
    pub target: TableName,
    pub entry: usize,
    pub has_plugins: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FollowedDatabase {
    pub target: String,
    pub whole: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    RollbackTo(String),
    XaStart(String),
    XaEnd,
    XaCommit(String),
    XaRollback(String),
    RowChange,
    Definition(Parsed),
    Other,
}

#[derive(Clone, Debug)]
pub struct Parsed(Vec<TableName>);

impl Parsed {
    pub fn tables(&self) -> Vec<TableName> {
        self.0.clone()
    }
}

fn unsupported() -> Error {
    Error::data("statements cannot be read yet")
}

pub fn classify(_statement: &Statement) -> Result<Kind> {
    Err(unsupported())
}

pub fn column_type(_column_type: &str, _charset: Option<&str>, _server: ServerKind) -> Result<ColumnType> {
    Err(unsupported())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Revision {
    Table(TableName, Option<Arc<Table>>),
    Database(String, Option<DatabaseDefaults>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatabaseDefaults {
    pub charset: String,
    pub collation: Option<String>,
}

#[derive(Debug)]
pub struct Outcome {
    pub forward: Result<Vec<Ddl>>,
    pub revisions: Vec<Revision>,
    pub lost_track: bool,
}

#[derive(Clone, Default)]
pub struct History {
    tables: BTreeMap<TableName, Arc<Table>>,
    databases: BTreeMap<String, DatabaseDefaults>,
}

impl History {
    pub fn revise(&mut self, revision: Revision) {
        match revision {
            Revision::Table(name, Some(table)) => drop(self.tables.insert(name, table)),
            Revision::Table(name, None) => drop(self.tables.remove(&name)),
            Revision::Database(name, Some(defaults)) => drop(self.databases.insert(name, defaults)),
            Revision::Database(name, None) => drop(self.databases.remove(&name)),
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

    pub fn apply(&mut self, _parsed: &Parsed, _statement: &Statement, _mapping: &dyn Mapping) -> Outcome {
        Outcome { forward: Err(unsupported()), revisions: Vec::new(), lost_track: false }
    }
}
