//! Gathers events into transactions. No network.
//!
//! A transaction's changes leave in one of three ways:
//! - Small: they join the batch at its commit.
//! - Huge: they leave as fragments while it is still being read.
//! - After a savepoint, or in an XA transaction, they may still be undone. They wait, on disk if huge.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::cursor::{Cursor, Reading};
use super::event::{Event, Group, Header, Logged, Query, RawEvent, Rows, damaged};
use super::held::Held;
use super::statement::judge;
use super::tables::Tables;
use super::{Definition, Item, Resume};
use crate::change::{Batch, Fault, Place, Position, Prepared, Statement, TableName, Txn};
use crate::error::{Error, Result};
use crate::schema::{self, Kind, Mapping, Parsed};

/// A batch is sent on once it weighs this much, or when no more events have arrived.
const CHUNK: usize = 512 << 10;

pub struct Assembler {
    reading: Reading,
    mapping: Arc<dyn Mapping>,
    page: usize,
    /// Its progress and history move along with the stream.
    state: Resume,
    cursor: Cursor,
    tables: Tables,
    open: Option<Open>,
    /// The rows of `state.progress.prepared`, by xid.
    prepared: HashMap<String, Held>,
    batch: Batch,
    /// The progress has moved since it was last sent.
    moved: bool,
    items: VecDeque<Item>,
    /// A huge transaction that has committed, and whose pages follow `items`.
    releasing: Option<(Txn, Held)>,
}

struct Open {
    txn: Txn,
    fate: Fate,
    /// It runs until a commit, rather than being one statement.
    begun: bool,
    is_xa: bool,
    held: Held,
    savepoints: Vec<(String, usize)>,
    sent_fragments: bool,
    definitions: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Apply,
    /// Past the position, but already applied or skipped.
    Pass,
    /// Inside the position, and read again only to reach a prepared transaction.
    Known,
    /// That prepared transaction.
    Reread,
}

impl Open {
    fn wants_rows(&self) -> bool {
        matches!(self.fate, Fate::Apply | Fate::Reread)
    }
}

/// A server also ignores accents in these names. Without its collation, that is certain only if one name can match.
fn find_savepoint(savepoints: &[(String, usize)], name: &str) -> Result<usize> {
    let may_match = |known: &String| {
        known.chars().count() == name.chars().count()
            && known.chars().zip(name.chars()).all(|(a, b)| a == b || !a.is_ascii() || !b.is_ascii())
    };
    let only_candidate = || {
        let last = savepoints.iter().rposition(|(known, _)| may_match(known))?;
        savepoints.iter().all(|(known, _)| !may_match(known) || *known == savepoints[last].0).then_some(last)
    };
    savepoints.iter().rposition(|(known, _)| known == name).or_else(only_candidate).ok_or_else(|| {
        Error::data("a transaction rolls back to a savepoint that cannot be told from its others")
            .help("make its changes on the target by hand")
    })
}

fn outside_transaction() -> Error {
    damaged("an event belongs to no transaction")
}

impl Assembler {
    pub fn new(reading: Reading, state: Resume, mapping: Arc<dyn Mapping>, page: usize) -> Self {
        Self {
            cursor: Cursor::new(&reading.server, &state.progress.start().place),
            reading,
            mapping,
            page,
            state,
            tables: Tables::default(),
            open: None,
            prepared: HashMap::new(),
            batch: Batch::default(),
            moved: false,
            items: VecDeque::new(),
            releasing: None,
        }
    }

    /// Passes over the rows and the DDL of these tables for as long as the history lacks them.
    pub fn leave_out(&mut self, waiting: BTreeSet<TableName>) {
        self.tables.waiting = waiting;
    }

    pub fn place(&self) -> &Place {
        &self.cursor.place
    }

    pub fn has_opened_file(&self) -> bool {
        self.cursor.has_opened_file
    }

    pub fn has_items(&self) -> bool {
        !self.items.is_empty() || self.releasing.is_some()
    }

