//! Converts the cells of a column to which a plugin gave another type, but no values.

use std::borrow::Cow;

use crate::change::{Cell, Column, Row};
use crate::error::{Error, Result, printable};
use crate::route::columns::Reader;
use crate::route::definition::own_column;
use crate::route::literal::store_literal;
use crate::sandbox::wit::{Carried, ColumnType, TextForm, WrittenColumn};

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
        if cell == Cell::Absent {
            return Ok(());
        }
        let mut cells = self.reader.no_cells(TextForm::Packed);
        self.reader.push(cell, 0, &mut cells)?;
        let text: Cow<[u8]> = match cells.get(0) {
            Carried::Null => return Ok(()),
            Carried::Signed(number) => number.to_string().into_bytes().into(),
            Carried::Unsigned(number) => number.to_string().into_bytes().into(),
            Carried::Double(number) => number.to_string().into_bytes().into(),
            Carried::Text(bytes) | Carried::Bytes(bytes) => bytes.into(),
        };
        store_literal(&self.kind, &text, image, self.column()).ok_or_else(|| {
            let (name, kind) = (printable(&self.to.name), &self.to.kind);
            Error::data(format!("a value of column `{name}` does not fit {kind}, which the plugin makes its type"))
                .help("give the column a wider type in the plugin")
        })
    }
}
