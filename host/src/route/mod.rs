//! Takes each change through its table's plugins, and gives it the target's name.
//!
//! A batch comes back whole or not at all, so no row passes a plugin that failed. A table that no plugin
//! plans for crosses no boundary, and a pipeline with no plugins starts no sandbox.

mod chain;
mod columns;
mod definition;
mod recent;
mod slice;
mod step;
#[cfg(test)]
mod tests;
mod version;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::change::{Change, Table};
use crate::error::{Error, Result};
use crate::sandbox::{Plugin, Policy};
use chain::Chain;
pub use recent::Recent;
use step::{MAX_BATCH_OUTPUT, Work};
pub use version::Version;

/// Where one version of one source table goes.
#[derive(Debug)]
pub struct Route {
    /// The target's name. The source's columns keep their indexes, with the types that the plugins left
    /// them, and derived columns follow.
    pub table: Arc<Table>,
    /// For each column of `table`, whether a plugin writes it.
    pub computed: Vec<bool>,
    /// A filter may drop its rows.
    pub filtered: bool,
    pub allow_triggers: bool,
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
    /// For each entry.
    plugins: Vec<Vec<Plugin>>,
    /// A chain's index is the id under which plugins keep its plan, so reusing it frees theirs too.
    chains: Vec<Chain>,
    by_address: HashMap<usize, usize>,
    /// Chains whose version of the table nobody holds any more.
    reusable: Vec<usize>,
    next_sweep: usize,
}

impl Router {
    /// Sets up every plugin.
    pub fn new(version: Version) -> Result<Self> {
        Self::with_policy(version, Policy::from_environment())
    }

    fn with_policy(version: Version, policy: Policy) -> Result<Self> {
        Ok(Self {
            plugins: version.start(policy)?,
            version,
            recent: Recent::default(),
            output_limit: MAX_BATCH_OUTPUT,
            chains: Vec::new(),
            by_address: HashMap::default(),
            reusable: Vec::new(),
            next_sweep: 0,
        })
    }

    /// The same `Arc` gets the same route for as long as anybody holds it, and is forgotten after that.
    pub fn route_of(&mut self, source: &Arc<Table>) -> Result<Arc<Route>> {
        self.chain_of(source).map(|id| Arc::clone(&self.chains[id].route))
    }

    /// Keeps the order of the changes, and sets each one's `table` to that of its route.
    pub fn apply(&mut self, mut changes: Vec<Change>) -> Result<Vec<Change>, RouteFault> {
        let mut members = BTreeMap::<usize, Vec<usize>>::new();
        // Holds each table that has steps to run, so that its chain is not reused meanwhile.
        let mut held = Vec::new();
        let stride = Recent::stride(changes.len());
        for (index, change) in changes.iter_mut().enumerate() {
            let id = self.chain_of(&change.table).map_err(|error| RouteFault::at(change, error))?;
            let chain = &self.chains[id];
            if !self.plugins[chain.entry].is_empty() && index.is_multiple_of(stride) {
                self.recent.offer(change);
            }
            let source = std::mem::replace(&mut change.table, Arc::clone(&chain.route.table));
            if chain.has_steps() {
                let first_member = || {
                    held.push(source);
                    Vec::new()
                };
                members.entry(id).or_insert_with(first_member).push(index);
            }
        }
        if members.is_empty() {
            return Ok(changes);
        }
        let mut work =
            Work { dropped: vec![false; changes.len()], changes, output_bytes: 0, output_limit: self.output_limit };
        for (id, members) in members {
            let chain = &mut self.chains[id];
            chain.run(&mut self.plugins[chain.entry], &mut work, &members)?;
        }
        let mut dropped = work.dropped.into_iter();
        work.changes.retain(|_| dropped.next() == Some(false));
        Ok(work.changes)
    }

    pub fn version(&self) -> &Version {
        &self.version
    }

    #[inline]
    fn chain_of(&mut self, source: &Arc<Table>) -> Result<usize> {
        match self.by_address.get(&Arc::as_ptr(source).addr()) {
            Some(&id) => Ok(id),
            None => self.add_chain(source),
        }
    }

    fn add_chain(&mut self, source: &Arc<Table>) -> Result<usize> {
        let followed = self.version.tables.follow(&source.name).ok_or_else(|| {
            Error::data(format!("no entry of the config maps {}", source.name)).help("add it under `tables`")
        })?;
        self.sweep();
        let id = self.reusable.last().copied().unwrap_or(self.chains.len());
        let (entry, plugins) = (&self.version.tables.entries()[followed.entry], &mut self.plugins[followed.entry]);
        let chain = Chain::plan(id as u32, source, followed, entry, plugins)?;
        match self.reusable.pop() {
            Some(id) => self.chains[id] = chain,
            None => self.chains.push(chain),
        }
        self.by_address.insert(Arc::as_ptr(source).addr(), id);
        Ok(id)
    }

    /// Runs each time that the chains in use have doubled, so its cost per table is constant.
    fn sweep(&mut self) {
        if self.by_address.len() >= self.next_sweep {
            let unheld = self.by_address.extract_if(|_, id| self.chains[*id].source.strong_count() == 0);
            self.reusable.extend(unheld.map(|(_, id)| id));
            self.next_sweep = 2 * self.by_address.len() + 1;
        }
    }
}
