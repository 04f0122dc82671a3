//! One lane's transaction.
//!
//! Statements are sent in bulk on the assumption that the target is as the source was. Each that can silently
//! miss is followed by one that then fails, so nothing runs past a surprise and even the COMMIT can travel in
//! the same packet. A failed statement has changed nothing or only its own rows, and is tried again another way:
//! - An insert that finds its key taken, or an update that finds no row: as an upsert of the whole rows.
//! - A value that a strict session refuses: row by row in a lax one, as the source may have been, reading each
//!   row back. So ENUM's empty member arrives, and a value that a narrower column would cut is still an error.

use std::collections::VecDeque;
use std::sync::Arc;

use super::claim::{FIRST_LANE_SLOT, Fence, fenced, state_error};
use super::script::{self, Purpose, Replies, Statement};
use super::sql::{Sql, too_large};
use super::statement::{Builder, FAILURE};
use super::store::blob;
use crate::change::{Action, Binding, Edit, Role, TxnSet, Write};
use crate::error::{Class, Error, Result};
use crate::merge::is_mergeable;
use crate::mysql::{Session, quote_text, server_error};
use crate::target::{Applied, Connection, Work};

const LAX: &str = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_BACKSLASH_ESCAPES'";
const USUAL: &str = "SET foreign_key_checks = 0, \
                     sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_BACKSLASH_ESCAPES'";
const PACKET_SIZE: usize = 1 << 20;
const MOST_STATEMENTS: usize = 1024;

const NULL_NOT_ALLOWED: u16 = 1048;
const DUPLICATE: [u16; 3] = [1022, 1062, 1586];
const LOCK_CONFLICT: [u16; 2] = [1205, 1213];
/// What [`FAILURE`] raises.
const FAILED: u16 = 1242;

pub struct Lane {
    fence: Arc<Fence>,
    index: usize,
    records: u64,
    writer: Writer,
    /// With GTIDs, a server refuses tables without transactions inside a transaction. They are written here.
    aside: Option<Writer>,
}

struct Writer {
    session: Session,
    max_packet: usize,
}

enum Step<'a> {
    Plain(String, Purpose),
    Rows(Task<'a>),
}

#[derive(Clone)]
struct Task<'a> {
    write: &'a Write,
    edits: &'a [Edit],
    upsert: bool,
    /// Why a strict session refused the rows, if they are now to be tried in a lax one.
    refused: Option<Error>,
}

fn steps(writes: &[Write], transactional: bool) -> impl Iterator<Item = Step<'_>> {
    let writes = writes.iter().filter(move |write| write.binding.transactional == transactional);
    writes.map(|write| Step::Rows(Task { write, edits: &write.edits, upsert: false, refused: None }))
}

impl Lane {
    pub(super) async fn open(fence: Arc<Fence>, index: usize) -> Result<Self> {
        let mut writer = Writer::open(&fence, FIRST_LANE_SLOT + 2 * index).await?;
        writer.session.run("SET autocommit = 0").await?;
        Ok(Self { fence, index, records: 0, writer, aside: None })
    }

    /// The checkpoint, the fence and the loop marker at once. Its shared lock holds a takeover off until the commit.
    fn record(&mut self, txns: &TxnSet) -> Step<'static> {
        self.records += 1;
        let epoch = format!("(SELECT epoch FROM lontra.owner WHERE {} LOCK IN SHARE MODE)", self.fence.condition());
        let (name, sequence) = (&self.fence.name.literal, self.records << 8 | self.index as u64);
        Step::Plain(
            format!("INSERT INTO lontra.applied VALUES ({name}, {epoch}, {sequence}, {})", blob(txns)),
            Purpose::Record,
        )
    }

    /// A crash can leave these writes made but not recorded. Those that are not safe to repeat are first noted as
    /// unsure, and the lane's commit takes the note away.
    async fn write_aside(&mut self, writes: &[Write]) -> Result<Applied> {
        let mut unsure: Vec<_> =
            writes.iter().filter(|write| !write.binding.transactional && !is_repeatable(write)).collect();
        unsure.dedup_by_key(|write| &write.binding.table.name);
        let note = |write: &Write| {
            let table = quote_text(&write.binding.table.name.to_string());
            Step::Plain(
                format!("REPLACE INTO lontra.unsure VALUES ({}, {}, {table})", self.fence.name.literal, self.index),
                Purpose::Control,
            )
        };
        let queue = unsure.into_iter().map(note).chain(steps(writes, false)).collect();
        let aside = match &mut self.aside {
            Some(aside) => aside,
            none => none.insert(Writer::open(&self.fence, FIRST_LANE_SLOT + 2 * self.index + 1).await?),
        };
        aside.run(queue).await
    }
}

