//! DDL on the shards of a merged table, and on a shared one. The daemon restarts before every statement.

use super::*;

const COLUMNS: &str = "(id INT PRIMARY KEY, a VARCHAR(9), b INT NOT NULL)";

fn shards() -> Source {
    let creates = [0, 1, 2].map(|shard| format!("CREATE TABLE order_{shard} {COLUMNS}"));
    let mut source = Source::new(MYSQL_84, &creates.each_ref().map(String::as_str));
    source.target_has("orders", "(id INT, a VARCHAR(9), b INT NOT NULL, PRIMARY KEY (id), KEY k (b)) CHARSET latin1");
    source
}

fn alter(source: &mut Source, shard: usize, clauses: &str) -> String {
    source.forward(&format!("ALTER TABLE order_{shard} {clauses}")).replace("ALTER TABLE `dw`.`orders` ", "")
}

#[test]
fn what_widens_runs_with_the_first_shard_and_what_narrows_with_the_last() {
    for (clauses, first, last) in [
        ("ADD c INT NOT NULL AFTER id", "ADD COLUMN `c` INT NOT NULL AFTER `id`", ""),
        ("DROP b", "", "DROP COLUMN `b`"),
        ("MODIFY a TEXT", "CHANGE COLUMN `a` `a` TEXT", ""),
        ("MODIFY a VARCHAR(3)", "", "CHANGE COLUMN `a` `a` VARCHAR(3)"),
        (
            "MODIFY a VARCHAR(20) NOT NULL",
            "CHANGE COLUMN `a` `a` VARCHAR(20)",
            "CHANGE COLUMN `a` `a` VARCHAR(20) NOT NULL",
        ),
        ("CHANGE b c TINYINT", "RENAME COLUMN `b` TO `c`", "CHANGE COLUMN `c` `c` TINYINT"),
        ("ADD INDEX i (a), AUTO_INCREMENT = 5", "ADD INDEX i (`a`)", ""),
        ("DROP KEY k, ADD UNIQUE k (b)", "DROP KEY k", "ADD UNIQUE k (`b`)"),
        ("DROP PRIMARY KEY, ADD PRIMARY KEY (id, b)", "", "DROP PRIMARY KEY, ADD PRIMARY KEY (`id`, `b`)"),
    ] {
        let mut source = shards();
        assert_eq!([1, 2, 0].map(|shard| alter(&mut source, shard, clauses)), [first, "", last]);
        assert!(source.history.debts.is_empty(), "{clauses}");
    }
}

#[test]
fn roll_outs_may_overlap_and_differ_in_spelling() {
    let mut source = shards();
    assert_eq!(alter(&mut source, 0, "ADD c INT, ADD KEY i (c)"), "ADD COLUMN `c` INT, ADD KEY i (`c`)");
    source.target_has("orders", "(id INT, a VARCHAR(9), b INT, c INT, KEY i (c))");
    assert_eq!(alter(&mut source, 0, "DROP c"), "");
    assert_eq!(alter(&mut source, 1, "add column `c` int"), "");
    assert_eq!(source.forward("CREATE INDEX i ON order_1 (c)"), "");
    assert_eq!(alter(&mut source, 1, "ADD d INT"), "ADD COLUMN `d` INT");
    assert_eq!(alter(&mut source, 1, "DROP c"), "");
    assert_eq!(alter(&mut source, 2, "ADD c INT, ADD d INT, ADD KEY i (c)"), "");
    assert_eq!(alter(&mut source, 2, "DROP c"), "DROP COLUMN `c`");
    assert_eq!(alter(&mut source, 0, "ADD d INT"), "");
    assert!(source.history.debts.is_empty());
}

#[test]
fn a_lagging_shards_column_is_written_under_its_new_name() {
    let mut source = shards();
    alter(&mut source, 0, "RENAME COLUMN a TO b, RENAME COLUMN b TO a");
    let name = |source: &Source, shard: &str| {
        source.history.current_name(&TableName::new("shop", shard), &TableName::new("dw", "orders"), "A")
    };
    assert_eq!([name(&source, "order_0"), name(&source, "order_1")], ["A", "b"]);
    alter(&mut source, 1, "RENAME COLUMN a TO b, RENAME COLUMN b TO a");
    assert_eq!([name(&source, "order_1"), name(&source, "order_2")], ["A", "b"]);
}

