//! What follows the commits: settling notes, trying pending files again, and deleting.

use std::collections::BTreeMap;
use std::time::Duration;

use tracing::{info, warn};

use super::copier::Outcome;
use super::{Books, FilePath, FileSync};
use crate::error::{Error, Result};
use crate::load::failpoint;
use crate::state::files::Task;
use crate::target::mysql::MISSING;

const TICK: Duration = Duration::from_secs(1);

impl FileSync {
    /// Runs beside the loader, until it fails.
    pub async fn do_chores(&self) -> Error {
        let mut commits = self.committed.subscribe();
        loop {
            match self.round(None).await {
                Ok(true) => {}
                Ok(false) => drop(tokio::time::timeout(TICK, commits.changed()).await),
                Err(error) => return error,
            }
        }
    }

    /// Does all that is due, for a run that has caught up.
    pub async fn finish(&self) -> Result<()> {
        let mut books = self.books.lock().await;
        let committed = *self.committed.borrow();
        books.settle(committed, |_, _| true).await?;
        let now = books.ledger.now().await?;
        drop(books);
        while self.round(Some(now)).await? {}
        Ok(())
    }

    /// Returns whether it found a task due. It takes only some, so that rows flow in between.
    async fn round(&self, due_by: Option<u64>) -> Result<bool> {
        let books = &mut *self.books.lock().await;
        let committed = *self.committed.borrow();
        books.settle(committed, |_, _| true).await?;
        if !books.has_tasks {
            return Ok(false);
        }
        let time = if let Some(time) = due_by { time } else { books.ledger.now().await? };
        let retried = self.retry(books, time).await?;
        let deleted = self.deletes && books.noted == books.settled && self.delete(books, time).await?;
        if retried || deleted {
            books.has_tasks = books.ledger.has_tasks().await?;
        }
        Ok(retried || deleted)
    }

    async fn retry(&self, books: &mut Books, time: u64) -> Result<bool> {
        let mut paths = books.ledger.due(Task::Copy, time).await?;
        if paths.is_empty() {
            return Ok(false);
        }
        paths.sort_unstable();
        let (outcomes, paths) = self.with_copier(move |copier| (copier.copy(&paths), paths)).await;
        let reason = |outcome: Result<Outcome>| match outcome {
            Ok(Outcome::Missing) => Some(MISSING.to_owned()),
            outcome => outcome.err().map(|error| error.cause),
        };
        let outcomes = outcomes.map_err(|error| error.about("cannot copy pending files"))?;
        match record(books, &paths, outcomes.into_iter().map(reason).collect()).await? {
            0 => {}
            arrived => info!("pending files copied: {arrived}"),
        }
        Ok(true)
    }

    async fn delete(&self, books: &mut Books, time: u64) -> Result<bool> {
        let paths = books.ledger.due(Task::Delete, time).await?;
        if paths.is_empty() {
            return Ok(false);
        }
        books.ledger.check_claim().await?;
        failpoint("before-files-deleted");
        let (outcomes, paths) = self.with_copier(move |copier| (copier.delete(&paths), paths)).await;
        let outcomes = outcomes.map_err(|error| error.about("cannot delete files"))?;
        if let Some(error) = outcomes.iter().find_map(|outcome| outcome.as_ref().err()) {
            warn!("cannot delete a file, and will try again: {error}");
        }
        let reasons = outcomes.into_iter().map(|outcome| outcome.err().map(|error: Error| error.cause));
        record(books, &paths, reasons.collect()).await.map(|_| true)
    }
}

/// A task with a reason is not done. Returns the number of the others.
async fn record(books: &mut Books, paths: &[FilePath], reasons: Vec<Option<String>>) -> Result<usize> {
    let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
    paths.iter().zip(reasons).for_each(|(path, reason)| by_reason.entry(reason).or_default().push(path));
    for (reason, paths) in &by_reason {
        match reason {
            Some(reason) => books.ledger.postpone(paths, reason).await?,
            None => books.ledger.forget(paths).await?,
        }
    }
    Ok(by_reason.get(&None).map_or(0, Vec::len))
}
