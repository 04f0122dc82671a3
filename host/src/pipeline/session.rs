//! One unbroken run from a claim to the next error: capture, prepare and load, overlapping.
//!
//! The memory budget is shared out as a quarter each for the batch being loaded and the one being gathered, and
//! a sixteenth for each part of a huge transaction. The rest is for plans, statements, the allocator, and the
//! recent rows on which new plugins are tried.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::adopt::{Adoption, Settled, adopt, settle};
use super::binder::Binder;
use super::prepare::{Narrowing, Preparer};
use super::reload::Plugins;
use super::survey::{Survey, survey};
use super::{Pipeline, resume_from};
use crate::capture::{Applied, Capture, Item, Source};
use crate::change::{Batch, Fault, Note, Position, Prepared, Progress, Txn};
use crate::config::{Endpoint, Start};
use crate::copy::{Backlog, Copier, Delivery, Display, Fed, Notebook};
use crate::error::{Class, Error, Result};
use crate::files::{FileSync, Receipt};
use crate::load::{Barrier, Loader};
use crate::metrics::Metrics;
use crate::mysql::catalog::UniqueColumns;
use crate::plan::{Lane, Splitter};
use crate::schema::Forwarder;
use crate::state::Stored;
use crate::target::mysql::{Claim, Inspector};

pub struct Job {
    pub scope: Scope,
    /// An error waits its turn too, so that all before it is applied first.
    pub work: Result<Work>,
}

pub enum Work {
    Lanes(Vec<Lane>, Option<Progress>),
    /// Only the last has progress.
    Fragment(Lane, Option<Progress>),
    /// Part of a copy that commits as one, and whether it is the last.
    CopiedPart(Lane, bool),
    Abandon,
    /// Stores the notes and ends the session.
    Reopen(Vec<Note>),
    Define(Barrier, Resurvey),
    Prepared(Vec<Prepared>),
    Swap(Plugins),
}

/// When DDL is to be followed by a new session, which looks at both sides afresh.
pub struct Resurvey {
    pub always: bool,
    pub unless_applied: bool,
}

/// The source's transactions that a job is for.
#[derive(Default)]
pub struct Scope {
    first: Option<Txn>,
    txns: usize,
    rows: usize,
    statement: Option<u32>,
    pub holds: Vec<String>,
    pub receipt: Option<Receipt>,
    delivery: Option<Delivery>,
}

impl Scope {
    pub fn of(batch: &Batch) -> Self {
        let holds = if batch.txns.len() == 1 { batch.summary() } else { Vec::new() };
        Self {
            first: batch.txns.first().cloned(),
            txns: batch.txns.len(),
            rows: batch.changes.len() + batch.unwritten.len(),
            statement: None,
            holds,
            ..Self::default()
        }
    }

    pub fn at(txn: Txn, statement: Option<u32>, holds: Vec<String>) -> Self {
        Self { first: Some(txn), txns: 1, rows: 0, statement, holds, ..Self::default() }
    }

    pub fn copied(rows: usize, delivery: Delivery) -> Self {
        Self { rows, delivery: Some(delivery), ..Self::default() }
    }

    fn failed(self, mut error: Error) -> Ending {
        if let (Some(_), [text]) = (self.statement, &self.holds[..]) {
            error.cause = format!("cannot apply `{text:.200}`: {}", error.cause);
            error
                .help
                .get_or_insert_with(|| "correct the target, or make the change there by hand and skip it".to_owned());
        }
        match self.first {
            Some(txn) if self.txns == 1 => Ending::Failed(Fault::at(error, &txn, self.statement, self.holds)),
            Some(_) => Ending::FailedAmong(error, self.txns),
            None => Ending::Failed(error.into()),
        }
    }
}

pub enum Ending {
    CaughtUp,
    /// Nothing is wrong. Unless the daemon is stopping, a new session follows.
    Interrupted,
    /// The operator has ended the pipeline.
    CutOver,
    Failed(Fault),
    /// One of this many transactions failed.
    FailedAmong(Error, usize),
}

impl Ending {
    fn unless(self, last_step: Result<()>) -> Self {
        last_step.map_or_else(|error| Ending::Failed(error.into()), |()| self)
    }
}

pub struct Session {
    pub source: Endpoint,
    pub from: Position,
    /// The end of the source's binlog when the session began.
    pub head: Position,
    capture: Capture,
    captured: mpsc::Sender<Item>,
    copier: Copier,
    items: mpsc::Receiver<Fed>,
    binder: Binder,
    surveyed: bool,
    splitter: Splitter,
    files: Option<FileSync>,
    loader: Loader<Claim>,
}

