//! The stage between capture and the rest. With no jobs it passes the stream on as it is.
//!
//! It runs ahead of the loader, and never looks back: all that it sends is committed in order, or else the session
//! ends and the next one starts from the stored jobs.

mod ddl;
mod indexes;
mod round;
mod snapshot;
mod stream;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::family::Family;
use super::job::Jobs;
use super::read::{Layout, Reader};
use super::throttle::Throttle;
use super::window::Window;
use super::{CopyStatus, Indexes, Job, Notebook, Rows};
use crate::capture::{Item, Resume, Source};
use crate::change::{Batch, Change, Edit, Note, Origin, Position, Progress, Table, TableName, Txn};
use crate::config;
use crate::error::Error;
use crate::mysql::catalog;
use crate::schema::History;
use crate::target::mysql::Furnisher;
use indexes::Builder;
use snapshot::Spool;

/// How soon a table is tried again whose read could not be used.
const RETRY_AFTER: Duration = Duration::from_millis(20);

pub enum Fed {
    Stream(Item),
    Copied(Copied),
    /// The session is to store these and end, since only a new one can make or empty tables.
    Reopen(Vec<Note>),
}

/// Rows that are exact at this point of the stream.
pub struct Copied {
    /// One for each lane. Their one transaction is none of the source's.
    pub batches: Vec<Batch>,
    pub part: Part,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Each batch commits by itself.
    Whole,
    /// Its one batch is part of a transaction that goes on.
    More,
    Last,
}

/// Comes back to a [`super::Display`] once the target has the rows.
pub struct Delivery {
    pub(super) rows: usize,
    pub(super) finished: Vec<TableName>,
    pub(super) status: Option<CopyStatus>,
    pub(super) committed: oneshot::Sender<()>,
}

/// What a session has to do besides the stream.
#[derive(Default)]
pub struct Backlog {
    pub jobs: Vec<Job>,
    pub indexes: Vec<Indexes>,
    /// The jobs whose rows could not be taken back after a crash.
    pub irrevocable: HashSet<u64>,
    /// Some tables cannot join until the stream has passed the DDL that lies ahead.
    pub waits_for_head: bool,
}

enum Stop {
    /// The stream has ended, or nobody takes it any more.
    Ended,
    Failed(Error),
    Reopen(Vec<Note>),
}

type Flow<T = ()> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Stop::Failed(error)
    }
}

/// What has been learned of one version of a table.
struct Known {
    layout: Arc<Layout>,
    row_weight: usize,
}

/// A table whose reads keep being overtaken by its writers.
struct Unsettled {
    since: Instant,
    tried: Instant,
    warned: bool,
}

pub struct Copier {
    config: config::Pipeline,
    source: Source,
    notebook: Notebook,
    jobs: Jobs,
    builder: Builder,
    irrevocable: HashSet<u64>,
    waits_for_head: bool,
    throttle: Throttle,
    readers: Vec<Reader>,
    known: BTreeMap<TableName, Known>,
    unsettled: BTreeMap<TableName, Unsettled>,
    family: Family,

    input: mpsc::Receiver<Item>,
    output: mpsc::Sender<Fed>,
    /// Taken from the input, and found to lie past a high mark.
    put_back: Option<Item>,
    /// As of what has been passed on.
    history: History,
    progress: Progress,
    /// With the transactions that have been passed on ahead of their progress.
    seen: Position,
    mid_transaction: bool,
    /// The tables in which the transaction in hand has made or filled a hole.
    new_holes: BTreeSet<TableName>,
    window: Option<Window>,
    spool: Option<Spool>,
}

impl Copier {
    /// Takes `input` from a capture that began at `resume`.
    pub fn new(
        config: &config::Pipeline,
        source: Source,
        resume: &Resume,
        backlog: Backlog,
        target: Furnisher,
        input: mpsc::Receiver<Item>,
        output: mpsc::Sender<Fed>,
    ) -> Self {
        let mut jobs = Jobs::default();
        backlog.jobs.into_iter().for_each(|job| jobs.put(job));
        Self {
            config: config.clone(),
            source,
            notebook: Notebook::new(config),
            jobs,
            builder: Builder::new(target, backlog.indexes),
            irrevocable: backlog.irrevocable,
            waits_for_head: backlog.waits_for_head,
            throttle: Throttle::new(config.read_rate),
            readers: Vec::new(),
            known: BTreeMap::new(),
            unsettled: BTreeMap::new(),
            family: Family::default(),
            input,
            output,
            put_back: None,
            history: resume.history.clone(),
            progress: resume.progress.clone(),
            seen: resume.progress.position.clone(),
            mid_transaction: false,
            new_holes: BTreeSet::new(),
            window: None,
            spool: None,
        }
    }

    /// It needs the stream to go on, however far that is.
    pub fn has_work(&self) -> bool {
        !self.jobs.is_empty() || !self.builder.pending.is_empty() || self.waits_for_head
    }

    /// Returns when the stream ends, or once it has no work and has passed on all that `until` contains.
    pub async fn run(mut self, until: Option<Position>) {
        let last = match self.work(until).await {
            Ok(()) | Err(Stop::Ended) => return,
            Err(Stop::Failed(error)) => Fed::Stream(Item::Fault(error.into())),
            Err(Stop::Reopen(notes)) => Fed::Reopen(notes),
        };
        drop(self.output.send(last).await);
    }

