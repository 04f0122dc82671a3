//! What statements do to the history. The differential test covers the breadth of types and clauses.

use std::sync::Arc;

use super::*;
use crate::schema::column_type;

#[test]
fn catalog_types_are_read() {
    let cases = [
        ("mediumint(8) unsigned zerofill", None, ColumnType::Int { bytes: 3, unsigned: true }),
        ("float(30,2)", None, ColumnType::Float),
        ("decimal(65,30) unsigned", None, ColumnType::Decimal { precision: 65, scale: 30 }),
        ("varchar(5)", Some("utf8"), text("utf8mb3")),
        ("varbinary(5)", None, ColumnType::Binary),
        ("time(3) /* mariadb-5.3 */", None, ColumnType::Time { fsp: 3 }),
        (r"enum('it''s','a\\b','','x,y')", Some("latin1"), enumeration(&["it's", "a\\b", "", "x,y"])),
        ("vector(3)", None, ColumnType::Vector),
        ("inet6", None, ColumnType::Packed { name: "inet6".to_owned() }),
    ];
    for (written, charset, kind) in cases {
        assert_eq!(column_type(written, charset, MYSQL_84).unwrap(), kind, "{written}");
    }
    assert!(column_type("widget", None, MYSQL_84).unwrap_err().cause.contains("`widget`"));
}

#[test]
fn clauses_find_old_names_and_place_by_new_ones() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE t (a INT, b TEXT, c INT)"]);
    assert!(source.ddls("ALTER TABLE t RENAME COLUMN a TO b, CHANGE B a TEXT")[0].moves_rows_only);
    assert_eq!((source.columns("t").as_str(), source.kind("t", 1)), ("b a c", text("latin1")));
    assert!(
        !source.ddls("ALTER TABLE t ADD c INT AFTER z, CHANGE b z INT, DROP c, MODIFY a INT FIRST")[0].moves_rows_only
    );
    assert_eq!(source.columns("t"), "a z c");
}

#[test]
fn a_generated_key_stays_in_front() {
    let create = "CREATE TABLE t (my_row_id bigint unsigned NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */, a INT)";
    let mut source = Source::new(MYSQL_84, &[create, "ALTER TABLE t ADD b INT FIRST, ADD c INT AFTER b"]);
    assert_eq!(source.columns("t"), "my_row_id b c a");
    assert!(source.pauses("ALTER TABLE t ADD d BIGINT FIRST", "visibility"));
}

#[test]
fn partition_names_are_not_clauses() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE t (a INT)"]);
    assert!(source.run("ALTER TABLE t DROP PARTITION p0, modify, charset").revisions.is_empty());
}

#[test]
fn an_unchanged_table_keeps_its_version() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE t (a INT)"]);
    let before = source.history.tables().next().unwrap().clone();
    for sql in [
        "ALTER TABLE t MODIFY a INT NOT NULL, ADD KEY (a), ENGINE=InnoDB",
        "CREATE TABLE IF NOT EXISTS t (other DATE)",
        "TRUNCATE t",
        "RENAME TABLE t TO u, u TO t",
    ] {
        assert!(source.run(sql).revisions.is_empty(), "{sql}");
    }
    assert!(Arc::ptr_eq(&before, source.history.tables().next().unwrap()));
}

#[test]
fn hidden_columns_are_counted() {
    let create =
        "CREATE TABLE t (a INT CHECK ((a) > 0), b TEXT, KEY ((a + 1), b(3), (-a)), CHECK ((a) < 9), UNIQUE (a))";
    let source = Source::new(MYSQL_84, &[create, "CREATE INDEX i ON t ((abs(a)))"]);
    assert_eq!(source.table("t").hidden_columns, 3);
    let source = Source::new(MARIADB, &["CREATE TABLE t (a TEXT UNIQUE, b TEXT)", "CREATE UNIQUE INDEX i ON t (b)"]);
    assert_eq!(source.table("t").hidden_columns, 2);
}

