//! The runbooks of docs/verify.md, as they are written there.

use anyhow::{Context, Result};

use super::fill;
use crate::copy::between;
use crate::harness::{Scenario, TABLES, servers};

/// Runs the first block under the heading, whose last command is the daemon. Returns what the others printed.
fn follow_runbook(scenario: &Scenario, heading: &str) -> Result<String> {
    let page = std::fs::read_to_string(testbed::repo_root().join("docs/verify.md"))?;
    let block = page.split_once(heading).and_then(|(_, rest)| rest.split("```").nth(1)).context("no runbook")?;
    let block = block.replace("shop", &scenario.name);
    let commands: Vec<Vec<&str>> =
        block.lines().skip(1).map(|line| line.split_whitespace().skip(1).collect()).collect();
    let (last, earlier) = commands.split_last().context("no commands")?;
    let run = |args: &Vec<&str>| Ok(scenario.lontra.run(args)?.success()?.stdout);
    let printed = earlier.iter().map(run).collect::<Result<String>>()?;
    let daemon = scenario.lontra.spawn(last)?;
    scenario.insert(5000)?;
    scenario.ends_equal(daemon).map(|()| printed)
}

fn schema() -> String {
    [TABLES, "CREATE TABLE other (id INT PRIMARY KEY);", &fill("t", 1000, "i, i"), &fill("other", 9, "i")].concat()
}

#[test]
fn a_purged_binlog_is_recovered_from_without_a_full_copy() -> Result<()> {
    let scenario = between(servers::own(servers::source_options())?, servers::target(), &schema(), "")?;
    scenario.catch_up()?;
    scenario.on_source("UPDATE t SET v = 'new' WHERE id < 4; DELETE FROM t WHERE id > 998; CREATE TABLE new (id INT PRIMARY KEY) SELECT 1 id")?;
    scenario.insert(2000)?;
    servers::purge_binlogs(&scenario.source)?;
    scenario.fails_to_catch_up(&["`lontra verify --repair`"])?;

    let printed = follow_runbook(&scenario, "### After a purged binlog")?;
    assert!(printed.contains(".t`: repaired 1 missing, 2 extra, 3 different"), "{printed}");
    assert!(!printed.contains(".other`: repaired"), "{printed}");
    Ok(())
}

#[test]
fn a_partly_restored_target_is_recovered_from_without_a_full_copy() -> Result<()> {
    let scenario = super::copied(&schema(), "")?;
    scenario.on_target("CREATE TABLE backup LIKE t; INSERT INTO backup SELECT * FROM t")?;
    scenario.on_source("UPDATE t SET id = -id WHERE id < 3; UPDATE t SET v = NULL WHERE id = 3")?;
    scenario.catch_up()?;
    let forget = format!("DELETE FROM lontra.owner WHERE pipeline = '{}'", scenario.name);
    scenario.on_target(&format!("DROP TABLE t, other; RENAME TABLE backup TO t; {forget}"))?;
    scenario.insert(2000)?;

    let printed = follow_runbook(&scenario, "### After a partial restore of the target")?;
    assert!(printed.contains(".t`: repaired 3 missing, 2 extra, 1 different"), "{printed}");
    Ok(())
}
