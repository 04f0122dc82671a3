//! Reads a DDL statement's names, and notes what the target will need in other words.
//!
//! A fault in the names is an error, since nobody can then tell what the statement touches. A fault
//! anywhere else is only noted, and reading goes on with the next clause.

use super::{Action, AlterTable, Clause, Parsed, Patch, Subject};
use crate::change::TableName;
use crate::error::{Error, Result};
use crate::schema::lex::{Cursor, Span};

pub struct Reader<'a> {
    /// The session's default database.
    pub database: &'a str,
    patches: Vec<(Span, Patch)>,
    clauses: Vec<Clause>,
    obscurity: Option<Error>,
    hazard: Option<Error>,
}

impl<'a> Reader<'a> {
    /// `None` if it is no DDL that we know. The target is not to see `prefix`.
    pub fn read(cursor: Cursor<'_>, prefix: Span, database: &'a str) -> Result<Option<Parsed>> {
        let mut reader = Self { database, patches: Vec::new(), clauses: Vec::new(), obscurity: None, hazard: None };
        reader.patch(prefix, Patch::Remove);
        let Some(action) = reader.action(cursor)? else { return Ok(None) };
        reader.note(cursor.check_whole());
        let Self { patches, clauses, obscurity, hazard, .. } = reader;
        Ok(Some(Parsed { action: Box::new(action), patches, clauses, obscurity, hazard, failure: None }))
    }

    fn action(&mut self, mut cursor: Cursor<'_>) -> Result<Option<Action>> {
        const DATABASE: &[&str] = &["DATABASE", "SCHEMA"];
        let (start, cursor) = (cursor.here(), &mut cursor);
        Ok(Some(if cursor.eat("CREATE") {
            let after_verb = cursor.here();
            let replace = cursor.eat("OR REPLACE");
            if cursor.eat("TABLE") {
                Action::CreateTable(self.create_table(cursor, after_verb, replace)?)
            } else if cursor.eat("SEQUENCE") {
                Action::CreateTable(self.sequence(cursor)?)
            } else if cursor.eat_any(DATABASE) {
                self.create_database(cursor, start, replace)?
            } else {
                return Ok(self.create_index(cursor)?.map(Action::AlterTable));
            }
        } else if cursor.eat("ALTER") {
            cursor.eat("ONLINE");
            let ignores = cursor.eat("IGNORE");
            cursor.eat("ONLINE");
            if cursor.eat("TABLE") {
                Action::AlterTable(AlterTable { ignores, ..self.alter_table(cursor)? })
            } else if cursor.eat("SEQUENCE") {
                Action::CreateTable(self.sequence(cursor)?)
            } else if cursor.eat_any(DATABASE) {
                self.alter_database(cursor, start)?
            } else {
                return Ok(None);
            }
        } else if cursor.eat_any(&["DROP TABLE", "DROP TABLES", "DROP SEQUENCE"]) {
            cursor.eat("IF EXISTS");
            let names = std::iter::from_fn(|| cursor.item()).map(|mut item| self.table(&mut item));
            Action::DropTables(names.collect::<Result<_>>()?)
        } else if cursor.eat("DROP INDEX") {
            Action::AlterTable(self.drop_index(cursor, start)?)
        } else if cursor.eat_any(&["DROP DATABASE", "DROP SCHEMA"]) {
            cursor.eat("IF EXISTS");
            Action::DropDatabase(cursor.object_name()?)
        } else if cursor.eat_any(&["RENAME TABLE", "RENAME TABLES"]) {
            cursor.eat("IF EXISTS");
            let steps = std::iter::from_fn(|| cursor.item()).map(|mut item| {
                let from = self.table(&mut item)?;
                item.skip_past("TO")?;
                Ok((from, self.table(&mut item)?))
            });
            Action::RenameTables(steps.collect::<Result<_>>()?)
        } else if cursor.eat_any(&["TRUNCATE TABLE", "TRUNCATE"]) {
            Action::Truncate(self.table(cursor)?)
        } else {
            return Ok(None);
        }))
    }

    /// Takes the name of a table, which without a database is in the session's.
    pub fn table(&mut self, cursor: &mut Cursor<'_>) -> Result<TableName> {
        let start = cursor.here();
        let (database, table) = qualified_name(cursor)?;
        let name = TableName::new(database.unwrap_or_else(|| self.database.to_owned()), table);
        self.patch(cursor.since(start), Patch::Table(name.clone()));
        Ok(name)
    }

    pub fn patch(&mut self, span: Span, patch: Patch) {
        if !span.is_empty() {
            self.patches.push((span, patch));
        }
    }

    pub fn record(&mut self, span: Span, subject: Subject) {
        if !span.is_empty() {
            self.clauses.push(Clause { span, subject });
        }
    }

    pub fn note(&mut self, clause: Result<()>) {
        if let Err(error) = clause {
            self.obscurity.get_or_insert(error);
        }
    }

    pub fn note_hazard(&mut self, hazard: Error) {
        self.hazard.get_or_insert(hazard);
    }
}

pub fn qualified_name(cursor: &mut Cursor<'_>) -> Result<(Option<String>, String)> {
    // ODBC's `.table`.
    cursor.eat_symbol(b'.');
    let first = cursor.object_name()?;
    Ok(if cursor.eat_symbol(b'.') { (Some(first), cursor.object_name()?) } else { (None, first) })
}

pub fn unsupported(what: &str) -> Error {
    Error::data(format!("{what} cannot be replicated"))
        .help("add the table to the pipeline's `skip` list, then run `lontra resume`")
}
