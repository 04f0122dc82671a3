//! ALTER TABLE, and the index statements that are short for it.

use super::element::{expressions, system_versioning};
use super::reader::Reader;
use super::{AlterTable, Charsets, ColumnEdit, Layout, Partner};
use crate::change::TableName;
use crate::error::{Error, Result};
use crate::schema::lex::{Cursor, unreadable};

impl AlterTable {
    fn of(name: TableName) -> Self {
        Self { name, if_exists: false, new_name: None, partner: None, layout: Layout::default() }
    }
}

impl Reader<'_> {
    pub fn create_index(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<AlterTable>> {
        let is_unique = cursor.eat("UNIQUE");
        if !cursor.eat_any(&["INDEX", "FULLTEXT INDEX", "SPATIAL INDEX", "VECTOR INDEX"]) {
            return Ok(None);
        }
        let mut alter = self.indexed_table(cursor)?;
        let may_be_hash = is_unique && cursor.dialect().server.mariadb;
        alter.layout.hidden_columns = cursor.group().map_or(0, expressions) + usize::from(may_be_hash);
        Ok(Some(alter))
    }

    pub fn drop_index(&mut self, cursor: &mut Cursor<'_>) -> Result<AlterTable> {
        let drops_primary_key = names_primary_key(*cursor);
        let mut alter = self.indexed_table(cursor)?;
        alter.layout.drops_primary_key = drops_primary_key;
        Ok(alter)
    }

    fn indexed_table(&mut self, cursor: &mut Cursor<'_>) -> Result<AlterTable> {
        cursor.skip_past("ON")?;
        Ok(AlterTable::of(self.table(cursor)?))
    }

    pub fn alter_table(&mut self, cursor: &mut Cursor<'_>) -> Result<AlterTable> {
        let if_exists = cursor.eat("IF EXISTS");
        let mut alter = AlterTable { if_exists, ..AlterTable::of(self.table(cursor)?) };
        if cursor.eat_any(&["WAIT", "NOWAIT"]) {
            cursor.number::<u64>().ok();
        }
        while let Some(mut clause) = cursor.item() {
            let is_last = ends_with_names(clause);
            let read = self.clause(&mut clause, &mut alter);
            self.note(read);
            if is_last {
                break;
            }
        }
        if let Some(converted) = &alter.layout.convert_to
            && !alter.layout.defaults.is_empty()
            && (converted.asks_for_default() || alter.layout.defaults.asks_for_default())
        {
            // Servers differ in which of the two wins.
            self.note(Err(unreadable("it sets two character sets, and one of them is DEFAULT")));
        }
        let fills_rows =
            |edit: &ColumnEdit| matches!(edit, ColumnEdit::Add { column, .. } if column.has_volatile_default);
        if alter.layout.edits.iter().any(fills_rows) {
            self.note_hazard(
                Error::data("a new column's default would fill the target's rows with other values than the source's")
                    .help("add the column on the target and copy its values, then run `lontra skip`"),
            );
        }
        Ok(alter)
    }

    fn clause(&mut self, cursor: &mut Cursor<'_>, alter: &mut AlterTable) -> Result<()> {
        let (layout, is_drop) = (&mut alter.layout, cursor.sees(&["DROP CONSTRAINT"]));
        if cursor.sees(&["ADD SYSTEM VERSIONING", "DROP SYSTEM VERSIONING"]) {
            return Err(system_versioning());
        } else if cursor.eat_any(&["DISCARD", "IMPORT"]) {
            self.note_hazard(
                Error::data("DISCARD and IMPORT TABLESPACE change rows without logging them")
                    .help("bring the target's rows in line with the source's, then run `lontra skip`"),
            );
        } else if cursor.eat("EXCHANGE PARTITION") {
            cursor.skip_past("TABLE")?;
            alter.partner = Some((self.table(cursor)?, Partner::Exchanged));
        } else if cursor.eat("CONVERT PARTITION") {
            cursor.skip_past("TABLE")?;
            alter.partner = Some((self.table(cursor)?, Partner::MadeFromPartition));
        } else if cursor.eat("CONVERT TABLE") {
            alter.partner = Some((self.table(cursor)?, Partner::MadeIntoPartition));
        } else if cursor.eat("CONVERT TO") {
            let mut charsets = Charsets::default();
            while self.charset_option(cursor, &mut charsets)? {}
            layout.convert_to = Some(charsets);
        } else if ends_with_names(*cursor) || cursor.eat_any(&["ADD PARTITION", "RENAME INDEX", "RENAME KEY"]) {
        } else if cursor.eat_any(&["ADD COLUMN", "ADD"]) {
            let optional = cursor.eat("IF NOT EXISTS");
            match cursor.group() {
                Some(list) => self.elements(list, layout, optional),
                None => self.element(cursor, layout, optional)?,
            }
        } else if cursor.eat_any(&["CHANGE COLUMN", "CHANGE"]) {
            let optional = cursor.eat("IF EXISTS");
            let (old, column) = (self.column_name(cursor)?, self.column(cursor, layout)?);
            layout.push(ColumnEdit::Change { old, column, optional })?;
        } else if cursor.eat_any(&["MODIFY COLUMN", "MODIFY"]) {
            let optional = cursor.eat("IF EXISTS");
            let column = self.column(cursor, layout)?;
            layout.push(ColumnEdit::Change { old: column.name.clone(), column, optional })?;
        } else if cursor.eat("RENAME COLUMN") {
            let optional = cursor.eat("IF EXISTS");
            let old = self.column_name(cursor)?;
            cursor.expect("TO")?;
            layout.push(ColumnEdit::Rename { old, new: self.column_name(cursor)?, optional })?;
        } else if cursor.eat_any(&["RENAME TO", "RENAME AS", "RENAME"]) {
            cursor.eat_symbol(b'=');
            alter.new_name = Some(self.table(cursor)?);
        } else if cursor.eat_any(&[
            "DROP FOREIGN KEY",
            "DROP CHECK",
            "DROP CONSTRAINT",
            "ALTER CHECK",
            "ALTER CONSTRAINT",
        ]) {
            cursor.eat("IF EXISTS");
            layout.drops_primary_key |= is_drop && names_primary_key(*cursor);
            self.constraint_name(cursor)?;
        } else if cursor.eat_any(&["DROP INDEX", "DROP KEY"]) {
            layout.drops_primary_key |= names_primary_key(*cursor);
        } else if cursor.eat("DROP PRIMARY") {
            layout.drops_primary_key = true;
        } else if cursor.eat_any(&["DROP PERIOD FOR", "DROP PERIOD IF"]) {
        } else if cursor.eat_any(&["DROP COLUMN", "DROP"]) {
            let optional = cursor.eat("IF EXISTS");
            layout.push(ColumnEdit::Drop { old: self.column_name(cursor)?, optional })?;
        } else if cursor.eat("ALTER") {
            if cursor.skip_past("SET DEFAULT").is_ok() {
                self.default_value(cursor);
            }
        } else {
            self.table_options(cursor, layout)?;
        }
        Ok(())
    }
}

fn names_primary_key(mut cursor: Cursor<'_>) -> bool {
    cursor.eat("IF EXISTS");
    cursor.name().is_ok_and(|name| name.eq_ignore_ascii_case("PRIMARY"))
}

/// These clauses end the statement with a list of names, and a name may look like the start of a clause.
fn ends_with_names(mut clause: Cursor<'_>) -> bool {
    const ON_PARTITIONS: &[&str] =
        &["DROP", "TRUNCATE", "REORGANIZE", "REBUILD", "OPTIMIZE", "ANALYZE", "CHECK", "REPAIR", "DISCARD", "IMPORT"];
    clause.sees(&["ORDER BY"]) || (clause.eat_any(ON_PARTITIONS) && clause.sees(&["PARTITION"]))
}
