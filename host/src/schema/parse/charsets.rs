//! CHARACTER SET and COLLATE clauses.

use crate::error::Result;
use crate::schema::lex::{Cursor, Span};

pub const CHARACTER_SET: &[&str] = &["CHARACTER SET", "CHAR SET", "CHARSET"];

#[derive(Clone, Debug, Default)]
pub struct Charsets {
    pub charset: Option<Choice>,
    pub collation: Option<Choice>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Named(String),
    /// The keyword `DEFAULT`, and where it stands.
    Default(Span),
}

impl Choice {
    pub fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        cursor.eat_symbol(b'=');
        let start = cursor.here();
        if cursor.eat("DEFAULT") {
            return Ok(Self::Default(cursor.since(start)));
        }
        Ok(Self::Named(canonical(&cursor.name()?)))
    }
}

/// The name of a character set or a collation in lower case, with `utf8` spelled `utf8mb3`.
pub fn canonical(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    match name.strip_prefix("utf8") {
        Some(rest) if rest.is_empty() || rest.starts_with('_') => format!("utf8mb3{rest}"),
        _ => name,
    }
}

impl Charsets {
    pub fn named(charset: &str) -> Self {
        Self { charset: Some(Choice::Named(canonical(charset))), collation: None }
    }

    /// Takes one such clause, if one is next.
    pub fn eat(&mut self, cursor: &mut Cursor<'_>) -> Result<bool> {
        let mut ahead = *cursor;
        ahead.eat("DEFAULT");
        if ahead.eat_any(CHARACTER_SET) {
            self.charset = Some(Choice::read(&mut ahead)?);
        } else if ahead.eat("COLLATE") {
            self.collation = Some(Choice::read(&mut ahead)?);
        } else {
            return Ok(false);
        }
        *cursor = ahead;
        Ok(true)
    }

    pub fn collation_name(&self) -> Option<&str> {
        match &self.collation {
            Some(Choice::Named(name)) => Some(name),
            _ => None,
        }
    }

    /// MariaDB's `uca1400_…` collations leave out their character set.
    pub fn full_collation_name(&self, charset: &str) -> Option<String> {
        let name = self.collation_name()?;
        Some(if name.starts_with("uca") { format!("{charset}_{name}") } else { name.to_owned() })
    }

    /// The character set that the clauses name, outright or through a collation.
    pub fn charset_name(&self) -> Option<&str> {
        match &self.charset {
            Some(Choice::Named(name)) => Some(name),
            // MariaDB's `uca1400_…` collations suit several character sets.
            _ => self.collation_name()?.split('_').next().filter(|prefix| !prefix.starts_with("uca")),
        }
    }

    pub fn asks_for_default(&self) -> bool {
        matches!(self.charset, Some(Choice::Default(_)))
    }

    pub fn is_empty(&self) -> bool {
        self.charset.is_none() && self.collation.is_none()
    }
}
