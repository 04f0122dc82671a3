//! Kinds of statement, and the tokenizer's rules.

use super::*;

#[test]
fn statements_are_told_apart() {
    let source = Source::new(MARIADB, &[]);
    let cases: &[(&str, &[&str])] = &[
        ("Begin", &["BEGIN", "/* c */ begin work", "START TRANSACTION"]),
        ("Commit", &["COMMIT", "XA COMMIT X'61' ONE PHASE"]),
        ("Rollback", &["ROLLBACK"]),
        ("Savepoint(\"outer one\")", &["SAVEPOINT `Outer One`"]),
        (
            "RollbackTo(\"savepoint\")",
            &["ROLLBACK TO `SAVEPOINT`", "rollback to savepoint", "ROLLBACK TO SAVEPOINT savepoint"],
        ),
        ("XaStart(\"X'00ff',X'',1\")", &["XA START X'00FF',X'',1", "xa begin 0x00ff"]),
        ("XaEnd", &["XA END X'61',X'',1"]),
        ("XaCommit(\"X'61',X'62',7\")", &["XA COMMIT 'a','b',7", "XA COMMIT X'61',X'62',7"]),
        ("XaRollback(\"X'61',X'',1\")", &["XA ROLLBACK X'61',X'',1"]),
        (
            "RowChange",
            &[
                "INSERT INTO t VALUES ('DROP TABLE t')",
                "/* ALTER TABLE t */ update t set a=1",
                "SELECT `shop`.`f`()",
                "WITH w AS (SELECT 1) DELETE FROM t",
                "ANALYZE DELETE FROM t",
                "SET STATEMENT max_statement_time=1 FOR DELETE FROM t",
                "CREATE GADGET g",
            ],
        ),
        (
            "Other",
            &[
                "# Dummy event",
                "CREATE USER 'u'@'%' IDENTIFIED BY 'unclosed",
                "RENAME USER a TO b",
                "SET PASSWORD FOR 'u'@'%'='*00'",
                "GRANT ALL ON shop.* TO u",
                "CREATE DEFINER=`root`@`localhost` PROCEDURE `wipe`() TRUNCATE TABLE t",
                "CREATE OR REPLACE ALGORITHM=MERGE VIEW v AS SELECT 1",
                "/*!50003 CREATE*/ /*!50017 DEFINER=u*/ /*!50003 TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a=1 */",
                "CREATE SPATIAL REFERENCE SYSTEM 4120 NAME 'n' DEFINITION 'd'",
                "ANALYZE TABLE t UPDATE HISTOGRAM ON v",
                "OPTIMIZE TABLE t",
                "FLUSH PRIVILEGES",
            ],
        ),
    ];
    for (kind, statements) in cases {
        for sql in *statements {
            assert_eq!(format!("{:?}", classify(&source.statement(sql)).unwrap()), *kind, "{sql}");
        }
    }
}

#[test]
fn comments_hide_nothing_and_add_nothing() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE t (id INT)"]);
    source.ddls("# note\r\n-- note\nALTER/**/TABLE\n\tt -- RENAME TO x\n ADD b INT COMMENT '; /* no */ DROP id', ADD c INT DEFAULT (1--1)");
    assert_eq!(source.columns("t"), "id b c");
}

#[test]
fn version_comments_count_as_on_the_source() {
    let sql = "CREATE TABLE t (a INT /*!, b INT*/ /*!50700 , c INT*/ /*!80000 , d INT*/ /*!99999 , e INT /* in */ */ \
               /*M!100100 , f INT*/ /*M!110000 , g INT*/ /*!50600 , h /* in */ INT*/)";
    for (server, columns) in [(MYSQL_57, "a b c h"), (MYSQL_84, "a b c d h"), (MARIADB, "a b f h")] {
        assert_eq!(Source::new(server, &[sql]).columns("t"), columns);
    }
    let six_digits = "CREATE TABLE t (a INT /*!080402 , b INT*/ /*!100000 , c INT*/)";
    assert_eq!(Source::new(MYSQL_84, &[six_digits]).columns("t"), "a b");
}