#[test]
fn a_new_shard_finds_the_table_and_joins_the_roll_out() {
    let mut source = shards();
    assert_eq!([0, 1].map(|shard| alter(&mut source, shard, "DROP b")), ["", ""]);
    assert_eq!(source.forward("CREATE TABLE order_3 LIKE order_2"), "");
    assert!(
        source
            .forward(&format!("CREATE TABLE order_4 {COLUMNS}"))
            .starts_with("CREATE TABLE IF NOT EXISTS `dw`.`orders` (")
    );
    assert_eq!([2, 3, 4].map(|shard| alter(&mut source, shard, "DROP b")), ["", "", "DROP COLUMN `b`"]);
}

#[test]
fn a_migration_tool_alters_the_merged_table_and_never_replaces_it() {
    let mut source = shards();
    let mut steps = Vec::new();
    for shard in 0..3 {
        let (table, ghost, old) =
            (format!("order_{shard}"), format!("_order_{shard}_gho"), format!("_order_{shard}_del"));
        steps.push(source.forward(&format!("CREATE TABLE {ghost} LIKE {table}")));
        steps.push(source.forward(&format!("ALTER TABLE {ghost} ADD c INT, DROP b")));
        steps.push(source.forward(&format!("RENAME TABLE {table} TO {old}, {ghost} TO {table}")));
    }
    steps.push(source.forward("DROP TABLE _order_0_del"));
    // The tables that are left behind do not hold up the next roll-out.
    assert_eq!([0, 1, 2].map(|shard| alter(&mut source, shard, "DROP a")), ["", "", "DROP COLUMN `a`"]);
    let ran: Vec<_> =
        steps.iter().enumerate().filter(|(_, sql)| !sql.is_empty()).map(|(step, sql)| (step, sql.as_str())).collect();
    assert_eq!(
        ran,
        [(1, "ALTER TABLE `dw`.`orders` ADD COLUMN `c` INT"), (8, "ALTER TABLE `dw`.`orders` DROP COLUMN `b`")]
    );
}

#[test]
fn nothing_takes_away_the_rows_of_others() {
    for table in ["order_1", "common"] {
        for sql in [
            "TRUNCATE {}",
            "DROP TABLE {}",
            "DROP DATABASE shop",
            "ALTER TABLE {} DROP PARTITION p",
            "ALTER TABLE {} TRUNCATE PARTITION ALL",
            "ALTER TABLE {} EXCHANGE PARTITION p WITH TABLE t",
            "ALTER TABLE t EXCHANGE PARTITION p WITH TABLE {}",
            "RENAME TABLE {} TO skip_me",
            "ALTER TABLE {} RENAME u",
            "RENAME TABLE {} TO hold, t TO {}, hold TO t",
            "CREATE OR REPLACE TABLE {} (id INT)",
        ] {
            let mut source =
                Source::new(MARIADB, &["CREATE TABLE t (id INT)", &format!("CREATE TABLE {table} (id INT)")]);
            source.pauses(sql.replace("{}", table), "also holds the rows of other");
        }
    }
    Source::new(MYSQL_84, &["CREATE TABLE common (a INT, b INT)"]).pauses("ALTER TABLE common DROP b", "other writers");
    assert_eq!(shards().forward("RENAME TABLE order_1 TO order_9"), "");
}

#[test]
fn a_shard_that_never_had_rows_may_go() {
    let mut source = shards();
    source.stays_up = true;
    for sql in [
        "CREATE TABLE order_3 LIKE order_0",
        "TRUNCATE order_3",
        "DROP TABLE order_3",
        "CREATE TABLE order_3 LIKE order_0",
    ] {
        assert_eq!(source.forward(sql), "");
    }
    source.forwarder.as_mut().unwrap().note_rows(&TableName::new("shop", "order_3"));
    source.pauses("DROP TABLE order_3", "also holds");
}

#[test]
fn a_clause_that_cannot_be_exact_pauses_once() {
    let (mut source, stamp) = (shards(), "ADD made DATETIME DEFAULT CURRENT_TIMESTAMP");
    source.pauses(format!("ALTER TABLE order_0 {stamp}"), "would not fill");
    assert_eq!([1, 2].map(|shard| alter(&mut source, shard, stamp)), ["", ""]);

    alter(&mut source, 0, "DROP b");
    source.pauses("ALTER TABLE order_0 ADD b TEXT", "reuses the name");
    assert_eq!([1, 2].map(|shard| alter(&mut source, shard, "DROP b")), ["", ""]);

    let (mut source, replace) = (shards(), "RENAME COLUMN a TO b, DROP b");
    source.pauses(format!("ALTER TABLE order_0 {replace}"), "reuses the name");
    assert_eq!([1, 2].map(|shard| alter(&mut source, shard, replace)), ["", ""]);
}
