//! What the schema needs to know of a pipeline's table entries.

use crate::change::TableName;

pub trait Mapping: Send + Sync {
    /// `None` for a table that is not replicated. The helper tables of gh-ost and pt-online-schema-change
    /// follow the entry of the table that they replace.
    fn follow(&self, table: &TableName) -> Option<Followed>;

    /// `Some` if any table of the database could be mapped.
    fn database(&self, database: &str) -> Option<FollowedDatabase>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Followed {
    pub target: TableName,
    /// Tells entries apart.
    pub entry: usize,
    pub has_plugins: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FollowedDatabase {
    pub target: String,
    /// An entry maps `db.*`.
    pub whole: bool,
}