impl Session {
    pub async fn open(pipeline: &Pipeline, claim: Claim, mut stored: Stored) -> Result<Self> {
        let config = &pipeline.config;
        let mut resume = resume_from(&stored);
        let applied = Applied { position: &resume.progress.position, beyond: &stored.checkpoint.begun() };
        let mut source = Source::choose(&config.source, Some(applied)).await?;
        let mut target = Inspector::open(&config.target).await.map_err(|error| pipeline.blame_target(error))?;
        // While DDL may or may not have run, the target's tables say nothing about the position.
        let mid_ddl = stored.checkpoint.ddl.as_ref().is_some_and(|ddl| ddl.before.is_some());
        let splitter = Splitter::new(stored.checkpoint.rows.clone());
        let files = FileSync::open(config, &claim, &stored.checkpoint).await?;
        let (furnisher, contents) = (claim.furnisher(), Notebook::new(config).read(&stored.notes)?);
        let mut adoption = Adoption::default();
        if config.start == Start::Copy && !mid_ddl {
            adoption = adopt(pipeline, &mut source, &mut target, &resume, &contents).await?;
            adoption.create(pipeline, &furnisher).await?;
        }
        if !adoption.tables.is_empty() {
            // An XA transaction that changed no mapped table may have changed a new one, and is looked for again.
            resume.progress.prepared.retain(|prepared| prepared.from.is_some());
            stored.checkpoint.progress.prepared.clone_from(&resume.progress.prepared);
        }
        let mut loader = Loader::new(claim, stored.checkpoint);
        let mut source_keys = UniqueColumns::new();
        let backlog = if mid_ddl {
            Backlog { jobs: contents.jobs, indexes: contents.indexes, ..Backlog::default() }
        } else {
            let mut revisions = adoption.revisions();
            revisions.iter().for_each(|revision| resume.history.revise(revision.clone()));
            let mut found;
            Survey { revisions: found, source_keys, .. } =
                survey(&mut source, &mut target, &config.tables, &resume).await?;
            adoption.sift(&mut found, &resume.history);
            found.iter().for_each(|revision| resume.history.revise(revision.clone()));
            revisions.extend(found);
            let (adoption, history, revisions, furnisher) = (&adoption, &resume.history, &revisions, &furnisher);
            let settled = Settled { pipeline, adoption, history, revisions, furnisher };
            settle(settled, contents, &mut source, &mut target, &mut loader).await?
        };
        let from = resume.progress.position.clone();
        let mut capture = Capture::open(&source, resume.clone(), config.tables.clone(), config.memory / 16).await?;
        capture.assembler.leave_out(adoption.waiting);
        let (endpoint, head) = (source.endpoint.clone(), source.head.clone());
        let ((captured, input), (output, items)) = (mpsc::channel(1), mpsc::channel(1));
        let copier = Copier::new(config, source, &resume, backlog, furnisher, input, output);
        let mut binder = Binder::new(target, config.tables.clone(), pipeline.plugins.clone(), source_keys);
        binder.forwarder = Forwarder::new(resume.history);
        Ok(Self {
            surveyed: !mid_ddl,
            splitter,
            source: endpoint,
            from,
            head,
            capture,
            captured,
            copier,
            items,
            binder,
            files,
            loader,
        })
    }

