//! Reads and builds the columns that cross the boundary.

use std::mem::take;

use crate::bindings::processor::ImageColumn;
use crate::bindings::types::{Cells, Packed, Rows, Values};
use crate::{ColumnType, FromValue, Result, Value};

#[inline]
pub(crate) fn bit(bitmap: &[u32], row: usize) -> bool {
    bitmap.get(row / 32).is_some_and(|word| word >> (row % 32) & 1 == 1)
}

#[inline]
pub(crate) fn set_bit(bitmap: &mut Vec<u32>, row: usize) {
    if bitmap.len() <= row / 32 {
        bitmap.resize(row / 32 + 1, 0);
    }
    bitmap[row / 32] |= 1 << (row % 32);
}

/// With just enough words for this many rows.
pub(crate) fn sized(mut bitmap: Vec<u32>, rows: usize) -> Vec<u32> {
    bitmap.resize(rows.div_ceil(32), 0);
    bitmap
}

#[derive(Clone, Debug)]
pub(crate) struct Reader {
    cells: Cells,
    /// A text column's data.
    text: String,
    pub absent: Vec<u32>,
}

impl Reader {
    pub fn new(mut cells: Cells) -> Result<Self> {
        let text = if let Values::Text(packed) = &mut cells.values { take(&mut packed.data) } else { Vec::new() };
        // SAFETY: the WIT has the host send valid UTF-8, and a `Builder` takes nothing else. Checking it again would cost
        // a mask as much as its own work.
        Ok(Self { cells, text: unsafe { String::from_utf8_unchecked(text) }, absent: Vec::new() })
    }

    pub fn of_image(column: ImageColumn) -> Result<Self> {
        Ok(Self { absent: column.absent, ..Self::new(column.cells)? })
    }

    #[inline]
    pub fn value(&self, row: usize) -> Value<'_> {
        if bit(&self.cells.nulls, row) {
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

/// Row images, by the column.
#[derive(Debug)]
pub(crate) struct Slice {
    pub count: usize,
    pub columns: Vec<Reader>,
}

impl Slice {
    pub fn text_bytes(&self) -> usize {
        self.columns.iter().map(|column| column.text.len()).max().unwrap_or(0)
    }
    pub fn new(rows: Rows) -> Result<Self> {
        let columns = rows.columns.into_iter().map(Reader::new).collect::<Result<_>>()?;
        Ok(Self { count: rows.count as usize, columns })
    }
}

pub(crate) struct Builder {
    cells: Cells,
    absent: Vec<u32>,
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
            _ if kind.holds_bytes() => Values::Bytes(packed()),
            _ => Values::Text(packed()),
        };
        Self { cells: Cells { values, nulls: Vec::new() }, absent: Vec::new(), len: 0 }
    }

    /// Text that is computed tends to be as long as what it is computed from.
    pub fn expecting(mut self, bytes: usize) -> Self {
        if let Values::Text(packed) = &mut self.cells.values {
            packed.data.reserve(bytes);
        }
        self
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

    /// Makes absent every row before `row` that has no value yet.
    #[inline]
    pub fn skip_to(&mut self, row: usize) {
        while self.len < row {
            set_bit(&mut self.absent, self.len);
            self.push(Value::Null);
        }
    }

    pub fn finish(self) -> Cells {
        Cells { nulls: sized(self.cells.nulls, self.len), values: self.cells.values }
    }

    pub fn finish_image(mut self, rows: usize) -> ImageColumn {
        self.skip_to(rows);
        ImageColumn { absent: sized(take(&mut self.absent), rows), cells: self.finish() }
    }
}

/// One value, in a column of one row. `None` if the type cannot hold it.
pub(crate) fn single(kind: &ColumnType, value: Value) -> Option<Cells> {
    let mut builder = Builder::new(kind, 1);
    builder.push(value).map(|()| builder.finish())
}
