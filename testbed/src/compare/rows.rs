//! Reads rows in a form in which equal text means equal stored values.
//!
//! - FLOAT and DOUBLE come over the binary protocol, since the server rounds them in text.
//! - ENUM and SET come with their numbers, since the invalid member and an empty label read alike.
//! - JSON comes with the type of each scalar, since a date reads like a string and a decimal like a double.
//! - All else is cast to bytes, in UTC. A long value is replaced by its SHA-256.

use std::collections::BTreeMap;

use anyhow::Result;
use mysql::Value;
use mysql::prelude::Queryable;
use serde_json::Value as Json;

use super::{Terms, quote, show};
use crate::Connection;

pub fn read(connection: &mut Connection, table: &str, terms: Terms) -> Result<BTreeMap<String, usize>> {
    let mut cells = Vec::new();
    for [name, kind] in show(connection, &format!("SHOW COLUMNS FROM {table}"), ["Field", "Type"])? {
        let column = format!("t.{}", quote(&name));
        match kind.split(['(', ' ']).next().unwrap_or_default() {
            "float" | "double" => cells.push(column),
            "enum" | "set" => cells.extend([bytes(&column), bytes(&format!("CAST({column} AS UNSIGNED)"))]),
            "json" => {
                let types = scalar_types(connection, table, &column, cells.len(), terms)?;
                cells.extend([bytes(&json_text(&column, terms)), types]);
            }
            _ => cells.push(bytes(&column)),
        }
    }

    let mut rows = BTreeMap::new();
    for row in connection.0.exec_iter(format!("SELECT {} FROM {table} t", cells.join(", ")), ())? {
        let cells: Vec<_> = row?.unwrap().iter().map(text).collect();
        *rows.entry(cells.join(", ")).or_default() += 1;
    }
    Ok(rows)
}

fn bytes(value: &str) -> String {
    let short = format!("CAST({value} AS BINARY)");
    format!("IF(LENGTH({value}) <= 200, {short}, CONCAT(LENGTH({value}), ' bytes, SHA-256 ', SHA2({value}, 256)))")
}

fn text(value: &Value) -> String {
    match value {
        Value::Bytes(bytes) => format!("'{}'", bytes.escape_ascii()),
        // Rust prints a float with as many digits as tell it from every other, and the sign of zero.
        other => format!("{other:?}"),
    }
}

fn json_text(column: &str, terms: Terms) -> String {
    // MySQL 5.7 leaves one control character unescaped, and prints a whole double like an integer.
    let escaped = format!(r"REPLACE(CAST({column} AS CHAR), CHAR(31 USING utf8mb4), '\\u001f')");
    let without_fraction = |text, end| format!("REPLACE({text}, '.0{end}', '{end}')");
    match terms {
        Terms::Exact => escaped,
        Terms::Portable => [',', ']', '}'].into_iter().fold(format!("CONCAT('[', {escaped}, ']')"), without_fraction),
    }
}

/// An expression that lists the types of a document's scalars.
///
/// SQL cannot walk a document, so their paths are worked out here and put in a temporary table.
fn scalar_types(
    connection: &mut Connection,
    table: &str,
    column: &str,
    position: usize,
    terms: Terms,
) -> Result<String> {
    let paths = format!("testbed_json_paths_{position}");
    connection.run(&format!(
        "DROP TEMPORARY TABLE IF EXISTS {paths}; CREATE TEMPORARY TABLE {paths} \
         (document BINARY(64), n INT, path TEXT CHARSET utf8mb4, PRIMARY KEY (document, n))"
    ))?;
    let text = json_text(column, Terms::Exact);
    let documents: BTreeMap<String, String> = connection
        .rows(&format!("SELECT SHA2({column}, 256), {text} FROM {table} t WHERE {column} IS NOT NULL"))?
        .into_iter()
        .collect();
    let mut entries = Vec::new();
    for (hash, document) in documents {
        let mut found = scalar_paths(&serde_json::from_str(&document)?, "$".into());
        // MySQL 5.7 has no path to an empty key.
        found.retain(|path| terms == Terms::Exact || !path.contains(r#"."""#));
        let entry = |(n, path)| format!("('{hash}', {n}, {})", Value::from(path).as_sql(false));
        entries.extend(found.into_iter().enumerate().map(entry));
    }
    for chunk in entries.chunks(1000) {
        connection.run(&format!("INSERT INTO {paths} VALUES {}", chunk.join(", ")))?;
    }
    Ok(format!(
        "(SELECT GROUP_CONCAT(JSON_TYPE(JSON_EXTRACT({column}, p.path)) ORDER BY p.n) \
         FROM {paths} p WHERE p.document = CAST(SHA2({column}, 256) AS BINARY))"
    ))
}

fn scalar_paths(value: &Json, path: String) -> Vec<String> {
    match value {
        Json::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| scalar_paths(item, format!("{path}[{index}]"))).collect()
        }
        Json::Object(members) => {
            let below = |(key, member): (&String, _)| scalar_paths(member, format!("{path}.{}", Json::from(&**key)));
            members.iter().flat_map(below).collect()
        }
        _ => vec![path],
    }
}
