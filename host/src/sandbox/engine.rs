//! The process's one engine, made when the first plugin loads.

use std::sync::LazyLock;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine, WasmBacktraceDetails};

use super::bindings::Plugin;
use super::deadline::Clock;
use super::instance::State;
use super::wasi;
use crate::error::{Error, Result};

/// A quarter of the stack of the threads that run guests.
const GUEST_STACK: usize = 512 << 10;

pub struct Runtime {
    pub engine: Engine,
    pub linker: Linker<State>,
    pub clock: Clock,
}

impl Runtime {
    pub fn get() -> Result<&'static Self> {
        static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
            Runtime::new().map_err(|error| Error::setup(format!("cannot start the plugin sandbox: {error:#}")))
        });
        RUNTIME.as_ref().map_err(Error::clone)
    }

    fn new() -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true).max_wasm_stack(GUEST_STACK).cache(cache());
        config.wasm_backtrace_details(WasmBacktraceDetails::Disable);
        // A plugin must give the same answer on every machine that takes over its pipeline.
        config.relaxed_simd_deterministic(true);
        let engine = Engine::new(&config)?;
        let mut linker = Linker::new(&engine);
        wasi::link(&mut linker)?;
        Plugin::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
        Ok(Self { clock: Clock::start(engine.clone())?, engine, linker })
    }
}

/// A service account may have no folder to write in. It then compiles at each start.
fn cache() -> Option<Cache> {
    let mut config = CacheConfig::new();
    config.with_directory(dirs::cache_dir()?.join("lontra/compiled"));
    Cache::new(config).inspect_err(|error| tracing::warn!("compiled plugins will not be cached: {error:#}")).ok()
}
