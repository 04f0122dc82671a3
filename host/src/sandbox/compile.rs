//! Compiling takes every core, and many seconds for a plugin that carries an interpreter.

use rayon::ThreadPoolBuilder;
use wasmtime::component::Component;
use wasmtime::{Engine, Result};

/// A smaller plugin compiles in a moment, and its author is waiting to see it live.
const LARGE_BYTES: usize = 1 << 20;

/// For a new version, while the old one carries rows: a large plugin leaves most of the CPU to the pipelines.
pub fn beside_pipelines(engine: &Engine, label: &str, component: &[u8]) -> Result<Component> {
    if component.len() < LARGE_BYTES {
        return Component::from_binary(engine, component);
    }
    tracing::info!("{label}: compiling a new version; the old one runs meanwhile");
    let pool = ThreadPoolBuilder::new().thread_name(|_| "compile".into()).start_handler(|_| give_way()).build()?;
    pool.install(|| Component::from_binary(engine, component))
}

/// Takes a third of another thread's share. With much less, a busy daemon would hardly ever finish a reload.
fn give_way() {
    // Elsewhere this would slow the whole process.
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(5) {
        tracing::debug!("cannot lower the priority of a thread that compiles: {error}");
    }
}
