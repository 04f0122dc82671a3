//! Takes each change through the plugins of each entry that its table follows, and gives it the target's name.
//!
//! A batch comes back whole or not at all, so no row passes a plugin that failed. A table that no plugin
//! plans for crosses no boundary, and a pipeline with no plugins starts no sandbox.

mod chain;
pub mod columns;
pub mod definition;
pub mod literal;
pub mod lookup;
mod other_tables;
mod recent;
mod secrecy;
mod shape;
mod step;
#[cfg(test)]
mod tests;
mod version;
mod work;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use foldhash::HashMap;

use crate::change::{Change, FileUse, Route, Table, Txn};
use crate::error::{Error, Result};
use crate::sandbox::Plugin;
use chain::{Brief, Chain};
use other_tables::OtherTables;
pub use recent::Recent;
use step::Batch;
pub use version::{Surroundings, Version};
use work::{MAX_BATCH_OUTPUT, Work};

/// What the plugins made of a batch.
#[derive(Debug)]
pub struct Routed {
    /// In the order of the changes that they came from. Each has the table of one of its source's routes.
    pub changes: Vec<Change>,
    /// In the same order.
    pub files: Vec<FileUse>,
}

#[derive(Debug)]
pub struct RouteFault {
    pub error: Error,
    /// [`Change::txn`] of the row at fault. Rows of earlier transactions may not all have been tried.
    pub txn: u32,
}

impl RouteFault {
    fn at(change: &Change, error: Error) -> Self {
        Self { error, txn: change.txn }
    }
}

/// Every method blocks. Call them off the async workers, on a thread with 2 MiB of stack or more.
pub struct Router {
    version: Version,
    /// Of the tables whose entry has plugins. It keeps none unless it is given a budget.
    pub recent: Recent,
    output_limit: usize,
    runs_processors: bool,
    /// For each entry.
    plugins: Vec<Vec<Plugin>>,
    other_tables: OtherTables,
    /// A fan's index is the id under which plugins keep its plans, so reusing it frees theirs too.
    fans: Vec<Fan>,
    by_address: HashMap<usize, usize>,
    /// Fans whose version of the table nobody holds any more.
    reusable: Vec<usize>,
    next_sweep: usize,
}

/// The chains of one version of a table: one for each entry that it follows, and so at least one.
struct Fan {
    /// Also keeps the address, by which the fan is found, from being used for another table.
    source: Weak<Table>,
    chains: Vec<Chain>,
    routes: Arc<[Route]>,
    has_plugins: bool,
    /// Its changes need more than a new name.
    has_work: bool,
}

/// One table's changes in a batch.
struct Members {
    /// Held so that its fan is not reused meanwhile.
    _source: Arc<Table>,
    indexes: Vec<usize>,
}

impl Router {
    /// Sets up every plugin.
    pub fn new(version: Version, surroundings: &Surroundings) -> Result<Self> {
        Ok(Self {
            plugins: version.start(surroundings)?,
            version,
            recent: Recent::default(),
            output_limit: MAX_BATCH_OUTPUT,
            runs_processors: true,
            other_tables: OtherTables::default(),
            fans: Vec::new(),
            by_address: HashMap::default(),
            reusable: Vec::new(),
            next_sweep: 0,
        })
    }

    /// Ends each chain at its first processor. What is left must give the same answer every time.
    #[must_use]
    pub fn without_processors(self) -> Self {
        Self { runs_processors: false, ..self }
    }

    /// One for each entry that the table follows, in order, and then those of its processors' other tables.
    ///
    /// The same `Arc` gets the same routes for as long as anybody holds it, and is forgotten after that.
    pub fn routes_of(&mut self, source: &Arc<Table>) -> Result<Arc<[Route]>> {
        self.fan_of(source).map(|id| Arc::clone(&self.fans[id].routes))
    }

