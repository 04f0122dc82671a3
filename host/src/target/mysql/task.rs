//! The statements for some rows of one write, and what to try when one of them fails.
//!
//! A failed statement has changed nothing or only its own rows, and is tried again another way:
//! - An insert that finds its key taken, or an update that finds no row: as an upsert of the whole rows.
//!   Where the key may be another shard's or writer's, no different row is overwritten.
//! - A value that a strict session refuses: row by row in a lax one, as the source may have been, reading each
//!   row back. So ENUM's empty member arrives, and a value that a narrower column would cut is still an error.

use mysql_async::ServerError;

use super::script::{Purpose, Statement};
use super::sql::{Sql, too_large};
use super::statement::{Builder, FAILURE, Limits, MOST_ROWS};
use super::zone::Zone;
use crate::change::{Action, Binding, Cell, ColumnType, Edit, IfTaken, Value, Write};
use crate::error::{Class, Error, Result};
use crate::mysql::server_error;

const LAX: &str = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";
pub const USUAL: &str = "SET foreign_key_checks = 0, time_zone = '+00:00', \
                     sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";

const MARK: &str = "SAVEPOINT zoned";
pub const UNDO: &str = "ROLLBACK TO zoned";

const DUPLICATE: [u16; 3] = [1022, 1062, 1586];
/// What [`FAILURE`] raises.
const FAILED: u16 = 1242;

#[derive(Clone)]
pub struct Task<'a> {
    write: &'a Write,
    edits: &'a [Edit],
    /// The target was not as expected: rows are upserted, or deleted even if a cascade has cleared part of them.
    fallback: bool,
    /// Why a strict session refused the rows, if they are now to be tried in a lax one.
    refused: Option<Error>,
    zones_tried: usize,
}

/// Collects the statements on one table.
struct Script<'a> {
    binding: &'a Binding,
    limits: Limits,
    statements: &'a mut Vec<Statement>,
}

impl Script<'_> {
    fn plain(&mut self, sql: String, purpose: Purpose) {
        self.statements.push(Statement { sql: sql.into_bytes(), purpose });
    }

    fn add<T>(&mut self, purpose: Purpose, build: impl FnOnce(&mut Builder<'_>) -> Result<T>) -> Result<T> {
        let limits = self.limits;
        let mut builder =
            Builder { sql: Sql::new(self.binding, limits.max_packet, limits.zone != Zone::default()), limits };
        let built = build(&mut builder)?;
        let Sql { text, preludes, .. } = builder.sql;
        if text.len() + 16 > limits.max_packet {
            return Err(too_large(text.len()));
        }
        self.statements.extend(preludes.into_iter().map(|sql| Statement { sql, purpose: Purpose::Control }));
        self.statements.push(Statement { sql: text, purpose });
        Ok(built)
    }
}

