//! ALTER TABLE, and the index statements that are short for it.

use super::clause::PARTITIONING;
use super::element::{expressions, system_versioning};
use super::reader::Reader;
use super::{AlterTable, Charsets, ColumnEdit, Layout, Partner, Subject, Traits};
use crate::change::TableName;
use crate::error::{Error, Result};
use crate::schema::lex::{Cursor, unreadable};

impl AlterTable {
    fn of(name: TableName) -> Self {
        Self { name, if_exists: false, ignores: false, new_name: None, partner: None, layout: Layout::default() }
    }
}

impl Reader<'_> {
    pub fn create_index(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<AlterTable>> {
        let start = cursor.here();
        let is_unique = cursor.eat("UNIQUE");
        if !cursor.eat_any(&["INDEX", "FULLTEXT INDEX", "SPATIAL INDEX", "VECTOR INDEX"]) {
            return Ok(None);
        }
        let mut alter = self.indexed_table(cursor)?;
        let may_be_hash = is_unique && cursor.dialect().server.mariadb;
        alter.layout.hidden_columns = cursor.group().map_or(0, expressions) + usize::from(may_be_hash);
        cursor.until(&["ALGORITHM", "LOCK", "WAIT", "NOWAIT"]);
        self.record(cursor.since(start), Subject::Key);
        Ok(Some(alter))
    }

    pub fn drop_index(&mut self, cursor: &mut Cursor<'_>, start: usize) -> Result<AlterTable> {
        let drops_primary_key = names_primary_key(*cursor);
        let subject = known_key(cursor)?;
        self.record(cursor.since(start), subject);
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
        while let Some(mut item) = cursor.item() {
            let is_last = ends_with_names(item);
            let mut clause = item.until(PARTITIONING);
            let span = clause.rest();
            let read = self.clause(&mut clause, &mut alter).map(|subject| {
                let names = if is_last { cursor.until(PARTITIONING).rest() } else { 0..0 };
                let end = if names.is_empty() { span.end } else { names.end };
                subject.into_iter().for_each(|subject| self.record(span.start..end, subject));
            });
            self.note(read);
            self.record(item.rest(), Subject::Partitioning);
            if is_last {
                self.record(cursor.rest(), Subject::Partitioning);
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
        Ok(alter)
    }

    /// `None` if its parts are recorded one by one.
    fn clause(&mut self, cursor: &mut Cursor<'_>, alter: &mut AlterTable) -> Result<Option<Subject>> {
        let (layout, is_drop) = (&mut alter.layout, cursor.sees(&["DROP"]));
        let edit = Subject::Column(layout.edits.len());
        Ok(Some(if cursor.sees(&["ADD SYSTEM VERSIONING", "DROP SYSTEM VERSIONING"]) {
            return Err(system_versioning());
        } else if cursor.eat_any(&["DISCARD", "IMPORT"]) {
            self.note_hazard(
                Error::data("DISCARD and IMPORT TABLESPACE change rows without logging them")
                    .help("bring the target's rows in line with the source's, then run `lontra skip`"),
            );
            Subject::Options
        } else if let Some(role) = partner_role(cursor)? {
            alter.partner = Some((self.table(cursor)?, role));
            Subject::Partitions { moves_rows: true }
        } else if cursor.eat("CONVERT TO") {
            let mut charsets = Charsets::default();
            while self.charset_option(cursor, &mut charsets)? {}
            layout.convert_to = Some(charsets);
            Subject::Conversion
        } else if cursor.sees(&["ORDER BY", "ALGORITHM", "LOCK", "WITH VALIDATION", "WITHOUT VALIDATION"]) {
            Subject::Manner
        } else if ends_with_names(*cursor) || cursor.sees(&["ADD PARTITION", "COALESCE PARTITION"]) {
            Subject::Partitions { moves_rows: cursor.sees(&["DROP", "TRUNCATE"]) }
        } else if cursor.eat_any(&["ADD COLUMN", "ADD"]) {
            let optional = cursor.eat("IF NOT EXISTS");
            match cursor.group() {
                Some(list) => self.elements(list, layout, optional),
                None => self.element(cursor, layout, optional)?,
            }
            return Ok(None);
        } else if cursor.eat_any(&["CHANGE COLUMN", "CHANGE"]) {
            let optional = cursor.eat("IF EXISTS");
            let (old, column) = (self.column_name(cursor)?, self.column(cursor, layout)?);
            layout.push(ColumnEdit::Change { old, column, optional })?;
            edit
        } else if cursor.eat_any(&["MODIFY COLUMN", "MODIFY"]) {
            let optional = cursor.eat("IF EXISTS");
            let column = self.column(cursor, layout)?;
            layout.push(ColumnEdit::Change { old: column.name.clone(), column, optional })?;
            edit
        } else if cursor.eat("RENAME COLUMN") {
            let optional = cursor.eat("IF EXISTS");
            let old = self.column_name(cursor)?;
            cursor.expect("TO")?;
            layout.push(ColumnEdit::Rename { old, new: self.column_name(cursor)?, optional })?;
            edit
        } else if cursor.eat_any(&["DROP INDEX", "DROP KEY", "RENAME INDEX", "RENAME KEY", "ALTER INDEX", "ALTER KEY"])
        {
            layout.drops_primary_key |= is_drop && names_primary_key(*cursor);
            known_key(cursor)?
        } else if cursor.eat_any(&["RENAME TO", "RENAME AS", "RENAME"]) {
            cursor.eat_symbol(b'=');
            alter.new_name = Some(self.table(cursor)?);
            Subject::NewName
        } else if cursor.eat_any(&[
            "DROP FOREIGN KEY",
            "DROP CHECK",
            "DROP CONSTRAINT",
            "ALTER CHECK",
            "ALTER CONSTRAINT",
        ]) {
            cursor.eat("IF EXISTS");
            layout.drops_primary_key |= is_drop && names_primary_key(*cursor);
            self.constraint_name(&mut { *cursor })?;
            known_key(cursor)?
        } else if cursor.sees(&["DROP PRIMARY"]) {
            layout.drops_primary_key = true;
            cursor.bump();
            known_key(cursor)?
        } else if cursor.eat_any(&["DROP PERIOD FOR", "DROP PERIOD IF"]) {
            Subject::Options
        } else if cursor.eat_any(&["DROP COLUMN", "DROP"]) {
            let optional = cursor.eat("IF EXISTS");
            layout.push(ColumnEdit::Drop { old: self.column_name(cursor)?, optional })?;
            edit
        } else if cursor.eat_any(&["ALTER COLUMN", "ALTER"]) {
            cursor.eat("IF EXISTS");
            let (name, setting) = (self.column_name(cursor)?, cursor.rest());
            if cursor.skip_past("SET DEFAULT").is_ok() {
                self.default_value(cursor, &mut Traits::default());
            }
            Subject::ColumnSetting { name, setting }
        } else {
            self.table_options(cursor, layout)?;
            Subject::Options
        }))
    }
}

/// Takes a partition clause up to the name of its second table.
fn partner_role(cursor: &mut Cursor<'_>) -> Result<Option<Partner>> {
    let role = if cursor.sees(&["EXCHANGE PARTITION"]) {
        Partner::Exchanged
    } else if cursor.sees(&["CONVERT PARTITION"]) {
        Partner::MadeFromPartition
    } else if cursor.sees(&["CONVERT TABLE"]) {
        Partner::MadeIntoPartition
    } else {
        return Ok(None);
    };
    cursor.skip_past("TABLE").map(|()| Some(role))
}

fn known_key(cursor: &mut Cursor<'_>) -> Result<Subject> {
    cursor.eat("IF EXISTS");
    let start = cursor.here();
    Ok(Subject::KnownKey { name: cursor.name()?, at: cursor.since(start) })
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
