//! `start = "copy"`: from an empty target to an exact one that follows.

mod churn;
mod ddl;
mod keys;
mod load;
mod setup;

use std::sync::Arc;

use anyhow::{Result, ensure};
use testbed::{Daemon, Server, wait_until};

use crate::harness::{Scenario, servers};

const AUDIT_COLUMNS: &str = "id SERIAL PRIMARY KEY, source_database TEXT, source_table TEXT, kind TEXT, origin TEXT, \
    position TEXT, gtid TEXT, committed_at DATETIME(6), row_key JSON, before_row JSON, after_row JSON, changed JSON";

/// A source with `schema` in it, and a target that lacks even the database.
fn between(source: Arc<Server>, schema: &str, pipeline_keys: &str) -> Result<Scenario> {
    let mut scenario = Scenario::between(source, servers::target(), "")?;
    scenario.target.run(&format!("DROP DATABASE {}", scenario.name))?;
    scenario.on_source(&format!("SET cte_max_recursion_depth = 1000000; {schema}"))?;
    (scenario.config.start, scenario.config.pipeline_keys) = ("'copy'".into(), pipeline_keys.into());
    scenario.configure(|_| ())?;
    Ok(scenario)
}

fn empty_target(schema: &str, pipeline_keys: &str) -> Result<Scenario> {
    between(servers::source(), schema, pipeline_keys)
}

/// Inserts `values`, in terms of `i`, for each `i` from 1 to `count`.
fn fill(table: &str, count: u32, values: &str) -> String {
    format!(
        "INSERT INTO {table} WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) \
         SELECT {values} FROM n;"
    )
}

/// Zero while the target lacks the table.
fn target_rows(scenario: &Scenario, table: &str) -> u64 {
    scenario.target.value(&format!("SELECT COUNT(*) FROM {}.{table}", scenario.name)).unwrap_or(0)
}

fn is_copying(scenario: &Scenario) -> Result<bool> {
    Ok(!scenario.lontra.status()?["copy"].is_null())
}

/// Kills the daemon once the target has some of the table, and not all of it. What the source does next then meets
/// a copy that is under way, since a copy goes on only after the backlog.
fn stop_within(scenario: &Scenario, table: &str) -> Result<()> {
    let mut daemon = scenario.follow()?;
    wait_until("the copy has begun", || Ok(target_rows(scenario, table) > 0 || !daemon.is_running()?))?;
    let log = daemon.log();
    drop(daemon);
    let all: u64 = scenario.source.value(&format!("SELECT COUNT(*) FROM {}.{table}", scenario.name))?;
    let copied = target_rows(scenario, table);
    ensure!((1..all).contains(&copied), "the target has {copied} of {all} rows\n{log}");
    Ok(())
}

/// Lifts the rate limit and finishes. Returns the log.
fn finish(scenario: &Scenario) -> Result<String> {
    scenario.configure(|config| config.pipeline_keys.clear())?;
    let log = scenario.catch_up()?.log;
    ensure!(!log.contains("healed"), "rows were healed\n{log}");
    ensure!(!is_copying(scenario)?, "the status still shows a copy");
    scenario.same().map(|()| log)
}

fn wait_until_copied(daemon: &mut Daemon) -> Result<()> {
    daemon.wait_for_log("the copy is complete")
}
