//! A file in `cases/`. The SQL before `-- @changes` runs on both servers and the rest on the source.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use testbed::{Flavor, Server, repo_root};

use super::{CATCH_UP, Scenario};

pub struct Case {
    pub name: String,
    pub schema: String,
    pub changes: String,
}

pub enum Outcome {
    Exact,
    /// Lontra would not start, for the reason that the case allows with `-- @may-refuse WORD`.
    Refused,
}

impl Case {
    pub fn load(name: &str) -> Result<Self> {
        let text = fs::read_to_string(folder().join(format!("{name}.sql")))?;
        let (schema, changes) = text.split_once("\n-- @changes\n").context("the case has no `-- @changes` line")?;
        Ok(Self { name: name.into(), schema: schema.into(), changes: changes.into() })
    }

    pub fn all() -> Result<Vec<Self>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(folder())? {
            names.extend(entry?.file_name().to_string_lossy().strip_suffix(".sql").map(String::from));
        }
        names.sort();
        names.iter().map(|name| Self::load(name)).collect()
    }

    pub fn is_meant_for(&self, flavor: Flavor) -> bool {
        self.directive("only").is_none_or(|only| flavor.to_string().starts_with(only))
    }

    /// Runs the case from a backlog, as a copy of its result, and then live. The source's refusal of its SQL is a [`testbed::Refused`].
    pub fn run(&self, source: &Arc<Server>, target: &Arc<Server>) -> Result<Outcome> {
        let backlog = Scenario::between(source.clone(), target.clone(), &self.schema)?;
        let first = backlog.lontra.run(CATCH_UP)?;
        let excused = self.directive("may-refuse").is_some_and(|word| first.log.contains(word));
        if excused && first.status.code() == Some(1) {
            return Ok(Outcome::Refused);
        }
        first.success()?;
        backlog.on_source(&self.changes)?;
        let behind = backlog.lontra.run(&["verify"])?;
        ensure!(behind.stdout.contains(" 0 different, "), "a backlog is taken for a difference: lontra {behind}");
        backlog.catches_up_exactly().context("from a backlog")?;
        // A shared table is compared on the host, and not by checksums.
        for table_keys in ["shared = true", ""] {
            backlog.configure(|config| config.table_keys = table_keys.into())?;
            backlog.command("verify", &[])?;
        }
        // MySQL 5.7 does not tell the types inside JSON.
        if source.flavor() != Flavor::MySql57 || !["type-json-scalars", "key-nopk-json"].contains(&&*self.name) {
            backlog.copies_afresh().context("as a copy")?;
        }

        let live = Scenario::between(source.clone(), target.clone(), &self.schema)?;
        let daemon = live.follow()?;
        live.on_source(&self.changes)?;
        live.ends_equal(daemon).context("live")?;
        Ok(Outcome::Exact)
    }

    fn directive(&self, name: &str) -> Option<&str> {
        self.schema.lines().find_map(|line| line.strip_prefix("-- @")?.strip_prefix(name)).map(str::trim)
    }
}

fn folder() -> PathBuf {
    repo_root().join("tests/cases")
}
