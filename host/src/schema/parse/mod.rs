//! Finds what kind of statement was logged and, for DDL, the little of it that replication needs.

mod alter;
mod charsets;
mod create;
mod database;
mod definition;
mod element;
mod kind;
mod reader;
mod types;

pub use charsets::{Charsets, Choice, canonical};
pub use definition::{
    Action, AlterTable, ColumnEdit, ColumnSpec, CreateTable, DatabaseOptions, Layout, Parsed, Partner, Patch, Place,
};
pub use kind::{Kind, classify};
pub use types::{TypeSpec, column_type};