/// Whether making the write a second time, after later ones, ends as the first time did.
fn is_repeatable(write: &Write) -> bool {
    let binding = &write.binding;
    binding.constraints.iter().all(|constraint| constraint.role == Role::Key)
        && write.edits.iter().all(|edit| is_mergeable(edit, &binding.key))
}

impl Connection for Lane {
    async fn apply(&mut self, work: Work<'_>) -> Result<Applied> {
        let mut queue: VecDeque<_> =
            work.begin.map(|txns| self.record(txns)).into_iter().chain(steps(work.writes, true)).collect();
        let mut healed = 0;
        if work.writes.iter().any(|write| !write.binding.transactional) {
            let Applied::Done { healed: before } = self.writer.run(std::mem::take(&mut queue)).await? else {
                return Ok(Applied::Yielded);
            };
            let Applied::Done { healed: aside } = self.write_aside(work.writes).await? else {
                return Err(Error::transient("a table without transactions stayed locked"));
            };
            healed = before + aside;
        }
        if work.commit {
            let notes = self
                .aside
                .as_ref()
                .map(|_| format!("{} AND lane = {}", self.fence.name.delete_from("unsure"), self.index));
            queue.extend(notes.into_iter().chain(["COMMIT".to_owned()]).map(|sql| Step::Plain(sql, Purpose::Control)));
        }
        Ok(match self.writer.run(queue).await? {
            Applied::Done { healed: last } => Applied::Done { healed: healed + last },
            Applied::Yielded => Applied::Yielded,
        })
    }

    async fn roll_back(&mut self) -> Result<()> {
        self.writer.session.run("ROLLBACK").await
    }
}

impl Writer {
    async fn open(fence: &Fence, slot: usize) -> Result<Self> {
        let mut session = fence.connect(slot).await?;
        session.run(&format!("{USUAL}, unique_checks = 1")).await?;
        Ok(Self { max_packet: session.one("SELECT @@max_allowed_packet").await?, session })
    }

