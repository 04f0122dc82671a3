//! The WIT's types, and the handling of its columns. A column from a guest must be validated before it is read.

pub use super::bindings::exports::lontra::plugin::file_resolver::Files;
pub use super::bindings::exports::lontra::plugin::processor::{
    ChangeKind, Changes, Emitted, ImageColumn, Needs, Origin, OtherTable, Outcome, Transaction,
};
pub use super::bindings::exports::lontra::plugin::view::Projection;
pub use super::bindings::lontra::plugin::lookup::Answer;
pub use super::bindings::lontra::plugin::types::*;

/// One value of a column, in the case that carries it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Carried<'a> {
    Null,
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    /// UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
}

/// A bit past the end is clear.
#[inline]
pub fn bit(bitmap: &[u32], row: usize) -> bool {
    bitmap.get(row / 32).is_some_and(|word| word >> (row % 32) & 1 == 1)
}

/// Adds the bit of row number `row`, which follows the last.
#[inline]
pub fn push_bit(bitmap: &mut Vec<u32>, row: usize, set: bool) {
    if row.is_multiple_of(32) {
        bitmap.push(0);
    }
    if set {
        bitmap[row / 32] |= 1 << (row % 32);
    }
}

impl ColumnType {
    /// No values yet, in the case that carries this type.
    pub fn carrier(&self, text_form: TextForm) -> Values {
        let packed = || Packed { offsets: vec![0], data: Vec::new() };
        match self {
            Self::SignedInt(_) => Values::Signed(Vec::new()),
            Self::UnsignedInt(_) | Self::Bit(_) | Self::Year => Values::Unsigned(Vec::new()),
            Self::Float | Self::Double => Values::Doubles(Vec::new()),
            Self::Binary | Self::Geometry | Self::Vector | Self::Other(_) => Values::Bytes(packed()),
            _ if text_form == TextForm::Strings => Values::Strings(Vec::new()),
            _ => Values::Text(packed()),
        }
    }
}

impl Packed {
    #[inline]
    fn get(&self, row: usize) -> &[u8] {
        &self.data[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    fn push(&mut self, bytes: &[u8]) {
        self.data.extend_from_slice(bytes);
        self.end_value();
    }

    /// Makes a value of what was added to `data`, and gives its size.
    ///
    /// A column is far smaller than 4 GiB by the time that it crosses, so a wrapped offset is never used.
    #[inline]
    pub fn end_value(&mut self) -> usize {
        let start = self.offsets[self.offsets.len() - 1];
        self.offsets.push(self.data.len() as u32);
        self.data.len() - start as usize
    }
}

impl Values {
    #[inline]
    pub fn get(&self, row: usize) -> Carried<'_> {
        match self {
            Values::Signed(numbers) => Carried::Signed(numbers[row]),
            Values::Unsigned(numbers) => Carried::Unsigned(numbers[row]),
            Values::Doubles(numbers) => Carried::Double(numbers[row]),
            Values::Text(packed) => Carried::Text(packed.get(row)),
            Values::Strings(strings) => Carried::Text(strings[row].as_bytes()),
            Values::Bytes(packed) => Carried::Bytes(packed.get(row)),
        }
    }

    pub fn reserve(&mut self, rows: usize, bytes: usize) {
        match self {
            Values::Signed(numbers) => numbers.reserve(rows),
            Values::Unsigned(numbers) => numbers.reserve(rows),
            Values::Doubles(numbers) => numbers.reserve(rows),
            Values::Strings(strings) => strings.reserve(rows),
            Values::Text(packed) | Values::Bytes(packed) => {
                packed.offsets.reserve(rows);
                packed.data.reserve(bytes);
            }
        }
    }

    /// For a row that has no value.
    pub fn push_placeholder(&mut self) {
        match self {
            Values::Signed(numbers) => numbers.push(0),
            Values::Unsigned(numbers) => numbers.push(0),
            Values::Doubles(numbers) => numbers.push(0.0),
            Values::Strings(strings) => strings.push(String::new()),
            Values::Text(packed) | Values::Bytes(packed) => packed.push(&[]),
        }
    }
}

impl Cells {
    #[inline]
    pub fn get(&self, row: usize) -> Carried<'_> {
        if bit(&self.nulls, row) { Carried::Null } else { self.values.get(row) }
    }

    /// Adds row number `row`, and gives its size. `None` if the column cannot carry the value.
    pub fn push(&mut self, row: usize, value: Carried<'_>) -> Option<usize> {
        push_bit(&mut self.nulls, row, value == Carried::Null);
        match (&mut self.values, value) {
            (values, Carried::Null) => values.push_placeholder(),
            (Values::Signed(numbers), Carried::Signed(number)) => numbers.push(number),
            (Values::Signed(numbers), Carried::Unsigned(number)) => numbers.push(number.try_into().ok()?),
            (Values::Unsigned(numbers), Carried::Signed(number)) => numbers.push(number.try_into().ok()?),
            (Values::Unsigned(numbers), Carried::Unsigned(number)) => numbers.push(number),
            (Values::Doubles(numbers), Carried::Double(number)) => numbers.push(number),
            (values, Carried::Text(bytes) | Carried::Bytes(bytes)) => {
                match values {
                    Values::Strings(strings) => strings.push(str::from_utf8(bytes).ok()?.to_owned()),
                    Values::Text(packed) => packed.push(str::from_utf8(bytes).ok()?.as_bytes()),
                    Values::Bytes(packed) => packed.push(bytes),
                    _ => return None,
                }
                return Some(bytes.len());
            }
            _ => return None,
        }
        Some(0)
    }
}

impl Answer {
    /// No rows yet.
    pub fn of(columns: Vec<Column>, form: TextForm) -> Self {
        let cells = columns.iter().map(|column| Cells { values: column.kind.carrier(form), nulls: Vec::new() });
        Self { rows: Rows { count: 0, columns: cells.collect() }, columns, owners: Vec::new() }
    }

    /// Follows a push to each column.
    pub fn end_row(&mut self, owner: u32) {
        self.owners.push(owner);
        self.rows.count += 1;
    }
}
