//! A plugin with its config. It outlives its instances: one that fails is replaced at the next call.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use wasmtime::Store;

use super::instance::{Exports, Instance, State};
use super::log::Log;
use super::{Code, Policy, SHOW_MESSAGES, validate, wit};
use crate::error::{Class, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Filter,
    Compute,
}

/// What a plugin declared for one version of a table, with what a new instance needs to be told.
pub struct Plan {
    pub job: Job,
    pub reads: wit::Reads,
    pub writes: Vec<wit::WrittenColumn>,
    id: u32,
    table: wit::Table,
    /// The instance that knows of it.
    generation: u64,
}

pub struct Plugin {
    code: Arc<Code>,
    config: SecretString,
    policy: Policy,
    log: Log,
    instance: Option<Instance>,
    /// Rises whenever an instance is dropped.
    generation: u64,
}

impl Plugin {
    pub fn start(code: Arc<Code>, config: &serde_json::Value, policy: Policy) -> Result<Self> {
        let log = Log::new(code.label(), policy.show_messages);
        let mut plugin = Self { code, config: config.to_string().into(), policy, log, instance: None, generation: 0 };
        plugin.with_instance(|_| Ok(())).map_err(|error| {
            let help = error.help.or_else(|| Some("check the plugin's `config`".into()));
            Error { class: Class::Usage, cause: error.cause, help }.about(plugin.code.label())
        })?;
        Ok(plugin)
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    /// `None` if the plugin lacks that job or ignores the table. A plan made earlier under `id` is void.
    pub fn plan(&mut self, job: Job, id: u32, table: wit::Table) -> Result<Option<Plan>> {
        // The second try is on an instance that has seen no rows, so its message can be shown.
        let declared = self.declare(job, id, &table).or_else(|_| self.declare(job, id, &table))?;
        Ok(declared.map(|(reads, writes)| Plan { job, reads, writes, id, table, generation: self.generation }))
    }

    /// A bitmap with a bit for each row.
    pub fn keep(&mut self, plan: &mut Plan, rows: &wit::Rows) -> Result<Vec<u32>> {
        let call = |exports: &Exports, store: &mut _, id| exported(&exports.filter)?.call_keep(store, id, rows);
        self.run(plan, call, |kept, _| validate::bitmap(kept, rows.count))
    }

    /// The columns of `plan.writes`, each with a value for every row.
    pub fn evaluate(&mut self, plan: &mut Plan, rows: &wit::Rows) -> Result<Vec<wit::Cells>> {
        let call = |exports: &Exports, store: &mut _, id| exported(&exports.compute)?.call_evaluate(store, id, rows);
        self.run(plan, call, |columns, plan| validate::columns(columns, &plan.writes, rows.count))
    }

    fn run<T>(
        &mut self,
        plan: &mut Plan,
        call: impl FnOnce(&Exports, &mut Store<State>, u32) -> wasmtime::Result<Result<T, String>>,
        check: impl FnOnce(&T, &Plan) -> Result<()>,
    ) -> Result<T> {
        if self.instance.as_ref().is_some_and(Instance::is_bloated) {
            self.discard_instance();
        }
        if plan.generation != self.generation {
            let declared = self.declare(plan.job, plan.id, &plan.table)?;
            if !declared.is_some_and(|(reads, writes)| reads == plan.reads && writes == plan.writes) {
                return Err(Error::data("a new instance of it planned the same table differently")
                    .help("make its plan depend on the config and the table alone"));
            }
            plan.generation = self.generation;
        }
        self.log.set_saw_rows(true);
        self.with_instance(|instance| {
            let answer = instance.call(|exports, store| call(exports, store, plan.id)).map_err(|error| {
                error.help(format!(
                    "fix the plugin; to log its own messages, which may quote rows, set {SHOW_MESSAGES}=1"
                ))
            })?;
            check(&answer, plan).map(|()| answer)
        })
    }

    fn declare(
        &mut self,
        job: Job,
        id: u32,
        table: &wit::Table,
    ) -> Result<Option<(wit::Reads, Vec<wit::WrittenColumn>)>> {
        self.with_instance(|instance| {
            let declared = instance.call(|exports, store| {
                Ok(match (job, &exports.filter, &exports.compute) {
                    (Job::Filter, Some(filter), _) => {
                        filter.call_plan(store, id, table)?.map(|plan| plan.map(|reads| (reads, Vec::new())))
                    }
                    (Job::Compute, _, Some(compute)) => {
                        compute.call_plan(store, id, table)?.map(|plan| plan.map(|it| (it.reads, it.writes)))
                    }
                    _ => Ok(None),
                })
            })?;
            if let Some((reads, writes)) = &declared {
                validate::plan(reads, writes, table)?;
            }
            Ok(declared)
        })
    }

    fn with_instance<T>(&mut self, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let instance = match &mut self.instance {
            Some(instance) => instance,
            none => {
                none.insert(Instance::start(&self.code, self.config.expose_secret(), &self.log, self.policy.deadline)?)
            }
        };
        work(instance).inspect_err(|_| self.discard_instance())
    }

    fn discard_instance(&mut self) {
        self.instance = None;
        self.generation += 1;
    }
}

fn exported<T>(interface: &Option<T>) -> wasmtime::Result<&T> {
    interface.as_ref().ok_or_else(|| wasmtime::format_err!("it lacks the interface that made this plan"))
}
