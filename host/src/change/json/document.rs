//! A document is a type byte and a value. An array or an object is its count and size, a table of key entries, a table
//! of value entries, and then the keys and values that the entries point to. Small values lie in their entries.
//!
//! Damaged offsets can point at the same bytes many times, which would make a walk exponential. So each byte that is
//! read is charged to the document, and a walk that reads more than the document holds is an error.

use std::cell::Cell;

use super::damaged;
use crate::change::{Date, DateTime, Decimal, Time, little_endian};
use crate::error::{Error, Result};

/// MySQL's own limit is 100.
const MAX_DEPTH: u8 = 128;

mod tag {
    pub const SMALL_OBJECT: u8 = 0;
    pub const LARGE_OBJECT: u8 = 1;
    pub const SMALL_ARRAY: u8 = 2;
    pub const LARGE_ARRAY: u8 = 3;
    pub const LITERAL: u8 = 4;
    pub const INT16: u8 = 5;
    pub const UINT16: u8 = 6;
    pub const INT32: u8 = 7;
    pub const UINT32: u8 = 8;
    pub const INT64: u8 = 9;
    pub const UINT64: u8 = 10;
    pub const DOUBLE: u8 = 11;
    pub const STRING: u8 = 12;
    pub const OPAQUE: u8 = 15;
}

/// The column types that an opaque value is more than bytes for.
mod column_type {
    pub const TIMESTAMP: u8 = 7;
    pub const DATE: u8 = 10;
    pub const TIME: u8 = 11;
    pub const DATETIME: u8 = 12;
    pub const DECIMAL: u8 = 246;
}

pub struct Document<'a> {
    binary: &'a [u8],
    unread: Cell<usize>,
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Container(Container<'a>),
    Scalar(Scalar<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Double(f64),
    String(&'a str),
    Decimal(Decimal<'a>),
    Date(Date),
    Time(Time),
    DateTime(DateTime),
    /// In the time zone of the session that stored it.
    Timestamp(DateTime),
    /// Bytes from a value of another SQL type, with MySQL's number for that type.
    Opaque {
        column_type: u8,
        bytes: &'a [u8],
    },
}

/// An array or an object.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    document: &'a Document<'a>,
    bytes: &'a [u8],
    pub is_object: bool,
    pub count: usize,
    /// The bytes in an offset.
    width: usize,
    depth: u8,
}

impl<'a> Document<'a> {
    pub fn new(binary: &'a [u8]) -> Self {
        Self { binary, unread: Cell::new(0) }
    }

    /// Starts a walk, which may visit each value once.
    pub fn root(&'a self) -> Result<Node<'a>> {
        // A lax session stores no bytes in a NOT NULL column, and MySQL reads that as null.
        let Some((&tag, bytes)) = self.binary.split_first() else { return Ok(Node::Scalar(Scalar::Null)) };
        self.unread.set(bytes.len());
        self.node(tag, bytes, 0)
    }

    fn take(&self, bytes: &'a [u8], length: usize) -> Option<&'a [u8]> {
        self.unread.set(self.unread.get().checked_sub(length)?);
        bytes.get(..length)
    }

    /// `bytes` may run past the value's end.
    fn node(&'a self, tag: u8, bytes: &'a [u8], depth: u8) -> Result<Node<'a>> {
        let node = match tag {
            tag::SMALL_OBJECT..=tag::LARGE_ARRAY => self.container(tag, bytes, depth).map(Node::Container),
            tag::STRING => Some(Node::Scalar(Scalar::String(utf8(self.sized(bytes).ok_or_else(damaged)?)?))),
            tag::OPAQUE => {
                bytes.split_first().and_then(|(&kind, rest)| opaque(kind, self.sized(rest)?)).map(Node::Scalar)
            }
            _ => fixed_size(tag).and_then(|size| fixed(tag, self.take(bytes, size)?)).map(Node::Scalar),
        };
        node.ok_or_else(damaged)
    }

    fn container(&'a self, tag: u8, bytes: &'a [u8], depth: u8) -> Option<Container<'a>> {
        let is_object = matches!(tag, tag::SMALL_OBJECT | tag::LARGE_OBJECT);
        let width = if matches!(tag, tag::SMALL_OBJECT | tag::SMALL_ARRAY) { 2 } else { 4 };
        let (count, size) = (number_at(bytes, 0, width)?, number_at(bytes, width, width)?);
        let container = Container { document: self, bytes: bytes.get(..size)?, is_object, count, width, depth };
        let entries = count.checked_mul(container.key_entry_size() + 1 + width)?;
        self.take(container.bytes, entries.checked_add(2 * width)?)?;
        (depth < MAX_DEPTH).then_some(container)
    }

    /// Bytes that follow their length, which is stored seven bits at a time.
    fn sized(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let last = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)?;
        let length = bytes[..=last].iter().rev().fold(0, |length, byte| length << 7 | u64::from(byte & 0x7F));
        self.take(&bytes[last + 1..], length.try_into().ok()?)
    }
}

impl<'a> Container<'a> {
    /// Tells it from the document's other containers, across walks.
    pub fn id(&self) -> usize {
        self.bytes.as_ptr().addr()
    }

    /// The key of an object's member.
    pub fn key(&self, index: usize) -> Result<&'a str> {
        let entry = 2 * self.width + index * self.key_entry_size();
        let key = || {
            let (offset, length) =
                (number_at(self.bytes, entry, self.width)?, number_at(self.bytes, entry + self.width, 2)?);
            self.document.take(self.bytes.get(offset..)?, length)
        };
        utf8(key().ok_or_else(damaged)?)
    }

    pub fn value(&self, index: usize) -> Result<Node<'a>> {
        let at = 2 * self.width + self.count * self.key_entry_size() + index * (1 + self.width);
        let (&tag, field) = self.bytes.get(at..=at + self.width).and_then(<[u8]>::split_first).ok_or_else(damaged)?;
        if let Some(inline) = fixed_size(tag).and_then(|size| field.get(..size)) {
            return fixed(tag, inline).map(Node::Scalar).ok_or_else(damaged);
        }
        let bytes = number_at(field, 0, self.width).and_then(|offset| self.bytes.get(offset..)).ok_or_else(damaged)?;
        self.document.node(tag, bytes, self.depth + 1)
    }

    fn key_entry_size(&self) -> usize {
        if self.is_object { self.width + 2 } else { 0 }
    }
}

