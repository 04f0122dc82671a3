//! What an operator can see and do. All of it goes through the target, so it needs no running daemon.

use serde::Serialize;

use super::Pipeline;
use super::check::Checked;
use crate::change::Obstacle;
use crate::config::{self, Start};
use crate::copy::{CopyStatus, Notebook};
use crate::error::{Error, Result, printable};
use crate::state::files::PendingFiles;
use crate::state::{PluginStatus, State, Status};
use crate::target::mysql::{Store, pending_files};

pub struct Operator {
    name: String,
    store: Store,
    /// The target, if the pipeline has `files`.
    keeps_files: Option<config::Endpoint>,
    notebook: Notebook,
}

#[derive(Serialize)]
pub struct Report {
    pub pipeline: String,
    pub state: State,
    /// Whether a daemon holds the pipeline.
    pub daemon: bool,
    pub position: Option<String>,
    pub lag_seconds: Option<u64>,
    pub rows_per_second: u64,
    pub rows: u64,
    pub healed: u64,
    pub plugins: PluginStatus,
    pub pending_files: PendingFiles,
    /// `None` once no copy is under way.
    pub copy: Option<CopyStatus>,
    pub error: Option<Error>,
    pub paused_at: Option<String>,
}

impl Operator {
    pub async fn connect(config: &config::Pipeline) -> Result<Self> {
        let store = Store::open(&config.target, &config.name).await;
        Ok(Self {
            name: config.name.clone(),
            keeps_files: config.files.as_ref().map(|_| config.target.clone()),
            notebook: Notebook::new(config),
            store: store.map_err(|error| error.about(format_args!("target {}", config.target)))?,
        })
    }

    async fn status(&mut self) -> Result<Status> {
        if self.store.exists().await? { self.store.status().await } else { Ok(Status::default()) }
    }

    pub async fn report(&mut self) -> Result<Report> {
        let stored = self.store.read().await?;
        let contents = self.notebook.read(stored.as_ref().map_or(&[], |stored| &stored.notes))?;
        let is_cut_over = stored.as_ref().is_some_and(|stored| stored.checkpoint.cutover.is_some());
        let position = stored.map(|stored| stored.checkpoint.progress.position);
        let (status, daemon) = (self.status().await?, self.store.is_leased().await?);
        let state = match status.state {
            _ if position.is_none() => State::NotStarted,
            _ if is_cut_over => State::Stopped,
            State::Paused => State::Paused,
            State::Retrying if daemon => State::Retrying,
            _ if daemon => State::Running,
            _ => State::Stopped,
        };
        let obstacle = status.fault.as_ref().and_then(|fault| fault.at.as_ref());
        let paused_for =
            obstacle.map(|at| (jiff::Timestamp::now().as_second() as u64).saturating_sub(at.txn.time / 1_000_000));
        Ok(Report {
            pipeline: self.name.clone(),
            state,
            daemon,
            position: position.map(|position| position.to_string()),
            lag_seconds: if state == State::Running { Some(status.lag_seconds) } else { paused_for },
            rows_per_second: if state == State::Running { status.rows_per_second } else { 0 },
            rows: status.rows,
            healed: status.healed,
            plugins: status.plugins,
            pending_files: self.pending_files().await?,
            copy: CopyStatus::of(&contents.jobs, &contents.indexes),
            paused_at: obstacle.map(|at| at.txn.place.to_string()),
            error: is_cut_over.then(|| super::cut_over(&self.name)).or(status.fault.map(|fault| fault.error)),
        })
    }

    /// The files that rows on the target name, and that have not arrived there.
    pub async fn pending_files(&self) -> Result<PendingFiles> {
        match &self.keeps_files {
            Some(target) => pending_files(target, &self.name).await,
            None => Ok(PendingFiles::default()),
        }
    }

    /// Returns whether it was paused or cut over.
    pub async fn resume(&mut self) -> Result<bool> {
        let is_cut_over = self.store.read().await?.is_some_and(|stored| stored.checkpoint.cutover.is_some());
        let paused = is_cut_over || self.status().await?.state == State::Paused;
        if paused {
            self.store.amend(|checkpoint| checkpoint.cutover = None).await?;
            self.until_noticed().await?;
        }
        Ok(paused)
    }

    /// What the pipeline is paused at, and why.
    pub async fn obstacle(&mut self) -> Result<(Obstacle, Error)> {
        let status = self.status().await?;
        let fault = status.fault.filter(|_| status.state == State::Paused);
        fault.and_then(|fault| Some((*fault.at?, fault.error))).ok_or_else(|| {
            Error::setup("it is not paused at a transaction, so there is nothing to skip").help("see `lontra status`")
        })
    }

    /// `position` proves that the operator has seen what is skipped.
    pub async fn skip(&mut self, obstacle: &Obstacle, position: &str) -> Result<()> {
        let place = obstacle.txn.place.to_string();
        if position.trim() != place {
            return Err(Error::setup(format!("it is paused at {place}, not at {}", printable(position)))
                .help(format!("run `lontra skip {}` to see what that holds", self.name)));
        }
        self.store.amend(|checkpoint| checkpoint.skip(obstacle)).await?;
        self.until_noticed().await
    }

    /// Gives a running daemon a moment to report again, so that the next command sees what came of this one.
    async fn until_noticed(&mut self) -> Result<()> {
        for _ in 0..100 {
            if !self.store.is_leased().await? || self.status().await?.state != State::NotStarted {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        Ok(())
    }

    /// Replaces the checkpoint and the definitions, and returns the new position.
    pub async fn reset(&mut self, pipeline: &Pipeline, start: &Start) -> Result<String> {
        if *start == Start::Copy && pipeline.config.start != Start::Copy {
            return Err(Error::usage("a daemon copies only while the pipeline's own `start` is \"copy\"")
                .help("take `start` out of the config, and restart the daemon"));
        }
        let Checked { stored, findings, .. } = pipeline.check_start(start).await?;
        findings.into_iter().find(|_| *start == Start::Copy).map_or(Ok(()), Err)?;
        self.store.reset(&stored).await?;
        self.until_noticed().await?;
        Ok(stored.checkpoint.progress.position.to_string())
    }
}
