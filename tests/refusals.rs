//! A wrong set-up gets one message with the fix, and nothing is written.

use std::sync::Arc;

use anyhow::Result;
use testbed::Server;

use crate::harness::{CATCH_UP, Scenario, TABLES, servers};

const FAILED: i32 = 1;
const BAD_CONFIG: i32 = 2;

fn from(source: Arc<Server>) -> Result<Scenario> {
    let mut scenario = Scenario::between(source, servers::untouched_target(), TABLES)?;
    // With a row to apply, if it ever got that far.
    scenario.config.start = format!("{{ gtid = '{}' }}", scenario.source.gtid_executed()?);
    scenario.configure(|_| ())?;
    scenario.insert(1)?;
    Ok(scenario)
}

fn is_refused(scenario: &Scenario, exit_code: i32, mentions: &[&str]) -> Result<()> {
    let check = scenario.lontra.run(&["check"])?.exit_code(exit_code)?;
    let run = scenario.lontra.run(&["run"])?.exit_code(exit_code)?;
    assert_eq!(run.log.matches("error:").count(), 1, "lontra {run}");
    for said in [check.to_string(), run.to_string()] {
        for word in mentions.iter().chain(&["help:"]) {
            assert!(said.contains(word), "expected `{word}`, but lontra {said}");
        }
        assert!(!said.contains("-password"), "a password leaked: lontra {said}");
    }
    wrote_nothing(scenario)
}

fn wrote_nothing(scenario: &Scenario) -> Result<()> {
    assert_eq!(scenario.target_column("SHOW DATABASES LIKE 'lontra'")?, [""; 0]);
    assert_eq!(scenario.target_ids()?, [0; 0]);
    Ok(())
}

fn revoke(server: &Server, grant: &str) -> Result<()> {
    server.run(&format!("SET sql_log_bin = 0; REVOKE {grant}"))
}

#[test]
fn check_and_status_write_nothing_even_when_all_is_well() -> Result<()> {
    let scenario = from(servers::source())?;
    scenario.lontra.run(&["check"])?.success()?;
    assert_eq!(scenario.lontra.status()?["state"], "not-started");
    wrote_nothing(&scenario)
}

#[test]
fn a_url_with_the_wrong_scheme() -> Result<()> {
    let scenario = from(servers::source())?;
    scenario.configure(|config| config.sources[0] = config.sources[0].replace("mysql:", "myslq:"))?;
    is_refused(&scenario, BAD_CONFIG, &["mysql://"])
}

#[test]
fn a_wrong_source_password() -> Result<()> {
    let scenario = from(servers::source())?;
    scenario.configure(|config| config.sources[0] = config.sources[0].replace('@', "-wrong@"))?;
    is_refused(&scenario, FAILED, &["source", "password"])
}

#[test]
fn a_wrong_target_password() -> Result<()> {
    let scenario = from(servers::source())?;
    scenario.configure(|config| config.target = config.target.replace('@', "-wrong@"))?;
    is_refused(&scenario, FAILED, &["target", "password"])
}

#[test]
fn a_source_account_that_may_not_read_the_binlog() -> Result<()> {
    let scenario = from(servers::source())?;
    revoke(&scenario.source, &format!("REPLICATION SLAVE ON *.* FROM {}_reader", scenario.name))?;
    is_refused(&scenario, FAILED, &["GRANT", "REPLICATION SLAVE"])
}

#[test]
fn a_target_account_that_may_not_write_the_tables() -> Result<()> {
    let scenario = from(servers::source())?;
    revoke(&scenario.target, &format!("DELETE ON {0}.* FROM {0}_writer", scenario.name))?;
    is_refused(&scenario, FAILED, &["GRANT", "DELETE"])
}

#[test]
fn a_target_account_that_may_not_keep_the_checkpoint() -> Result<()> {
    let scenario = from(servers::source())?;
    revoke(&scenario.target, &format!("INSERT ON lontra.* FROM {}_writer", scenario.name))?;
    is_refused(&scenario, FAILED, &["GRANT", "INSERT"])
}

#[test]
fn a_source_that_logs_statements_and_then_one_that_is_down() -> Result<()> {
    let scenario = from(servers::own(servers::source_options().arg("--binlog-format=STATEMENT"))?)?;
    is_refused(&scenario, FAILED, &["binlog_format", "ROW"])?;

    // The daemon would wait for the server to come back, so only `check` has an answer.
    scenario.source.kill();
    let check = scenario.lontra.run(&["check"])?.exit_code(FAILED)?.to_string();
    assert!(check.contains(&format!("127.0.0.1:{}", scenario.source.port())), "lontra {check}");
    wrote_nothing(&scenario)
}

#[test]
fn a_misspelt_config_key() -> Result<()> {
    let scenario = from(servers::source())?;
    scenario.configure(|config| config.pipeline_keys = "lanse = 4".into())?;
    is_refused(&scenario, BAD_CONFIG, &["lanse", "lanes"])
}

#[test]
fn a_target_trigger_unless_the_entry_allows_it() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.on_target("CREATE TRIGGER shout BEFORE INSERT ON t FOR EACH ROW SET NEW.v = UPPER(NEW.v)")?;
    scenario.fails_to_catch_up(&["allow_triggers"])?;

    scenario.configure(|config| config.table_keys = "allow_triggers = true".into())?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT v FROM t")?, ["ROW 1"]);
    Ok(())
}

#[test]
fn a_target_that_lacks_the_sources_cascade() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE parent (id INT PRIMARY KEY); CREATE TABLE child (parent INT)")?;
    scenario.on_source("ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE")?;
    let run = scenario.lontra.run(CATCH_UP)?.exit_code(FAILED)?;
    assert!(run.log.contains("child") && run.log.to_lowercase().contains("cascad"), "lontra {run}");
    Ok(())
}
