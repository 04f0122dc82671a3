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
    /// It is generated from dates or a division, so the writer's `sql_mode` and other settings have a say.
    pub unsettled: bool,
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
    /// A DOUBLE that rounds to this many decimal places.
    Places(u32),
    /// A FLOAT that does.
    FloatPlaces(u32),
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
            Fit::Places(_) | Fit::FloatPlaces(_) => {
                matches!(value.decode(), Ok(Value::Double(number)) if self.rounded(number) != number)
            }
        }
    }

    /// By the server's own steps, which can move a number that they have rounded before.
    pub fn rounded(self, number: f64) -> f64 {
        match self {
            Fit::Places(places) => {
                let scale = 10u128.saturating_pow(places) as f64;
                number.floor() + ((number - number.floor()) * scale).round_ties_even() / scale
            }
            Fit::FloatPlaces(places) => f64::from(Fit::Places(places).rounded(number) as f32),
            _ => number,
        }
    }

    /// What to assign, for the column to hold `number`. That is `number` itself if nothing else does better.
    pub fn input_for(self, number: f64) -> f64 {
        if self.rounded(number) == number {
            return number;
        }
        // The fraction of a small negative number is coarser than the number.
        let coarsest = number.abs().max(number - number.floor());
        let step = (coarsest - coarsest.next_down()) / 2.0;
        let mut nearby = (1..16).flat_map(|steps| [steps, -steps]).map(|steps| number + f64::from(steps) * step);
        nearby.find(|&input| self.rounded(input) == number).unwrap_or(number)
    }
}
