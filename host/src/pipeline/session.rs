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

use super::binder::Binder;
use super::prepare::{Narrowing, Preparer};
use super::reload::Plugins;
use super::survey::{Survey, survey};
use super::{Pipeline, resume_from};
use crate::capture::{Applied, Capture, Source};
use crate::change::{Batch, Fault, Position, Prepared, Progress, Txn};
use crate::config::Endpoint;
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
    Abandon,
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
}

impl Scope {
    pub fn of(batch: &Batch) -> Self {
        let holds = if batch.txns.len() == 1 { batch.summary() } else { Vec::new() };
        Self {
            first: batch.txns.first().cloned(),
            txns: batch.txns.len(),
            rows: batch.changes.len(),
            statement: None,
            holds,
            receipt: None,
        }
    }

    pub fn at(txn: Txn, statement: Option<u32>, holds: Vec<String>) -> Self {
        Self { first: Some(txn), txns: 1, rows: 0, statement, holds, receipt: None }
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
    binder: Binder,
    surveyed: bool,
    splitter: Splitter,
    files: Option<FileSync>,
    loader: Loader<Claim>,
}

impl Session {
    pub async fn open(pipeline: &Pipeline, claim: Claim, stored: Stored) -> Result<Self> {
        let config = &pipeline.config;
        let mut resume = resume_from(&stored);
        let applied = Applied { position: &resume.progress.position, beyond: &stored.checkpoint.begun() };
        let mut source = Source::choose(&config.source, Some(applied)).await?;
        let mut target = Inspector::open(&config.target).await.map_err(|error| pipeline.blame_target(error))?;
        // While DDL may or may not have run, the target's tables say nothing about the position.
        let mid_ddl = stored.checkpoint.ddl.as_ref().is_some_and(|ddl| ddl.before.is_some());
        let splitter = Splitter::new(stored.checkpoint.rows.clone());
        let files = FileSync::open(config, &claim, &stored.checkpoint).await?;
        let mut loader = Loader::new(claim, stored.checkpoint);
        let mut source_keys = UniqueColumns::new();
        if !mid_ddl {
            let revisions;
            Survey { revisions, source_keys, .. } = survey(&mut source, &mut target, &config.tables, &resume).await?;
            if !revisions.is_empty() {
                loader.save(&revisions).await?;
            }
            revisions.into_iter().for_each(|revision| resume.history.revise(revision));
        }
        let from = resume.progress.position.clone();
        let forwarder = Forwarder::new(resume.history.clone());
        let capture = Capture::open(&source, resume, config.tables.clone(), config.memory / 16).await?;
        let mut binder = Binder::new(target, config.tables.clone(), pipeline.plugins.clone(), source_keys);
        binder.forwarder = forwarder;
        Ok(Self {
            surveyed: !mid_ddl,
            splitter,
            source: source.endpoint,
            from,
            head: source.head,
            capture,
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
        let (items_in, items) = mpsc::channel(1);
        let capture = AbortOnDropHandle::new(tokio::spawn(self.capture.run(until, items_in)));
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
            match (load(&mut self.loader, jobs, &unfinished, &pipeline.metrics, &interrupt).await, &self.files) {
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
        if let Ending::CaughtUp = ending
            && let Err(error) = capture.await
        {
            std::panic::resume_unwind(error.into_panic());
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
    metrics: &Metrics,
    interrupt: &CancellationToken,
) -> Ending {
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