    /// Whether all that `head` contains has been popped.
    pub fn has_sent(&self, head: &Position) -> bool {
        !self.moved && !self.has_items() && self.state.progress.position.covers(head)
    }

    /// Call it until it gives `None` before the next event.
    pub fn pop(&mut self) -> Option<Item> {
        self.items.pop_front().or_else(|| {
            let (txn, mut held) = self.releasing.take()?;
            let last = !held.is_spilled();
            let mut batch = Batch { progress: last.then(|| self.state.progress.clone()), ..Batch::default() };
            match held.take_page() {
                Ok(changes) => batch.push(txn.clone(), changes),
                Err(error) => return Some(Item::Fault(error.into())),
            }
            self.moved = false;
            self.releasing = (!last).then_some((txn, held));
            Some(Item::Fragment(batch))
        })
    }

    /// Makes an item of the whole transactions read so far.
    pub fn flush(&mut self) {
        if std::mem::take(&mut self.moved) {
            let progress = Some(self.state.progress.clone());
            self.items.push_back(Item::Batch(Batch { progress, ..std::mem::take(&mut self.batch) }));
        }
    }

    fn send(&mut self, item: Item) {
        self.flush();
        self.items.push_back(item);
    }

    /// Ends the stream, after the whole transactions that came before the fault.
    pub fn fail(&mut self, fault: Fault) {
        self.send(Item::Fault(fault));
    }

    pub fn accept(&mut self, raw: &RawEvent) -> Result<(), Fault> {
        self.follow(raw).map_err(|error| match self.open.take() {
            Some(mut open) => {
                let mut read = Batch::default();
                read.push(open.txn.clone(), open.held.take_page().unwrap_or_default());
                let holds =
                    [read.summary(), vec!["the change that the error names, and all that follow it".to_owned()]];
                Fault::at(error, &open.txn, None, holds.concat())
            }
            None => error.into(),
        })
    }

    fn follow(&mut self, raw: &RawEvent) -> Result<()> {
        let event = raw.parse()?;
        self.cursor.advance(raw, &event)?;
        let wanted = self.open.as_ref().map(Open::wants_rows);
        match event {
            Event::Group(group) => self.begin(raw, &group),
            Event::TableMap(_) | Event::Rows(_) if wanted == Some(false) => Ok(()),
            Event::TableMap(map) => self.tables.announce(&map, &self.state.history, &*self.mapping),
            Event::Rows(rows) => self.rows(&rows),
            Event::Query(query) => self.query(&query, &raw.header),
            Event::Commit | Event::XaPrepare { one_phase: true, .. } => self.commit(),
            Event::XaPrepare { xid, .. } => self.prepare(xid),
            Event::Incident if wanted == Some(false) => self.end_statement(),
            Event::Incident => {
                Err(Error::data("the source logged an incident: some of its changes are missing from the binlog")
                    .help("see the source's error log, and make the target's tables equal to the source's"))
            }
            Event::Heartbeat => Ok(()),
            Event::Rotate { .. }
            | Event::Format { .. }
            | Event::PreviousGtids(_)
            | Event::GtidList(_)
            | Event::Other => {
                // A file that is read again may be older than the tables.
                if matches!(event, Event::Format { restarted: true }) && !self.is_behind() {
                    self.state.progress.temporary_tables.clear();
                }
                if self.open.is_none() {
                    self.reach_cursor();
                }
                Ok(())
            }
        }
    }

