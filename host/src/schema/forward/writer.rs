//! Writes a statement's text for the target, where it runs with another default database and perhaps another version.

use std::collections::BTreeMap;

use memchr::memmem;

use crate::change::{Charset, Collation, Ddl, Settings, Statement, TableName};
use crate::error::{Error, Result};
use crate::schema::DatabaseDefaults;
use crate::schema::lex::{Cursor, Dialect, Lexer, Shape, Span};

/// The source's text, with the parts that are to read otherwise.
pub struct Writer<'a> {
    sql: &'a [u8],
    dialect: Dialect,
    pub settings: Settings,
    /// By their first byte. Each has its end, and the words that take its place.
    replacements: BTreeMap<usize, (usize, String)>,
}

impl<'a> Writer<'a> {
    pub fn new(statement: &'a Statement) -> Self {
        let dialect = Dialect::of(statement);
        let utf8mb4_default = statement.settings.utf8mb4_collation();
        let settings = Settings { sql_mode: dialect.sql_mode, utf8mb4_default, ..statement.settings.clone() };
        Self { sql: &statement.sql, dialect, settings, replacements: BTreeMap::new() }
    }

    pub fn read(&self, span: &Span) -> Cursor<'a> {
        Cursor::within(self.sql, self.dialect, span)
    }

    pub fn replace(&mut self, span: &Span, text: impl Into<String>) {
        if !span.is_empty() {
            self.replacements.insert(span.start, (span.end, text.into()));
        }
    }

    pub fn is_removed(&self, at: usize) -> bool {
        self.replacements.get(&at).is_some_and(|(_, text)| text.trim().is_empty())
    }

    /// The client's character set may lack a letter of a new name, but ASCII text is UTF-8 as well.
    fn can_widen(&self) -> bool {
        self.dialect.charset.extends_ascii && self.sql.is_ascii()
    }

    fn settings_for(&self, widens: bool) -> Settings {
        let (mut settings, charset) =
            (self.settings.clone(), if widens { Charset::UTF8 } else { self.dialect.charset });
        if settings.client.as_ref().is_some_and(|client| Charset::in_statements(&client.charset) != charset) {
            settings.client = Some(Collation::utf8mb4_general());
            if !widens {
                // The server wrote the text, and its literals need not fit the session's character set.
                settings.connection = Some(Collation::utf8mb4_general());
            }
        }
        settings
    }

    /// The whole statement, with its comments and its layout.
    pub fn whole(&self) -> Result<Ddl> {
        let widens = self.can_widen() && self.replacements.values().any(|(_, text)| !text.is_ascii());
        let patches = self.replacements.iter().map(|(&start, (end, text))| Ok((start..*end, self.encode(text)?)));
        let sql = splice(Lexer::new(self.sql, self.dialect), &patches.collect::<Result<Vec<_>>>()?);
        Ok(Ddl { sql, settings: self.settings_for(widens), ..Ddl::default() })
    }

    /// The tokens of one part. Comments stay behind, since they may quote anything.
    pub fn part(&self, span: &Span) -> Result<Vec<u8>> {
        let (mut cursor, mut out, mut copied) = (self.read(span), Vec::new(), span.start);
        loop {
            let start = cursor.here();
            let Some(token) = cursor.token() else { return Ok(out.trim_ascii().to_vec()) };
            if start < copied {
                continue;
            } else if start > copied {
                out.push(b' ');
            }
            copied = start + token.len();
            match self.replacements.get(&start) {
                Some((end, text)) => {
                    append_token(&mut out, &self.encode(text)?);
                    copied = *end;
                }
                None => append_token(&mut out, token),
            }
        }
    }

    /// Words of our own, to stand beside parts.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let charset = if self.can_widen() { Charset::UTF8 } else { self.dialect.charset };
        charset.encode(text).map(Vec::from).ok_or_else(|| {
            Error::data("a name on the target cannot be written in the character set of the source's session")
                .help("make the same change on the target yourself, then run `lontra skip`")
        })
    }

    /// For a statement made of parts.
    pub fn settings_of_parts(&self) -> Settings {
        self.settings_for(self.can_widen())
    }

    /// A statement that holds none of the source's text.
    pub fn own(&self, sql: String, tables: Vec<TableName>) -> Ddl {
        let settings = Settings { client: Some(Collation::utf8mb4_general()), ..self.settings.clone() };
        Ddl { sql: sql.into_bytes(), settings, tables, ..Ddl::default() }
    }
}

/// Joins the parts that are not empty.
pub fn join<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>, separator: &str) -> Vec<u8> {
    let parts: Vec<T> = parts.into_iter().collect();
    let filled: Vec<&[u8]> = parts.iter().map(T::as_ref).filter(|part| !part.is_empty()).collect();
    filled.join(separator.as_bytes())
}

/// Copies the statement with each span replaced, and without the version comments that the source passed over.
fn splice(lexer: Lexer<'_>, patches: &[(Span, Vec<u8>)]) -> Vec<u8> {
    let sql = lexer.sql;
    // A target that passes over a version comment ends it at the first `*/`, even one inside quotes.
    let ends_comment = |text: &[u8]| memmem::find(text, b"*/").is_some();
    let mut quoted = lexer.filter(|token| matches!(token.shape, Shape::Text | Shape::QuotedName));
    let keeps_markers = !quoted.any(|token| ends_comment(&sql[token.start..token.end]))
        && !patches.iter().any(|(_, text)| ends_comment(text));

    let (mut out, mut copied, mut patched_to) = (Vec::with_capacity(sql.len()), 0, 0);
    let mut patches = patches.iter().peekable();
    for token in lexer.take_while(|token| token.shape != Shape::Symbol(b';')) {
        let (gap, text) = (&sql[copied..token.start], &sql[token.start..token.end]);
        copied = token.end;
        let is_marker = token.shape == Shape::Marker;
        if token.start < patched_to {
            if is_marker && keeps_markers {
                out.extend([b" ", text, b" "].concat());
            }
            continue;
        }
        out.extend(gap.iter().map(|&byte| if byte.is_ascii() { byte } else { b' ' }));
        if let Some((span, replacement)) = patches.next_if(|(span, _)| span.start <= token.start) {
            append_token(&mut out, replacement);
            patched_to = span.end;
        } else if token.shape == Shape::Dormant || (is_marker && !keeps_markers) {
            out.push(b' ');
        } else {
            append_token(&mut out, text);
        }
    }
    out.trim_ascii().to_vec()
}

/// Two quoted names that touch would read as one.
fn append_token(out: &mut Vec<u8>, token: &[u8]) {
    if out.ends_with(b"`") && token.starts_with(b"`") {
        out.push(b' ');
    }
    out.extend(token);
}

pub fn charset_clause(defaults: &DatabaseDefaults) -> String {
    format!("CHARACTER SET {}", charset_and_collation(defaults))
}

pub fn charset_and_collation(defaults: &DatabaseDefaults) -> String {
    match &defaults.collation {
        Some(collation) => format!("{} COLLATE {}", quote(&defaults.charset), quote(collation)),
        None => quote(&defaults.charset),
    }
}

pub fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn quote_table(name: &TableName) -> String {
    format!("{}.{}", quote(&name.database), quote(&name.table))
}
