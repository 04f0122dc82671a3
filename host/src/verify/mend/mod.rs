//! Makes the target's rows right, in stream order.
//!
//! A row is written by a job of the copy, which reads it afresh and puts it into the stream where it is exact. A row
//! is removed while the pipeline is held still, and only if the binlog has not touched its key since it was found.

mod condition;
mod resync;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tracing::warn;

pub use condition::Condition;
pub use resync::Resynced;

use super::compare::{Comparison, Fact, Flux, Pair, Pile, Record, Scope, Sighting};
use super::{TableReport, Verdict, Verifier, Wanted};
use crate::change::{Note, Origin, TableName};
use crate::copy::{Job, Key, Rows};
use crate::error::{Error, Result};

/// A row that is removed or written can meet a change that the comparison had not seen.
const ATTEMPTS: usize = 2;
const KEYS_PER_JOB: usize = 500;
/// The daemon holds all its jobs in memory.
const KEYS_AT_ONCE: usize = 50_000;

impl Verifier {
    /// The reports are those from after the repair.
    pub async fn repair(&mut self, wanted: Wanted<'_>) -> Result<Vec<TableReport>> {
        self.prepare_to_mend().await?;
        let mut comparison = self.compare(Scope { wanted, condition: None }).await?;
        let mut reports = comparison.reports.clone();
        for _ in 0..ATTEMPTS {
            let mut jobs = Vec::new();
            for pair in comparison.refills.iter().map(|&index| &comparison.pairs[index]) {
                match refill(pair) {
                    Ok(job) => jobs.push(job),
                    Err(error) => drop(reports.get_mut(pair.name()).map(|report| report.reason = Some(error))),
                }
            }
            if jobs.is_empty() && comparison.removals.count() + comparison.rewrites.count() == 0 {
                break;
            }
            self.remove(&mut comparison, true).await?;
            self.rewrite(&comparison.pairs, &mut comparison.rewrites).await?;
            self.submit(jobs).await?;

            let is_mended = |report: &&TableReport| report.verdict == Verdict::Different && report.reason.is_none();
            let mended: BTreeSet<_> = reports.values().filter(is_mended).map(|it| it.target.clone()).collect();
            comparison = self.compare(Scope { wanted: &|name| mended.contains(name), condition: None }).await?;
            for (name, mut report) in comparison.reports.clone().into_iter().filter(|(name, _)| mended.contains(name)) {
                report.repaired = reports[&name].repaired.or(Some(reports[&name].found));
                reports.insert(name, report);
            }
        }
        for report in reports.values_mut().filter(|report| report.found.duplicate > 0) {
            report.reason.get_or_insert_with(held_twice);
        }
        Ok(reports.into_values().collect())
    }

    async fn prepare_to_mend(&mut self) -> Result<()> {
        if self.state().await?.stored.checkpoint.cutover.is_some() {
            return Err(Error::setup("it is cut over, so the target may hold writes that the source lacks")
                .help(format!("if the source is still the truth, run `lontra resume {}` first", self.config.name)));
        }
        self.may_run = true;
        // What it pauses at may be the very drift that is to be mended.
        if !self.store.is_leased().await?
            && let Err(error) = self.stand_in().await
        {
            warn!("{error}");
        }
        self.check_plugins().await
    }

