//! The statements that write rows. Each takes as many of the given rows as fit, and says how many.

use super::sql::Sql;
use super::zone::Zone;
use crate::change::{Binding, BoundColumn, Cell, ColumnType, Edit};
use crate::error::Result;
use crate::mysql::{quote_name, quote_table};

/// Past this many rows a statement gets no cheaper per row.
pub const MOST_ROWS: usize = 1000;
/// Evaluating it is an error in any `sql_mode`, and that ends the packet's remaining statements too.
pub const FAILURE: &str = "(SELECT NULL UNION ALL SELECT NULL)";

pub struct Builder<'a> {
    pub sql: Sql<'a>,
    pub limits: Limits,
}

/// What the server takes.
#[derive(Clone, Copy)]
pub struct Limits {
    /// A statement takes no further row once it is this long.
    pub full_at: usize,
    pub max_packet: usize,
    pub mariadb: bool,
    /// For the tables that depend on one.
    pub zone: Zone,
}

/// Whether a key keeps its exact meaning inside a list or a derived table.
fn key_is_plain(binding: &Binding) -> bool {
    use ColumnType::{Binary, Date, DateTime, Decimal, Int, Text, Timestamp};
    binding.key.iter().all(|&column| {
        let (ours, theirs) = (&binding.table.columns[column].kind, &binding.columns[column].column.kind);
        let plain = matches!(
            ours,
            Int { .. } | Decimal { .. } | Text { .. } | Binary | Date | DateTime { .. } | Timestamp { .. }
        );
        plain && std::mem::discriminant(ours) == std::mem::discriminant(theirs)
    })
}

/// What the rows of a table hold in a required column that has just been added.
fn implicit_default(kind: &ColumnType) -> &'static str {
    match kind {
        ColumnType::Enum { .. } => "1",
        ColumnType::Json => "'null'",
        ColumnType::Text { .. } | ColumnType::Binary => "''",
        ColumnType::Geometry | ColumnType::Vector | ColumnType::Packed { .. } => "NULL",
        _ => "0",
    }
}

impl<'a> Builder<'a> {
    fn table(&self) -> String {
        quote_table(&self.sql.binding.table.name)
    }

    /// A scan would lock, or wait for, the rows of other lanes.
    fn by_key(&self) -> String {
        format!(" FORCE INDEX ({})", quote_name(&self.sql.binding.key_index))
    }

    fn names(&self, columns: &[usize]) -> String {
        columns.iter().map(|&column| self.sql.name(column)).collect::<Vec<_>>().join(",")
    }

