//! `database.table`, with `*`, `?`, numeric ranges and backticks.

use std::iter::Peekable;
use std::str::Chars;

use crate::change::TableName;
use crate::config::quoted;
use crate::error::{Error, Result};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub database: Part,
    pub table: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part(pub Vec<Token>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    Char(char),
    One,
    Many,
    Range(Range),
}

/// Numbers from `first` to `last`, padded with zeros to `width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub first: u32,
    pub last: u32,
    pub width: usize,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let mut chars = text.trim().chars().peekable();
        let parts = (|| Ok((Part::parse(&mut chars)?, chars.next(), Part::parse(&mut chars)?, chars.next())))();
        match parts.map_err(|error: Error| error.about(quoted(text)))? {
            (database, Some(_), table, None) if !database.0.is_empty() && !table.0.is_empty() => {
                Ok(Self { database, table })
            }
            _ => Err(Error::usage(format!("{} is not a database and a table", quoted(text)))
                .help("write `DATABASE.TABLE`, or `DATABASE.*` for every table; backticks quote a name with a dot")),
        }
    }

    pub fn exact(&self) -> Option<TableName> {
        Some(TableName::new(self.database.exact()?, self.table.exact()?))
    }

    pub fn matcher(&self) -> Result<impl Fn(&TableName) -> bool + use<>> {
        let names = super::NameSet::of(self)?;
        Ok(move |name: &TableName| names.contains(name))
    }
}

impl Part {
    pub fn any() -> Self {
        Self(vec![Token::Many])
    }

    pub fn literal(name: &str) -> Self {
        Self(name.chars().map(Token::Char).collect())
    }

    /// Reads up to a dot or the end.
    fn parse(chars: &mut Peekable<Chars>) -> Result<Self> {
        let (mut tokens, mut in_quotes) = (Vec::new(), false);
        while let Some(c) = chars.next_if(|&c| in_quotes || c != '.') {
            match c {
                '\0' => return Err(Error::usage("a name cannot hold NUL").help("remove it")),
                '`' if in_quotes && chars.next_if_eq(&'`').is_some() => tokens.push(Token::Char(c)),
                '`' => in_quotes = !in_quotes,
                _ if in_quotes => tokens.push(Token::Char(c)),
                '*' => tokens.push(Token::Many),
                '?' => tokens.push(Token::One),
                '[' => tokens.push(Token::Range(Range::parse(chars)?)),
                _ if c.is_alphanumeric() || "_$-".contains(c) => tokens.push(Token::Char(c)),
                _ => {
                    return Err(Error::usage(format!("{c:?} is outside backticks")).help(
                        "give one pattern at a time, with `*`, `?` and `[0-9]` as wildcards, and put odd names in backticks",
                    ));
                }
            }
            if tokens.len() > MAX_NAME_CHARS {
                return Err(
                    Error::usage(format!("a name has more than {MAX_NAME_CHARS} characters")).help("shorten it")
                );
            }
        }
        if in_quotes {
            return Err(Error::usage("a backtick is not closed").help("close it, and double a backtick inside a name"));
        }
        Ok(Self(tokens))
    }

    pub fn exact(&self) -> Option<String> {
        self.0.iter().map(|token| token.char()).collect()
    }

    /// The text before the first wildcard.
    pub fn prefix(&self) -> String {
        self.0.iter().map_while(|token| token.char()).collect()
    }

    pub fn wildcards(&self) -> impl Iterator<Item = Token> {
        self.0.iter().copied().filter(|token| token.char().is_none())
    }

    /// The name with `text` in the place of the wildcard.
    pub fn fill(&self, text: &str) -> String {
        self.0.iter().map(|token| token.char().map_or_else(|| text.to_owned(), String::from)).collect()
    }

    /// What lies in the place of the only wildcard of `name`.
    pub fn capture<'a>(&self, name: &'a str) -> Option<&'a str> {
        let rest = name.strip_prefix(&self.prefix())?;
        self.0.iter().rev().map_while(|token| token.char()).try_fold(rest, |rest, c| rest.strip_suffix(c))
    }

    /// A regex for the same names, none of which holds NUL.
    pub fn regex(&self) -> String {
        let regex = |token: &Token| match token {
            Token::Char(c) => regex::escape(c.encode_utf8(&mut [0; 4])),
            Token::One => r"[^\x00]".to_owned(),
            Token::Many => r"[^\x00]*".to_owned(),
            Token::Range(range) => range.regex(),
        };
        self.0.iter().map(regex).collect()
    }
}

impl Token {
    fn char(self) -> Option<char> {
        if let Self::Char(c) = self { Some(c) } else { None }
    }
}

impl Range {
    /// Reads from after the `[` through the `]`.
    fn parse(chars: &mut Peekable<Chars>) -> Result<Self> {
        let text: String = std::iter::from_fn(|| chars.next_if(|c| c.is_ascii_digit() || *c == '-')).collect();
        let range = || {
            let (first, last) = text.split_once('-')?;
            let range = Self { first: first.parse().ok()?, last: last.parse().ok()?, width: first.len() };
            (range.first <= range.last && range.width <= 10 && range.spell(range.last) == last).then_some(range)
        };
        chars.next_if_eq(&']').and_then(|_| range()).ok_or_else(|| {
            Error::usage("a range is invalid")
                .help("write two rising numbers, as `[0-15]`, or padded alike, as `[00-15]`")
        })
    }

    pub fn spell(&self, number: u32) -> String {
        format!("{number:0width$}", width = self.width)
    }

    fn regex(&self) -> String {
        let (first, last) = (self.spell(self.first), self.spell(self.last));
        let of_length = |length| {
            let low = if length == first.len() { first.clone() } else { format!("{:0<length$}", 1) };
            let high = if length == last.len() { last.clone() } else { "9".repeat(length) };
            digits_between(low.as_bytes(), high.as_bytes())
        };
        format!("(?:{})", (first.len()..=last.len()).map(of_length).collect::<Vec<_>>().join("|"))
    }
}

/// A regex for the numbers from `low` to `high`, which have as many digits as each other.
fn digits_between(low: &[u8], high: &[u8]) -> String {
    let (Some((&first, low)), Some((&last, high))) = (low.split_first(), high.split_first()) else {
        return String::new();
    };
    let (zeros, nines) = (vec![b'0'; low.len()], vec![b'9'; low.len()]);
    let led_by = |digit: u8| {
        let (low, high) = (if digit == first { low } else { &zeros }, if digit == last { high } else { &nines });
        let any_digits = low == zeros && high == nines;
        let rest = if any_digits { format!("[0-9]{{{}}}", low.len()) } else { digits_between(low, high) };
        format!("{}{rest}", char::from(digit))
    };
    format!("(?:{})", (first..=last).map(led_by).collect::<Vec<_>>().join("|"))
}
