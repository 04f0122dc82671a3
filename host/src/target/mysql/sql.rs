//! Values as SQL, for a session with `SET NAMES utf8mb4` and backslash escapes.

use std::fmt::Display;
use std::io::Write;

use super::json;
use crate::change::{self, Binding, Cell, ColumnType, Converted, Encoded, Fit, Value};
use crate::error::{Error, Result, printable};
use crate::mysql::{quote_name, quote_table};

/// Writes `'…'`. No byte of a UTF-8 sequence is a quote or a backslash, so this is safe for any bytes.
pub fn write_quoted(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve(bytes.len() + 2);
    out.push(b'\'');
    let mut copied = 0;
    for doubled in memchr::memchr2_iter(b'\'', b'\\', bytes) {
        out.extend_from_slice(&bytes[copied..=doubled]);
        copied = doubled;
    }
    out.extend_from_slice(&bytes[copied..]);
    out.push(b'\'');
}

/// One statement on one table.
pub struct Sql<'a> {
    pub binding: &'a Binding,
    pub text: Vec<u8>,
    /// Statements that must run first. They build the values that would not fit beside the others in a packet.
    pub preludes: Vec<Vec<u8>>,
    max_packet: usize,
    /// The session's zone is not UTC.
    shifted: bool,
}

impl<'a> Sql<'a> {
    pub fn new(binding: &'a Binding, max_packet: usize, shifted: bool) -> Self {
        Self { binding, text: Vec::with_capacity(256), preludes: Vec::new(), max_packet, shifted }
    }

    pub fn put(&mut self, text: &str) -> &mut Self {
        self.text.extend_from_slice(text.as_bytes());
        self
    }

    pub fn show(&mut self, value: impl Display) -> &mut Self {
        write!(self.text, "{value}").expect("memory takes any write");
        self
    }

    pub fn name(&self, column: usize) -> String {
        quote_name(&self.binding.columns[column].column.name)
    }

