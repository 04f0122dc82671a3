//! Wires the stages together, and retries, pauses or stops when one fails.

mod adopt;
mod binder;
mod check;
mod copied;
mod daemon;
mod definitions;
mod dry_run;
mod huge;
mod mapping;
mod operator;
mod prepare;
mod reload;
mod report;
mod session;
mod survey;
mod tail;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, info, warn};

pub use binder::Binder;
pub use daemon::Daemon;
pub use dry_run::Deed;
pub use operator::{Operator, Report};
use prepare::Narrowing;
use reload::Edit;
pub use reload::Plugins;
pub use reload::blocking;
use report::Reporter;
use session::{Ending, Session};
pub use tail::Tail;

use crate::capture::Resume;
use crate::change::{Fault, Position};
use crate::config;
use crate::copy::LogWriter;
use crate::error::{Class, Error, Result};
use crate::metrics::Metrics;
use crate::schema::History;
use crate::state::{State, Stored};
use crate::target::mysql::Store;

pub struct Pipeline {
    pub config: config::Pipeline,
    plugins: Plugins,
    edit: watch::Sender<Edit>,
    metrics: Metrics,
    checked: bool,
    /// What to store if the target still has no state when the lease is won.
    first_state: Option<Stored>,
}

/// How long a pipeline is to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Stopped,
    /// Until all that the source held at the start is applied. A pause is then a failure.
    CaughtUp,
}

/// What a run carries from one session to the next.
struct Run<'a> {
    until: Until,
    stop: &'a CancellationToken,
    goal: Option<Position>,
    narrowing: Narrowing,
    backoff: ExponentialBackoff,
    last_error: Option<Error>,
}

fn backoff() -> ExponentialBackoff {
    let growth =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_delay(Duration::from_secs(2));
    growth.without_max_times().build()
}

pub fn resume_from(stored: &Stored) -> Resume {
    let mut history = History::default();
    stored.definitions.iter().for_each(|revision| history.revise(revision.clone()));
    let checkpoint = &stored.checkpoint;
    let defined = checkpoint.ddl.as_ref().map(|ddl| (ddl.txn, ddl.statement));
    Resume { progress: checkpoint.progress.clone(), beyond: checkpoint.beyond.clone(), defined, history }
}

impl Run<'_> {
    async fn wait_to_retry(&mut self, error: &Error) {
        if self.last_error.replace(error.clone()).as_ref() != Some(error) {
            warn!("retrying: {error}");
        }
        self.stop.run_until_cancelled(tokio::time::sleep(self.backoff.next().unwrap_or_default())).await;
    }
}

impl Pipeline {
    /// Loads the plugins, and connects to nothing.
    pub async fn new(config: config::Pipeline) -> Result<Self> {
        let plugins = Plugins::load(&config).await?;
        Ok(Self {
            config,
            plugins,
            edit: watch::Sender::default(),
            metrics: Metrics::default(),
            checked: false,
            first_state: None,
        })
    }

    fn blame_target(&self, error: Error) -> Error {
        error.about(format_args!("target {}", self.config.target))
    }

    /// The error of a run that fails names the pipeline, and says all that the operator needs.
    pub async fn run(mut self, until: Until, stop: &CancellationToken) -> Result<()> {
        let mut run =
            Run { until, stop, goal: None, narrowing: Narrowing::default(), backoff: backoff(), last_error: None };
        let reloads = reload::follow(self.config.clone(), self.plugins.clone(), self.edit.clone()).in_current_span();
        let _reloads = (until == Until::Stopped).then(|| AbortOnDropHandle::new(tokio::spawn(reloads)));
        while !stop.is_cancelled() {
            match self.lease_and_run(&mut run).await {
                Ok(outcome) => return outcome,
                Err(error) if error.class == Class::Transient => run.wait_to_retry(&error).await,
                Err(error) => return Err(error.about(format_args!("pipeline `{}`", self.config.name))),
            }
        }
        Ok(())
    }

    /// The outer error is one of the lease or of what comes before it.
    async fn lease_and_run(&mut self, run: &mut Run<'_>) -> Result<Result<()>> {
        if !self.checked {
            self.preflight(true).await.map_err(|mut findings| findings.swap_remove(0))?;
        }
        let first_state = self.first_state.clone();
        let outcome = self.run_leased(first_state, run).await;
        // Once sessions have run, a state that has vanished must not be made again from `start`.
        self.first_state.take_if(|_| run.goal.is_some());
        outcome.map_err(|error| self.blame_target(error))
    }

