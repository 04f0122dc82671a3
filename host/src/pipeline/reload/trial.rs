//! Tries a new version against the target's tables and on recent rows. Nothing is written.
//!
//! It works on instances and connections of its own, so rows flow meanwhile. A version is refused only for what
//! a copy of the running one gets right: a broken table or a skipped row must not block every reload.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::fit;
use super::plugins::{Offer, Plugins, blocking};
use crate::change::{Change, Table, TableName};
use crate::config;
use crate::error::{Error, Result};
use crate::pipeline::binder::Binder;
use crate::pipeline::resume_from;
use crate::plan::Bindings;
use crate::route::{Recent, Route, Router, Version};
use crate::target::mysql::{Inspector, Store};

/// `None` if the two versions are the same.
pub async fn run(config: &config::Pipeline, live: &Plugins, running: Version, next: Version) -> Result<Option<Offer>> {
    let differences = running.differences(&next);
    if !differences.contains(&true) {
        return Ok(None);
    }
    let affected = |table: &&Arc<Table>| config.tables.follow(&table.name).is_some_and(|to| differences[to.entry]);
    let stored = async { Store::open(&config.target, &config.name).await?.read().await };
    let stored = stored.await.map_err(|error| blame_target(config, error))?;
    let history = resume_from(&stored.unwrap_or_default()).history;
    let tables: Tables = history.tables().filter(affected).map(|table| (&table.name, table)).collect();

    let new = Candidate::bind(config, next.clone(), &tables).await?;
    let old = Candidate::bind(config, running, &tables).await?;
    if let Some(refusal) = new.refusals.iter().find(|refusal| !old.refusals.contains(refusal)) {
        return Err(refusal.clone());
    }
    for table in tables.values() {
        if let (Some(old), Some(new)) = (old.bindings.get(table), new.bindings.get(table)) {
            fit::check_columns(old, new)?;
        }
    }
    // One at a time, so that a plugin that hangs meets its deadline twice, and not for each half of a batch.
    for mut change in live.with(|router| router.recent.changes().cloned().collect::<Vec<_>>()).await {
        let Some(&table) = tables.get(&change.table.name).filter(|&&table| *table == change.table) else { continue };
        change.table = Arc::clone(table);
        if let Err(error) = new.try_on(change.clone()).await
            && old.try_on(change).await.is_ok()
        {
            return Err(error.about("on a recent row"));
        }
    }

    let mut touched = new.touched(&tables).await;
    touched.extend(old.touched(&tables).await);
    // Fresh instances, so that the trial leaves no trace in those that run.
    Ok(Some(Offer { router: blocking(move || Router::new(next)).await?, tables: touched }))
}

type Tables<'a> = BTreeMap<&'a TableName, &'a Arc<Table>>;

fn blame_target(config: &config::Pipeline, error: Error) -> Error {
    error.about(format_args!("cannot try it on target {}", config.target))
}

/// One version, bound to the target's tables as they are now.
struct Candidate {
    plugins: Plugins,
    bindings: Arc<Bindings>,
    refusals: Vec<Error>,
}

impl Candidate {
    async fn bind(config: &config::Pipeline, version: Version, tables: &Tables<'_>) -> Result<Self> {
        let plugins = Plugins::start(version, Recent::default()).await?;
        let bound = async {
            let target = Inspector::open(&config.target).await?;
            let mut binder = Binder::new(target, Arc::clone(&config.tables), plugins.clone(), Default::default());
            let refusals = binder.bind(owned(tables)).await?;
            Ok(Self { plugins, bindings: binder.bindings, refusals })
        };
        bound.await.map_err(|error| blame_target(config, error))
    }

    async fn try_on(&self, change: Change) -> Result<()> {
        let Some(binding) = self.bindings.get(&change.table).cloned() else {
            return Err(Error::data(format!("{} does not fit the target's table", change.table.name)));
        };
        let run = move |router: &mut Router| {
            let route = router.route_of(&change.table)?;
            let routed = router.apply(vec![change]).map_err(|fault| fault.error)?;
            routed
                .iter()
                .filter_map(|change| change.edit.after())
                .try_for_each(|row| fit::check_row(row, &route, &binding))
        };
        self.plugins.with(run).await
    }

    /// Those that its plugins do not all ignore.
    async fn touched(&self, tables: &Tables<'_>) -> BTreeSet<TableName> {
        let tables = owned(tables);
        let find = move |router: &mut Router| {
            let ignored = |route: Arc<Route>| !route.filtered && !route.computed.contains(&true);
            let touched = tables.iter().filter(|table| !router.route_of(table).is_ok_and(ignored));
            touched.map(|table| table.name.clone()).collect()
        };
        self.plugins.with(find).await
    }
}

fn owned(tables: &Tables<'_>) -> Vec<Arc<Table>> {
    tables.values().copied().cloned().collect()
}
