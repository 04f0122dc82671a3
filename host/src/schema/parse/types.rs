//! Column types, under all their names.

use super::charsets::{CHARACTER_SET, Charsets, Choice};
use crate::change::{Charset, ColumnType, ServerKind};
use crate::error::{Error, Result, printable};
use crate::schema::lex::{Cursor, Dialect, unreadable};

/// A type as written. Text and labels need a character set, which may be the table's.
#[derive(Clone, Debug)]
pub struct TypeSpec {
    family: Family,
    pub charsets: Charsets,
    /// It has the attribute BINARY, which stands for its character set's `_bin` collation.
    pub compares_bytes: bool,
    /// The most characters or bytes of a CHAR, VARCHAR, BINARY or VARBINARY. For TEXT and BLOB it is the most bytes.
    pub capacity: u64,
    /// It is a TEXT or a BLOB.
    pub is_large: bool,
}

#[derive(Clone, Debug)]
enum Family {
    Settled(ColumnType),
    Text,
    Enum(Vec<Label>),
    Set(Vec<Label>),
}

#[derive(Clone, Debug)]
enum Label {
    Text(String),
    /// A hex or bit literal, which is in the column's character set.
    Bytes(Vec<u8>),
}

/// Reads `COLUMN_TYPE` and `CHARACTER_SET_NAME` of `information_schema.COLUMNS`.
pub fn column_type(column_type: &str, charset: Option<&str>, server: ServerKind) -> Result<ColumnType> {
    let mut cursor = Cursor::new(column_type.as_bytes(), Dialect::of_catalog(server));
    let spec = cursor.check_whole().and_then(|()| TypeSpec::read(&mut cursor)).map_err(|_| {
        Error::data(format!("the column type `{}` is not supported", printable(column_type)))
            .help("leave the table out with `skip`")
    })?;
    Ok(spec.resolve(&super::charsets::canonical(charset.unwrap_or("binary")), None))
}

