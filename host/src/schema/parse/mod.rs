//! Finds what kind of statement was logged and, for DDL, the little of it that replication needs.

mod alter;
mod charsets;
mod clause;
mod create;
mod database;
mod definition;
mod element;
mod key;
mod kind;
mod reader;
mod types;

pub use charsets::{Charsets, Choice, canonical};
pub use clause::{Clause, Subject, Traits};
pub use definition::{
    Action, AlterTable, ColumnEdit, ColumnSpec, CreateTable, DatabaseOptions, Layout, Parsed, Partner, Patch, Place,
};
pub use key::{Key, KeyKind, Reference};
pub use kind::{Kind, classify};
pub use types::{TypeSpec, column_type};
