//! File sync between two folders, against `cp -r` and `sync`.
//!
//! Lontra's time is that of the whole process: its start and checks, the rows, the files and its exit. The same rows
//! are also loaded without their files, which shows what the files add.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testbed::{Lontra, Options, Server, compare, run};

const FILES: u32 = 10_000;
const FILES_IN_A_FOLDER: u32 = 100;
const FILE_BYTES: usize = 4096;
/// The median counts, so the one round that compiles the plugin does not.
const ROUNDS: usize = 5;
const SCHEMA: &str = "CREATE DATABASE shop; CREATE TABLE shop.product (id INT PRIMARY KEY, image VARCHAR(100))";

struct Race {
    source: Server,
    target: Server,
    lontra: Lontra,
    /// The position before the rows, as TOML.
    start: String,
}

/// `scale` is in percent.
pub fn race(binary: &Path, scale: u32) -> Result<()> {
    let count = FILES * scale / 100;
    let race = Race::prepare(binary, count)?;
    let mut times: [Vec<Duration>; 3] = Default::default();
    for round in 0..ROUNDS {
        times[0].push(race.copy(&format!("cp{round}"))?);
        times[1].push(race.replicate(&format!("files{round}"), true)?);
        times[2].push(race.replicate(&format!("rows{round}"), false)?);
    }
    eprintln!("files: cp, Lontra, and Lontra without files took {times:.2?}");
    let [cp, whole, rows] = times.map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64());
    let line = |name: &str, seconds: f64| format!("| {name:<36} | {seconds:>7.3} | {:>4.2}× |", seconds / cp);
    let lines = [
        format!("| {:<36} | Seconds | Ratio |", format!("{count} files of {FILE_BYTES} bytes")),
        format!("| {:-<36} | ------: | ----: |", ""),
        line("`cp -r` and `sync`", cp),
        line("Lontra: start, rows, files and exit", whole),
        line("Of that, the files", whole - rows),
    ];
    println!("{}\n\nAll files matched.", lines.join("\n"));
    Ok(())
}

/// Nothing is left unwritten for the contestant's sync to pay for.
fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    run(&mut Command::new("sync"))?;
    let began = Instant::now();
    work().map(|()| began.elapsed())
}

impl Race {
    /// Each folder's rows are one transaction.
    fn prepare(binary: &Path, count: u32) -> Result<Self> {
        let (source, target) = Server::start_pair(Options::default(), Options { durable: true, ..Options::default() })?;
        source.run(SCHEMA)?;
        let (file, offset) = source.binlog_end()?;
        let (lontra, mut connection) = (Lontra::new(binary)?, source.connect()?);
        for first in (0..count).step_by(FILES_IN_A_FOLDER as usize) {
            fs::create_dir_all(lontra.folder().join(format!("from/{first}")))?;
            let mut rows = Vec::new();
            for id in first..count.min(first + FILES_IN_A_FOLDER) {
                let path = format!("{first}/{id}.jpg");
                fs::write(lontra.folder().join("from").join(&path), format!("{id:08}").repeat(FILE_BYTES / 8))?;
                rows.push(format!("({id}, '{path}')"));
            }
            connection.run(&format!("INSERT INTO shop.product VALUES {}", rows.join(", ")))?;
        }
        Ok(Self { source, target, lontra, start: format!("{{ file = '{file}', offset = {offset} }}") })
    }

    fn command(&self, program: &str, args: &[&str]) -> Result<()> {
        run(Command::new(program).args(args).current_dir(self.lontra.folder())).map(drop)
    }

    fn copy(&self, folder: &str) -> Result<Duration> {
        timed(|| self.command("cp", &["-r", "from", folder]).and_then(|()| self.command("sync", &[])))
    }

    /// `name` is that of a new pipeline, and of its target root.
    fn replicate(&self, name: &str, with_files: bool) -> Result<Duration> {
        self.target.run(&format!("DROP DATABASE IF EXISTS shop; {SCHEMA}"))?;
        fs::create_dir(self.lontra.folder().join(name))?;
        let roots = format!("files = {{ from = 'from', to = '{name}' }}");
        let (roots, file) = if with_files { (roots.as_str(), "file = '{image}'") } else { ("", "") };
        self.lontra.configure(&format!(
            "[pipelines.{name}]\nsource = '{}'\ntarget = '{}'\nstart = {}\n{roots}\n\
             [[pipelines.{name}.tables]]\nfrom = 'shop.product'\n{file}",
            self.source.reader("shop")?.url(),
            self.target.writer("shop")?.url(),
            self.start,
        ))?;
        let time = timed(|| self.lontra.run(&["run", "--until-caught-up"])?.success().map(drop))?;
        compare::same(&self.source, "shop", &self.target, "shop")?;
        ensure!(self.lontra.status()?["pending_files"]["count"] == 0, "files are pending");
        if with_files {
            self.command("diff", &["-r", "-x", ".lontra", "from", name])?;
        }
        Ok(time)
    }
}
