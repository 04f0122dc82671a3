//! The statements for some rows of one write, and what to try when one of them fails.
//!
//! A failed statement has changed nothing or only its own rows, and is tried again another way:
//! - An insert that finds its key taken, or an update that finds no row: as an upsert of the whole rows.
//! - A value that a strict session refuses: row by row in a lax one, as the source may have been, reading each
//!   row back. So ENUM's empty member arrives, and a value that a narrower column would cut is still an error.

use mysql_async::ServerError;

use super::script::{Purpose, Statement};
use super::sql::{Sql, too_large};
use super::statement::{Builder, FAILURE, Limits};
use crate::change::{Action, Binding, ColumnType, Edit, Write};
use crate::error::{Class, Error, Result};
use crate::mysql::server_error;

const LAX: &str = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_BACKSLASH_ESCAPES'";
pub const USUAL: &str = "SET foreign_key_checks = 0, \
                     sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_BACKSLASH_ESCAPES'";

const DUPLICATE: [u16; 3] = [1022, 1062, 1586];
/// What [`FAILURE`] raises.
const FAILED: u16 = 1242;

#[derive(Clone)]
pub struct Task<'a> {
    write: &'a Write,
    edits: &'a [Edit],
    upsert: bool,
    /// Why a strict session refused the rows, if they are now to be tried in a lax one.
    refused: Option<Error>,
}

impl<'a> Task<'a> {
    pub fn new(write: &'a Write) -> Self {
        Self { write, edits: &write.edits, upsert: false, refused: None }
    }

    /// Adds the statements for as many rows as fit. The task keeps those rows, and returns the rest.
    pub fn build(&mut self, limits: Limits, statements: &mut Vec<Statement>) -> Result<Option<Self>> {
        let taken = self.add_statements(limits, statements).map_err(|error| self.blame(error))?;
        let rest;
        (self.edits, rest) = self.edits.split_at(taken);
        Ok((!rest.is_empty()).then(|| Self { edits: rest, ..self.clone() }))
    }

    fn add_statements(&self, limits: Limits, statements: &mut Vec<Statement>) -> Result<usize> {
        let Write { binding, action, cascade, .. } = self.write;
        let builder = || Builder { sql: Sql::new(binding, limits.max_packet), limits };
        let plain = |sql: String, purpose| Statement { sql: sql.into_bytes(), purpose };
        let finish = |Builder { sql, .. }: Builder<'_>, purpose, statements: &mut Vec<Statement>| {
            if sql.text.len() + 16 > limits.max_packet {
                return Err(too_large(sql.text.len()));
            }
            statements.extend(sql.preludes.into_iter().map(|sql| Statement { sql, purpose: Purpose::Control }));
            statements.push(Statement { sql: sql.text, purpose });
            Ok(())
        };
        // Without transactions, a statement that fails keeps the rows that it had already written.
        let edits = if self.refused.is_some() || !binding.transactional { &self.edits[..1] } else { self.edits };
        let settings = [cascade.then_some("foreign_key_checks = 1"), self.refused.as_ref().map(|_| LAX)];
        statements.extend(settings.iter().flatten().map(|setting| plain(format!("SET {setting}"), Purpose::Control)));

        let mut rows = builder();
        let (taken, purpose) = match action {
            Action::Delete => (rows.delete(edits)?, Purpose::Rows),
            Action::Insert if self.upsert => (rows.upsert(edits)?, Purpose::Overwrite),
            Action::Insert => (rows.insert(edits)?, Purpose::Rows),
            Action::Update(_) if self.upsert => (rows.upsert(edits)?, Purpose::Rows),
            Action::Update(columns) => (rows.update(edits, columns)?, Purpose::Rows),
        };
        finish(rows, purpose, statements)?;
        let must_find = match action {
            Action::Update(_) => !self.upsert,
            // A delete by key may follow an insert that the merge left out.
            Action::Delete => !binding.finds_by_key(&edits[0]),
            Action::Insert => false,
        };
        if must_find {
            statements.push(plain(format!("SET @ok = IF(ROW_COUNT() < {taken}, {FAILURE}, 1)"), Purpose::Count));
        }
        if self.refused.is_some() && *action != Action::Delete {
            let mut check = builder();
            match action {
                Action::Update(columns) if !self.upsert => check.read_back(&edits[0], columns)?,
                _ => check.read_back(&edits[0], &binding.writable().collect::<Vec<_>>())?,
            }
            finish(check, Purpose::ReadBack, statements)?;
        }
        if settings != [None, None] {
            statements.push(plain(USUAL.to_owned(), Purpose::Control));
        }
        Ok(taken)
    }

    fn blame(&self, error: Error) -> Error {
        match error.class {
            Class::Transient => error,
            _ => {
                let error =
                    error.about(format_args!("the target cannot take a change to {}", self.write.binding.table.name));
                if error.help.is_some() { error } else { error.help("correct the table or the row on the target") }
            }
        }
    }

    /// What to try in place of the task, whose statement with that purpose failed.
    pub fn recover(self, purpose: Purpose, failure: &ServerError, matched: u64, healed: &mut u64) -> Result<Vec<Self>> {
        let (code, error) = (failure.code, server_error(failure.code, &failure.message));
        let Write { binding, action, .. } = self.write;
        let whole = |edit: &Edit| binding.writable().all(|column| edit.new_cell(column).is_known());
        let error = match purpose {
            _ if error.class != Class::Data => error,
            Purpose::Count if *action == Action::Delete => {
                *healed += 1;
                return Ok(Vec::new());
            }
            Purpose::Count if self.edits.iter().all(whole) => {
                *healed += (self.edits.len() as u64).saturating_sub(matched);
                return Ok(vec![Self { upsert: true, ..self }]);
            }
            Purpose::Count if self.edits.len() > 1 => {
                return Ok(self.edits.chunks(1).map(|edits| Self { edits, ..self.clone() }).collect());
            }
            Purpose::Count => {
                Error::data("the row that it updates is missing, and the binlog holds only part of that row")
                    .help("copy the row from the source to the target")
            }
            _ if DUPLICATE.contains(&code) && binding.key_is_computed => error.help(
                "if a plugin gave two rows one key, make it keep keys apart; otherwise delete that row on the target",
            ),
            _ if DUPLICATE.contains(&code) && *action == Action::Insert && !self.upsert && !binding.key.is_empty() => {
                return Ok(vec![Self { upsert: true, ..self }]);
            }
            _ if DUPLICATE.contains(&code) => error,
            Purpose::Rows | Purpose::Overwrite if code == FAILED => {
                Error::data("a row with another key already holds one of its unique values")
                    .help("delete or correct that row on the target")
            }
            Purpose::Rows | Purpose::Overwrite if self.refused.is_none() && is_checkable(binding) => {
                return Ok(vec![Self { refused: Some(error), ..self }]);
            }
            Purpose::ReadBack => self.refused.clone().unwrap_or(error),
            _ => error,
        };
        Err(self.blame(error))
    }
}

/// Whether reading a value back proves that it arrived: a conversion between types can compare equal to anything.
fn is_checkable(binding: &Binding) -> bool {
    let kind = std::mem::discriminant;
    binding.table.columns.iter().zip(&binding.columns).all(|(ours, theirs)| {
        kind(&ours.kind) == kind(&theirs.column.kind) || matches!(theirs.column.kind, ColumnType::Text { .. })
    })
}