fn number_at(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    little_endian(bytes.get(at..at + width)?)?.try_into().ok()
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| {
        Error::data("a string in a JSON value is not valid UTF-8")
            .help("correct the value on the source and the target")
    })
}

fn fixed_size(tag: u8) -> Option<usize> {
    match tag {
        tag::LITERAL => Some(1),
        tag::INT16 | tag::UINT16 => Some(2),
        tag::INT32 | tag::UINT32 => Some(4),
        tag::INT64 | tag::UINT64 | tag::DOUBLE => Some(8),
        _ => None,
    }
}

fn fixed(tag: u8, bytes: &[u8]) -> Option<Scalar<'static>> {
    let bits = little_endian(bytes)?;
    Some(match (tag, bits) {
        (tag::LITERAL, 0) => Scalar::Null,
        (tag::LITERAL, 1 | 2) => Scalar::Bool(bits == 1),
        (tag::INT16, _) => Scalar::Int((bits as i16).into()),
        (tag::INT32, _) => Scalar::Int((bits as i32).into()),
        (tag::INT64, _) => Scalar::Int(bits as i64),
        (tag::UINT16 | tag::UINT32 | tag::UINT64, _) => Scalar::UInt(bits),
        (tag::DOUBLE, _) if f64::from_bits(bits).is_finite() => Scalar::Double(f64::from_bits(bits)),
        _ => return None,
    })
}

fn opaque(column_type: u8, bytes: &[u8]) -> Option<Scalar<'_>> {
    // A date or a time is one signed number, with the microseconds in its low 24 bits.
    let packed = || bytes.try_into().ok().map(i64::from_le_bytes);
    let micros = |packed: i64| packed.unsigned_abs() & 0xFF_FFFF;
    let date_time = || DateTime::from_bits(u64::try_from(packed()?).ok()? >> 24, micros(packed()?), 6);
    Some(match column_type {
        column_type::DECIMAL => {
            let ([precision, scale], digits) = bytes.split_first_chunk()?;
            Scalar::Decimal(Decimal::new(*precision, *scale, digits)?)
        }
        column_type::DATE => Scalar::Date(date_time()?.date),
        column_type::DATETIME => Scalar::DateTime(date_time()?),
        column_type::TIMESTAMP => Scalar::Timestamp(date_time()?),
        column_type::TIME => {
            let packed = packed()?;
            Scalar::Time(Time::from_bits(packed < 0, packed.unsigned_abs() >> 24, micros(packed), 6)?)
        }
        _ => Scalar::Opaque { column_type, bytes },
    })
}
