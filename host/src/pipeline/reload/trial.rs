//! Tries a new version against the target's tables and on recent rows. Nothing is written.
//!
//! It works on instances and connections of its own, so rows flow meanwhile. A version is refused only for what
//! a copy of the running one gets right: a broken table or a skipped row must not block every reload.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::fit;
use super::plugins::{Offer, Plugins, new_router};
use crate::change::{Change, Route, Table, TableName};
use crate::config;
use crate::error::{Error, Result};
use crate::pipeline::binder::Binder;
use crate::pipeline::resume_from;
use crate::plan::Bindings;
use crate::route::{Recent, Router, Version};
use crate::target::mysql::{Inspector, Store};

/// `None` if the two versions are the same.
pub async fn run(config: &config::Pipeline, live: &Plugins, running: Version, next: Version) -> Result<Option<Offer>> {
    let differences = running.differences(&next);
    if !differences.contains(&true) {
        return Ok(None);
    }
    let affected = |table: &&Arc<Table>| config.tables.fan_out(&table.name).iter().any(|to| differences[to.entry]);
    let stored = async { Store::open(&config.target, &config.name).await?.read().await };
    let stored = stored.await.map_err(|error| blame_target(config, error))?;
    let history = resume_from(&stored.unwrap_or_default()).history;
    let tables: Tables = history.tables().filter(affected).map(|table| (&table.name, table)).collect();

    let new = Candidate::bind(config, live, next.clone(), &tables).await?;
    let old = Candidate::bind(config, live, running, &tables).await?;
    if let Some(refusal) = new.refusals.iter().find(|refusal| !old.refusals.contains(refusal)) {
        return Err(refusal.clone());
    }
    for table in tables.values() {
        for (old, new) in old.bindings.of_source(table).iter().zip(new.bindings.of_source(table)) {
            if old.table.name == new.table.name {
                fit::check_columns(old, new)?;
            }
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
    Ok(Some(Offer { router: new_router(next, live.surroundings().clone()).await?, tables: touched }))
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
    async fn bind(config: &config::Pipeline, live: &Plugins, version: Version, tables: &Tables<'_>) -> Result<Self> {
        let plugins = Plugins::start(version, live.surroundings().apart(), Recent::default()).await?;
        let bound = async {
            let target = Inspector::open(&config.target).await?;
            let mut binder = Binder::new(target, Arc::clone(&config.tables), plugins.clone(), Default::default());
            let refusals = binder.bind(owned(tables)).await?;
            Ok(Self { plugins, bindings: binder.bindings, refusals })
        };
        bound.await.map_err(|error| blame_target(config, error))
    }

    async fn try_on(&self, change: Change) -> Result<()> {
        let bindings = self.bindings.of_source(&change.table).to_vec();
        if bindings.is_empty() {
            return Err(Error::data(format!("{} does not fit the target's table", change.table.name)));
        }
        let run = move |router: &mut Router| {
            let routes = router.routes_of(&change.table)?;
            let routed = router.apply(vec![change], &[]).map_err(|fault| fault.error)?.changes;
            routes.iter().zip(&bindings).try_for_each(|(route, binding)| {
                let its_own = routed.iter().filter(|change| Arc::ptr_eq(&change.table, &route.table));
                its_own.filter_map(|change| change.edit.after()).try_for_each(|row| fit::check_row(row, route, binding))
            })
        };
        self.plugins.with(run).await
    }

    /// Those that its plugins do not all ignore.
    async fn touched(&self, tables: &Tables<'_>) -> BTreeSet<TableName> {
        let tables = owned(tables);
        let find = move |router: &mut Router| {
            let ignored = |table: &Table, routes: &[Route]| routes.iter().all(|route| route.is_plain(table));
            let touched =
                tables.iter().filter(|table| !router.routes_of(table).is_ok_and(|routes| ignored(table, &routes)));
            touched.map(|table| table.name.clone()).collect()
        };
        self.plugins.with(find).await
    }
}

fn owned(tables: &Tables<'_>) -> Vec<Arc<Table>> {
    tables.values().copied().cloned().collect()
}
