//! Random DML on one table.

use fastrand::Rng;

use super::catalog::{Column, Table};
use super::dice::Dice;
use super::values::{Values, json_value};

const JSON_PATHS: &[&str] =
    &["'$.a'", "'$.b'", "'$.a.b'", "'$.list[0]'", "'$.list[last]'", "'$.list[9]'", "'$.list[last-9]'", "'$.\"键 ]\"'"];

pub struct Writes<'a> {
    pub table: &'a Table,
    pub values: Values<'a>,
}

impl Writes<'_> {
    /// One statement, or the few that make up a swap.
    pub fn next(&self, random: &mut Rng) -> Vec<String> {
        let (table, columns) = (&self.table.name, self.table.writable());
        let keys: Vec<_> = columns.iter().copied().filter(|column| column.unique).collect();
        let documents: Vec<_> = columns.iter().copied().filter(|column| column.kind == "json").collect();
        let others: Vec<_> = columns.iter().copied().filter(|column| !column.unique).collect();
        let others = if others.is_empty() { &columns } else { &others };
        let update = |changes: String, random: &mut Rng| {
            let ignore = random.pick(&["", "IGNORE"]);
            format!("UPDATE {ignore} {table} SET {changes} {}", self.some_rows(random))
        };
        vec![match random.u8(..20) {
            0 => format!("INSERT INTO {}", self.rows(1, random)),
            1..=3 => format!("INSERT IGNORE INTO {}", self.rows(12, random)),
            4 | 5 => format!("REPLACE INTO {}", self.rows(4, random)),
            6 => {
                format!("INSERT INTO {} ON DUPLICATE KEY UPDATE {}", self.rows(3, random), self.assign(others, random))
            }
            7..=9 => format!("DELETE {} FROM {table} {}", random.pick(&["", "IGNORE"]), self.some_rows(random)),
            10 | 11 if !keys.is_empty() => update(self.assign(&keys, random), random),
            12 if !keys.is_empty() => return self.swap(random.pick(&keys), random),
            13 if keys.iter().any(|key| key.kind.ends_with("int")) => {
                // Each row takes the value that the one before it has just freed.
                let key = &keys.iter().find(|key| key.kind.ends_with("int")).unwrap_or(&keys[0]).name;
                format!("UPDATE IGNORE {table} SET `{key}` = `{key}` - 1 WHERE `{key}` > 0 ORDER BY `{key}` LIMIT 8")
            }
            14..=16 if !documents.is_empty() => update(edit_json(random.pick(&documents), random), random),
            _ => update(random.list(1, 3, |random| self.assign(others, random)), random),
        }]
    }

    /// `table (columns) VALUES …`, with some columns left to their defaults.
    fn rows(&self, most: usize, random: &mut Rng) -> String {
        let mut columns = self.table.writable();
        columns.retain(|column| !(column.optional && random.one_in(6)));
        let names: Vec<_> = columns.iter().map(|column| format!("`{}`", column.name)).collect();
        let row = |random: &mut Rng| {
            format!("({})", columns.iter().map(|column| self.values.any(column, random)).collect::<Vec<_>>().join(", "))
        };
        format!("{} ({}) VALUES {}", self.table.name, names.join(", "), random.list(1, most, row))
    }

    fn assign(&self, columns: &[&Column], random: &mut Rng) -> String {
        let column = random.pick(columns);
        format!("`{}` = {}", column.name, self.values.any(column, random))
    }

    fn some_rows(&self, random: &mut Rng) -> String {
        let keys: Vec<_> = self.table.columns.iter().filter(|column| column.unique).collect();
        match random.choice(keys) {
            Some(key) if !random.one_in(3) => format!("WHERE `{}` = {}", key.name, self.values.key(key, random)),
            _ => {
                let (column, salt) = (random.pick(&self.table.columns).name, random.u32(..));
                let limit = if random.one_in(20) { 40 } else { random.u8(1..=3) };
                format!("ORDER BY CRC32(CONCAT(CAST(`{column}` AS BINARY), {salt})) LIMIT {limit}")
            }
        }
    }

    /// Two rows trade their values of a unique column, by way of a third value.
    fn swap(&self, column: &Column, random: &mut Rng) -> Vec<String> {
        let (table, key) = (&self.table.name, format!("`{}`", column.name));
        let mut held = || format!("(SELECT {key} FROM {table} ORDER BY 1 DESC LIMIT {}, 1)", random.u8(..6));
        let remember = format!("SET @a = {}, @b = {}", held(), held());
        let spare = Values { key_space: u64::MAX, ..self.values }.key(column, random);
        let moves = [("@a", spare.as_str()), ("@b", "@a"), (&spare, "@b")];
        let moves = moves.map(|(old, new)| format!("UPDATE {table} SET {key} = {new} WHERE {key} = {old} LIMIT 1"));
        [remember].into_iter().chain(moves).collect()
    }
}

/// With the functions that the source can log as a partial update.
fn edit_json(column: &Column, random: &mut Rng) -> String {
    let name = format!("`{}`", column.name);
    let edited = (0..random.u8(1..=3)).fold(name.clone(), |document, _| {
        let pair = |random: &mut Rng| format!("{}, {}", random.pick(JSON_PATHS), json_value(1, random));
        match random.pick(&["JSON_SET", "JSON_SET", "JSON_REPLACE", "JSON_REMOVE"]) {
            "JSON_REMOVE" => format!("JSON_REMOVE({document}, {})", random.pick(JSON_PATHS)),
            function => format!("{function}({document}, {})", random.list(1, 3, pair)),
        }
    });
    format!("{name} = {edited}")
}
