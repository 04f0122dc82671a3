//! A cursor over an event's bytes that cannot read past their end.

use crate::change::little_endian;
use crate::error::{Error, Result};

#[cold]
pub fn damaged(what: &str) -> Error {
    Error::data(format!("the binlog is damaged: {what}"))
        .help("check the file on the source with `mysqlbinlog --verify-binlog-checksum`")
}

#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| damaged("an event ends too early"))
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// A little-endian number of one to eight bytes.
    #[inline]
    pub fn uint(&mut self, size: usize) -> Result<u64> {
        little_endian(self.take(size)?).ok_or_else(|| damaged("a number has an impossible size"))
    }

    /// The protocol's length-encoded number.
    pub fn packed(&mut self) -> Result<u64> {
        match self.byte()? {
            0xFC => self.uint(2),
            0xFD => self.uint(3),
            0xFE => self.uint(8),
            small => Ok(small.into()),
        }
    }

    /// The number of MySQL's serialization format, whose trailing one bits count its further bytes.
    pub fn varint(&mut self) -> Result<u64> {
        match self.0.first().map_or(0, |first| first.trailing_ones() as usize) {
            8 => self.take(1).and_then(|_| self.uint(8)),
            further => Ok(self.uint(further + 1)? >> (further + 1)),
        }
    }

    /// Bytes that follow their length, which takes `size` bytes.
    #[inline]
    pub fn prefixed(&mut self, size: usize) -> Result<&'a [u8]> {
        let length = self.uint(size)?;
        self.take(length as usize)
    }

    pub fn packed_bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.packed()?;
        self.take(length as usize)
    }

    pub fn bitmap(&mut self, bits: usize) -> Result<Bitmap<'a>> {
        self.take(bits.div_ceil(8)).map(Bitmap)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Bitmap<'a>(&'a [u8]);

impl Bitmap<'_> {
    #[inline]
    pub fn get(&self, bit: usize) -> bool {
        self.0.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1)
    }
}

pub fn name(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| damaged("a name is not UTF-8"))
}
