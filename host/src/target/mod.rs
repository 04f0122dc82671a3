//! Where changes are written. No SQL or driver type leaves this module.

pub mod mysql;

use crate::change::{Ddl, Note, RowSet, TxnSet, Write};
use crate::error::Result;
use crate::schema::Revision;
use crate::state::Checkpoint;

/// A target whose pipeline this daemon has claimed.
///
/// Once another daemon or a command has claimed it, or the state has been restored from a backup, nothing here
/// changes anything any more: each method fails with a transient error.
pub trait Target {
    type Connection: Connection;

    /// Opens the connection of one lane.
    fn connect(&self, lane: usize) -> impl Future<Output = Result<Self::Connection>>;

    /// Stores the checkpoint, the revisions and the notes and forgets the records, all or none. No lane may be open.
    fn save(
        &mut self,
        checkpoint: &Checkpoint,
        revisions: &[Revision],
        notes: &[Note],
    ) -> impl Future<Output = Result<()>>;

    /// Fails unless the claim still holds.
    fn check_claim(&mut self) -> impl Future<Output = Result<()>>;

    /// Differs before and after `ddl`, unless running that twice does no harm.
    fn fingerprint(&mut self, ddl: &Ddl) -> impl Future<Output = Result<String>>;

    fn define(&mut self, ddl: &Ddl) -> impl Future<Output = Result<()>>;
}

pub trait Connection {
    /// Makes the writes in order. After an error the connection is spent, and whether a commit took place
    /// shows only in the records.
    fn apply(&mut self, work: Work<'_>) -> impl Future<Output = Result<Applied>>;

    fn roll_back(&mut self) -> impl Future<Output = Result<()>>;
}

/// All or part of one target transaction.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// Begins the transaction with the record of these source transactions, on condition that the claim holds.
    pub begin: Option<&'a TxnSet>,
    /// The rows of split transactions, which that record lists too.
    pub rows: &'a RowSet,
    pub writes: &'a [Write],
    /// They are stored with the commit.
    pub notes: &'a [Note],
    pub commit: bool,
}

pub enum Applied {
    /// `healed` rows were missing or in the way, and now hold the source's values.
    Done { healed: u64 },
    /// It gave way to another transaction's locks, and the whole transaction is rolled back.
    Yielded,
}