    /// Writes each item, with `separator` between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut each: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        for (nth, item) in items.into_iter().enumerate() {
            if nth > 0 {
                self.put(separator);
            }
            each(self, item)?;
        }
        Ok(())
    }

    /// What to assign to the column, for it to hold the cell.
    pub fn assigned(&mut self, column: usize, cell: Cell<'_>) -> Result<()> {
        match self.would_round(column, cell) {
            Some(number) => {
                self.value(column, Value::Double(self.binding.columns[column].detail.fit.input_for(number)))
            }
            None => self.cell(column, cell),
        }
    }

    /// The cell's number, if the column is a `DOUBLE(M,D)` that would change it.
    fn would_round(&self, column: usize, cell: Cell<'_>) -> Option<f64> {
        let (fit @ Fit::Places(_), Cell::Value(value)) = (self.binding.columns[column].detail.fit, cell) else {
            return None;
        };
        let Ok(Value::Double(number)) = value.decode() else { return None };
        (fit.rounded(number) != number).then_some(number)
    }

    fn cell(&mut self, column: usize, cell: Cell<'_>) -> Result<()> {
        let written = match cell {
            Cell::Absent | Cell::Null => {
                self.put(if cell == Cell::Null { "NULL" } else { "DEFAULT" });
                Ok(())
            }
            Cell::Value(value) => self.converted(column, value),
            Cell::JsonDiff(diff) if self.target_kind(column) == &ColumnType::Json => {
                let base = self.name(column);
                json::write_diff(&mut self.text, base.as_bytes(), diff)
            }
            Cell::JsonDiff(_) => Err(Error::data("a partial JSON update cannot be applied to a text column")
                .help("leave `binlog_row_value_options` empty on the source")),
        };
        written.map_err(|error| {
            error.about(format_args!("column `{}`", printable(&self.binding.columns[column].column.name)))
        })
    }

    fn converted(&mut self, column: usize, value: Encoded<'_>) -> Result<()> {
        let binding = self.binding;
        match binding.columns[column].convert(&binding.table.columns[column].kind, value)? {
            Converted::Value(value) => self.value(column, value),
            Converted::Text(text) => self.string(text.as_bytes(), "utf8mb4"),
            Converted::Number(number) => {
                self.show(number);
                Ok(())
            }
        }
    }

    fn target_kind(&self, column: usize) -> &'a ColumnType {
        &self.binding.columns[column].column.kind
    }

    fn source_charset(&self, column: usize) -> &'a str {
        match &self.binding.table.columns[column].kind {
            ColumnType::Text { charset } => charset,
            _ => "utf8mb4",
        }
    }

    fn value(&mut self, column: usize, value: Value<'_>) -> Result<()> {
        // A bare number would make the server compare a text column as numbers.
        let quote = if matches!(self.target_kind(column), ColumnType::Text { .. }) { "'" } else { "" };
        match value {
            Value::Enum(_) | Value::Set(_) if self.binding.columns[column].by_label => {
                let labels = self.binding.table.columns[column].kind.member_text(value)?;
                return self.string(labels.as_bytes(), "utf8mb4");
            }
            Value::Int(number) => self.put(quote).put(itoa::Buffer::new().format(number)).put(quote),
            Value::UInt(number) | Value::Enum(number) | Value::Set(number) => {
                self.put(quote).put(itoa::Buffer::new().format(number)).put(quote)
            }
            // Without an exponent it would be read as a decimal.
            Value::Double(number) => self.show(format_args!("{number:e}")),
            Value::Decimal(number) => self.show(number),
            Value::Date(date) => self.put("'").show(date).put("'"),
            Value::Time(time) => self.put("'").show(time).put("'"),
            Value::DateTime(moment)
                if self.shifted
                    && moment.date.year > 0
                    && matches!(self.target_kind(column), ColumnType::Timestamp { .. }) =>
            {
                self.show(format_args!("CONVERT_TZ('{moment}', '+00:00', @@time_zone)"))
            }
            Value::DateTime(moment) => self.put("'").show(moment).put("'"),
            Value::Text(bytes) => return self.string(bytes, self.source_charset(column)),
            Value::Utf8(bytes) => return self.string(bytes, "utf8mb4"),
            Value::Binary { bytes, zeros: 0 } => return self.string(bytes, "binary"),
            Value::Binary { bytes, zeros } => return self.string(&[bytes, &vec![0; zeros]].concat(), "binary"),
            Value::Json(binary) if self.target_kind(column) == &ColumnType::Json => {
                return json::write_document(&mut self.text, binary);
            }
            Value::Json(binary) => {
                let mut text = String::new();
                change::json::to_text(binary, &mut text)?;
                return self.string(text.as_bytes(), "utf8mb4");
            }
        };
        Ok(())
    }

    fn string(&mut self, bytes: &[u8], charset: &str) -> Result<()> {
        if self.text.len() + 2 * bytes.len() > self.max_packet / 4 * 3 && bytes.len() > 1024 {
            return self.variable(bytes, charset);
        }
        if !charset.starts_with("utf8") {
            self.put("_").put(charset);
        }
        write_quoted(&mut self.text, bytes);
        Ok(())
    }

    fn variable(&mut self, bytes: &[u8], charset: &str) -> Result<()> {
        if bytes.len() > self.max_packet {
            return Err(too_large(bytes.len()));
        }
        let variable = format!("@v{}", self.preludes.len());
        for (nth, piece) in bytes.chunks(self.max_packet / 4).enumerate() {
            let earlier = if nth == 0 { "_binary''" } else { &variable };
            let mut prelude = format!("SET {variable} = CONCAT({earlier}, _binary").into_bytes();
            write_quoted(&mut prelude, piece);
            prelude.push(b')');
            self.preludes.push(prelude);
        }
        self.show(format_args!("CONVERT({variable} USING {charset})"));
        Ok(())
    }

    /// A condition that the column holds a value that its index treats as the cell's.
    pub fn equals(&mut self, column: usize, cell: Cell<'_>) -> Result<()> {
        let name = self.name(column);
        match self.target_kind(column) {
            _ if cell == Cell::Null => self.put(&name).put(" IS "),
            // Left alone, a SET of 64 members compares as a double.
            ColumnType::Set { .. } if self.is_numbered(column) => {
                self.show(format_args!("CAST({name} AS UNSIGNED) = "))
            }
            // Beside the bare column, the number would be rounded first.
            _ if self.would_round(column, cell).is_some() => self.put(&name).put(" + 0e0 = "),
            _ => self.put(&name).put(" = "),
        };
        self.cell(column, cell)
    }

    /// A condition that the column holds the cell's very bytes.
    pub fn is_exactly(&mut self, column: usize, cell: Cell<'_>) -> Result<()> {
        let Cell::Value(encoded) = cell else { return self.equals(column, cell) };
        let name = self.name(column);
        match (self.target_kind(column), encoded.decode()?) {
            (ColumnType::Text { charset }, value) => {
                let given = if matches!(value, Value::Text(_)) { self.source_charset(column) } else { "utf8mb4" };
                if given == charset && encoded.bytes.len() <= 1024 {
                    // Only this half can use an index.
                    self.equals(column, cell)?;
                    self.put(" AND ");
                }
                let given = if given.starts_with("utf8") { "utf8mb4" } else { given };
                self.show(format_args!("CAST(CONVERT({name} USING {given}) AS BINARY) = CAST("));
                self.cell(column, cell)?;
                self.put(" AS BINARY)");
            }
            (ColumnType::Json, _) => {
                let held = format!("{}.{name}", quote_table(&self.binding.table.name));
                // The LIMIT makes the server store the value. Until then, it prints a long time wrongly.
                self.show(format_args!("(SELECT {} FROM (SELECT CAST(", json::is_identical(&held, "lontra_sought.v")));
                self.cell(column, cell)?;
                self.put(" AS JSON) v LIMIT 1) lontra_sought)");
            }
            (ColumnType::Vector, Value::Binary { bytes, .. }) => {
                self.show(format_args!("HEX({name}) = '{}'", hex::encode_upper(bytes)));
            }
            (_, Value::Double(zero)) if zero == 0.0 => {
                self.show(format_args!("{name} = 0 AND (ATAN2({name}, -1) < 0) = {}", zero.is_sign_negative()));
            }
            _ => self.equals(column, cell)?,
        }
        Ok(())
    }

    /// Whether the column's cells are written as the numbers of its members or bits.
    pub fn is_numbered(&self, column: usize) -> bool {
        let kind = &self.binding.table.columns[column].kind;
        let has_bits = |kind: &ColumnType| matches!(kind, ColumnType::Bit { .. });
        (kind.labels().is_some() && !self.binding.columns[column].by_label)
            || has_bits(kind)
            || has_bits(self.target_kind(column))
    }
}

pub fn too_large(bytes: usize) -> Error {
    Error::data(format!("writing it takes a packet of {bytes} bytes, which is more than the target accepts"))
        .help("raise `max_allowed_packet` on the target")
}
