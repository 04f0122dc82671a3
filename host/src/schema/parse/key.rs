//! A closer reading of one index or constraint, for a statement that cannot pass as it is.

use super::reader::qualified_name;
use crate::error::Result;
use crate::schema::lex::{Cursor, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Primary,
    Unique,
    Plain,
    /// FULLTEXT, SPATIAL, VECTOR or a period, which need columns of certain types.
    Special,
    Foreign,
    Check,
}

pub struct Key {
    pub kind: KeyKind,
    /// The constraint's and the index's, as far as they are written.
    pub names: Vec<String>,
    /// The `ON table` of CREATE INDEX.
    pub table: Span,
    /// What is inside its first parentheses.
    pub parts: Span,
    pub reference: Option<Reference>,
}

pub struct Reference {
    pub database: Option<String>,
    pub table: String,
    pub columns: Span,
    pub cascades: bool,
}

impl Key {
    /// It also takes a column's own CHECK or REFERENCES.
    pub fn read(mut cursor: Cursor<'_>) -> Result<Self> {
        let mut names = Vec::new();
        if cursor.eat("CONSTRAINT") {
            cursor.eat("IF NOT EXISTS");
            if !cursor.is_done() && !cursor.sees(&["PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "REFERENCES"]) {
                names.push(cursor.name()?);
            }
        }
        let kind = match () {
            () if cursor.eat("PRIMARY") => KeyKind::Primary,
            () if cursor.eat("UNIQUE") => KeyKind::Unique,
            () if cursor.eat("FOREIGN") || cursor.sees(&["REFERENCES"]) => KeyKind::Foreign,
            () if cursor.eat("CHECK") => KeyKind::Check,
            () if cursor.eat_any(&["FULLTEXT", "SPATIAL", "VECTOR", "PERIOD"]) => KeyKind::Special,
            () => KeyKind::Plain,
        };
        cursor.eat_any(&["KEY", "INDEX"]);
        cursor.eat("IF NOT EXISTS");
        let mut table = 0..0;
        while !cursor.is_done() && !cursor.sees_symbol(b'(') && !cursor.sees(&["REFERENCES"]) {
            let start = cursor.here();
            if cursor.eat("USING") || cursor.eat_any(&["TYPE BTREE", "TYPE HASH"]) {
                cursor.eat_any(&["BTREE", "HASH", "RTREE"]);
            } else if cursor.eat("ON") {
                qualified_name(&mut cursor)?;
                table = cursor.since(start);
            } else if !cursor.eat("FOR") {
                names.push(cursor.name()?);
            }
        }
        let parts = cursor.group().map_or(0..0, Cursor::rest);
        let reference = cursor.eat("REFERENCES").then(|| {
            let (database, table) = qualified_name(&mut cursor)?;
            let columns = cursor.group().map_or(0..0, Cursor::rest);
            Ok::<_, crate::error::Error>(Reference {
                database,
                table,
                columns,
                cascades: reference_options(&mut cursor),
            })
        });
        Ok(Self { kind, names, table, parts, reference: reference.transpose()? })
    }
}

/// Takes what follows a parent's columns, and says whether a change to the parent can change the child.
pub fn reference_options(cursor: &mut Cursor<'_>) -> bool {
    let mut cascades = false;
    loop {
        let mut ahead = *cursor;
        if ahead.eat_any(&["ON DELETE", "ON UPDATE"]) && ahead.eat_any(&["CASCADE", "SET NULL"]) {
            cascades = true;
        } else if !(ahead.here() > cursor.here() && ahead.eat_any(&["RESTRICT", "SET DEFAULT", "NO ACTION"])
            || ahead.eat_any(&["MATCH FULL", "MATCH PARTIAL", "MATCH SIMPLE"]))
        {
            return cascades;
        }
        *cursor = ahead;
    }
}
