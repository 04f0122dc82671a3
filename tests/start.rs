//! Where a pipeline with no checkpoint begins. In each test, row 1 lies before the start and row 2 after it.

use anyhow::Result;
use testbed::{Options, wait_until};

use crate::harness::{Scenario, TABLES, servers};

/// One start, as the config file and as the command line spell it.
struct Start {
    toml: String,
    flag: String,
}

/// Runs from a config file, and then with flags alone under another pipeline name.
fn begins_between_the_rows(scenario: &Scenario, mark: impl FnOnce() -> Result<Start>) -> Result<()> {
    scenario.insert(1)?;
    let start = mark()?;
    scenario.insert(2)?;

    scenario.configure(|config| config.start = start.toml)?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [2], "from the file");

    scenario.on_target("DELETE FROM t")?;
    run_with_flags(scenario, &start.flag)?;
    assert_eq!(scenario.target_ids()?, [2], "from the flags");
    Ok(())
}

fn run_with_flags(scenario: &Scenario, start: &str) -> Result<()> {
    let file = scenario.lontra.folder().join("lontra.toml");
    if file.exists() {
        std::fs::remove_file(file)?;
    }
    let config = &scenario.config;
    let flags = format!(
        "run --until-caught-up --source {} --target {} --tables {} --name {}flags --start {start}",
        config.sources[0], config.target, config.from, scenario.name
    );
    scenario.lontra.run(&flags.split(' ').collect::<Vec<_>>())?.success().map(drop)
}

fn at_gtids(scenario: &Scenario) -> Result<Start> {
    let set = scenario.source.gtid_executed()?;
    Ok(Start { toml: format!("{{ gtid = '{set}' }}"), flag: format!("gtid:{set}") })
}

fn at_offset(scenario: &Scenario) -> Result<Start> {
    let (file, offset) = scenario.source.binlog_end()?;
    Ok(Start { toml: format!("{{ file = '{file}', offset = {offset} }}"), flag: format!("file:{file}:{offset}") })
}

#[test]
fn now_leaves_out_the_past_and_is_read_only_once() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.insert(1)?;
    scenario.catch_up()?;
    scenario.insert(2)?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [2]);
    Ok(())
}

#[test]
fn flags_alone_keep_a_checkpoint_too() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    run_with_flags(&scenario, "now")?;
    scenario.insert(1)?;
    run_with_flags(&scenario, "now")?;
    scenario.same()
}

#[test]
fn a_gtid_set_names_what_is_left_out() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    begins_between_the_rows(&scenario, || at_gtids(&scenario))
}

#[test]
fn a_file_and_offset_name_the_first_transaction() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    begins_between_the_rows(&scenario, || at_offset(&scenario))
}

#[test]
fn a_source_without_gtids_is_followed_by_offset_across_files() -> Result<()> {
    let scenario = Scenario::with_own_source(Options { gtids: false, ..servers::source_options() }, TABLES)?;
    begins_between_the_rows(&scenario, || at_offset(&scenario))?;
    scenario.on_source("FLUSH BINARY LOGS")?;
    scenario.insert(3)?;
    run_with_flags(&scenario, "now")?;
    assert_eq!(scenario.target_ids()?, [2, 3]);
    Ok(())
}

#[test]
fn a_time_is_read_in_its_own_zone() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    begins_between_the_rows(&scenario, || {
        let clock = "SELECT DATE_FORMAT(CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', '+05:30'), '%Y-%m-%dT%T+05:30')";
        let past: String = scenario.source.value(clock)?;
        let mut time = past.clone();
        wait_until("the next second begins", || {
            time = scenario.source.value(clock)?;
            Ok(time != past)
        })?;
        Ok(Start { toml: format!("{{ time = '{time}' }}"), flag: format!("time:{time}") })
    })
}

#[test]
fn earliest_is_the_oldest_binlog_that_the_source_still_has() -> Result<()> {
    let scenario = Scenario::with_own_source(servers::source_options(), TABLES)?;
    begins_between_the_rows(&scenario, || {
        servers::purge_binlogs(&scenario.source)?;
        Ok(Start { toml: "'earliest'".into(), flag: "earliest".into() })
    })
}

#[test]
fn a_start_in_the_past_reads_rows_with_the_columns_they_had_then() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    let start = at_gtids(&scenario)?;
    scenario.insert(1)?;
    scenario.on_source("ALTER TABLE t ADD n INT DEFAULT 7 FIRST; INSERT INTO t VALUES (8, 2, 'wider')")?;
    scenario.configure(|config| config.start = start.toml)?;
    scenario.catches_up_exactly()
}
