//! Column types and values as they are typed in a line.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::value::RawValue;

use super::Image;
use crate::change::{Cell, Column, ColumnType, Row, ServerKind, Table};
use crate::error::{Error, Result, printable};
use crate::mysql::quote_text;
use crate::route::definition::describe_type;
use crate::route::literal::store_literal;
use crate::schema::column_type;

const MAX_COLUMNS: usize = 4096;

static TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)^(.*?)(?:\s+character\s+set\s+(\w+))?(?:\s+collate\s+(\w+))?(\s+generated)?\s*$")
        .expect("the pattern is constant")
});

pub fn type_text(column: &Column) -> String {
    let list = |labels: &[String]| labels.iter().map(|label| quote_text(label)).collect::<Vec<_>>().join(",");
    let mut text = match &column.kind {
        ColumnType::Text { .. } if column.collation.is_some() => "text".into(),
        ColumnType::Text { charset } => format!("text character set {charset}"),
        ColumnType::Binary => "blob".into(),
        ColumnType::Enum { labels } => format!("enum({})", list(labels)),
        ColumnType::Set { labels } => format!("set({})", list(labels)),
        other => other.to_string().to_lowercase(),
    };
    text.extend(column.collation.iter().map(|collation| format!(" collate {collation}")));
    text + if column.generated { " generated" } else { "" }
}

pub fn read_column(name: &str, text: &str) -> Result<Column> {
    let parts = TYPE.captures(text);
    let part = |nth| Some(parts.as_ref()?.get(nth)?.as_str());
    let collation = part(3).map(str::to_lowercase);
    let charset = part(2).or(collation.as_deref().and_then(|name| name.split('_').next())).unwrap_or("utf8mb4");
    let server = ServerKind { mariadb: false, version: 90_000, lower_case_names: false };
    let kind = column_type(part(1).unwrap_or(text), Some(&charset.to_lowercase()), server).map_err(|_| {
        Error::usage(format!("`{}` is not a type, in column `{}`", printable(text), printable(name)))
            .help(r#"write it as in CREATE TABLE, such as "int", "varchar(20)" or "decimal(8,2)""#)
    })?;
    Ok(Column { collation, generated: part(4).is_some(), ..Column::new(name, kind) })
}

/// Adds or widens the columns that the image's values call for.
pub fn infer(columns: &mut Vec<(String, Option<ColumnType>)>, image: &Image) -> Result<()> {
    for (name, value) in &image.0 {
        let text = value.get();
        let kind = match text.as_bytes().first() {
            Some(b'n') => None,
            Some(b'"') => Some(text_type()),
            Some(b'{' | b'[') => Some(ColumnType::Json),
            Some(b't' | b'f') => Some(ColumnType::Int { bytes: 1, unsigned: false }),
            _ if text.parse::<i64>().is_ok() => Some(ColumnType::Int { bytes: 8, unsigned: false }),
            _ if text.parse::<u64>().is_ok() => Some(ColumnType::Int { bytes: 8, unsigned: true }),
            _ => Some(ColumnType::Double),
        };
        let breadth = |kind: &Option<ColumnType>| match kind {
            None => 0,
            Some(ColumnType::Int { bytes, unsigned }) => bytes + u8::from(*unsigned),
            Some(ColumnType::Double) => 10,
            Some(_) => 11,
        };
        match columns.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(known) if breadth(&kind) > breadth(&columns[known].1) => columns[known].1 = kind,
            Some(_) => {}
            None if columns.len() == MAX_COLUMNS => return Err(too_wide()),
            None => columns.push((name.clone(), kind)),
        }
    }
    Ok(())
}

/// A column that held only NULL is text.
pub fn inferred(columns: Vec<(String, Option<ColumnType>)>) -> Vec<Column> {
    columns.into_iter().map(|(name, kind)| Column::new(name, kind.unwrap_or_else(text_type))).collect()
}

pub fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS { Err(too_wide()) } else { Ok(()) }
}

fn too_wide() -> Error {
    Error::usage(format!("a table has more than {MAX_COLUMNS} columns"))
}

fn text_type() -> ColumnType {
    ColumnType::Text { charset: "utf8mb4".into() }
}

pub fn place(table: &Table, name: &str) -> Result<usize> {
    table.column_index(name).ok_or_else(|| {
        Error::usage(format!("{} has no column `{}`", table.name, printable(name)))
            .help("add it to `columns` in the line that defines the table")
    })
}

pub fn read_row(table: &Table, image: &Image) -> Result<Row> {
    let mut row = Row::default();
    for (nth, (name, value)) in image.0.iter().enumerate() {
        let is_in_order = table.columns.get(nth).is_some_and(|column| column.name == *name);
        let index = if is_in_order { nth } else { place(table, name)? };
        let Column { name, kind, .. } = &table.columns[index];
        if row.cell(index) != Cell::Absent {
            return Err(Error::usage(format!("`{}` is given twice", printable(name))));
        }
        read_value(&table.columns[index], value, &mut row, index).ok_or_else(|| {
            let (name, value) = (printable(name), printable(&format!("{:.60}", value.get())));
            Error::usage(format!("`{name}` is {kind}, and cannot hold {value}"))
                .help(r#"write dates as "2024-02-29 13:00:00" and bytes as "0x00ff", or define the column otherwise"#)
        })?;
    }
    Ok(row)
}

fn read_value(column: &Column, value: &RawValue, row: &mut Row, index: usize) -> Option<()> {
    let is_json = column.kind == ColumnType::Json;
    let text = match value.get() {
        "null" => {
            row.set(index, Cell::Null);
            return Some(());
        }
        quoted if quoted.starts_with('"') => serde_json::from_str(quoted).ok()?,
        "true" if !is_json => "1".to_owned(),
        "false" if !is_json => "0".to_owned(),
        other => other.to_owned(),
    };
    let bytes = match (&column.kind, text.strip_prefix("0x")) {
        (ColumnType::Binary | ColumnType::Geometry | ColumnType::Vector | ColumnType::Packed { .. }, Some(digits)) => {
            hex::decode(digits).ok()?
        }
        (ColumnType::Float, _) => f64::from(text.parse::<f32>().ok()?).to_string().into(),
        _ => text.into(),
    };
    store_literal(&describe_type(column), &bytes, row, index)
}
