//! Words a statement for the target, where it runs with another default database and perhaps another version.

use memchr::memmem;

use super::Step;
use crate::change::{Charset, Collation, Ddl, TableName};
use crate::error::{Error, Result};
use crate::schema::DatabaseDefaults;
use crate::schema::lex::{Dialect, Lexer, Shape, Span};
use crate::schema::parse::{Charsets, Patch};

/// What a statement's patches refer to.
pub enum Context<'a> {
    Table {
        name: &'a TableName,
        /// Its name after the statement.
        new_name: &'a TableName,
        /// What the source used where the statement's own `charsets` leave the choice open.
        defaults: Option<DatabaseDefaults>,
        charsets: &'a Charsets,
    },
    Database {
        head: String,
    },
}

impl<'a> Context<'a> {
    pub fn of_table(
        name: &'a TableName,
        new_name: &'a TableName,
        defaults: Option<DatabaseDefaults>,
        charsets: &'a Charsets,
    ) -> Self {
        Self::Table { name, new_name, defaults, charsets }
    }
}

impl Step<'_> {
    /// The source's own text, patched.
    pub(super) fn reword(&self, context: &Context<'_>) -> Result<Ddl> {
        self.check_readable()?;
        if let Some(hazard) = &self.parsed.hazard {
            return Err(hazard.clone());
        }
        let mut ddl = self.empty_ddl();
        let mut patches: Vec<_> = (self.parsed.patches.iter())
            .filter_map(|(span, patch)| Some((span.clone(), self.replacement(patch, context, &mut ddl)?)))
            .collect();
        patches.sort_by_key(|(span, _)| span.start);

        let (sql, dialect) = (&self.statement.sql, Dialect::of(self.statement));
        ddl.settings.sql_mode = dialect.sql_mode;
        // The client's character set may lack a letter of a new name, but ASCII text is UTF-8 as well.
        let widens =
            dialect.charset.extends_ascii && sql.is_ascii() && patches.iter().any(|(_, text)| !text.is_ascii());
        let charset = if widens { Charset::UTF8 } else { dialect.charset };
        if ddl.settings.client.as_ref().is_some_and(|client| Charset::in_statements(&client.charset) != charset) {
            ddl.settings.client = Some(utf8mb4_general());
            if !widens {
                // The server wrote the text, and its literals need not fit the session's character set.
                ddl.settings.connection = Some(utf8mb4_general());
            }
        }
        let encoded = patches.iter().map(|(span, text)| Some((span.clone(), charset.encode(text)?.into_owned())));
        let encoded: Vec<_> = encoded.collect::<Option<_>>().ok_or_else(|| {
            Error::data("a name on the target cannot be written in the character set of the source's session")
                .help("make the same change on the target yourself, then run `lontra skip`")
        })?;
        ddl.sql = splice(Lexer::new(sql, dialect), &encoded);
        Ok(ddl)
    }

    /// `None` keeps the source's words.
    fn replacement(&self, patch: &Patch, context: &Context<'_>, ddl: &mut Ddl) -> Option<String> {
        let (name, new_name, defaults, charsets) = match (patch, context) {
            (Patch::Remove, _) => return Some(" ".to_owned()),
            (_, Context::Database { head }) => return Some(format!("{head} ")),
            (_, Context::Table { name, new_name, defaults, charsets }) => (*name, *new_name, defaults, *charsets),
        };
        // A collation of the statement's own replaces the database's.
        let inherited = || {
            let defaults = defaults.clone()?;
            let charset = charsets.charset_name().map_or(defaults.charset, str::to_owned);
            Some(DatabaseDefaults { charset, collation: defaults.collation.filter(|_| charsets.collation.is_none()) })
        };
        match patch {
            Patch::Remove | Patch::DatabaseHead => None,
            Patch::TableKeyword => Some("TABLE".to_owned()),
            Patch::Table(table) => Some(quote_table(&self.target_of(table, name))),
            Patch::Parent { database, table } => {
                let parent = TableName::new(database.as_ref().unwrap_or(&new_name.database), table);
                // The target need not have a parent that is not replicated.
                ddl.settings.foreign_key_checks &= self.mapping.follow(&parent).is_some();
                Some(quote_table(&self.target_of(&parent, name)))
            }
            Patch::Constraint(constraint) => {
                let suffix = constraint.strip_prefix(&name.table).filter(|suffix| is_generated_suffix(suffix))?;
                Some(quote(&format!("{}{suffix}", self.target_of(name, name).table)))
            }
            Patch::OptionsStart if charsets.charset.is_some() || charsets.charset_name().is_some() => None,
            Patch::OptionsStart => Some(format!(") {}", charset_clause(&inherited()?))),
            // MariaDB takes the database's character set, but not its collation.
            Patch::DefaultCharset if self.statement.settings.server_kind.mariadb => Some(quote(&inherited()?.charset)),
            Patch::DefaultCharset => Some(charset_and_collation(&inherited()?)),
        }
    }

    pub(super) fn own_statement(&self, sql: String) -> Ddl {
        let mut ddl = self.empty_ddl();
        ddl.settings.client = Some(utf8mb4_general());
        Ddl { sql: sql.into_bytes(), ..ddl }
    }

    fn empty_ddl(&self) -> Ddl {
        let mut settings = self.statement.settings.clone();
        settings.utf8mb4_default = self.utf8mb4_default();
        Ddl {
            sql: Vec::new(),
            settings,
            tables: Vec::new(),
            database: None,
            drops_database: false,
            moves_rows_only: false,
        }
    }

    /// MySQL 5.7 and MariaDB log none, and mean another than MySQL 8 would take.
    pub(super) fn utf8mb4_default(&self) -> Option<Collation> {
        let settings = &self.statement.settings;
        let server = settings.server_kind;
        let is_general = server.version < if server.mariadb { 110_500 } else { 80000 };
        settings.utf8mb4_default.clone().or_else(|| is_general.then(utf8mb4_general))
    }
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

/// The server names a constraint after its table, as in `item_ibfk_1` and `item_chk_1`.
fn is_generated_suffix(suffix: &str) -> bool {
    let number = suffix.strip_prefix("_ibfk_").or_else(|| suffix.strip_prefix("_chk_"));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn utf8mb4_general() -> Collation {
    Collation { name: "utf8mb4_general_ci".to_owned(), charset: "utf8mb4".to_owned() }
}

pub fn charset_clause(defaults: &DatabaseDefaults) -> String {
    format!("CHARACTER SET {}", charset_and_collation(defaults))
}

fn charset_and_collation(defaults: &DatabaseDefaults) -> String {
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
