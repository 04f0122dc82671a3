//! Table definitions, as far as rows need them. Keys come from the target.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::printable;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

impl TableName {
    pub fn new(database: impl Into<String>, table: impl Into<String>) -> Self {
        Self { database: database.into(), table: table.into() }
    }
}

/// For messages only: this is not SQL quoting.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}.{}`", printable(&self.database), printable(&self.table))
    }
}

/// One version of a table. DDL makes a new one, so an `Arc<Table>` identifies a version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    /// In the order of the row image.
    pub columns: Vec<Column>,
    /// The character set that a new text column takes.
    pub charset: String,
    /// At most this many columns of the server's own, such as those behind functional indexes, end a row image.
    pub hidden_columns: usize,
}

impl Table {
    /// Finds a column as the server does, in any letter case.
    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.is_named(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// The server computes it, so it is never written.
    pub generated: bool,
}

impl Column {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase))
    }
}

/// What a row image needs beyond its table map, which gives the lengths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnType {
    Int { bytes: u8, unsigned: bool },
    Float,
    Double,
    Decimal { precision: u8, scale: u8 },
    Bit { bits: u8 },
    Year,
    Date,
    Time { fsp: u8 },
    DateTime { fsp: u8 },
    Timestamp { fsp: u8 },
    /// CHAR, VARCHAR and TEXT. `charset` is MySQL's name for it, with `utf8` spelled `utf8mb3`.
    Text { charset: String },
    /// BINARY, VARBINARY and BLOB.
    Binary,
    Enum { labels: Vec<String> },
    Set { labels: Vec<String> },
    /// MySQL's binary JSON. MariaDB's JSON is `Text`.
    Json,
    Geometry,
    Vector,
    /// MariaDB's UUID, INET4 and INET6, which are logged as BINARY(n).
    Packed { name: String },
}