    /// Returns how many extra rows it has removed. With `makes_way`, rows that may hold another's unique value go too.
    async fn remove(&mut self, comparison: &mut Comparison, makes_way: bool) -> Result<u64> {
        let Comparison { pairs, reports, since, removals, .. } = comparison;
        let found =
            |pair: &Pair| reports.get(pair.name()).filter(|it| it.verdict == Verdict::Different).map(|it| it.found);
        let watched: BTreeSet<usize> = (0..pairs.len()).filter(|&index| found(&pairs[index]).is_some()).collect();
        let (mut pile, mut removed, room) = (std::mem::take(removals), 0, self.suspects_size());
        if pile.count() == 0 {
            return Ok(0);
        }
        let stored = self.state().await?.stored;
        let mut source = self.source(&stored).await?;
        let mut flux = Flux::open(&self.config, &mut source, since.clone()).await?;
        // Twice, so that the pipeline is held only for the last of it.
        flux.trace(&mut source, &self.plugins, pairs, &watched, &mut pile).await?;
        let mut amendment = self.store.begin_amendment().await?;
        flux.trace(&mut source, &self.plugins, pairs, &watched, &mut pile).await?;

        let mut parts = pile.sift(room);
        while let Some(part) = parts.next_part()? {
            let mut conditions = BTreeMap::<&TableName, Vec<String>>::new();
            for (subject, entry) in part.into_iter().filter(|(_, entry)| entry.changes == 0) {
                let (pair, is_extra) = (&pairs[subject.pair], entry.source.is_none());
                let is_needed = is_extra || makes_way && found(pair).is_some_and(|it| it.missing + it.different > 1);
                let locator = entry.target.and_then(|row| row.locator);
                if let Some(key) = locator.filter(|_| is_needed && flux.gap(subject.pair, pair).is_none()) {
                    conditions.entry(pair.name()).or_default().push(key.exact_condition(&pair.target.key)?);
                    removed += u64::from(is_extra);
                }
            }
            for (table, conditions) in conditions {
                amendment.delete(table, &conditions).await?;
            }
        }
        amendment.commit(&[]).await.map(|()| removed)
    }

    /// Has the source rows on the pile sent again.
    async fn rewrite(&mut self, pairs: &[Pair], rows: &mut Pile) -> Result<()> {
        let mut records = rows.records()?.peekable();
        while records.peek().is_some() {
            let mut keys = BTreeMap::<(usize, usize), Vec<Key>>::new();
            for record in records.by_ref().take(KEYS_AT_ONCE) {
                if let Record { subject, fact: Fact::Source(Sighting { feed, locator, .. }) } = record? {
                    keys.entry((subject.pair, feed)).or_default().extend(locator);
                }
            }
            let mut jobs = Vec::new();
            for ((pair, feed), keys) in keys {
                let layout = &pairs[pair].feeds[feed].layout;
                let job = Job {
                    key: layout.key.clone(),
                    ..Job::new(layout.table.name.clone(), Origin::Repair, keys.len() as u64)
                };
                let part =
                    |keys: &[Key]| job.with_rows(Rows::Keys(HashSet::from_iter(keys.to_vec())), keys.len() as u64);
                jobs.extend(keys.chunks(KEYS_PER_JOB).map(part));
            }
            self.submit(jobs).await?;
        }
        Ok(())
    }

    /// Returns once the jobs are done. If they cannot be, they are taken back, lest they block the stream.
    async fn submit(&mut self, jobs: Vec<Job>) -> Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let notes: Vec<Note> = jobs.iter().map(|job| self.notebook.job(job)).collect();
        let tables: BTreeSet<TableName> = jobs.into_iter().map(|job| job.table).collect();
        self.store.begin_amendment().await?.commit(&notes).await?;
        let outcome = self.drive(|state| state.backlog.jobs.iter().all(|job| !tables.contains(&job.table))).await;
        if outcome.is_err() {
            let amendment = self.store.begin_amendment().await?;
            let jobs = self.notebook.read(&amendment.stored.notes)?.jobs;
            let ours = jobs.iter().filter(|job| !job.is_copy() && tables.contains(&job.table));
            amendment.commit(&Vec::from_iter(ours.map(|job| Note::removing(job.id)))).await?;
        }
        outcome.map_err(|error| error.about("the rows were not all sent again"))
    }
}

/// A job that empties the table and copies it again, with all its shards and their other targets.
fn refill(pair: &Pair) -> Result<Job> {
    if let Some(shared) = pair.feeds.iter().flat_map(|feed| &feed.siblings).find(|binding| binding.shared) {
        let cause = format!("without a key it can only be copied again, and {} is shared", shared.table.name);
        return Err(Error::data(cause).help("give the table a primary key on both sides, or correct it by hand"));
    }
    Ok(Job { stale: true, ..Job::new(pair.feeds[0].route.source.clone(), Origin::Copy, 0) })
}

fn held_twice() -> Error {
    Error::data("several rows of the source have the same key on the target, so none of them is written")
        .help("remove all but one on the source, or give the target a key that tells them apart")
}
