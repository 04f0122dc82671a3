//! The bindings of the tables that a session has met.

use std::sync::Arc;

use foldhash::HashMap;

use super::address;
use super::bind::needs_a_default;
use crate::change::{Binding, Change, Column, Table};
use crate::error::Error;
use crate::merge::is_repeatable;

#[derive(Clone, Default)]
pub struct Bindings {
    sources: HashMap<usize, Source>,
    /// By the routed definition, which is kept so that its address is not reused.
    routes: HashMap<usize, (Arc<Table>, Arc<Binding>)>,
    /// Shards that are alike share one binding, and so can share statements.
    by_target: HashMap<u64, Vec<Arc<Binding>>>,
}

#[derive(Clone)]
struct Source {
    _table: Arc<Table>,
    routes: Vec<Arc<Binding>>,
    early_key: Option<Vec<usize>>,
}

impl Bindings {
    /// `routes` has a binding for each route of `source`.
    pub fn insert(&mut self, source: &Arc<Table>, routes: Vec<Binding>) {
        let agreed = |key: &Vec<usize>| routes.iter().all(|route| route.early_key.as_ref() == Some(key));
        let repays = routes.iter().any(|route| route.crosses_plugins);
        let early_key = routes.first().and_then(|route| route.early_key.clone()).filter(|key| repays && agreed(key));
        let routes = routes.into_iter().map(|binding| self.add_route(binding)).collect();
        self.sources.insert(address(source), Source { _table: source.clone(), routes, early_key });
    }

    fn add_route(&mut self, binding: Binding) -> Arc<Binding> {
        let (table, known) = (binding.table.clone(), self.by_target.entry(binding.target).or_default());
        let binding = known.iter().find(|known| ***known == binding).cloned().unwrap_or_else(|| {
            known.push(Arc::new(binding));
            known[known.len() - 1].clone()
        });
        self.routes.insert(address(&table), (table, binding.clone()));
        binding
    }

    pub fn contains(&self, source: &Arc<Table>) -> bool {
        self.sources.contains_key(&address(source))
    }

    /// One for each route of a source's table.
    pub fn of_source(&self, source: &Arc<Table>) -> &[Arc<Binding>] {
        self.sources.get(&address(source)).map_or(&[], |source| &source.routes)
    }

    /// That of a routed table, or of a source table's first route.
    pub fn get(&self, table: &Arc<Table>) -> Option<&Arc<Binding>> {
        self.routes.get(&address(table)).map(|(_, binding)| binding).or_else(|| self.of_source(table).first())
    }

    /// An error for each required column of a merged table that none of its shards has. All must be bound.
    pub fn never_filled(&self) -> Vec<Error> {
        let unfilled = |shards: &Vec<Arc<Binding>>| {
            let is_unfilled = |column: &&Column| shards.iter().all(|shard| shard.unfilled.contains(column));
            let first = shards.first()?;
            Some(needs_a_default(&first.table.name, first.unfilled.iter().find(is_unfilled)?, "the source"))
        };
        self.by_target.values().filter_map(unfilled).collect()
    }

    /// Whether a failure among a source's changes leaves nothing behind that trying again would write twice.
    pub fn are_repeatable(&self, changes: &[Change]) -> bool {
        changes.iter().all(|change| {
            self.of_source(&change.table)
                .iter()
                .all(|binding| is_repeatable(binding, binding.early_key.as_deref().unwrap_or_default(), &change.edit))
        })
    }

    /// The source's columns by which its changes are merged before the plugins, if they are.
    pub(super) fn early_key(&self, change: &Change) -> Option<&[usize]> {
        self.sources[&address(&change.table)].early_key.as_deref()
    }

    /// That of a routed change.
    pub(super) fn of(&self, change: &Change) -> &Arc<Binding> {
        &self.routes[&address(&change.table)].1
    }
}
