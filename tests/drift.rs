//! A target that somebody else has changed.

use anyhow::Result;
use testbed::wait_until;

use crate::harness::Scenario;

const ROWS: &str = "CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, v INT NOT NULL); INSERT INTO t VALUES (1, 1, 1)";

fn heals(on_target: &str, on_source: &str) -> Result<()> {
    let scenario = Scenario::shared(ROWS)?;
    let mut daemon = scenario.follow()?;
    scenario.on_target(on_target)?;
    scenario.on_source(on_source)?;
    scenario.converges(&mut daemon)?;
    wait_until("the status counts one healed row", || Ok(scenario.lontra.status()?["healed"] == 1))
}

fn pauses(on_target: &str, on_source: &str) -> Result<()> {
    let scenario = Scenario::shared(ROWS)?;
    scenario.catch_up()?;
    scenario.on_target(on_target)?;
    scenario.on_source(on_source)?;
    scenario.fails_to_catch_up(&["paused at"]).map(drop)
}

#[test]
fn an_update_of_a_missing_row_brings_the_whole_row_back() -> Result<()> {
    heals("DELETE FROM t", "UPDATE t SET v = 2")
}

#[test]
fn an_insert_onto_an_existing_key_overwrites_it() -> Result<()> {
    heals("INSERT INTO t VALUES (2, 99, 99)", "INSERT INTO t VALUES (2, NULL, 2)")
}

#[test]
fn a_missing_row_with_only_a_minimal_image_pauses() -> Result<()> {
    pauses("DELETE FROM t", "SET binlog_row_image = MINIMAL; UPDATE t SET v = 2")
}

#[test]
fn a_unique_value_held_by_another_row_pauses_and_leaves_that_row_alone() -> Result<()> {
    pauses("INSERT INTO t VALUES (99, 2, 99)", "INSERT INTO t VALUES (2, 2, 2)")
}

#[test]
fn a_column_generated_under_another_sql_mode_pauses_until_it_is_an_ordinary_one() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (s VARCHAR(10), v INT AS (YEAR(s)), y INT AS (v) STORED)")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT IGNORE INTO t (s) VALUES ('2021-02-30')")?;
    scenario.fails_to_catch_up(&["come out otherwise"])?;
    scenario.on_target("ALTER TABLE t MODIFY y INT")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT s FROM t WHERE y IS NULL")?, ["2021-02-30"]);
    Ok(())
}
