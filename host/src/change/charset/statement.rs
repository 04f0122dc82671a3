//! What reading and rewording a statement needs of a character set.

use std::borrow::Cow;

use encoding_rs as web;

use super::{Base, Charset};

impl Charset {
    /// A binary client's names are UTF-8. Of an unknown set, only ASCII can be read.
    pub fn in_statements(name: &str) -> Self {
        let otherwise = if name == "binary" { Self::UTF8 } else { Self { base: Base::Ascii, ..Self::UTF8 } };
        Self::named(name).unwrap_or(otherwise)
    }

    /// How many bytes to step over at the start of `bytes`: two where the second could pass for a
    /// backslash, a backtick or a bracket, though it ends a character.
    pub fn step(self, bytes: &[u8]) -> usize {
        let (Base::MultiByte(encoding), &[lead @ 0x81..=0xFE, trail @ (0x40..=0x7E | 0x80..=0xFE), ..]) =
            (self.base, bytes)
        else {
            return 1;
        };
        let is_pair = if encoding == web::SHIFT_JIS {
            matches!(lead, 0x81..=0x9F | 0xE0..=0xFC) && trail <= 0xFC
        } else if encoding == web::BIG5 {
            matches!(lead, 0xA1..=0xF9) && !matches!(trail, 0x80..=0xA0)
        } else {
            encoding == web::GBK || encoding == web::GB18030
        };
        1 + usize::from(is_pair)
    }

    pub fn is_space(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t'..=b'\r') || (byte == 0xA0 && self.base == Base::SingleByte(web::WINDOWS_1252))
    }

    /// Bytes that are not text in this set give a string with U+FFFD in it.
    pub fn decode(self, bytes: &[u8]) -> String {
        self.to_text(bytes).unwrap_or_else(|| format!("{}{}", bytes.escape_ascii(), char::REPLACEMENT_CHARACTER))
    }

    fn to_text(self, bytes: &[u8]) -> Option<String> {
        let mut text = Vec::with_capacity(bytes.len());
        self.append_utf8(bytes, &mut text)?;
        String::from_utf8(text).ok()
    }

    /// For the sets that a client can use. `None` if the set lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        if self.base == Base::Utf8 || (self.extends_ascii && text.is_ascii()) {
            return Some(text.as_bytes().into());
        }
        let codes: Vec<_> = text.chars().map(|character| self.code(character)).collect::<Option<_>>()?;
        Some(codes.concat().into())
    }

    fn code(self, character: char) -> Option<Vec<u8>> {
        // It quotes a name even in swe7, so the letter that has its code there cannot be written.
        if character == '`' {
            return Some(vec![b'`']);
        }
        let text = character.to_string();
        let usual = match self.base {
            Base::SingleByte(encoding) | Base::MultiByte(encoding) => encoding.encode(&text).0.into_owned(),
            _ => text.clone().into_bytes(),
        };
        if self.to_text(&usual).is_some_and(|read| read == text) {
            return Some(usual);
        }
        let code = self.exceptions?.iter().filter(|(_, listed)| **listed == character).map(|(code, _)| code).min()?;
        (*code != u32::from(b'`')).then(|| code.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Charset;

    #[test]
    fn a_name_is_written_as_mysql_reads_it() {
        for (set, text, bytes) in [
            ("cp850", "`é`", Some(&b"`\x82`"[..])),
            ("swe7", "`ä`", Some(b"`{`")),
            ("swe7", "{", None),
            ("swe7", "é", None),
            ("sjis", "堰〜", Some(b"\x89\x81\x81\x60")),
            ("gbk", "😀", None),
            ("latin1", "水", None),
            ("binary", "é", Some(b"\xC3\xA9")),
        ] {
            assert_eq!(Charset::in_statements(set).encode(text).as_deref(), bytes, "{set}");
        }
    }
}
