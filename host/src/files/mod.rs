//! File sync: the files that a row names are durable under the target root before the row is loaded.
//!
//! A batch's files are copied while the batch before it loads. A file that the source lacks is noted on the target
//! ahead of its row and tried again later, and one that no row names any more may be deleted after the commit.
//!
//! Copying and those chores take turns, and nothing is deleted while any note is unsettled. So a file is never
//! deleted between its copy and the commit of the row that names it.

mod bucket;
mod chores;
mod content;
mod copier;
mod folder;
mod mention;
mod path;
mod root;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Mutex, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::warn;

use copier::{Copier, Outcome};
use mention::Mention;
pub use mention::{Context, no_roots};
pub use path::FilePath;

use crate::change::{TxnId, TxnSet};
use crate::config;
use crate::error::Result;
use crate::load::failpoint;
use crate::pipeline::blocking;
use crate::state::Checkpoint;
use crate::state::files::{Event, Note};
use crate::target::mysql::{Claim, Ledger};

/// One session's file sync. Dropping it cancels the copies under way.
pub struct FileSync {
    copier: Arc<Copier>,
    deletes: bool,
    /// A transaction's rows may commit apart.
    splits: bool,
    books: Mutex<Books>,
    /// `Books::noted`, for those who cannot wait for a chore to end.
    brought: AtomicU64,
    /// The last batch whose rows have committed.
    committed: watch::Sender<u64>,
    _cancel: DropGuard,
}

struct Books {
    ledger: Ledger,
    /// The last batch that has notes, and the last whose notes are settled.
    noted: u64,
    settled: u64,
    has_tasks: bool,
}

/// To be confirmed once every row so far has committed.
pub struct Receipt {
    batch: u64,
    committed: watch::Sender<u64>,
}

impl Receipt {
    pub fn confirm(self) {
        self.committed.send_if_modified(|committed| std::mem::replace(committed, self.batch) != self.batch);
    }
}

/// Checks both roots, and writes nothing.
pub async fn check(config: &config::Files) -> Result<()> {
    let (config, cancel) = (config.clone(), CancellationToken::new());
    let _cancel = cancel.clone().drop_guard();
    blocking(move || root::Roots::open(&config, &cancel).map(drop)).await
}

impl FileSync {
    /// Takes over from the last owner. `None` if the pipeline has no `files`.
    pub async fn open(pipeline: &config::Pipeline, claim: &Claim, checkpoint: &Checkpoint) -> Result<Option<Self>> {
        let Some(config) = pipeline.files.clone() else { return Ok(None) };
        let (name, memory, deletes, cancel) =
            (pipeline.name.clone(), pipeline.memory, config.delete, CancellationToken::new());
        let _cancel = cancel.clone().drop_guard();
        let copier = Arc::new(blocking(move || Copier::open(config, name, memory, cancel)).await?);
        let mut ledger = claim.ledger(deletes).await?;
        let (splits, begun) = (pipeline.split_transactions, checkpoint.rows.txns().collect::<TxnSet>());
        let applied = |txn: &TxnId| checkpoint.progress.position.contains(txn) || checkpoint.beyond.contains(txn);
        let committed = |_, note: &Note| {
            note.txn.as_ref().is_some_and(applied) || may_hold(note, note.txn.is_some_and(|txn| begun.contains(&txn)))
        };
        ledger.settle(u64::MAX, committed).await?;
        // This also shows that the claim holds, as `take_over` needs.
        ledger.resume_tasks().await?;
        let books = Mutex::new(Books { has_tasks: ledger.has_tasks().await?, ledger, noted: 0, settled: 0 });
        let (brought, committed) = Default::default();
        let files = Self { copier, deletes, splits, books, brought, committed, _cancel };
        files.with_copier(Copier::take_over).await.map(|()| Some(files))
    }

