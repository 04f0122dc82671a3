//! One test's pipeline: a database, accounts and a config of its own, usually on servers that all tests share.

mod bank;
mod case;
mod config;
mod example;
pub mod servers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use testbed::{Daemon, Finished, Lontra, Options, Server, compare, wait_until};

pub use bank::Bank;
pub use case::{Case, Outcome};
pub use config::Config;
pub use example::Example;

pub const CATCH_UP: &[&str] = &["run", "--until-caught-up"];

/// The usual table, and a keyless one in which a change applied twice cannot hide.
pub const TABLES: &str = "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(40)); CREATE TABLE keyless (n INT);";

/// A built example of `plugins/test-guests`.
pub fn guest(name: &str) -> Result<PathBuf> {
    let folder =
        std::env::var_os("LONTRA_TEST_GUESTS").context("LONTRA_TEST_GUESTS is not set: use `cargo xtask test`")?;
    Ok(Path::new(&folder).join(format!("{name}.wasm")))
}

/// A position as Lontra prints it, in the form of `Server::binlog_end`.
pub fn place_of(position: &str) -> Result<(String, u64)> {
    let (file, offset) = position.split(' ').next().and_then(|place| place.split_once(':')).context("no place")?;
    Ok((file.to_owned(), offset.parse()?))
}

pub struct Scenario {
    /// The name of the pipeline, and of its database on both servers. `{db}` in SQL stands for it.
    pub name: String,
    pub source: Arc<Server>,
    pub target: Arc<Server>,
    pub lontra: Lontra,
    /// Replicates the whole database from now on.
    pub config: Config,
}

impl Scenario {
    pub fn shared(schema: &str) -> Result<Self> {
        Self::between(servers::source(), servers::target(), schema)
    }

    /// For a test that harms its source, or writes what would disturb the other pipelines reading it.
    pub fn with_own_source(options: Options, schema: &str) -> Result<Self> {
        Self::between(servers::own(options)?, servers::target(), schema)
    }

    /// Runs `schema` on both servers, in a new database.
    pub fn between(source: Arc<Server>, target: Arc<Server>, schema: &str) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("db{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let binary = std::env::var_os("LONTRA_BIN").context("LONTRA_BIN is not set: use `cargo xtask test`")?;
        let config = Config {
            sources: vec![source.reader(&name)?.url()],
            target: target.writer(&name)?.url(),
            start: "'now'".into(),
            from: format!("{name}.*"),
            pipeline_keys: String::new(),
            table_keys: String::new(),
        };
        let scenario = Self { name, source, target, lontra: Lontra::new(binary)?, config };
        for server in [&scenario.source, &scenario.target] {
            server.run(&format!("CREATE DATABASE {}", scenario.name))?;
        }
        scenario.on_source(schema)?;
        // As text, so that nobody takes this for a refusal by the source.
        scenario.on_target(schema).map_err(|error| anyhow::anyhow!("on the target: {error}"))?;
        scenario.configure(|_| ())?;
        Ok(scenario)
    }

    /// Writes the config file, as `change` alters it from the default.
    pub fn configure(&self, change: impl FnOnce(&mut Config)) -> Result<()> {
        let mut config = self.config.clone();
        change(&mut config);
        self.lontra.configure(&config.to_toml(&self.name))
    }

    pub fn on_source(&self, sql: &str) -> Result<()> {
        self.source.script(&self.name, &sql.replace("{db}", &self.name))
    }

    pub fn on_target(&self, sql: &str) -> Result<()> {
        self.target.script(&self.name, &sql.replace("{db}", &self.name))
    }

    /// Adds a row to each of [`TABLES`], in a transaction each.
    pub fn insert(&self, id: u32) -> Result<()> {
        self.on_source(&format!("INSERT INTO t VALUES ({id}, 'row {id}'); INSERT INTO keyless VALUES ({id})"))
    }