    pub async fn run(
        mut self,
        pipeline: &Pipeline,
        narrowing: Narrowing,
        until: Option<Position>,
        stop: &CancellationToken,
    ) -> Ending {
        // A copy needs the stream to go on past the goal.
        let (stream_until, items) = (until.clone().filter(|_| !self.copier.has_work()), self.items);
        let capture = AbortOnDropHandle::new(tokio::spawn(self.capture.run(stream_until, self.captured)));
        let copier = AbortOnDropHandle::new(tokio::spawn(self.copier.run(until).in_current_span()));
        let (jobs_in, jobs) = mpsc::unbounded_channel();
        let unfinished = watch::Sender::new(0);
        let (config, plugins, source) = (&pipeline.config, pipeline.plugins.clone(), self.source.clone());
        let preparer = Preparer {
            config,
            source,
            binder: self.binder,
            surveyed: self.surveyed,
            plugins,
            files: self.files.as_ref(),
            named_files: false,
            narrowing,
            splitter: self.splitter,
            huge: Default::default(),
            jobs: jobs_in,
            unfinished: &unfinished,
        };

        let interrupt = stop.child_token();
        let watch_sources = async {
            if config.source.len() > 1 {
                Source::left_behind(&self.source, &config.source).await;
                interrupt.cancel();
            }
        };
        let feed = async {
            tokio::join!(preparer.run(items), watch_sources);
            std::future::pending().await
        };
        let chores = OptionFuture::from(self.files.as_ref().map(FileSync::do_chores));
        let load = async {
            match (load(&mut self.loader, jobs, &unfinished, pipeline, &interrupt).await, &self.files) {
                (Ending::CaughtUp, Some(files)) => Ending::CaughtUp.unless(files.finish().await),
                (ending, _) => ending,
            }
        };
        let ending = tokio::select! {
            ending = load => ending,
            Some(error) = chores => Ending::Failed(error.into()),
            ending = feed => ending,
        };
        pipeline.metrics.oldest_in_hand.set(0);
        if let Ending::CaughtUp = ending {
            let copied = copier.await;
            capture.abort();
            if let Some(error) =
                [copied, capture.await].into_iter().filter_map(Result::err).find(|error| error.is_panic())
            {
                std::panic::resume_unwind(error.into_panic());
            }
        }
        match ending {
            Ending::CaughtUp | Ending::Interrupted => ending.unless(self.loader.finish().await),
            Ending::Failed(Fault { error: Error { class: Class::Data, .. }, at: Some(_) })
                if let Some(files) = self.files =>
            {
                ending.unless(files.close_at_fault().await)
            }
            failed => failed,
        }
    }
}

async fn load(
    loader: &mut Loader<Claim>,
    mut jobs: mpsc::UnboundedReceiver<Job>,
    unfinished: &watch::Sender<usize>,
    pipeline: &Pipeline,
    interrupt: &CancellationToken,
) -> Ending {
    let (metrics, mut display) = (&pipeline.metrics, Display::new(&pipeline.config.name));
    loop {
        let job = tokio::select! {
            biased;
            () = interrupt.cancelled() => return Ending::Interrupted,
            job = jobs.recv() => job,
            () = tokio::time::sleep(Duration::from_millis(500)) => match loader.idle().await {
                Ok(()) => continue,
                Err(error) => return Ending::Failed(error.into()),
            },
        };
        let Some(Job { scope, work }) = job else { return Ending::CaughtUp };
        metrics.oldest_in_hand.set(scope.first.as_ref().map_or(0, |txn| txn.time));
        match perform(loader, work, metrics).await {
            Ok(true) => metrics.rows.add(scope.rows as u64),
            Ok(false) => return Ending::Interrupted,
            Err(error) => return scope.failed(error),
        }
        scope.receipt.into_iter().for_each(Receipt::confirm);
        scope.delivery.into_iter().for_each(|delivery| display.acknowledge(delivery));
        unfinished.send_modify(|unfinished| *unfinished -= 1);
        if jobs.is_empty() {
            metrics.oldest_in_hand.set(0);
        }
    }
}

/// Returns whether the session goes on.
async fn perform(loader: &mut Loader<Claim>, work: Result<Work>, metrics: &Metrics) -> Result<bool> {
    let (healed, progress) = match work {
        Ok(Work::Lanes(lanes, progress)) => (loader.load(&lanes).await?, progress),
        Ok(Work::Fragment(lane, progress)) => (loader.load_fragment(&lane, progress.is_some()).await?, progress),
        Ok(Work::CopiedPart(lane, is_last)) => (loader.load_fragment(&lane, is_last).await?, None),
        Ok(Work::Reopen(notes)) => {
            loader.abandon().await?;
            return loader.save_with(&[], &notes).await.map(|()| false);
        }
        Ok(Work::Abandon) => return loader.abandon().await.map(|()| true),
        Ok(Work::Define(barrier, Resurvey { always, unless_applied })) => {
            return loader.define(barrier).await.map(|applied| !always && (applied || !unless_applied));
        }
        Ok(Work::Prepared(earlier)) => return loader.add_prepared(earlier).await.map(|()| false),
        Ok(Work::Swap(plugins)) => {
            plugins.swap(loader.position()).await;
            return Ok(true);
        }
        Err(error) => return loader.finish().await.and(Err(error)),
    };
    if healed > 0 {
        tracing::warn!("healed {healed} rows that were missing from the target, or in the way there");
        metrics.healed.add(healed);
    }
    if let Some(progress) = progress {
        loader.advance(progress);
    }
    loader.save_if_due().await.map(|()| true)
}