impl<'a> Task<'a> {
    pub fn new(write: &'a Write) -> Self {
        // A processor that writes a key again means to.
        let fallback = !write.binding.own && matches!(write.action, Action::Insert(_));
        Self { write, edits: &write.edits, fallback, refused: None, zones_tried: 0 }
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
        let zone = if binding.zoned { limits.zone } else { Zone::default() };
        let mut script = Script { binding, limits: Limits { zone, ..limits }, statements };
        // Without transactions, a statement that fails keeps the rows that it had already written.
        let most = if self.refused.is_some() || !binding.transactional { 1 } else { MOST_ROWS };
        let together = self.edits.iter().take(most).take_while(|edit| self.unlogged(edit).is_empty()).count();
        let edits = &self.edits[..together.max(1)];
        let settings = [
            cascade.then(|| "foreign_key_checks = 1".to_owned()),
            self.refused.as_ref().map(|_| LAX.to_owned()),
            (zone != Zone::default()).then(|| format!("time_zone = '{}'", zone.offset())),
        ];
        settings.iter().flatten().for_each(|setting| script.plain(format!("SET {setting}"), Purpose::Control));
        if binding.zoned {
            script.plain(MARK.to_owned(), Purpose::Control);
        }

        let unlogged = self.unlogged(&edits[0]);
        if !unlogged.is_empty() {
            script.add(Purpose::Control, |note| note.remember(&edits[0], &unlogged))?;
        }

        let overwrites = self.fallback && *action == Action::Insert(IfTaken::Heal);
        let taken = script.add(if overwrites { Purpose::Overwrite } else { Purpose::Rows }, |rows| match action {
            Action::Delete => rows.delete(edits, if self.fallback { &binding.cleared_by_parents } else { &[] }),
            Action::Insert(IfTaken::AcceptSame) if self.fallback => {
                rows.upsert(edits, &binding.writable().collect::<Vec<_>>())
            }
            Action::Update(_) if self.fallback && binding.has_rivals() => rows.insert(edits),
            _ if self.fallback => rows.upsert(edits, &binding.key),
            Action::Insert(_) => rows.insert(edits),
            Action::Update(columns) => rows.update(edits, columns),
        })?;
        let must_find = match action {
            Action::Update(_) => !self.fallback,
            // A delete by key may follow an insert that the merge left out.
            Action::Delete => !binding.finds_by_key(&edits[0]),
            Action::Insert(_) => false,
        };
        if must_find {
            script.plain(format!("SET @ok = IF(ROW_COUNT() < {taken}, {FAILURE}, 1)"), Purpose::Count);
        }
        if !unlogged.is_empty() {
            script.add(Purpose::Zone, |check| check.is_as_remembered(&edits[0], &unlogged))?;
        }
        if *action != Action::Delete {
            self.read_back(&edits[..taken], &mut script)?;
        }
        if settings.iter().any(Option::is_some) {
            script.plain(USUAL.to_owned(), Purpose::Control);
        }
        Ok(taken)
    }

    /// The stored columns that a minimal update left alone. The target computes them again, and they must stay.
    fn unlogged(&self, edit: &Edit) -> Vec<usize> {
        let Write { binding, action, .. } = self.write;
        if !(binding.zoned && matches!(action, Action::Update(_)) && !self.fallback && binding.finds_by_key(edit)) {
            return Vec::new();
        }
        let unlogged = |&column: &usize| binding.columns[column].detail.stored && edit.new_cell(column) == Cell::Absent;
        (0..binding.columns.len()).filter(unlogged).collect()
    }

    /// Checks the rows in which the target may have changed a value without an error.
    fn read_back(&self, edits: &[Edit], script: &mut Script<'_>) -> Result<()> {
        let binding = &self.write.binding;
        // A row without a key is known only by all its values.
        let written: Vec<usize> = match &self.write.action {
            Action::Update(columns) if !self.fallback && !binding.key.is_empty() => columns.clone(),
            _ => binding.writable().collect(),
        };
        let computed: Vec<usize> = (0..binding.columns.len())
            .filter(|&column| binding.zoned && binding.columns[column].detail.stored)
            .collect();
        for edit in edits {
            let may_change = |&column: &usize| binding.columns[column].detail.fit.may_change(edit.new_cell(column));
            if self.refused.is_some() || written.iter().any(may_change) {
                script.add(Purpose::ReadBack, |check| check.read_back(edit, &written))?;
            }
            if computed.iter().any(|&column| edit.new_cell(column).is_known()) {
                let identity = if binding.key.is_empty() { &written[..] } else { &[] };
                script.add(Purpose::Zone, |check| check.read_back(edit, &[identity, &computed].concat()))?;
            }
        }
        Ok(())
    }

    /// What to try in place of a task that may have failed only because of the session's time zone.
    pub fn in_next_zone(&self, purpose: Purpose, failure: &ServerError, zone: &mut Zone) -> Option<Vec<Self>> {
        let binding = &self.write.binding;
        let by_zone = matches!(purpose, Purpose::Rows | Purpose::Overwrite | Purpose::Zone)
            && server_error(failure.code, &failure.message).class == Class::Data;
        if !(binding.zoned && binding.transactional && by_zone && self.zones_tried < Zone::COUNT) {
            return None;
        }
        // Each row may come from a session with another zone.
        if self.edits.len() > 1 {
            return Some(self.row_by_row());
        }
        zone.advance();
        Some(vec![Self { zones_tried: self.zones_tried + 1, ..self.clone() }])
    }

