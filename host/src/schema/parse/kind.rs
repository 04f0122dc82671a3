//! Tells a statement's kind from its first words.

use super::Parsed;
use super::reader::{Reader, qualified_name};
use crate::change::{Statement, TableName};
use crate::error::Result;
use crate::schema::lex::{Cursor, Dialect};

#[derive(Clone, Debug)]
pub enum Kind {
    Begin,
    Commit,
    Rollback,
    /// Savepoint names are in lower case.
    Savepoint(String),
    RollbackTo(String),
    /// An xid is `X'gtrid',X'bqual',format`, in lower-case hex.
    XaStart(String),
    XaEnd,
    XaCommit(String),
    XaRollback(String),
    /// DML logged as a statement, and anything unrecognised, since that could change rows.
    RowChange,
    /// Table, index, partition and database DDL.
    Definition(Parsed),
    CreateTemporary(TableName),
    DropTemporary(Vec<TableName>),
    /// It changes no table's rows or columns.
    Other,
}

const HARMLESS_STATEMENTS: &[&str] = &[
    "GRANT",
    "REVOKE",
    "SET PASSWORD",
    "SET DEFAULT ROLE",
    "SET ROLE",
    "RENAME USER",
    "FLUSH",
    "OPTIMIZE",
    "REPAIR",
    "INSTALL",
    "UNINSTALL",
    "RELEASE SAVEPOINT",
    // MariaDB also has ANALYZE UPDATE and the like, which do run.
    "ANALYZE TABLE",
    "ANALYZE TABLES",
];

/// What may follow CREATE, ALTER or DROP. A view or routine may open with any of the first three.
const OTHER_OBJECTS: &[&str] = &[
    "ALGORITHM",
    "DEFINER",
    "SQL SECURITY",
    "VIEW",
    "JSON",
    "FUNCTION",
    "AGGREGATE",
    "PROCEDURE",
    "PACKAGE",
    "LIBRARY",
    "TRIGGER",
    "EVENT",
    "USER",
    "ROLE",
    "TABLESPACE",
    "UNDO",
    "LOGFILE",
    "SERVER",
    "INSTANCE",
    "RESOURCE GROUP",
    "SPATIAL REFERENCE",
    "TEMPORARY",
];

/// Fails only if the names in a statement about tables, databases or transactions cannot be read.
pub fn classify(statement: &Statement) -> Result<Kind> {
    // This one opens every transaction.
    if statement.sql == b"BEGIN" {
        return Ok(Kind::Begin);
    }
    let mut cursor = Cursor::new(&statement.sql, Dialect::of(statement));
    // MariaDB's prefix. The event's own settings hold what it set.
    let start = cursor.here();
    while cursor.eat("SET STATEMENT") {
        if cursor.skip_past("FOR").is_err() {
            return Ok(Kind::RowChange);
        }
    }
    let prefix = cursor.since(start);
    let database = cursor.dialect().stored(&statement.database);
    if let Some(kind) = temporary(cursor, &database) {
        return Ok(kind);
    }
    if cursor.is_done() || cursor.sees(HARMLESS_STATEMENTS) || is_about_other_object(cursor) {
        return Ok(Kind::Other);
    }
    if let Some(kind) = transaction_control(cursor)? {
        return Ok(kind);
    }
    Ok(Reader::read(cursor, prefix, &database)?.map_or(Kind::RowChange, Kind::Definition))
}

fn temporary(mut cursor: Cursor<'_>, session: &str) -> Option<Kind> {
    let name = |mut cursor: Cursor<'_>| {
        let (database, table) = qualified_name(&mut cursor).ok()?;
        Some(TableName::new(database.as_deref().unwrap_or(session), table))
    };
    let creates = cursor.eat_any(&["CREATE TEMPORARY", "CREATE OR REPLACE TEMPORARY"]);
    ((creates || cursor.eat("DROP TEMPORARY")) && cursor.eat_any(&["TABLE", "TABLES", "SEQUENCE"])).then_some(())?;
    cursor.eat_any(&["IF NOT EXISTS", "IF EXISTS"]);
    if creates {
        return name(cursor).map(Kind::CreateTemporary);
    }
    Some(Kind::DropTemporary(std::iter::from_fn(|| cursor.item()).filter_map(name).collect()))
}

fn is_about_other_object(mut cursor: Cursor<'_>) -> bool {
    cursor.eat_any(&["CREATE OR REPLACE", "CREATE", "ALTER", "DROP"]) && cursor.sees(OTHER_OBJECTS)
}

fn transaction_control(mut cursor: Cursor<'_>) -> Result<Option<Kind>> {
    let cursor = &mut cursor;
    Ok(Some(if cursor.sees(&["BEGIN NOT ATOMIC"]) {
        Kind::RowChange
    } else if cursor.eat_any(&["BEGIN", "START TRANSACTION"]) {
        Kind::Begin
    } else if cursor.eat("COMMIT") {
        Kind::Commit
    } else if cursor.eat("SAVEPOINT") {
        Kind::Savepoint(cursor.name()?.to_lowercase())
    } else if cursor.eat_any(&["ROLLBACK TO", "ROLLBACK WORK TO"]) {
        let mut ahead = *cursor;
        let mut name = if ahead.eat("SAVEPOINT") && !ahead.is_done() { ahead } else { *cursor };
        Kind::RollbackTo(name.name()?.to_lowercase())
    } else if cursor.eat("ROLLBACK") {
        Kind::Rollback
    } else if cursor.eat_any(&["XA START", "XA BEGIN"]) {
        Kind::XaStart(xid(cursor)?)
    } else if cursor.eat("XA END") {
        Kind::XaEnd
    } else if cursor.eat("XA COMMIT") {
        let xid = xid(cursor)?;
        if cursor.eat("ONE PHASE") { Kind::Commit } else { Kind::XaCommit(xid) }
    } else if cursor.eat("XA ROLLBACK") {
        Kind::XaRollback(xid(cursor)?)
    } else {
        return Ok(None);
    }))
}

fn xid(cursor: &mut Cursor<'_>) -> Result<String> {
    let part = |cursor: &mut Cursor<'_>| {
        cursor.binary_literal().or_else(|| cursor.bytes()).map(hex::encode).ok_or_else(|| cursor.expected("an xid"))
    };
    let global = part(cursor)?;
    let branch = if cursor.eat_symbol(b',') { part(cursor)? } else { String::new() };
    let format: u64 = if cursor.eat_symbol(b',') { cursor.number()? } else { 1 };
    Ok(format!("X'{global}',X'{branch}',{format}"))
}