#[test]
fn mariadb_modes_change_type_names() {
    let mut source = Source::new(MARIADB, &[]);
    source.settings.sql_mode = 1 << 9 | 1 << 10;
    source.ddls("CREATE TABLE [t] (a DATE, b mariadb_schema.date, c NUMBER, d NUMBER(5), e VARCHAR2(3), f RAW(2))");
    let kinds: Vec<_> = source.table("t").columns.iter().map(|column| column.kind.to_string()).collect();
    assert_eq!(kinds, ["DATETIME(0)", "DATE", "DOUBLE", "DECIMAL(5,0)", "latin1 text", "binary string"]);
}

#[test]
fn a_definition_that_cannot_be_known_leaves_the_history() {
    for (sql, cause) in [
        ("ALTER TABLE t ADD b WIDGET", "`widget` is unknown"),
        ("ALTER TABLE t CHARSET DEFAULT, CONVERT TO CHARSET gbk", "two character sets"),
        ("ALTER TABLE t DROP b", "column `b`"),
        ("ALTER TABLE t ADD SYSTEM VERSIONING", "system-versioned"),
        ("CREATE OR REPLACE TABLE t (a INT) WITH SYSTEM VERSIONING", "system-versioned"),
        ("CREATE OR REPLACE SEQUENCE t", "sequence"),
        ("CREATE OR REPLACE TABLE t (a INT) AS SELECT 1 b", "logged as a statement"),
        ("CREATE OR REPLACE TABLE t ((SELECT 1 b))", "logged as a statement"),
        ("CREATE OR REPLACE TABLE t LIKE other.t", "`other.t`"),
        ("RENAME TABLE t TO skip_t, other.t TO t", "`other.t`"),
    ] {
        let mut source = Source::new(MARIADB, &["CREATE TABLE t (a INT)"]);
        assert!(source.pauses(sql, cause), "{sql}");
        assert!(source.names().is_empty(), "{sql}");
    }
    assert!(Source::new(MYSQL_84, &[]).pauses("ALTER TABLE other.t ADD b WIDGET, RENAME t", "`other.t`"));
}

#[test]
fn a_pause_still_advances_the_history() {
    let mut source = Source::new(MARIADB, &["CREATE TABLE t (a INT)", "CREATE TABLE users (email TEXT)"]);
    for (sql, cause) in [
        ("ALTER TABLE t ADD b CHAR(36) DEFAULT uuid()", "other values"),
        ("ALTER TABLE t ADD c INT DEFAULT (NEXT VALUE FOR s)", "sequence"),
        ("ALTER TABLE t IMPORT TABLESPACE", "IMPORT"),
        ("ALTER TABLE t DISCARD PARTITION p0, p1 TABLESPACE", "DISCARD"),
        ("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE other.t", "`other.t`"),
        ("ALTER TABLE other.t EXCHANGE PARTITION p WITH TABLE t", "`other.t`"),
        ("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE users", "other plugins"),
        ("ALTER TABLE users RENAME COLUMN email TO mail", "`email` is renamed"),
        ("ALTER TABLE users CHANGE mail contact TEXT", "`mail` is renamed"),
        ("RENAME TABLE users TO skip_hold, skip_hold TO people", "other plugins"),
        ("ALTER TABLE people RENAME users", "other plugins"),
    ] {
        assert!(!source.pauses(sql, cause), "{sql}");
    }
    assert_eq!((source.columns("t").as_str(), source.columns("users").as_str()), ("a b c", "contact"));
}

#[test]
fn parsed_statements_name_their_tables() {
    let source = Source::new(MYSQL_84, &[]);
    let parse = |sql| match classify(&source.statement(sql)) {
        Ok(Kind::Definition(parsed)) => parsed,
        other => panic!("{other:?}"),
    };
    let renamed = [TableName::new("other", "a"), TableName::new("shop", "b")];
    assert_eq!(parse("ALTER TABLE other.a ADD FOREIGN KEY (p) REFERENCES p (id), RENAME b").tables(), renamed);
    assert_eq!(parse("DROP SCHEMA IF EXISTS shop").dropped_database(), Some("shop"));
}
