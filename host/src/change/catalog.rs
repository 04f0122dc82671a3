//! Tables as a server describes them now.

use super::{Table, TableName};

#[derive(Clone, Debug)]
pub struct Described {
    pub table: Table,
    /// One for each of `table.columns`.
    pub details: Vec<ColumnDetail>,
    pub unique_indexes: Vec<UniqueIndex>,
    pub triggers: Vec<String>,
    pub transactional: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnDetail {
    pub collation: Option<String>,
    pub nullable: bool,
    /// An insert must give it a value.
    pub required: bool,
    /// The most characters of a text column, or bytes of a binary one.
    pub length: Option<u64>,
    /// It takes the server's clock in every update that does not assign it.
    pub self_updating: bool,
}

#[derive(Clone, Debug)]
pub struct UniqueIndex {
    pub name: String,
    pub primary: bool,
    /// Whether a statement can ask for it by name.
    pub visible: bool,
    pub parts: Vec<IndexPart>,
}

#[derive(Clone, Debug)]
pub struct IndexPart {
    /// `None` for an expression.
    pub column: Option<String>,
    pub prefix: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    pub name: String,
    pub child: TableName,
    pub columns: Vec<String>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
    pub on_delete: Reaction,
    pub on_update: Reaction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reaction {
    Refuse,
    Cascade,
    SetNull,
}

impl ForeignKey {
    /// Whether a change to the parent can change the child.
    pub fn cascades(&self) -> bool {
        self.on_delete != Reaction::Refuse || self.on_update != Reaction::Refuse
    }
}
