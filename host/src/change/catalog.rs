//! Tables as a server describes them now.

use super::{Cell, Table, TableName, Value};

#[derive(Clone, Debug)]
pub struct Described {
    pub table: Table,
    /// One for each of `table.columns`.
    pub details: Vec<ColumnDetail>,
    pub unique_indexes: Vec<UniqueIndex>,
    pub triggers: Vec<String>,
    pub transactional: bool,
    /// A generated column or a CHECK reads or makes a TIMESTAMP.
    pub zoned: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnDetail {
    /// The type as the server prints it.
    pub declared: String,
    pub fit: Fit,
    /// It is generated, and kept in the row.
    pub stored: bool,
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

/// How a column alters a value without raising an error, even in a strict session.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fit {
    #[default]
    Exact,
    /// It cuts the trailing spaces past this many characters.
    Spaces(usize),
    /// It pads to this many bytes.
    Bytes(usize),
    /// It rounds to this many decimal places.
    Places(i32),
}

impl Fit {
    /// It may say so of a value that does fit, but never the reverse.
    pub fn may_change(self, cell: Cell<'_>) -> bool {
        let Cell::Value(value) = cell else { return false };
        match self {
            Fit::Exact => false,
            Fit::Spaces(kept) => value.bytes.len() > kept && matches!(value.bytes, [.., b' '] | [.., b' ', 0]),
            Fit::Bytes(width) => {
                !matches!(value.decode(), Ok(Value::Binary { bytes, zeros }) if bytes.len() + zeros == width)
            }
            Fit::Places(places) => {
                let Ok(Value::Double(number)) = value.decode() else { return false };
                let rounded = (number * 10f64.powi(places)).round() / 10f64.powi(places);
                number != rounded && number != f64::from(rounded as f32)
            }
        }
    }
}
