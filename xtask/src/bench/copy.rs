//! The initial copy against `mysqldump | mysql`, each into an empty server with stock durability and its binlog on.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use testbed::{Finished, Lontra, Options, Server, tools};

use super::ALL_COLUMNS;
use super::backlog::{self, DATABASE};

/// The second size shows whether memory is flat.
const SIZES: [u32; 2] = [1, 10];

struct Copied {
    time: Duration,
    process: Finished,
}

pub fn run(binary: &Path, scale: u32) -> Result<()> {
    let mut lines = vec![
        "| Rows copied | Lontra rows/s | mysqldump rows/s | Ratio | CPU µs/row | Peak MiB |".to_owned(),
        "| ----------: | ------------: | ---------------: | ----: | ---------: | -------: |".to_owned(),
    ];
    for size in SIZES {
        let source = Server::start(backlog::options(Some(&backlog::base(scale * size)?)))?;
        // This also reads the tables into memory.
        let expected = backlog::checksums(&source, ALL_COLUMNS)?;
        let rows = expected.iter().map(|(rows, _)| *rows as f64).sum::<f64>();
        let peer = into_empty_target(&source, |target| dump(&source, target))?;
        let Copied { time, process } = into_empty_target(&source, |target| copy(&source, target, binary))?;

        let (peer, ratio) = (rows / peer.as_secs_f64(), peer.div_duration_f64(time));
        let (rate, cpu) = (rows / time.as_secs_f64(), process.cpu.as_secs_f64() * 1e6 / rows);
        let memory = process.peak_memory >> 20;
        lines.push(format!("| {rows:>11} | {rate:>13.0} | {peer:>16.0} | {ratio:>4.1}× | {cpu:>10.1} | {memory:>8} |"));
    }
    println!("{}\n\nAll checksums matched.", lines.join("\n"));
    Ok(())
}

/// A result counts only if the target then has the source's rows and indexes.
fn into_empty_target<T>(source: &Server, contestant: impl FnOnce(&Server) -> Result<T>) -> Result<T> {
    let target = Server::start(Options { durable: true, ..backlog::options(None) })?;
    testbed::run(&mut Command::new("sync"))?;
    let result = contestant(&target)?;
    let indexes = format!("SELECT COUNT(*) FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = '{DATABASE}'");
    let state =
        |server: &Server| anyhow::Ok((backlog::checksums(server, ALL_COLUMNS)?, server.value::<u64>(&indexes)?));
    ensure!(state(source)? == state(&target)?, "the target differs from the source");
    Ok(result)
}

fn dump(source: &Server, target: &Server) -> Result<Duration> {
    let as_root = |mut command: Command, server: &Server| {
        command.args(["--no-defaults", "--user=root"]).arg(format!("--socket={}", server.socket().display()));
        command
    };
    let (mut dump, mut load) = (as_root(tools::mysqldump()?, source), as_root(tools::mysql_client()?, target));
    dump.args(["--single-transaction", "--set-gtid-purged=OFF", "--databases", DATABASE]).stdout(Stdio::piped());

    let began = Instant::now();
    let mut dump = dump.spawn()?;
    let loaded = load.stdin(dump.stdout.take().context("mysqldump has no output")?).status()?;
    drop(load);
    ensure!(dump.wait()?.success() && loaded.success(), "mysqldump | mysql failed");
    let time = began.elapsed();
    eprintln!("copy: mysqldump | mysql took {time:.2?}");
    Ok(time)
}

/// The time covers the whole process, with its checks, its tables and their indexes.
fn copy(source: &Server, target: &Server, binary: &Path) -> Result<Copied> {
    let (from, to, tables) = (source.reader(DATABASE)?.url(), target.writer(DATABASE)?.url(), format!("{DATABASE}.*"));
    let args = ["run", "--until-caught-up", "--source", &from, "--target", &to, "--tables", &tables];
    let lontra = Lontra::new(binary)?;

    let began = Instant::now();
    let process = lontra.spawn(&args)?.wait_within(Duration::from_secs(3600))?.success()?;
    let time = began.elapsed();
    eprintln!("copy: Lontra took {time:.2?}");
    Ok(Copied { time, process })
}
