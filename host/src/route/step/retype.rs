//! Converts the cells of a column to which a plugin gave another type, but no values.
//!
//! A cell goes as far as the case that carries the new type. The target reads dates and decimals from their text.

use crate::change::{Column, Row};
use crate::error::{Error, Result, printable};
use crate::route::columns::{Reader, store};
use crate::route::definition::own_column;
use crate::sandbox::wit::{Carried, ColumnType, TextForm, Values, WrittenColumn};

pub struct Retype {
    reader: Reader,
    to: Column,
    kind: ColumnType,
}

impl Retype {
    /// `None` if the type stays.
    pub fn new(index: usize, from: &Column, written: &WrittenColumn) -> Option<Self> {
        let to = own_column(written, Some(from));
        (to.kind != from.kind).then(|| Self { reader: Reader::new(index, from), to, kind: written.kind.clone() })
    }

    pub fn column(&self) -> usize {
        self.reader.index
    }

    pub fn convert(&self, image: &mut Row) -> Result<()> {
        let cell = image.cell(self.column());
        if cell == crate::change::Cell::Absent {
            return Ok(());
        }
        let mut cells = self.reader.no_cells(TextForm::Packed);
        self.reader.push(cell, 0, &mut cells)?;
        let number;
        let bytes = match cells.get(0) {
            Carried::Null => return Ok(()),
            Carried::Text(bytes) | Carried::Bytes(bytes) => bytes,
            other => {
                number = match other {
                    Carried::Signed(signed) => signed.to_string(),
                    Carried::Unsigned(unsigned) => unsigned.to_string(),
                    Carried::Double(double) => double.to_string(),
                    _ => String::new(),
                };
                number.as_bytes()
            }
        };
        let value = self.read(bytes).ok_or_else(|| {
            let (name, kind) = (printable(&self.to.name), &self.to.kind);
            Error::data(format!("a value of column `{name}` does not fit {kind}, which the plugin makes its type"))
                .help("give the column a wider type in the plugin")
        })?;
        store(value, image, self.column());
        Ok(())
    }

    fn read<'a>(&self, bytes: &'a [u8]) -> Option<Carried<'a>> {
        let text = str::from_utf8(bytes).ok();
        // A decimal's fraction of zeros loses nothing.
        let whole = || {
            let (whole, fraction) = text?.split_once('.').unwrap_or((text?, ""));
            fraction.bytes().all(|digit| digit == b'0').then(|| whole.parse::<i128>().ok())?
        };
        let below = |bits: u8| whole().filter(|number| (0..1 << bits).contains(number)).map(|number| number as u64);
        match (&self.kind, self.kind.carrier(TextForm::Packed)) {
            (&ColumnType::SignedInt(bytes), _) => {
                let half = 1 << (8 * bytes - 1);
                whole().filter(|number| (-half..half).contains(number)).map(|number| Carried::Signed(number as i64))
            }
            (&ColumnType::UnsignedInt(bytes), _) => below(8 * bytes).map(Carried::Unsigned),
            (&ColumnType::Bit(bits), _) => below(bits).map(Carried::Unsigned),
            (ColumnType::Year, _) => below(16).filter(|year| matches!(year, 0 | 1901..=2155)).map(Carried::Unsigned),
            (_, Values::Doubles(_)) => {
                let double = text?.parse::<f64>().ok().filter(|double| double.is_finite())?;
                whole().is_none_or(|whole| double as i128 == whole).then_some(Carried::Double(double))
            }
            (_, Values::Bytes(_)) => Some(Carried::Bytes(bytes)),
            _ => text.map(|_| Carried::Text(bytes)),
        }
    }
}
