//! The initial copy against `mysqldump | mysql`, each into an empty server with stock durability and its binlog on.
//! Then `verify` against `CHECKSUM TABLE`, on the pair that the copy leaves.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use testbed::{Finished, Lontra, Options, Server, tools};

use super::ALL_COLUMNS;
use super::backlog::{self, DATABASE};

/// Each with its rounds, of which the median counts. The second size shows whether memory is flat.
const SIZES: [(u32, usize); 2] = [(1, 3), (10, 1)];

struct Timed {
    time: Duration,
    process: Finished,
}

pub fn run(binary: &Path, scale: u32) -> Result<()> {
    let mut lines = vec![
        "| Rows copied | Lontra rows/s | mysqldump rows/s | Ratio | CPU µs/row | Peak MiB |".to_owned(),
        "| ----------: | ------------: | ---------------: | ----: | ---------: | -------: |".to_owned(),
    ];
    let mut verify_lines = vec![
        "| Rows verified | Lontra s | CHECKSUM TABLE s, one side after the other | Ratio | Side by side s | Peak MiB |"
            .to_owned(),
        "| ------------: | -------: | -----------------------------------------: | ----: | -------------: | -------: |"
            .to_owned(),
    ];
    for (size, rounds) in SIZES {
        let source = Server::start(backlog::options(Some(&backlog::base(scale * size)?)))?;
        // This also reads the tables into memory.
        let expected = backlog::checksums(&source, ALL_COLUMNS)?;
        let rows = expected.iter().map(|(rows, _)| *rows as f64).sum::<f64>();
        let (mut dumps, mut copies) = (Vec::new(), Vec::new());
        for round in 0..rounds {
            dumps.push(into_empty_target(&source, |target| dump(&source, target))?);
            copies.push(into_empty_target(&source, |target| {
                let copied = lontra(&["run", "--until-caught-up"], &source, target, binary)?;
                if round == 0 {
                    verify_lines.push(verify(&source, target, binary, rows)?);
                }
                Ok(copied)
            })?);
        }
        let peer = *dumps.select_nth_unstable(rounds / 2).1;
        let Timed { time, process } = copies.select_nth_unstable_by_key(rounds / 2, |copy| copy.time).1;

        let (peer, ratio) = (rows / peer.as_secs_f64(), peer.div_duration_f64(*time));
        let (rate, cpu) = (rows / time.as_secs_f64(), process.cpu.as_secs_f64() * 1e6 / rows);
        let memory = process.peak_memory >> 20;
        lines.push(format!("| {rows:>11} | {rate:>13.0} | {peer:>16.0} | {ratio:>4.1}× | {cpu:>10.1} | {memory:>8} |"));
    }
    println!("{}\n\n{}\n\nAll checksums matched.", lines.join("\n"), verify_lines.join("\n"));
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

/// A line of the second table.
fn verify(source: &Server, target: &Server, binary: &Path, rows: f64) -> Result<String> {
    let names =
        format!("SELECT GROUP_CONCAT(TABLE_NAME) FROM information_schema.TABLES WHERE TABLE_SCHEMA = '{DATABASE}'");
    let sql = format!("CHECKSUM TABLE {}", source.value::<String>(&names)?);
    let checksum = |server: &Server| {
        let (mut connection, began) = (server.connect_to(DATABASE)?, Instant::now());
        connection.run(&sql).map(|()| began.elapsed().as_secs_f64())
    };
    // The first pass leaves both servers as warm for the one contestant as for the other.
    checksum(source).and(checksum(target))?;
    let in_turn = checksum(source)? + checksum(target)?;
    let at_once = std::thread::scope(|scope| {
        let (theirs, ours) = (scope.spawn(|| checksum(target)), checksum(source)?);
        anyhow::Ok(ours.max(theirs.join().expect("a checksum does not panic")?))
    })?;

    let Timed { time, process } = lontra(&["verify", "--json"], source, target, binary)?;
    let report: serde_json::Value = serde_json::from_str(&process.stdout)?;
    let compared: f64 = report[0]["tables"].as_array().into_iter().flatten().filter_map(|it| it["rows"].as_f64()).sum();
    ensure!(compared == rows, "verify compared {compared} of {rows} rows");
    let (time, memory) = (time.as_secs_f64(), process.peak_memory >> 20);
    let ratio = time / in_turn;
    Ok(format!("| {rows:>13} | {time:>8.2} | {in_turn:>42.2} | {ratio:>4.1}× | {at_once:>14.2} | {memory:>8} |"))
}

/// The time covers the whole process: for a copy its checks, its tables and their indexes.
fn lontra(command: &[&str], source: &Server, target: &Server, binary: &Path) -> Result<Timed> {
    let (from, to, tables) = (source.reader(DATABASE)?.url(), target.writer(DATABASE)?.url(), format!("{DATABASE}.*"));
    let args = [command, &["--source", &from, "--target", &to, "--tables", &tables]].concat();
    let lontra = Lontra::new(binary)?;

    let began = Instant::now();
    let process = lontra.spawn(&args)?.wait_within(Duration::from_secs(3600))?.success()?;
    let time = began.elapsed();
    eprintln!("copy: lontra {} took {time:.2?}", command[0]);
    Ok(Timed { time, process })
}
