//! What a guest may ask of the host: the log, counters and lookups.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmtime::{Result, ensure};

use super::bindings::lontra::plugin::{counter, log, lookup, types};
use super::instance::State;
use super::log::Log;
use super::{validate, wit};
use crate::error::{self, Error};
use crate::metrics::{Gauge, PluginMeter};

const MAX_COUNTERS: usize = 256;
const MAX_COUNTER_NAME: usize = 64;
/// For all the lookups of one call. The call's own deadline stands still during them.
const MAX_LOOKUP_TIME: Duration = Duration::from_secs(30);

/// Runs one plugin's named statements. It may block.
pub trait Lookups: Send + Sync {
    /// `arguments` obey the WIT. The inner error is the guest's to handle, and the outer one ends its call.
    fn query(
        &self,
        name: &str,
        arguments: &wit::Rows,
        form: wit::TextForm,
    ) -> error::Result<Result<wit::Answer, String>>;
}

/// Shared by a plugin's instances, one after another.
#[derive(Clone)]
pub struct Services {
    pub log: Log,
    pub meter: Arc<PluginMeter>,
    pub lookups: Arc<dyn Lookups>,
    pub clock_shift: Duration,
}

/// The kind of call in hand, which decides what the guest may ask.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Setup,
    Plan,
    Rows,
    Process,
}

pub struct Imports {
    pub services: Services,
    phase: Phase,
    counters: Vec<Arc<Gauge>>,
    in_lookups: Duration,
    /// The part of that by which the deadline has yet to be put back.
    pub owed: Duration,
}

impl Imports {
    pub fn new(services: Services) -> Self {
        Self { services, phase: Phase::Setup, counters: Vec::new(), in_lookups: Duration::ZERO, owed: Duration::ZERO }
    }

    pub fn begin(&mut self, phase: Phase) {
        (self.phase, self.in_lookups, self.owed) = (phase, Duration::ZERO, Duration::ZERO);
        if matches!(phase, Phase::Rows | Phase::Process) {
            self.services.log.set_saw_rows(true);
        }
    }
}

impl types::Host for State {}

impl log::Host for State {
    fn write(&mut self, level: log::Level, message: String) -> Result<()> {
        self.imports.services.log.write(level, &message);
        Ok(())
    }
}

impl counter::Host for State {
    fn declare(&mut self, name: String) -> Result<Result<u32, String>> {
        let Imports { services, phase, counters, .. } = &mut self.imports;
        let is_name = (1..=MAX_COUNTER_NAME).contains(&name.len())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        Ok(match () {
            () if *phase != Phase::Setup => Err("a counter can be declared only while the plugin is set up".into()),
            () if !is_name => Err(format!("a counter's name is 1 to {MAX_COUNTER_NAME} of a-z, 0-9 and `_`")),
            () => match services.meter.counter(name, MAX_COUNTERS).filter(|_| counters.len() < MAX_COUNTERS) {
                Some(counter) => {
                    counters.push(counter);
                    Ok(counters.len() as u32 - 1)
                }
                None => Err(format!("a plugin may have at most {MAX_COUNTERS} counters")),
            },
        })
    }

    fn add(&mut self, id: u32, amount: u64) -> Result<()> {
        let counter = self.imports.counters.get(id as usize);
        counter
            .map(|counter| counter.add(amount))
            .ok_or_else(|| wasmtime::format_err!("it added to an undeclared counter"))
    }
}

impl lookup::Host for State {
    fn query(
        &mut self,
        name: String,
        arguments: wit::Rows,
        form: wit::TextForm,
    ) -> Result<Result<wit::Answer, String>> {
        let imports = &mut self.imports;
        ensure!(imports.phase == Phase::Process, "it called `lookup` outside a processor's `process`");
        if imports.in_lookups > MAX_LOOKUP_TIME {
            let cause = format!("its lookups took more than {MAX_LOOKUP_TIME:?} in one call");
            return Err(Error::data(cause).help("give the statement an index to use, or make fewer lookups").into());
        }
        validate::arguments(&arguments)?;
        let began = Instant::now();
        let answer = imports.services.lookups.query(&name, &arguments, form);
        imports.in_lookups += began.elapsed();
        imports.owed += began.elapsed();
        Ok(answer?)
    }
}
