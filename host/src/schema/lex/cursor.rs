//! Reads the tokens that the source executed. It lexes on demand, so a copy is a cheap look ahead.

use std::ops::Range;

use super::token::Token;
use super::{Dialect, Lexer, Shape};
use crate::error::{Error, Result};

/// Bytes of a statement, from the start of one token to the end of the same or a later one.
pub type Span = Range<usize>;

/// It never quotes the statement, which may hold a password or a withheld value.
pub fn unreadable(what: impl std::fmt::Display) -> Error {
    Error::data(format!("cannot read a DDL statement: {what}"))
        .help("make the same change on the target yourself, then pass over the statement with `lontra skip`")
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    lexer: Lexer<'a>,
    next: Option<Token>,
    /// Tokens from here on belong to somebody else.
    limit: usize,
    taken_to: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(sql: &'a [u8], dialect: Dialect) -> Self {
        let mut cursor = Self { lexer: Lexer::new(sql, dialect), next: None, limit: sql.len(), taken_to: 0 };
        cursor.bump();
        cursor
    }

    /// Reads a part of a statement again.
    pub fn within(sql: &'a [u8], dialect: Dialect, span: &Span) -> Self {
        let lexer = Lexer::at(sql, dialect, span.start);
        let mut cursor = Self { lexer, next: None, limit: span.end, taken_to: span.start };
        cursor.bump();
        cursor
    }

    /// All that is left.
    pub fn rest(mut self) -> Span {
        let start = self.here();
        while !self.is_done() {
            self.bump();
        }
        start..self.taken_to.max(start)
    }

    /// Takes everything before any of the `phrases`, outside parentheses.
    pub fn until(&mut self, phrases: &[&str]) -> Self {
        let start = *self;
        while !self.is_done() && !self.sees(phrases) {
            self.skip();
        }
        Self { limit: self.here(), ..start }
    }

    /// Takes one token, and gives it as it is written.
    pub fn token(&mut self) -> Option<&'a [u8]> {
        let token = self.peek().filter(|_| !self.is_done())?;
        self.bump();
        Some(&self.lexer.sql[token.start..token.end])
    }

    pub fn dialect(&self) -> Dialect {
        self.lexer.dialect
    }

    fn peek(&self) -> Option<Token> {
        self.next.filter(|token| token.start < self.limit)
    }

    pub fn shape(&self) -> Option<Shape> {
        self.peek().map(|token| token.shape)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.shape(), None | Some(Shape::Symbol(b';')))
    }

    /// Where the next token starts.
    pub fn here(&self) -> usize {
        self.peek().map_or(self.limit, |token| token.start)
    }

    pub fn since(&self, start: usize) -> Span {
        start..self.taken_to
    }

    pub fn bump(&mut self) {
        if let Some(token) = self.next {
            if token.start >= self.limit {
                return;
            }
            self.taken_to = token.end;
        }
        self.next = self.lexer.find(|token| !matches!(token.shape, Shape::Comment | Shape::Marker | Shape::Dormant));
    }

    /// The next token, if it is a bare word.
    pub fn word(&self) -> Option<&'a [u8]> {
        self.peek().filter(|token| token.shape == Shape::Word).map(|token| &self.lexer.sql[token.start..token.end])
    }

    /// Takes all of the keywords in `phrase`, or none.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        for keyword in phrase.split(' ') {
            if !ahead.word().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes())) {
                return false;
            }
            ahead.bump();
        }
        *self = ahead;
        true
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn sees(&self, phrases: &[&str]) -> bool {
        { *self }.eat_any(phrases)
    }

    pub fn sees_symbol(&self, symbol: u8) -> bool {
        self.shape() == Some(Shape::Symbol(symbol))
    }

    pub fn eat_symbol(&mut self, symbol: u8) -> bool {
        let found = self.sees_symbol(symbol);
        if found {
            self.bump();
        }
        found
    }

    pub fn expected(&self, what: &str) -> Error {
        unreadable(format_args!("expected {what} at byte {}", self.here()))
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.expected(phrase)) }
    }

    /// Passes one token, or one pair of parentheses with all that it holds.
    pub fn skip(&mut self) {
        if self.group().is_none() {
            self.bump();
        }
    }

    /// Passes everything up to and including `phrase`, outside parentheses.
    pub fn skip_past(&mut self, phrase: &str) -> Result<()> {
        while !self.is_done() && !self.sees(&[phrase]) {
            self.skip();
        }
        self.expect(phrase)
    }

    /// Takes a pair of parentheses and gives what is inside.
    pub fn group(&mut self) -> Option<Self> {
        if !self.eat_symbol(b'(') {
            return None;
        }
        let (inside, mut depth) = (*self, 0usize);
        loop {
            match self.shape() {
                Some(Shape::Symbol(b'(')) => depth += 1,
                Some(Shape::Symbol(b')')) if depth > 0 => depth -= 1,
                Some(Shape::Symbol(b')')) | None => break,
                _ => {}
            }
            self.bump();
        }
        let limit = self.here();
        self.bump();
        Some(Self { limit, ..inside })
    }

    /// Takes the next member of a list, and the comma after it.
    pub fn item(&mut self) -> Option<Self> {
        if self.is_done() {
            return None;
        }
        let start = *self;
        while !self.is_done() && !self.sees_symbol(b',') {
            self.skip();
        }
        let limit = self.here();
        self.eat_symbol(b',');
        Some(Self { limit, ..start })
    }

    /// Takes a bare word or a quoted token, and gives its bytes.
    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        let token = self.peek()?;
        let bytes = match token.shape {
            Shape::QuotedName | Shape::Text => self.lexer.unquote(token),
            _ => self.word()?.to_vec(),
        };
        self.bump();
        Some(bytes)
    }

    pub fn name(&mut self) -> Result<String> {
        let bytes = self.bytes().ok_or_else(|| self.expected("a name"))?;
        Ok(self.dialect().charset.decode(&bytes))
    }

    /// Takes the name of a table or a database.
    pub fn object_name(&mut self) -> Result<String> {
        self.name().map(|name| self.dialect().stored(&name))
    }

    pub fn number<N: std::str::FromStr>(&mut self) -> Result<N> {
        // MySQL reads a length of `10.5` as 10.
        let text = self.peek().and_then(|token| str::from_utf8(&self.lexer.sql[token.start..token.end]).ok());
        let number = text.and_then(|text| text.split('.').next()?.parse().ok());
        let number = number.ok_or_else(|| self.expected("a number"))?;
        self.bump();
        Ok(number)
    }

    /// Takes `X'…'`, `0x…`, `B'…'` or `0b…`.
    pub fn binary_literal(&mut self) -> Option<Vec<u8>> {
        let mut ahead = *self;
        let word = ahead.word()?;
        ahead.bump();
        let (radix, digits) = match *word {
            [b'0', radix @ (b'x' | b'b'), ref digits @ ..] => (radix, digits.to_vec()),
            [radix] if ahead.shape() == Some(Shape::Text) => (radix.to_ascii_lowercase(), ahead.bytes()?),
            _ => return None,
        };
        let (radix, per_byte) = match radix {
            b'x' => (16, 2),
            b'b' => (2, 8),
            _ => return None,
        };
        let byte = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
        let bytes = digits.rchunks(per_byte).rev().map(byte).collect::<Option<_>>()?;
        *self = ahead;
        Some(bytes)
    }

    /// Fails unless the rest is one complete statement, since the target would run a second one too.
    pub fn check_whole(mut self) -> Result<()> {
        let mut depth = 0usize;
        while !self.is_done() {
            match self.shape() {
                Some(Shape::Unclosed) => return Err(self.expected("the end of the quote or comment that starts")),
                Some(Shape::Symbol(b'(')) => depth += 1,
                Some(Shape::Symbol(b')')) => depth = depth.checked_sub(1).ok_or_else(|| self.expected("no `)`"))?,
                _ => {}
            }
            self.bump();
        }
        while self.eat_symbol(b';') {}
        match (depth, self.peek()) {
            (0, None) => Ok(()),
            (0, _) => Err(self.expected("the end")),
            _ => Err(self.expected("`)`")),
        }
    }
}
