//! File sync. Each test has a source root `from` and a target root `to` beside its config.

mod bucket;
mod deletion;
mod example;
mod pending;
mod safety;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;
use testbed::wait_until;

use crate::harness::{CATCH_UP, Scenario};

const SCHEMA: &str = "CREATE TABLE t (id INT PRIMARY KEY, path VARCHAR(200), pad TEXT)";
const FOLDERS: &str = "files = { from = 'from', to = 'to' }";
const DELETING: &str = "files = { from = 'from', to = 'to', delete = true }";

struct Site(Scenario);

impl Deref for Site {
    type Target = Scenario;

    fn deref(&self) -> &Scenario {
        &self.0
    }
}

impl Site {
    /// Has not run yet.
    fn new(pipeline_keys: &str) -> Result<Self> {
        let mut scenario = Scenario::shared(SCHEMA)?;
        (scenario.config.pipeline_keys, scenario.config.table_keys) = (pipeline_keys.into(), "file = '{path}'".into());
        scenario.configure(|_| ())?;
        let site = Self(scenario);
        ["from", "to"].iter().try_for_each(|root| fs::create_dir(site.path(root)))?;
        Ok(site)
    }

    fn started(pipeline_keys: &str) -> Result<Self> {
        let site = Self::new(pipeline_keys)?;
        site.catch_up().map(|_| site)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.lontra.folder().join(name)
    }

    /// The file appears whole.
    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::create_dir_all(self.path(name).with_file_name(""))?;
        fs::write(self.path("next"), content)?;
        Ok(fs::rename(self.path("next"), self.path(name))?)
    }

    fn get(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    /// A row that names `path`, in a transaction of its own.
    fn name(&self, id: u32, path: &str) -> Result<()> {
        self.on_source(&format!("INSERT INTO t (id, path) VALUES ({id}, '{path}')"))
    }

    fn pending(&self) -> Result<Vec<String>> {
        let listed = self.lontra.status()?["pending_files"]["oldest"].take();
        let path = |file: &Value| file["path"].as_str().map(str::to_owned);
        let mut paths: Vec<_> = listed.as_array().into_iter().flatten().filter_map(path).collect();
        paths.sort();
        Ok(paths)
    }

    fn wait_for_rows(&self, ids: &[u32]) -> Result<()> {
        wait_until("the rows arrive", || Ok(self.target_ids()? == ids))
    }

    fn crashes_at(&self, failpoint: &str) -> Result<()> {
        let run = self.lontra.spawn_with(CATCH_UP, &[("FAILPOINTS", &format!("{failpoint}=return"))])?.wait()?;
        ensure!(run.status.code().is_none(), "it did not crash at {failpoint}: lontra {run}");
        Ok(())
    }

    fn staging_folders(&self) -> Result<usize> {
        Ok(fs::read_dir(self.path("to/.lontra"))?.count())
    }
}
