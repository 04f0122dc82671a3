//! Hot reload. The guest `stamp` writes its build and its config's label into each row on the target.

mod files;
mod load;
mod refusals;
mod swaps;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use sha2::{Digest, Sha256};
use testbed::{Daemon, wait_until};

use crate::harness::{Scenario, guest};

/// The guest ignores `plain`, and a change applied twice would show in `keyless`.
const SCHEMA: &str = "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, txn INT, email TEXT);
    CREATE TABLE keyless (txn INT, email TEXT); CREATE TABLE plain (id INT PRIMARY KEY)";
const FILE: &str = "plugins/stamp.wasm";
const RELOADED: &str = "reloaded plugins/stamp.wasm";
const REFUSED: &str = "not reloaded";

/// Build `!` panics on every row, and build `X` on the address `breaks@X`.
fn build(letter: char) -> Result<Vec<u8>> {
    let mut code = fs::read(guest("stamp")?)?;
    let mark = code.windows(7).position(|bytes| bytes == b"build=a").context("the guest has no mark")?;
    code[mark + 6] = letter as u8;
    Ok(code)
}

fn plugins(column: &str, label: &str) -> String {
    format!("plugins = [{{ path = '{FILE}', config = {{ column = '{column}', label = '{label}' }} }}]")
}

/// What `status` says of the plugins, without the figures that count from the daemon's start.
fn recorded(scenario: &Scenario) -> Result<Value> {
    let mut plugins = scenario.lontra.status()?["plugins"].take();
    if let Some(running) = plugins.pointer_mut("/running/0").and_then(Value::as_object_mut) {
        running.retain(|key, _| !["rows", "cpu_nanoseconds"].contains(&key.as_str()));
    }
    Ok(plugins)
}

/// A daemon that has started with build `a` and label `0`.
struct Rig {
    scenario: Scenario,
    daemon: Daemon,
}

impl Rig {
    fn start(pipeline_keys: &str) -> Result<Self> {
        let mut scenario = Scenario::shared(SCHEMA)?;
        scenario.on_target("ALTER TABLE t ADD stamp VARCHAR(8); ALTER TABLE keyless ADD stamp VARCHAR(8)")?;
        (scenario.config.pipeline_keys, scenario.config.table_keys) = (pipeline_keys.into(), plugins("stamp", "0"));
        scenario.configure(|_| ())?;
        fs::create_dir(scenario.lontra.folder().join("plugins"))?;
        fs::write(scenario.lontra.folder().join(FILE), build('a')?)?;
        Ok(Self { daemon: scenario.follow()?, scenario })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scenario.lontra.folder().join(name)
    }

    fn install(&self, code: &[u8]) -> Result<()> {
        fs::write(self.path("next"), code)?;
        Ok(fs::rename(self.path("next"), self.path(FILE))?)
    }

    fn configure(&self, column: &str, label: &str) -> Result<()> {
        self.scenario.configure(|config| config.table_keys = plugins(column, label))
    }

    /// Makes a change, and waits until the daemon has logged `text` once more.
    fn logs(&self, text: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let seen = self.daemon.log().len();
        change()?;
        let logged = wait_until(&format!("the daemon logs `{text}`"), || Ok(self.daemon.log()[seen..].contains(text)));
        logged.with_context(|| self.daemon.log())
    }

    /// Makes a change that both the log and `status` refuse for `cause`.
    fn refuses(&self, cause: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        self.logs(cause, change)?;
        self.status_when(|plugins| plugins["refused"]["cause"].as_str().is_some_and(|said| said.contains(cause)))
            .map(drop)
    }

    fn status_when(&self, ready: impl Fn(&Value) -> bool) -> Result<Value> {
        let mut plugins = Value::Null;
        let waited = wait_until("the status changes", || {
            plugins = recorded(&self.scenario)?;
            Ok(ready(&plugins))
        });
        waited.with_context(|| format!("{plugins}\n{}", self.daemon.log()))?;
        Ok(plugins)
    }

    fn status_of(&self, letter: char) -> Result<Value> {
        let hash = hex::encode(Sha256::digest(build(letter)?));
        self.status_when(|plugins| plugins["running"][0]["hash"] == hash && plugins["refused"].is_null())
    }

    /// Sends a row through, and gives what the target's `column` got.
    fn next_row(&self, column: &str) -> Result<String> {
        let mut source = self.scenario.source.connect_to(&self.scenario.name)?;
        source.run("INSERT INTO t (email) VALUES ('ana@example.org')")?;
        let id: u32 = source.value("SELECT LAST_INSERT_ID()")?;
        let arrived = wait_until("the row arrives", || Ok(self.scenario.target_ids()?.contains(&id)));
        arrived.with_context(|| self.daemon.log())?;
        Ok(self.scenario.target_column(&format!("SELECT IFNULL({column}, 'NULL') FROM t WHERE id = {id}"))?.concat())
    }

    fn stale_tables(&self, tables: &[&str]) -> Value {
        tables.iter().map(|table| format!("{}.{table}", self.scenario.name)).collect()
    }
}
