//! Sends a table's rows again whether or not they differ, and removes those that the source no longer gives.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Condition, held_twice, refill};
use crate::change::{Origin, Row, TableName};
use crate::copy::{Job, Range};
use crate::error::{Class, Error, Result, printable};
use crate::pipeline::resume_from;
use crate::state::PluginVersion;
use crate::verify::compare::{Fact, Pair, Pile, Record, Scope, Side, Sighting, Subject};
use crate::verify::report::dotted;
use crate::verify::{Verdict, Verifier, Wanted};

#[derive(Default, Serialize)]
pub struct Resynced {
    /// On the source, as `database.table`.
    pub tables: Vec<String>,
    /// How many rows met the condition, if there is one.
    pub selected: Option<u64>,
    pub removed: u64,
    /// Why extra rows may be left.
    pub notes: Vec<String>,
}

impl Verifier {
    /// `wanted` picks source tables. `None` if the pipeline has none of them.
    pub async fn resync(&mut self, wanted: Wanted<'_>, condition: Option<&Condition>) -> Result<Option<Resynced>> {
        let tables = self.config.tables.clone();
        let wanted = |name: &TableName| wanted(name) && tables.follow(name).is_some();
        let stored = self.state().await?.stored;
        let known: Vec<_> = resume_from(&stored).history.tables().filter(|it| wanted(&it.name)).cloned().collect();
        if known.is_empty() {
            return Ok(None);
        }
        let mut side = Side::new("source", &self.source(&stored).await?.endpoint, self.page_size());
        for (table, condition) in known.iter().zip(condition.iter().cycle()) {
            side.try_condition(&table.name, condition.text()).await.map_err(blame_condition)?;
        }
        self.prepare_to_mend().await?;
        let plugins_before = self.versions().await?;

        let mut resynced = Resynced::default();
        let mut comparison = self.compare(Scope { wanted: &wanted, condition }).await?;
        // A table of the target may have the name of a wanted source table, and other sources.
        comparison.reports.retain(|_, report| report.sources.iter().any(wanted));
        for report in comparison.reports.values() {
            match (report.verdict, &report.reason) {
                (Verdict::Unjudged, Some(reason)) => return Err(reason.clone().about(&report.target)),
                _ if report.found.duplicate > 0 => return Err(held_twice().about(&report.target)),
                (_, reason) => resynced.notes.extend(
                    reason.iter().map(|why| format!("nothing is removed from {}: {}", report.target, why.cause)),
                ),
            }
        }
        let mut feeds = BTreeMap::new();
        for (index, pair) in comparison.pairs.iter().enumerate() {
            let numbered = pair.feeds.iter().enumerate().filter(|(_, feed)| wanted(&feed.route.source));
            feeds.extend(numbered.map(|(nth, feed)| (feed.route.source.clone(), (index, nth))));
        }

        let (mut jobs, mut rows) = (Vec::new(), Pile::default());
        for (name, &(index, nth)) in &feeds {
            let pair = &comparison.pairs[index];
            let is_keyed = pair.feeds[nth].takes_single_rows();
            match condition {
                Some(_) if !is_keyed => {
                    return Err(Error::usage(format!("{name} has no key on one side, so it can only be sent whole"))
                        .help("leave out `--where`"));
                }
                Some(condition) => self.select(&mut side, pair, [index, nth], condition, &mut rows).await?,
                None if is_keyed && !pair.target.key.is_empty() => {
                    jobs.push(Job::new(
                        name.clone(),
                        Origin::Repair,
                        comparison.reports.get(pair.name()).map_or(0, |it| it.rows),
                    ));
                }
                None => jobs.push(refill(pair)?),
            }
        }
        resynced.removed = self.remove(&mut comparison, condition.is_none()).await?;
        self.rewrite(&comparison.pairs, &mut rows).await?;
        self.submit(jobs).await?;

        (resynced.tables, resynced.selected) = (feeds.keys().map(dotted).collect(), condition.map(|_| rows.count()));
        if condition.is_none() {
            self.clear_stale(&resynced.tables, &plugins_before).await?;
        }
        Ok(Some(resynced))
    }

    /// Piles up the keys of the source's rows that meet the condition.
    async fn select(
        &mut self,
        side: &mut Side,
        pair: &Pair,
        [index, feed]: [usize; 2],
        condition: &Condition,
        pile: &mut Pile,
    ) -> Result<()> {
        let keys = std::sync::Arc::new(pair.feeds[feed].layout.only(&[]));
        let take = async |rows: Vec<Row>| {
            rows.iter().try_for_each(|row| {
                let fact = Fact::Source(Sighting { feed, digests: Vec::new(), locator: keys.locator(row) });
                pile.push(&Record { subject: Subject { pair: index, key: Default::default() }, fact })
            })
        };
        side.read(&keys, &Range::default(), Some(condition.text()), &mut self.throttle, take)
            .await
            .map_err(blame_condition)
    }

    /// What runs, less what it counts.
    async fn versions(&mut self) -> Result<Vec<PluginVersion>> {
        let running = self.store.status().await?.plugins.running;
        let identity =
            |PluginVersion { hash, config_hash, .. }| PluginVersion { hash, config_hash, ..PluginVersion::default() };
        Ok(running.into_iter().map(identity).collect())
    }

    /// Not if the plugins have changed meanwhile, since some rows are then the earlier version's again.
    async fn clear_stale(&mut self, tables: &[String], before: &[PluginVersion]) -> Result<()> {
        let names: Vec<String> = tables.iter().map(|name| printable(name)).collect();
        let stale = self.store.status().await?.plugins.stale_tables;
        if self.versions().await? != before || !names.iter().any(|name| stale.contains(name)) {
            return Ok(());
        }
        let mut amendment = self.store.begin_amendment().await?;
        amendment.plugins.stale_tables.retain(|name| !names.contains(name));
        amendment.stored.checkpoint.refreshed.extend(names);
        amendment.commit(&[]).await
    }
}

fn blame_condition(error: Error) -> Error {
    if error.class == Class::Data {
        Error::usage(error.cause).about("--where").help("correct the condition")
    } else {
        error
    }
}
