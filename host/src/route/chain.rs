//! The steps that one version of a table takes, planned once and then only run.

use std::sync::{Arc, Weak};

use super::definition::describe;
use super::step::{Step, Work};
use super::{Route, RouteFault};
use crate::change::{Table, TableName};
use crate::config::{Entry, Followed};
use crate::error::{Error, Result};
use crate::sandbox::{Job, Plugin};

/// Changes take all their steps this many at a time, while they are in the processor's cache.
const SLICE_CHANGES: usize = 512;

pub struct Chain {
    /// Also keeps the address, by which the chain is found, from being used for another table.
    pub source: Weak<Table>,
    pub route: Arc<Route>,
    pub entry: usize,
    name: TableName,
    steps: Vec<Step>,
}

impl Chain {
    /// `plugins` are those of `entry`. They know the table by `id`.
    pub fn plan(
        id: u32,
        source: &Arc<Table>,
        followed: Followed,
        entry: &Entry,
        plugins: &mut [Plugin],
    ) -> Result<Self> {
        let mut table = Table { name: followed.target, ..Table::clone(source) };
        let mut steps = Vec::new();
        for (index, plugin) in plugins.iter_mut().enumerate() {
            for job in [Job::Filter, Job::Compute] {
                let plan = plugin.plan(job, id, describe(&source.name, &table)).map_err(|mut error| {
                    error.help.get_or_insert_with(|| {
                        "make the plugin's `config` fit this table, or give the table an entry of its own".into()
                    });
                    blame(error, plugin, &source.name)
                })?;
                steps.extend(plan.map(|plan| Step::new(index, plan, &mut table)));
            }
        }
        let mut computed = vec![false; table.columns.len()];
        steps.iter().flat_map(|step| &step.writes).for_each(|&column| computed[column] = true);
        let filtered = steps.iter().any(Step::filters);
        let route =
            Arc::new(Route { table: Arc::new(table), computed, filtered, allow_triggers: entry.allow_triggers });
        Ok(Self { source: Arc::downgrade(source), route, entry: followed.entry, name: source.name.clone(), steps })
    }

    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }

    /// `members` are this table's indexes in `work.changes`.
    pub fn run(&mut self, plugins: &mut [Plugin], work: &mut Work, members: &[usize]) -> Result<(), RouteFault> {
        for members in members.chunks(SLICE_CHANGES) {
            let mut members = members.to_vec();
            for step in &mut self.steps {
                let plugin = &mut plugins[step.plugin];
                let ran = step.run(plugin, work, &members);
                ran.map_err(|RouteFault { error, txn }| RouteFault { error: blame(error, plugin, &self.name), txn })?;
                members.retain(|&member| !work.dropped[member]);
            }
        }
        Ok(())
    }
}

fn blame(error: Error, plugin: &Plugin, table: &TableName) -> Error {
    error.about(format_args!("{} on {table}", plugin.code().label()))
}
