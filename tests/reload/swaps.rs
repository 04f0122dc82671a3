//! When a new version takes over, and what is recorded of it.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::wait_until;

use super::{RELOADED, Rig, build, plugins, recorded};
use crate::harness::place_of;

#[test]
fn status_shows_the_swap_and_the_stale_tables_even_after_a_restart() -> Result<()> {
    let mut rig = Rig::start("")?;
    let first = rig.status_of('a')?;
    assert_eq!((&first["running"][0]["swapped_at"], &first["stale_tables"]), (&Value::Null, &json!([])));
    // The other tests write to this source too, so its end only bounds the position.
    let before = rig.scenario.source.binlog_end()?;
    rig.next_row("stamp")?;
    rig.install(&build('b')?)?;
    let swapped = rig.status_of('b')?;
    let position = swapped["running"][0]["swapped_at"].as_str().context("no position")?;
    let place = place_of(position)?;
    assert!(before < place && place <= rig.scenario.source.binlog_end()?, "{position}");
    assert_eq!(swapped["stale_tables"], rig.stale_tables(&["keyless", "t"]));
    let text = rig.scenario.command("status", &[])?.stdout;
    let hash = &swapped["running"][0]["hash"].as_str().context("no hash")?[..12];
    assert!([hash, position, ".keyless: its earlier rows"].iter().all(|part| text.contains(part)), "{text}");

    rig.daemon.terminate()?.success()?;
    rig.scenario.catch_up()?;
    assert_eq!(recorded(&rig.scenario)?, swapped);

    rig.scenario.configure(|config| config.table_keys = plugins("stamp", "1"))?;
    rig.daemon = rig.scenario.follow()?;
    let restarted = rig.status_when(|plugins| *plugins != swapped)?;
    assert_ne!(restarted["running"][0]["config_hash"], swapped["running"][0]["config_hash"]);
    assert_eq!(restarted["stale_tables"], rig.stale_tables(&["keyless", "plain", "t"]));
    Ok(())
}

#[test]
fn a_pipeline_paused_by_a_plugin_goes_on_when_a_good_version_arrives() -> Result<()> {
    let mut rig = Rig::start("")?;
    rig.next_row("stamp")?;
    rig.scenario.on_source("INSERT INTO t (email) VALUES ('breaks@a')")?;
    rig.scenario.paused_at(&mut rig.daemon)?;
    rig.refuses("on a recent row", || rig.install(&build('!')?))?;
    assert_eq!(rig.scenario.lontra.status()?["state"], "paused");

    rig.install(&build('b')?)?;
    rig.next_row("stamp")?;
    assert_eq!(rig.scenario.target_column("SELECT stamp FROM t ORDER BY id")?, ["a0", "b0", "b0"]);
    Ok(())
}

#[test]
fn a_skipped_row_does_not_block_later_versions() -> Result<()> {
    let mut rig = Rig::start("")?;
    rig.logs(RELOADED, || rig.configure("stamp", "1"))?;
    rig.scenario.on_source("INSERT INTO t (email) VALUES ('breaks@a')")?;
    let position = rig.scenario.paused_at(&mut rig.daemon)?;
    rig.scenario.command("skip", &[&position])?;
    rig.logs(RELOADED, || rig.configure("stamp", "2"))?;
    assert_eq!(rig.next_row("stamp")?, "a2");
    Ok(())
}

#[test]
fn a_swap_waits_for_the_end_of_a_huge_transaction() -> Result<()> {
    let rig = Rig::start("memory = '8MiB'")?;
    let mut target = rig.scenario.target.connect_to(&rig.scenario.name)?;
    // Holds the transaction up a third of the way through its twenty or so parts.
    target.run("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; BEGIN; INSERT INTO t (id) VALUES (300)")?;
    rig.scenario.on_source(
        "INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
         SELECT i, 0, REPEAT('x', 10000) FROM n",
    )?;
    wait_until("the first parts arrive", || Ok(target.value::<u32>("SELECT COUNT(*) FROM t")? > 1))?;
    rig.logs("passed its trial", || rig.configure("stamp", "1"))?;
    rig.logs(RELOADED, || target.run("ROLLBACK"))?;
    assert_eq!(rig.next_row("stamp")?, "a1");
    let stamps =
        rig.scenario.target_column("SELECT CONCAT(COUNT(*), ' ', COUNT(DISTINCT stamp)) FROM t WHERE txn = 0")?;
    assert_eq!(stamps, ["1000 1"]);
    Ok(())
}
