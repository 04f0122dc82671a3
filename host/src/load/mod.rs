//! Runs plans on a target: the lanes of a stage side by side, and stages and batches one after another.
//!
//! A batch starts only when the one before has committed, so everything before the batch in hand is applied,
//! and the low water can rise to there whenever it is saved.

mod ddl;

use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join_all};

pub use ddl::Barrier;

use crate::change::{Note, Position, Prepared, Progress};
use crate::error::{Class, Error, Result};
use crate::plan::Lane;
use crate::schema::Revision;
use crate::state::Checkpoint;
use crate::target::{Applied, Connection, Target, Work};

/// How soon records are folded into the checkpoint.
const SAVE_AFTER_ROWS: Duration = Duration::from_secs(1);
/// How soon the position follows changes to other tables, so that a purge cannot strand a quiet pipeline.
const SAVE_AFTER_PROGRESS: Duration = Duration::from_secs(5);

pub struct Loader<T: Target> {
    target: T,
    connections: Vec<T::Connection>,
    checkpoint: Checkpoint,
    saved_at: Instant,
    /// How long after the last save the next is due, if anything is unsaved.
    save_after: Option<Duration>,
    /// The first connection is inside a huge transaction.
    mid_transaction: bool,
}

/// A place where the tests crash the process.
pub fn failpoint(name: &str) {
    #[cfg(feature = "failpoints")]
    fail::eval(name, |_| std::process::abort());
    let _ = name;
}

fn gave_way() -> Error {
    Error::transient("a write waited too long for another transaction's locks on the target")
        .help("end the transaction that holds them")
}

impl<T: Target> Loader<T> {
    pub fn new(target: T, checkpoint: Checkpoint) -> Self {
        Self {
            target,
            connections: Vec::new(),
            checkpoint,
            saved_at: Instant::now(),
            save_after: None,
            mid_transaction: false,
        }
    }

    async fn connect(&mut self, count: usize) -> Result<()> {
        let opened = try_join_all((self.connections.len()..count).map(|lane| self.target.connect(lane))).await?;
        self.connections.extend(opened);
        Ok(())
    }

    /// Commits each lane, and returns the number of rows healed. After an error, some lanes may have committed.
    pub async fn load(&mut self, lanes: &[Lane]) -> Result<u64> {
        let mut healed = 0;
        for stage in lanes.chunk_by(|one, next| one.stage == next.stage) {
            healed += self.load_stage(stage).await?;
        }
        Ok(healed)
    }

    async fn load_stage(&mut self, lanes: &[Lane]) -> Result<u64> {
        self.connect(lanes.len()).await?;
        let run = async |connection: &mut T::Connection, lane: &Lane| {
            let applied = connection
                .apply(Work {
                    begin: Some(&lane.txns),
                    rows: &lane.rows,
                    writes: &lane.writes,
                    notes: &lane.notes,
                    commit: true,
                })
                .await;
            match &applied {
                Ok(Applied::Done { .. }) => failpoint("after-lane"),
                // Another lane may be waiting for its locks.
                Err(error) if error.class != Class::Transient => connection.roll_back().await?,
                _ => {}
            }
            applied
        };
        let outcomes =
            join_all(self.connections.iter_mut().zip(lanes).map(|(connection, lane)| run(connection, lane))).await;
        let mut total = 0;
        for (outcome, lane) in outcomes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().zip(lanes) {
            // Lanes share no row, but the server also locks the gaps beside unique values.
            let outcome = match outcome {
                Applied::Yielded => run(&mut self.connections[0], lane).await?,
                done => done,
            };
            let Applied::Done { healed } = outcome else { return Err(gave_way()) };
            total += healed;
            self.committed(lane);
        }
        Ok(total)
    }

    /// Adds a part of one huge transaction, which stays open until its last part.
    pub async fn load_fragment(&mut self, lane: &Lane, last: bool) -> Result<u64> {
        self.connect(1).await?;
        let begin = (!std::mem::replace(&mut self.mid_transaction, true)).then_some(&lane.txns);
        let Applied::Done { healed } = self.connections[0]
            .apply(Work { begin, rows: &lane.rows, writes: &lane.writes, notes: &lane.notes, commit: last })
            .await?
        else {
            return Err(gave_way());
        };
        if last {
            self.mid_transaction = false;
            self.committed(lane);
        }
        Ok(healed)
    }

    /// A save forgets the lane's record, so the checkpoint has to say the same.
    fn committed(&mut self, lane: &Lane) {
        self.checkpoint.beyond.extend(&lane.txns);
        self.checkpoint.rows.extend(&lane.rows);
        self.save_after = Some(SAVE_AFTER_ROWS);
    }

    /// Rolls back the huge transaction in hand, if there is one.
    pub async fn abandon(&mut self) -> Result<()> {
        if std::mem::take(&mut self.mid_transaction) { self.connections[0].roll_back().await } else { Ok(()) }
    }

    /// All that it contains has been loaded.
    pub fn position(&self) -> &Position {
        &self.checkpoint.progress.position
    }

    /// Everything that `progress` contains has been loaded.
    pub fn advance(&mut self, progress: Progress) {
        if progress != self.checkpoint.progress {
            self.checkpoint.advance(progress);
            self.save_after.get_or_insert(SAVE_AFTER_PROGRESS);
        }
    }

    /// Lists XA transactions from before the pipeline's start, so that the next stream reads them.
    pub async fn add_prepared(&mut self, mut earlier: Vec<Prepared>) -> Result<()> {
        let known = &mut self.checkpoint.progress.prepared;
        earlier.retain(|found| known.iter().all(|prepared| prepared.xid != found.xid));
        known.splice(..0, earlier);
        self.save(&[]).await
    }

    pub async fn save(&mut self, revisions: &[Revision]) -> Result<()> {
        self.save_with(revisions, &[]).await
    }

    pub async fn save_with(&mut self, revisions: &[Revision], notes: &[Note]) -> Result<()> {
        self.target.save(&self.checkpoint, revisions, notes).await?;
        (self.saved_at, self.save_after) = (Instant::now(), None);
        Ok(())
    }

    pub async fn save_if_due(&mut self) -> Result<()> {
        let due = !self.mid_transaction && self.save_after.is_some_and(|after| self.saved_at.elapsed() >= after);
        if due { self.save(&[]).await } else { Ok(()) }
    }

    /// Call it about once a second while there is nothing to load.
    pub async fn idle(&mut self) -> Result<()> {
        self.target.check_claim().await?;
        self.save_if_due().await
    }

    /// Leaves the checkpoint at the last whole batch. Not for after an error in [`Self::load`]: a save would
    /// forget the records of the lanes that did commit.
    pub async fn finish(&mut self) -> Result<()> {
        self.abandon().await?;
        if self.save_after.is_some() { self.save(&[]).await } else { Ok(()) }
    }
}
