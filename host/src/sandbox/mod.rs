//! Runs plugins under Wasmtime.
//!
//! Whatever a guest does, a call returns in bounded time and memory, with either an answer that obeys the
//! WIT or an error. No error holds text that a guest wrote after it saw rows.

mod code;
mod compile;
mod deadline;
mod engine;
mod exports;
mod imports;
mod instance;
mod log;
mod outline;
mod plugin;
mod validate;
mod wasi;
pub mod wit;

use std::time::Duration;

pub use code::{Code, hash, read};
pub use imports::Lookups;
pub use outline::Outline;
pub use plugin::{Job, Plan, Plugin};

mod bindings {
    wasmtime::component::bindgen!({
        path: "assets/wit",
        world: "plugin",
        imports: { default: trappable },
        additional_derives: [PartialEq],
    });
}

/// The variable that lets the log show what a plugin says about rows.
const SHOW_MESSAGES: &str = "LONTRA_SHOW_PLUGIN_MESSAGES";

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// For one call.
    pub deadline: Duration,
    /// Logs what a guest says after it has seen rows, which may quote them.
    pub show_messages: bool,
    /// Puts a guest's errors into the host's, where rows are no secret and no error is stored.
    pub quotes_messages: bool,
    /// How far ahead a guest's wall clock runs.
    pub clock_shift: Duration,
}

impl Policy {
    pub fn from_environment() -> Self {
        let show_messages = std::env::var_os(SHOW_MESSAGES).is_some_and(|value| value == "1");
        Self { deadline: Duration::from_secs(5), show_messages, quotes_messages: false, clock_shift: Duration::ZERO }
    }
}
