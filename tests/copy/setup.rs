//! What a copy creates, refuses and reports.

use anyhow::Result;
use testbed::wait_until;

use super::{empty_target, fill, finish, is_copying, stop_within, target_rows, wait_until_copied};
use crate::harness::{Scenario, TABLES};

fn some_rows() -> String {
    format!("{TABLES} {} {}", fill("t", 200, "i, CONCAT('row ', i)"), fill("keyless", 200, "i % 7"))
}

#[test]
fn three_flags_copy_a_database_and_then_follow_it() -> Result<()> {
    let scenario = empty_target(&some_rows(), "")?;
    let config = &scenario.config;
    let flags = ["--source", &config.sources[0], "--target", &config.target, "--tables", &config.from];
    let flags = [&flags[..], &["--name", &scenario.name]].concat();

    let check = scenario.lontra.run(&[&["check"], &flags[..]].concat())?.success()?;
    for line in ["would create `{db}`", "would create `{db}.keyless`", "would copy `{db}.t`"] {
        assert!(check.stdout.contains(&line.replace("{db}", &scenario.name)), "{check}");
    }
    assert!(scenario.target.connect_to(&scenario.name).is_err(), "`check` has made the database");

    let mut daemon = scenario.lontra.spawn(&[&["run"], &flags[..]].concat())?;
    wait_until_copied(&mut daemon)?;
    scenario.same()?;
    scenario.insert(1000)?;
    scenario.ends_equal(daemon)
}

#[test]
fn a_table_that_holds_rows_is_refused_and_an_empty_one_is_used() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.configure(|config| config.start = "'copy'".into())?;
    scenario.insert(1)?;
    scenario.on_target("INSERT INTO t VALUES (7, 'of somebody else')")?;
    scenario.fails_to_catch_up(&["already holds rows"])?;
    assert!(scenario.lontra.run(&["check"])?.exit_code(1)?.log.contains("already holds rows"));
    scenario.on_target("DELETE FROM t")?;
    scenario.catches_up_exactly()
}

#[test]
fn the_status_shows_a_copy_that_is_under_way() -> Result<()> {
    let scenario = empty_target(&format!("{} DROP TABLE keyless; ANALYZE TABLE t", some_rows()), "read_rate = 20")?;
    stop_within(&scenario, "t")?;
    let copy = &scenario.lontra.status()?["copy"];
    assert_eq!((&copy["tables_left"], &copy["tables"][0]["estimate"]), (&1.into(), &200.into()), "{copy}");
    assert!(scenario.lontra.run(&["status"])?.stdout.contains("of about 200 rows"));
    finish(&scenario).map(drop)
}

#[test]
fn a_table_that_is_added_later_is_copied_while_the_others_flow() -> Result<()> {
    let scenario = empty_target(&some_rows(), "")?;
    scenario.configure(|config| config.from = format!("{}.t", scenario.name))?;
    scenario.catch_up()?;
    // The checkpoint is from before this DDL, and before an XA transaction that is still open.
    scenario.on_source("XA START '{db}'; INSERT INTO t VALUES (900, ''); XA END '{db}'; XA PREPARE '{db}'")?;
    scenario.on_source("INSERT INTO keyless VALUES (1); ALTER TABLE keyless ADD m INT FIRST")?;

    scenario.configure(|config| config.pipeline_keys = "read_rate = 8".into())?;
    let daemon = scenario.follow()?;
    wait_until("the copy has begun", || Ok(target_rows(&scenario, "keyless") > 0))?;
    scenario.on_source("XA COMMIT '{db}'; DELETE FROM keyless WHERE n = 3")?;
    wait_until("the other table flows", || Ok(scenario.target_ids()?.contains(&900)))?;
    assert!(is_copying(&scenario)?);
    drop(daemon);
    finish(&scenario).map(drop)
}

#[test]
fn an_open_xa_transaction_reaches_a_table_that_joins_after_its_prepare() -> Result<()> {
    let scenario = empty_target(&some_rows(), "")?;
    scenario.configure(|config| config.from = format!("{}.keyless", scenario.name))?;
    scenario.catch_up()?;
    scenario.on_source("XA START '{db}'; UPDATE t SET v = 'xa' WHERE id < 9; XA END '{db}'; XA PREPARE '{db}'")?;
    scenario.catch_up()?;
    scenario.configure(|_| ())?;
    scenario.catch_up()?;
    scenario.on_source("XA COMMIT '{db}'")?;
    scenario.catches_up_exactly()
}

#[test]
fn with_another_start_a_new_table_is_not_copied() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.insert(1)?;
    scenario.configure(|config| config.from = format!("{}.keyless", scenario.name))?;
    scenario.catch_up()?;
    scenario.configure(|_| ())?;
    assert!(scenario.catch_up()?.log.contains("rows from before are not copied"));
    assert_eq!(target_rows(&scenario, "t"), 0);
    Ok(())
}

#[test]
fn shards_are_copied_into_one_table_and_a_later_one_joins_them() -> Result<()> {
    let shard = |n: u32| {
        format!("CREATE TABLE s{n} (id INT PRIMARY KEY); {}", fill(&format!("s{n}"), 100, &format!("3 * i + {n}")))
    };
    let mut scenario = empty_target(&[shard(0), shard(1), shard(2)].concat(), "read_rate = 40")?;
    scenario.config.table_keys = format!("to = '{}.t'", scenario.name);
    scenario.configure(|config| config.from = format!("{}.s[0-1]", scenario.name))?;
    let daemon = scenario.follow()?;
    wait_until("the copy has begun", || Ok(target_rows(&scenario, "t") > 0))?;
    drop(daemon);
    scenario.on_source("DELETE FROM s0 WHERE id IN (3, 300); INSERT INTO s1 VALUES (3), (300)")?;
    scenario.configure(|config| {
        (config.from, config.pipeline_keys) = (format!("{}.s[0-2]", scenario.name), String::new())
    })?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, Vec::from_iter(3..=302));
    Ok(())
}

