//! Table definitions over time, and the reading and rewriting of DDL. No I/O.
//!
//! `lex` splits a logged statement into tokens, `parse` finds its kind, its names and the clauses that
//! shape a row, and `apply` advances the history and words the statement for the target. Every other
//! clause passes through as the source's own text.

mod apply;
mod history;
mod lex;
mod mapping;
mod parse;
#[cfg(test)]
mod tests;

pub use apply::Outcome;
pub use history::{DatabaseDefaults, History, Revision};
pub use mapping::{Followed, FollowedDatabase, Mapping};
pub use parse::{Kind, Parsed, canonical, classify, column_type};

/// MySQL's own limit, which also bounds the work that one statement can cause.
const MAX_COLUMNS: usize = 4096;
