//! CREATE TABLE, and the table options that ALTER TABLE shares.

use super::clause::PARTITIONING;
use super::element::system_versioning;
use super::reader::{Reader, unsupported};
use super::{Charsets, Choice, CreateTable, Layout, Patch, Subject};
use crate::error::{Error, Result};
use crate::schema::lex::Cursor;

impl Reader<'_> {
    /// The cursor is past `CREATE [OR REPLACE] TABLE`, whose second word starts at `after_verb`.
    pub fn create_table(&mut self, cursor: &mut Cursor<'_>, after_verb: usize, replace: bool) -> Result<CreateTable> {
        if replace {
            self.patch(cursor.since(after_verb), Patch::TableKeyword);
        }
        let if_missing = cursor.eat("IF NOT EXISTS");
        let name = self.table(cursor)?;
        let mut create = CreateTable { name, replace, if_missing, like: None, layout: Layout::default() };
        let body = self.table_body(cursor, &mut create);
        self.note(body);
        Ok(create)
    }

    fn table_body(&mut self, cursor: &mut Cursor<'_>, create: &mut CreateTable) -> Result<()> {
        if starts_query(*cursor) {
            return Err(filled_by_query());
        }
        let list = cursor.group();
        let mut like = list.unwrap_or(*cursor);
        if like.eat("LIKE") {
            create.like = Some(self.table(&mut like)?);
            return Ok(());
        }
        if let Some(list) = list {
            self.elements(list, &mut create.layout, false);
            let end = cursor.since(0).end;
            self.patch(end - 1..end, Patch::OptionsStart);
            let mut tail = *cursor;
            tail.until(PARTITIONING);
            self.record(tail.since(end - 1), Subject::Options);
            self.record(tail.rest(), Subject::Partitioning);
        }
        self.table_options(cursor, &mut create.layout)?;
        if list.is_none() { Err(cursor.expected("a list of columns")) } else { Ok(()) }
    }

    /// Takes all that is left of `cursor`.
    pub fn table_options(&mut self, cursor: &mut Cursor<'_>, layout: &mut Layout) -> Result<()> {
        while !cursor.is_done() {
            let start = cursor.here();
            if cursor.sees(&["WITH SYSTEM VERSIONING"]) {
                return Err(system_versioning());
            } else if cursor.eat_any(&["WITH VALIDATION", "WITHOUT VALIDATION"]) {
            } else if starts_query(*cursor) {
                return Err(filled_by_query());
            } else if cursor.eat("START TRANSACTION") {
                // It marks a CREATE … SELECT whose rows follow as row events.
                self.patch(cursor.since(start), Patch::Remove);
            } else if cursor.eat("UNION") {
                self.note_hazard(unsupported("a MERGE table"));
            } else if cursor.eat("SEQUENCE") {
                cursor.eat_symbol(b'=');
                if cursor.eat("1") {
                    return Err(sequence());
                }
            } else if cursor.eat_any(&["ENGINE", "TABLESPACE"]) {
                layout.sets_engine = true;
                cursor.eat_symbol(b'=');
                cursor.bump();
            } else if !self.charset_option(cursor, &mut layout.defaults)? {
                cursor.skip();
            }
        }
        Ok(())
    }

    pub fn charset_option(&mut self, cursor: &mut Cursor<'_>, charsets: &mut Charsets) -> Result<bool> {
        let start = cursor.here();
        let found = charsets.eat(cursor)?;
        if let Some(Choice::Default(span)) = &charsets.charset
            && span.start >= start
        {
            self.patch(span.clone(), Patch::DefaultCharset);
        }
        Ok(found)
    }

    /// MariaDB's sequence is a table of one row, which the target could not take as row changes.
    pub fn sequence(&mut self, cursor: &mut Cursor<'_>) -> Result<CreateTable> {
        cursor.eat_any(&["IF NOT EXISTS", "IF EXISTS"]);
        let name = self.table(cursor)?;
        self.note(Err(sequence()));
        Ok(CreateTable { name, replace: false, if_missing: false, like: None, layout: Layout::default() })
    }
}

fn starts_query(mut cursor: Cursor<'_>) -> bool {
    while cursor.eat_symbol(b'(') {}
    cursor.sees(&["SELECT", "TABLE", "VALUES", "WITH"])
}

fn sequence() -> Error {
    unsupported("a sequence")
}

fn filled_by_query() -> Error {
    Error::data("CREATE TABLE … SELECT was logged as a statement, so its columns and rows are not in the binlog")
        .help("set `binlog_format=ROW` in every session; copy this table to the target, then run `lontra skip`")
}
