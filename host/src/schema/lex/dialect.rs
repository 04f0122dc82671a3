//! The settings that change how a statement reads.

use memchr::memmem;

use crate::change::{Charset, ServerKind, Statement};

// These bits of `sql_mode` are the same on MySQL and MariaDB.
const REAL_AS_FLOAT: u64 = 1;
const ANSI_QUOTES: u64 = 1 << 2;
const ORACLE: u64 = 1 << 9;
const MSSQL: u64 = 1 << 10;
const MAXDB: u64 = 1 << 12;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub server: ServerKind,
    pub charset: Charset,
    pub sql_mode: u64,
}

impl Dialect {
    pub fn of(statement: &Statement) -> Self {
        let settings = &statement.settings;
        let client = settings.client.as_ref().map_or(Charset::UTF8, |client| Charset::in_statements(&client.charset));
        let mut dialect = Self { server: settings.server_kind, charset: client, sql_mode: settings.sql_mode };
        if is_servers_own(&statement.sql) {
            dialect.sql_mode &= !NO_BACKSLASH_ESCAPES;
            if !statement.sql.is_ascii() {
                dialect.charset = Charset::UTF8;
            }
        }
        dialect
    }

    /// That of the text in `information_schema`.
    pub fn of_catalog(server: ServerKind) -> Self {
        Self { server, charset: Charset::UTF8, sql_mode: 0 }
    }

    /// The name of a table or a database as the server keeps it.
    pub fn stored(self, name: &str) -> String {
        if self.server.lower_case_names { name.to_lowercase() } else { name.to_owned() }
    }

    pub fn real_is_float(self) -> bool {
        self.sql_mode & REAL_AS_FLOAT != 0
    }

    pub fn has_ansi_quotes(self) -> bool {
        self.sql_mode & ANSI_QUOTES != 0
    }

    pub fn has_bracket_quotes(self) -> bool {
        self.server.mariadb && self.sql_mode & MSSQL != 0
    }

    pub fn has_backslash_escapes(self) -> bool {
        self.sql_mode & NO_BACKSLASH_ESCAPES == 0
    }

    pub fn date_is_datetime(self) -> bool {
        self.server.mariadb && self.sql_mode & ORACLE != 0
    }

    pub fn timestamp_is_datetime(self) -> bool {
        self.sql_mode & MAXDB != 0
    }
}

/// The server words savepoints itself, and also the CREATE TABLE that stands for a CREATE … SELECT, a LIKE of
/// a temporary table or a table with a generated key. It writes UTF-8 with backslash escapes, yet logs the
/// session's settings, so only the layout tells. A dump has that layout too, but always states a character set.
pub fn is_servers_own(sql: &[u8]) -> bool {
    let holds = |text: &str| memmem::find(sql, text.as_bytes()).is_some();
    let starts = |text: &str| sql.starts_with(text.as_bytes());
    let has_layout =
        (starts("CREATE TABLE ") || starts("CREATE OR REPLACE TABLE ")) && (holds("` (\n  `") || holds("\" (\n  \""));
    let is_no_dump = || {
        !holds(" DEFAULT CHARSET=") || sql.ends_with(b" START TRANSACTION") || holds("(\n  `my_row_id` bigint unsigned")
    };
    (starts("SAVEPOINT ") || starts("ROLLBACK TO ") || (has_layout && is_no_dump())) && str::from_utf8(sql).is_ok()
}
