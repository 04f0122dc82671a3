//! What a statement did on the source, in the source's own names.

use std::sync::Arc;

use super::{DatabaseDefaults, Parsed};
use crate::change::{Statement, Table};

/// A statement that touched something mapped.
#[derive(Clone, Debug)]
pub struct Event {
    pub(super) parsed: Parsed,
    pub(super) statement: Statement,
    pub(super) effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Created(Creation),
    Altered(Alteration),
    Renamed(Vec<Move>),
    /// `checks_keys` is false if the tables go whatever refers to them.
    Dropped {
        tables: Vec<Arc<Table>>,
        checks_keys: bool,
    },
    Truncated(Arc<Table>),
    DatabaseCreated {
        name: String,
        defaults: DatabaseDefaults,
    },
    DatabaseAltered {
        name: String,
        defaults: Option<DatabaseDefaults>,
    },
    DatabaseDropped(String),
}

#[derive(Clone, Debug)]
pub struct Creation {
    pub table: Arc<Table>,
    /// The table after LIKE.
    pub model: Option<Arc<Table>>,
    /// What the source used where the statement leaves the character set open.
    pub defaults: Option<DatabaseDefaults>,
    /// It would have replaced a table, though the history had none.
    pub clears: bool,
}

#[derive(Clone, Debug)]
pub struct Alteration {
    pub before: Arc<Table>,
    pub after: Arc<Table>,
    /// For each column of `after`, its index in `before`.
    pub origins: Vec<Option<usize>>,
    /// The second table of a partition clause.
    pub partner: Option<Arc<Table>>,
    /// What the source used where the statement leaves the character set open.
    pub defaults: Option<DatabaseDefaults>,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub before: Arc<Table>,
    /// Its name need not be mapped.
    pub after: Arc<Table>,
}
