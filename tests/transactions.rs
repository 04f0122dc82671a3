//! Transactions that outlast a daemon or outgrow its memory.

use anyhow::Result;
use testbed::wait_until;

use crate::harness::{Scenario, TABLES, servers};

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
