//! Table definitions as plugins see and change them.

use crate::change::{Column, ColumnType, Table, TableName};
use crate::sandbox::wit::{self, ColumnType as Type};

/// `table` has its target's name.
pub fn describe(source: &TableName, table: &Table) -> wit::Table {
    let name = |name: &TableName| wit::TableName { database: name.database.clone(), table: name.table.clone() };
    let columns = table.columns.iter().map(|column| wit::Column {
        name: column.name.clone(),
        kind: describe_type(&column.kind),
        generated: column.generated,
        attributes: Vec::new(),
    });
    wit::Table {
        name: name(source),
        target: name(&table.name),
        columns: columns.collect(),
        primary_key: None,
        attributes: Vec::new(),
    }
}

pub fn describe_type(kind: &ColumnType) -> Type {
    match kind.clone() {
        ColumnType::Int { bytes, unsigned: false } => Type::SignedInt(bytes),
        ColumnType::Int { bytes, unsigned: true } => Type::UnsignedInt(bytes),
        ColumnType::Float => Type::Float,
        ColumnType::Double => Type::Double,
        ColumnType::Decimal { precision, scale } => Type::Decimal(wit::DecimalType { precision, scale }),
        ColumnType::Bit { bits } => Type::Bit(bits),
        ColumnType::Year => Type::Year,
        ColumnType::Date => Type::Date,
        ColumnType::Time { fsp } => Type::Time(fsp),
        ColumnType::DateTime { fsp } => Type::Datetime(fsp),
        ColumnType::Timestamp { fsp } => Type::Timestamp(fsp),
        ColumnType::Text { charset } => Type::Text(wit::TextType { charset: Some(charset), collation: None }),
        ColumnType::Binary => Type::Binary,
        ColumnType::Enum { labels } => Type::Enumeration(labels),
        ColumnType::Set { labels } => Type::Set(labels),
        ColumnType::Json => Type::Json,
        ColumnType::Geometry => Type::Geometry,
        ColumnType::Vector => Type::Vector,
        ColumnType::Packed { name } => Type::Other(name),
    }
}

/// Replaces or adds the column, and gives its index.
pub fn write_column(table: &mut Table, written: &wit::WrittenColumn) -> usize {
    let index = table.column_index(&written.name).unwrap_or(table.columns.len());
    let old = table.columns.get(index);
    let kind = match written.kind.clone() {
        Type::SignedInt(bytes) => ColumnType::Int { bytes, unsigned: false },
        Type::UnsignedInt(bytes) => ColumnType::Int { bytes, unsigned: true },
        Type::Float => ColumnType::Float,
        Type::Double => ColumnType::Double,
        Type::Decimal(wit::DecimalType { precision, scale }) => ColumnType::Decimal { precision, scale },
        Type::Bit(bits) => ColumnType::Bit { bits },
        Type::Year => ColumnType::Year,
        Type::Date => ColumnType::Date,
        Type::Time(fsp) => ColumnType::Time { fsp },
        Type::Datetime(fsp) => ColumnType::DateTime { fsp },
        Type::Timestamp(fsp) => ColumnType::Timestamp { fsp },
        Type::Text(text) => match (text.charset, old.map(|column| &column.kind)) {
            (None, Some(same @ ColumnType::Text { .. })) => same.clone(),
            (charset, _) => ColumnType::Text { charset: charset.unwrap_or_else(|| "utf8mb4".into()) },
        },
        Type::Binary => ColumnType::Binary,
        Type::Enumeration(labels) => ColumnType::Enum { labels },
        Type::Set(labels) => ColumnType::Set { labels },
        Type::Json => ColumnType::Json,
        Type::Geometry => ColumnType::Geometry,
        Type::Vector => ColumnType::Vector,
        Type::Other(name) => ColumnType::Packed { name },
    };
    match table.columns.get_mut(index) {
        Some(column) => (column.kind, column.generated) = (kind, false),
        None => table.columns.push(Column::new(&written.name, kind)),
    }
    index
}
