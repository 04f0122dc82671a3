//! Finds columns in a table's definition.

use crate::{Column, ColumnType, Result, Table, TableName, TextType};

impl ColumnType {
    pub const BIGINT: Self = Self::SignedInt(8);
    pub const TEXT: Self = Self::Text(TextType { charset: None, collation: None });

    /// Whether its values are [`Value::Bytes`](crate::Value::Bytes).
    pub fn holds_bytes(&self) -> bool {
        matches!(self, Self::Binary | Self::Geometry | Self::Vector | Self::Other(_))
    }
}

impl TableName {
    pub fn new(database: impl Into<String>, table: impl Into<String>) -> Self {
        Self { database: database.into(), table: table.into() }
    }
}

/// As `database.table`, without quotes.
impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.database, self.table)
    }
}

pub(crate) fn same_name(one: &str, other: &str) -> bool {
    one == other || one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

impl Table {
    pub(crate) fn new(name: TableName, columns: Vec<Column>) -> Self {
        Self { target: name.clone(), name, columns, primary_key: None, attributes: Vec::new() }
    }

    /// Finds a column as MySQL does, in any letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.position(name).map(|index| &self.columns[index])
    }

    /// A column's place in `columns`, or an error that gives the nearest name.
    pub fn index_of(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let distance = |column: &&Column| strsim::osa_distance(&column.name.to_lowercase(), &name.to_lowercase());
            let nearest = self.columns.iter().min_by_key(distance);
            let hint = nearest.map(|column| format!(" (the nearest is `{}`)", column.name));
            format!("the table has no column `{name}`{}", hint.unwrap_or_default()).into()
        })
    }

    pub(crate) fn indexes(&self, names: &[String]) -> Result<Vec<u32>> {
        names.iter().map(|name| Ok(self.index_of(name)? as u32)).collect()
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same_name(&column.name, name))
    }
}
