//! MySQL's character sets, as far as names and labels need them.

use std::borrow::Cow;

use encoding_rs::Encoding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Known(&'static Encoding),
    Utf32,
    /// One of the rare single-byte sets, of which only the ASCII half can be read.
    AsciiOnly,
}

impl Charset {
    pub const UTF8: Self = Self::Known(encoding_rs::UTF_8);

    pub fn named(name: &str) -> Self {
        Self::Known(match name {
            "utf8mb4" | "utf8mb3" | "binary" => encoding_rs::UTF_8,
            "latin1" => encoding_rs::WINDOWS_1252,
            "latin2" => encoding_rs::ISO_8859_2,
            "latin5" => encoding_rs::WINDOWS_1254,
            "latin7" => encoding_rs::ISO_8859_13,
            "greek" => encoding_rs::ISO_8859_7,
            "hebrew" => encoding_rs::ISO_8859_8,
            "tis620" => encoding_rs::WINDOWS_874,
            "cp866" => encoding_rs::IBM866,
            "cp1250" => encoding_rs::WINDOWS_1250,
            "cp1251" => encoding_rs::WINDOWS_1251,
            "cp1256" => encoding_rs::WINDOWS_1256,
            "cp1257" => encoding_rs::WINDOWS_1257,
            "koi8r" => encoding_rs::KOI8_R,
            "koi8u" => encoding_rs::KOI8_U,
            "macroman" => encoding_rs::MACINTOSH,
            "gbk" | "gb2312" => encoding_rs::GBK,
            "gb18030" => encoding_rs::GB18030,
            "big5" => encoding_rs::BIG5,
            "sjis" | "cp932" => encoding_rs::SHIFT_JIS,
            "ujis" | "eucjpms" => encoding_rs::EUC_JP,
            "euckr" => encoding_rs::EUC_KR,
            "ucs2" | "utf16" => encoding_rs::UTF_16BE,
            "utf16le" => encoding_rs::UTF_16LE,
            "utf32" => return Self::Utf32,
            _ => return Self::AsciiOnly,
        })
    }

    /// How many bytes to step over at the start of `bytes`: two where the second could pass for a
    /// backslash, a backtick or a bracket, though it ends a character.
    pub fn step(self, bytes: &[u8]) -> usize {
        let (Self::Known(encoding), &[lead @ 0x81..=0xFE, trail @ (0x40..=0x7E | 0x80..=0xFE), ..]) = (self, bytes)
        else {
            return 1;
        };
        let is_pair = if encoding == encoding_rs::SHIFT_JIS {
            matches!(lead, 0x81..=0x9F | 0xE0..=0xFC) && trail <= 0xFC
        } else if encoding == encoding_rs::BIG5 {
            matches!(lead, 0xA1..=0xF9) && !matches!(trail, 0x80..=0xA0)
        } else {
            encoding == encoding_rs::GBK || encoding == encoding_rs::GB18030
        };
        1 + usize::from(is_pair)
    }

    pub fn is_space(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t'..=b'\r') || (byte == 0xA0 && self == Self::Known(encoding_rs::WINDOWS_1252))
    }

    /// What cannot be read becomes U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> String {
        let or_replaced = |c: Option<char>| c.unwrap_or(char::REPLACEMENT_CHARACTER);
        match self {
            Self::Known(encoding) => encoding.decode_without_bom_handling(bytes).0.into_owned(),
            Self::Utf32 => (bytes.chunks(4).map(|unit| unit.iter().fold(0, |code, &byte| code << 8 | u32::from(byte))))
                .map(|code| or_replaced(char::from_u32(code)))
                .collect(),
            Self::AsciiOnly => bytes.iter().map(|&byte| or_replaced(byte.is_ascii().then_some(byte.into()))).collect(),
        }
    }

    /// For the sets that a client can use. `None` if the set lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        let Self::Known(encoding) = self else { return text.is_ascii().then_some(text.as_bytes().into()) };
        let (bytes, _, lossy) = encoding.encode(text);
        (!lossy).then_some(bytes)
    }
}
