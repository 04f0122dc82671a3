//! Turns cells into the columns that cross the boundary, and back. No error here quotes a value.

use std::io::Write;

use super::definition::describe_type;
use crate::change::{Cell, Charset, Column, ColumnType, Encoded, Encoding, Row, Value, json};
use crate::error::{Error, Result, printable};
use crate::sandbox::wit::{self, Carried, Cells, TextForm, Values, push_bit};

/// Reads one declared column.
pub struct Reader {
    pub index: usize,
    column: Column,
    crosses_as: wit::ColumnType,
    /// `None` unless it is text in a known set.
    charset: Option<Charset>,
}

impl Reader {
    pub fn new(index: usize, column: &Column) -> Self {
        let charset = if let ColumnType::Text { charset } = &column.kind { Charset::named(charset) } else { None };
        Self { index, column: column.clone(), crosses_as: describe_type(column), charset }
    }

    pub fn no_cells(&self, text_form: TextForm) -> Cells {
        Cells { values: self.crosses_as.carrier(text_form), nulls: Vec::new() }
    }

    /// Adds the cell of row number `row`, and gives its size.
    #[inline]
    pub fn push(&self, cell: Cell, row: usize, cells: &mut Cells) -> Result<usize> {
        push_bit(&mut cells.nulls, row, matches!(cell, Cell::Null));
        let pushed = match cell {
            Cell::Value(encoded) => encoded.decode().and_then(|value| self.push_value(value, &mut cells.values)),
            Cell::Null => {
                cells.values.push_placeholder();
                Ok(0)
            }
            Cell::Absent => Err(Error::data("the source logged a partial row image that lacks it")
                .help("set `binlog_row_image = FULL` on the source, in every session that writes this table")),
            Cell::JsonDiff(_) => Err(Error::data("the source logged only the edits to its JSON")
                .help("set `binlog_row_value_options = ''` on the source, in every session that writes this table")),
        };
        pushed.map_err(|error| error.about(format_args!("cannot read column `{}`", printable(&self.column.name))))
    }

    #[inline]
    fn push_value(&self, value: Value, values: &mut Values) -> Result<usize> {
        match (values, value) {
            (Values::Signed(numbers), Value::Int(number)) => numbers.push(number),
            (Values::Unsigned(numbers), Value::UInt(number)) => numbers.push(number),
            (Values::Doubles(numbers), Value::Double(number)) => numbers.push(number),
            (Values::Bytes(packed), Value::Binary { bytes, zeros }) => {
                packed.data.extend_from_slice(bytes);
                packed.data.resize(packed.data.len() + zeros, 0);
                return Ok(packed.end_value());
            }
            (Values::Text(packed), value) => {
                self.append_text(value, &mut packed.data)?;
                return Ok(packed.end_value());
            }
            (Values::Strings(strings), value) => {
                let mut text = Vec::new();
                self.append_text(value, &mut text)?;
                let size = text.len();
                strings.push(String::from_utf8(text).map_err(|_| mismatch())?);
                return Ok(size);
            }
            _ => return Err(mismatch()),
        }
        Ok(size_of::<u64>())
    }

    #[inline]
    fn append_text(&self, value: Value, out: &mut Vec<u8>) -> Result<()> {
        let written = match (value, &self.column.kind) {
            (Value::Text(bytes), ColumnType::Text { charset }) => {
                let converted = self.charset.and_then(|set| set.append_utf8(bytes, out));
                return converted.ok_or_else(|| self.unconvertible(charset));
            }
            (Value::Utf8(bytes), _) => out.write_all(bytes),
            (Value::Decimal(decimal), _) => write!(out, "{decimal}"),
            (Value::Date(date), _) => write!(out, "{date}"),
            (Value::Time(time), _) => write!(out, "{time}"),
            (Value::DateTime(moment), _) => write!(out, "{moment}"),
            (Value::Json(binary), _) => {
                let mut text = String::new();
                json::to_text(binary, &mut text)?;
                out.write_all(text.as_bytes())
            }
            (Value::Enum(_) | Value::Set(_), kind) => out.write_all(kind.member_text(value)?.as_bytes()),
            _ => return Err(mismatch()),
        };
        written.map_err(|_| mismatch())
    }

    #[cold]
    fn unconvertible(&self, charset: &str) -> Error {
        let charset = printable(charset);
        let cause = match self.charset {
            Some(_) => format!("it holds bytes that have no Unicode character in {charset}"),
            None => format!("its character set, {charset}, is not one that Lontra can convert"),
        };
        Error::data(cause).help("a plugin reads text as UTF-8: keep this column from the plugin, or make it binary")
    }
}

#[cold]
fn mismatch() -> Error {
    Error::data("a value does not fit the column's definition")
        .help("the table may have been altered with binary logging off; compare its definition on both servers")
}

/// Puts a plugin's value into `image`, and gives its size.
#[inline]
pub fn store(value: Carried<'_>, image: &mut Row, column: usize) -> usize {
    let (encoding, bytes): (_, &[u8]) = match value {
        Carried::Null => {
            image.set(column, Cell::Null);
            return 0;
        }
        Carried::Signed(number) => (Encoding::Signed, &number.to_le_bytes()),
        Carried::Unsigned(number) => (Encoding::Unsigned, &number.to_le_bytes()),
        Carried::Double(number) => (Encoding::Double, &number.to_le_bytes()),
        Carried::Text(text) => (Encoding::Utf8, text),
        Carried::Bytes(bytes) => (Encoding::Binary { width: 0 }, bytes),
    };
    image.set(column, Cell::Value(Encoded { encoding, bytes }));
    bytes.len()
}
