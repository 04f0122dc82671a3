//! Plugins for Lontra, the MySQL replicator.
//!
//! A plugin is a type that deserializes from its `config` table and implements [`Filter`], [`Compute`] or
//! both. It is written over one row, while rows cross the sandbox by the column.
//!
//! ```
//! use lontra_plugin::{Filter, Plan, Result, Row, Table, testing};
//!
//! #[derive(serde::Deserialize)]
//! struct BigOrders {
//!     least: i64,
//! }
//!
//! impl Filter for BigOrders {
//!     fn plan(&self, _: &Table) -> Result<Plan> {
//!         Ok(Plan::reads(["total"]))
//!     }
//!
//!     fn keep(&self, row: &Row) -> Result<bool> {
//!         Ok(row.get::<i64>("total")? >= self.least)
//!     }
//! }
//!
//! lontra_plugin::export!(BigOrders: Filter);
//!
//! let order = testing::Sample::new("shop", "orders").with("total", 250);
//! assert!(order.keep(&BigOrders { least: 100 }).unwrap());
//! ```
//!
//! Build it as a `cdylib` for `wasm32-unknown-unknown` or `wasm32-wasip2`.

#[doc(hidden)]
pub mod bindings;
mod cells;
#[doc(hidden)]
pub mod export;
mod plan;
mod row;
pub mod testing;
mod value;

pub use bindings::lontra::plugin::log::Level;
pub use bindings::lontra::plugin::types::{Column, ColumnType, DecimalType, Table, TableName, TextType};
pub use plan::Plan;
pub use row::{Key, Output, Row};
pub use value::{FromValue, ToValue, Value};

/// Any error, or a message by `.into()`. It pauses the pipeline.
pub type Error = Box<dyn std::error::Error>;
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Says which rows belong on the target.
pub trait Filter {
    /// Declares the columns that `keep` reads. Called for each version of each table.
    fn plan(&self, table: &Table) -> Result<Plan>;

    /// Asked about both images of an update, so the same row must always get the same answer.
    fn keep(&self, row: &Row) -> Result<bool>;
}

/// Gives new values for columns: masks, conversions and derived columns.
pub trait Compute {
    /// Declares the columns that `compute` reads and writes. Called for each version of each table.
    fn plan(&self, table: &Table) -> Result<Plan>;

    /// Sets every declared column once. Run on both images of an update, so the same row must always give
    /// the same values.
    fn compute(&self, row: &Row, out: &mut Output) -> Result<()>;
}

/// Makes a plugin from its config as JSON, as the daemon does.
pub fn configure<P: serde::de::DeserializeOwned>(config: &str) -> Result<P> {
    // By way of a value, so that an error has no line and column in JSON that the operator never wrote.
    Ok(serde_json::from_value(serde_json::from_str(config)?)?)
}

/// Writes to the daemon's log, or to standard error in a native test.
///
/// Once the plugin has seen rows, the daemon shows its messages only if the operator asks.
pub fn log(level: Level, message: &str) {
    if cfg!(target_arch = "wasm32") {
        bindings::lontra::plugin::log::write(level, message);
    } else {
        eprintln!("{level:?}: {message}");
    }
}
