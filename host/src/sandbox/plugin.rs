//! A plugin with its config. It outlives its instances: one that fails is replaced at the next call.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use wasmtime::Store;

use super::exports::Exports;
use super::imports::{Lookups, Phase, Services};
use super::instance::{Instance, Returned, State};
use super::log::Log;
use super::{Code, Policy, SHOW_MESSAGES, validate, wit};
use crate::error::{Class, Error, Result};
use crate::metrics::PluginMeter;

/// The interfaces that see rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Filter,
    Compute,
    Process,
    Resolve,
}

/// What a plugin declared for one version of a table, with what a new instance needs to be told.
pub struct Plan {
    /// Of what a processor may need, the other jobs use a part.
    pub needs: wit::Needs,
    job: Job,
    id: u32,
    table: wit::Table,
    /// The instance that knows of it.
    generation: u64,
}

pub struct Plugin {
    code: Arc<Code>,
    config: SecretString,
    policy: Policy,
    services: Services,
    instance: Option<Instance>,
    /// Rises whenever an instance is dropped.
    generation: u64,
}

impl Plugin {
    pub fn start(
        code: Arc<Code>,
        config: &serde_json::Value,
        policy: Policy,
        meter: Arc<PluginMeter>,
        lookups: Arc<dyn Lookups>,
    ) -> Result<Self> {
        let services =
            Services { log: Log::new(code.label(), policy), meter, lookups, clock_shift: policy.clock_shift };
        let config = config.to_string().into();
        let mut plugin = Self { code, config, policy, services, instance: None, generation: 0 };
        plugin.with_instance(|_| Ok(())).map_err(|error| {
            let help = error.help.or_else(|| Some("check the plugin's `config`".into()));
            Error { class: Class::Usage, cause: error.cause, help }.about(plugin.code.label())
        })?;
        Ok(plugin)
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    pub fn meter(&self) -> &PluginMeter {
        &self.services.meter
    }

    /// `None` if the plugin lacks that job or ignores the table. A plan made earlier under `id` is void.
    pub fn plan(&mut self, job: Job, id: u32, table: wit::Table) -> Result<Option<Plan>> {
        let declared = self.declare(job, id, &table)?;
        Ok(declared.map(|needs| Plan { needs, job, id, table, generation: self.generation }))
    }

    pub fn groups(&mut self, table: &wit::Table) -> Result<Vec<Vec<u32>>> {
        self.ask_about_table(
            |exports, store| exports.field_groups.as_ref().map_or(Ok(Ok(Vec::new())), |it| it.call_plan(store, table)),
            |groups| validate::groups(groups, table),
        )
    }

    pub fn view(&mut self, table: &wit::Table) -> Result<Option<wit::Projection>> {
        self.ask_about_table(
            |exports, store| exports.view.as_ref().map_or(Ok(Ok(None)), |view| view.call_plan(store, table)),
            |view| view.iter().try_for_each(|view| validate::projection(view, table)),
        )
    }

    /// A bitmap with a bit for each row.
    pub fn keep(&mut self, plan: &mut Plan, rows: &wit::Rows) -> Result<Vec<u32>> {
        let call = |exports: &Exports, store: &mut _, id| exported(&exports.filter)?.call_keep(store, id, rows);
        self.run(plan, call, |kept, _| validate::bitmap(kept, rows.count))
    }

    /// The columns that the plan writes, each with a value for every row.
    pub fn evaluate(&mut self, plan: &mut Plan, rows: &wit::Rows) -> Result<Vec<wit::Cells>> {
        let call = |exports: &Exports, store: &mut _, id| exported(&exports.compute)?.call_evaluate(store, id, rows);
        self.run(plan, call, |columns, needs| validate::columns(columns.iter(), &needs.writes, rows.count))
    }

    pub fn resolve(&mut self, plan: &mut Plan, rows: &wit::Rows) -> Result<wit::Files> {
        let call =
            |exports: &Exports, store: &mut _, id| exported(&exports.file_resolver)?.call_resolve(store, id, rows);
        self.run(plan, call, |files, _| validate::files(files, rows.count))
    }

    pub fn process(&mut self, plan: &mut Plan, changes: &wit::Changes) -> Result<wit::Outcome> {
        let call =
            |exports: &Exports, store: &mut _, id| exported(&exports.processor)?.call_process(store, id, changes);
        self.run(plan, call, |outcome, needs| validate::outcome(outcome, needs, changes.kinds.len() as u32))
    }

    fn run<T>(
        &mut self,
        plan: &mut Plan,
        call: impl FnOnce(&Exports, &mut Store<State>, u32) -> Returned<T>,
        check: impl FnOnce(&T, &wit::Needs) -> Result<()>,
    ) -> Result<T> {
        if self.instance.as_ref().is_some_and(Instance::is_bloated) {
            self.discard_instance();
        }
        if plan.generation != self.generation {
            if self.declare(plan.job, plan.id, &plan.table)?.as_ref() != Some(&plan.needs) {
                return Err(Error::data("a new instance of it planned the same table differently")
                    .help("make its plan depend on the config and the table alone"));
            }
            plan.generation = self.generation;
        }
        let is_quoted = self.policy.quotes_messages;
        let phase = if plan.job == Job::Process { Phase::Process } else { Phase::Rows };
        self.with_instance(|instance| {
            let answer =
                instance.call(phase, |exports, store| call(exports, store, plan.id)).map_err(|mut error| {
                    let hint =
                        format!("fix the plugin; to log its own messages, which may quote rows, set {SHOW_MESSAGES}=1");
                    error.help = error.help.or((!is_quoted).then_some(hint));
                    error
                })?;
            check(&answer, &plan.needs).map(|()| answer)
        })
    }

    fn declare(&mut self, job: Job, id: u32, table: &wit::Table) -> Result<Option<wit::Needs>> {
        let writing = |reads, writes| wit::Needs {
            reads,
            writes,
            other_tables: Vec::new(),
            every_change: false,
            partial_images: false,
        };
        let reading = |reads: Option<_>| reads.map(|reads| writing(reads, Vec::new()));
        let call = |exports: &Exports, store: &mut Store<State>| {
            Ok(match (job, exports) {
                (Job::Filter, Exports { filter: Some(it), .. }) => it.call_plan(store, id, table)?.map(reading),
                (Job::Resolve, Exports { file_resolver: Some(it), .. }) => it.call_plan(store, id, table)?.map(reading),
                (Job::Process, Exports { processor: Some(it), .. }) => it.call_plan(store, id, table)?,
                (Job::Compute, Exports { compute: Some(it), .. }) => {
                    it.call_plan(store, id, table)?.map(|plan| plan.map(|plan| writing(plan.reads, plan.writes)))
                }
                _ => Ok(None),
            })
        };
        self.ask_about_table(call, |needs| needs.iter().try_for_each(|needs| validate::needs(needs, table)))
    }

    fn ask_about_table<T>(
        &mut self,
        call: impl Fn(&Exports, &mut Store<State>) -> Returned<T>,
        check: impl Fn(&T) -> Result<()>,
    ) -> Result<T> {
        let ask = |instance: &mut Instance| {
            instance.call(Phase::Plan, &call).and_then(|answer| check(&answer).map(|()| answer))
        };
        // The second try is on an instance that has seen no rows, so its message can be shown.
        self.with_instance(ask).or_else(|_| self.with_instance(ask))
    }

    fn with_instance<T>(&mut self, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let instance = match &mut self.instance {
            Some(instance) => instance,
            none => {
                let config = self.config.expose_secret();
                none.insert(Instance::start(&self.code, config, self.services.clone(), self.policy.deadline)?)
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
