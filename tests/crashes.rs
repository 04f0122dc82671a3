//! Exactly once, and whole transactions, whatever is killed when.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use fastrand::Rng;
use testbed::{Options, Signal};

use crate::harness::{Bank, Scenario, servers};

#[test]
fn kill_9_at_random_moments_loses_and_repeats_nothing() -> Result<()> {
    survives_kills(12, 1)
}

/// Kills the daemon `kills` times under load, with another number of lanes after each.
pub fn survives_kills(kills: u32, seed: u64) -> Result<()> {
    let scenario = Scenario::shared(Bank::SCHEMA)?;
    scenario.catch_up()?;
    let bank = Bank::open(&scenario);
    let mut random = Rng::with_seed(seed);
    for kill in 0..kills {
        scenario.configure(|config| config.pipeline_keys = format!("lanes = {}", random.u8(1..=8)))?;
        // Every third kill may land in start-up or recovery.
        let mut daemon = if kill % 3 == 2 { scenario.lontra.spawn(&["run"])? } else { scenario.follow()? };
        thread::sleep(Duration::from_millis(random.u64(..400)));
        assert!(daemon.is_running()?, "the daemon ended by itself:\n{}", daemon.log());
        daemon.signal(Signal::Kill);
        // Now and then, a backlog large enough to spread over lanes.
        bank.wait_for_transfers(if kill % 4 == 0 { 600 } else { 10 })?;
    }
    let daemon = scenario.follow()?;
    bank.wait_for_target().with_context(|| daemon.log())?;
    bank.close()?;
    scenario.ends_equal(daemon)?;
    assert_eq!(scenario.lontra.status()?["healed"], 0, "a change was lost or repeated, and then healed");
    Ok(())
}

#[test]
fn one_daemon_rides_out_restarts_and_crashes_of_either_server() -> Result<()> {
    let durable = |options| servers::own(Options { durable: true, ..options });
    let (source, target) = (durable(servers::source_options())?, durable(servers::target_options())?);
    let scenario = Scenario::between(source.clone(), target.clone(), Bank::SCHEMA)?;
    let daemon = scenario.follow()?;
    let bank = Bank::open(&scenario);
    bank.wait_for_target()?;
    for server in [source, target] {
        server.restart()?;
        bank.wait_for_target().with_context(|| daemon.log())?;
        server.kill();
        server.boot()?;
        bank.wait_for_target().with_context(|| daemon.log())?;
    }
    bank.close()?;
    scenario.ends_equal(daemon)
}

#[test]
fn sigterm_under_load_exits_0_and_leaves_a_checkpoint_to_resume_from() -> Result<()> {
    let scenario = Scenario::shared(Bank::SCHEMA)?;
    let daemon = scenario.follow()?;
    let bank = Bank::open(&scenario);
    bank.wait_for_target()?;
    daemon.terminate()?.success()?;
    bank.wait_for_transfers(20)?;
    bank.close()?;
    scenario.catches_up_exactly()
}