    fn begin(&mut self, raw: &RawEvent, group: &Group) -> Result<()> {
        if self.open.is_some() {
            return Err(damaged("a transaction has no commit"));
        }
        let progress = &self.state.progress;
        let txn = self.cursor.txn(raw, group, &progress.position);
        let fate = match (progress.position.contains(&txn.id), self.state.beyond.contains(&txn.id)) {
            (true, _) if progress.prepared.iter().any(|prepared| prepared.id == txn.id && prepared.from.is_some()) => {
                Fate::Reread
            }
            (true, _) => Fate::Known,
            (false, true) => Fate::Pass,
            (false, false) => Fate::Apply,
        };
        self.tables.trim();
        self.open = Some(Open {
            txn,
            fate,
            begun: group.begins,
            is_xa: group.prepares,
            held: Held::default(),
            savepoints: Vec::new(),
            sent_fragments: false,
            definitions: 0,
        });
        Ok(())
    }

    fn rows(&mut self, rows: &Rows<'_>) -> Result<()> {
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        let Some(layout) = self.tables.layout(rows.table_id)? else { return Ok(()) };
        rows.read(layout, |change| open.held.push(change)).map_err(|error| error.about(&layout.table.name))?;
        if open.held.weight() < self.page {
            return Ok(());
        }
        if open.is_xa || !open.savepoints.is_empty() {
            return open.held.spill();
        }
        let mut batch = Batch::default();
        batch.push(open.txn.clone(), open.held.take_page()?);
        open.sent_fragments = true;
        self.send(Item::Fragment(batch));
        Ok(())
    }

    fn query(&mut self, query: &Query<'_>, header: &Header) -> Result<()> {
        if query.is_begin() {
            self.open.as_mut().ok_or_else(outside_transaction)?.begun = true;
            return Ok(());
        }
        let logged = query.read(header, self.reading.kind, &self.reading.collations)?;
        let kind = self.judge(&logged)?;
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        let reaches_mapped =
            |databases: &Vec<String>| databases.iter().any(|name| self.mapping.database(name).is_some());
        match kind {
            Kind::Begin => open.begun = true,
            Kind::XaStart(_) => (open.begun, open.is_xa) = (true, true),
            Kind::Commit => return self.commit(),
            Kind::Rollback => return self.roll_back(),
            Kind::Savepoint(name) => open.savepoints.push((name, open.held.len())),
            Kind::RollbackTo(name) => {
                let kept = find_savepoint(&open.savepoints, &name)?;
                open.savepoints.truncate(kept + 1);
                open.held.truncate(open.savepoints[kept].1)?;
            }
            Kind::XaCommit(xid) => return self.resolve(xid, true),
            Kind::XaRollback(xid) => return self.resolve(xid, false),
            Kind::RowChange if open.wants_rows() && logged.databases.as_ref().is_none_or(reaches_mapped) => {
                return Err(Error::data("a row change was logged as a statement, so its rows are not in the binlog").help(
                    "let every session of the source use binlog_format = ROW; find the statement with `mysqlbinlog` \
                     and make its change on the target",
                ));
            }
            Kind::Definition(parsed) => self.define(&parsed, &logged.statement),
            Kind::RowChange | Kind::XaEnd | Kind::CreateTemporary(_) | Kind::DropTemporary(_) | Kind::Other => {}
        }
        self.end_statement()
    }

    fn judge(&mut self, logged: &Logged) -> Result<Kind> {
        let open = self.open.as_ref().ok_or_else(outside_transaction)?;
        let mut temporary = self.state.progress.temporary_tables.clone();
        let kind = match judge(logged, &mut temporary, &*self.mapping) {
            Err(_) if !open.wants_rows() => Kind::Other,
            kind => kind?,
        };
        if matches!(open.fate, Fate::Apply | Fate::Pass) && temporary != self.state.progress.temporary_tables {
            // The transactions before this one leave with the tables as they were.
            self.flush();
            self.state.progress.temporary_tables = temporary;
        }
        Ok(kind)
    }

