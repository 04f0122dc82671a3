//! Text in any MySQL character set, as UTF-8.
//!
//! The web's decoders agree with MySQL on nearly every code, latin1's five extra ones included. The rest,
//! and the upper halves of the sets that the web lacks, are listed in `exceptions.txt`. Bytes that have no
//! character are refused, since a stand-in would make two values one.

mod statement;

use std::sync::LazyLock;

use encoding_rs::{self as web, Encoding};
use foldhash::HashMap;

type Exceptions = HashMap<u32, char>;

static EXCEPTIONS: LazyLock<HashMap<&str, Exceptions>> = LazyLock::new(|| {
    let mut sets = HashMap::<_, Exceptions>::default();
    let lines = include_str!("exceptions.txt").lines().filter(|line| !line.starts_with('#'));
    for (set, numbers) in lines.filter_map(|line| line.split_once(' ')) {
        let mut numbers = numbers.split(' ').map(|number| u32::from_str_radix(number, 16).expect("the list is in hex"));
        let codes = numbers.next().expect("a line starts with a code")..;
        let characters = numbers.map(|value| char::from_u32(value).expect("the list holds characters"));
        sets.entry(set).or_default().extend(codes.zip(characters));
    }
    sets
});

#[derive(Clone, Copy, Debug, PartialEq)]
enum Base {
    Utf8,
    Utf16(&'static Encoding),
    Utf32,
    Ascii,
    SingleByte(&'static Encoding),
    MultiByte(&'static Encoding),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset {
    base: Base,
    exceptions: Option<&'static Exceptions>,
    /// Bytes below 0x80 stand for themselves.
    pub extends_ascii: bool,
}

impl Charset {
    pub const UTF8: Self = Self { base: Base::Utf8, exceptions: None, extends_ascii: true };

    pub fn named(name: &str) -> Option<Self> {
        let base = match name {
            "utf8mb4" | "utf8mb3" => return Some(Self::UTF8),
            "utf16" | "ucs2" => Base::Utf16(web::UTF_16BE),
            "utf16le" => Base::Utf16(web::UTF_16LE),
            "utf32" => Base::Utf32,
            "ascii" | "armscii8" | "cp850" | "cp852" | "dec8" | "geostd8" | "hp8" | "keybcs2" | "macce" | "swe7" => {
                Base::Ascii
            }
            "cp1250" => Base::SingleByte(web::WINDOWS_1250),
            "cp1251" => Base::SingleByte(web::WINDOWS_1251),
            "cp1256" => Base::SingleByte(web::WINDOWS_1256),
            "cp1257" => Base::SingleByte(web::WINDOWS_1257),
            "cp866" => Base::SingleByte(web::IBM866),
            "greek" => Base::SingleByte(web::ISO_8859_7),
            "hebrew" => Base::SingleByte(web::ISO_8859_8),
            "koi8r" => Base::SingleByte(web::KOI8_R),
            "koi8u" => Base::SingleByte(web::KOI8_U),
            "latin1" => Base::SingleByte(web::WINDOWS_1252),
            "latin2" => Base::SingleByte(web::ISO_8859_2),
            "latin5" => Base::SingleByte(web::WINDOWS_1254),
            "latin7" => Base::SingleByte(web::ISO_8859_13),
            "macroman" => Base::SingleByte(web::MACINTOSH),
            "tis620" => Base::SingleByte(web::WINDOWS_874),
            "big5" => Base::MultiByte(web::BIG5),
            "cp932" | "sjis" => Base::MultiByte(web::SHIFT_JIS),
            "eucjpms" | "ujis" => Base::MultiByte(web::EUC_JP),
            "euckr" => Base::MultiByte(web::EUC_KR),
            "gb18030" => Base::MultiByte(web::GB18030),
            "gb2312" | "gbk" => Base::MultiByte(web::GBK),
            _ => return None,
        };
        let extends_ascii = !matches!(base, Base::Utf16(_) | Base::Utf32) && name != "swe7";
        Some(Self { base, exceptions: EXCEPTIONS.get(name), extends_ascii })
    }

    /// `None` if the bytes are not text in this set.
    #[inline]
    pub fn append_utf8(&self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        if self.extends_ascii && bytes.is_ascii() {
            out.extend_from_slice(bytes);
            return Some(());
        }
        let Some(exceptions) = self.exceptions else { return self.base.append_utf8(bytes, out) };
        let (mut written, mut at) = (0, 0);
        while at < bytes.len() {
            let code = bytes.get(at..at + self.base.code_length(&bytes[at..]))?;
            if let Some(&character) = exceptions.get(&code.iter().fold(0, |code, &byte| code << 8 | u32::from(byte))) {
                self.base.append_utf8(&bytes[written..at], out)?;
                append_char(character, out);
                written = at + code.len();
            }
            at += code.len();
        }
        self.base.append_utf8(&bytes[written..], out)
    }
}

impl Base {
    fn append_utf8(self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Base::Utf8 => out.extend_from_slice(str::from_utf8(bytes).ok()?.as_bytes()),
            Base::Ascii => out.extend_from_slice(bytes.is_ascii().then_some(bytes)?),
            Base::Utf16(encoding) | Base::SingleByte(encoding) | Base::MultiByte(encoding) => {
                out.extend_from_slice(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.as_bytes());
            }
            Base::Utf32 => {
                for code in bytes.chunks(4) {
                    append_char(char::from_u32(u32::from_be_bytes(code.try_into().ok()?))?, out);
                }
            }
        }
        Some(())
    }

    /// The bytes in the first code, for the sets that have exceptions.
    fn code_length(self, bytes: &[u8]) -> usize {
        let Base::MultiByte(encoding) = self else { return 1 };
        match bytes {
            [..=0x80, ..] => 1,
            [0xA0..=0xDF, ..] if encoding == web::SHIFT_JIS => 1,
            [0x8F, ..] if encoding == web::EUC_JP => 3,
            [_, b'0'..=b'9', ..] if encoding == web::GB18030 => 4,
            _ => 2,
        }
    }
}

fn append_char(character: char, out: &mut Vec<u8>) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::Charset;

    fn decode(set: &str, bytes: &[u8]) -> Option<String> {
        let mut out = Vec::new();
        Charset::named(set)?.append_utf8(bytes, &mut out).map(|()| String::from_utf8(out).unwrap())
    }

    #[test]
    fn text_reads_as_mysql_converts_it() {
        for (set, bytes, text) in [
            ("latin1", &b"\x80\x81\x8D\x8F\x90\x9D\xE9"[..], "€\u{81}\u{8D}\u{8F}\u{90}\u{9D}é"),
            ("latin5", b"\x80\xF0", "\u{80}ğ"),
            ("cp850", b"a\x82b", "aéb"),
            ("swe7", b"a{b", "aäb"),
            ("koi8u", b"\xAE\xC1", "╝а"),
            ("sjis", b"\xB1\x81\x60", "ｱ〜"),
            ("sjis", b"\x89\x81\x60", "堰`"),
            ("cp932", b"\x81\x60", "～"),
            ("ujis", b"\x8F\xB0\xA1\xA1\xC1\x8E\xB1", "丂〜ｱ"),
            ("gb18030", b"\x94\x39\xFC\x36\xA3\xA0\xD6\xD0", "😀\u{E5E5}中"),
            ("utf16", b"\xFE\xFF\0a\xD8\x3D\xDE\x00", "\u{FEFF}a😀"),
            ("utf16le", b"a\0", "a"),
            ("ucs2", b"\x4E\x2D", "中"),
            ("utf32", b"\0\0\0a\0\x01\xF6\0", "a😀"),
        ] {
            assert_eq!(decode(set, bytes).as_deref(), Some(text), "{set}");
        }
    }

    #[test]
    fn bytes_with_no_character_are_refused() {
        for (set, bytes) in [
            ("utf8mb3", &b"\xED\xA0\x80"[..]),
            ("ascii", b"\xE9"),
            ("hp8", b"\xFF"),
            ("sjis", b"a\x81"),
            ("gbk", b"\xD6"),
            ("ucs2", b"\xD8\x00"),
            ("utf16", b"a"),
            ("utf32", b"\0\0\0a\0"),
            ("utf32", b"\0\x11\0\0"),
            ("klingon", b"a"),
        ] {
            assert_eq!(decode(set, bytes), None, "{set}");
        }
    }
}
