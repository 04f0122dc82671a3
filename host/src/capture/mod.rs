//! Reads a source's binlog as an ordered stream of transactions and DDL.

mod assemble;
mod cursor;
mod dump;
pub mod event;
mod held;
mod link;
mod locate;
mod scan;
mod source;
mod tables;

use std::sync::Arc;

use tokio::sync::mpsc;

pub use assemble::Assembler;
pub use cursor::Reading;
use dump::{AtEnd, Dump};
pub use scan::Scan;
pub use source::{Applied, Source};

use crate::change::{Batch, Fault, Position, Progress, Txn, TxnId, TxnSet};
use crate::error::{Error, Result};
use crate::schema::{History, Mapping, Outcome};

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
    pub outcome: Outcome,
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
    fn is_defined(&self, txn: TxnId, statement: u32) -> bool {
        self.defined.is_some_and(|(id, count)| id == txn && statement < count)
    }
}

pub struct Capture {
    dump: Dump,
    assembler: Assembler,
}

impl Capture {
    /// A transaction that weighs more than `page` bytes is sent in fragments, or waits on disk.
    pub async fn open(source: &Source, resume: Resume, mapping: Arc<dyn Mapping>, page: usize) -> Result<Self> {
        let dump = Dump::open(&source.endpoint, resume.progress.start(), AtEnd::Wait).await;
        let assembler = Assembler::new(source.reading.clone(), resume, mapping, page);
        let mut capture = Self { dump: dump.map_err(|error| source.blame(error))?, assembler };
        // The source's verdict on the position comes with the first file.
        while !capture.assembler.has_opened_file() {
            let event = capture.dump.next().await.map_err(|error| source.blame(error))?.ok_or_else(link::unexpected)?;
            capture.assembler.accept(&event).map_err(|fault| source.blame(fault.error))?;
        }
        Ok(capture)
    }

    /// Sends items until the receiver is gone, the stream fails, or `until` has been reached.
    pub async fn run(mut self, until: Option<Position>, items: mpsc::Sender<Item>) {
        loop {
            let drained = self.read_buffered();
            while let Some(item) = self.assembler.pop() {
                let ends = matches!(item, Item::Unprepared { .. } | Item::Fault(_));
                if items.send(item).await.is_err() || ends {
                    return;
                }
            }
            if until.as_ref().is_some_and(|head| self.assembler.has_sent(head)) {
                return;
            }
            if drained && let Err(error) = self.dump.fill().await {
                self.assembler.fail(error.about("source").into());
            }
        }
    }

    /// Reads until there is something to send. Returns whether it ran out of events instead.
    fn read_buffered(&mut self) -> bool {
        while !self.assembler.has_items() {
            let accepted = match self.dump.buffered() {
                Ok(Some(event)) => self.assembler.accept(&event),
                Ok(None) => {
                    self.assembler.flush();
                    return true;
                }
                Err(error) => Err(error.about(format_args!("source, after {}", self.assembler.place())).into()),
            };
            if let Err(fault) = accepted {
                self.assembler.fail(fault);
            }
        }
        false
    }
}

fn spill_error(error: impl std::fmt::Display) -> Error {
    Error::transient(format!("cannot keep a large transaction on disk: {error}"))
        .help(format!("free space in {}, or point TMPDIR at a larger disk", std::env::temp_dir().display()))
}
