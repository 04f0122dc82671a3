//! Reads a source's binlog as an ordered stream of transactions and DDL.

mod assemble;
mod cursor;
mod dump;
pub mod event;
mod held;
mod item;
mod link;
mod locate;
mod scan;
mod source;
mod statement;
mod tables;
#[cfg(test)]
pub(crate) mod tests;

use std::sync::Arc;

use tokio::sync::mpsc;

pub use assemble::Assembler;
pub use cursor::Reading;
use dump::{AtEnd, Dump};
pub use held::Held;
pub use item::{Definition, Item, Resume};
pub use scan::Scan;
pub use source::{Applied, Source};

use crate::change::Position;
use crate::error::Result;
use crate::schema::Mapping;

/// A compressed transaction can give events for minutes without a wait, and the lease must be renewed meanwhile.
const EVENTS_PER_TURN: usize = 4096;

pub struct Capture {
    dump: Dump,
    pub assembler: Assembler,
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
            if !drained {
                tokio::task::yield_now().await;
            } else if let Err(error) = self.dump.fill().await {
                self.assembler.fail(error.about("source").into());
            }
        }
    }

    /// Reads until there is something to send, or for one turn. Returns whether it ran out of events instead.
    fn read_buffered(&mut self) -> bool {
        for _ in 0..EVENTS_PER_TURN {
            if self.assembler.has_items() {
                break;
            }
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