    fn row_by_row(&self) -> Vec<Self> {
        self.edits.chunks(1).map(|edits| Self { edits, ..self.clone() }).collect()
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
            // One statement can delete a parent and its child, and logs the child as it was before the cascade.
            Purpose::Count if *action == Action::Delete && !self.fallback && !binding.cleared_by_parents.is_empty() => {
                return Ok(vec![Self { fallback: true, ..self }]);
            }
            Purpose::Count if *action == Action::Delete => {
                *healed += 1;
                return Ok(Vec::new());
            }
            Purpose::Count if binding.key.is_empty() && binding.family.is_some() => {
                Error::data("the row that it updates is missing, or a cascade has changed it, and the table has no key")
                    .help("give the row the source's values on the target, and skip the transaction")
            }
            Purpose::Count if self.edits.iter().all(whole) && (self.edits.len() == 1 || !binding.has_rivals()) => {
                *healed += (self.edits.len() as u64).saturating_sub(matched);
                return Ok(vec![Self { fallback: true, zones_tried: 0, ..self }]);
            }
            Purpose::Count if self.edits.len() > 1 => return Ok(self.row_by_row()),
            Purpose::Count => {
                Error::data("the row that it updates is missing, and the binlog holds only part of that row")
                    .help("copy the row from the source to the target")
            }
            _ if DUPLICATE.contains(&code)
                && matches!(action, Action::Insert(if_taken) if *if_taken != IfTaken::Fail)
                && !self.fallback
                && !binding.key.is_empty() =>
            {
                return Ok(vec![Self { fallback: true, zones_tried: 0, ..self }]);
            }
            _ if DUPLICATE.contains(&code) => name_rival(binding, error),
            Purpose::Rows if code == FAILED && *action == Action::Insert(IfTaken::AcceptSame) => {
                name_rival(binding, Error::data("a different row already holds its key or one of its unique values"))
            }
            Purpose::Rows | Purpose::Overwrite if code == FAILED => {
                Error::data("a row with another key already holds one of its unique values")
                    .help("delete or correct that row on the target")
            }
            Purpose::Rows | Purpose::Overwrite if self.refused.is_none() && self.may_try_lax() => {
                return Ok(vec![Self { refused: Some(error), zones_tried: 0, ..self }]);
            }
            Purpose::ReadBack => self.refused.clone().unwrap_or_else(|| {
                Error::data("a column would round a value, pad it or cut its trailing spaces")
                    .help("give the columns the source's types on the target")
            }),
            Purpose::Zone => {
                Error::data("its stored generated columns come out otherwise than on the source, in every time zone")
                    .help("give them the source's expressions on the target, or make them ordinary columns there")
            }
            _ => error,
        };
        Err(self.blame(error))
    }

    fn may_try_lax(&self) -> bool {
        let binding = &self.write.binding;
        // Reading a value back proves nothing after a conversion between types, which can compare equal to anything.
        let kind = std::mem::discriminant;
        let checkable = binding.table.columns.iter().zip(&binding.columns).all(|(ours, theirs)| {
            kind(&ours.kind) == kind(&theirs.column.kind) || matches!(theirs.column.kind, ColumnType::Text { .. })
        });
        // Without transactions a cut value would stay, so there must be a sign that the source was lax too.
        let was_lax = |column| match self.edits[0].new_cell(column) {
            Cell::Value(value) => value.decode() == Ok(Value::Enum(0)),
            cell => cell == Cell::Absent && matches!(self.write.action, Action::Insert(_)),
        };
        checkable && (binding.transactional || binding.writable().any(was_lax))
    }
}

/// Says who else may have written the row that is in the way.
fn name_rival(binding: &Binding, error: Error) -> Error {
    if binding.key_may_collide {
        error.help(
            "if a plugin or a coarser key on the target gave two rows one key, keep them apart; \
             otherwise delete that row on the target",
        )
    } else if binding.shared {
        error.help(
            "the table is shared: give each writer keys of its own, and delete or change that row on the target. After \
             a skip, the source's updates and deletes of the key reach the other writer's row",
        )
    } else if binding.merged {
        error.help(
            "two shards must not hold the same key: add a column that tells the shards apart to the target's key, or \
             delete one of the rows on its shard. After a skip, that shard's changes to the key reach the other's row, \
             until `lontra verify --repair` restores it",
        )
    } else {
        error
    }
}