    async fn with_copier<T: Send + 'static>(&self, work: impl FnOnce(&Copier) -> T + Send + 'static) -> T {
        let copier = Arc::clone(&self.copier);
        blocking(move || work(&copier)).await
    }

    /// Returns once the rows of these mentions, which are in source order, may be loaded.
    pub async fn bring(&self, mentions: &[Mention]) -> Result<()> {
        let named: BTreeMap<_, _> = mentions.iter().filter(|it| it.named).map(|it| (&it.path, it)).collect();
        let paths: Vec<_> = named.keys().copied().cloned().collect();
        let mut books = self.books.lock().await;
        let outcomes = self.with_copier(move |copier| copier.copy(&paths)).await;
        let mut missing = BTreeSet::new();
        for (mention, outcome) in named.values().zip(outcomes.map_err(|error| error.about("cannot copy files"))?) {
            if outcome.map_err(|error| mention.blame(error))? == Outcome::Missing {
                missing.insert(&mention.path);
            }
        }
        failpoint("after-files");
        let events = mentions.iter().map(|mention| match mention.named {
            true if missing.contains(&mention.path) => (mention, Event::Missing),
            true => (mention, Event::Present),
            false => (mention, Event::Released),
        });
        let notes = books.worth_noting(events.collect(), self.deletes).await?;
        if !notes.is_empty() {
            books.noted += 1;
            books.has_tasks |= !missing.is_empty();
            let batch = books.noted;
            books.ledger.note(batch, &notes).await?;
            self.brought.store(batch, Ordering::Relaxed);
        }
        if !missing.is_empty() {
            warn!("files missing at the source: {}; they are pending, and `lontra status` lists them", missing.len());
        }
        Ok(())
    }

    pub fn receipt(&self) -> Receipt {
        Receipt { batch: self.brought.load(Ordering::Relaxed), committed: self.committed.clone() }
    }

    /// Ends a session that will pause. Once skipped, the refused transaction would look like one that has committed.
    pub async fn close_at_fault(self) -> Result<()> {
        let books = self.books.into_inner();
        let books = Mutex::new(Books { ledger: books.ledger.reopen().await?, ..books });
        Self { books, ..self }.withdraw().await
    }

    /// All that has not been confirmed is rolled back.
    pub async fn withdraw(&self) -> Result<()> {
        let mut books = self.books.lock().await;
        let (noted, committed) = (books.noted, *self.committed.borrow());
        books.settle(noted, |batch, note| batch <= committed || may_hold(note, self.splits)).await
    }
}

/// Where it cannot be known whether a row has committed, it counts as naming its files: that loses none.
fn may_hold(note: &Note, is_split: bool) -> bool {
    note.event != Event::Released && (is_split || note.txn.is_none())
}

impl Books {
    /// Without `delete`, only pending files are of interest. So the usual batch writes nothing here.
    async fn worth_noting(&mut self, mut events: Vec<(&Mention, Event)>, deletes: bool) -> Result<Vec<Note>> {
        if !deletes {
            let with = |wanted| events.iter().filter(move |(_, event)| *event == wanted).map(|(it, _)| &it.path);
            let mut pending = BTreeSet::new();
            if self.has_tasks {
                let paths: Vec<_> = with(Event::Present).chain(with(Event::Released)).collect();
                pending = self.ledger.with_tasks(&paths).await?;
                let arrived: Vec<_> = with(Event::Present).filter(|path| pending.contains(path)).collect();
                self.ledger.forget(&arrived).await?;
            }
            pending.extend(with(Event::Missing).cloned());
            // Unsettled notes may yet make any file pending.
            let unsettled = self.noted > self.settled;
            events.retain(|(it, event)| *event != Event::Present && (unsettled || pending.contains(&it.path)));
        }
        Ok(events.into_iter().map(|(mention, event)| mention.note(event)).collect())
    }

    async fn settle(&mut self, last: u64, committed: impl Fn(u64, &Note) -> bool) -> Result<()> {
        if last > self.settled {
            self.ledger.settle(last, committed).await?;
            (self.settled, self.has_tasks) = (last, self.ledger.has_tasks().await?);
        }
        Ok(())
    }
}
