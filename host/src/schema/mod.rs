//! Table definitions over time, and the reading and rewriting of DDL. No I/O.
//!
//! `lex` splits a logged statement into tokens, `parse` finds its kind, its names and its clauses, `apply` advances
//! the history and says what happened, and `forward` words that for each of the target's tables.

mod apply;
mod effect;
mod forward;
mod history;
mod lex;
mod mapping;
mod parse;
mod rewind;
mod shown;
#[cfg(test)]
mod tests;

pub use apply::Outcome;
pub use effect::Event;
pub use forward::{
    Debt, Definitions, Forwarded, Forwarder, Projection, Projector, catalog_statement, declare, suspected_backups,
};
pub use history::{DatabaseDefaults, History, Revision};
pub use mapping::{Followed, FollowedDatabase, Mapping};
pub use parse::{Kind, Parsed, canonical, classify, column_type};
pub use rewind::{Earlier, Rewind};
pub use shown::shown;

/// MySQL's own limit, which also bounds the work that one statement can cause.
const MAX_COLUMNS: usize = 4096;
