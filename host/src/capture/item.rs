//! Where the stream starts, and what it gives.

use crate::change::{Batch, Fault, Note, Progress, Txn, TxnId, TxnSet};
use crate::schema::{History, Outcome, Parsed};

pub enum Item {
    /// Whole transactions. With none, it is bare progress.
    Batch(Batch),
    /// Part of one huge transaction. The last part, and only that, has progress.
    Fragment(Batch),
    /// The source rolled back the transaction whose fragments came before.
    Abandon,
    Definition(Box<Definition>),
    /// An XA transaction commits that was prepared before the pipeline's start. The stream ends.
    Unprepared {
        commit: Txn,
        xid: String,
    },
    /// The stream ends.
    Fault(Fault),
}

/// One DDL statement that bears on a mapped table or database.
pub struct Definition {
    pub txn: Txn,
    /// Its number among the transaction's DDL statements.
    pub statement: u32,
    /// For the operator.
    pub text: String,
    pub parsed: Parsed,
    pub outcome: Outcome,
    /// What it does to a copy, to be stored together with it.
    pub notes: Vec<Note>,
    /// The operator skipped its transaction.
    pub skipped: bool,
}

/// What the target already has.
#[derive(Clone)]
pub struct Resume {
    pub progress: Progress,
    /// Transactions past `progress` that are applied or skipped.
    pub beyond: TxnSet,
    /// A transaction past `progress`, and how many of its DDL statements `history` already includes.
    pub defined: Option<(TxnId, u32)>,
    pub history: History,
}

impl Resume {
    pub(super) fn is_defined(&self, txn: TxnId, statement: u32) -> bool {
        self.defined.is_some_and(|(id, count)| id == txn && statement < count)
    }
}