impl TypeSpec {
    /// Takes the type's name and arguments, and the words that must follow them directly.
    pub fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let name = cursor.word().unwrap_or_default().to_ascii_lowercase();
        let mut spec = Self::read_name(cursor)?;
        let length = cursor.group().and_then(|mut inside| inside.number().ok());
        spec.is_large = name.ends_with(b"text") || name.ends_with(b"lob") || matches!(&name[..], b"long" | b"json");
        spec.capacity = match &name[..] {
            _ if !spec.is_large => length.unwrap_or(1),
            b"tinytext" | b"tinyblob" => 0xFF,
            b"text" | b"blob" => length.unwrap_or(0xFFFF),
            b"mediumtext" | b"mediumblob" | b"long" => 0xFF_FFFF,
            _ => 0xFFFF_FFFF,
        };
        loop {
            if cursor.eat_any(&["UNSIGNED", "ZEROFILL"]) {
                if let Family::Settled(ColumnType::Int { unsigned, .. }) = &mut spec.family {
                    *unsigned = true;
                }
            } else if cursor.eat_any(CHARACTER_SET) {
                spec.charsets.charset = Some(Choice::read(cursor)?);
            } else if cursor.eat("ASCII") {
                spec.charsets = Charsets::named("latin1");
            } else if cursor.eat("UNICODE") {
                spec.charsets = Charsets::named("ucs2");
            } else if cursor.eat("BYTE") {
                spec.charsets = Charsets::named("binary");
            } else if cursor.eat("COMPRESSED") {
                if cursor.eat_symbol(b'=') {
                    cursor.bump();
                }
            } else if cursor.eat("BINARY") {
                spec.compares_bytes = true;
            } else if !cursor.eat("SIGNED") {
                return Ok(spec);
            }
        }
    }

    fn read_name(cursor: &mut Cursor<'_>) -> Result<Self> {
        use ColumnType::*;
        let dialect = cursor.dialect();
        let (mut date_is_datetime, mut timestamp_is_datetime) =
            (dialect.date_is_datetime(), dialect.timestamp_is_datetime());
        let mut name = cursor.name()?.to_ascii_lowercase();
        if cursor.eat_symbol(b'.') {
            (date_is_datetime, timestamp_is_datetime) = (name == "oracle_schema", name == "maxdb_schema");
            name = cursor.name()?.to_ascii_lowercase();
        }
        let of = |family| {
            Ok(Self { family, charsets: Charsets::default(), compares_bytes: false, capacity: 0, is_large: false })
        };
        let text_in = |charset| of(Family::Text).map(|spec| Self { charsets: Charsets::named(charset), ..spec });
        let int = |bytes| Int { bytes, unsigned: false };
        of(Family::Settled(match name.as_str() {
            "tinyint" | "int1" | "bool" | "boolean" => int(1),
            "smallint" | "int2" => int(2),
            "mediumint" | "int3" | "middleint" => int(3),
            "int" | "integer" | "int4" => int(4),
            "bigint" | "int8" => int(8),
            "serial" => Int { bytes: 8, unsigned: true },
            "float" | "float4" => match arguments(cursor)? {
                (Some(25..), None) => Double,
                _ => Float,
            },
            "real" if dialect.real_is_float() => Float,
            "number" if !cursor.sees_symbol(b'(') => Double,
            "double" | "float8" | "real" => {
                cursor.eat("PRECISION");
                Double
            }
            "decimal" | "dec" | "numeric" | "fixed" | "number" => {
                let (precision, scale) = arguments(cursor)?;
                Decimal { precision: precision.filter(|&digits| digits > 0).unwrap_or(10), scale: scale.unwrap_or(0) }
            }
            "bit" => Bit { bits: argument(cursor)?.max(1) },
            "year" | "sql_tsi_year" => Year,
            "date" if date_is_datetime => DateTime { fsp: 0 },
            "date" => Date,
            "time" => Time { fsp: argument(cursor)? },
            "timestamp" if !timestamp_is_datetime => Timestamp { fsp: argument(cursor)? },
            "datetime" | "timestamp" => DateTime { fsp: argument(cursor)? },
            "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" | "raw" => Binary,
            "long" if cursor.eat("VARBINARY") => Binary,
            "char" | "character" | "varchar" | "varcharacter" | "varchar2" | "tinytext" | "text" | "mediumtext"
            | "longtext" | "long" | "clob" => {
                eat_varying(cursor);
                return of(Family::Text);
            }
            "national" | "nchar" | "nvarchar" => {
                if name == "national" {
                    cursor.eat_any(&["CHAR", "CHARACTER"]);
                }
                eat_varying(cursor);
                return text_in("utf8mb3");
            }
            "enum" => return of(Family::Enum(labels(cursor)?)),
            "set" => return of(Family::Set(labels(cursor)?)),
            "json" if dialect.server.mariadb => {
                return text_in("utf8mb4").map(|spec| Self { compares_bytes: true, ..spec });
            }
            "json" => Json,
            "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring" | "multipolygon"
            | "geometrycollection" | "geomcollection" => Geometry,
            "vector" => Vector,
            "uuid" | "inet4" | "inet6" => Packed { name },
            _ => return Err(unreadable(format_args!("the column type `{:.64}` is unknown", printable(&name)))),
        }))
    }

    /// The table's `default` applies if the column names no character set. A conversion of the whole table,
    /// in the same statement, overrides any but `binary`.
    pub fn resolve(&self, default: &str, convert_to: Option<&str>) -> ColumnType {
        let own = self.charsets.charset_name().unwrap_or(default);
        let charset = convert_to.filter(|_| own != "binary").unwrap_or(own);
        let spell = |labels: &[Label]| labels.iter().map(|label| label.spell(charset)).collect();
        match &self.family {
            Family::Settled(kind) => kind.clone(),
            Family::Text if charset == "binary" => ColumnType::Binary,
            Family::Text => ColumnType::Text { charset: charset.to_owned() },
            Family::Enum(labels) => ColumnType::Enum { labels: spell(labels) },
            Family::Set(labels) => ColumnType::Set { labels: spell(labels) },
        }
    }
}

impl Label {
    fn spell(&self, charset: &str) -> String {
        let mut label = match self {
            Label::Text(text) => text.clone(),
            Label::Bytes(bytes) => Charset::in_statements(charset).decode(bytes),
        };
        if charset != "binary" {
            label.truncate(label.trim_end_matches(' ').len());
        }
        label
    }
}

fn eat_varying(cursor: &mut Cursor<'_>) {
    cursor.eat_any(&["VARYING", "VARCHAR", "VARCHARACTER", "CHAR VARYING", "CHARACTER VARYING"]);
}

fn arguments(cursor: &mut Cursor<'_>) -> Result<(Option<u8>, Option<u8>)> {
    let Some(mut inside) = cursor.group() else { return Ok((None, None)) };
    let first = inside.number()?;
    Ok((Some(first), inside.eat_symbol(b',').then(|| inside.number()).transpose()?))
}

fn argument(cursor: &mut Cursor<'_>) -> Result<u8> {
    Ok(arguments(cursor)?.0.unwrap_or(0))
}

fn labels(cursor: &mut Cursor<'_>) -> Result<Vec<Label>> {
    let mut list = cursor.group().ok_or_else(|| cursor.expected("a list of labels"))?;
    let label = |mut item: Cursor<'_>| match item.binary_literal() {
        Some(bytes) => Ok(Label::Bytes(bytes)),
        None => item.name().map(Label::Text),
    };
    std::iter::from_fn(|| list.item()).map(label).collect()
}
