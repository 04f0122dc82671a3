//! `start = "copy"`: from an empty target to an exact one that follows.

mod churn;
mod ddl;
mod keys;
mod load;
mod mapped;
mod setup;

use std::sync::Arc;

use anyhow::{Result, ensure};
use testbed::{Daemon, Server, wait_until};

use crate::harness::{Scenario, servers};

pub const AUDIT_COLUMNS: &str = "id SERIAL PRIMARY KEY, source_database TEXT, source_table TEXT, kind TEXT, origin TEXT, \
    position TEXT, gtid TEXT, committed_at DATETIME(6), row_key JSON, before_row JSON, after_row JSON, changed JSON";

/// A source with `schema` in it, and a target that lacks even the database.
pub fn between(source: Arc<Server>, target: Arc<Server>, schema: &str, pipeline_keys: &str) -> Result<Scenario> {
    let mut scenario = Scenario::between(source, target, "")?;
    scenario.target.run(&format!("DROP DATABASE {}", scenario.name))?;
    scenario.on_source(schema)?;
    (scenario.config.start, scenario.config.pipeline_keys) = ("'copy'".into(), pipeline_keys.into());
    scenario.configure(|_| ())?;
    Ok(scenario)
}

pub fn empty_target(schema: &str, pipeline_keys: &str) -> Result<Scenario> {
    between(servers::source(), servers::target(), schema, pipeline_keys)
}

/// Inserts `values`, in terms of `i`, for each `i` from 1 to `count`.
pub fn fill(table: &str, count: u32, values: &str) -> String {
    let digit = Vec::from_iter((0..10).map(|digit| format!("SELECT {digit} d"))).join(" UNION ");
    let places = 0..=(count - 1).ilog10();
    let sum: String = places.clone().map(|place| format!(" + {} * p{place}.d", 10u32.pow(place))).collect();
    let digits = Vec::from_iter(places.map(|place| format!("({digit}) p{place}"))).join(", ");
    format!("INSERT INTO {table} SELECT {values} FROM (SELECT 1{sum} i FROM {digits}) n WHERE i <= {count} ORDER BY i;")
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
pub fn stop_within(scenario: &Scenario, table: &str) -> Result<()> {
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
