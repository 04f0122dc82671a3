//! What a guest declares about a table.

use std::collections::HashSet;

use super::require;
use crate::error::Result;
use crate::sandbox::wit::{ColumnType, Needs, Projection, Table, TableName, WrittenColumn};

/// MySQL's own limits.
pub const MAX_COLUMNS: usize = 4096;
const MAX_NAME_CHARS: usize = 64;
const MAX_OTHER_TABLES: usize = 1024;

pub fn needs(needs: &Needs, table: &Table) -> Result<()> {
    let mut read = HashSet::new();
    for &column in &needs.reads.columns {
        require((column as usize) < table.columns.len(), "a plan that reads a column past the table's last")?;
        require(read.insert(column), "a plan that reads a column twice")?;
    }
    written(&needs.writes)?;
    require(needs.other_tables.len() <= MAX_OTHER_TABLES, "a plan with more than 1,024 other tables")?;
    needs.other_tables.iter().try_for_each(|other| {
        table_name(&other.name)?;
        require(!other.columns.is_empty(), "a plan with another table that has no columns")?;
        written(&other.columns)
    })
}

pub fn projection(projection: &Projection, table: &Table) -> Result<()> {
    let columns = &projection.columns;
    require(!columns.is_empty(), "a view that passes no column")?;
    let exists = columns.iter().all(|column| (column.source as usize) < table.columns.len());
    require(exists, "a view of a column past the table's last")?;
    table_name(&projection.target)?;
    definitions(columns.iter().map(|column| (&column.name, column.kind.as_ref())))
}

pub fn groups(groups: &[Vec<u32>], table: &Table) -> Result<()> {
    require(groups.len() <= MAX_COLUMNS, "more groups than a table can have columns")?;
    let exists = groups.iter().flatten().all(|&column| (column as usize) < table.columns.len());
    require(exists, "a group with a column past the table's last")
}

fn written(columns: &[WrittenColumn]) -> Result<()> {
    definitions(columns.iter().map(|column| (&column.name, Some(&column.kind))))
}

fn definitions<'a>(columns: impl ExactSizeIterator<Item = (&'a String, Option<&'a ColumnType>)>) -> Result<()> {
    require(columns.len() <= MAX_COLUMNS, "a plan that writes more columns than a table can have")?;
    let mut names = HashSet::new();
    for (name, kind) in columns {
        require(is_name(name), "a plan with a column name that is empty, too long or holds NUL")?;
        require(names.insert(name.to_lowercase()), "a plan that writes a column twice")?;
        require(kind.is_none_or(exists), "a plan with a column type whose size is out of range")?;
    }
    Ok(())
}

fn table_name(name: &TableName) -> Result<()> {
    require(is_name(&name.database) && is_name(&name.table), "a table name that is empty, too long or holds NUL")
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains('\0')
}

fn exists(kind: &ColumnType) -> bool {
    match kind {
        ColumnType::SignedInt(bytes) | ColumnType::UnsignedInt(bytes) => matches!(bytes, 1..=4 | 8),
        ColumnType::Bit(bits) => (1..=64).contains(bits),
        ColumnType::Decimal(decimal) => (1..=65).contains(&decimal.precision) && decimal.scale <= decimal.precision,
        ColumnType::Time(digits) | ColumnType::Datetime(digits) | ColumnType::Timestamp(digits) => *digits <= 6,
        ColumnType::Set(labels) => labels.len() <= 64,
        _ => true,
    }
}
