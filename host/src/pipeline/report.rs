//! Keeps the lease alive, and the status on the target current.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::reload::Plugins;
use crate::change::Fault;
use crate::error::Result;
use crate::metrics::Metrics;
use crate::state::{State, Status, Stored};
use crate::target::mysql::{Claim, Store};

const TICK: Duration = Duration::from_secs(1);

pub struct Reporter<'a> {
    store: Store,
    metrics: &'a Metrics,
    plugins: &'a Plugins,
    /// Zero until the first claim.
    epoch: u64,
    /// As last published.
    status: Status,
    counted_at: Instant,
}

impl<'a> Reporter<'a> {
    pub fn new(store: Store, metrics: &'a Metrics, plugins: &'a Plugins) -> Self {
        let status = Status { state: State::Running, rows: metrics.rows.get(), ..Status::default() };
        Self { store, metrics, plugins, epoch: 0, status, counted_at: Instant::now() }
    }

    /// The claim is made on the lease's connection, so a daemon that has lost the lease cannot make one.
    pub async fn claim(&mut self) -> Result<(Claim, Stored)> {
        let (claim, stored) = self.store.claim().await?;
        // A new daemon finds them gone from the stored status instead.
        if self.epoch > 0 {
            self.plugins.record().stale_tables.retain(|name| !stored.refreshed.contains(name));
        }
        self.plugins.swap(&stored.checkpoint.progress.position).await;
        if self.epoch == 0 {
            self.plugins.recall(self.store.status().await?, &stored).await;
        }
        self.epoch = claim.epoch();
        Ok((claim, stored))
    }

    fn measure(&mut self) -> Status {
        let (rows, oldest) = (self.metrics.rows.get(), self.metrics.oldest_in_hand.get());
        let elapsed = std::mem::replace(&mut self.counted_at, Instant::now()).elapsed().max(TICK);
        let now = jiff::Timestamp::now().as_microsecond() as u64;
        Status {
            rows,
            rows_per_second: ((rows - self.status.rows) as f64 / elapsed.as_secs_f64()).ceil() as u64,
            lag_seconds: if oldest == 0 { 0 } else { now.saturating_sub(oldest) / 1_000_000 },
            healed: self.metrics.healed.get(),
            plugins: self.plugins.record().clone(),
            ..self.status.clone()
        }
    }

    pub async fn report(&mut self, state: State, fault: Option<Fault>) -> Result<()> {
        self.status = Status { state, fault, rows_per_second: 0, ..self.measure() };
        self.store.publish(&self.status).await
    }

    /// Does the work while the lease holds, and drops it if that is lost.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let done = CancellationToken::new();
        let work = async {
            let _guard = done.drop_guard_ref();
            Ok(work.await)
        };
        let keep = async {
            while done.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
                let status = self.measure();
                if status == self.status {
                    self.store.keep_alive(self.epoch).await?;
                } else {
                    self.store.publish(&status).await?;
                    self.status = status;
                }
            }
            Ok(())
        };
        tokio::try_join!(work, keep).map(|(outcome, ())| outcome)
    }

    /// Waits for `resume`, `skip`, `reset` or new plugins. Returns whether the daemon is stopping instead.
    pub async fn until_amended(&mut self, stop: &CancellationToken) -> Result<bool> {
        while !self.plugins.is_offered() && !self.store.keep_alive(self.epoch).await? {
            if *self.plugins.record() != self.status.plugins {
                self.report(self.status.state, self.status.fault.clone()).await?;
            }
            if stop.run_until_cancelled(tokio::time::sleep(TICK / 4)).await.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
