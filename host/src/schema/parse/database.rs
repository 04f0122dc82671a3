//! CREATE DATABASE and ALTER DATABASE.

use super::reader::Reader;
use super::{Action, DatabaseOptions, Patch};
use crate::error::Result;
use crate::schema::lex::Cursor;

const RESERVED_OPTIONS: &[&str] = &["DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ"];
/// These can also be a database's name.
const OTHER_OPTIONS: &[&str] = &["CHARSET", "ENCRYPTION", "COMMENT"];

impl Reader<'_> {
    pub fn create_database(&mut self, cursor: &mut Cursor<'_>, start: usize, replace: bool) -> Result<Action> {
        let if_missing = cursor.eat("IF NOT EXISTS");
        let name = cursor.object_name()?;
        Ok(Action::CreateDatabase { name, replace, if_missing, options: self.database_options(cursor, start) })
    }

    pub fn alter_database(&mut self, cursor: &mut Cursor<'_>, start: usize) -> Result<Action> {
        let mut ahead = *cursor;
        let is_unnamed = ahead.sees(RESERVED_OPTIONS)
            || (ahead.eat_any(OTHER_OPTIONS) && !ahead.sees(RESERVED_OPTIONS) && !ahead.sees(OTHER_OPTIONS));
        let name = if is_unnamed { self.database.to_owned() } else { cursor.object_name()? };
        Ok(Action::AlterDatabase(name, self.database_options(cursor, start)))
    }

    /// The target is told the resulting character set and collation outright, and is never made read-only.
    fn database_options(&mut self, cursor: &mut Cursor<'_>, statement_start: usize) -> DatabaseOptions {
        self.patch(cursor.since(statement_start), Patch::DatabaseHead);
        let mut options = DatabaseOptions::default();
        while !cursor.is_done() {
            let start = cursor.here();
            if cursor.eat("READ ONLY") {
                cursor.eat_symbol(b'=');
                cursor.bump();
            } else if !options.defaults.eat(cursor).unwrap_or_else(|error| {
                self.note(Err(error));
                false
            }) {
                options.has_others |= cursor.sees(&["ENCRYPTION", "COMMENT"]);
                cursor.bump();
                continue;
            }
            self.patch(cursor.since(start), Patch::Remove);
        }
        options
    }
}
