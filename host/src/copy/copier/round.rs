//! One round: a chunk for each lane, all between the same two marks. The next is read while this one is written.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{Copier, Flow, Known, Part, RETRY_AFTER, insert};
use crate::change::{Batch, Change, Note, Slot, TableName};
use crate::copy::job::Extent;
use crate::copy::read::{Chunk, Layout, Reader, Size};
use crate::copy::window::{Fate, Replayed, Window, replay};
use crate::copy::{High, Job, Key, KeyColumn, Low, Range, Rows, key};
use crate::error::{Error, Result};

/// A round's share of the memory budget. One is read, one waits, one is planned and one is written.
pub(super) const ROUND_SHARE: usize = 16;
/// Larger transactions gain nothing, and the stream waits behind them.
pub(super) const MOST_ROWS: usize = 10_000;

impl Copier {
    pub(super) async fn round(&mut self) -> Flow {
        let jobs = self.pick();
        let Some(first) = jobs.first() else {
            self.throttle.rest(RETRY_AFTER);
            return Ok(());
        };
        let tables = if self.is_whole(first) {
            self.group(&first.table)
        } else {
            jobs.iter().map(|job| job.table.clone()).collect()
        };
        if tables.iter().any(|table| !self.known.contains_key(table)) {
            self.learn(&tables).await
        } else if self.is_whole(first) {
            self.copy_whole(&tables).await
        } else {
            self.copy_chunks(jobs).await
        }
    }

    /// The table, and those that it refers to and that refer to it, as far as they are not begun.
    fn group(&self, table: &TableName) -> Vec<TableName> {
        let is_fellow = |other: &&TableName| {
            *other != table
                && self.family.ancestors(other).contains(table)
                && self.jobs.extent(other) == Extent::Nothing
        };
        [table].into_iter().chain(self.family.ancestors(table).iter().filter(is_fellow)).cloned().collect()
    }

    fn is_whole(&self, job: &Job) -> bool {
        let is_keyless = self.known.get(&job.table).is_some_and(|known| known.layout.key.is_empty());
        job.key.is_empty()
            && (job.rows == Rows::Snapshot || is_keyless || (job.is_copy() && self.group(&job.table).len() > 1))
    }

    /// Either one job that is read whole, or some that are read in chunks.
    fn pick(&self) -> Vec<Job> {
        let is_ready = |job: &&Job| {
            let waits_for = |parent: &TableName| {
                self.jobs.extent(parent) != Extent::All && !self.family.ancestors(parent).contains(&job.table)
            };
            let follows_copy = !job.is_copy() && self.jobs.extent(&job.table) != Extent::All;
            !self.is_resting(&job.table) && !follows_copy && !self.family.ancestors(&job.table).iter().any(waits_for)
        };
        let (mut picked, mut room) = (Vec::new(), self.config.memory / ROUND_SHARE);
        for job in self.jobs.all().filter(is_ready) {
            if self.is_whole(job) && picked.is_empty() {
                return vec![job.clone()];
            }
            let row_weight = self.known.get(&job.table).map_or(0, |known| known.row_weight);
            if picked.len() == self.config.lanes().min(self.throttle.most_rows())
                || (row_weight > room && !picked.is_empty())
            {
                break;
            }
            room = room.saturating_sub(row_weight);
            picked.extend((!self.is_whole(job)).then(|| job.clone()));
        }
        picked
    }

    pub(super) async fn readers(&mut self, count: usize) -> Result<Vec<Reader>> {
        let opened = try_join_all((self.readers.len()..count).map(|_| Reader::open(&self.source.endpoint))).await;
        self.readers.extend(opened.map_err(|error| self.source.blame(error))?);
        Ok(self.readers.split_off(self.readers.len() - count))
    }

