//! Random tables, and DDL on them.
//!
//! A column's first letter gives its role. Only a `z` column is ever a TIMESTAMP.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::catalog::{Charset, Column, Table};
use super::dice::Dice;

const MAX_TABLES: usize = 9;
const REACTIONS: &[&str] = &["CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL", "RESTRICT"];

pub struct Definitions<'a> {
    pub charsets: &'a BTreeMap<String, Charset>,
    pub random: Rng,
    pub myisam: bool,
    pub names_used: u32,
}

impl Definitions<'_> {
    pub fn create_table(&mut self) -> String {
        let (table, key, second) = (self.name('t'), self.name('k'), self.name('k'));
        let mut parts = vec![match self.random.u8(..12) {
            0 | 1 => format!("{key} INT PRIMARY KEY"),
            2 => format!("{key} BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY"),
            3..=5 => format!("{key} {} PRIMARY KEY", self.key_type()),
            6 | 7 => {
                format!("{key} {}, {second} {}, PRIMARY KEY ({second} DESC, {key})", self.key_type(), self.key_type())
            }
            8 => format!("{key} TEXT {}, PRIMARY KEY ({key}(3))", self.collation()),
            9 => format!("{key} {} NOT NULL UNIQUE", self.key_type()),
            10 => format!("{key} {} UNIQUE", self.key_type()),
            _ => format!("{key} {}", self.key_type()),
        }];
        let plain: Vec<_> = (0..self.random.usize(1..8)).map(|_| self.name('c')).collect();
        parts.extend(plain.iter().map(|name| format!("{name} {}", self.column())).collect::<Vec<_>>());
        for _ in 0..self.random.u8(..4) {
            let (a, b) = (self.random.pick(&plain), self.random.pick(&plain));
            parts.extend(self.extra(&a, &b));
        }
        self.random.shuffle(&mut parts);
        let engine = if self.myisam && self.random.one_in(3) { "MyISAM" } else { "InnoDB" };
        format!("CREATE TABLE {table} ({}) ENGINE = {engine} {}", parts.join(", "), self.collation())
    }

    pub fn add_foreign_key(&mut self, tables: &[Table]) -> Option<String> {
        let tables: Vec<_> = tables.iter().filter(|table| table.transactional).collect();
        let usable = |column: &&Column| column.referable && !column.is_long() && !column.generated;
        let keys = tables.iter().flat_map(|table| table.columns.iter().filter(usable).map(|key| (&table.name, key)));
        let (parent, key) = self.random.choice(keys.collect::<Vec<_>>())?;
        let (child, name) = (&self.random.pick(&tables).name, self.name('f'));
        let collation = key.collation.as_ref().map_or(String::new(), |collation| format!("COLLATE {collation}"));
        let (delete, update) = (self.random.pick(REACTIONS), self.random.pick(REACTIONS));
        Some(format!(
            "ALTER TABLE {child} ADD {name} {} {collation} NULL, ADD CONSTRAINT {name} FOREIGN KEY ({name}) \
             REFERENCES {parent} (`{}`) ON DELETE {delete} ON UPDATE {update}",
            key.full_type, key.name
        ))
    }

    pub fn change(&mut self, tables: &[Table]) -> Option<String> {
        let (table, other) = (self.random.choice(tables)?, &self.random.choice(tables)?.name);
        let (name, roomy) = (&table.name, tables.len() < MAX_TABLES);
        Some(match self.random.u8(..24) {
            0 | 1 if roomy => self.create_table(),
            2 if roomy => format!("CREATE TABLE {} LIKE {name}", self.name('t')),
            3 if roomy => format!("CREATE TABLE {} AS SELECT * FROM {name} LIMIT 20", self.name('t')),
            4 if tables.len() > 3 => format!("DROP TABLE {name}"),
            5 => format!("TRUNCATE TABLE {name}"),
            6 => format!("RENAME TABLE {name} TO {}", self.name('t')),
            7 if name != other => format!("RENAME TABLE {name} TO spare, {other} TO {name}, spare TO {other}"),
            8 => self.add_foreign_key(tables)?,
            9 => format!("ALTER TABLE {name} {}", self.table_option()),
            _ => {
                let clauses: Vec<_> =
                    (0..self.random.pick(&[1, 1, 1, 2, 3])).filter_map(|_| self.clause(table)).collect();
                format!("ALTER TABLE {name} {}", clauses.join(", "))
            }
        })
    }

    fn table_option(&mut self) -> String {
        match self.random.u8(..6) {
            0 => format!("CONVERT TO {}", self.collation()),
            1 => format!("DEFAULT {}", self.collation()),
            2 => "PARTITION BY KEY () PARTITIONS 3".into(),
            3 if self.myisam => format!("ENGINE = {}", self.random.pick(&["InnoDB", "MyISAM"])),
            4 => format!("RENAME TO {}", self.name('t')),
            _ => "FORCE, COMMENT 'ADD c INT, it''s'".into(),
        }
    }

    fn clause(&mut self, table: &Table) -> Option<String> {
        let column = self.random.choice(&table.columns)?;
        let (name, role) = (&column.name, column.name.chars().next()?);
        let neighbour = &self.random.choice(&table.columns)?.name;
        let place = self.random.pick(&[String::new(), "FIRST".into(), format!("AFTER `{neighbour}`")]);
        let readable: Vec<_> = table.columns.iter().filter(|column| column.name.starts_with('c')).collect();
        Some(match (self.random.u8(..14), role) {
            (0, _) if table.columns.len() > 2 => format!("DROP COLUMN `{name}`"),
            (1, _) => format!("RENAME COLUMN `{name}` TO `{} é`", self.name(role)),
            (2, 'c') => format!("MODIFY `{name}` {} {place}", self.column()),
            (3, 'c') => format!("CHANGE `{name}` {} LONGBLOB {place}", self.name(role)),
            (2 | 3, 'k') => format!("MODIFY `{name}` VARCHAR(80) {} NOT NULL {place}", self.collation()),
            (2 | 3, 'z') => {
                format!("MODIFY `{name}` {} NULL {place}", self.random.pick(&["DATETIME(3)", "TIMESTAMP(6)"]))
            }
            (4, 'c') => format!("MODIFY `{name}` {} {place}", column.full_type),
            (5, _) => format!("ALTER `{name}` SET {}", self.random.pick(&["VISIBLE", "INVISIBLE"])),
            (6, _) => format!("DROP INDEX `{}`", self.random.choice(&table.indexes)?),
            (7, _) if column.kind != "json" && !column.is_spatial() => {
                let prefix = if column.is_long() { "(4)" } else { "" };
                format!("ADD {} (`{name}`{prefix})", self.random.pick(&["INDEX", "UNIQUE"]))
            }
            (8..=10, _) => {
                let (a, b) = (self.random.choice(&readable)?, self.random.choice(&readable)?);
                let parts = self.extra(&format!("`{}`", a.name), &format!("`{}`", b.name));
                format!("ADD {}", parts.join(", ADD "))
            }
            _ => format!("ADD {} {} {place}", self.name('c'), self.column()),
        })
    }

    /// Columns, keys and constraints of the kinds that make rows depend on more than their own values.
    fn extra(&mut self, a: &str, b: &str) -> Vec<String> {
        let (key, second, generated) = (self.name('k'), self.name('k'), self.name('g'));
        let (storage, fsp) = (self.random.pick(&["VIRTUAL", "STORED"]), self.random.u8(..=6));
        let key_column = format!("{key} {}", self.key_type());
        match self.random.u8(..11) {
            0..=2 => vec![format!("{key_column} UNIQUE")],
            3 => vec![key_column, format!("{second} {}", self.key_type()), format!("UNIQUE ({key}, {second})")],
            4 => vec![format!("{key} VARCHAR(20) {}", self.collation()), format!("UNIQUE ({key}(2))")],
            5 => vec![format!("{key} INT"), format!("UNIQUE (({key} % 97))")],
            6 => vec![format!("{key} INT"), format!("{generated} BIGINT AS ({key} % 89) {storage} UNIQUE")],
            7 => vec![format!("{generated} BIGINT AS (CRC32({a}) / 3) {storage}")],
            8 => vec![format!("CHECK ((CRC32({a}) + CRC32({b})) % 41 <> 7)")],
            _ => {
                let (name, kind) = (self.name('z'), self.random.pick(&["TIMESTAMP", "TIMESTAMP", "DATETIME"]));
                let clock = format!("DEFAULT NOW({fsp}) ON UPDATE NOW({fsp})");
                let mut parts = vec![format!("{name} {kind}({fsp}) NULL {}", self.random.pick(&["", &clock, &clock]))];
                // Finding the writer's time zone takes a transaction. A virtual column has no value to go by.
                if !self.myisam && self.random.one_in(3) {
                    parts.push(format!("{generated} INT AS (HOUR({name})) STORED"));
                }
                parts
            }
        }
    }

    fn column(&mut self) -> String {
        let size = self.random.pick(&["TINY", "", "MEDIUM", "LONG"]);
        let (kind, default) = match self.random.u8(..20) {
            0 | 1 => (format!("{size}TEXT {}", self.collation()), "('text')"),
            2 => (format!("{size}BLOB"), "(X'00FF')"),
            3..=5 => ("JSON".into(), "(JSON_ARRAY(1.50))"),
            6 => (self.random.pick(&["GEOMETRY", "POINT"]).into(), "(POINT(1, 2))"),
            7 => (self.random.pick(&["FLOAT", "DOUBLE", "DOUBLE(255, 15)"]).into(), "0.1"),
            8 => ("INT".into(), "-7"),
            9 => ("VARCHAR(10)".into(), "'a''b'"),
            _ => (self.key_type(), ""),
        };
        let default =
            if default.is_empty() || self.random.bool() { String::new() } else { format!("DEFAULT {default}") };
        let required = !kind.contains("GEOMETRY") && !kind.contains("POINT") && self.random.one_in(4);
        let invisible = if self.random.one_in(10) { "INVISIBLE" } else { "" };
        format!("{kind} {} {default} {invisible}", if required { "NOT NULL" } else { "" })
    }

    /// Any type that an index takes whole.
    fn key_type(&mut self) -> String {
        let (collation, random) = (self.collation(), &mut self.random);
        let length = random.pick(&[1, 4, 10, 63, 64, 100]);
        let labels = |count: usize| (0..count).map(|n| format!("'{}'", label(n))).collect::<Vec<_>>().join(",");
        match random.u8(..20) {
            0..=4 => format!(
                "{}INT {}",
                random.pick(&["TINY", "SMALL", "MEDIUM", "", "BIG"]),
                random.pick(&["", "UNSIGNED"])
            ),
            5..=7 => format!("VARCHAR({length}) {collation}"),
            8 | 9 => format!("CHAR({length}) {collation}"),
            10 => format!("BINARY({})", random.pick(&[1, 4, 16, 255])),
            11 => format!("VARBINARY({})", random.pick(&[4, 255, 256])),
            12 | 13 => {
                let precision = random.u8(1..=65);
                format!("DECIMAL({precision}, {})", random.u8(..=precision.min(30)))
            }
            14 => format!("BIT({})", random.pick(&[1, 7, 8, 9, 33, 64])),
            15 => random.pick(&["DATE", "YEAR", "FLOAT", "DOUBLE"]).into(),
            16 => format!("DATETIME({})", random.u8(..=6)),
            17 => format!("TIME({})", random.u8(..=6)),
            18 => format!("ENUM({}) CHARSET utf8mb4", labels(random.pick(&[2, 6, 255, 256]))),
            _ => format!("SET({}) CHARSET utf8mb4", labels(random.pick(&[2, 8, 9, 33, 64]))),
        }
    }

    fn collation(&mut self) -> String {
        let names: Vec<_> = self.charsets.keys().map(String::as_str).collect();
        let name = if self.random.one_in(3) { "utf8mb4" } else { self.random.pick(&names) };
        format!("CHARSET {name} COLLATE {}", self.random.pick(&self.charsets[name].collations))
    }

    fn name(&mut self, role: char) -> String {
        self.names_used += 1;
        format!("{role}{}", self.names_used)
    }
}

/// The first few look like a number, need quoting, or are not ASCII.
fn label(index: usize) -> String {
    ["2", "it''s", "é中", "1"].get(index).map_or_else(|| format!("v{index}"), |odd| (*odd).into())
}
