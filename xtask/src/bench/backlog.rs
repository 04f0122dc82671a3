//! The benchmark's data. It is made once, by sysbench with a fixed seed, and kept in the cache.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use testbed::{Options, Server, cached, run, tools};

pub const DATABASE: &str = "sbtest";
const TABLES: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Workload {
    /// 40,000 `oltp_write_only` transactions on uniform keys
    Oltp,
    /// The same on pareto keys
    Hot,
    /// 100,000 `oltp_insert` transactions
    Insert,
    /// One UPDATE of every row, on each table
    Bulk,
}

impl Workload {
    pub fn name(self) -> &'static str {
        match self {
            Self::Oltp => "oltp",
            Self::Hot => "hot",
            Self::Insert => "insert",
            Self::Bulk => "bulk",
        }
    }

    fn write(self, server: &Server, scale: u32) -> Result<()> {
        let transactions = |script, keys, count: u32| {
            let (keys, count) = (format!("--rand-type={keys}"), format!("--events={}", count / 100 * scale));
            // Another seed than the tables had, or it would write the values that they hold already.
            sysbench(server, scale, &[script, &keys, &count, "--time=0", "--rand-seed=2", "run"])
        };
        match self {
            Self::Oltp => transactions("oltp_write_only", "uniform", 40_000),
            Self::Hot => transactions("oltp_write_only", "pareto", 40_000),
            Self::Insert => transactions("oltp_insert", "uniform", 100_000),
            Self::Bulk => tables().try_for_each(|table| server.run(&format!("UPDATE {table} SET k = k + 1"))),
        }
    }
}

/// A source whose binlog holds one workload and nothing else.
pub struct Backlog {
    pub workload: Workload,
    pub source: Server,
    /// Rows inserted, updated or deleted.
    pub changes: u64,
    /// The data as it was before the workload.
    base: PathBuf,
}

impl Backlog {
    pub fn open(workload: Workload, scale: u32) -> Result<Self> {
        let base = base(scale)?;
        let prepared = cached(&format!("bench/{scale}/{}", workload.name()), |folder| {
            let server = Server::start(options(Some(&base)))?;
            let before = rows_changed(&server)?;
            workload.write(&server, scale)?;
            fs::create_dir(folder)?;
            fs::write(folder.join("changes"), (rows_changed(&server)? - before).to_string())?;
            server.stop_and_back_up(&folder.join("data"))
        })?;
        let source = Server::start(options(Some(&prepared.join("data"))))?;
        Ok(Self { workload, source, changes: fs::read_to_string(prepared.join("changes"))?.parse()?, base })
    }

    /// A durable server with the data from before the workload, all of it in memory.
    pub fn fresh_target(&self) -> Result<Server> {
        let target = Server::start(Options { durable: true, ..options(Some(&self.base)) })?;
        checksums(&target, "pad")?;
        for table in tables() {
            target.run(&format!("SELECT SUM(k) FROM {table}"))?;
        }
        // Or the first commits would wait for the copied folder to reach the disk.
        run(&mut std::process::Command::new("sync"))?;
        Ok(target)
    }
}

/// A data folder with the tables, before any workload.
pub fn base(scale: u32) -> Result<PathBuf> {
    cached(&format!("bench/{scale}/base"), |folder| {
        let server = Server::start(options(None).arg("--skip-log-bin"))?;
        server.run(&format!("CREATE DATABASE {DATABASE}"))?;
        sysbench(&server, scale, &["oltp_write_only", "--rand-seed=1", "prepare"])?;
        server.stop_and_back_up(folder)
    })
}

/// Each table's row count and checksum.
pub fn checksums(server: &Server, columns: &str) -> Result<Vec<(u64, u64)>> {
    let checksum = |table| format!("SELECT COUNT(*), SUM(CRC32(CONCAT_WS('|', {columns}))) FROM {table}");
    tables().map(|table| server.value(&checksum(table))).collect()
}

fn tables() -> impl Iterator<Item = String> {
    (1..=TABLES).map(|n| format!("{DATABASE}.sbtest{n}"))
}

pub fn options(data: Option<&Path>) -> Options {
    let options = Options { data: data.map(Path::to_owned), ..Options::default() };
    // The cached binlogs must not age out.
    options.arg("--innodb-buffer-pool-size=1G").arg("--binlog-expire-logs-seconds=0")
}

/// Runs on one thread: a transaction rolled back by a deadlock would count as changes that the binlog lacks.
fn sysbench(server: &Server, scale: u32, args: &[&str]) -> Result<()> {
    let mut sysbench = tools::sysbench()?;
    sysbench.args(["--db-driver=mysql", "--mysql-user=root", "--threads=1"]);
    sysbench.args([format!("--mysql-socket={}", server.socket().display()), format!("--mysql-db={DATABASE}")]);
    run(sysbench.args([format!("--tables={TABLES}"), format!("--table-size={}", 1000 * scale)]).args(args))?;
    Ok(())
}

fn rows_changed(server: &Server) -> Result<u64> {
    server.value(
        "SELECT CAST(SUM(variable_value) AS UNSIGNED) FROM performance_schema.global_status \
         WHERE variable_name IN ('Innodb_rows_inserted', 'Innodb_rows_updated', 'Innodb_rows_deleted')",
    )
}
