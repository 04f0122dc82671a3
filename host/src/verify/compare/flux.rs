//! The changes that a target may or may not have: the source's binlog from a checkpoint on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::pair::Feed;
use super::{Pair, Pile};
use crate::capture::{Capture, Item, Resume, Source};
use crate::change::{Batch, Change, Position, TableName, Txn};
use crate::config;
use crate::copy::{Family, High};
use crate::error::{Error, Result};
use crate::mysql::catalog;
use crate::pipeline::Plugins;
use crate::schema::Revision;

pub struct Flux {
    items: mpsc::Receiver<Item>,
    _capture: AbortOnDropHandle<()>,
    position: Position,
    family: Family,
    /// The source tables that DDL has named, and those that an unlogged cascade may have reached.
    pub redefined: BTreeSet<TableName>,
    pub cascaded: BTreeSet<TableName>,
    /// Why the binlog cannot be read on.
    pub fault: Option<Error>,
    /// The pairs with a change that could not be traced.
    untraced: BTreeMap<usize, Error>,
}

impl Flux {
    pub async fn open(config: &config::Pipeline, source: &mut Source, resume: Resume) -> Result<Self> {
        let (mut family, position) = (Family::default(), resume.progress.position.clone());
        let keys = catalog::foreign_keys(&mut source.session, |name| config.tables.database(name).is_some()).await;
        family.learn(keys.map_err(|error| source.blame(error))?);
        let capture = Capture::open(source, resume, config.tables.clone(), config.memory / 64).await?;
        let (sender, items) = mpsc::channel(1);
        Ok(Self {
            items,
            _capture: AbortOnDropHandle::new(tokio::spawn(capture.run(None, sender))),
            position,
            family,
            redefined: BTreeSet::new(),
            cascaded: BTreeSet::new(),
            fault: None,
            untraced: BTreeMap::new(),
        })
    }

    /// `None` once it has passed the mark, or has a fault.
    pub async fn next(&mut self, high: &High) -> Option<Batch> {
        while self.fault.is_none() && !high.is_reached(&self.position) {
            match self.items.recv().await {
                Some(Item::Batch(batch) | Item::Fragment(batch)) => {
                    batch.progress.iter().for_each(|progress| self.position.clone_from(&progress.position));
                    let reached = batch.changes.iter().flat_map(|change| self.family.reached_by(change));
                    self.cascaded.extend(reached.cloned());
                    return Some(batch);
                }
                Some(Item::Abandon) => {}
                Some(Item::Definition(definition)) => {
                    self.redefined.extend(definition.parsed.tables());
                    self.redefined.extend(definition.parsed.subject().map(|(name, _)| name.clone()));
                    for revision in definition.outcome.revisions {
                        if let Revision::Table(name, _) = revision {
                            self.redefined.insert(name);
                        }
                    }
                }
                Some(Item::Fault(fault)) => self.fault = Some(fault.error),
                Some(Item::Unprepared { .. }) | None => {
                    let cause = "an XA transaction commits that was prepared before the pipeline's start";
                    self.fault = Some(Error::data(cause).help("let `lontra run` catch up"));
                }
            }
        }
        None
    }

    /// Reads on to the binlog's present end, and piles up the changes to the `watched` pairs.
    pub async fn trace(
        &mut self,
        source: &mut Source,
        plugins: &Plugins,
        pairs: &[Pair],
        watched: &BTreeSet<usize>,
        pile: &mut Pile,
    ) -> Result<()> {
        let mut feeds = BTreeMap::<&TableName, Vec<(usize, &Feed)>>::new();
        for &index in watched {
            pairs[index].feeds.iter().for_each(|feed| feeds.entry(&feed.route.source).or_default().push((index, feed)));
        }
        let high = High::take(source).await.map_err(|error| source.blame(error))?;
        while let Some(batch) = self.next(&high).await {
            let (txns, mut by_table) = (Arc::<[Txn]>::from(batch.txns), BTreeMap::<_, Vec<Change>>::new());
            for change in batch.changes {
                if let Some((&name, _)) = feeds.get_key_value(&change.table.name) {
                    by_table.entry(name).or_default().push(change);
                }
            }
            for (name, changes) in by_table {
                for &(index, feed) in &feeds[name] {
                    let table = &feed.layout.table;
                    if changes[0].table != *table {
                        self.redefined.insert(name.clone());
                        continue;
                    }
                    let changes = changes.iter().map(|change| Change { table: table.clone(), ..change.clone() });
                    let routed = feed.route(plugins, changes.collect(), txns.clone()).await;
                    let trace = |change: &Change| pairs[index].trace(index, feed, &change.edit);
                    match routed.and_then(|routed| routed.iter().map(trace).collect::<Result<Vec<_>>>()) {
                        Ok(records) => records.iter().flatten().try_for_each(|record| pile.push(record))?,
                        Err(error) => drop(self.untraced.insert(index, error)),
                    }
                }
            }
        }
        Ok(())
    }

    /// Why some change to the pair may not be on the pile, cascades apart.
    pub fn gap(&self, index: usize, pair: &Pair) -> Option<Error> {
        let redefined = pair.feeds.iter().map(|feed| &feed.route.source).find(|name| self.redefined.contains(name));
        let redefined = redefined.map(|name| {
            Error::data(format!("DDL has changed {name} since the pipeline's position"))
                .help("let `lontra run` catch up")
        });
        redefined.or_else(|| self.untraced.get(&index).or(self.fault.as_ref()).cloned())
    }
}
