//! Lontra replicates MySQL exactly once, through sandboxed WASM plugins.
//!
//! ```text
//! source ─▶ capture ─▶ merge ─▶ route (plugins) ─▶ plan ─▶ load ─▶ target
//! ```
//!
//! This library is the inside of the `lontra` binary, and is not a stable interface.

pub mod capture;
pub mod change;
pub mod cli;
pub mod config;
mod copy;
pub mod error;
mod files;
mod lines;
mod load;
mod merge;
mod metrics;
mod mysql;
mod pipeline;
mod plan;
mod project;
pub mod route;
pub mod sandbox;
pub mod schema;
mod state;
mod target;
mod verify;
