//! `lontra verify`, `resync` and `cutover`.

mod cutover;
mod finding;
mod live;
mod mapped;
mod resync;
mod runbooks;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::copy::{empty_target, fill};
use crate::harness::Scenario;

const MASK: &str = "plugins = [{ use = 'mask', config = { key = 'first', columns = { email = 'hash' } } }]";

/// A pipeline that has copied `schema`.
fn copied(schema: &str, table_keys: &str) -> Result<Scenario> {
    let mut scenario = empty_target(schema, "")?;
    scenario.config.table_keys = table_keys.replace("{db}", &scenario.name);
    scenario.configure(|_| ())?;
    scenario.catch_up().map(|_| scenario)
}

/// The tables of a report.
struct Report {
    tables: Vec<Value>,
    /// All that was printed.
    output: String,
}

fn verify(scenario: &Scenario, args: &[&str], exit: i32) -> Result<Report> {
    let run = scenario.lontra.spawn(&[&["verify", "--json"], args].concat())?;
    let run = run.wait_within(std::time::Duration::from_secs(1800))?.exit_code(exit)?;
    let pipelines: Value = serde_json::from_str(&run.stdout)?;
    ensure!(pipelines[0]["equal"] == (exit == 0), "lontra {run}");
    let tables = pipelines[0]["tables"].as_array().context("no tables")?.clone();
    Ok(Report { tables, output: run.to_string() })
}

impl Report {
    fn of(&self, table: &str) -> &Value {
        let is_it = |report: &&Value| report["table"].as_str().is_some_and(|name| name.ends_with(&format!(".{table}")));
        self.tables.iter().find(is_it).unwrap_or_else(|| panic!("{table} is not in {}", self.output))
    }

    /// The missing, the extra and the different.
    fn counts(&self, table: &str) -> [u64; 3] {
        ["missing", "extra", "different"].map(|kind| self.of(table)[kind].as_u64().unwrap_or(u64::MAX))
    }

    /// Each as `KIND KEY COLUMNS`, in order.
    fn examples(&self, table: &str) -> Vec<String> {
        let line = |it: &Value| format!("{} {} {}", it["kind"], it["key"], it["columns"]).replace('"', "");
        let mut lines: Vec<_> = self.of(table)["examples"].as_array().into_iter().flatten().map(line).collect();
        lines.sort();
        lines
    }
}
