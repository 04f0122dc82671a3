//! What a pipeline keeps on its target, and how that is recovered. No I/O.
//!
//! The checkpoint is a low-water position. Each lane appends a record of its transactions in its own commit,
//! and each save folds the records in. A new owner streams from the low water and passes over what is recorded.

pub mod files;
mod status;
#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use status::{PluginStatus, PluginVersion, State, Status};

use crate::change::{Obstacle, Position, Progress, RowSet, TxnId, TxnSet};
use crate::error::{Error, Result};
use crate::schema::Revision;

/// The version of all that is stored.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub progress: Progress,
    /// Transactions past the low water that are applied or skipped.
    pub beyond: TxnSet,
    /// The applied rows of other transactions past it, which were split over lanes.
    #[serde(default)]
    pub rows: RowSet,
    pub ddl: Option<DdlProgress>,
    /// Nothing is applied until the operator takes it away.
    #[serde(default)]
    pub cutover: Option<Cutover>,
    /// The stale tables that have been sent again since the last claim, which takes them.
    #[serde(default)]
    pub refreshed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutover {
    /// The `start` for a pipeline from the target, as TOML.
    pub way_back: Option<String>,
}

/// How far the DDL of a transaction past the low water has come. DDL cannot commit together with a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DdlProgress {
    pub txn: TxnId,
    /// The earlier statements are done, and the stored definitions include them.
    pub statement: u32,
    /// The earlier steps of that statement are done.
    pub step: u32,
    /// The step is about to run, and the target has this fingerprint. Any other means that it has run.
    pub before: Option<String>,
    /// The operator has passed over the statement.
    pub skipped: bool,
}

/// A checkpoint with the definitions that hold at it.
#[derive(Clone, Default)]
pub struct Stored {
    pub checkpoint: Checkpoint,
    pub definitions: Vec<Revision>,
    /// Tables without transactions that may hold part of a batch that is not recorded.
    pub unsure: Vec<String>,
    /// What the copy has left to do.
    pub notes: Vec<Vec<u8>>,
    /// What a claim has taken from [`Checkpoint::refreshed`].
    pub refreshed: Vec<String>,
}

impl DdlProgress {
    pub fn at(txn: TxnId, statement: u32) -> Self {
        Self { txn, statement, step: 0, before: None, skipped: false }
    }
}

impl Checkpoint {
    pub fn starting_at(position: Position) -> Self {
        Self { progress: Progress { position, ..Progress::default() }, ..Self::default() }
    }

    /// Raises the low water. Everything that `progress` contains must be applied.
    pub fn advance(&mut self, progress: Progress) {
        if !self.beyond.is_empty() {
            self.beyond = progress.position.outside(&self.beyond);
        }
        self.rows.forget_inside(&progress.position);
        self.ddl.take_if(|ddl| progress.position.contains(&ddl.txn));
        self.progress = progress;
    }

    /// Folds in what [`encode_record`] gave.
    pub fn add_record(&mut self, mut record: &[u8]) -> Result<()> {
        self.beyond.extend(&rmp_serde::from_read(&mut record).map_err(damaged)?);
        if !record.is_empty() {
            self.rows.extend(&decode(record)?);
        }
        Ok(())
    }

    /// The transactions past the low water of which anything is applied or skipped.
    pub fn begun(&self) -> TxnSet {
        let mut txns = self.beyond.clone();
        self.rows.txns().for_each(|txn| txns.insert(txn));
        txns
    }

    pub fn skip(&mut self, obstacle: &Obstacle) {
        match obstacle.statement {
            // The rows of a CREATE … SELECT still follow.
            Some(statement) => {
                self.ddl = Some(DdlProgress { skipped: true, ..DdlProgress::at(obstacle.txn.id, statement) })
            }
            None => self.beyond.insert(obstacle.txn.id),
        }
    }
}

/// Fields keep their names, so that a later version can add some.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("state is plain data, and memory takes any write")
}

/// A lane's record: its whole transactions, and then the rows of split ones, if it has any.
pub fn encode_record(txns: &TxnSet, rows: &RowSet) -> Vec<u8> {
    if rows.is_empty() { encode(txns) } else { [encode(txns), encode(rows)].concat() }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(damaged)
}

fn damaged(error: rmp_serde::decode::Error) -> Error {
    Error::setup(format!("the pipeline's state in the database `lontra` is damaged: {error}")).help(
        "restore the target from a backup, or run `lontra reset PIPELINE --to now` and then `lontra verify --repair`",
    )
}
