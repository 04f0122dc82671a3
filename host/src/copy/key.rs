//! The key that a table is read in order of, and ranges of it.
//!
//! A row's key has the same bytes in a read and in the binlog, so bytes tell rows apart. They do not give the order
//! of text, and that is left to the source: no collation is emulated.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::read::encode;
use crate::change::{Cell, ColumnType, Encoded, Encoding, Table, Value};
use crate::error::{Error, Result};
use crate::mysql::{Session, quote_name};

const KEYS_PER_QUESTION: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyColumn {
    pub name: String,
    pub kind: ColumnType,
    pub collation: Option<String>,
}

/// The values of a key's columns, or of its first few.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(Vec<Part>);

/// In one encoding for each value, so that it outlasts a widened integer or a rebuilt table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Part {
    encoding: Encoding,
    bytes: Vec<u8>,
}

/// `None` is an open end. A bound may be just the start of a key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub after: Option<Key>,
    pub up_to: Option<Key>,
}

impl KeyColumn {
    /// Where each column lies in `table`, if all are there and still hold the same values.
    pub fn find(key: &[Self], table: &Table) -> Option<Vec<usize>> {
        let find = |column: &Self| {
            table.column_index(&column.name).filter(|&index| column.orders_like(&table.columns[index].kind))
        };
        key.iter().map(find).collect()
    }

    pub fn are_alike(one: &[Self], other: &[Self]) -> bool {
        let alike = |(one, other): (&Self, &Self)| {
            one.name == other.name && one.collation == other.collation && one.orders_like(&other.kind)
        };
        one.len() == other.len() && one.iter().zip(other).all(alike)
    }

    fn orders_like(&self, kind: &ColumnType) -> bool {
        match (&self.kind, kind) {
            (ColumnType::Int { .. }, ColumnType::Int { .. }) => true,
            (ColumnType::Text { charset: ours, .. }, ColumnType::Text { charset: theirs, .. }) => ours == theirs,
            (ours, theirs) => ours == theirs,
        }
    }

    fn only_source_orders(&self) -> bool {
        matches!(self.kind, ColumnType::Text { .. } | ColumnType::Packed { .. })
    }

    fn literal(&self, part: &Part) -> Result<String> {
        Ok(match (part.value()?, &self.kind) {
            (Value::Int(number), _) => number.to_string(),
            (Value::UInt(number) | Value::Enum(number) | Value::Set(number), _) => number.to_string(),
            (Value::Double(number), _) => format!("{number:e}"),
            (Value::Decimal(number), _) => number.to_string(),
            (Value::Date(date), _) => format!("'{date}'"),
            (Value::Time(time), _) => format!("'{time}'"),
            (Value::DateTime(moment), _) => format!("'{moment}'"),
            (_, ColumnType::Text { charset, .. }) => {
                let collation = self.collation.iter().map(|name| format!(" COLLATE {}", quote_name(name)));
                format!("_{charset} X'{}'{}", hex::encode(&part.bytes), collation.collect::<String>())
            }
            (_, ColumnType::Packed { name }) => format!("CAST(X'{}' AS {name})", hex::encode(&part.bytes)),
            _ => format!("X'{}'", hex::encode(&part.bytes)),
        })
    }

    /// A condition that the column lies to that side of `part`.
    fn term(&self, side: Ordering, part: &Part) -> Result<String> {
        let name = quote_name(&self.name);
        if let (Some(labels), Value::Enum(number)) = (self.kind.labels(), part.value()?) {
            // An index serves an ENUM only for equality.
            let members = (0..=labels.len() as u64).filter(|member| member.cmp(&number) == side);
            let list = members.map(|member| member.to_string()).collect::<Vec<_>>().join(",");
            return Ok(if list.is_empty() { "FALSE".to_owned() } else { format!("{name} IN ({list})") });
        }
        Ok(format!("{name} {} {}", operator(side), self.literal(part)?))
    }
}

fn operator(side: Ordering) -> char {
    match side {
        Ordering::Less => '<',
        Ordering::Equal => '=',
        Ordering::Greater => '>',
    }
}

impl Part {
    fn of(cell: Cell<'_>) -> Option<Self> {
        let Cell::Value(encoded) = cell else { return None };
        let mut bytes = Vec::new();
        let encoding = match (encoded.encoding, encoded.decode().ok()?) {
            (Encoding::Signed, Value::Int(number)) => return Some(Self::integer(number.into())),
            (Encoding::Unsigned, Value::UInt(number)) => return Some(Self::integer(number.into())),
            (Encoding::OldTime, Value::Time(time)) => encode::time(time, &mut bytes),
            (Encoding::OldDateTime, Value::DateTime(moment)) => encode::date_time(moment, &mut bytes),
            (Encoding::OldTimestamp, Value::DateTime(moment)) => encode::timestamp(moment, &mut bytes)?,
            (_, Value::Binary { bytes: start, zeros }) => {
                bytes = [start, &vec![0; zeros]].concat();
                Encoding::Binary { width: 0 }
            }
            (encoding, _) => {
                bytes.extend(encoded.bytes);
                encoding
            }
        };
        Some(Self { encoding, bytes })
    }

    fn integer(number: i128) -> Self {
        let encoding = if number < 0 { Encoding::Signed } else { Encoding::Unsigned };
        Self { encoding, bytes: number.to_le_bytes()[..8].to_vec() }
    }

