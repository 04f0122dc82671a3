//! The tokenizer. It takes any bytes, in one pass and without recursion.

use memchr::{memchr, memmem};

use super::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A keyword, a bare name, an integer or a `0x` literal.
    Word,
    /// A number with a point or an exponent.
    Real,
    QuotedName,
    Text,
    Symbol(u8),
    /// A quote or comment that never ends. It runs to the end of the statement.
    Unclosed,
    Comment,
    /// Either end of a version comment that the source executed. What lies between is ordinary tokens.
    Marker,
    /// A whole version comment that the source did not execute, but another server might.
    Dormant,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub shape: Shape,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub sql: &'a [u8],
    pub dialect: Dialect,
    at: usize,
    in_version_comment: bool,
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let start = self.at + self.run_of(self.at, |byte| self.dialect.charset.is_space(byte));
        let (shape, end) = self.read(start)?;
        self.at = end;
        Some(Token { shape, start, end })
    }
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a [u8], dialect: Dialect) -> Self {
        Self { sql, dialect, at: 0, in_version_comment: false }
    }

    /// Starts at a token that was read before, which may lie inside a version comment.
    pub fn at(sql: &'a [u8], dialect: Dialect, at: usize) -> Self {
        Self { sql, dialect, at, in_version_comment: true }
    }

    fn from(&self, at: usize) -> &'a [u8] {
        self.sql.get(at..).unwrap_or_default()
    }

    fn run_of(&self, at: usize, wanted: impl Fn(u8) -> bool) -> usize {
        self.from(at).iter().take_while(|&&byte| wanted(byte)).count()
    }

    fn digits(&self, at: usize) -> usize {
        self.run_of(at, |byte| byte.is_ascii_digit())
    }

    fn is_word_byte(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..) && !self.dialect.charset.is_space(byte)
    }

    fn read(&mut self, start: usize) -> Option<(Shape, usize)> {
        let rest = self.from(start);
        let to_line_end = || (Shape::Comment, start + memchr(b'\n', rest).unwrap_or(rest.len()));
        Some(match *rest {
            [] => return None,
            [b'#', ..] | [b'-', b'-'] | [b'-', b'-', 0..=b' ' | 0x7F, ..] => to_line_end(),
            [b'/', b'*', b'!', ..] => self.version_comment(start + 3, false),
            [b'/', b'*', b'M', b'!', ..] if self.dialect.server.mariadb => self.version_comment(start + 4, true),
            [b'/', b'*', b'M', b'!', ..] => self.comment(Shape::Dormant, start + 2),
            [b'/', b'*', ..] => self.comment(Shape::Comment, start + 2),
            [b'*', b'/', ..] if self.in_version_comment => {
                self.in_version_comment = false;
                (Shape::Marker, start + 2)
            }
            [b'`', ..] => self.quoted(Shape::QuotedName, start, b'`'),
            [b'"', ..] if self.dialect.has_ansi_quotes() => self.quoted(Shape::QuotedName, start, b'"'),
            [b'[', ..] if self.dialect.has_bracket_quotes() => self.quoted(Shape::QuotedName, start, b']'),
            [quote @ (b'\'' | b'"'), ..] => self.quoted(Shape::Text, start, quote),
            [byte, ..] => match self.real(start) {
                Some(end) => (Shape::Real, end),
                None if self.is_word_byte(byte) => (Shape::Word, self.word(start)),
                None => (Shape::Symbol(byte), start + 1),
            },
        })
    }

    fn comment(&self, shape: Shape, body: usize) -> (Shape, usize) {
        memmem::find(self.from(body), b"*/").map_or((Shape::Unclosed, self.sql.len()), |at| (shape, body + at + 2))
    }

    fn version_comment(&mut self, body: usize, for_mariadb: bool) -> (Shape, usize) {
        let server = self.dialect.server;
        let then_space = self.sql.get(body + 6).is_some_and(u8::is_ascii_whitespace);
        let length = match self.digits(body) {
            0..=4 => 0,
            6.. if server.mariadb || (server.version >= 80034 && then_space) => 6,
            _ => 5,
        };
        let version =
            self.from(body).iter().take(length).fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
        // MariaDB's numbers passed MySQL's, so it ignores the ones that can only mean MySQL 5.7 and later.
        let is_foreign = server.mariadb && !for_mariadb && (50700..100_000).contains(&version);
        if version <= server.version && !is_foreign {
            self.in_version_comment = true;
            return (Shape::Marker, body + length);
        }
        // A skipped version comment may hold plain comments, one level deep.
        let (mut at, mut nested) = (body, false);
        loop {
            at += match *self.from(at) {
                [] => return (Shape::Unclosed, self.sql.len()),
                [b'*', b'/', ..] if !nested => return (Shape::Dormant, at + 2),
                [b'*', b'/', ..] => {
                    nested = false;
                    2
                }
                [b'/', b'*', ..] if !nested => {
                    nested = true;
                    2
                }
                _ => 1,
            };
        }
    }

    fn quoted(&self, shape: Shape, start: usize, close: u8) -> (Shape, usize) {
        let escapes = shape == Shape::Text && self.dialect.has_backslash_escapes();
        let mut at = start + 1;
        loop {
            at += match *self.from(at) {
                [] => return (Shape::Unclosed, self.sql.len()),
                [b'\\', ..] if escapes => 2,
                [first, second, ..] if first == close && second == close => 2,
                [first, ..] if first == close => return (shape, at + 1),
                ref rest => self.dialect.charset.step(rest),
            };
        }
    }

    /// A name may start with digits, so `2fast` is a word and `1e3` is a number, unless it follows `db.`.
    fn real(&self, start: usize) -> Option<usize> {
        if let Some(&before) = self.sql[..start].last()
            && (matches!(before, b'.' | b'`' | b'"') || self.is_word_byte(before))
        {
            return None;
        }
        let whole = start + self.digits(start);
        let has_point = self.sql.get(whole) == Some(&b'.');
        let end = if has_point { whole + 1 + self.digits(whole + 1) } else { whole };
        if end - start == usize::from(has_point) {
            return None;
        }
        match *self.from(end) {
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                Some(end + 2 + self.digits(end + 2))
            }
            _ => has_point.then_some(end),
        }
    }

    fn word(&self, start: usize) -> usize {
        let mut at = start;
        while self.sql.get(at).is_some_and(|&byte| self.is_word_byte(byte)) {
            at += self.dialect.charset.step(self.from(at));
        }
        at
    }

    /// What a quoted token stands for, still in the client's character set.
    pub fn unquote(&self, token: Token) -> Vec<u8> {
        let escapes = token.shape == Shape::Text && self.dialect.has_backslash_escapes();
        let (mut rest, close) = (&self.sql[token.start + 1..token.end - 1], self.sql[token.end - 1]);
        let mut value = Vec::with_capacity(rest.len());
        loop {
            let (meant, taken): (&[u8], usize) = match *rest {
                [] => return value,
                [b'\\', escaped, ..] if escapes => match escaped {
                    b'0' => (b"\0", 2),
                    b'b' => (b"\x08", 2),
                    b'n' => (b"\n", 2),
                    b'r' => (b"\r", 2),
                    b't' => (b"\t", 2),
                    b'Z' => (b"\x1A", 2),
                    b'%' | b'_' => (&rest[..2], 2),
                    _ => (&rest[1..2], 2),
                },
                [first, _, ..] if first == close => (&rest[..1], 2),
                _ => {
                    let step = self.dialect.charset.step(rest);
                    (&rest[..step], step)
                }
            };
            value.extend_from_slice(meant);
            rest = &rest[taken..];
        }
    }
}
