//! Transactions that outlast a daemon or outgrow its memory.

use anyhow::Result;
use testbed::{Options, wait_until};

use crate::harness::{CATCH_UP, Scenario, TABLES, servers};

#[test]
fn a_prepared_xa_transaction_waits_for_its_commit_across_restarts() -> Result<()> {
    let scenario = Scenario::with_own_source(servers::source_options(), TABLES)?;
    let daemon = scenario.follow()?;
    for (id, name) in [(1, "kept"), (2, "undone")] {
        scenario.on_source(&format!(
            "XA START '{name}'; INSERT INTO t VALUES ({id}, '{name}'); INSERT INTO keyless VALUES ({id});
             XA END '{name}'; XA PREPARE '{name}'"
        ))?;
    }
    scenario.insert(3)?;
    wait_until("the later row arrives", || Ok(scenario.target_ids()?.contains(&3)))?;
    drop(daemon);
    scenario.catches_up_exactly()?;
    assert_eq!(scenario.target_ids()?, [3]);

    scenario.on_source("XA COMMIT 'kept'; XA ROLLBACK 'undone'")?;
    scenario.catches_up_exactly()?;
    assert_eq!(scenario.target_ids()?, [1, 3]);
    Ok(())
}

#[test]
fn a_transaction_larger_than_the_budget_shows_whole_or_not_at_all() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)")?;
    scenario.configure(|config| config.pipeline_keys = "memory = '16MiB'".into())?;
    let mut daemon = scenario.follow()?;
    scenario.on_source(
        "INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
         SELECT i, REPEAT(SHA2(i, 256), 512) FROM n",
    )?;
    wait_until("the transaction arrives", || {
        let rows = scenario.target_ids()?.len();
        assert!(rows == 0 || rows == 1000, "a reader saw {rows} of 1000 rows");
        assert!(daemon.is_running()? && !daemon.log().contains("paused at"), "{}", daemon.log());
        Ok(rows == 1000)
    })?;
    scenario.ends_equal(daemon)
}

#[test]
fn an_xa_transaction_prepared_before_the_start_arrives_with_its_commit() -> Result<()> {
    for gtids in [true, false] {
        let scenario = Scenario::with_own_source(Options { gtids, ..servers::source_options() }, TABLES)?;
        for id in [1, 2, 3] {
            scenario.on_source(&format!(
                "XA START 'x{id}'; INSERT INTO keyless VALUES ({id}); XA END 'x{id}'; XA PREPARE 'x{id}'; FLUSH BINARY LOGS"
            ))?;
        }
        scenario.catch_up()?;
        scenario.on_source("XA COMMIT 'x2'; XA ROLLBACK 'x3'; XA COMMIT 'x1'")?;
        scenario.catches_up_exactly()?;
        assert_eq!(scenario.target_column("SELECT n FROM keyless ORDER BY n")?, ["1", "2"]);
    }
    Ok(())
}

#[test]
fn rows_that_may_yet_be_undone_wait_on_disk_when_they_outgrow_the_budget() -> Result<()> {
    let schema = "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); CREATE TABLE plain (n INT) ENGINE = MyISAM";
    // Only a transaction that also wrote a table without transactions logs its undone rows, and GTIDs forbid that.
    let scenario = Scenario::with_own_source(Options { gtids: false, ..servers::source_options() }, schema)?;
    scenario.configure(|config| config.pipeline_keys = "memory = '8MiB'".into())?;
    scenario.catch_up()?;
    let rows = |first: u32| {
        format!(
            "INSERT INTO t WITH RECURSIVE n (i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {first} + 299)
             SELECT i, REPEAT(SHA2(i, 256), 100) FROM n;"
        )
    };
    scenario.on_source(&format!(
        "BEGIN; {} SAVEPOINT a; {} SAVEPOINT b; {} INSERT INTO plain VALUES (1); ROLLBACK TO b; {} COMMIT;
         XA START 'big'; {} XA END 'big'; XA PREPARE 'big'; XA COMMIT 'big'",
        rows(1000),
        rows(2000),
        rows(3000),
        rows(4000),
        rows(5000)
    ))?;
    scenario.catches_up_exactly()?;
    assert_eq!(scenario.target_ids()?.len(), 1200);
    Ok(())
}

#[test]
fn a_row_larger_than_the_targets_packets_arrives_in_pieces() -> Result<()> {
    let target = servers::own(servers::target_options().arg("--max-allowed-packet=2M"))?;
    let schema = "CREATE TABLE t (id INT PRIMARY KEY, a LONGBLOB, b LONGTEXT CHARSET latin1, c LONGTEXT)";
    let scenario = Scenario::between(servers::source(), target, schema)?;
    scenario.catch_up()?;
    scenario.on_source(
        "INSERT INTO t VALUES (1, REPEAT(X'27FF', 900000), REPEAT('é', 1500000), REPEAT('🦦', 400000)), (2, '', '', '');
         INSERT INTO t SELECT 3, a, b, c FROM t WHERE id = 1",
    )?;
    scenario.catches_up_exactly()?;
    scenario.on_source("UPDATE t SET a = REPEAT('x', 3000000) WHERE id = 2")?;
    let run = scenario.lontra.run(CATCH_UP)?.exit_code(1)?;
    assert!(run.log.contains("raise `max_allowed_packet` on the target"), "{run}");
    Ok(())
}
