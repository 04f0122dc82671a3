//! Decides whether two databases hold the same base tables, byte for byte.
//!
//! Rows are compared as multisets, so a table needs no key. AUTO_INCREMENT counters do not count.

mod definition;
mod rows;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::{Connection, Server};

/// A database as it was when it was read. Tables are read one after another, so take it at rest.
#[derive(Debug, PartialEq, Eq)]
pub struct Snapshot(BTreeMap<String, Table>);

#[derive(Debug, PartialEq, Eq)]
struct Table {
    definition: String,
    /// How often each row occurs.
    rows: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Terms {
    Exact,
    /// Without the ways in which MySQL 5.7 and 8 print the same thing differently.
    Portable,
}

/// Fails with the differences, if there are any.
pub fn same(source: &Server, source_database: &str, target: &Server, target_database: &str) -> Result<()> {
    let terms = if source.flavor() == target.flavor() { Terms::Exact } else { Terms::Portable };
    let expected = Snapshot::read(source, source_database, terms)?;
    let differences = expected.differences(&Snapshot::read(target, target_database, terms)?);
    ensure!(differences.is_empty(), "the target differs from the source:\n{}", differences.join("\n"));
    Ok(())
}

impl Snapshot {
    pub fn take(server: &Server, database: &str) -> Result<Self> {
        Self::read(server, database, Terms::Exact)
    }

    fn read(server: &Server, database: &str, terms: Terms) -> Result<Self> {
        let mut connection = server.connect_to(database)?;
        connection.run("SET sql_log_bin = 0, time_zone = '+00:00', sql_mode = '', group_concat_max_len = 1 << 30")?;
        let mut tables = BTreeMap::new();
        for (name, kind) in connection.rows::<(String, String)>("SHOW FULL TABLES")? {
            if kind == "BASE TABLE" {
                let table = quote(&name);
                let definition = match terms {
                    Terms::Exact => definition::exact(&mut connection, &table)?,
                    Terms::Portable => definition::portable(&mut connection, &table)?,
                };
                tables.insert(name, Table { definition, rows: rows::read(&mut connection, &table, terms)? });
            }
        }
        Ok(Self(tables))
    }

    fn differences(&self, target: &Self) -> Vec<String> {
        let extra = target.0.keys().filter(|name| !self.0.contains_key(*name));
        let mut found: Vec<_> = extra.map(|name| format!("`{name}` is only on the target")).collect();
        for (name, expected) in &self.0 {
            match target.0.get(name) {
                None => found.push(format!("`{name}` is only on the source")),
                Some(actual) if actual.definition != expected.definition => {
                    found.push(format!("on the source: {}\non the target: {}", expected.definition, actual.definition));
                }
                Some(actual) => {
                    found.extend(expected.surplus(actual).map(|row| format!("`{name}` on the source has {row}")));
                    found.extend(actual.surplus(expected).map(|row| format!("`{name}` on the target has {row}")));
                }
            }
        }
        found
    }
}

impl Table {
    /// The first few rows that this table has more often than `other`.
    fn surplus(&self, other: &Self) -> impl Iterator<Item = String> {
        let surplus = self.rows.iter().filter_map(|(row, &count)| {
            let there = other.rows.get(row).copied().unwrap_or(0);
            (count > there).then(|| format!("{} more of ({row})", count - there))
        });
        surplus.take(5)
    }
}

fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// The fields of a `SHOW` statement's rows, by name. A field that this server lacks is empty.
fn show<const N: usize>(connection: &mut Connection, sql: &str, fields: [&str; N]) -> Result<Vec<[String; N]>> {
    let text = |row: &mysql::Row, field| row.get::<Option<String>, _>(field).flatten().unwrap_or_default();
    Ok(connection.rows(sql)?.iter().map(|row| fields.map(|field| text(row, field))).collect())
}
