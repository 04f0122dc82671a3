//! Copies tables whole from one snapshot, where chunks will not do.
//!
//! Nothing can bring such rows up to the high mark, so the snapshot is taken again until no change to them lies
//! between its marks. It is then exact there, and the rows reach the target in one of two ways:
//! - In many commits, while the stream flows and its changes to the table wait on disk. After a crash the table is
//!   emptied and copied again.
//! - In one transaction, while the stream waits. That is for rows that could not be taken back, and for tables that
//!   cascades reach.

use std::sync::Arc;

use tokio::time::Instant;

use super::round::{MOST_ROWS, ROUND_SHARE};
use super::{Copier, Flow, Part, Stop, insert};
use crate::capture::Held;
use crate::change::{Batch, Change, Note, Origin, TableName};
use crate::copy::read::{Cursor, Layout, Page};
use crate::copy::window::Window;
use crate::copy::{Job, Low, Rows};
use crate::error::Result;

/// The changes to a table since its snapshot.
pub struct Spool {
    pub table: TableName,
    held: Held,
    page: usize,
}

impl Spool {
    pub fn keep(&mut self, change: Change) -> Result<()> {
        self.held.push(change);
        if self.held.weight() < self.page { Ok(()) } else { self.held.spill() }
    }
}

impl Copier {
    pub(super) async fn copy_whole(&mut self, tables: &[TableName]) -> Flow {
        let first = &tables[0];
        let Some(job) = self.jobs.copies(first).next().cloned() else {
            return Err(self.restart(tables, &Rows::Snapshot, "a table without a key can only be repaired whole"));
        };
        let layouts: Vec<Arc<Layout>> = tables.iter().map(|table| self.known[table].layout.clone()).collect();
        let mut reader = self.readers(1).await?.remove(0);
        let low = self.low().await?;
        let begun = reader.begin(tables).await;
        // Without transactions it is the read itself that is the snapshot.
        let marks_first = begun.is_err() || layouts[0].transactional;
        if marks_first && !self.settles(low.clone(), tables, begun).await? {
            self.readers.extend(reader.end().await?);
            return Ok(());
        }
        let spools = !self.irrevocable.contains(&job.id) && !self.family.cascades_with(first);
        for (nth, layout) in layouts.iter().enumerate() {
            let name = &layout.table.name;
            let mut cursor = match reader.read(layout, "").await {
                Ok(cursor) => cursor,
                Err(error) if marks_first => return Err(self.unreadable(name, error).into()),
                Err(error) => return self.settles(low, tables, Err(error)).await.map(drop),
            };
            let page = self.page(&mut cursor, name).await?;
            if !marks_first && nth == 0 && !self.settles(low.clone(), tables, Ok(())).await? {
                return Ok(());
            }
            if spools {
                let page = self.config.memory / ROUND_SHARE;
                self.spool = Some(Spool { table: name.clone(), held: Held::default(), page });
            }
            self.copy_pages(layout, &mut cursor, page).await?;
        }
        self.readers.extend(reader.end().await?);
        self.finish_whole(tables).await
    }

    /// Takes the high mark and goes there. Returns whether the snapshot is exact at it.
    async fn settles(&mut self, low: Low, tables: &[TableName], read: Result<()>) -> Flow<bool> {
        let high = self.high().await?;
        let window = self.advance(Window::new(low, tables.iter().cloned(), 0), &high).await?;
        if let Err(error) = read {
            let culprit = tables.iter().find(|table| window.is_redefined(table)).unwrap_or(&tables[0]);
            return self.excuse(&window, culprit, error).map(|()| false);
        }
        let is_exact = tables.iter().all(|table| window.edits(table).is_some());
        for table in tables {
            if is_exact {
                self.unsettled.remove(table);
            } else {
                self.unsettle(table);
            }
        }
        Ok(is_exact)
    }

    async fn page(&mut self, cursor: &mut Cursor<'_>, table: &TableName) -> Result<Page> {
        let (began, most) = (Instant::now(), self.throttle.most_rows().min(MOST_ROWS * self.config.lanes()));
        let page = cursor.page(most, self.config.memory / ROUND_SHARE).await;
        self.throttle.spend(began, page.as_ref().map_or(0, |page| page.rows.len()));
        page.map_err(|error| self.unreadable(table, error))
    }

    async fn copy_pages(&mut self, layout: &Layout, cursor: &mut Cursor<'_>, mut page: Page) -> Flow {
        let name = &layout.table.name;
        loop {
            let count = page.rows.len() as u64;
            let job = self.jobs.copies(name).next().cloned().ok_or(Stop::Reopen(Vec::new()))?;
            let job = Job { done: job.done + count, left: job.left.saturating_sub(count), ..job };
            let mut rows = page.rows.into_iter().map(|row| insert(&layout.table, row, Origin::Copy));
            let (mut batches, mut part) = (Vec::new(), Part::More);
            if self.spool.is_some() {
                // Every commit says so, since any of them may be the only one.
                let note = self.notebook.job(&Job { stale: true, ..job.clone() });
                let share = rows.len().div_ceil(self.config.lanes()).max(1000);
                while rows.len() > 0 {
                    batches.push(self.batch(rows.by_ref().take(share), vec![note.clone()]));
                }
                part = Part::Whole;
            } else {
                batches.push(self.batch(rows, Vec::new()));
            }
            self.jobs.put(job);
            self.feed_rows(batches, part, Vec::new()).await?;
            if page.is_last {
                return Ok(());
            }
            self.let_stream_flow().await?;
            page = self.page(cursor, name).await?;
        }
    }

    /// Waits until the next read is due, and meanwhile passes the stream on if its changes can be spooled.
    async fn let_stream_flow(&mut self) -> Flow {
        if self.spool.is_none() {
            tokio::time::sleep_until(self.throttle.due()).await;
            return Ok(());
        }
        let high = self.high().await?;
        self.advance(Window::new(Low(high.0.clone()), [], 0), &high).await?;
        while self.mid_transaction || Instant::now() < self.throttle.due() {
            let item = match self.put_back.take() {
                Some(item) => item,
                None => tokio::select! {
                    item = self.input.recv() => item.ok_or(Stop::Ended)?,
                    () = tokio::time::sleep_until(self.throttle.due()), if !self.mid_transaction => break,
                },
            };
            self.pass(item).await?;
        }
        Ok(())
    }

    async fn finish_whole(&mut self, tables: &[TableName]) -> Flow {
        let (mut last, mut part): (Vec<Change>, _) = (Vec::new(), Part::Last);
        if let Some(Spool { mut held, .. }) = self.spool.take() {
            while held.is_spilled() {
                let stale =
                    self.jobs.copies(&tables[0]).map(|job| self.notebook.job(&Job { stale: true, ..job.clone() }));
                let batch = self.batch(held.take_page()?, stale.collect());
                self.feed_rows(vec![batch], Part::Whole, Vec::new()).await?;
            }
            (last, part) = (held.take_page()?, Part::Whole);
        }
        let jobs = tables.iter().flat_map(|table| self.jobs.take(table, Job::is_copy));
        let notes = jobs.map(|job| Note::removing(job.id)).collect();
        let batch: Batch = self.batch(last, notes);
        self.feed_rows(vec![batch], part, tables.to_vec()).await
    }
}
