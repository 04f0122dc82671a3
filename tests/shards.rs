//! Many tables into one.

use anyhow::Result;

use crate::harness::Scenario;

const COLUMNS: &str = "(id INT PRIMARY KEY, u INT UNIQUE, v VARCHAR(300))";

/// `s_0` and `s_1` merge into `orders`, which has a column of its own.
fn shards(pipeline_keys: &str, table_keys: &str) -> Result<Scenario> {
    let mut scenario = Scenario::shared("")?;
    scenario.on_source(&format!("CREATE TABLE s_0 {COLUMNS}; CREATE TABLE s_1 {COLUMNS}"))?;
    scenario.on_target(&format!("CREATE TABLE orders {COLUMNS}; ALTER TABLE orders ADD own INT DEFAULT 7"))?;
    scenario.config.from = format!("{}.s_[0-1]", scenario.name);
    scenario.config.pipeline_keys = pipeline_keys.into();
    scenario.config.table_keys = format!("to = '{}.orders'\n{table_keys}", scenario.name);
    scenario.configure(|_| ())?;
    scenario.catch_up()?;
    Ok(scenario)
}

#[track_caller]
fn assert_merges(scenario: &Scenario, sql: &str) -> Result<()> {
    scenario.on_source(sql)?;
    scenario.catch_up()?;
    let rows = |table: &str| format!("SELECT CONCAT_WS(' ', id, u, v) FROM {table} ORDER BY id");
    let union = rows("(TABLE s_0 UNION ALL TABLE s_1) AS shards");
    let expected: Vec<String> = scenario.source.connect_to(&scenario.name)?.rows(&union)?;
    assert!(scenario.target_column(&rows("orders"))? == expected, "the tables differ after {sql}");
    assert_eq!(scenario.lontra.status()?["healed"], 0);
    Ok(())
}

const SEED: &str = "INSERT INTO s_0 VALUES (1, 1, 'a'), (9, 9, 'z'); INSERT INTO s_1 VALUES (2, 2, 'b')";

#[test]
fn a_row_moved_between_shards_survives_in_any_order() -> Result<()> {
    for table_keys in ["", "merge = false"] {
        let scenario = shards("", table_keys)?;
        assert_merges(&scenario, SEED)?;
        for statements in [
            "INSERT INTO s_1 SELECT * FROM s_0 WHERE id = 1; DELETE FROM s_0 WHERE id = 1",
            "DELETE FROM s_1 WHERE id = 1; INSERT INTO s_0 VALUES (1, 1, 'back')",
            // A swap, with a change on the way and a changed key beside it.
            "INSERT INTO s_0 TABLE s_1; INSERT INTO s_1 SELECT * FROM s_0 WHERE id = 1; UPDATE s_1 SET v = 'swapped';
             UPDATE s_0 SET id = 10 WHERE id = 9; DELETE FROM s_0 WHERE id = 1; DELETE FROM s_1 WHERE id = 2",
        ] {
            assert_merges(&scenario, &format!("BEGIN; {statements}; COMMIT"))?;
        }
    }
    Ok(())
}

#[test]
fn rows_swapped_in_a_huge_transaction_survive() -> Result<()> {
    let scenario = shards("memory = '8MiB'", "")?;
    let fill = |shard: u32| {
        format!(
            "INSERT INTO s_{shard} WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 59)
             SELECT 2 * (a.i * 60 + b.i) + {shard}, NULL, REPEAT('x', 300) FROM n a, n b;"
        )
    };
    assert_merges(&scenario, &(fill(0) + &fill(1)))?;
    assert_merges(
        &scenario,
        "BEGIN; INSERT INTO s_1 TABLE s_0; INSERT INTO s_0 SELECT * FROM s_1 WHERE id % 2 = 1;
         UPDATE s_1 SET v = 'moved' WHERE id % 4 = 0;
         DELETE FROM s_0 WHERE id % 2 = 0; DELETE FROM s_1 WHERE id % 2 = 1; COMMIT",
    )
}

