//! Table maps, and their check against the history.
//!
//! A table map gives each column's storage and, by default, neither its name nor its sign. The history gives
//! those. Rows are read only where the two agree in everything that both state.

use std::sync::Arc;

use super::reader::{Reader, damaged, name};
use crate::change::{ColumnType, Decimal, Encoding, Table, TableName, fraction_size};
use crate::error::{Error, Result, printable};

const SIGNEDNESS: u8 = 1;
const COLUMN_NAMES: u8 = 4;

pub struct TableMap<'a> {
    pub table_id: u64,
    /// Equal for two maps of the same table in the same shape.
    pub body: &'a [u8],
}

/// How to walk one table's row images.
pub struct Layout {
    pub table: Arc<Table>,
    /// One for each column of the table map, which may end in the server's hidden ones.
    pub(super) fields: Vec<Field>,
    pub(super) json_columns: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub encoding: Encoding,
    pub length: Length,
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Fixed(u8),
    /// The value follows its length, which takes this many bytes.
    Prefixed(u8),
}

/// A column as the table map gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Int(u8),
    Bit {
        bits: u8,
    },
    /// Its bytes say everything that the history does.
    Exact(Encoding, u8),
    /// CHAR or BINARY.
    Padded {
        width: u16,
    },
    Varying {
        prefix: u8,
    },
    Geometry {
        prefix: u8,
    },
    Vector {
        prefix: u8,
    },
    Json {
        prefix: u8,
    },
    /// The hidden column of a multi-valued index.
    TypedArray,
}

impl<'a> TableMap<'a> {
    pub(super) fn parse(mut body: Reader<'a>) -> Result<Self> {
        let table_id = body.uint(6)?;
        body.take(2)?;
        Ok(Self { table_id, body: body.0 })
    }

    fn split_name(&self) -> Result<(TableName, Reader<'a>)> {
        let mut reader = Reader(self.body);
        let mut part = || {
            let part = name(reader.prefixed(1)?)?;
            reader.byte().map(|_| part)
        };
        Ok((TableName::new(part()?, part()?), reader))
    }

    pub fn name(&self) -> Result<TableName> {
        Ok(self.split_name()?.0)
    }

    pub fn layout(&self, table: &Arc<Table>) -> Result<Layout> {
        let mut reader = self.split_name()?.1;
        let types = reader.packed_bytes()?;
        let mut metadata = Reader(reader.packed_bytes()?);
        reader.bitmap(types.len())?;
        let known = table.columns.len();
        if !(known..=known + table.hidden_columns).contains(&types.len()) {
            return Err(mismatch(table, format!("its rows have {} columns, not {known}", types.len())));
        }
        let mut fields = Vec::with_capacity(types.len());
        let mut json_columns = 0;
        for (index, &code) in types.iter().enumerate() {
            let storage = Storage::read(code, &mut metadata).map_err(|error| error.about(&table.name))?;
            let column = table.columns.get(index);
            if let Some(column) = column.filter(|column| !storage.stores(&column.kind)) {
                return Err(mismatch(
                    table,
                    format!("column `{}` is not stored as {}", printable(&column.name), column.kind),
                ));
            }
            json_columns += usize::from(matches!(storage, Storage::Json { .. }));
            fields.push(storage.field(column.map(|column| &column.kind)));
        }
        while !reader.is_empty() {
            match (reader.byte()?, reader.packed_bytes()?) {
                (SIGNEDNESS, bits) => check_signs(table, bits)?,
                (COLUMN_NAMES, names) => check_names(table, Reader(names))?,
                _ => {}
            }
        }
        Ok(Layout { table: table.clone(), fields, json_columns })
    }
}

fn mismatch(table: &Table, how: String) -> Error {
    Error::data(format!("{} in the binlog differs from its known definition: {how}", table.name)).help(
        "the table was changed without the binlog, or before the start; give the target's table the source's \
         definition, then read both again with `lontra reset PIPELINE --to START`",
    )
}

fn check_signs(table: &Table, bits: &[u8]) -> Result<()> {
    use ColumnType::{Decimal, Double, Float, Int, Year};
    // Servers disagree on whether YEAR counts as a number, so the bits after one are not certain.
    let before_year = table.columns.iter().take_while(|column| column.kind != Year);
    for (nth, column) in
        before_year.filter(|column| matches!(column.kind, Int { .. } | Float | Double | Decimal { .. })).enumerate()
    {
        let logged = bits.get(nth / 8).is_some_and(|byte| byte << (nth % 8) & 0x80 != 0);
        if matches!(column.kind, Int { unsigned, .. } if unsigned != logged) {
            return Err(mismatch(table, format!("column `{}` is not {}", printable(&column.name), column.kind)));
        }
    }
    Ok(())
}

fn check_names(table: &Table, mut names: Reader<'_>) -> Result<()> {
    for column in &table.columns {
        let logged = name(names.packed_bytes()?)?;
        if !column.is_named(logged) {
            return Err(mismatch(
                table,
                format!("it has `{}` in place of `{}`", printable(logged), printable(&column.name)),
            ));
        }
    }
    Ok(())
}