    /// `txns` are what the changes' `txn` counts in. Only processors are told of them.
    pub fn apply(&mut self, mut changes: Vec<Change>, txns: &[Txn]) -> Result<Routed, RouteFault> {
        let mut members = BTreeMap::<usize, Members>::new();
        let stride = Recent::stride(changes.len());
        for (index, change) in changes.iter_mut().enumerate() {
            let id = self.fan_of(&change.table).map_err(|error| RouteFault::at(change, error))?;
            let fan = &self.fans[id];
            if fan.has_plugins && index.is_multiple_of(stride) {
                self.recent.offer(change);
            }
            let source = std::mem::replace(&mut change.table, Arc::clone(&fan.routes[0].table));
            if fan.has_work {
                members
                    .entry(id)
                    .or_insert_with(|| Members { _source: source, indexes: Vec::new() })
                    .indexes
                    .push(index);
            }
        }
        if members.is_empty() {
            return Ok(Routed { changes, files: Vec::new() });
        }
        let mut batch = Batch { work: Work::new(changes, self.output_limit), txns };
        for (id, Members { indexes, .. }) in members {
            let (first, rest) = self.fans[id].chains.split_at_mut(1);
            // Last first, since each copy goes straight after its original, which the first chain then rewrites.
            for chain in rest.iter_mut().rev() {
                let copy = |&index: &usize| {
                    let copy = Change { table: Arc::clone(&chain.route.table), ..batch.work.changes[index].clone() };
                    batch.work.insert_after(index, copy)
                };
                let copies: Vec<_> = indexes.iter().map(copy).collect();
                chain.run(&mut self.plugins[chain.route.entry], &mut batch, &copies)?;
            }
            first[0].run(&mut self.plugins[first[0].route.entry], &mut batch, &indexes)?;
        }
        Ok(batch.work.finish())
    }

    pub fn version(&self) -> &Version {
        &self.version
    }

    #[inline]
    fn fan_of(&mut self, source: &Arc<Table>) -> Result<usize> {
        match self.by_address.get(&Arc::as_ptr(source).addr()) {
            Some(&id) => Ok(id),
            None => self.add_fan(source),
        }
    }

    fn add_fan(&mut self, source: &Arc<Table>) -> Result<usize> {
        self.sweep();
        let (id, tables) = (self.reusable.last().copied().unwrap_or(self.fans.len()), &self.version.tables);
        let plan = |followed: &crate::config::Followed| {
            let brief = Brief { id: id as u32, source, followed, entry: &tables.entries()[followed.entry] };
            let chain = Chain::plan(brief, &mut self.plugins[followed.entry], &mut self.other_tables)?;
            Ok(if self.runs_processors { chain } else { chain.without_processors() })
        };
        let chains = tables.fan_out(&source.name).iter().map(plan).collect::<Result<Vec<_>>>()?;
        if chains.is_empty() {
            let cause = format!("no entry of the config maps {}", source.name);
            return Err(Error::data(cause).help("add it under `tables`"));
        }
        let others = chains.iter().flat_map(|chain| &chain.other_routes);
        let fan = Fan {
            source: Arc::downgrade(source),
            routes: chains.iter().map(|chain| &chain.route).chain(others).cloned().collect(),
            has_plugins: chains.iter().any(|chain| !self.plugins[chain.route.entry].is_empty()),
            has_work: chains.len() > 1 || chains[0].has_steps(),
            chains,
        };
        match self.reusable.pop() {
            Some(id) => self.fans[id] = fan,
            None => self.fans.push(fan),
        }
        self.by_address.insert(Arc::as_ptr(source).addr(), id);
        Ok(id)
    }

    /// Runs each time that the fans in use have doubled, so its cost per table is constant.
    fn sweep(&mut self) {
        if self.by_address.len() >= self.next_sweep {
            let unheld = self.by_address.extract_if(|_, id| self.fans[*id].source.strong_count() == 0);
            self.reusable.extend(unheld.map(|(_, id)| id));
            self.next_sweep = 2 * self.by_address.len() + 1;
        }
    }
}