    async fn learn(&mut self, tables: &[TableName]) -> Flow {
        let mut unknown: Vec<_> = tables.iter().filter(|name| !self.known.contains_key(name)).collect();
        unknown.dedup();
        let tables: Vec<_> = unknown.into_iter().filter_map(|name| self.history.table(name)).cloned().collect();
        let mut readers = self.readers(tables.len().min(self.config.lanes())).await?;
        let layouts =
            join_all(readers.iter_mut().zip(&tables).map(|(reader, table)| Layout::read(&mut reader.session, table)))
                .await;
        self.readers.extend(readers);
        for (table, layout) in tables.iter().zip(layouts) {
            match layout {
                Ok(layout) => {
                    let row_weight = size_of::<Change>() + table.columns.len() * size_of::<Slot>() + layout.row_size;
                    self.check_key(&layout)?;
                    self.known.insert(table.name.clone(), Known { layout: Arc::new(layout), row_weight });
                }
                Err(error) => {
                    let window = Window::new(self.low().await?, [], 0);
                    let high = self.high().await?;
                    let window = self.advance(window, &high).await?;
                    return self.excuse(&window, &table.name, error);
                }
            }
        }
        Ok(())
    }

    /// A range means nothing along another key.
    fn check_key(&mut self, layout: &Layout) -> Flow {
        let name = &layout.table.name;
        let is_off_key = |job: &Job| !job.key.is_empty() && !KeyColumn::are_alike(&job.key, &layout.key);
        if self.jobs.copies(name).any(is_off_key) {
            return Err(self.restart(
                std::slice::from_ref(name),
                &Rows::Range(Range::default()),
                "its key has changed",
            ));
        }
        for job in self.jobs.take(name, is_off_key) {
            self.jobs.put(Job { rows: Rows::Range(Range::default()), key: Vec::new(), ..job });
        }
        Ok(())
    }

    /// A read may fail because of DDL that the stream had not met yet.
    pub(super) fn excuse(&self, window: &Window, table: &TableName, error: Error) -> Flow {
        if window.is_redefined(table) { Ok(()) } else { Err(self.unreadable(table, error).into()) }
    }

    pub(super) fn unreadable(&self, table: &TableName, error: Error) -> Error {
        self.source.blame(error.about(format_args!("cannot read {table}")))
    }

    pub(super) async fn low(&mut self) -> Result<Low> {
        Low::take(&mut self.source, &self.seen).await.map_err(|error| self.source.blame(error))
    }

    pub(super) async fn high(&mut self) -> Result<High> {
        High::take(&mut self.source).await.map_err(|error| self.source.blame(error))
    }

