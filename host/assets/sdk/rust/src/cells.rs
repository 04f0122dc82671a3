//! Reads and builds the columns that cross the boundary.

use crate::bindings::types::{Cells, Packed, Values};
use crate::{ColumnType, FromValue, Result, Value};

#[inline]
pub(crate) fn set_bit(bitmap: &mut [u32], row: usize) {
    bitmap[row / 32] |= 1 << (row % 32);
}

pub(crate) fn empty_bitmap(rows: usize) -> Vec<u32> {
    vec![0; rows.div_ceil(32)]
}

pub(crate) struct Reader<'a> {
    cells: &'a Cells,
    /// A text column's data, checked once for all its rows.
    text: &'a str,
}

impl<'a> Reader<'a> {
    pub fn new(cells: &'a Cells) -> Result<Self> {
        let text = if let Values::Text(packed) = &cells.values { str::from_utf8(&packed.data)? } else { "" };
        Ok(Self { cells, text })
    }

    #[inline]
    pub fn value(&self, row: usize) -> Value<'a> {
        if self.cells.nulls.get(row / 32).is_some_and(|word| word >> (row % 32) & 1 == 1) {
            return Value::Null;
        }
        let span = |packed: &Packed| packed.offsets[row] as usize..packed.offsets[row + 1] as usize;
        match &self.cells.values {
            Values::Signed(numbers) => Value::Signed(numbers[row]),
            Values::Unsigned(numbers) => Value::Unsigned(numbers[row]),
            Values::Doubles(numbers) => Value::Double(numbers[row]),
            Values::Text(packed) => Value::Text(&self.text[span(packed)]),
            Values::Strings(strings) => Value::Text(&strings[row]),
            Values::Bytes(packed) => Value::Bytes(&packed.data[span(packed)]),
        }
    }
}

pub(crate) struct Builder {
    pub cells: Cells,
    pub len: usize,
}

impl Builder {
    pub fn new(kind: &ColumnType, rows: usize) -> Self {
        use ColumnType as Type;
        let packed = || {
            let mut offsets = Vec::with_capacity(rows + 1);
            offsets.push(0);
            Packed { offsets, data: Vec::with_capacity(rows * 16) }
        };
        let values = match kind {
            Type::SignedInt(_) => Values::Signed(Vec::with_capacity(rows)),
            Type::UnsignedInt(_) | Type::Bit(_) | Type::Year => Values::Unsigned(Vec::with_capacity(rows)),
            Type::Float | Type::Double => Values::Doubles(Vec::with_capacity(rows)),
            Type::Binary | Type::Geometry | Type::Vector | Type::Other(_) => Values::Bytes(packed()),
            _ => Values::Text(packed()),
        };
        Self { cells: Cells { values, nulls: empty_bitmap(rows) }, len: 0 }
    }

    /// `None` if the column's type cannot hold the value.
    #[inline]
    pub fn push(&mut self, value: Value) -> Option<()> {
        fn or_default<'a, T: FromValue<'a> + Default>(value: Value<'a>) -> Option<T> {
            Option::<T>::from_value(value).map(Option::unwrap_or_default)
        }
        fn append(packed: &mut Packed, bytes: &[u8]) {
            packed.data.extend_from_slice(bytes);
            packed.offsets.push(packed.data.len() as u32);
        }
        match &mut self.cells.values {
            Values::Signed(numbers) => numbers.push(or_default(value)?),
            Values::Unsigned(numbers) => numbers.push(or_default(value)?),
            Values::Doubles(numbers) => numbers.push(or_default(value).filter(|number: &f64| number.is_finite())?),
            Values::Text(packed) => append(packed, or_default::<&str>(value)?.as_bytes()),
            Values::Strings(strings) => strings.push(or_default::<&str>(value)?.to_owned()),
            Values::Bytes(packed) => append(packed, or_default(value)?),
        }
        if matches!(value, Value::Null) {
            set_bit(&mut self.cells.nulls, self.len);
        }
        self.len += 1;
        Some(())
    }
}
