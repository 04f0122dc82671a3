//! Reads both sides at once, and piles up the rows that do not match.
//!
//! Rows are matched by their bytes and never by their order, so no collation is emulated.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::checksum::Checksums;
use super::judge::differing;
use super::pile::Subject;
use super::{Fact, Pair, Pile, Record, Side};
use crate::change::{Change, Edit, Origin, Place, Row, Txn};
use crate::config::{self, Endpoint};
use crate::copy::{Range, Throttle};
use crate::error::Result;
use crate::pipeline::Plugins;
use crate::verify::TableReport;

/// The rows in one checksum. All of them are read if it differs.
const CHUNK_ROWS: usize = 20_000;
const CHUNK_BYTES: usize = 64 << 20;

pub struct Scanner<'a> {
    pub source: Side,
    pub target: Side,
    /// Finds where the next chunk ends while this one is summed.
    scout: Side,
    plugins: &'a Plugins,
    throttle: &'a mut Throttle,
    page: usize,
    pub suspects: Pile,
}

/// Holds a row for a while, since its match usually comes soon.
#[derive(Default)]
struct Sieve {
    waiting: HashMap<Subject, Record>,
    weight: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(
        source: &Endpoint,
        config: &config::Pipeline,
        plugins: &'a Plugins,
        throttle: &'a mut Throttle,
        page: usize,
    ) -> Self {
        let side = |role, endpoint| Side::new(role, endpoint, page);
        let (scout, source, target) = (side("source", source), side("source", source), side("target", &config.target));
        Self { source, target, scout, plugins, throttle, page, suspects: Pile::default() }
    }

    pub fn into_suspects(self) -> Pile {
        self.suspects
    }

    pub async fn scan(
        &mut self,
        pair: &Pair,
        index: usize,
        condition: Option<&str>,
        report: &mut TableReport,
    ) -> Result<()> {
        let layout = &pair.feeds[0].layout;
        // A table without a key is summed in one go, which no rate could slow.
        let can_divide = !layout.key.is_empty() || self.throttle.most_rows() == usize::MAX;
        let Some(checksums) = Checksums::of(pair, self.source.kind().await?).filter(|_| can_divide) else {
            report.rows = self.match_rows(pair, index, &Range::default(), condition).await?;
            return Ok(());
        };
        let rows = (CHUNK_BYTES / layout.row_size.max(1)).min(self.throttle.most_rows()).clamp(1, CHUNK_ROWS);
        let keys = Arc::new(layout.only(&[]));
        let mut next = Some(self.scout.range_after(&keys, None, rows).await?);
        while let Some(range) = next {
            tokio::time::sleep_until(self.throttle.due()).await;
            let scout = async {
                match range.up_to.clone() {
                    Some(end) => self.scout.range_after(&keys, Some(end), rows).await.map(Some),
                    None => Ok(None),
                }
            };
            let (began, ours, theirs);
            began = Instant::now();
            (ours, theirs, next) = tokio::try_join!(
                self.source.sum(layout, &checksums.source, &range),
                self.target.sum(&pair.target, &checksums.target, &range),
                scout
            )?;
            self.throttle.spend(began, ours.rows as usize);
            if ours == theirs {
                report.rows += ours.rows;
                report.checksummed += ours.rows;
            } else {
                report.rows += self.match_rows(pair, index, &range, condition).await?;
            }
        }
        Ok(())
    }

    /// Returns how many rows the source has for the target.
    async fn match_rows(&mut self, pair: &Pair, index: usize, range: &Range, condition: Option<&str>) -> Result<u64> {
        let Self { source, target, plugins, throttle, suspects, page, .. } = self;
        let ((to_ours, mut ours), (to_theirs, mut theirs)) = (mpsc::channel(1), mpsc::channel(1));
        let read_source = async move {
            for (nth, feed) in pair.feeds.iter().enumerate() {
                let take = async |rows| to_ours.send((nth, rows)).await.or(Ok(()));
                source.read(&feed.layout, range, None, throttle, take).await?;
            }
            Ok(())
        };
        let read_target = async move {
            let take = async |rows| to_theirs.send(rows).await.or(Ok(()));
            target.read(&pair.target, range, condition, &mut Throttle::new(None), take).await
        };
        let sort = async {
            // A match would hide a second row with the same key.
            let (mut sieve, room) = (Sieve::default(), if pair.may_collide() { 0 } else { 4 * *page });
            let (mut our_count, mut their_count, mut ours_go_on, mut theirs_go_on) = (0, 0, true, true);
            while ours_go_on || theirs_go_on {
                let records = if ours_go_on && (our_count <= their_count || !theirs_go_on) {
                    let page = ours.recv().await;
                    ours_go_on = page.is_some();
                    let (feed, rows) = page.unwrap_or_default();
                    let records = sight_source(pair, index, feed, rows, plugins).await?;
                    our_count += records.len() as u64;
                    records
                } else {
                    let page: Option<Vec<Row>> = theirs.recv().await;
                    theirs_go_on = page.is_some();
                    let rows = page.unwrap_or_default();
                    their_count += rows.len() as u64;
                    let sight = |row| pair.sight(index, None, row, pair.target.locator(row));
                    rows.iter().map(sight).collect::<Result<_>>()?
                };
                records.into_iter().try_for_each(|record| sieve.add(record, room, suspects))?;
            }
            sieve.empty(suspects).map(|()| our_count)
        };
        tokio::try_join!(read_source, read_target, sort).map(|(.., rows)| rows)
    }
}

async fn sight_source(pair: &Pair, index: usize, nth: usize, rows: Vec<Row>, plugins: &Plugins) -> Result<Vec<Record>> {
    let (feed, place) = (&pair.feeds[nth], Place::default());
    let mut locators: Vec<_> = rows.iter().map(|row| feed.layout.locator(row)).collect();
    // Each row is a transaction of its own, by whose number it is known again after the plugins.
    let txns = vec![Txn { id: place.txn_id(), place, time: 0 }; rows.len()];
    let insert = |(after, txn)| {
        let table = feed.layout.table.clone();
        Change { table, edit: Edit::Insert { after }, txn, origin: Origin::Repair, cascades: false }
    };
    let routed = feed.route(plugins, rows.into_iter().zip(0..).map(insert).collect(), txns.into()).await?;
    let sight = |change: &Change| {
        Some(pair.sight(index, Some(nth), change.edit.after()?, locators[change.txn as usize].take()))
    };
    routed.iter().filter_map(sight).collect()
}

impl Sieve {
    fn add(&mut self, record: Record, room: usize, suspects: &mut Pile) -> Result<()> {
        if room == 0 {
            return suspects.push(&record);
        }
        let Some(earlier) = self.waiting.remove(&record.subject) else {
            self.weight += record.weight();
            self.waiting.insert(record.subject.clone(), record);
            return if self.weight > room { self.empty(suspects) } else { Ok(()) };
        };
        self.weight -= earlier.weight();
        match (&earlier.fact, &record.fact) {
            (Fact::Source(ours), Fact::Target(theirs)) | (Fact::Target(theirs), Fact::Source(ours))
                if differing(&ours.digests, &theirs.digests).next().is_none() =>
            {
                Ok(())
            }
            _ => suspects.push(&earlier).and_then(|()| suspects.push(&record)),
        }
    }

    fn empty(&mut self, suspects: &mut Pile) -> Result<()> {
        self.weight = 0;
        self.waiting.drain().try_for_each(|(_, record)| suspects.push(&record))
    }
}
