//! Has the pipeline do something: the daemon if one is running, or else this process.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use tracing::info;

use super::{State, Verifier};
use crate::capture::Source;
use crate::error::{Error, Result};
use crate::mysql::catalog;
use crate::pipeline::{Pipeline, Until, resume_from};
use crate::state::{self, PluginVersion};

const PAUSE: Duration = Duration::from_millis(50);
/// How long a daemon may take over plugins that have only just been saved.
const RELOAD_TIME: Duration = Duration::from_secs(15);

impl Verifier {
    /// Fails where the pipeline pauses or stops.
    pub(super) async fn drive(&mut self, is_done: impl Fn(&State) -> bool) -> Result<()> {
        while !self.poll(&is_done).await? {
            if !self.store.is_leased().await? {
                self.run(&is_done).await?;
                continue;
            }
            let status = self.store.status().await?;
            if let (state::State::Paused | state::State::Stopped, Some(fault)) = (status.state, status.fault) {
                let place = fault.at.map_or(String::new(), |at| format!(" at {}", at.txn.place));
                let mut error = fault.error.about(format_args!("it is paused{place}"));
                error.help.get_or_insert_with(|| "see `lontra status`".to_owned());
                return Err(error);
            }
        }
        Ok(())
    }

    /// Rests after a no, and for longer the larger the state is.
    async fn poll(&mut self, is_done: &impl Fn(&State) -> bool) -> Result<bool> {
        let began = Instant::now();
        if is_done(&self.state().await?) {
            return Ok(true);
        }
        tokio::time::sleep(PAUSE.max(4 * began.elapsed())).await;
        Ok(false)
    }

    async fn run(&mut self, is_done: &impl Fn(&State) -> bool) -> Result<()> {
        if !self.may_run {
            return Err(Error::setup("no daemon is running"));
        }
        let (pipeline, stop) = (Pipeline::new(self.config.clone()).await?, CancellationToken::new());
        let run = async {
            let _ends_watch = stop.drop_guard_ref();
            Box::pin(pipeline.run(Until::CaughtUp, &stop)).await
        };
        // A daemon may take the lease first, and do the work.
        let watch = async {
            let _ends_run = stop.drop_guard_ref();
            while !stop.is_cancelled() && !self.poll(is_done).await? {}
            Ok(())
        };
        let (ran, watched) = tokio::join!(run, watch);
        ran.and(watched)
    }

    /// Returns once the target has all that the source holds now.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        let head = Source::choose(&self.config.source, None).await?.head;
        info!("waiting for the pipeline to reach {head}");
        self.drive(|state| state.stored.checkpoint.progress.position.covers(&head)).await
    }

    /// Does what a daemon would have: applies the backlog, and copies the tables that are new to the pipeline.
    pub(super) async fn stand_in(&mut self) -> Result<()> {
        let mut source = Source::choose(&self.config.source, None).await?;
        let mut names = catalog::table_names(&mut source.session).await.map_err(|error| source.blame(error))?;
        names.retain(|name| self.config.tables.follow(name).is_some());
        let is_done = |State { stored, backlog }: &State| {
            let history = resume_from(stored).history;
            stored.checkpoint.progress.position.covers(&source.head)
                && backlog.jobs.is_empty()
                && backlog.indexes.is_empty()
                && names.iter().all(|name| history.table(name).is_some())
        };
        self.run(&is_done).await
    }

    /// Rows are judged by the plugins that the config names, so those must be the ones that write them.
    pub(super) async fn check_plugins(&mut self) -> Result<()> {
        let identity = |plugin: &PluginVersion| (plugin.hash.clone(), plugin.config_hash.clone());
        let ours: Vec<_> = self.plugins.record().running.iter().map(identity).collect();
        let began = Instant::now();
        while self.store.is_leased().await? && self.store.exists().await? {
            let theirs = self.store.status().await?.plugins.running;
            if theirs.iter().map(identity).eq(ours.iter().cloned()) {
                break;
            } else if began.elapsed() > RELOAD_TIME {
                return Err(Error::setup("the daemon runs other plugins, filters or views than this config names")
                    .help("use the daemon's config; `lontra status` tells if it has refused a change"));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }
}
