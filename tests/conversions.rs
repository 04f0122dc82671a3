//! Target columns of another type, and columns that only the target has.

use anyhow::{Context, Result};

use crate::harness::{CATCH_UP, Scenario};

/// The source's type, the target's, a value that fits, how the target prints it, and a value that does not fit.
const PAIRS: &[[&str; 5]] = &[
    ["INT", "VARCHAR(3)", "-12", "-12", "1234"],
    ["BIGINT", "TINYINT", "127", "127", "128"],
    ["BIGINT", "DOUBLE", "9007199254740992", "9.007199254740992e15", "9007199254740993"],
    ["INT", "YEAR", "1999", "1999", "5"],
    ["DECIMAL(9, 3)", "DECIMAL(5, 2)", "1.25", "1.25", "1.251"],
    ["DECIMAL(9, 3)", "INT", "7", "7", "7.5"],
    ["DECIMAL(30, 2)", "VARCHAR(24)", "12345678901234567890.5", "12345678901234567890.50", "1e25"],
    ["DECIMAL(12, 9)", "FLOAT", "0.1", "0.1", "0.123456789"],
    ["DOUBLE", "DECIMAL(5, 2)", "0.1", "0.10", "0.125"],
    ["DOUBLE", "FLOAT", "0.1", "0.1", "16777217"],
    ["FLOAT", "CHAR(3)", "1.1", "1.1", "1.25"],
    ["VARCHAR(30) CHARSET utf16", "BIGINT", "'9007199254740993'", "9007199254740993", "'1.5'"],
    ["VARCHAR(30)", "DECIMAL(4, 1)", "'1.50'", "1.5", "'12abc'"],
    ["VARCHAR(30)", "DATE", "'2024-01-31'", "2024-01-31", "'2024-01-31 09:00:00'"],
    ["VARCHAR(30)", "ENUM('a', 'b')", "'b'", "b", "'1'"],
    ["ENUM('b', '1')", "ENUM('a', 'b')", "'b'", "b", "'1'"],
    ["DATETIME(6)", "DATETIME(1)", "'2024-01-31 09:00:00.5'", "2024-01-31 09:00:00.5", "'2024-01-31 09:00:00.55'"],
    ["DATETIME", "DATE", "'2024-01-31'", "2024-01-31", "'2024-01-31 00:00:01'"],
    ["DATETIME", "CHAR(19)", "'2024-01-31'", "2024-01-31 00:00:00", ""],
    ["DATE", "DATETIME", "'2024-01-31'", "2024-01-31 00:00:00", ""],
    ["TIME(3)", "TIME", "'-100:00:01'", "-100:00:01", "'00:00:01.001'"],
    ["BIT(9)", "TINYINT UNSIGNED", "255", "255", "256"],
];

/// Each pair is a column of `t`, and of `keyless`, whose rows are found by those values.
fn converting() -> Result<Scenario> {
    let scenario = Scenario::shared("")?;
    let tables = |side: usize| {
        let columns: String = PAIRS.iter().enumerate().map(|(at, pair)| format!(", c{at} {}", pair[side])).collect();
        format!("CREATE TABLE t (id INT PRIMARY KEY{columns}); CREATE TABLE keyless (id INT{columns})")
    };
    scenario.on_source(&tables(0))?;
    scenario.on_target(&tables(1))?;
    scenario.catch_up()?;
    Ok(scenario)
}

#[test]
fn values_that_fit_another_type_arrive_and_are_found_again() -> Result<()> {
    let scenario = converting()?;
    let list = |item: &dyn Fn(usize, &[&str; 5]) -> String| {
        PAIRS.iter().enumerate().map(|(at, pair)| item(at, pair)).collect::<Vec<_>>().join(", ")
    };
    let (values, assignments) = (list(&|_, pair| pair[2].into()), list(&|at, pair| format!("c{at} = {}", pair[2])));
    for sql in [
        format!("INSERT INTO t (id) VALUES (1), (2); INSERT INTO keyless VALUES (1, {values}), (9, {values})"),
        format!("UPDATE t SET {assignments}; UPDATE keyless SET id = 2 WHERE id = 9"),
    ] {
        scenario.on_source(&sql)?;
        scenario.catch_up()?;
    }
    let expected = [1, 2].map(|id| format!("{id}, {}", list(&|_, pair| pair[3].into())));
    for table in ["t", "keyless"] {
        let rows = format!("SELECT CONCAT_WS(', ', id, {}) FROM {table} ORDER BY id", list(&|at, _| format!("c{at}")));
        assert_eq!(scenario.target_column(&rows)?, expected);
    }
    Ok(())
}

#[test]
fn a_value_that_would_not_fit_pauses() -> Result<()> {
    let scenario = converting()?;
    for (at, pair) in PAIRS.iter().enumerate().filter(|(_, pair)| !pair[4].is_empty()) {
        scenario.on_source(&format!("INSERT INTO t (id, c{at}) VALUES ({at}, {})", pair[4]))?;
        let run = scenario.lontra.run(CATCH_UP)?.exit_code(1).with_context(|| format!("{pair:?}"))?;
        assert!([format!("`c{at}`"), format!("'c{at}'")].iter().any(|name| run.log.contains(name)), "{pair:?}: {run}");
        let place = scenario.lontra.status()?["paused_at"].as_str().context("no pause")?.to_owned();
        scenario.command("skip", &[&place])?;
    }
    assert_eq!(scenario.target_ids()?, [0; 0]);
    Ok(())
}

#[test]
fn the_targets_own_columns_keep_their_values_until_the_row_is_deleted() -> Result<()> {
    let scenario = Scenario::shared(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0)",
    )?;
    scenario.on_target(
        "ALTER TABLE t DROP PRIMARY KEY, ADD UNIQUE (id), ADD own INT DEFAULT 7 FIRST, ADD n SERIAL PRIMARY KEY;
         INSERT INTO t (id, v) VALUES (5, 99); DELETE FROM t WHERE id = 4; UPDATE t SET own = 8",
    )?;
    scenario.catch_up()?;
    // An update that heals a row beside it, a key change after an update, an overwrite, and a replacement.
    scenario.on_source(
        "UPDATE t SET v = 1; BEGIN; UPDATE t SET v = 2 WHERE id = 2; UPDATE t SET id = 12 WHERE id = 2; COMMIT;
         INSERT INTO t VALUES (5, 5); BEGIN; DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (3, 3); COMMIT",
    )?;
    scenario.catch_up()?;
    let rows = scenario.target_column("SELECT CONCAT_WS(' ', id, v, own, n <= 5) FROM t ORDER BY id")?;
    assert_eq!(rows, ["1 1 8 1", "3 3 7 0", "4 1 7 0", "5 5 8 1", "12 2 8 1"]);
    Ok(())
}

#[test]
fn check_finds_a_column_that_no_insert_could_fill() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY)")?;
    scenario.on_target("ALTER TABLE t ADD own INT NOT NULL")?;
    let run = scenario.lontra.run(&["check"])?.exit_code(1)?;
    assert!(run.to_string().contains("has no default on the target"), "{run}");
    Ok(())
}

#[test]
fn texts_that_are_one_number_do_not_overwrite_each_other() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id VARCHAR(9) PRIMARY KEY)")?;
    scenario.on_target("ALTER TABLE t MODIFY id INT")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES ('1'), ('01')")?;
    scenario.fails_to_catch_up(&["two rows one key"]).map(drop)
}