#[test]
fn names_may_start_with_digits() {
    let mut source =
        Source::new(MYSQL_84, &["CREATE TABLE 2fast (1a INT, `1e3` INT)", "CREATE TABLE shop.1e3 (a INT)"]);
    source.ddls("ALTER TABLE shop.2fast ADD b DOUBLE DEFAULT 1.5e3FIRST, ADD c DOUBLE DEFAULT .5AFTER 1a");
    assert_eq!((source.names(), source.columns("2fast").as_str()), (vec!["1e3", "2fast"], "b 1a c 1e3"));
}

#[test]
fn table_names_fold_where_the_server_folds_them() {
    let statements = ["CREATE TABLE SHOP.Stock (Id INT)", "ALTER TABLE STOCK ADD Qty INT"];
    assert_eq!(Source::new(ServerKind { lower_case_names: true, ..MYSQL_84 }, &statements).columns("stock"), "Id Qty");
}

#[test]
fn sql_mode_decides_quotes_and_escapes() {
    let mut source =
        Source::new(MYSQL_84, &[r#"CREATE TABLE t (e ENUM('a\nb', "it""s", 'x\'', '\%', 'pad  '), r REAL)"#]);
    assert_eq!(source.kind("t", 0), enumeration(&["a\nb", "it\"s", "x'", "\\%", "pad"]));
    assert_eq!(source.kind("t", 1), ColumnType::Double);
    source.settings.sql_mode = 1 | ANSI_QUOTES | NO_BACKSLASH_ESCAPES;
    source.ddls(r#"CREATE TABLE "q ""t\" ("e" ENUM('a\', 'b'), r REAL)"#);
    assert_eq!(source.kind("q \"t\\", 0), enumeration(&["a\\", "b"]));
    assert_eq!(source.kind("q \"t\\", 1), ColumnType::Float);
}

#[test]
fn a_trail_byte_is_neither_a_backslash_nor_a_backtick() {
    let cases = [
        ("gbk_bin", b"\x95\x60", "昤", b"\x95\x5C", "昞"),
        ("sjis_bin", b"\x83\x60", "チ", b"\x95\x5C", "表"),
        ("big5_bin", b"\xB1\x60", "常", b"\xB3\x5C", "許"),
    ];
    for (client, name, name_text, label, label_text) in cases {
        let mut source = Source::new(MYSQL_84, &[]);
        source.settings.client = collation(client);
        let (name, label) = (name.as_slice(), label.as_slice());
        let rest = [b" (", name, b" ENUM('", label, b"'), b INT) CHARSET utf8mb4"].concat();
        let ddls = source.ddls([b"CREATE TABLE `", name, b"`", &rest].concat());
        assert_eq!(source.columns(name_text), format!("{name_text} b"));
        assert_eq!(source.kind(name_text, 0), enumeration(&[label_text]));
        assert_eq!(ddls[0].sql, [b"CREATE TABLE `dw`.`", name, b"`", &rest].concat());
    }
}

#[test]
fn the_server_writes_utf8_under_any_client() {
    let mut source = Source::new(MYSQL_84, &[]);
    source.settings.client = collation("latin1_bin");
    assert_eq!(source.ddls(b"CREATE TABLE caf\xE9 (a INT)")[0].settings.client, collation("latin1_bin"));
    let ddls = source.ddls("CREATE TABLE `thé` (\n  `é` int DEFAULT NULL\n) START TRANSACTION");
    assert_eq!(ddls[0].settings.client, collation("utf8mb4_general_ci"));
    assert_eq!(source.names(), ["café", "thé"]);
}

#[test]
fn the_server_writes_backslash_escapes_under_any_mode() {
    let mut source = Source::new(MYSQL_84, &[]);
    source.settings.sql_mode = NO_BACKSLASH_ESCAPES;
    let ddls = source.ddls("CREATE TABLE `t` (\n  `e` enum('a\\\\b') DEFAULT NULL\n) START TRANSACTION");
    assert_eq!((ddls[0].settings.sql_mode, source.kind("t", 0)), (0, enumeration(&["a\\b"])));
}

#[test]
fn a_name_that_cannot_be_decoded_pauses_where_it_could_be_mapped() {
    let mut source = Source::new(MYSQL_84, &[]);
    source.settings.client = collation("ascii_bin");
    source.pauses(b"TRUNCATE solo.caf\xE9", "cannot be decoded");
    assert!(source.ddls(b"TRUNCATE other.caf\xE9").is_empty());
    source.settings.client = collation("cp850_bin");
    assert_eq!(source.ddls(b"CREATE TABLE caf\x82 (a INT)")[0].tables, [TableName::new("dw", "café")]);
}

#[test]
fn what_touches_nothing_mapped_never_fails() {
    let mut source = Source::new(MYSQL_84, &[]);
    for sql in [
        "CREATE TABLE other.t (a WIDGET, 'unclosed",
        "CREATE TABLE skip_t SELECT * FROM t",
        "ALTER TABLE other.t FROB ((, DISCARD TABLESPACE",
        "ALTER TABLE other.t ADD FOREIGN KEY (a) REFERENCES shop.t (a)",
        "CREATE DATABASE other CHARSET",
        "RENAME TABLE other.a TO other.b",
        "DROP TABLE other.t",
    ] {
        let outcome = source.run(sql);
        assert!(outcome.forward.unwrap().is_empty() && outcome.revisions.is_empty() && !outcome.lost_track, "{sql}");
    }
}

#[test]
fn a_broken_or_second_statement_is_not_forwarded() {
    for sql in
        ["ALTER TABLE t ADD b INT; DROP TABLE secret", "ALTER TABLE t COMMENT 'secret", "ALTER TABLE t ADD (secret INT"]
    {
        let outcome = Source::new(MYSQL_84, &["CREATE TABLE t (a INT)"]).run(sql);
        assert!(outcome.lost_track && !outcome.forward.unwrap_err().to_string().contains("secret"), "{sql}");
    }
}

#[test]
fn depth_and_length_cost_no_stack() {
    let mut source = Source::new(MYSQL_84, &[]);
    source.ddls(format!("CREATE TABLE t (a INT DEFAULT {}1{})", "(".repeat(100_000), ")".repeat(100_000)));
    assert_eq!(source.columns("t"), "a");
    source.pauses(format!("ALTER TABLE t {} FORCE", "ADD b INT FIRST, ".repeat(10_000)), "more than 8192");
}

#[test]
fn mangled_statements_never_panic() {
    const PIECES: [&[u8]; 16] =
        [b"/*!", b"/*M!1", b"*/", b"/*", b"'", b"`", b"\"", b"\\", b"(", b")", b",", b".", b";", b"\x95", b"1e", b"["];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut definitions = 0;
    for round in 0..1000 {
        let server = [MYSQL_57, MYSQL_84, MARIADB][round % 3];
        let mut source = Source::new(server, &["CREATE TABLE t0 (a INT, b TEXT)", "CREATE TABLE t1 (c INT)"]);
        source.settings.sql_mode = rng.u64(..);
        source.settings.client = collation(["utf8mb4_bin", "gbk_bin", "latin1_bin", "hp8_bin"][round % 4]);
        for _ in 0..10 {
            let generator =
                generator::Generator { rng: &mut rng, history: &source.history, server, databases: ["shop", "solo"] };
            let mut sql = generator.statement("shop").into_bytes();
            for _ in 0..rng.usize(..4) {
                let at = rng.usize(..=sql.len());
                sql.splice(at..sql.len().min(at + rng.usize(..6)), PIECES[rng.usize(..PIECES.len())].iter().copied());
            }
            if let Ok(Kind::Definition(_)) = classify(&source.statement(&sql)) {
                source.run(&sql);
                definitions += 1;
            }
        }
    }
    assert!(definitions > 5000, "{definitions}");
}

#[test]
fn a_question_mark_in_a_label_is_trusted_only_from_a_user() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE typed (e ENUM('?'))"]);
    assert!(source.pauses("CREATE TABLE `t` (\n  `e` enum('?') DEFAULT NULL\n) START TRANSACTION", "four-byte"));
    assert_eq!(source.names(), ["typed"]);
}

#[test]
fn a_new_name_does_not_run_into_its_neighbour() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE t (a INT)"]);
    assert_eq!(source.forward("ALTER TABLE t`z`"), "ALTER TABLE `dw`.`t` `z`");
}
