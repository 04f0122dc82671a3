//! Builds the indexes that tables were without while they were filled. Rows keep flowing meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use tokio::task::{JoinError, JoinSet};

use super::{Copier, Flow, Part};
use crate::change::{Note, TableName};
use crate::copy::Indexes;
use crate::error::{Error, Result};
use crate::target::mysql::Furnisher;

pub struct Builder {
    target: Furnisher,
    pub pending: Vec<Indexes>,
    /// Another of them may be ready to be built.
    pub is_due: bool,
    /// By the connection that each has.
    running: BTreeMap<usize, u64>,
    builds: JoinSet<Result<u64>>,
}

fn unwound<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl Builder {
    pub fn new(target: Furnisher, pending: Vec<Indexes>) -> Self {
        Self { target, is_due: !pending.is_empty(), pending, running: BTreeMap::new(), builds: JoinSet::new() }
    }

    pub async fn finished(&mut self) -> Option<Result<u64>> {
        self.builds.join_next().await.map(unwound)
    }

    pub fn try_finished(&mut self) -> Option<Result<u64>> {
        self.builds.try_join_next().map(unwound)
    }
}

impl Copier {
    fn targets<'a>(&self, tables: impl IntoIterator<Item = &'a TableName>) -> BTreeSet<TableName> {
        tables.into_iter().flat_map(|table| self.config.tables.fan_out(table)).map(|followed| followed.target).collect()
    }

    pub(super) async fn start_builds(&mut self) -> Flow {
        self.builder.is_due = false;
        if self.builder.pending.is_empty() {
            return Ok(());
        }
        let filling = self.targets(self.jobs.all().filter(|job| job.is_copy()).map(|job| &job.table));
        self.start(|target| !filling.contains(target)).await
    }

    async fn start(&mut self, wanted: impl Fn(&TableName) -> bool) -> Flow {
        for indexes in self.builder.pending.clone().into_iter().filter(|indexes| wanted(&indexes.target)) {
            let running = &mut self.builder.running;
            let free = (0..Furnisher::BUILDERS).find(|slot| !running.contains_key(slot));
            let Some(slot) = free.filter(|_| running.values().all(|&id| id != indexes.id)) else { continue };
            running.insert(slot, indexes.id);
            let (rows_written, target) =
                (self.feed(Vec::new(), Part::Whole, Vec::new()).await?, self.builder.target.clone());
            self.builder.builds.spawn(async move {
                rows_written.await.map_err(|_| Error::transient("the session has ended"))?;
                let built = target.add_indexes(slot, &indexes.target, &indexes.definitions).await;
                built
                    .map(|()| indexes.id)
                    .map_err(|error| error.about(format_args!("cannot build the indexes of {}", indexes.target)))
            });
        }
        Ok(())
    }

    pub(super) async fn finish_build(&mut self, id: u64) -> Flow {
        self.builder.running.retain(|_, running| *running != id);
        self.builder.pending.retain(|indexes| indexes.id != id);
        self.builder.is_due = true;
        let batch = self.batch([], vec![Note::removing(id)]);
        self.feed(vec![batch], Part::Whole, Vec::new()).await.map(drop)
    }

    /// DDL must find a table as the source had it.
    pub(super) async fn build_before(&mut self, tables: &[TableName]) -> Flow {
        let targets = if self.builder.pending.is_empty() { BTreeSet::new() } else { self.targets(tables) };
        while self.builder.pending.iter().any(|indexes| targets.contains(&indexes.target)) {
            self.start(|target| targets.contains(target)).await?;
            if let Some(built) = self.builder.finished().await {
                self.finish_build(built?).await?;
            }
        }
        Ok(())
    }
}