    fn encoded(&self) -> Encoded<'_> {
        Encoded { encoding: self.encoding, bytes: &self.bytes }
    }

    fn value(&self) -> Result<Value<'_>> {
        self.encoded().decode()
    }

    fn number(&self) -> Option<i128> {
        match self.value().ok()? {
            Value::Int(number) => Some(number.into()),
            Value::UInt(number) | Value::Enum(number) => Some(number.into()),
            Value::Date(date) => Some(i128::from(date.year) << 9 | i128::from(date.month) << 5 | i128::from(date.day)),
            _ => None,
        }
    }

    /// Not for the columns that only the source can order. Decimals and times are stored in the order of their bytes.
    fn compare(&self, other: &Self) -> Ordering {
        match (self.value(), other.value(), self.number().zip(other.number())) {
            (Ok(Value::Double(ours)), Ok(Value::Double(theirs)), _) => (ours + 0.0).total_cmp(&(theirs + 0.0)),
            (.., Some((ours, theirs))) => ours.cmp(&theirs),
            _ => self.bytes.cmp(&other.bytes),
        }
    }
}

impl Key {
    /// `None` if a cell is absent.
    pub fn of<'a>(columns: &[usize], cell: impl Fn(usize) -> Cell<'a>) -> Option<Self> {
        columns.iter().map(|&column| Part::of(cell(column))).collect::<Option<_>>().map(Self)
    }

    /// The start of a key whose first column is an integer.
    pub fn starting_with(number: i128) -> Self {
        Self(vec![Part::integer(number)])
    }

    pub fn leading_number(&self) -> Option<i128> {
        self.0.first()?.number()
    }

    /// A condition that finds the row, or one that its index takes for the same.
    pub fn condition(&self, key: &[KeyColumn]) -> Result<String> {
        let terms = key.iter().zip(&self.0).map(|(column, part)| column.term(Ordering::Equal, part));
        Ok(terms.collect::<Result<Vec<_>>>()?.join(" AND "))
    }

    /// A condition that finds the row, and none whose key is spelled otherwise.
    pub fn exact_condition(&self, key: &[KeyColumn]) -> Result<String> {
        let text = key.iter().zip(&self.0).filter(|(column, _)| matches!(column.kind, ColumnType::Text { .. }));
        let spelled = |(column, part): (&KeyColumn, &Part)| {
            format!(" AND CAST({} AS BINARY) = X'{}'", quote_name(&column.name), hex::encode(&part.bytes))
        };
        Ok(self.condition(key)? + &text.map(spelled).collect::<String>())
    }

    fn compare(&self, bound: &Self) -> Ordering {
        let mut parts = self.0.iter().zip(&bound.0).map(|(ours, theirs)| ours.compare(theirs));
        parts.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl Range {
    pub fn condition(&self, key: &[KeyColumn]) -> Result<String> {
        self.word(|column, side, bound| key[column].term(side, bound))
    }

    /// Spells the bounds out column by column, since a server uses no index for `(a, b) > (1, 2)`.
    fn word(&self, term: impl Fn(usize, Ordering, &Part) -> Result<String>) -> Result<String> {
        let beyond = |bound: &Option<Key>, side: Ordering| {
            let Some(Key(parts)) = bound else { return Ok("TRUE".to_owned()) };
            let on_bound = if side.is_lt() { "TRUE" } else { "FALSE" };
            parts.iter().enumerate().try_rfold(on_bound.to_owned(), |rest, (column, part)| {
                Ok(format!("({} OR {} AND {rest})", term(column, side, part)?, term(column, Ordering::Equal, part)?))
            })
        };
        let bounds: Result<_> = [(&self.after, Ordering::Greater), (&self.up_to, Ordering::Less)]
            .into_iter()
            .map(|(bound, side)| beyond(bound, side))
            .collect::<Result<Vec<_>>>();
        Ok(bounds?.join(" AND "))
    }

    /// Not for a key that only the source can order.
    pub(super) fn holds(&self, key: &Key) -> bool {
        self.after.as_ref().is_none_or(|after| key.compare(after).is_gt())
            && self.up_to.as_ref().is_none_or(|up_to| key.compare(up_to).is_le())
    }
}

/// Those of `keys` that lie in any of the ranges.
pub async fn within(
    source: &mut Session,
    columns: &[KeyColumn],
    ranges: &[&Range],
    mut keys: HashSet<Key>,
) -> Result<HashSet<Key>> {
    if ranges.is_empty() || !columns.iter().any(KeyColumn::only_source_orders) {
        keys.retain(|key| ranges.iter().any(|range| range.holds(key)));
        return Ok(keys);
    }
    let question = |Key(parts): &Key| {
        let term = |index: usize, side: Ordering, bound: &Part| match &columns[index] {
            column if column.only_source_orders() => {
                Ok(format!("{} {} {}", column.literal(&parts[index])?, operator(side), column.literal(bound)?))
            }
            _ => Ok((parts[index].compare(bound) == side).to_string()),
        };
        let ranges = ranges.iter().map(|range| range.word(term)).collect::<Result<Vec<_>>>()?;
        Ok(format!("IF({}, 'y', 'n')", ranges.join(" OR ")))
    };
    let mut found = HashSet::new();
    for keys in Vec::from_iter(keys).chunks(KEYS_PER_QUESTION) {
        let questions = keys.iter().map(question).collect::<Result<Vec<_>>>()?;
        let answers = source.one::<String>(&format!("SELECT CONCAT({})", questions.join(","))).await;
        // The server's message could quote a key.
        let answers = answers.map_err(|error| Error { cause: "the source cannot compare keys".to_owned(), ..error })?;
        found.extend(keys.iter().zip(answers.chars()).filter(|(_, answer)| *answer == 'y').map(|(key, _)| key.clone()));
    }
    Ok(found)
}