#[test]
fn indexes_are_built_after_the_rows_even_across_a_crash() -> Result<()> {
    let table = "CREATE TABLE t (id INT PRIMARY KEY, a INT, b CHAR(9), KEY z (b(3), a DESC) COMMENT 'x, y', UNIQUE (a), KEY (b));";
    let scenario =
        empty_target(&format!("{table} {} ANALYZE TABLE t", fill("t", 30_000, "i, -i, i % 99")), "read_rate = 2000")?;
    stop_within(&scenario, "t")?;
    let indexes =
        "SELECT DISTINCT INDEX_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = '{db}' ORDER BY 1";
    assert_eq!(scenario.target_column(indexes)?, ["a", "PRIMARY"]);
    finish(&scenario).map(drop)
}

#[test]
fn a_shared_table_keeps_the_rows_of_others() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.configure(|config| (config.start, config.table_keys) = ("'copy'".into(), "shared = true".into()))?;
    scenario.insert(1)?;
    scenario.on_target("INSERT INTO t VALUES (7, 'of somebody else'); INSERT INTO keyless VALUES (7)")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [1, 7]);
    assert_eq!(scenario.target_column("SELECT n FROM keyless ORDER BY n")?, ["1", "7"]);
    Ok(())
}

#[test]
fn a_table_is_made_and_filled_through_its_view() -> Result<()> {
    let scenario = empty_target(&some_rows(), "")?;
    let view = "where = 'id < 3'\nexclude = ['v']\nrename = { id = 'number' }";
    scenario.configure(|config| (config.from, config.table_keys) = (format!("{}.t", scenario.name), view.into()))?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT * FROM t ORDER BY number")?, ["1", "2"]);
    Ok(())
}

/// The audit log holds each row as a plugin sees it.
#[test]
fn a_plugin_sees_a_copied_value_as_it_sees_one_from_the_binlog() -> Result<()> {
    let table = "CREATE TABLE t (id INT PRIMARY KEY, a MEDIUMINT, b BIGINT UNSIGNED, c FLOAT, d DOUBLE(9, 2), \
        e DECIMAL(21, 10) ZEROFILL, f BIT(9), g YEAR, h DATE, i TIME(1), j DATETIME(5), k TIMESTAMP(2) NULL, \
        l CHAR(4) CHARSET ucs2, m BINARY(4), n ENUM('x', '😀'), o SET('p', 'q'), p JSON, q POINT, r TEXT CHARSET gbk)";
    let rows = |first: u32| {
        format!(
            "SET sql_mode = ''; INSERT INTO t VALUES ({first}, -5, ~0, 16777215, -0.07, 1.5, 257, 0, 0, '-00:00:00.1', \
             '2020-00-31 01:02:03.00004', 0, 'é ', 'a', 'no', 'p,q', JSON_OBJECT('a', JSON_ARRAY(1.50, 0.1e0 + 0.2e0, \
             DATE'2020-01-02', X'00ff', JSON_OBJECT('t', TIME'-01:02:03'))), POINT(1, 2), '中'), ({first} + 1, 0, 0, \
             -1e-38, 0, 0, 0, 2155, '9999-12-31', '838:59:59', 0, '2038-01-01 00:00:00.01', '', '', '😀', '', 'null', NULL, '')"
        )
    };
    let scenario = empty_target(&format!("{table}; {}", rows(1)), "")?;
    let name = &scenario.name;
    scenario.target.run(&format!("CREATE DATABASE {name}; CREATE TABLE {name}.audit ({})", super::AUDIT_COLUMNS))?;
    let plugin = format!("plugins = [{{ use = 'audit-log', config = {{ table = '{name}.audit' }} }}]");
    scenario.configure(|config| (config.from, config.table_keys) = (format!("{name}.t"), plugin))?;
    scenario.catch_up()?;
    scenario.on_source(&rows(3))?;
    scenario.catch_up()?;
    let seen = |origin: &str| {
        scenario.target_column(&format!(
            "SELECT JSON_REMOVE(after_row, '$.id') FROM audit WHERE origin = '{origin}' ORDER BY id"
        ))
    };
    assert_eq!(seen("copy")?.len(), 2);
    assert_eq!(seen("copy")?, seen("stream")?);
    Ok(())
}

#[test]
fn the_stored_progress_holds_no_masked_key() -> Result<()> {
    let rows = fill("t", 200, "CONCAT('secret', i), i");
    let mut scenario =
        empty_target(&format!("CREATE TABLE t (email VARCHAR(80) PRIMARY KEY, id INT); {rows}"), "read_rate = 20")?;
    scenario.config.table_keys =
        "plugins = [{ use = 'mask', config = { key = 'k', columns = { email = 'hash' } } }]".into();
    scenario.configure(|_| ())?;
    stop_within(&scenario, "t")?;
    let leaks = "SELECT CAST(SUM(INSTR(job, 'secret')) AS CHAR) FROM lontra.jobs WHERE pipeline = '{db}'";
    assert_eq!(scenario.target_column(leaks)?, ["0"]);
    scenario.configure(|config| config.pipeline_keys.clear())?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, Vec::from_iter(1..=200));
    Ok(())
}