impl Storage {
    fn read(code: u8, metadata: &mut Reader<'_>) -> Result<Self> {
        let invalid = || damaged("a table map has an impossible column");
        let mut at_most =
            |limit: u8| metadata.byte().and_then(|value| if value <= limit { Ok(value) } else { Err(invalid()) });
        let timed = |encoding, whole: u8, fsp| Storage::Exact(encoding, whole + fraction_size(fsp) as u8);
        Ok(match code {
            1 => Storage::Int(1),
            2 => Storage::Int(2),
            9 => Storage::Int(3),
            3 => Storage::Int(4),
            8 => Storage::Int(8),
            4 => Storage::Exact(Encoding::Float, at_most(4)?),
            5 => Storage::Exact(Encoding::Double, at_most(8)?),
            246 => {
                let (precision, scale) = (at_most(81)?, at_most(81)?);
                Storage::Exact(
                    Encoding::Decimal { precision, scale },
                    Decimal::size(precision, scale).ok_or_else(invalid)? as u8,
                )
            }
            16 => Storage::Bit { bits: at_most(7)? + 8 * at_most(8)? },
            13 => Storage::Exact(Encoding::Year, 1),
            10 | 14 => Storage::Exact(Encoding::Date, 3),
            11 => Storage::Exact(Encoding::OldTime, 3),
            12 => Storage::Exact(Encoding::OldDateTime, 8),
            7 => Storage::Exact(Encoding::OldTimestamp, 4),
            19 => at_most(6).map(|fsp| timed(Encoding::Time { fsp }, 3, fsp))?,
            18 => at_most(6).map(|fsp| timed(Encoding::DateTime { fsp }, 5, fsp))?,
            17 => at_most(6).map(|fsp| timed(Encoding::Timestamp { fsp }, 4, fsp))?,
            252 => Storage::Varying { prefix: at_most(4)? },
            255 => Storage::Geometry { prefix: at_most(4)? },
            242 => Storage::Vector { prefix: at_most(4)? },
            245 => Storage::Json { prefix: at_most(4)? },
            15 | 253 => Storage::Varying { prefix: if metadata.uint(2)? > 255 { 2 } else { 1 } },
            254 => match (metadata.byte()?, metadata.byte()?) {
                (247, size) => Storage::Exact(Encoding::Enum, size),
                (248, size) => Storage::Exact(Encoding::Set, size),
                // The top two bits of the width are hidden, inverted, in the type.
                (kind, low) => Storage::Padded { width: u16::from(!kind & 0x30) << 4 | u16::from(low) },
            },
            20 => {
                let element_metadata = match metadata.byte()? {
                    15 => 3,
                    246 => 2,
                    17..=19 => 1,
                    _ => 0,
                };
                metadata.take(element_metadata).map(|_| Storage::TypedArray)?
            }
            140 | 141 => {
                return Err(Error::data("it has a COMPRESSED column, which this version cannot read")
                    .help("store the column uncompressed, or put the table in `skip`"));
            }
            _ => return Err(damaged(&format!("a table map has the unknown column type {code}"))),
        })
    }

    fn stores(self, kind: &ColumnType) -> bool {
        use ColumnType as Known;
        match (self, kind) {
            (Storage::Int(size), Known::Int { bytes, .. }) => size == *bytes,
            (Storage::Bit { bits: size }, Known::Bit { bits }) => size == *bits,
            (Storage::Exact(encoding, _), _) => match *kind {
                Known::Float => encoding == Encoding::Float,
                Known::Double => encoding == Encoding::Double,
                Known::Decimal { precision, scale } => encoding == Encoding::Decimal { precision, scale },
                Known::Year => encoding == Encoding::Year,
                Known::Date => encoding == Encoding::Date,
                Known::Time { fsp } => encoding == Encoding::Time { fsp } || (fsp, encoding) == (0, Encoding::OldTime),
                Known::DateTime { fsp } => {
                    encoding == Encoding::DateTime { fsp } || (fsp, encoding) == (0, Encoding::OldDateTime)
                }
                Known::Timestamp { fsp } => {
                    encoding == Encoding::Timestamp { fsp } || (fsp, encoding) == (0, Encoding::OldTimestamp)
                }
                Known::Enum { .. } => encoding == Encoding::Enum,
                Known::Set { .. } => encoding == Encoding::Set,
                _ => false,
            },
            (Storage::Padded { .. } | Storage::Varying { .. }, Known::Text { .. } | Known::Binary)
            | (Storage::Padded { .. }, Known::Packed { .. })
            | (Storage::Geometry { .. }, Known::Geometry)
            | (Storage::Vector { .. } | Storage::Varying { .. }, Known::Vector)
            | (Storage::Json { .. }, Known::Json) => true,
            _ => false,
        }
    }

    /// A hidden column has no `kind`. It is only walked over.
    fn field(self, kind: Option<&ColumnType>) -> Field {
        let string = |width| {
            if matches!(kind, Some(ColumnType::Text { .. })) { Encoding::Text } else { Encoding::Binary { width } }
        };
        let (encoding, length) = match self {
            Storage::Int(size) if matches!(kind, Some(ColumnType::Int { unsigned: true, .. })) => {
                (Encoding::Unsigned, Length::Fixed(size))
            }
            Storage::Int(size) => (Encoding::Signed, Length::Fixed(size)),
            Storage::Bit { bits } => (Encoding::Bit, Length::Fixed(bits.div_ceil(8))),
            Storage::Exact(encoding, size) => (encoding, Length::Fixed(size)),
            Storage::Padded { width } => (string(width as u8), Length::Prefixed(if width > 255 { 2 } else { 1 })),
            Storage::Varying { prefix } | Storage::Geometry { prefix } | Storage::Vector { prefix } => {
                (string(0), Length::Prefixed(prefix))
            }
            Storage::Json { prefix } => (Encoding::Json, Length::Prefixed(prefix)),
            Storage::TypedArray => (string(0), Length::Prefixed(4)),
        };
        Field { encoding, length }
    }
}