    /// A query's one column, on the target.
    pub fn target_column(&self, sql: &str) -> Result<Vec<String>> {
        self.target.connect_to(&self.name)?.rows(&sql.replace("{db}", &self.name))
    }

    pub fn target_ids(&self) -> Result<Vec<u32>> {
        self.target.connect_to(&self.name)?.rows("SELECT id FROM t ORDER BY id")
    }

    /// Applies the backlog. The first call stores the first checkpoint.
    pub fn catch_up(&self) -> Result<Finished> {
        self.lontra.run(CATCH_UP)?.success()
    }

    /// Expects the pipeline to stop or pause, with one of `causes` in its message and the target untouched.
    pub fn fails_to_catch_up(&self, causes: &[&str]) -> Result<Finished> {
        let before = compare::Snapshot::take(&self.target, &self.name)?;
        let run = self.lontra.run(CATCH_UP)?.exit_code(1)?;
        let log = run.log.to_lowercase();
        ensure!(causes.iter().any(|cause| log.contains(cause)), "expected one of {causes:?}, but lontra {run}");
        ensure!(log.contains("help:"), "expected a fix, but lontra {run}");
        ensure!(compare::Snapshot::take(&self.target, &self.name)? == before, "the target changed; lontra {run}");
        Ok(run)
    }

    /// Starts the daemon and waits until it streams.
    pub fn follow(&self) -> Result<Daemon> {
        let mut daemon = self.lontra.spawn(&["run"])?;
        daemon.wait_for_log("streaming from")?;
        Ok(daemon)
    }

    pub fn same(&self) -> Result<()> {
        compare::same(&self.source, &self.name, &self.target, &self.name)
    }

    pub fn catches_up_exactly(&self) -> Result<()> {
        self.catch_up()?;
        self.same()
    }

    /// Drops the target's database, and copies the source's.
    pub fn copies_afresh(&self) -> Result<()> {
        self.target.run(&format!("DROP DATABASE {}", self.name))?;
        self.configure(|config| config.start = "'copy'".into())?;
        self.command("reset", &["--to", "copy"])?;
        self.catches_up_exactly()
    }

    /// Waits until the running daemon has made both sides equal, without pausing or ending on the way.
    pub fn converges(&self, daemon: &mut Daemon) -> Result<()> {
        let mut comparison = Ok(());
        let waited = wait_until("both sides are equal", || {
            comparison = self.same();
            if comparison.is_err() {
                ensure!(daemon.is_running()?, "the daemon ended");
                let log = daemon.log();
                ensure!(log.rfind("paused at") <= log.rfind("streaming from"), "the daemon paused");
            }
            Ok(comparison.is_ok())
        });
        waited.with_context(|| format!("{comparison:?}\nthe daemon's log:\n{}", daemon.log()))
    }

    /// The sides become equal, and are still so when nothing is left to apply.
    pub fn ends_equal(&self, mut daemon: Daemon) -> Result<()> {
        self.converges(&mut daemon)?;
        daemon.terminate()?.success()?;
        self.catches_up_exactly()
    }

    pub fn wait_for_state(&self, state: &str) -> Result<()> {
        wait_until(&format!("the status is {state}"), || Ok(self.lontra.status()?["state"] == state))
    }

    /// Waits for the pause, and returns the position to give `lontra skip`.
    pub fn paused_at(&self, daemon: &mut Daemon) -> Result<String> {
        daemon.wait_for_log("paused at")?;
        self.wait_for_state("paused")?;
        let status = self.lontra.status()?;
        Ok(status["paused_at"].as_str().with_context(|| format!("no position in {status}"))?.into())
    }

    /// Runs `lontra COMMAND PIPELINE ARGS…`, which must succeed.
    pub fn command(&self, command: &str, args: &[&str]) -> Result<Finished> {
        self.lontra.run(&[&[command, &self.name], args].concat())?.success()
    }
}
