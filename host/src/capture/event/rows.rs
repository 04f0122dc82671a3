//! Row events. One walk finds where each cell lies; no value is decoded here.

use bytes::Bytes;

use super::decoder::inflate;
use super::reader::{Bitmap, Reader, damaged};
use super::table_map::{Layout, Length};
use crate::change::{Change, Content, Edit, Encoding, Origin, Row, Slot};
use crate::error::Result;

const NO_FOREIGN_KEY_CHECKS: u64 = 1 << 1;
/// Since MySQL 9.6: the rows that cascades changed are in the binlog too.
const CASCADES_LOGGED: u64 = 1 << 4;
const HAS_JSON_DIFFS: u64 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum RowsKind {
    Insert,
    Update,
    /// An update whose JSON columns may hold diffs.
    PartialUpdate,
    Delete,
}

pub struct Rows<'a> {
    pub table_id: u64,
    kind: RowsKind,
    flags: u64,
    compressed: bool,
    rest: Reader<'a>,
}

/// The columns that an image holds.
struct Image<'a> {
    present: Bitmap<'a>,
    count: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn parse(mut body: Reader<'a>, kind: RowsKind, has_extra: bool, compressed: bool) -> Result<Self> {
        let (table_id, flags) = (body.uint(6)?, body.uint(2)?);
        if has_extra {
            // The length counts itself.
            let length = body.uint(2)? as usize;
            body.take(length.wrapping_sub(2))?;
        }
        Ok(Self { table_id, kind, flags, compressed, rest: body })
    }

    pub fn read(&self, layout: &Layout, mut each: impl FnMut(Change)) -> Result<()> {
        let mut reader = self.rest;
        let width = layout.fields.len();
        if reader.packed()? != width as u64 {
            return Err(damaged("a row event is not as wide as its table map"));
        }
        let mut image = || {
            reader
                .bitmap(width)
                .map(|present| Image { present, count: (0..width).filter(|&column| present.get(column)).count() })
        };
        let first = image()?;
        let second = matches!(self.kind, RowsKind::Update | RowsKind::PartialUpdate).then(image).transpose()?;
        // The copy lets go of the link's buffer, which also holds other tables' rows.
        let data: Bytes = if self.compressed { inflate(reader)?.into() } else { Bytes::copy_from_slice(reader.0) };
        let cascades = self.flags & (NO_FOREIGN_KEY_CHECKS | CASCADES_LOGGED) == 0;
        let mut reader = Reader(&data);
        // An insert of nothing but defaults takes no bytes at all under minimal images.
        loop {
            let left = reader.0.len();
            let row = read_row(&data, &mut reader, layout, &first, Bitmap::default())?;
            let edit = match &second {
                None if self.kind == RowsKind::Insert => Edit::Insert { after: row },
                None => Edit::Delete { before: row },
                Some(second) => {
                    let has_diffs = self.kind == RowsKind::PartialUpdate && reader.packed()? & HAS_JSON_DIFFS != 0;
                    let diffs = if has_diffs { reader.bitmap(layout.json_columns)? } else { Bitmap::default() };
                    Edit::Update { before: row, after: read_row(&data, &mut reader, layout, second, diffs)? }
                }
            };
            each(Change { table: layout.table.clone(), edit, txn: 0, origin: Origin::Stream, cascades });
            match reader.0.len() {
                0 => return Ok(()),
                unmoved if unmoved == left => return Err(damaged("a row event has bytes but no columns")),
                _ => {}
            }
        }
    }
}

/// `diffs` has a bit for each of the table's JSON columns, present or not.
fn read_row(
    data: &Bytes,
    reader: &mut Reader<'_>,
    layout: &Layout,
    image: &Image<'_>,
    diffs: Bitmap<'_>,
) -> Result<Row> {
    let nulls = reader.bitmap(image.count)?;
    let bytes = reader.0;
    let mut slots = Vec::with_capacity(layout.fields.len());
    let (mut nth_present, mut nth_json) = (0, 0);
    for (column, field) in layout.fields.iter().enumerate() {
        let is_json = field.encoding == Encoding::Json;
        let is_diff = is_json && diffs.get(nth_json);
        nth_json += usize::from(is_json);
        if !image.present.get(column) {
            slots.push(Slot::ABSENT);
            continue;
        }
        nth_present += 1;
        if nulls.get(nth_present - 1) {
            slots.push(Slot::NULL);
            continue;
        }
        let value = match field.length {
            Length::Fixed(size) => reader.take(size.into())?,
            Length::Prefixed(size) => reader.prefixed(size.into())?,
        };
        let end = (bytes.len() - reader.0.len()) as u32;
        let content = if is_diff { Content::JsonDiff } else { Content::Value(field.encoding) };
        slots.push(Slot { content, start: end - value.len() as u32, end });
    }
    slots.truncate(layout.table.columns.len());
    Ok(Row::over(data.slice_ref(&bytes[..bytes.len() - reader.0.len()]), slots))
}
