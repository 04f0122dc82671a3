//! DDL through [`Veil`], which withholds the columns that start with `w`, masks `m…` and renames `r…`.

use super::*;

const DEFAULTS: &str = "CHARACTER SET `latin1` COLLATE `latin1_bin`";
const MASK: &str = "VARCHAR(255) CHARACTER SET `utf8mb4`";

fn users() -> Source {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE users (id INT PRIMARY KEY, w INT, m INT, r INT, a INT)"]);
    source.target_has("users", "(id INT, m TEXT, r_2 INT, a INT, PRIMARY KEY (id), KEY r_2 (r_2), KEY by_a (a))");
    source
}

#[test]
fn a_new_table_keeps_nothing_of_its_withheld_and_masked_columns() {
    let forwarded = Source::new(MYSQL_84, &[]).forward(
        "CREATE TABLE users ( /* SECRET */ id INT PRIMARY KEY, w ENUM('SECRET') COMMENT 'SECRET',
           m CHAR(11) NOT NULL DEFAULT 'SECRET' UNIQUE CHECK (m <> 'SECRET'), m2 TEXT, r INT DEFAULT -1 COMMENT 'w',
           twice INT AS (r * 2) CHECK (twice > w), UNIQUE KEY pair (w, r DESC), UNIQUE (m), KEY (w), KEY ((w + 1)),
           FULLTEXT (m2), CHECK (w <> 'SECRET'), CONSTRAINT users_chk_9 CHECK (`R` > 0))
         COMMENT 'x' /*!50100 PARTITION BY LIST COLUMNS (m) (PARTITION r VALUES IN ('SECRET')) */",
    );
    assert_eq!(
        forwarded,
        format!(
            "CREATE TABLE `dw`.`users` (`id` INT PRIMARY KEY, `m` {MASK} NULL, `m2` LONGTEXT CHARACTER SET `utf8mb4` NULL, \
             `r_2` INT DEFAULT -1 COMMENT 'w', `twice` INT AS (`r_2` * 2), KEY `pair` (`r_2` DESC), KEY (`m`(191)), \
             CONSTRAINT users_chk_9 CHECK (`r_2` > 0)) {DEFAULTS} COMMENT 'x'"
        )
    );
}

#[test]
fn clauses_pass_under_target_names_or_are_left_out() {
    for (clauses, forwarded) in [
        ("ADD b INT AFTER w, ALGORITHM=INSTANT", "ADD COLUMN `b` INT AFTER `id`"),
        ("ADD (w2 INT DEFAULT 5, r2 INT, KEY (r2, w2))", "ADD COLUMN `r2_2` INT, ADD KEY (`r2_2`)"),
        ("MODIFY w BIGINT FIRST, MODIFY a BIGINT AFTER w", "CHANGE COLUMN `a` `a` BIGINT FIRST"),
        ("MODIFY m BIGINT NOT NULL DEFAULT 7", &format!("CHANGE COLUMN `m` `m` {MASK} NULL")),
        ("RENAME COLUMN r TO b, RENAME COLUMN w TO w2", "RENAME COLUMN `r_2` TO `b`"),
        ("DROP w, DROP r", "DROP COLUMN `r_2`"),
        ("ALTER w SET DEFAULT 1, ALTER m SET DEFAULT 2, ALTER r SET DEFAULT 3", "ALTER COLUMN `r_2` SET DEFAULT 3"),
        ("DROP INDEX w, DROP KEY r, RENAME INDEX by_a TO w", "DROP KEY `r_2`, RENAME INDEX by_a TO w"),
        ("ADD FOREIGN KEY (a) REFERENCES users (r)", "ADD FOREIGN KEY (a) REFERENCES `dw`.`users` (`r_2`)"),
        ("DROP a PARTITION BY HASH (r)", "DROP COLUMN `a` PARTITION BY HASH (`r_2`)"),
        ("RENAME clients, ADD w2 INT", "RENAME `dw`.`clients`"),
        ("ADD FOREIGN KEY (a) REFERENCES users (w), ORDER BY w, a", ""),
        ("ADD PARTITION (PARTITION p VALUES IN (5))", ""),
        ("PARTITION BY RANGE (w) (PARTITION p VALUES LESS THAN (5))", ""),
    ] {
        let expected =
            if forwarded.is_empty() { String::new() } else { format!("ALTER TABLE `dw`.`users` {forwarded}") };
        assert_eq!(users().forward(&format!("ALTER TABLE users {clauses}")), expected);
    }
    let index = "CREATE UNIQUE INDEX i USING BTREE ON users (r) COMMENT 'c' LOCK = NONE";
    assert_eq!(users().forward(index), "ALTER TABLE `dw`.`users` ADD UNIQUE INDEX i USING BTREE (`r_2`) COMMENT 'c'");
    assert_eq!(users().forward("DROP INDEX by_a ON users"), "ALTER TABLE `dw`.`users` DROP INDEX by_a");
}