#[test]
fn two_shards_that_hold_one_key_pause() -> Result<()> {
    for sql in [
        "INSERT INTO s_1 VALUES (1, NULL, 'other')",
        "INSERT INTO s_1 SELECT * FROM s_0",
        "UPDATE s_1 SET id = 1",
        "BEGIN; INSERT INTO s_0 VALUES (5, NULL, 'a'); INSERT INTO s_1 VALUES (5, NULL, 'b'); COMMIT",
    ] {
        let scenario = shards("", "")?;
        assert_merges(&scenario, SEED)?;
        scenario.on_source(sql)?;
        scenario.fails_to_catch_up(&["two shards must not hold the same key"])?;
    }
    Ok(())
}

#[test]
fn a_shards_insert_and_delete_leave_another_shards_row_alone() -> Result<()> {
    let scenario = shards("", "")?;
    assert_merges(&scenario, SEED)?;
    scenario.on_target("UPDATE orders SET own = 8")?;
    assert_merges(&scenario, "BEGIN; INSERT INTO s_1 VALUES (1, NULL, 'brief'); DELETE FROM s_1 WHERE id = 1; COMMIT")?;
    assert_eq!(scenario.target_column("SELECT DISTINCT own FROM orders")?, ["8"]);
    scenario.on_source(
        "BEGIN; INSERT INTO s_1 VALUES (1, NULL, 'brief'); DELETE FROM s_1 WHERE id = 1;
         INSERT INTO s_1 VALUES (1, NULL, 'again'); COMMIT",
    )?;
    scenario.fails_to_catch_up(&["two shards"]).map(drop)
}

#[test]
fn the_rows_of_128_shards_share_their_statements() -> Result<()> {
    let scenario = Scenario::shared("")?;
    let each = |statement: &dyn Fn(u32) -> String| (0..128).map(statement).collect::<String>();
    scenario.on_source(&each(&|shard| format!("CREATE TABLE s_{shard:03} (id INT PRIMARY KEY, v INT);")))?;
    // `NOW` is the same for all rows of one statement.
    scenario.on_target("CREATE TABLE orders (id INT PRIMARY KEY, v INT, written DATETIME(6) DEFAULT NOW(6))")?;
    scenario.configure(|config| {
        config.from = format!("{}.s_[000-127]", scenario.name);
        config.table_keys = format!("to = '{}.orders'", scenario.name);
    })?;
    scenario.catch_up()?;
    let inserts = each(&|shard| format!("INSERT INTO s_{shard:03} VALUES ({shard}, 0), ({}, 0);", shard + 128));
    scenario.on_source(&format!("BEGIN; {inserts} COMMIT"))?;
    scenario.catch_up()?;
    scenario.on_source(&each(&|shard| format!("UPDATE s_{shard:03} SET v = id;")))?;
    scenario.catch_up()?;
    let summary = "SELECT CONCAT_WS(' ', COUNT(*), SUM(v = id), COUNT(DISTINCT written)) FROM orders";
    assert_eq!(scenario.target_column(summary)?, ["256 256 1"]);
    Ok(())
}

#[test]
fn shards_may_differ_in_their_columns() -> Result<()> {
    let scenario = Scenario::shared("")?;
    let added = "n INT NOT NULL, e ENUM('x', 'y') NOT NULL, s TEXT NOT NULL, d DATETIME NOT NULL, j JSON NOT NULL";
    scenario.on_source(&format!("CREATE TABLE s_0 (id INT PRIMARY KEY); CREATE TABLE s_1 ({added}, id BIGINT KEY)"))?;
    scenario.on_target(&format!("CREATE TABLE orders (id BIGINT PRIMARY KEY, {added}, own INT NOT NULL)"))?;
    scenario.configure(|config| {
        config.from = format!("{}.s_*", scenario.name);
        config.table_keys = format!("to = '{}.orders'", scenario.name);
    })?;
    scenario.fails_to_catch_up(&["column `own` of"])?;
    scenario.on_target("ALTER TABLE orders DROP own")?;
    scenario.catch_up()?;
    scenario.on_source(
        "INSERT INTO s_0 VALUES (-1), (2);
         BEGIN; INSERT INTO s_1 VALUES (5, 'y', 's', '2020-01-01', '1', -1); DELETE FROM s_0 WHERE id = -1; COMMIT",
    )?;
    scenario.catch_up()?;
    assert_eq!(
        scenario.target_column("SELECT CONCAT_WS('|', id, n, e, s, d, j) FROM orders ORDER BY id")?,
        ["-1|5|y|s|2020-01-01 00:00:00|1", "2|0|x||0000-00-00 00:00:00|null"]
    );
    Ok(())
}
