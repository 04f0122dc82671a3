//! Table definitions as plugins see and change them.

use crate::change::{Column, ColumnType, Table, TableName};
use crate::sandbox::wit::{self, ColumnType as Type};

/// `table` has its target's name.
pub fn describe(source: &TableName, table: &Table) -> wit::Table {
    let name = |name: &TableName| wit::TableName { database: name.database.clone(), table: name.table.clone() };
    let columns = table.columns.iter().map(|column| wit::Column {
        name: column.name.clone(),
        kind: describe_type(column),
        generated: column.generated,
        attributes: (column.kind.labels().and(column.collation.clone()).iter())
            .map(|collation| ("collation".to_owned(), collation.clone()))
            .collect(),
    });
    wit::Table {
        name: name(source),
        target: name(&table.name),
        columns: columns.collect(),
        primary_key: table.primary_key.as_ref().map(|key| key.iter().map(|&column| column as u32).collect()),
        attributes: Vec::new(),
    }
}

pub fn describe_type(column: &Column) -> Type {
    match column.kind.clone() {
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
        ColumnType::Text { charset } => {
            Type::Text(wit::TextType { charset: Some(charset), collation: column.collation.clone() })
        }
        ColumnType::Binary => Type::Binary,
        ColumnType::Enum { labels } => Type::Enumeration(labels),
        ColumnType::Set { labels } => Type::Set(labels),
        ColumnType::Json => Type::Json,
        ColumnType::Geometry => Type::Geometry,
        ColumnType::Vector => Type::Vector,
        ColumnType::Packed { name } => Type::Other(name),
    }
}

pub fn own_name(name: &wit::TableName) -> TableName {
    TableName::new(&name.database, &name.table)
}

pub fn own_table(other: &wit::OtherTable) -> Table {
    let columns = other.columns.iter().map(|written| own_column(written, None)).collect();
    Table { name: own_name(&other.name), columns, charset: "utf8mb4".into(), ..Table::default() }
}

/// What the plugin left open stays as in `old`, the column that it replaces.
pub fn own_column(written: &wit::WrittenColumn, old: Option<&Column>) -> Column {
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
    let asked = if let Type::Text(text) = &written.kind { text.collation.clone() } else { None };
    let collation = asked.or_else(|| old.filter(|old| old.kind == kind)?.collation.clone());
    Column { collation, ..Column::new(old.map_or(&written.name, |old| &old.name), kind) }
}
