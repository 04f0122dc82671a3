//! Edits to the config file under a running daemon. One daemon runs the pipelines of several scenarios.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use testbed::{Daemon, wait_until};

use crate::harness::{Config, Scenario, TABLES};

fn section(scenario: &Scenario, change: impl FnOnce(&mut Config)) -> String {
    let mut config = scenario.config.clone();
    change(&mut config);
    config.to_toml(&scenario.name)
}

fn plain(scenario: &Scenario) -> String {
    section(scenario, |_| ())
}

fn with_lanes(scenario: &Scenario) -> String {
    section(scenario, |config| config.pipeline_keys = "lanes = 2".into())
}

fn with_wrong_password(scenario: &Scenario) -> String {
    section(scenario, |config| config.target = config.target.replace("-password", "-mistyped"))
}

fn starts(daemon: &Daemon, scenario: &Scenario) -> usize {
    let name = format!("\"{}\"", scenario.name);
    daemon.log().lines().filter(|line| line.contains(&name) && line.contains("streaming from")).count()
}

fn wait_for_starts(daemon: &Daemon, scenario: &Scenario, count: usize) -> Result<()> {
    wait_until("the pipeline starts", || Ok(starts(daemon, scenario) == count)).with_context(|| daemon.log())
}

#[test]
fn only_the_affected_pipelines_start_stop_or_restart() -> Result<()> {
    let (a, b) = (Scenario::shared(TABLES)?, Scenario::shared(TABLES)?);
    let mut daemon = a.follow()?;
    a.lontra.configure(&(plain(&a) + &plain(&b)))?;
    wait_for_starts(&daemon, &b, 1)?;
    b.insert(1)?;
    a.lontra.configure(&format!("# A comment is no change.\n{}{}", with_lanes(&b), plain(&a)))?;
    b.insert(2)?;
    wait_for_starts(&daemon, &b, 2)?;
    b.converges(&mut daemon)?;

    a.lontra.configure(&plain(&a))?;
    b.wait_for_state("stopped")?;
    b.insert(3)?;
    a.insert(1)?;
    a.converges(&mut daemon)?;
    assert_eq!((starts(&daemon, &a), b.target_ids()?), (1, vec![1, 2]));
    a.ends_equal(daemon)?;
    b.catches_up_exactly()
}

#[test]
fn a_bad_edit_changes_nothing_and_says_why() -> Result<()> {
    let (a, b) = (Scenario::shared(TABLES)?, Scenario::shared(TABLES)?);
    let mut daemon = a.follow()?;
    let table_keys = |keys: &str| section(&a, |config| config.table_keys = keys.into());
    let edits = [
        ("[pipelines".into(), "invalid TOML"),
        (String::new(), "has no pipeline"),
        (with_wrong_password(&a), "Access denied"),
        (table_keys("plugins = [{ path = 'absent.wasm' }]"), "absent.wasm"),
        (table_keys("exclude = ['absent_column']"), "absent_column"),
        // Neither the removal nor the good change is made beside a pipeline that fails.
        (with_wrong_password(&b), &format!("pipeline `{}`", b.name)),
        (with_lanes(&a) + &section(&b, |config| config.pipeline_keys = "lanse = 1".into()), "lanse"),
    ];
    let refused = || anyhow::Ok(b.lontra.status()?["plugins"]["refused"]["cause"].as_str().map(str::to_owned));
    b.lontra.configure(&plain(&a))?;
    for (text, cause) in edits {
        a.lontra.configure(&text)?;
        let shown = wait_until(cause, || Ok(refused()?.is_some_and(|said| said.contains(cause))));
        shown.with_context(|| daemon.log())?;
        assert!(daemon.log().contains(cause));
    }
    a.insert(1)?;
    a.converges(&mut daemon)?;
    a.lontra.configure(&plain(&a))?;
    wait_until("the refusal goes", || Ok(refused()?.is_none()))?;
    assert!(starts(&daemon, &a) == 1 && !daemon.log().contains("mistyped"), "{}", daemon.log());
    a.ends_equal(daemon)
}

#[test]
fn a_file_is_read_only_once_its_writer_has_closed_it() -> Result<()> {
    let (a, b) = (Scenario::shared(TABLES)?, Scenario::shared(TABLES)?);
    a.lontra.configure(&(plain(&a) + &plain(&b)))?;
    let mut daemon = a.follow()?;
    wait_for_starts(&daemon, &b, 1)?;
    let mut file = File::create(a.lontra.folder().join("lontra.toml"))?;
    file.write_all(with_lanes(&a).as_bytes())?;
    b.insert(1)?;
    b.converges(&mut daemon)?;
    file.write_all(plain(&b).as_bytes())?;
    drop(file);
    wait_for_starts(&daemon, &a, 2)?;
    assert!(starts(&daemon, &b) == 1 && !daemon.log().contains("stopping pipeline"), "{}", daemon.log());
    Ok(())
}

#[test]
fn a_fixing_edit_revives_a_stopped_or_paused_pipeline() -> Result<()> {
    let (a, b) = (Scenario::shared(TABLES)?, Scenario::shared(TABLES)?);
    a.lontra.configure(&(plain(&a) + &with_wrong_password(&b)))?;
    let mut daemon = a.follow()?;
    daemon.wait_for_log("Access denied")?;
    a.on_target("DROP TABLE keyless")?;
    a.on_source("INSERT INTO keyless VALUES (1); INSERT INTO t VALUES (1, 'after')")?;
    daemon.wait_for_log("paused at")?;

    // The one that still cannot start holds nothing back.
    let skipping = section(&a, |config| config.pipeline_keys = format!("skip = ['{}.keyless']", a.name));
    a.lontra.configure(&(skipping.clone() + &with_wrong_password(&b)))?;
    wait_until("the row arrives", || Ok(a.target_ids()? == [1])).with_context(|| daemon.log())?;
    a.lontra.configure(&(skipping + &plain(&b)))?;
    wait_for_starts(&daemon, &b, 1)?;
    b.insert(1)?;
    b.ends_equal(daemon)
}

#[test]
fn a_daemon_that_was_given_names_keeps_to_them() -> Result<()> {
    let (a, b) = (Scenario::shared(TABLES)?, Scenario::shared(TABLES)?);
    let daemon = a.lontra.spawn(&["run", &a.name])?;
    wait_for_starts(&daemon, &a, 1)?;
    a.lontra.configure(&(with_lanes(&a) + &plain(&b)))?;
    wait_for_starts(&daemon, &a, 2)?;
    a.lontra.configure(&plain(&b))?;
    daemon.wait()?.success()?;
    assert_eq!(b.lontra.status()?["state"], "not-started");
    Ok(())
}
