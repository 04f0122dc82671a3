//! Two daemons on one pipeline.

use anyhow::{Context, Result};
use testbed::{Daemon, Signal};

use crate::harness::{Bank, Scenario};

fn standby(scenario: &Scenario) -> Result<Daemon> {
    let mut daemon = scenario.lontra.spawn(&["run"])?;
    daemon.wait_for_log("waiting for the daemon")?;
    Ok(daemon)
}

#[test]
fn a_second_daemon_waits_and_takes_over_when_the_first_is_killed() -> Result<()> {
    let scenario = Scenario::shared(Bank::SCHEMA)?;
    let first = scenario.follow()?;
    let bank = Bank::open(&scenario);
    let mut second = standby(&scenario)?;
    bank.wait_for_transfers(200)?;
    bank.wait_for_target()?;
    assert!(!second.log().contains("streaming from"), "it did not wait:\n{}", second.log());

    first.signal(Signal::Kill);
    second.wait_for_log("streaming from")?;
    bank.wait_for_target().with_context(|| second.log())?;
    bank.close()?;
    scenario.ends_equal(second)
}

#[test]
fn a_frozen_daemon_is_replaced_and_corrupts_nothing_when_it_thaws() -> Result<()> {
    let scenario = Scenario::shared(Bank::SCHEMA)?;
    let first = scenario.follow()?;
    let bank = Bank::open(&scenario);
    let mut second = standby(&scenario)?;
    bank.wait_for_target()?;

    first.signal(Signal::Freeze);
    second.wait_for_log("streaming from")?;
    bank.wait_for_target().with_context(|| second.log())?;
    first.signal(Signal::Thaw);
    bank.wait_for_transfers(400)?;
    bank.wait_for_target().with_context(|| first.log() + &second.log())?;
    bank.close()?;

    scenario.converges(&mut second)?;
    drop(first);
    scenario.ends_equal(second)
}
