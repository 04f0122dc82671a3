//! Failover, and sources or targets that have lost part of their past.

use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result};
use testbed::{Options, Scratch, Server};

use crate::harness::{Scenario, TABLES, servers};

/// A scenario whose `source` list ends with a replica of its source.
fn with_standby() -> Result<(Scenario, Arc<Server>)> {
    let scenario = Scenario::with_own_source(servers::source_options(), TABLES)?;
    let standby = servers::own(servers::source_options())?;
    standby.become_replica_of(&scenario.source)?;
    // One more file, so that no offset means the same on both.
    standby.run("FLUSH BINARY LOGS; START REPLICA")?;
    standby.catch_up_with(&scenario.source)?;
    let url = standby.reader(&scenario.name)?.url();
    scenario.configure(|config| config.sources.push(url))?;
    Ok((scenario, standby))
}

fn promote(scenario: &mut Scenario, standby: Arc<Server>) -> Result<()> {
    standby.run("STOP REPLICA; RESET REPLICA ALL")?;
    scenario.source.kill();
    scenario.source = standby;
    Ok(())
}

#[test]
fn a_failover_goes_on_by_gtid_from_the_next_source_in_the_list() -> Result<()> {
    let (mut scenario, standby) = with_standby()?;
    let mut daemon = scenario.follow()?;
    scenario.insert(1)?;
    scenario.converges(&mut daemon)?;
    scenario.insert(2)?;
    standby.catch_up_with(&scenario.source)?;
    promote(&mut scenario, standby)?;
    scenario.insert(3)?;
    scenario.ends_equal(daemon)
}

#[test]
fn a_replica_with_transactions_of_its_own_is_not_taken_for_the_primary() -> Result<()> {
    let (scenario, standby) = with_standby()?;
    standby.script(&scenario.name, "INSERT INTO keyless VALUES (666)")?;
    scenario.catch_up()?;
    standby.script(&scenario.name, "INSERT INTO keyless VALUES (667)")?;
    scenario.catches_up_exactly()
}

#[test]
fn an_old_primary_that_stays_up_is_left_once_the_new_one_has_gone_on() -> Result<()> {
    let (mut scenario, standby) = with_standby()?;
    let daemon = scenario.follow()?;
    standby.run("STOP REPLICA; RESET REPLICA ALL")?;
    let _old_primary = std::mem::replace(&mut scenario.source, standby);
    scenario.insert(1)?;
    scenario.ends_equal(daemon)
}

#[test]
fn a_new_primary_that_lacks_applied_transactions_stops_the_pipeline() -> Result<()> {
    let (mut scenario, standby) = with_standby()?;
    scenario.catch_up()?;
    standby.run("STOP REPLICA")?;
    scenario.insert(1)?;
    scenario.catches_up_exactly()?;
    promote(&mut scenario, standby)?;
    scenario.insert(2)?;
    scenario.fails_to_catch_up(&["lack", "missing"]).map(drop)
}

fn a_purge_and_a_reset_each_stop_it(gtids: bool) -> Result<()> {
    let scenario = Scenario::with_own_source(Options { gtids, ..servers::source_options() }, TABLES)?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    servers::purge_binlogs(&scenario.source)?;
    scenario.insert(2)?;
    scenario.fails_to_catch_up(&["purged"])?;

    scenario.command("reset", &["--to", "earliest"])?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [2]);

    scenario.source.run("RESET BINARY LOGS AND GTIDS")?;
    scenario.insert(3)?;
    scenario.fails_to_catch_up(&["was reset", "been reset"]).map(drop)
}

#[test]
fn a_purged_binlog_or_a_reset_source_stops_a_pipeline_with_gtids() -> Result<()> {
    a_purge_and_a_reset_each_stop_it(true)
}

#[test]
fn a_purged_binlog_or_a_reset_source_stops_a_pipeline_without_gtids() -> Result<()> {
    a_purge_and_a_reset_each_stop_it(false)
}

#[test]
fn a_reset_source_is_noticed_even_after_it_has_reused_the_checkpoints_gtids() -> Result<()> {
    let scenario = Scenario::with_own_source(servers::source_options(), TABLES)?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    scenario.catches_up_exactly()?;
    scenario.source.run("RESET BINARY LOGS AND GTIDS")?;
    (2..10).try_for_each(|id| scenario.insert(id))?;
    scenario.fails_to_catch_up(&["was reset", "been reset"]).map(drop)
}

#[test]
fn a_restored_target_resumes_from_the_checkpoint_in_its_backup() -> Result<()> {
    let scenario = Scenario::between(servers::source(), servers::own(servers::target_options())?, TABLES)?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    scenario.catch_up()?;
    let folder = Scratch::new()?;
    let backup = folder.path().join("backup");
    scenario.target.stop_and_back_up(&backup)?;
    scenario.target.boot()?;

    let mut daemon = scenario.follow()?;
    scenario.insert(2)?;
    scenario.on_source("ALTER TABLE keyless ADD m INT FIRST; INSERT INTO keyless VALUES (3, 4)")?;
    scenario.converges(&mut daemon)?;
    // Under the running daemon, which must forget what it knows.
    scenario.target.restore(&backup)?;
    scenario.on_source("INSERT INTO keyless VALUES (5, 6)")?;
    scenario.ends_equal(daemon)
}

#[test]
fn a_corrupt_byte_in_the_binlog_never_becomes_a_row() -> Result<()> {
    let scenario = Scenario::with_own_source(servers::source_options(), TABLES)?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    let binlog = scenario.source.data_dir().join(scenario.source.binlog_end()?.0);
    scenario.source.run("FLUSH BINARY LOGS")?;

    let mut bytes = fs::read(&binlog)?;
    let text = bytes.windows(5).position(|bytes| bytes == b"row 1").context("the row is not in the binlog")?;
    bytes[text] = b'c';
    fs::write(&binlog, bytes)?;
    scenario.fails_to_catch_up(&["checksum"]).map(drop)
}
