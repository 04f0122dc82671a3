//! `status`, `resume`, `skip` and `reset`.

use anyhow::Result;
use testbed::wait_until;

use crate::harness::{Scenario, TABLES, servers};

/// A pipeline whose target refuses the text of row 1.
fn with_narrow_target() -> Result<Scenario> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.on_target("ALTER TABLE t MODIFY v VARCHAR(2)")?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    Ok(scenario)
}

#[test]
fn status_follows_a_pipeline_from_its_start_to_its_stop() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    assert_eq!(scenario.lontra.status()?["state"], "not-started");

    let mut daemon = scenario.follow()?;
    scenario.insert(1)?;
    scenario.converges(&mut daemon)?;
    wait_until("the status counts both rows", || Ok(scenario.lontra.status()?["rows"] == 2))?;
    let status = scenario.lontra.status()?;
    assert_eq!(status["pipeline"], *scenario.name);
    assert_eq!(status["state"], "running");
    assert!(status["position"].is_string() && status["lag_seconds"].is_number(), "{status}");
    assert!(status["error"].is_null() && status["paused_at"].is_null(), "{status}");

    daemon.terminate()?.success()?;
    scenario.wait_for_state("stopped")
}

#[test]
fn resume_retries_a_refused_row_once_the_target_is_fixed() -> Result<()> {
    let scenario = with_narrow_target()?;
    let mut daemon = scenario.lontra.spawn(&["run"])?;
    scenario.paused_at(&mut daemon)?;
    let error = &scenario.lontra.status()?["error"];
    assert!(error["cause"].is_string() && error["help"].is_string(), "{error}");
    assert_eq!(scenario.target_ids()?, [0; 0], "the text was cut to fit");

    scenario.on_target("ALTER TABLE t MODIFY v VARCHAR(40)")?;
    scenario.command("resume", &[])?;
    scenario.wait_for_state("running")?;
    scenario.ends_equal(daemon)
}

#[test]
fn a_change_logged_as_a_statement_pauses_until_skip_is_given_its_position() -> Result<()> {
    let scenario = Scenario::with_own_source(servers::source_options(), TABLES)?;
    let mut daemon = scenario.follow()?;
    scenario.insert(1)?;
    scenario.on_source("SET binlog_format = STATEMENT; INSERT INTO t VALUES (2, 'as a statement')")?;
    scenario.insert(3)?;
    let position = scenario.paused_at(&mut daemon)?;
    assert!(daemon.log().contains("statement"), "{}", daemon.log());

    let shown = scenario.command("skip", &[])?;
    assert!(shown.stdout.contains(&position), "lontra {shown}");
    let elsewhere = scenario.lontra.run(&["skip", &scenario.name, "binlog.000099:4"])?;
    assert!(matches!(elsewhere.status.code(), Some(1 | 2)), "lontra {elsewhere}");
    assert_eq!(scenario.lontra.status()?["state"], "paused");
    assert_eq!(scenario.target_ids()?, [1]);

    scenario.command("skip", &[&position])?;
    wait_until("the row after it arrives", || Ok(scenario.target_ids()? == [1, 3]))
}

#[test]
fn skip_passes_over_one_transaction_with_no_daemon_running() -> Result<()> {
    let scenario = with_narrow_target()?;
    scenario.on_source("INSERT INTO t VALUES (2, 'ok')")?;
    let position = scenario.paused_at(&mut scenario.lontra.spawn(&["run"])?)?;
    scenario.command("skip", &[&position])?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [2]);
    assert_eq!(scenario.target_column("SELECT n FROM keyless")?, ["1"]);
    Ok(())
}

#[test]
fn reset_moves_the_checkpoint_forward_or_back() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.catch_up()?;
    let before = format!("gtid:{}", scenario.source.gtid_executed()?);
    scenario.insert(1)?;
    scenario.command("reset", &["--to", "now"])?;
    scenario.insert(2)?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [2]);

    scenario.on_target("DELETE FROM t; DELETE FROM keyless")?;
    scenario.command("reset", &["--to", &before])?;
    scenario.catches_up_exactly()
}

#[test]
fn reset_sets_a_paused_daemon_going() -> Result<()> {
    let scenario = with_narrow_target()?;
    let mut daemon = scenario.lontra.spawn(&["run"])?;
    scenario.paused_at(&mut daemon)?;
    scenario.command("reset", &["--to", "now"])?;
    scenario.wait_for_state("running")?;
    scenario.on_source("INSERT INTO t VALUES (2, 'ok')")?;
    wait_until("the new row arrives", || Ok(scenario.target_ids()? == [2]))
}
