//! Values as the binlog stores them, decoded only when read.

use serde::{Deserialize, Serialize};

use super::{Date, DateTime, Decimal, Time};
use crate::error::{Error, Result};

/// How a cell's bytes, without their length prefix, are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Encoding {
    /// One to eight bytes, little-endian.
    Signed,
    Unsigned,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Bit,
    Year,
    Date,
    Time {
        fsp: u8,
    },
    DateTime {
        fsp: u8,
    },
    Timestamp {
        fsp: u8,
    },
    /// The three formats of tables made before MySQL 5.6.
    OldTime,
    OldDateTime,
    OldTimestamp,
    /// In the column's character set.
    Text,
    /// A plugin's text, whatever the column's type: the target converts it.
    Utf8,
    /// The binlog drops the trailing zeros of a BINARY(`width`). The other binary types have width 0.
    Binary {
        width: u8,
    },
    Enum,
    Set,
    Json,
}

/// Two cells of one column hold the same value if they are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoded<'a> {
    pub encoding: Encoding,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Int(i64),
    /// Also BIT and YEAR.
    UInt(u64),
    /// Also FLOAT, which widens exactly.
    Double(f64),
    Decimal(Decimal<'a>),
    Date(Date),
    Time(Time),
    /// Also TIMESTAMP, in UTC.
    DateTime(DateTime),
    /// In the column's character set.
    Text(&'a [u8]),
    Utf8(&'a [u8]),
    /// The value is `bytes` followed by `zeros` zero bytes.
    Binary {
        bytes: &'a [u8],
        zeros: usize,
    },
    /// Counted from 1; 0 is the value that a lax session stores for an unknown label.
    Enum(u64),
    Set(u64),
    /// MySQL's binary JSON.
    Json(&'a [u8]),
}

impl<'a> Encoded<'a> {
    #[inline]
    pub fn decode(self) -> Result<Value<'a>> {
        self.try_decode().ok_or_else(|| {
            Error::data(format!("a value in the binlog is not a valid {:?}", self.encoding))
                .help("the binlog is damaged; check it with `mysqlbinlog`")
        })
    }

    #[inline]
    fn try_decode(self) -> Option<Value<'a>> {
        let bytes = self.bytes;
        let finite = |number: f64| number.is_finite().then_some(Value::Double(number));
        Some(match self.encoding {
            Encoding::Signed => {
                let value = little_endian(bytes)?;
                let unused = 64 - 8 * bytes.len();
                Value::Int(((value << unused) as i64) >> unused)
            }
            Encoding::Unsigned => Value::UInt(little_endian(bytes)?),
            Encoding::Float => finite(f32::from_le_bytes(bytes.try_into().ok()?).into())?,
            Encoding::Double => finite(f64::from_le_bytes(bytes.try_into().ok()?))?,
            Encoding::Decimal { precision, scale } => Value::Decimal(Decimal::new(precision, scale, bytes)?),
            Encoding::Bit => Value::UInt(big_endian(bytes)?),
            Encoding::Year => Value::UInt(match bytes {
                [0] => 0,
                [year] => 1900 + u64::from(*year),
                _ => return None,
            }),
            Encoding::Date => Value::Date(Date::from_binlog(bytes)?),
            Encoding::Time { fsp } => Value::Time(Time::from_binlog(bytes, fsp)?),
            Encoding::DateTime { fsp } => Value::DateTime(DateTime::from_binlog(bytes, fsp)?),
            Encoding::Timestamp { fsp } => Value::DateTime(DateTime::from_timestamp(bytes, fsp)?),
            Encoding::OldTime => Value::Time(Time::from_old_binlog(bytes)?),
            Encoding::OldDateTime => Value::DateTime(DateTime::from_old_binlog(bytes)?),
            Encoding::OldTimestamp => Value::DateTime(DateTime::from_unix(little_endian(bytes)?, 0, 0)?),
            Encoding::Text => Value::Text(bytes),
            Encoding::Utf8 => Value::Utf8(bytes),
            Encoding::Binary { width } => {
                Value::Binary { bytes, zeros: usize::from(width).saturating_sub(bytes.len()) }
            }
            Encoding::Enum => Value::Enum(little_endian(bytes)?),
            Encoding::Set => Value::Set(little_endian(bytes)?),
            Encoding::Json => Value::Json(bytes),
        })
    }
}

/// Reads one to eight bytes.
pub fn little_endian(bytes: &[u8]) -> Option<u64> {
    (1..=8).contains(&bytes.len()).then(|| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// Reads one to eight bytes.
pub fn big_endian(bytes: &[u8]) -> Option<u64> {
    (1..=8).contains(&bytes.len()).then(|| bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