    fn define(&mut self, parsed: &Parsed, statement: &Statement) {
        let Some(open) = self.open.as_mut().filter(|open| matches!(open.fate, Fate::Apply | Fate::Pass)) else {
            return;
        };
        open.definitions += 1;
        let (txn, number, skipped) = (open.txn.clone(), open.definitions - 1, open.fate == Fate::Pass);
        let names: Vec<TableName> = parsed.moves().into_iter().flat_map(|(old, new)| [old, new]).collect();
        let is_early = names.iter().any(|name| self.tables.waiting.contains(name))
            && names.iter().all(|name| self.state.history.table(name).is_none());
        if is_early || self.state.is_defined(txn.id, number) {
            return;
        }
        let outcome = self.state.history.apply(parsed, statement, &*self.mapping);
        if outcome.lost_track || !outcome.revisions.is_empty() || !matches!(outcome.event, Ok(None)) {
            let text = schema::shown(statement, &*self.mapping);
            self.tables.clear();
            let (parsed, notes) = (parsed.clone(), Vec::new());
            let definition = Definition { txn, statement: number, text, parsed, outcome, notes, skipped };
            self.send(Item::Definition(Box::new(definition)));
        }
    }

    fn end_statement(&mut self) -> Result<()> {
        if self.open.as_ref().is_some_and(|open| !open.begun) { self.commit() } else { Ok(()) }
    }

    fn commit(&mut self) -> Result<()> {
        let mut open = self.open.take().ok_or_else(outside_transaction)?;
        if open.sent_fragments || open.held.is_spilled() {
            self.flush();
            self.pass(&open);
            self.releasing = Some((open.txn, open.held));
            return Ok(());
        }
        self.pass(&open);
        if !open.held.is_empty() {
            self.batch.push(open.txn, open.held.take_page()?);
        }
        if self.batch.weight >= CHUNK.min(self.page) {
            self.flush();
        }
        Ok(())
    }

    fn roll_back(&mut self) -> Result<()> {
        let open = self.open.take().ok_or_else(outside_transaction)?;
        if open.sent_fragments {
            self.send(Item::Abandon);
        }
        self.pass(&open);
        Ok(())
    }

    fn prepare(&mut self, xid: String) -> Result<()> {
        let mut open = self.open.take().ok_or_else(outside_transaction)?;
        let progress = &mut self.state.progress;
        if matches!(open.fate, Fate::Apply | Fate::Pass) {
            let from = (!open.held.is_empty()).then(|| progress.position.clone());
            progress.prepared.push(Prepared { id: open.txn.id, xid: xid.clone(), from });
        }
        self.pass(&open);
        if !open.held.is_empty() {
            if self.prepared.values().map(Held::weight).sum::<usize>() > self.page {
                open.held.spill()?;
            }
            self.prepared.insert(xid, open.held);
        }
        Ok(())
    }

    /// Commits or rolls back a prepared transaction, as part of the one that says so.
    fn resolve(&mut self, xid: String, commits: bool) -> Result<()> {
        // The transactions before this one leave with a progress that still lists it.
        self.flush();
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        if open.fate == Fate::Known {
            return self.commit();
        }
        let listed = &mut self.state.progress.prepared;
        let entry = listed.iter().position(|prepared| prepared.xid == xid).map(|index| listed.remove(index));
        let held = self.prepared.remove(&xid);
        if commits && open.fate == Fate::Apply {
            if entry.is_none() {
                self.items.push_back(Item::Unprepared { commit: open.txn.clone(), xid });
                return Ok(());
            }
            open.held = held.unwrap_or_default();
        }
        self.commit()
    }

    fn pass(&mut self, open: &Open) {
        if let (Some(gtids), Fate::Apply | Fate::Pass) = (&mut self.state.progress.position.gtids, open.fate) {
            gtids.add(open.txn.id);
            self.moved = true;
        }
        self.reach_cursor();
    }

    fn is_behind(&self) -> bool {
        let reached = &self.state.progress.position.place;
        reached.file.server == self.reading.server && self.cursor.place.is_before(reached)
    }

    fn reach_cursor(&mut self) {
        if !self.is_behind() {
            self.state.progress.position.place.clone_from(&self.cursor.place);
            self.moved = true;
        }
    }
}
