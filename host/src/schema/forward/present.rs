//! A table as a server prints it.

use std::collections::BTreeSet;

use super::writer::Writer;
use crate::change::{Collation, ServerKind, Settings, Statement};
use crate::error::Result;
use crate::schema::lex::unreadable;
use crate::schema::parse::{Action, ColumnEdit, ColumnSpec, CreateTable, Key, KeyKind, Subject};
use crate::schema::{Kind, Parsed, classify};

/// Takes the text of SHOW CREATE TABLE, from a session in UTC with no `sql_mode`.
pub fn catalog_statement(text: String, database: &str, server_kind: ServerKind) -> Statement {
    let settings = Settings {
        client: Some(Collation::utf8mb4_general()),
        connection: Some(Collation::utf8mb4_general()),
        time_zone: Some("+00:00".to_owned()),
        explicit_defaults_for_timestamp: Some(true),
        server_kind,
        ..Settings::default()
    };
    Statement { sql: text.into_bytes(), database: database.to_owned(), settings }
}

pub fn parse(printed: &Statement) -> Result<Parsed> {
    match classify(printed)? {
        Kind::Definition(parsed) if matches!(*parsed.action, Action::CreateTable(_)) => Ok(parsed),
        _ => Err(unreadable("the server printed something other than a table")),
    }
}

/// What the target's table has before the statement.
pub struct Present<'a> {
    pub writer: Writer<'a>,
    create: CreateTable,
    /// The names of its indexes and constraints, in lower case.
    keys: BTreeSet<String>,
    pub is_partitioned: bool,
}

impl<'a> Present<'a> {
    pub fn read(printed: &'a Statement) -> Option<Self> {
        let Parsed { action, clauses, obscurity: None, .. } = parse(printed).ok()? else { return None };
        let Action::CreateTable(create) = *action else { return None };
        let (writer, mut keys) = (Writer::new(printed), BTreeSet::new());
        for clause in clauses.iter().filter(|clause| matches!(clause.subject, Subject::Key)) {
            let key = Key::read(writer.read(&clause.span)).ok()?;
            keys.extend(key.names.iter().map(|name| name.to_lowercase()));
            keys.extend((key.kind == KeyKind::Primary).then(|| "primary".to_owned()));
        }
        let is_partitioned = clauses.iter().any(|clause| matches!(clause.subject, Subject::Partitioning));
        Some(Self { writer, create, keys, is_partitioned })
    }

    pub fn column(&self, name: &str) -> Option<&ColumnSpec> {
        let name = name.to_lowercase();
        self.create.layout.edits.iter().filter_map(ColumnEdit::spec).find(|column| column.name.to_lowercase() == name)
    }

    pub fn charset(&self) -> &str {
        self.create.layout.defaults.charset_name().unwrap_or("utf8mb4")
    }

    pub fn has_key(&self, name: &str) -> bool {
        self.keys.contains(&name.to_lowercase())
    }
}