#[test]
fn what_could_leak_or_differ_pauses() {
    for (sql, cause) in [
        ("ALTER TABLE users RENAME COLUMN w TO b", "would no longer be withheld"),
        ("ALTER TABLE users CHANGE m b INT, ADD m INT", "would no longer be withheld"),
        ("ALTER TABLE users RENAME COLUMN w TO a, RENAME COLUMN a TO w", "withheld"),
        ("ALTER TABLE users ADD b INT AS (w % 10000) STORED", "computed from `w`"),
        ("ALTER TABLE users ADD b INT DEFAULT (users.m)", "computed from `m`"),
        ("ALTER TABLE users ALTER a SET DEFAULT (w)", "computed from `w`"),
        ("ALTER TABLE users ADD m2 INT DEFAULT 5", "rewrites its new column"),
        ("ALTER TABLE users MODIFY m DECIMAL(9,2)", "cannot convert"),
        ("ALTER TABLE users ADD FOREIGN KEY (w) REFERENCES users (id) ON DELETE CASCADE", "cascading"),
        ("ALTER TABLE users TRUNCATE PARTITION p, q", "not partitioned"),
        ("ALTER TABLE users RENAME other", "other plugins"),
        ("RENAME TABLE users TO other", "other plugins"),
        ("CREATE TABLE other LIKE users", "`w`, which is withheld"),
        ("CREATE TABLE other (M INT) START TRANSACTION", "a plugin rewrites"),
    ] {
        assert!(!users().pauses(sql, cause), "{sql}");
    }
    let mut source = users();
    source.ddls("CREATE TABLE other (id INT, a INT)");
    source.pauses("ALTER TABLE users EXCHANGE PARTITION p WITH TABLE other", "other plugins");
    source.pauses("ALTER TABLE other EXCHANGE PARTITION p WITH TABLE users", "other plugins");
}

#[test]
fn each_entry_gets_the_statement_through_its_own_view() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE `both` (id INT, w INT)"]);
    assert_eq!(
        source.forward("ALTER TABLE `both` ADD w2 INT, ADD CONSTRAINT c CHECK (id > 0)"),
        "ALTER TABLE `dw`.`both` ADD CONSTRAINT c CHECK (id > 0); \
         ALTER TABLE `dw`.`both_all` ADD w2 INT, ADD CONSTRAINT `both_all_c` CHECK (id > 0)"
    );
    assert_eq!(source.forward("TRUNCATE `both`"), "TRUNCATE TABLE `dw`.`both`; TRUNCATE TABLE `dw`.`both_all`");
    assert_eq!(source.forward("DROP TABLE `both`"), "DROP TABLE IF EXISTS `dw`.`both`, `dw`.`both_all`");
}

#[test]
fn a_table_like_one_that_passes_whole_goes_through_its_own_view() {
    let mut source = Source::new(MYSQL_84, &["CREATE TABLE t (id INT, w INT)"]);
    source.target_has("t", "(`id` int, `w` int DEFAULT '5') DEFAULT CHARSET=gbk");
    assert_eq!(
        source.forward("CREATE TABLE users LIKE t"),
        "CREATE TABLE IF NOT EXISTS `dw`.`users` (`id` int) DEFAULT CHARSET=gbk"
    );
    assert_eq!(
        source.forward("CREATE TABLE _users_gho LIKE users"),
        "CREATE TABLE `dw`.`_users_gho` LIKE `dw`.`users`"
    );
}

#[test]
fn a_missing_table_is_made_from_what_the_source_prints() {
    let source = Source::new(MYSQL_84, &["CREATE TABLE order_7 (id INT, e ENUM('😀', 'it''s'))"]);
    let printed = "CREATE TABLE `order_7` (\n  `id` int,\n  `e` enum('?','it''s'),\n  CONSTRAINT `order_7_ibfk_1` \
                   FOREIGN KEY (`id`) REFERENCES `maker` (`id`)\n) AUTO_INCREMENT=9 DEFAULT CHARSET=utf8mb4";
    let (table, printed) =
        (source.history.tables().next().unwrap(), catalog_statement(printed.into(), "shop", MYSQL_84));
    let ddl = Forwarder::new(source.history.clone())
        .create_missing(table, &printed, &Shop, &mut Veil(&Shop))
        .unwrap()
        .remove(0);
    assert_eq!(
        String::from_utf8(ddl.sql).unwrap().split_whitespace().collect::<Vec<_>>().join(" "),
        "CREATE TABLE IF NOT EXISTS `dw`.`orders` (`id` int, `e` enum('😀','it''s'), CONSTRAINT `orders_ibfk_1` \
         FOREIGN KEY (`id`) REFERENCES `dw`.`maker` (`id`)) DEFAULT CHARSET=utf8mb4"
    );
    assert!(!ddl.settings.foreign_key_checks);
}

#[test]
fn messages_quote_no_literal() {
    let statement = users()
        .statement("ALTER TABLE t /* 1 */ MODIFY w DECIMAL(9,2) DEFAULT 138, ADD CHECK (w IN (5, 1.5, 0x31, 'x'))");
    assert_eq!(
        crate::schema::shown(&statement, &Shop),
        "ALTER TABLE t MODIFY w DECIMAL(9,2) DEFAULT ?, ADD CHECK (w IN (?, ?, ?, ?))"
    );
}
