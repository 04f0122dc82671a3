//! Targets that differ from their source, and configs that change between runs.

use anyhow::Result;

use crate::harness::{Scenario, TABLES};

fn differing(source: &str, on_target: &str) -> Result<Scenario> {
    let scenario = Scenario::shared(source)?;
    scenario.on_target(on_target)?;
    Ok(scenario)
}

#[test]
fn columns_match_by_name_and_members_by_label() -> Result<()> {
    let scenario = differing(
        "CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a', 'b'), s SET('x', 'y'), l VARCHAR(9) CHARSET latin1)",
        "DROP TABLE t; CREATE TABLE t (own INT DEFAULT 7, l TEXT CHARSET utf16, s SET('y', 'x'), e ENUM('b', 'a'), ID BIGINT PRIMARY KEY)",
    )?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, 'a', 'x', 'é'), (2, 'b', 'x,y', ''), (3, 'b', '', '')")?;
    scenario.catch_up()?;
    scenario.on_source("UPDATE t SET e = 'a', s = 'y', l = '€' WHERE id > 1")?;
    scenario.catch_up()?;
    let rows =
        scenario.target_column("SELECT CONCAT_WS(' ', id, e, s, CONVERT(l USING utf8mb4), own) FROM t ORDER BY id")?;
    assert_eq!(rows, ["1 a x é 7", "2 a y € 7", "3 a y € 7"]);
    Ok(())
}

#[test]
fn a_character_that_the_target_cannot_hold_pauses() -> Result<()> {
    let scenario = differing(TABLES, "ALTER TABLE t MODIFY v VARCHAR(40) CHARSET latin1")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, '水')")?;
    scenario.fails_to_catch_up(&["column 'v'"]).map(drop)
}

#[test]
fn a_target_that_would_round_is_refused() -> Result<()> {
    let scenario =
        differing("CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(9, 3))", "ALTER TABLE t MODIFY d DECIMAL(9, 2)")?;
    scenario.fails_to_catch_up(&["cannot hold every decimal(9,3)"]).map(drop)
}

#[test]
fn a_mask_that_gives_two_rows_one_key_pauses() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY)")?;
    let mask = "plugins = [{ use = 'mask', config = { columns = { k = 'redact' } } }]";
    scenario.configure(|config| config.table_keys = mask.into())?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES ('a'), ('b')")?;
    scenario.fails_to_catch_up(&["two rows one key"]).map(drop)
}

#[test]
fn a_table_that_returns_to_the_config_is_read_with_its_new_shape() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); CREATE TABLE keyless (n INT)")?;
    scenario.catch_up()?;
    scenario.configure(|config| config.pipeline_keys = format!("skip = ['{}.t']", scenario.name))?;
    let reorder = "ALTER TABLE t MODIFY b INT AFTER id";
    scenario.on_source(reorder)?;
    scenario.catch_up()?;
    scenario.on_target(reorder)?;
    scenario.configure(|_| ())?;
    scenario.on_source("INSERT INTO t (id, a, b) VALUES (1, 10, 20)")?;
    scenario.catches_up_exactly()
}

#[test]
fn a_change_made_without_the_binlog_is_noticed_in_the_next_row() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.catch_up()?;
    scenario.on_source(
        "SET sql_log_bin = 0; ALTER TABLE t ADD w INT FIRST; SET sql_log_bin = 1; INSERT INTO t VALUES (5, 1, '')",
    )?;
    scenario.fails_to_catch_up(&["differs from its known definition"]).map(drop)
}
