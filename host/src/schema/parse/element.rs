//! Columns, keys and constraints, which CREATE TABLE and ALTER TABLE write alike.

use super::key::reference_options;
use super::reader::{Reader, qualified_name, unsupported};
use super::types::TypeSpec;
use super::{Choice, ColumnEdit, ColumnSpec, Layout, Patch, Place, Subject, Traits};
use crate::error::{Error, Result};
use crate::schema::MAX_COLUMNS;
use crate::schema::lex::{Cursor, Shape, unreadable};

const KEY_STARTS: &[&str] =
    &["CONSTRAINT", "PRIMARY", "UNIQUE", "INDEX", "KEY", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK", "PERIOD FOR"];

const VOLATILE_FUNCTIONS: &[&str] = &[
    "UUID",
    "UUID_SHORT",
    "UUID_V4",
    "UUID_V7",
    "SYS_GUID",
    "RAND",
    "RANDOM_BYTES",
    "SYSDATE",
    "CONNECTION_ID",
    "DATABASE",
    "SCHEMA",
    "USER",
    "SESSION_USER",
    "SYSTEM_USER",
    "VERSION",
];

const CLOCKS: &[&str] = &[
    "NOW",
    "CURRENT_TIMESTAMP",
    "CURRENT_DATE",
    "CURRENT_TIME",
    "CURDATE",
    "CURTIME",
    "LOCALTIME",
    "LOCALTIMESTAMP",
    "UNIX_TIMESTAMP",
    "UTC_DATE",
    "UTC_TIME",
    "UTC_TIMESTAMP",
];

impl Layout {
    pub fn push(&mut self, edit: ColumnEdit) -> Result<()> {
        // One statement can drop every column and add as many.
        if self.edits.len() == 2 * MAX_COLUMNS {
            return Err(unreadable(format_args!("it has more than {} column clauses", 2 * MAX_COLUMNS)));
        }
        self.edits.push(edit);
        Ok(())
    }
}

impl Reader<'_> {
    pub fn elements(&mut self, mut list: Cursor<'_>, layout: &mut Layout, optional: bool) {
        while let Some(mut item) = list.item() {
            let read = self.element(&mut item, layout, optional);
            self.note(read);
        }
    }

    pub fn element(&mut self, cursor: &mut Cursor<'_>, layout: &mut Layout, optional: bool) -> Result<()> {
        let mut ahead = *cursor;
        let is_vector_key = ahead.eat("VECTOR") && (ahead.sees(&["INDEX", "KEY"]) || ahead.sees_symbol(b'('));
        if is_vector_key || cursor.sees(KEY_STARTS) || cursor.sees(&["PERIOD IF NOT EXISTS"]) {
            self.record(cursor.rest(), Subject::Key);
            return self.key(cursor, layout);
        }
        let (span, column) = (cursor.rest(), self.column(cursor, layout)?);
        self.record(span, Subject::Column(layout.edits.len()));
        layout.push(ColumnEdit::Add { column, optional })
    }

    fn key(&mut self, cursor: &mut Cursor<'_>, layout: &mut Layout) -> Result<()> {
        let (mut has_parts, mut is_primary) = (true, false);
        while !cursor.is_done() && !cursor.sees(&["PARTITION"]) {
            has_parts &= !cursor.sees(&["CHECK"]);
            is_primary |= cursor.sees(&["PRIMARY KEY"]);
            if let Some(parts) = cursor.group() {
                if std::mem::take(&mut is_primary) {
                    let mut parts = parts;
                    let names = std::iter::from_fn(|| parts.item()).map(|mut part| part.name());
                    layout.primary_key.get_or_insert(names.collect::<Result<_>>()?);
                }
                layout.hidden_columns += if std::mem::take(&mut has_parts) { expressions(parts) } else { 0 };
            } else if !self.constraint_word(cursor, layout, false)? {
                cursor.bump();
            }
        }
        Ok(())
    }

    /// Takes a part that a key and a column have in common, if one is next.
    fn constraint_word(&mut self, cursor: &mut Cursor<'_>, layout: &mut Layout, in_column: bool) -> Result<bool> {
        let (start, server) = (cursor.here(), cursor.dialect().server);
        if cursor.eat("CONSTRAINT") {
            cursor.eat("IF NOT EXISTS");
            if !cursor.sees(&["PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "REFERENCES"]) {
                self.constraint_name(cursor)?;
            }
        } else if cursor.eat_any(&["UNIQUE KEY", "UNIQUE", "SERIAL DEFAULT VALUE"]) {
            // MariaDB keeps a unique key that is too long for an index as a hash in a hidden column.
            layout.hidden_columns += usize::from(server.mariadb);
        } else if cursor.eat("REFERENCES") {
            let name_start = cursor.here();
            let (database, table) = qualified_name(cursor)?;
            let name = cursor.since(name_start);
            cursor.group();
            reference_options(cursor);
            // Before 9.0 MySQL ignores this on a column, so a newer target must not make a key of it.
            if in_column && !server.mariadb && server.version < 90000 {
                self.patch(cursor.since(start), Patch::Remove);
            } else {
                self.patch(name, Patch::Parent { database, table });
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn constraint_name(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.here();
        let name = cursor.name()?;
        self.patch(cursor.since(start), Patch::Constraint(name));
        Ok(())
    }

    /// MySQL 5.7 and MariaDB allow the table's name in front, which may differ on the target.
    pub fn column_name(&mut self, cursor: &mut Cursor<'_>) -> Result<String> {
        let start = cursor.here();
        let (mut name, mut qualifier) = (cursor.name()?, start..start);
        while cursor.eat_symbol(b'.') {
            qualifier = cursor.since(start);
            name = cursor.name()?;
        }
        self.patch(qualifier, Patch::Remove);
        if name.contains(char::REPLACEMENT_CHARACTER) {
            return Err(unreadable("a column's name is not valid in the client's character set"));
        }
        Ok(name)
    }

    pub fn column(&mut self, cursor: &mut Cursor<'_>, layout: &mut Layout) -> Result<ColumnSpec> {
        let name = self.column_name(cursor)?;
        let (start, is_serial) = (cursor.here(), cursor.sees(&["SERIAL"]));
        let kind = TypeSpec::read(cursor)?;
        let (kind_span, attributes) = (cursor.since(start), cursor.here()..cursor.here());
        let traits = Traits { kind: kind_span, attributes, fills_itself: is_serial, ..Traits::default() };
        let mut column = ColumnSpec { name, kind, generated: false, traits, place: None };
        while !cursor.is_done() {
            if cursor.eat("FIRST") {
                column.place = Some(Place::First);
            } else if cursor.eat("AFTER") {
                column.place = Some(Place::After(cursor.name()?));
            } else {
                self.attribute(cursor, &mut column, layout)?;
                column.traits.attributes = cursor.since(column.traits.attributes.start);
            }
        }
        Ok(column)
    }

    fn attribute(&mut self, cursor: &mut Cursor<'_>, column: &mut ColumnSpec, layout: &mut Layout) -> Result<()> {
        let (start, traits) = (cursor.here(), &mut column.traits);
        traits.fills_itself |= cursor.sees(&["AUTO_INCREMENT", "SERIAL", "ON UPDATE"]);
        traits.unique |= cursor.sees(&["UNIQUE", "SERIAL"]);
        if cursor.sees(&["AS ROW", "WITH SYSTEM VERSIONING"]) {
            return Err(system_versioning());
        } else if cursor.eat("AS") {
            column.generated = true;
            traits.expression = cursor.group().map(Cursor::rest);
        } else if cursor.eat("COLLATE") {
            column.kind.charsets.collation = Some(Choice::read(cursor)?);
        } else if cursor.eat("DEFAULT") {
            self.default_value(cursor, traits);
        } else if cursor.eat("NOT NULL") {
            traits.not_null = Some(cursor.since(start));
        } else if cursor.eat_any(&["PRIMARY KEY", "KEY"]) {
            traits.primary = true;
            layout.primary_key.get_or_insert_with(|| vec![column.name.clone()]);
        } else if cursor.sees(&["CONSTRAINT", "CHECK", "REFERENCES"]) {
            if cursor.sees(&["CONSTRAINT"]) {
                self.constraint_word(cursor, layout, true)?;
            }
            if cursor.eat("CHECK") {
                cursor.group();
                cursor.eat_any(&["ENFORCED", "NOT ENFORCED"]);
            } else if cursor.sees(&["REFERENCES"]) {
                self.constraint_word(cursor, layout, true)?;
            }
            traits.constraints.push(cursor.since(start));
        } else if !self.constraint_word(cursor, layout, true)? {
            cursor.skip();
        }
        Ok(())
    }

    /// Takes what follows DEFAULT.
    pub fn default_value(&mut self, cursor: &mut Cursor<'_>, traits: &mut Traits) {
        let start = cursor.here();
        cursor.eat_symbol(b'-');
        let mut token = *cursor;
        let is_word = cursor.shape() == Some(Shape::Word);
        cursor.skip();
        if is_word {
            cursor.group();
        }
        // The text after an introducer.
        while cursor.shape() == Some(Shape::Text) {
            cursor.bump();
        }
        traits.default = Some(cursor.since(start));
        while token.here() < cursor.here() {
            let is_call = |names| {
                let mut ahead = token;
                ahead.eat_any(names) && ahead.sees_symbol(b'(')
            };
            traits.fills_itself |= token.sees(CLOCKS);
            traits.volatile |= is_call(VOLATILE_FUNCTIONS) || token.sees(&["CURRENT_USER", "CURRENT_ROLE"]);
            traits.volatile |= token.sees_symbol(b'@');
            if is_call(&["NEXTVAL", "LASTVAL"]) || token.sees(&["NEXT VALUE FOR", "PREVIOUS VALUE FOR"]) {
                self.note_hazard(unsupported("a default that draws on a sequence"));
            }
            token.bump();
        }
    }
}

pub fn system_versioning() -> Error {
    unsupported("a system-versioned table")
}

/// How many parts of a key are expressions. MySQL keeps each in a hidden column.
pub fn expressions(mut parts: Cursor<'_>) -> usize {
    std::iter::from_fn(|| parts.item()).filter(|part| part.sees_symbol(b'(')).count()
}
