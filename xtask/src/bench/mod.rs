//! Lontra against MySQL's own replica.
//!
//! Every contestant drains the same backlog from the same source into a fresh copy of the same data, on a target
//! with stock durability and its binlog on. A time counts only if the target's checksums then equal the source's.

mod backlog;
mod copy;
mod files;
mod plugins;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testbed::{Finished, Lontra, Server};

use self::backlog::{Backlog, DATABASE, Workload};
use crate::cargo::Host;

const REPLICA_WORKERS: [u32; 3] = [4, 16, 64];
const MASK: &str = r#"plugins = [{ use = "mask", config = { key = "bench", columns = { c = "hash" } } }]"#;
const ALL_COLUMNS: &str = "id, k, c, pad";
const UNMASKED_COLUMNS: &str = "id, k, pad";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    other: Option<Other>,
    /// The workloads to run [default: all]
    workloads: Vec<Workload>,
    /// Time Lontra alone
    #[arg(long)]
    no_replica: bool,
    /// Table and backlog sizes, in percent of the standard ones
    #[arg(long, global = true, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    scale: u32,
    /// Measure this `lontra` [default: a release build of the working tree]
    #[arg(long, global = true)]
    binary: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Other {
    /// What a filter, a mask and a reload cost in each language
    Plugins(plugins::Args),
    /// Copying 10,000 small files with their rows, against `cp -r` and `sync`
    Files,
    /// The initial copy against `mysqldump | mysql`, at the standard size and at ten times that
    Copy,
}

/// What the rows of a drain pass through.
struct Plugins {
    name: String,
    /// The entry's keys, as TOML.
    keys: String,
    /// A pattern for what they make of the column `c`, if they change it.
    masked_as: Option<&'static str>,
}

impl Plugins {
    fn none() -> Self {
        Self { name: "no plugin".into(), keys: String::new(), masked_as: None }
    }
}

struct ReplicaRun {
    time: Duration,
    workers: u32,
}

struct LontraRun {
    time: Duration,
    process: Finished,
    status: serde_json::Value,
}

pub fn run(args: &Args) -> Result<()> {
    let host = args.binary.as_deref().map_or_else(Host::release, Host::copy_of)?;
    match &args.other {
        Some(Other::Plugins(plugins)) => return plugins::run(plugins, &host.binary(), args.scale),
        Some(Other::Files) => return files::race(&host.binary(), args.scale),
        Some(Other::Copy) => return copy::run(&host.binary(), args.scale),
        None => {}
    }
    let all = <Workload as clap::ValueEnum>::value_variants();
    let mut lines = Vec::new();
    for &workload in if args.workloads.is_empty() { all } else { &args.workloads } {
        let backlog = Backlog::open(workload, args.scale)?;
        let replica = if args.no_replica { None } else { best_replica(&backlog)? };
        let plain = drain_with_lontra(&backlog, &host.binary(), &Plugins::none())?;
        lines.push(line(workload.name(), &backlog, &plain, replica.as_ref()));
        if workload == Workload::Oltp {
            let mask = Plugins { name: "`mask`".into(), keys: MASK.into(), masked_as: Some("^[0-9a-f]{64}$") };
            let masked = drain_with_lontra(&backlog, &host.binary(), &mask)?;
            lines.push(line("oltp, masked", &backlog, &masked, replica.as_ref()));
        }
    }
    println!(
        "| Workload     | Changes | Lontra rows/s | Replica rows/s (workers) | Ratio | CPU µs/change | Peak MiB |"
    );
    println!(
        "| ------------ | ------: | ------------: | -----------------------: | ----: | ------------: | -------: |"
    );
    println!("{}\n\nAll checksums matched.", lines.join("\n"));
    Ok(())
}

fn line(name: &str, backlog: &Backlog, lontra: &LontraRun, replica: Option<&ReplicaRun>) -> String {
    let changes = backlog.changes as f64;
    let rate = changes / lontra.time.as_secs_f64();
    let (peer, ratio) = replica.map_or_else(Default::default, |replica| {
        let peer_rate = changes / replica.time.as_secs_f64();
        (format!("{peer_rate:.0} ({})", replica.workers), format!("{:.1}×", rate / peer_rate))
    });
    let cpu = lontra.process.cpu.as_secs_f64() * 1e6 / changes;
    let memory = lontra.process.peak_memory >> 20;
    format!("| {name:<12} | {changes:>7} | {rate:>13.0} | {peer:>24} | {ratio:>5} | {cpu:>13.1} | {memory:>8} |")
}

fn best_replica(backlog: &Backlog) -> Result<Option<ReplicaRun>> {
    let runs: Result<Vec<_>> = REPLICA_WORKERS.iter().map(|&workers| drain_with_replica(backlog, workers)).collect();
    Ok(runs?.into_iter().min_by_key(|run| run.time))
}

fn drain_with_replica(backlog: &Backlog, workers: u32) -> Result<ReplicaRun> {
    let target = backlog.fresh_target()?;
    target.run(&format!("SET GLOBAL replica_parallel_workers = {workers}"))?;
    target.become_replica_of(&backlog.source)?;

    let began = Instant::now();
    target.run("START REPLICA")?;
    target.catch_up_with(&backlog.source)?;
    let time = began.elapsed();

    verify(backlog, &target, ALL_COLUMNS)?;
    eprintln!("{}: the replica with {workers} workers took {time:.2?}", backlog.workload.name());
    Ok(ReplicaRun { time, workers })
}

fn configured(backlog: &Backlog, target: &Server, binary: &Path, plugins: &Plugins) -> Result<Lontra> {
    let lontra = Lontra::new(binary)?;
    lontra.configure(&format!(
        "[pipelines.bench]\nsource = '{}'\ntarget = '{}'\nstart = 'earliest'\n\
         [[pipelines.bench.tables]]\nfrom = '{DATABASE}.*'\n{}",
        backlog.source.reader(DATABASE)?.url(),
        target.writer(DATABASE)?.url(),
        plugins.keys,
    ))?;
    Ok(lontra)
}

/// The time covers the whole process, from its start and its checks to its exit.
fn drain_with_lontra(backlog: &Backlog, binary: &Path, plugins: &Plugins) -> Result<LontraRun> {
    let target = backlog.fresh_target()?;
    let lontra = configured(backlog, &target, binary, plugins)?;

    let began = Instant::now();
    let process = lontra.spawn(&["run", "--until-caught-up"])?.wait_within(Duration::from_secs(3600))?.success()?;
    let time = began.elapsed();

    verify(backlog, &target, if plugins.masked_as.is_some() { UNMASKED_COLUMNS } else { ALL_COLUMNS })?;
    if let Some(pattern) = plugins.masked_as {
        let masked = format!("SELECT COUNT(*) FROM {DATABASE}.sbtest1 WHERE c REGEXP '{pattern}'");
        ensure!(target.value::<u64>(&masked)? > 0, "the plugin masked nothing");
    }
    eprintln!("{}: Lontra with {} took {time:.2?}", backlog.workload.name(), plugins.name);
    Ok(LontraRun { time, process, status: lontra.status()? })
}

fn verify(backlog: &Backlog, target: &Server, columns: &str) -> Result<()> {
    let (expected, actual) = (backlog::checksums(&backlog.source, columns)?, backlog::checksums(target, columns)?);
    ensure!(expected == actual, "the checksums differ: {expected:?} on the source, {actual:?} on the target");
    Ok(())
}