    async fn work(&mut self, until: Option<Position>) -> Flow {
        // A chunk would only wait for the backlog, and part of that may have been applied out of order.
        let (head, mut at_head) = (self.source.head.clone(), false);
        if self.has_work() {
            self.learn_family().await?;
            self.feed(Vec::new(), Part::Whole, Vec::new()).await?;
        }
        loop {
            let between = !self.mid_transaction;
            at_head = at_head || self.progress.position.covers(&head);
            if between && at_head && self.waits_for_head {
                return Err(Stop::Reopen(Vec::new()));
            }
            if between && self.builder.is_due {
                self.start_builds().await?;
            }
            let reads = between && at_head && !self.jobs.is_empty();
            if reads && self.throttle.due() <= Instant::now() {
                self.round().await?;
                self.readers.truncate(if self.jobs.is_empty() { 0 } else { usize::MAX });
                while let Some(built) = self.builder.try_finished() {
                    self.finish_build(built?).await?;
                }
                continue;
            }
            if let Some(item) = self.put_back.take() {
                self.pass(item).await?;
                continue;
            }
            if between && !self.has_work() && until.as_ref().is_some_and(|goal| self.progress.position.covers(goal)) {
                return Ok(());
            }
            tokio::select! {
                item = self.input.recv() => self.pass(item.ok_or(Stop::Ended)?).await?,
                Some(built) = self.builder.finished(), if between => self.finish_build(built?).await?,
                () = tokio::time::sleep_until(self.throttle.due()), if reads => {}
            }
        }
    }

    async fn learn_family(&mut self) -> Flow {
        let tables = &self.config.tables;
        let keys =
            catalog::foreign_keys(&mut self.source.session, |database| tables.database(database).is_some()).await;
        self.family.learn(keys.map_err(|error| self.source.blame(error))?);
        Ok(())
    }

    async fn send(&self, fed: Fed) -> Flow {
        self.output.send(fed).await.map_err(|_| Stop::Ended)
    }

    /// Returns what tells when the target has the batches.
    async fn feed(&mut self, batches: Vec<Batch>, part: Part, finished: Vec<TableName>) -> Flow<oneshot::Receiver<()>> {
        self.builder.is_due |= !finished.is_empty();
        let (committed, receiver) = oneshot::channel();
        let rows = batches.iter().map(|batch| batch.changes.len()).sum();
        let delivery =
            Delivery { rows, finished, status: CopyStatus::of(self.jobs.all(), &self.builder.pending), committed };
        self.send(Fed::Copied(Copied { batches, part, delivery })).await.map(|()| receiver)
    }

    fn batch(&self, changes: impl IntoIterator<Item = Change>, notes: Vec<Note>) -> Batch {
        let (place, time) = (self.seen.place.clone(), jiff::Timestamp::now().as_microsecond() as u64);
        let mut batch = Batch { notes, ..Batch::default() };
        batch.push(Txn { id: place.txn_id(), place, time }, changes);
        batch
    }

    /// Gives up what is copied of the tables. That is safe at any moment, so it is stored ahead of its cause.
    fn restart(&mut self, tables: &[TableName], rows: &Rows, why: &str) -> Stop {
        let mut notes = Vec::new();
        for table in tables {
            tracing::warn!("the copy of {table} starts again, since {why}");
            let earlier = self.jobs.take(table, |_| true);
            let job = Job::new(table.clone(), Origin::Copy, earlier.first().map_or(0, |job| job.total));
            notes.extend(earlier.iter().map(|job| Note::removing(job.id)));
            notes.push(self.notebook.job(&Job { rows: rows.clone(), stale: true, ..job }));
        }
        Stop::Reopen(notes)
    }

    fn is_resting(&self, table: &TableName) -> bool {
        self.unsettled.get(table).is_some_and(|unsettled| unsettled.tried.elapsed() < RETRY_AFTER)
    }

    /// Notes that a read of the table could not be used.
    fn unsettle(&mut self, table: &TableName) {
        let now = Instant::now();
        let entry = self.unsettled.entry(table.clone()).or_insert(Unsettled { since: now, tried: now, warned: false });
        entry.tried = now;
        if entry.since.elapsed() > Duration::from_secs(10) && !std::mem::replace(&mut entry.warned, true) {
            let parents = self.family.ancestors(table).iter().filter(|parent| *parent != table);
            let locks = [table].into_iter().chain(parents).map(|name| crate::mysql::quote_table(name) + " READ");
            tracing::warn!(
                "{table} is too busy to be copied: every snapshot so far has met a change that it may or may not show\n  \
                 help: the copy keeps trying; to let it through, stop the writers for a moment on the source with \
                 LOCK TABLES {}; DO SLEEP(2); UNLOCK TABLES",
                crate::error::printable(&locks.collect::<Vec<_>>().join(", "))
            );
        }
    }
}

fn insert(table: &Arc<Table>, after: crate::change::Row, origin: Origin) -> Change {
    Change { table: table.clone(), edit: Edit::Insert { after }, txn: 0, origin, cascades: false }
}
