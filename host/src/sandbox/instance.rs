//! One running copy of a plugin, and the limits on each call into it.

use std::time::Duration;

use wasmtime::component::ResourceTable;
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::WasiCtx;

use super::code::Code;
use super::deadline::{Clock, ticks};
use super::exports::Exports;
use super::imports::{Imports, Phase, Services};
use super::log::shown;
use super::outline::mismatched;
use super::wasi;
use crate::error::{Error, Result};

const MAX_MEMORY: usize = 512 << 20;
const MAX_RETURNED: usize = 128 << 20;
const MAX_FRAMES: usize = 12;

pub struct State {
    pub wasi: WasiCtx,
    pub resources: ResourceTable,
    pub imports: Imports,
    /// Over all its memories and tables, since a component may have thousands.
    allocated: usize,
}

/// A trap, or else the guest's own answer or error.
pub type Returned<T> = wasmtime::Result<Result<T, String>>;

pub struct Instance {
    store: Store<State>,
    exports: Exports,
    clock: &'static Clock,
    deadline: Duration,
}

impl Instance {
    pub fn start(code: &Code, config: &str, services: Services, deadline: Duration) -> Result<Self> {
        services.log.set_saw_rows(false);
        let (wasi, imports) = (wasi::context(&services), Imports::new(services));
        let state = State { wasi, resources: ResourceTable::new(), imports, allocated: 0 };
        let (mut store, clock) = (Store::new(&code.runtime.engine, state), &code.runtime.clock);
        store.limiter(|state| state);
        store.set_hostcall_fuel(MAX_RETURNED);
        store.epoch_deadline_callback(|mut store| match ticks(std::mem::take(&mut store.data_mut().imports.owed)) {
            0 => Err(Trap::Interrupt.into()),
            owed => Ok(UpdateDeadline::Continue(owed)),
        });
        let instance = guarded(&mut store, clock, deadline, |store| code.linked.instantiate(store))?;
        let exports = code.indices.load(&mut store, &instance).map_err(mismatched)?;
        let mut instance = Self { store, exports, clock, deadline };
        instance.call(Phase::Setup, |exports, store| exports.setup.call_configure(store, config))?;
        Ok(instance)
    }

    /// After an error the instance must be dropped.
    pub fn call<T>(
        &mut self,
        phase: Phase,
        function: impl FnOnce(&Exports, &mut Store<State>) -> Returned<T>,
    ) -> Result<T> {
        self.store.data_mut().imports.begin(phase);
        let answer = guarded(&mut self.store, self.clock, self.deadline, |store| function(&self.exports, store))?;
        let log = &self.store.data().imports.services.log;
        answer.map_err(|message| Error::data(log.quote(&message).unwrap_or_else(|| "it returned an error".into())))
    }

    /// Some languages' runtimes leak, so an instance is replaced well before its limit.
    pub fn is_bloated(&self) -> bool {
        self.store.data().allocated > MAX_MEMORY / 2
    }
}

fn guarded<T>(
    store: &mut Store<State>,
    clock: &Clock,
    deadline: Duration,
    function: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T> {
    let _running = clock.allow(store, deadline);
    let outcome = function(store);
    store.data().imports.services.log.end_call();
    // An import that ends the call gives the error itself.
    outcome.map_err(|error| error.downcast_ref().cloned().unwrap_or_else(|| Error::data(describe(&error, deadline))))
}

/// A backtrace holds only names from the plugin's file, so it cannot quote a row.
fn describe(error: &wasmtime::Error, deadline: Duration) -> String {
    let cause = match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => format!("it ran for more than {deadline:?}"),
        Some(Trap::StackOverflow) => "it overflowed its stack".into(),
        Some(Trap::UnreachableCodeReached) => "it panicked".into(),
        _ if error.is::<OutOfMemory>() => OutOfMemory.to_string(),
        _ => format!("it was stopped: {}", shown(error.root_cause().to_string().as_bytes())),
    };
    let backtrace = error.downcast_ref::<WasmBacktrace>().map(ToString::to_string).unwrap_or_default();
    let functions = backtrace.lines().filter_map(|frame| Some(frame.split_once('!')?.1));
    let is_panic_machinery =
        |function: &&str| ["__rustc[", "std[", "core["].iter().any(|root| function.starts_with(root));
    let functions = functions.skip_while(is_panic_machinery).take(MAX_FRAMES);
    functions.fold(cause, |text, function| text + "\n    in " + &shown(function.as_bytes()))
}

#[derive(Debug, thiserror::Error)]
#[error("it asked for more than {} MiB of memory", MAX_MEMORY >> 20)]
struct OutOfMemory;

impl State {
    /// Traps rather than refuses: a guest that handled the refusal could give a different answer.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.allocated = self.allocated.saturating_add(bytes);
        if self.allocated > MAX_MEMORY { Err(OutOfMemory.into()) } else { Ok(true) }
    }
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    /// Each one reserves gigabytes of the address space that all pipelines share.
    fn memories(&self) -> usize {
        16
    }
}
