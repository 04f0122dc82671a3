//! What a guest returns about rows.

use std::mem::discriminant;

use super::plans::MAX_COLUMNS;
use super::require;
use crate::error::{Result, printable};
use crate::sandbox::wit::{
    Cells, Emitted, Files, ImageColumn, Needs, Outcome, Packed, Rows, TextForm, Values, WrittenColumn,
};

const MAX_LOOKUP_ROWS: u32 = 1 << 16;

pub fn bitmap(words: &[u32], rows: u32) -> Result<()> {
    require(words.len() == rows.div_ceil(32) as usize, "a bitmap of the wrong length")?;
    let spare_is_clear = rows.is_multiple_of(32) || words.last().is_some_and(|word| word >> (rows % 32) == 0);
    require(spare_is_clear, "a bitmap with bits past the last row")
}

fn optional_bitmap(words: &[u32], rows: u32) -> Result<()> {
    if words.is_empty() { Ok(()) } else { bitmap(words, rows) }
}

pub fn columns<'a>(
    columns: impl ExactSizeIterator<Item = &'a Cells>,
    writes: &[WrittenColumn],
    rows: u32,
) -> Result<()> {
    require(columns.len() == writes.len(), "more or fewer columns than it declared")?;
    columns.zip(writes).try_for_each(|(cells, WrittenColumn { name, kind })| {
        let form = if matches!(cells.values, Values::Strings(_)) { TextForm::Strings } else { TextForm::Packed };
        let is_carrier = discriminant(&cells.values) == discriminant(&kind.carrier(form));
        let checked = require(is_carrier, "values of another type than it declared").and_then(|()| column(cells, rows));
        checked.map_err(|error| error.about(format!("column `{}`", printable(name))))
    })
}

pub fn files(Files { owners, paths }: &Files, rows: u32) -> Result<()> {
    indexes(owners, rows)?;
    require(matches!(paths, Values::Text(_) | Values::Strings(_)), "paths that are not text")?;
    require(count(paths)? == owners.len(), "more or fewer paths than owners")
}

pub fn outcome(outcome: &Outcome, needs: &Needs, changes: u32) -> Result<()> {
    bitmap(&outcome.passed, changes)?;
    outcome.emitted.iter().try_for_each(|Emitted { destination, inputs, kinds, before, after }| {
        let writes = match destination.map(|index| needs.other_tables.get(index as usize)) {
            None => &needs.writes,
            Some(Some(other)) => &other.columns,
            Some(None) => return require(false, "changes to a table that it did not declare"),
        };
        indexes(inputs, changes)?;
        require(kinds.len() == inputs.len(), "more or fewer kinds than changes")?;
        [before, after].into_iter().try_for_each(|columns| image(columns, writes, inputs.len() as u32))
    })
}

pub fn arguments(arguments: &Rows) -> Result<()> {
    require(arguments.count <= MAX_LOOKUP_ROWS, "a lookup with more than 65,536 rows of arguments")?;
    require(arguments.columns.len() <= MAX_COLUMNS, "a lookup with more than 4,096 arguments")?;
    arguments.columns.iter().try_for_each(|cells| column(cells, arguments.count))
}

fn image(image: &[ImageColumn], writes: &[WrittenColumn], rows: u32) -> Result<()> {
    if image.is_empty() {
        return Ok(());
    }
    image.iter().try_for_each(|column| optional_bitmap(&column.absent, rows))?;
    columns(image.iter().map(|column| &column.cells), writes, rows)
}

fn indexes(indexes: &[u32], rows: u32) -> Result<()> {
    require(indexes.is_sorted(), "row indexes that fall")?;
    require(indexes.last().is_none_or(|&last| last < rows), "an index past the last row")
}

fn column(cells: &Cells, rows: u32) -> Result<()> {
    optional_bitmap(&cells.nulls, rows)?;
    require(count(&cells.values)? == rows as usize, "more or fewer values than there are rows")
}

fn count(values: &Values) -> Result<usize> {
    Ok(match values {
        Values::Signed(numbers) => numbers.len(),
        Values::Unsigned(numbers) => numbers.len(),
        Values::Doubles(numbers) => {
            require(numbers.iter().all(|number| number.is_finite()), "a number that is not finite")?;
            numbers.len()
        }
        Values::Strings(strings) => strings.len(),
        Values::Bytes(packed) => packed_count(packed)?,
        Values::Text(packed) => {
            let count = packed_count(packed)?;
            let splits_well = |text: &str| packed.offsets.iter().all(|&offset| text.is_char_boundary(offset as usize));
            require(str::from_utf8(&packed.data).is_ok_and(splits_well), "text that is not UTF-8")?;
            count
        }
    })
}

fn packed_count(Packed { offsets, data }: &Packed) -> Result<usize> {
    let spans_data = offsets.first() == Some(&0) && offsets.last().is_some_and(|&end| end as usize == data.len());
    require(spans_data && offsets.is_sorted(), "offsets that do not divide its data")?;
    Ok(offsets.len() - 1)
}
