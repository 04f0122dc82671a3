//! The parts of a CREATE TABLE or an ALTER TABLE, by which it can be taken apart and put together again.

use crate::schema::lex::Span;

/// These follow the last clause without a comma.
pub const PARTITIONING: &[&str] = &["PARTITION BY", "REMOVE PARTITIONING"];

#[derive(Clone, Debug)]
pub struct Clause {
    /// It leaves out a leading ADD. A new table's options start with the parenthesis that ends its columns.
    pub span: Span,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    /// An index in the layout's edits.
    Column(usize),
    /// ALTER COLUMN, which sets a default or the visibility.
    ColumnSetting {
        name: String,
        setting: Span,
    },
    /// A new index or constraint.
    Key,
    /// It drops, renames or alters an index or constraint, whose name is `at`.
    KnownKey {
        name: String,
        at: Span,
    },
    NewName,
    Conversion,
    Partitioning,
    /// It works on the partitions that the table has.
    Partitions {
        moves_rows: bool,
    },
    /// It says how the server is to work, and leaves no mark on the table.
    Manner,
    Options,
}

/// What a column's definition says beside its type.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    pub kind: Span,
    /// All between the type and FIRST or AFTER.
    pub attributes: Span,
    pub not_null: Option<Span>,
    pub default: Option<Span>,
    /// That of a generated column.
    pub expression: Option<Span>,
    /// Each CHECK and REFERENCES.
    pub constraints: Vec<Span>,
    pub primary: bool,
    pub unique: bool,
    /// It takes a counter or the clock.
    pub fills_itself: bool,
    /// Two servers would compute its default differently.
    pub volatile: bool,
}
