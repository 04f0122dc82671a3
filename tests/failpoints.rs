//! Crashes at the moments that a random kill would seldom hit.

use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, ensure};

use crate::harness::{CATCH_UP, Scenario};

const SIGABRT: i32 = 6;

/// `a` and `b` are alike but for their rows, and so is `parts` but for its partitions.
const SCHEMA: &str = "
    CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE b LIKE a; CREATE TABLE keyless (n INT);
    CREATE TABLE parts (id INT PRIMARY KEY, v INT)
        PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (100), PARTITION high VALUES LESS THAN MAXVALUE);";
const BEFORE: &str = "INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (2, 2); INSERT INTO parts VALUES (3, 3); INSERT INTO keyless VALUES (1)";

pub fn crash(scenario: &Scenario, failpoints: &str) -> Result<()> {
    let run = scenario.lontra.spawn_with(CATCH_UP, &[("FAILPOINTS", failpoints)])?.wait()?;
    ensure!(run.status.signal() == Some(SIGABRT), "expected a crash at {failpoints}, but lontra {run}");
    Ok(())
}

/// Crashes at each point around the DDL statement in `sql` that comes after `earlier` others.
fn runs_once_after(earlier: u32, sql: &str) -> Result<()> {
    for point in ["before-ddl", "after-ddl", "after-ddl-recorded"] {
        let scenario = Scenario::shared(SCHEMA)?;
        scenario.catch_up()?;
        scenario.on_source(&format!("{BEFORE}; {sql}; INSERT INTO keyless VALUES (2)"))?;
        crash(&scenario, &format!("{point}={earlier}*off->return"))?;
        scenario.catches_up_exactly().with_context(|| format!("after a crash at {point}"))?;
    }
    Ok(())
}

fn runs_once(sql: &str) -> Result<()> {
    runs_once_after(0, sql)
}

#[test]
fn create_table_runs_once() -> Result<()> {
    runs_once("CREATE TABLE c (n INT); INSERT INTO c VALUES (1)")
}

#[test]
fn create_select_runs_once_and_so_do_its_rows() -> Result<()> {
    runs_once("CREATE TABLE c SELECT v FROM a UNION ALL SELECT v FROM b; INSERT INTO c VALUES (9)")
}

#[test]
fn alter_table_runs_once() -> Result<()> {
    runs_once("ALTER TABLE a ADD n INT DEFAULT 7 FIRST; INSERT INTO a VALUES (8, 9, 10)")
}

#[test]
fn an_alter_that_swaps_column_names_runs_once() -> Result<()> {
    runs_once("UPDATE a SET v = 5; ALTER TABLE a RENAME COLUMN id TO v, RENAME COLUMN v TO id; UPDATE a SET id = 6")
}

#[test]
fn an_unnamed_index_is_added_once() -> Result<()> {
    runs_once("ALTER TABLE a ADD INDEX (v)")
}

#[test]
fn create_index_runs_once() -> Result<()> {
    runs_once("CREATE UNIQUE INDEX by_v ON a (v); INSERT INTO a VALUES (9, 9)")
}

#[test]
fn rename_table_runs_once() -> Result<()> {
    runs_once("RENAME TABLE a TO c; INSERT INTO c VALUES (9, 9)")
}

#[test]
fn a_swap_of_tables_that_look_alike_runs_once() -> Result<()> {
    runs_once("RENAME TABLE a TO held, b TO a, held TO b; INSERT INTO a VALUES (9, 9)")
}

#[test]
fn exchange_partition_runs_once() -> Result<()> {
    runs_once("ALTER TABLE parts EXCHANGE PARTITION low WITH TABLE a; INSERT INTO a VALUES (9, 9)")
}

#[test]
fn truncate_runs_once() -> Result<()> {
    runs_once("TRUNCATE keyless")
}

#[test]
fn drop_table_runs_once() -> Result<()> {
    runs_once("DROP TABLE a, b; CREATE TABLE a (n INT); INSERT INTO a VALUES (9)")
}

#[test]
fn alter_database_runs_once() -> Result<()> {
    runs_once("ALTER DATABASE {db} CHARACTER SET latin1; CREATE TABLE c (s CHAR(1)); INSERT INTO c VALUES ('é')")
}

#[test]
fn drop_and_create_database_run_once() -> Result<()> {
    let sql = "DROP DATABASE {db}; CREATE DATABASE {db}; USE {db}; CREATE TABLE keyless (n INT)";
    runs_once(sql)?;
    runs_once_after(1, sql)
}

#[test]
fn a_crash_between_lane_commits_repeats_nothing_even_if_the_lanes_change() -> Result<()> {
    let scenario = Scenario::shared(SCHEMA)?;
    scenario.catch_up()?;
    for (round, lanes) in [4, 3, 8, 2, 5].into_iter().enumerate() {
        let transaction = |n: usize| {
            let rows: Vec<_> = (0..20).map(|row| format!("({}, {n})", (round * 200 + n) * 20 + row)).collect();
            match n % 10 {
                0 => format!("INSERT INTO keyless VALUES ({n});"),
                _ => format!("INSERT INTO a VALUES {};", rows.join(", ")),
            }
        };
        scenario.on_source(&(0..200).map(transaction).collect::<String>())?;
        scenario.configure(|config| config.pipeline_keys = format!("lanes = {lanes}"))?;
        // The first batch of a run may be small enough for one lane, so some rounds let a commit pass.
        crash(&scenario, &format!("after-lane={}*off->return", round % 2))?;
    }
    scenario.catches_up_exactly()?;
    assert_eq!(scenario.lontra.status()?["healed"], 0, "a lane was applied twice, and then healed");
    Ok(())
}
