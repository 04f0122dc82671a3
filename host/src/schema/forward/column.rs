//! One column's definition, through a view.

use super::key::translate;
use super::names::Wording;
use super::view::Fate;
use super::writer::quote;
use crate::change::{Column, ColumnType};
use crate::error::{Error, Result, printable};
use crate::schema::lex::Span;
use crate::schema::parse::{ColumnSpec, Key};

/// It holds any mask of a value this long, and can be a key.
const SHORT_STRING: u64 = 255;

pub fn is_indexable(kind: &ColumnType) -> bool {
    !matches!(kind, ColumnType::Json | ColumnType::Geometry | ColumnType::Vector)
}

impl Wording<'_> {
    /// The column's name on the target with its definition there, or `None` if it is withheld.
    ///
    /// A rewritten column keeps nothing of the source's text, since a default, a CHECK or a comment may hold its values.
    pub fn column(&mut self, spec: &ColumnSpec, fate: Fate<'_>) -> Result<Option<Vec<u8>>> {
        let traits = &spec.traits;
        for span in &traits.constraints {
            let key = Key::read(self.writer.read(span))?;
            let passes = matches!(fate, Fate::Passed(_)) && translate(&mut self.writer, self.view, &key.parts).is_ok();
            let reference = key.reference.filter(|_| !self.writer.is_removed(span.start));
            if !reference.map_or(Ok(passes), |reference| self.refers(&reference, passes))? {
                self.writer.replace(span, " ");
            }
        }
        match fate {
            Fate::Withheld => Ok(None),
            Fate::Rewritten(column) => {
                let was_short = !matches!(
                    spec.kind.resolve("binary", None),
                    ColumnType::Json | ColumnType::Geometry | ColumnType::Vector | ColumnType::Set { .. }
                ) && !spec.kind.is_large
                    && spec.kind.capacity <= SHORT_STRING;
                let index = self.view.source.column_index(&spec.name);
                let is_key = self.view.source.primary_key.iter().flatten().any(|&part| Some(part) == index);
                let length = match () {
                    () if was_short => Some(SHORT_STRING),
                    () => (is_key && !spec.kind.is_large).then_some(spec.kind.capacity),
                };
                let role = if traits.primary {
                    " PRIMARY KEY"
                } else if is_key {
                    " NOT NULL"
                } else {
                    " NULL"
                };
                self.writer.encode(&(declare(column, length)? + role)).map(Some)
            }
            Fate::Passed(column) => {
                for expression in traits.expression.iter().chain(&traits.default) {
                    self.check_reads(&spec.name, expression)?;
                }
                self.compose(&quote(&column.name), &[&traits.kind, &traits.attributes]).map(Some)
            }
        }
    }

    /// The target could not compute the expression, and its result would give the other column away.
    pub fn check_reads(&mut self, column: &str, expression: &Span) -> Result<()> {
        translate(&mut self.writer, self.view, expression).map_err(|read| {
            let (column, read) = (printable(column), printable(&read));
            Error::data(format!("its column `{column}` is computed from `{read}`, which is withheld or rewritten"))
                .help(format!("put `{column}` in `exclude`, or mask it too; then run `lontra resume`"))
        })
    }
}

/// The name and type of a column that a plugin fills. A string without a `length` takes any.
pub fn declare(column: &Column, length: Option<u64>) -> Result<String> {
    let kind = match (&column.kind, length) {
        (ColumnType::Text { charset }, _) => {
            let name = length.map_or("LONGTEXT".to_owned(), |length| format!("VARCHAR({length})"));
            let collation = column.collation.iter().find(|name| name.starts_with(charset.as_str()));
            let collation = collation.map(|name| format!(" COLLATE {}", quote(name))).unwrap_or_default();
            format!("{name} CHARACTER SET {}{collation}", quote(charset))
        }
        (ColumnType::Binary, Some(length)) => format!("VARBINARY({length})"),
        (ColumnType::Binary, None) => "LONGBLOB".to_owned(),
        (ColumnType::Enum { labels } | ColumnType::Set { labels }, _) => {
            // In hex they read the same under any `sql_mode` and client.
            let labels: Vec<_> = labels.iter().map(|label| format!("X'{}'", hex::encode(label))).collect();
            format!("{}({}) CHARACTER SET utf8mb4", column.kind, labels.join(", "))
        }
        (ColumnType::Packed { name }, _) if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            return Err(Error::data(format!("a plugin gives `{}` a type that is not known", printable(&column.name)))
                .help("define the column on the target yourself, then run `lontra skip`"));
        }
        (other, _) => other.to_string(),
    };
    Ok(format!("{} {kind}", quote(&column.name)))
}
