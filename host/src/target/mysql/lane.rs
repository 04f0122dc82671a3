//! One lane's transaction: its record, its writes, and what it writes aside to tables without transactions.

use std::collections::VecDeque;
use std::sync::Arc;

use super::claim::{FIRST_LANE_SLOT, Fence};
use super::script::Purpose;
use super::task::Task;
use super::writer::{Step, Writer};
use crate::change::{RowSet, TxnSet, Write};
use crate::error::{Error, Result};
use crate::merge::is_repeatable;
use crate::mysql::quote_text;
use crate::state;
use crate::target::{Applied, Connection, Work};

pub struct Lane {
    fence: Arc<Fence>,
    index: usize,
    records: u64,
    writer: Writer,
    /// With GTIDs, a server refuses tables without transactions inside a transaction. They are written here.
    aside: Option<Writer>,
}

fn steps(writes: &[Write], transactional: bool) -> impl Iterator<Item = Step<'_>> {
    let writes = writes.iter().filter(move |write| write.binding.transactional == transactional);
    writes.map(|write| Step::Rows(Task::new(write)))
}

impl Lane {
    pub(super) async fn open(fence: Arc<Fence>, index: usize) -> Result<Self> {
        let mut writer = Writer::open(&fence, FIRST_LANE_SLOT + 2 * index).await?;
        writer.session.run("SET autocommit = 0").await?;
        Ok(Self { fence, index, records: 0, writer, aside: None })
    }

    /// The checkpoint, the fence and the loop marker at once. Its shared lock holds a takeover off until the commit.
    fn record(&mut self, txns: &TxnSet, rows: &RowSet) -> Step<'static> {
        self.records += 1;
        let epoch = format!("(SELECT epoch FROM lontra.owner WHERE {} LOCK IN SHARE MODE)", self.fence.condition());
        let (name, sequence) = (&self.fence.name.literal, self.records << 8 | self.index as u64);
        let record = hex::encode(state::encode_record(txns, rows));
        Step::Plain(
            format!("INSERT INTO lontra.applied VALUES ({name}, {epoch}, {sequence}, X'{record}')"),
            Purpose::Record,
        )
    }

    /// A crash can leave these writes made but not recorded. Those that are not safe to repeat are first noted as
    /// unsure, and the lane's commit takes the note away.
    async fn write_aside(&mut self, writes: &[Write]) -> Result<Applied> {
        let mut unsure: Vec<_> = writes
            .iter()
            .filter(|write| !write.edits.iter().all(|edit| is_repeatable(&write.binding, &write.binding.key, edit)))
            .collect();
        unsure.dedup_by_key(|write| &write.binding.table.name);
        let note = |write: &Write| {
            let table = quote_text(&write.binding.table.name.to_string());
            Step::Plain(
                format!("REPLACE INTO lontra.unsure VALUES ({}, {}, {table})", self.fence.name.literal, self.index),
                Purpose::Control,
            )
        };
        let queue = unsure.into_iter().map(note).chain(steps(writes, false)).collect();
        let aside = match &mut self.aside {
            Some(aside) => aside,
            none => none.insert(Writer::open(&self.fence, FIRST_LANE_SLOT + 2 * self.index + 1).await?),
        };
        aside.run(queue).await
    }
}

impl Connection for Lane {
    async fn apply(&mut self, work: Work<'_>) -> Result<Applied> {
        let mut queue: VecDeque<_> =
            work.begin.map(|txns| self.record(txns, work.rows)).into_iter().chain(steps(work.writes, true)).collect();
        let mut healed = 0;
        if work.writes.iter().any(|write| !write.binding.transactional) {
            let Applied::Done { healed: before } = self.writer.run(std::mem::take(&mut queue)).await? else {
                return Ok(Applied::Yielded);
            };
            let Applied::Done { healed: aside } = self.write_aside(work.writes).await? else {
                return Err(Error::transient("a table without transactions stayed locked"));
            };
            healed = before + aside;
        }
        if work.commit {
            queue.extend(work.notes.iter().map(|note| Step::Plain(self.fence.name.store(note), Purpose::Control)));
            let notes = self
                .aside
                .as_ref()
                .map(|_| format!("{} AND lane = {}", self.fence.name.delete_from("unsure"), self.index));
            queue.extend(notes.into_iter().chain(["COMMIT".to_owned()]).map(|sql| Step::Plain(sql, Purpose::Control)));
        }
        Ok(match self.writer.run(queue).await? {
            Applied::Done { healed: last } => Applied::Done { healed: healed + last },
            Applied::Yielded => Applied::Yielded,
        })
    }

    async fn roll_back(&mut self) -> Result<()> {
        self.writer.session.run("ROLLBACK").await
    }
}