    async fn copy_chunks(&mut self, jobs: Vec<Job>) -> Flow {
        let (began, budget, lanes) = (Instant::now(), self.config.memory / ROUND_SHARE, self.config.lanes());
        let mut readers = self.readers(jobs.len()).await?;
        let low = self.low().await?;
        let begin = readers.iter_mut().zip(&jobs).map(|(reader, job)| reader.begin(std::slice::from_ref(&job.table)));
        let begun = join_all(begin).await;

        let (mut reads, mut layouts) = (Vec::new(), Vec::new());
        for ((mut reader, job), begun) in readers.into_iter().zip(jobs.clone()).zip(begun) {
            let Known { layout, row_weight } = &self.known[&job.table];
            let rows = (budget / lanes / row_weight).min(self.throttle.most_rows() / jobs.len()).clamp(1, MOST_ROWS);
            let (layout, size) =
                (layout.clone(), Size { rows, weight: 2 * (budget / lanes).max(*row_weight), shares: lanes });
            layouts.push(layout.clone());
            reads.push(AbortOnDropHandle::new(tokio::spawn(async move {
                begun?;
                let chunk = reader.chunk(&layout, &job, size).await?;
                Ok::<_, Error>((chunk, reader.end().await?))
            })));
        }
        let early_high =
            if layouts.iter().all(|layout| layout.transactional) { Some(self.high().await?) } else { None };
        let reads = join_all(reads).await;
        let high = match early_high {
            Some(high) => high,
            None => self.high().await?,
        };
        let window = self.advance(Window::new(low, jobs.iter().map(|job| job.table.clone()), budget), &high).await?;

        let mut batches = Vec::new();
        for ((job, layout), read) in jobs.iter().zip(layouts).zip(reads) {
            match read.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())) {
                Ok((chunk, reader)) => {
                    self.readers.extend(reader);
                    self.throttle.spend(began, chunk.rows.len());
                    batches.extend(self.settle(job, &layout, chunk, &window).await?);
                }
                Err(error) => self.excuse(&window, &job.table, error)?,
            }
        }
        let mut finished: Vec<_> = jobs.into_iter().map(|job| job.table).collect();
        finished.dedup();
        finished.retain(|table| self.jobs.of(table).is_empty() && !window.is_redefined(table));
        self.feed_rows(batches, Part::Whole, finished).await
    }

    /// Rows too large for a round's budget are written before any more are read.
    pub(super) async fn feed_rows(&mut self, batches: Vec<Batch>, part: Part, finished: Vec<TableName>) -> Flow {
        if batches.is_empty() {
            return Ok(());
        }
        finished.iter().for_each(|table| drop(self.known.remove(table)));
        let weight: usize = batches.iter().map(|batch| batch.weight).sum();
        let committed = self.feed(batches, part, finished).await?;
        if weight > 2 * self.config.memory / ROUND_SHARE {
            committed.await.map_err(|_| super::Stop::Ended)?;
        }
        Ok(())
    }

    /// The chunk as it is at the high mark, with what is left of its job. `None` if that cannot be known.
    async fn settle(&mut self, job: &Job, layout: &Layout, chunk: Chunk, window: &Window) -> Flow<Option<Batch>> {
        let name = &job.table;
        if let (Some(known), Some(weight)) = (self.known.get_mut(name), chunk.weight.checked_div(chunk.rows.len())) {
            known.row_weight = weight;
        }
        let replayed =
            window.edits(name).and_then(|edits| replay(chunk.rows, edits, &layout.table, &layout.key_columns));
        // The stream may have changed a list of keys meanwhile.
        let current = self.jobs.of(name).iter().find(|current| current.id == job.id).cloned();
        let (Some(Replayed { untouched: mut rows, mut touched }), Some(mut job)) = (replayed, current) else {
            self.unsettle(name);
            return Ok(None);
        };
        job.key = layout.key.clone();
        let covered: HashSet<Key> = match (&chunk.covered, &mut job.rows) {
            (Rows::Keys(read), Rows::Keys(listed)) => {
                let covered: HashSet<Key> = listed.extract_if(|key| read.contains(key)).collect();
                rows.retain(|row| layout.key_of(row).is_some_and(|key| covered.contains(&key)));
                covered
            }
            (Rows::Range(range), _) => {
                let keys = touched.keys().cloned().collect();
                let covered = key::within(&mut self.source.session, &layout.key, &[range], keys).await;
                covered.map_err(|error| self.source.blame(error))?
            }
            _ => HashSet::new(),
        };
        let mut holes = HashSet::new();
        for key in covered {
            match touched.remove(&key) {
                Some(Fate::Row(row)) => rows.push(row),
                Some(Fate::Unsure) => drop(holes.insert(key)),
                Some(Fate::Gone) | None => {}
            }
        }
        if rows.is_empty() && !holes.is_empty() {
            self.unsettle(name);
        } else {
            self.unsettled.remove(name);
        }
        (job.done, job.left) = (job.done + rows.len() as u64, job.left.saturating_sub(rows.len() as u64));
        let origin = job.origin;
        let notes = self.succeed(job, chunk.rest, holes);
        Ok(Some(self.batch(rows.into_iter().map(|row| insert(&layout.table, row, origin)), notes)))
    }

    /// Replaces the job by one for each of the ranges, and one for the holes.
    fn succeed(&mut self, job: Job, rest: Vec<Range>, mut holes: HashSet<Key>) -> Vec<Note> {
        if let Rows::Keys(listed) = &job.rows {
            holes.extend(listed.iter().cloned());
        }
        let left = job.left / rest.len().max(1) as u64;
        let mut heirs: Vec<Job> = rest.into_iter().map(|range| job.with_rows(Rows::Range(range), left)).collect();
        heirs.extend((!holes.is_empty()).then(|| job.with_rows(Rows::Keys(holes), 0)));
        // Its heirs go to the back, so that a table's jobs take turns.
        self.jobs.take(&job.table, |known| known.id == job.id);
        let Some(first) = heirs.first_mut() else { return vec![Note::removing(job.id)] };
        (first.id, first.done) = (job.id, job.done);
        let notes = heirs.iter().map(|heir| self.notebook.job(heir)).collect();
        heirs.into_iter().for_each(|heir| self.jobs.put(heir));
        notes
    }
}