    async fn run(&mut self, mut queue: VecDeque<Step<'_>>) -> Result<Applied> {
        let packet_size = PACKET_SIZE.min(self.max_packet / 2);
        let (mut healed, mut burst) = (0, MOST_STATEMENTS);
        while !queue.is_empty() {
            // Each step that is sent, with the index just past its last statement.
            let mut sent: Vec<(Step<'_>, usize)> = Vec::new();
            let (mut statements, mut bytes) = (Vec::new(), 0);
            while bytes < packet_size / 2
                && statements.len() < burst
                && let Some(mut step) = queue.pop_front()
            {
                let first = statements.len();
                match &mut step {
                    Step::Plain(sql, purpose) => {
                        statements.push(Statement { sql: sql.clone().into_bytes(), purpose: *purpose })
                    }
                    Step::Rows(task) => {
                        let built = self.build(task, packet_size / 2, &mut statements);
                        let rest;
                        (task.edits, rest) = task.edits.split_at(built.map_err(|error| task.blame(error))?);
                        if !rest.is_empty() {
                            queue.push_front(Step::Rows(Task { edits: rest, ..task.clone() }));
                        }
                    }
                }
                bytes += statements[first..].iter().map(|statement| statement.sql.len()).sum::<usize>();
                sent.push((step, statements.len()));
            }
            let replies = script::run(&mut self.session, &statements, packet_size).await?;
            healed += replies.overwritten;
            let Some(error) = &replies.error else {
                burst = MOST_STATEMENTS.min(2 * burst);
                continue;
            };
            if LOCK_CONFLICT.contains(&error.code) {
                return self.session.run(&format!("ROLLBACK; {USUAL}")).await.map(|()| Applied::Yielded);
            }
            let mut unsent = sent.into_iter().filter(|&(_, end)| end > replies.done).map(|(step, _)| step);
            let purpose = statements.get(replies.done).map_or(Purpose::Control, |statement| statement.purpose);
            let retry = match unsent.next() {
                Some(Step::Rows(task)) => task.recover(purpose, &replies, &mut healed)?,
                _ if purpose == Purpose::Record && error.code == NULL_NOT_ALLOWED => return Err(fenced()),
                _ => return Err(state_error(server_error(error.code, &error.message))),
            };
            let again = [Step::Plain(USUAL.to_owned(), Purpose::Control)]
                .into_iter()
                .chain(retry.into_iter().map(Step::Rows))
                .chain(unsent);
            again.rev().for_each(|step| queue.push_front(step));
            // Where one statement fails others often do, and all that follows a failure is built twice.
            burst = 8;
        }
        Ok(Applied::Done { healed })
    }

    /// Adds the statements for the task's first rows, and returns how many rows that is.
    fn build(&self, task: &Task<'_>, full_at: usize, statements: &mut Vec<Statement>) -> Result<usize> {
        let Write { binding, action, cascade, .. } = task.write;
        let builder =
            || Builder { sql: Sql::new(binding, self.max_packet), full_at, mariadb: self.session.kind.mariadb };
        let plain = |sql: String, purpose| Statement { sql: sql.into_bytes(), purpose };
        let finish = |Builder { sql, .. }: Builder<'_>, purpose, statements: &mut Vec<Statement>| {
            if sql.text.len() + 16 > self.max_packet {
                return Err(too_large(sql.text.len()));
            }
            statements.extend(sql.preludes.into_iter().map(|sql| Statement { sql, purpose: Purpose::Control }));
            statements.push(Statement { sql: sql.text, purpose });
            Ok(())
        };
        // Without transactions, a statement that fails keeps the rows that it had already written.
        let edits = if task.refused.is_some() || !binding.transactional { &task.edits[..1] } else { task.edits };
        let settings = [cascade.then_some("foreign_key_checks = 1"), task.refused.as_ref().map(|_| LAX)];
        statements.extend(settings.iter().flatten().map(|setting| plain(format!("SET {setting}"), Purpose::Control)));

        let mut rows = builder();
        let (taken, purpose) = match action {
            Action::Delete => (rows.delete(edits)?, Purpose::Rows),
            Action::Insert if task.upsert => (rows.upsert(edits)?, Purpose::Overwrite),
            Action::Insert => (rows.insert(edits)?, Purpose::Rows),
            Action::Update(_) if task.upsert => (rows.upsert(edits)?, Purpose::Rows),
            Action::Update(columns) => (rows.update(edits, columns)?, Purpose::Rows),
        };
        finish(rows, purpose, statements)?;
        let must_find = match action {
            Action::Update(_) => !task.upsert,
            // A delete by key may follow an insert that the merge left out.
            Action::Delete => !binding.finds_by_key(&edits[0]),
            Action::Insert => false,
        };
        if must_find {
            statements.push(plain(format!("SET @ok = IF(ROW_COUNT() < {taken}, {FAILURE}, 1)"), Purpose::Count));
        }
        if task.refused.is_some() && *action != Action::Delete {
            let mut check = builder();
            match action {
                Action::Update(columns) if !task.upsert => check.read_back(&edits[0], columns)?,
                _ => check.read_back(&edits[0], &binding.writable().collect::<Vec<_>>())?,
            }
            finish(check, Purpose::ReadBack, statements)?;
        }
        if settings != [None, None] {
            statements.push(plain(USUAL.to_owned(), Purpose::Control));
        }
        Ok(taken)
    }
}

/// Whether reading a value back proves that it arrived: a conversion between types can compare equal to anything.
fn is_checkable(binding: &Binding) -> bool {
    let kind = std::mem::discriminant;
    binding.table.columns.iter().zip(&binding.columns).all(|(ours, theirs)| {
        kind(&ours.kind) == kind(&theirs.column.kind)
            || matches!(theirs.column.kind, crate::change::ColumnType::Text { .. })
    })
}

impl Task<'_> {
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
    fn recover(self, purpose: Purpose, replies: &Replies, healed: &mut u64) -> Result<Vec<Self>> {
        let (code, error) = replies
            .error
            .as_ref()
            .map_or((0, fenced()), |error| (error.code, server_error(error.code, &error.message)));
        let Write { binding, action, .. } = self.write;
        let whole = |edit: &Edit| binding.writable().all(|column| edit.new_cell(column).is_known());
        let error = match purpose {
            _ if error.class != Class::Data => error,
            Purpose::Count if *action == Action::Delete => {
                *healed += 1;
                return Ok(Vec::new());
            }
            Purpose::Count if self.edits.iter().all(whole) => {
                *healed += (self.edits.len() as u64).saturating_sub(replies.matched);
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
