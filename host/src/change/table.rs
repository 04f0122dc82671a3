//! Table definitions, as far as rows and plugins need them. The keys that writes use come from the target.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::error::{Error, Result, printable};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

impl TableName {
    pub fn new(database: impl Into<String>, table: impl Into<String>) -> Self {
        Self { database: database.into(), table: table.into() }
    }
}

/// For messages only: this is not SQL quoting.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}.{}`", printable(&self.database), printable(&self.table))
    }
}

/// One version of a table. DDL makes a new one, so an `Arc<Table>` identifies a version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    /// In the order of the row image.
    pub columns: Vec<Column>,
    /// The character set that a new text column takes.
    pub charset: String,
    /// At most this many columns of the server's own, such as those behind functional indexes, end a row image.
    pub hidden_columns: usize,
    /// The collation that a new text column takes, if it is known.
    #[serde(default)]
    pub collation: Option<String>,
    /// Indexes in `columns`, in the key's order. Empty if it has none, and `None` if that is not known.
    #[serde(default)]
    pub primary_key: Option<Vec<usize>>,
}

impl Table {
    /// Finds a column as the server does, in any letter case.
    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.is_named(name))
    }

    /// Only these columns, in this order. It has no primary key unless all of that is among them.
    #[must_use]
    pub fn with_columns(&self, kept: &[usize]) -> Self {
        let place = |column: &usize| kept.iter().position(|kept| kept == column);
        let key = |key: &Vec<usize>| key.iter().map(place).collect::<Option<_>>().unwrap_or_default();
        let columns = kept.iter().map(|&column| self.columns[column].clone()).collect();
        Self { columns, primary_key: self.primary_key.as_ref().map(key), ..self.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// The server computes it, so it is never written.
    pub generated: bool,
    /// Of text, an ENUM or a SET, if it is known. `utf8_…` is spelled `utf8mb3_…`.
    #[serde(default)]
    pub collation: Option<String>,
}

impl Column {
    pub fn new(name: impl Into<String>, kind: ColumnType) -> Self {
        Self { name: name.into(), kind, generated: false, collation: None }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase))
    }
}

/// What a row image needs beyond its table map, which gives the lengths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnType {
    Int {
        bytes: u8,
        unsigned: bool,
    },
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Bit {
        bits: u8,
    },
    Year,
    Date,
    Time {
        fsp: u8,
    },
    DateTime {
        fsp: u8,
    },
    Timestamp {
        fsp: u8,
    },
    /// CHAR, VARCHAR and TEXT. `charset` is MySQL's name for it, with `utf8` spelled `utf8mb3`.
    Text {
        charset: String,
    },
    /// BINARY, VARBINARY and BLOB.
    Binary,
    Enum {
        labels: Vec<String>,
    },
    Set {
        labels: Vec<String>,
    },
    /// MySQL's binary JSON. MariaDB's JSON is `Text`.
    Json,
    Geometry,
    Vector,
    /// MariaDB's UUID, INET4 and INET6, which are logged as BINARY(n).
    Packed {
        name: String,
    },
}

impl ColumnType {
    pub fn is_collated(&self) -> bool {
        matches!(self, ColumnType::Text { .. } | ColumnType::Enum { .. } | ColumnType::Set { .. })
    }

    pub fn labels(&self) -> Option<&[String]> {
        match self {
            ColumnType::Enum { labels } | ColumnType::Set { labels } => Some(labels),
            _ => None,
        }
    }

    /// An ENUM's label or a SET's labels, as MySQL prints them.
    pub fn member_text(&self, value: Value<'_>) -> Result<Cow<'_, str>> {
        let text = match (self, value) {
            (ColumnType::Enum { .. }, Value::Enum(0)) => Some("".into()),
            (ColumnType::Enum { labels }, Value::Enum(number)) => labels.get(number as usize - 1).map(Cow::from),
            (ColumnType::Set { labels }, Value::Set(members)) if members.unbounded_shr(labels.len() as u32) == 0 => {
                let held = labels.iter().zip(0..u64::BITS).filter(|(_, place)| members >> place & 1 == 1);
                Some(held.map(|(label, _)| label.as_str()).collect::<Vec<_>>().join(",").into())
            }
            _ => None,
        };
        match text {
            Some(text) if !text.contains(Self::UNKNOWN_IN_LABEL) => Ok(text),
            Some(_) => Err(Error::data(
                "the label of its value is not known, since the source could not print it or has converted it",
            )
            .help(
                "declare the column again on the source with ALTER TABLE … MODIFY, and pass over the changes \
                 before that with `lontra skip`",
            )),
            None => Err(Error::data("its value does not fit the members of its known definition")
                .help("read the table's definition again with `lontra reset PIPELINE --to START`")),
        }
    }

    /// Stands where a catalog printed `?`, which may mean any four-byte character, and no more could be learned.
    pub const UNKNOWN_IN_LABEL: char = char::REPLACEMENT_CHARACTER;

    /// Stands for a label of which nothing is known but its place.
    pub const UNKNOWN_LABEL: &str = "\u{FFFD}…";

    pub fn same_label(one: &str, other: &str) -> bool {
        if one == Self::UNKNOWN_LABEL || other == Self::UNKNOWN_LABEL {
            return true;
        }
        let may_be = |a: char, b: char| a == b || (a == Self::UNKNOWN_IN_LABEL && (b == '?' || b.len_utf8() == 4));
        one.chars().count() == other.chars().count()
            && one.chars().zip(other.chars()).all(|(a, b)| may_be(a, b) || may_be(b, a))
    }
}

/// For messages only: it leaves out lengths and labels.
impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ColumnType::Int { bytes, unsigned } => {
                let size = ["TINY", "SMALL", "MEDIUM", ""].get(usize::from(*bytes).wrapping_sub(1)).unwrap_or(&"BIG");
                write!(f, "{size}INT{}", if *unsigned { " UNSIGNED" } else { "" })
            }
            ColumnType::Decimal { precision, scale } => write!(f, "DECIMAL({precision},{scale})"),
            ColumnType::Bit { bits } => write!(f, "BIT({bits})"),
            ColumnType::Time { fsp } => write!(f, "TIME({fsp})"),
            ColumnType::DateTime { fsp } => write!(f, "DATETIME({fsp})"),
            ColumnType::Timestamp { fsp } => write!(f, "TIMESTAMP({fsp})"),
            ColumnType::Text { charset } => write!(f, "{charset} text"),
            ColumnType::Binary => f.write_str("binary string"),
            ColumnType::Enum { .. } => f.write_str("ENUM"),
            ColumnType::Set { .. } => f.write_str("SET"),
            ColumnType::Packed { name } => f.write_str(&name.to_uppercase()),
            simple => f.write_str(&format!("{simple:?}").to_uppercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_is_not_known_is_never_given_out() {
        let kind = ColumnType::Set { labels: vec!["a?".into(), "b\u{FFFD}".into()] };
        assert_eq!(kind.member_text(Value::Set(1)).unwrap(), "a?");
        assert!(kind.member_text(Value::Set(3)).unwrap_err().cause.contains("not known"));
        assert!(ColumnType::same_label("b\u{FFFD}", "b😀") && ColumnType::same_label("b?", "b\u{FFFD}"));
        assert!(!ColumnType::same_label("😀", "😁") && !ColumnType::same_label("😀", "?"));
    }
}