    async fn run_leased(&self, first_state: Option<Stored>, run: &mut Run<'_>) -> Result<Result<()>> {
        let mut store = Store::open(&self.config.target, &self.config.name).await?;
        let mut announced = false;
        while !store.try_lease().await? {
            if run.stop.is_cancelled() {
                return Ok(Ok(()));
            } else if !std::mem::replace(&mut announced, true) {
                info!("waiting for the daemon that runs this pipeline to stop");
            }
        }
        if let Some(first) = &first_state {
            store.initialise(first).await?;
        }
        let mut reporter = Reporter::new(store, &self.metrics, &self.plugins);
        while !run.stop.is_cancelled() {
            let fault = match self.run_session(&mut reporter, run).await? {
                Ending::CaughtUp => break,
                Ending::Interrupted => continue,
                Ending::CutOver => {
                    let error = cut_over(&self.config.name);
                    reporter.report(State::Stopped, Some(error.clone().into())).await?;
                    if run.until == Until::CaughtUp {
                        return Ok(Err(error.about(format_args!("pipeline `{}` stopped", self.config.name))));
                    }
                    info!("{error}");
                    if reporter.until_amended(run.stop).await? {
                        return Ok(Ok(()));
                    }
                    continue;
                }
                Ending::FailedAmong(error, txns) if error.class == Class::Data => {
                    (run.narrowing, run.last_error) = (Narrowing::within(txns), Some(error));
                    continue;
                }
                Ending::FailedAmong(error, _) => error.into(),
                Ending::Failed(fault) => fault,
            };
            match fault.error.class {
                Class::Transient => {
                    reporter.report(State::Retrying, Some(fault.error.clone().into())).await?;
                    reporter.during(run.wait_to_retry(&fault.error)).await?;
                }
                Class::Data => {
                    let message = self.pause_message(&fault);
                    reporter.report(State::Paused, Some(fault)).await?;
                    if run.until == Until::CaughtUp {
                        return Ok(Err(message));
                    }
                    LogWriter::error(&message);
                    if reporter.until_amended(run.stop).await? {
                        return Ok(Ok(()));
                    }
                }
                Class::Setup | Class::Usage => {
                    reporter.report(State::Stopped, Some(fault.error.clone().into())).await?;
                    return Ok(Err(fault.error.about(format_args!("pipeline `{}` stopped", self.config.name))));
                }
            }
        }
        reporter.report(State::Stopped, None).await.map(Ok)
    }

    async fn run_session(&self, reporter: &mut Reporter<'_>, run: &mut Run<'_>) -> Result<Ending> {
        let (claim, stored) = reporter.claim().await?;
        if stored.checkpoint.cutover.is_some() {
            return Ok(Ending::CutOver);
        } else if !stored.unsure.is_empty() {
            return Ok(Ending::Failed(unsure(&stored.unsure, run.last_error.take()).into()));
        }
        let session = match reporter.during(run.stop.run_until_cancelled(Session::open(self, claim, stored))).await? {
            Some(Ok(session)) => session,
            Some(Err(error)) => return Ok(Ending::Failed(error.into())),
            None => return Ok(Ending::Interrupted),
        };
        info!("streaming from {} at {}", session.source, session.from);
        reporter.report(State::Running, None).await?;
        let goal = run.goal.get_or_insert_with(|| session.head.clone());
        let until = (run.until == Until::CaughtUp).then(|| goal.clone());
        let rows = self.metrics.rows.get();
        let ending = reporter.during(session.run(self, std::mem::take(&mut run.narrowing), until, run.stop)).await?;
        if self.metrics.rows.get() > rows {
            (run.backoff, run.last_error) = (backoff(), None);
        }
        Ok(ending)
    }

    fn pause_message(&self, fault: &Fault) -> Error {
        let name = &self.config.name;
        let place = fault.at.as_ref().map_or("its checkpoint".to_owned(), |at| at.txn.place.to_string());
        let mut help: Vec<String> = fault.error.help.iter().cloned().collect();
        help.push(format!("`lontra resume {name}` tries again"));
        help.extend(fault.at.iter().map(|_| format!("`lontra skip {name}` passes over it")));
        Error::data(format!("pipeline `{name}` paused at {place}\n  {}", fault.error.cause)).help(help.join("; "))
    }
}

fn cut_over(name: &str) -> Error {
    Error::setup("it is cut over, and applies nothing more").help(format!(
        "take it out of the config; or, if the source is to be followed again, run `lontra resume {name}`"
    ))
}

fn unsure(tables: &[String], cause: Option<Error>) -> Error {
    let cause = cause.map_or(String::new(), |error| format!(" ({})", error.cause));
    Error::data(format!(
        "a write to {} was interrupted{cause}; without transactions, it may be partly made",
        tables.join(", ")
    ))
    .help("convert the table to InnoDB on the target, and run `lontra verify --repair`")
}