    /// The leading rows that one statement can find by key.
    fn keyed<'e>(&self, edits: &'e [Edit]) -> &'e [Edit] {
        let binding = self.sql.binding;
        let count = edits.iter().take(MOST_ROWS).take_while(|edit| binding.finds_by_key(edit)).count();
        &edits[..if key_is_plain(binding) { count } else { 0 }]
    }

    fn rows(&mut self, edits: &[Edit], mut row: impl FnMut(&mut Sql<'a>, usize, &Edit) -> Result<()>) -> Result<usize> {
        let mut taken = 0;
        while taken < edits.len().min(MOST_ROWS)
            && (taken == 0 || self.sql.text.len() < self.limits.full_at && self.sql.preludes.is_empty())
        {
            row(&mut self.sql, taken, &edits[taken])?;
            taken += 1;
        }
        Ok(taken)
    }

    /// Writes `(…),(…)`, with `rest` at the end of each.
    fn tuples(
        &mut self,
        edits: &[Edit],
        columns: &[usize],
        rest: &str,
        cell: impl Fn(&Edit, usize) -> Cell<'_>,
    ) -> Result<usize> {
        self.rows(edits, |sql, nth, edit| {
            sql.put(if nth == 0 { "(" } else { ",(" });
            sql.list(columns, ",", |sql, &column| sql.assigned(column, cell(edit, column)))?;
            sql.put(rest).put(")");
            Ok(())
        })
    }

    pub fn insert(&mut self, edits: &[Edit]) -> Result<usize> {
        let columns: Vec<usize> = self.sql.binding.writable().collect();
        let unfilled = self.sql.binding.unfilled.iter();
        let more: String = unfilled.clone().map(|column| format!(",{}", quote_name(&column.name))).collect();
        let rest: String = unfilled.map(|column| format!(",{}", implicit_default(&column.kind))).collect();
        let head = format!("INSERT INTO {} ({}{more}) VALUES ", self.table(), self.names(&columns));
        self.sql.put(&head);
        self.tuples(edits, &columns, &rest, Edit::new_cell)
    }

    /// Overwrites a row that is the same in the `alike` columns, and fails rather than land on any other.
    pub fn upsert(&mut self, edits: &[Edit], alike: &[usize]) -> Result<usize> {
        let taken = self.insert(edits)?;
        let binding = self.sql.binding;
        let Some(first) = binding.writable().next().filter(|_| !alike.is_empty()) else { return Ok(taken) };
        // Keys that only the target's collation takes for one are two rows of the source.
        let same = |&column: &usize| match binding.columns[column].column.kind {
            ColumnType::Text { .. } | ColumnType::Json | ColumnType::Geometry if binding.own => {
                format!("CAST({0} AS BINARY) <=> CAST(VALUES({0}) AS BINARY)", self.sql.name(column))
            }
            ColumnType::Vector => format!("HEX({0}) <=> HEX(VALUES({0}))", self.sql.name(column)),
            _ => format!("{0} <=> VALUES({0})", self.sql.name(column)),
        };
        let same_key = alike.iter().map(same).collect::<Vec<_>>().join(" AND ");
        let assign = |column| format!("{0} = VALUES({0})", self.sql.name(column));
        let all = binding.writable().map(assign).collect::<Vec<_>>().join(", ");
        let first = self.sql.name(first);
        self.sql.show(format_args!(" ON DUPLICATE KEY UPDATE {first} = IF({same_key}, {first}, {FAILURE}), {all}"));
        Ok(taken)
    }

    /// A row without a key may also hold NULL in the `cleared` columns.
    pub fn delete(&mut self, edits: &[Edit], cleared: &[usize]) -> Result<usize> {
        let (table, binding, keyed) = (self.table(), self.sql.binding, self.keyed(edits));
        if keyed.len() < 2 {
            self.sql.put("DELETE FROM ").put(&table);
            return self.find(&edits[0], cleared).map(|()| 1);
        }
        let head = format!("DELETE {table} FROM {table}{} WHERE ({}) IN (", self.by_key(), self.names(&binding.key));
        self.sql.put(&head);
        let taken = self.tuples(keyed, &binding.key, "", Edit::old_cell)?;
        self.sql.put(")");
        Ok(taken)
    }

    pub fn update(&mut self, edits: &[Edit], columns: &[usize]) -> Result<usize> {
        let keyed = self.keyed(edits);
        if keyed.len() > 1 {
            return self.update_many(keyed, columns);
        }
        let table = self.table();
        self.sql.put("UPDATE ").put(&table).put(" SET ").list(columns, ", ", |sql, &column| {
            let name = sql.name(column);
            sql.put(&name).put(" = ").assigned(column, edits[0].new_cell(column))
        })?;
        self.hold_clocks("", columns);
        self.find(&edits[0], &[]).map(|()| 1)
    }

    fn update_many(&mut self, edits: &[Edit], columns: &[usize]) -> Result<usize> {
        let (binding, mariadb) = (self.sql.binding, self.limits.mariadb);
        let listed: Vec<usize> = binding.key.iter().chain(columns).copied().collect();
        self.sql.put(if mariadb { "UPDATE (SELECT " } else { "UPDATE (VALUES " });
        let taken = self.rows(edits, |sql, nth, edit| {
            // MariaDB cannot name a derived table's columns, except in a first SELECT.
            let names_columns = mariadb && nth == 0;
            sql.put(match (mariadb, nth) {
                (false, 0) => "ROW(",
                (false, _) => ",ROW(",
                (true, 0) => "",
                (true, _) => " UNION ALL SELECT ",
            });
            sql.list(listed.iter().enumerate(), ",", |sql, (nth, &column)| {
                sql.assigned(column, edit.new_cell(column))?;
                if names_columns {
                    sql.show(format_args!(" AS column_{nth}"));
                }
                Ok(())
            })?;
            sql.put(if mariadb { "" } else { ")" });
            Ok(())
        })?;
        let join = format!(") AS n STRAIGHT_JOIN {} AS t{} ON ", self.table(), self.by_key());
        self.sql.put(&join).list(binding.key.iter().enumerate(), " AND ", |sql, (nth, &column)| {
            let (name, target) = (sql.name(column), &binding.columns[column]);
            match (&target.column.kind, &target.detail.collation) {
                (ColumnType::Text { charset }, Some(collation)) => sql.show(format_args!(
                    "t.{name} = CONVERT(n.column_{nth} USING {charset}) COLLATE {}",
                    quote_name(collation)
                )),
                _ => sql.show(format_args!("t.{name} = n.column_{nth}")),
            };
            Ok(())
        })?;
        self.sql.put(" SET ").list(
            listed.iter().enumerate().skip(binding.key.len()),
            ", ",
            |sql, (nth, &column)| {
                let name = sql.name(column);
                // A derived column of small and huge numbers is a decimal, which these types take as text or as a double.
                match sql.is_numbered(column) {
                    true => sql.show(format_args!("t.{name} = CAST(n.column_{nth} AS UNSIGNED)")),
                    false => sql.show(format_args!("t.{name} = n.column_{nth}")),
                };
                Ok(())
            },
        )?;
        self.hold_clocks("t.", columns);
        Ok(taken)
    }

    /// Keeps `ON UPDATE CURRENT_TIMESTAMP` columns from taking the target's clock.
    fn hold_clocks(&mut self, prefix: &str, assigned: &[usize]) {
        let binding = self.sql.binding;
        for column in binding
            .writable()
            .filter(|&column| binding.columns[column].detail.self_updating && !assigned.contains(&column))
        {
            let name = self.sql.name(column);
            self.sql.show(format_args!(", {prefix}{name} = {prefix}{name}"));
        }
    }

    /// Picks the edit's old row: by key, or else one of the rows that equal it.
    fn find(&mut self, edit: &Edit, cleared: &[usize]) -> Result<()> {
        let binding = self.sql.binding;
        self.sql.put(" WHERE ");
        if binding.finds_by_key(edit) {
            return self.sql.list(&binding.key, " AND ", |sql, &column| sql.equals(column, edit.old_cell(column)));
        }
        // The other columns of a whole row decide its generated ones, unless the writer's time zone has a say.
        let whole = binding.writable().all(|column| edit.old_cell(column).is_known());
        let implied =
            |target: &BoundColumn| whole && target.column.generated && !(binding.zoned && target.detail.stored);
        let telling = |&column: &usize| edit.old_cell(column).is_known() && !implied(&binding.columns[column]);
        self.sql.put("TRUE");
        for column in (0..binding.columns.len()).filter(telling) {
            self.sql.put(" AND (").is_exactly(column, edit.old_cell(column))?;
            if cleared.contains(&column) {
                self.sql.put(" OR ").equals(column, Cell::Null)?;
            }
            self.sql.put(")");
        }
        self.sql.put(" LIMIT 1");
        Ok(())
    }

    /// Notes what the edit's old row holds in `columns`.
    pub fn remember(&mut self, edit: &Edit, columns: &[usize]) -> Result<()> {
        self.sql.put("SET @held = ");
        self.held(columns, |column| edit.old_cell(column))
    }

    /// Fails unless the edit's new row still holds that.
    pub fn is_as_remembered(&mut self, edit: &Edit, columns: &[usize]) -> Result<()> {
        self.sql.put("SET @ok = IF(@held <=> ");
        self.held(columns, |column| edit.new_cell(column))?;
        self.sql.show(format_args!(", 1, {FAILURE})"));
        Ok(())
    }

    fn held<'e>(&mut self, columns: &[usize], key: impl Fn(usize) -> Cell<'e>) -> Result<()> {
        let digest = |&column: &usize| format!("QUOTE(SHA2({}, 256))", self.sql.name(column));
        let (digests, table) = (columns.iter().map(digest).collect::<Vec<_>>().join(","), self.table());
        let binding = self.sql.binding;
        self.sql.show(format_args!("(SELECT CAST(CONCAT({digests}) AS BINARY) FROM {table} WHERE "));
        self.sql.list(&binding.key, " AND ", |sql, &column| sql.equals(column, key(column)))?;
        self.sql.put(")");
        Ok(())
    }

    /// Fails unless the table holds a row with exactly the edit's new values in `columns`.
    pub fn read_back(&mut self, edit: &Edit, columns: &[usize]) -> Result<()> {
        let table = self.table();
        self.sql.put("SET @ok = IF(EXISTS (SELECT 1 FROM ").put(&table).put(" WHERE TRUE");
        for &column in self.sql.binding.key.iter().chain(columns).filter(|&&column| edit.new_cell(column).is_known()) {
            self.sql.put(" AND ").is_exactly(column, edit.new_cell(column))?;
        }
        self.sql.show(format_args!("), 1, {FAILURE})"));
        Ok(())
    }
}
