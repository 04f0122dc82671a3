//! Plugins for Lontra, the MySQL replicator.
//!
//! A plugin is a type that deserializes from its `config` table and implements any of [`Filter`], [`Compute`],
//! [`Processor`], [`FileResolver`], [`FieldGroups`] and [`View`], which run in that order. It is written over one row,
//! while rows cross the sandbox by the column. [`testing`] runs it in a native unit test.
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
mod change;
mod counter;
mod emit;
#[doc(hidden)]
pub mod export;
mod lookup;
mod plan;
mod projection;
mod row;
mod run;
mod table;
pub mod testing;
mod value;

pub use bindings::lontra::plugin::log::Level;
pub use bindings::lontra::plugin::types::{Column, ColumnType, DecimalType, Table, TableName, TextType};
pub use bindings::processor::{ChangeKind, Origin, Transaction};
pub use change::Change;
pub use counter::Counter;
pub use emit::{Emitter, NewChange};
pub use lookup::{Found, lookup};
pub use plan::Plan;
pub use projection::Projection;
pub use row::{Files, Key, Output, Row};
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

/// Drops, adds and rewrites changes, and may change their kind or table.
///
/// ```
/// use lontra_plugin::{Change, ChangeKind, ColumnType, Emitter, Plan, Processor, Result, Table, Value, Verdict};
/// use lontra_plugin::testing::{Sample, SampleChange};
///
/// struct SoftDelete;
///
/// impl Processor for SoftDelete {
///     fn plan(&self, _: &Table) -> Result<Plan> {
///         Ok(Plan::default().writes("deleted", ColumnType::BIGINT))
///     }
///
///     fn process(&self, change: &Change, out: &mut Emitter) -> Result<Verdict> {
///         if change.kind() != ChangeKind::Delete {
///             return Ok(Verdict::Pass);
///         }
///         out.emit(ChangeKind::Update).set("deleted", true)?;
///         Ok(Verdict::Drop)
///     }
/// }
///
/// let order = Sample::new("shop", "orders").with("id", 7).with("deleted", false);
/// let changes = SampleChange::delete(order).process(&SoftDelete).unwrap();
/// assert_eq!(changes[0].row().get("deleted"), Value::Signed(1));
/// ```
pub trait Processor {
    /// Declares the columns that `process` reads and writes, and the other tables that it writes.
    fn plan(&self, table: &Table) -> Result<Plan>;

    /// Called for each change in source order, and again after a retry. What it emits follows the change, in the same
    /// transaction. It may call [`lookup`].
    fn process(&self, change: &Change, out: &mut Emitter) -> Result<Verdict>;
}

/// What becomes of the change that a [`Processor`] was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It goes on as it is.
    Pass,
    /// Only what was emitted goes on.
    Drop,
}

/// Names the files that a row refers to. They reach the target before the row does.
pub trait FileResolver {
    /// Declares the columns that `resolve` reads. Called for each version of each table.
    fn plan(&self, table: &Table) -> Result<Plan>;

    /// Adds any number of files. Asked about both images of an update.
    fn resolve(&self, row: &Row, files: &mut Files) -> Result<()>;
}

/// Names the columns that are written together: when one of a group changes, all are written.
pub trait FieldGroups {
    /// Groups that share a column count as one. It is an error if the table lacks a column.
    fn groups(&self, table: &Table) -> Result<Vec<Vec<String>>>;
}

/// Says where a table goes and which of its columns pass. The daemon carries it out, at no cost per row.
pub trait View {
    /// Starts from [`Projection::of`]. Called for each version of each table.
    fn view<'a>(&self, table: &'a Table) -> Result<Projection<'a>>;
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
