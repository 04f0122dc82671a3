//! Checks all that a guest returns against the WIT's rules, so that the host can index it freely.

use std::collections::HashSet;

use super::wit::{Cells, ColumnType, Packed, Reads, Table, TextForm, Values, WrittenColumn};
use crate::error::{Error, Result, printable};

/// MySQL's own limits.
const MAX_COLUMNS: usize = 4096;
const MAX_NAME_CHARS: usize = 64;

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::data(format!("it returned {fault}")).help("fix the plugin or its SDK, to follow the rules in the WIT"))
}

pub fn plan(reads: &Reads, writes: &[WrittenColumn], table: &Table) -> Result<()> {
    let mut read = HashSet::new();
    for &column in &reads.columns {
        require((column as usize) < table.columns.len(), "a plan that reads a column past the table's last")?;
        require(read.insert(column), "a plan that reads a column twice")?;
    }
    require(writes.len() <= MAX_COLUMNS, "a plan that writes more columns than a table can have")?;
    let mut written = HashSet::new();
    for WrittenColumn { name, kind } in writes {
        let is_name = (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains('\0');
        require(is_name, "a plan with a column name that is empty, too long or holds NUL")?;
        require(written.insert(name.to_lowercase()), "a plan that writes a column twice")?;
        require(kind.exists(), "a plan with a column type whose size is out of range")?;
    }
    Ok(())
}

pub fn bitmap(words: &[u32], rows: u32) -> Result<()> {
    require(words.len() == rows.div_ceil(32) as usize, "a bitmap of the wrong length")?;
    let spare_is_clear = rows.is_multiple_of(32) || words.last().is_some_and(|word| word >> (rows % 32) == 0);
    require(spare_is_clear, "a bitmap with bits past the last row")
}

pub fn columns(columns: &[Cells], writes: &[WrittenColumn], rows: u32) -> Result<()> {
    require(columns.len() == writes.len(), "more or fewer columns than it declared")?;
    columns.iter().zip(writes).try_for_each(|(cells, WrittenColumn { name, kind })| {
        column(cells, kind, rows).map_err(|error| error.about(format!("column `{}`", printable(name))))
    })
}

fn column(cells: &Cells, kind: &ColumnType, rows: u32) -> Result<()> {
    if !cells.nulls.is_empty() {
        bitmap(&cells.nulls, rows)?;
    }
    let count = match (&cells.values, kind.carrier(TextForm::Packed)) {
        (Values::Signed(numbers), Values::Signed(_)) => numbers.len(),
        (Values::Unsigned(numbers), Values::Unsigned(_)) => numbers.len(),
        (Values::Doubles(numbers), Values::Doubles(_)) => {
            require(numbers.iter().all(|number| number.is_finite()), "a number that is not finite")?;
            numbers.len()
        }
        (Values::Strings(strings), Values::Text(_)) => strings.len(),
        (Values::Bytes(packed), Values::Bytes(_)) => packed_count(packed)?,
        (Values::Text(packed), Values::Text(_)) => {
            let count = packed_count(packed)?;
            let splits_well = |text: &str| packed.offsets.iter().all(|&offset| text.is_char_boundary(offset as usize));
            require(str::from_utf8(&packed.data).is_ok_and(splits_well), "text that is not UTF-8")?;
            count
        }
        _ => return require(false, "values of another type than it declared"),
    };
    require(count == rows as usize, "more or fewer values than there are rows")
}

fn packed_count(Packed { offsets, data }: &Packed) -> Result<usize> {
    let spans_data = offsets.first() == Some(&0) && offsets.last().is_some_and(|&end| end as usize == data.len());
    require(spans_data && offsets.is_sorted(), "offsets that do not divide its data")?;
    Ok(offsets.len() - 1)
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

    fn exists(&self) -> bool {
        match self {
            Self::SignedInt(bytes) | Self::UnsignedInt(bytes) => matches!(bytes, 1..=4 | 8),
            Self::Bit(bits) => (1..=64).contains(bits),
            Self::Decimal(decimal) => (1..=65).contains(&decimal.precision) && decimal.scale <= decimal.precision,
            Self::Time(digits) | Self::Datetime(digits) | Self::Timestamp(digits) => *digits <= 6,
            Self::Set(labels) => labels.len() <= 64,
            _ => true,
        }
    }
}
