//! A guest that misbehaves pauses its own pipeline at the row, and harms nothing else.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::PathBuf;
use std::{fs, iter};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testbed::{Daemon, wait_until};

use crate::harness::{Scenario, TABLES, guest, place_of};
use crate::mask::was_ever_written;

const SECRET: &str = "unmasked@example.org";
const FILE_CONTENT: &str = "not the guest's";

const ROW_CALLS: [&str; 4] = ["filter", "compute", "processor", "file-resolver"];
const PLAN_CALLS: [&str; 6] =
    ["filter.plan", "compute.plan", "processor.plan", "file-resolver.plan", "field-groups.plan", "view.plan"];
const FAULTS: [&str; 9] = ["loop", "flood", "memory", "stack", "file", "forged-file", "socket", "malformed", "huge"];

/// What the message must say of it.
fn cause(call: &str, fault: &str) -> &'static str {
    match (fault, call) {
        ("loop" | "flood", _) => "it ran for more than 5s",
        ("memory", _) => "more than 512 MiB of memory",
        ("stack", _) => "overflowed its stack",
        ("forged-file", _) => "unknown handle",
        ("file", _) if call.ends_with(".plan") => "the file was refused",
        ("socket", _) if call.ends_with(".plan") => "the socket was refused",
        // The guest's own words are hidden once it has seen rows.
        ("file" | "socket", _) => "it returned an error",
        ("huge", _) => "too much data",
        (_, "filter") => "a bitmap of the wrong length",
        (_, "compute") => "fewer values than there are rows",
        (_, "processor") => "an index past the last row",
        (_, "file-resolver") => "fewer paths than owners",
        _ => "past the table's last",
    }
}

/// One daemon with two pipelines, of which `guarded` runs the guest `hostile`.
struct Rig {
    guarded: Scenario,
    other: Scenario,
    listener: TcpListener,
}

impl Rig {
    fn file(&self) -> PathBuf {
        self.guarded.lontra.folder().join("private.txt")
    }

    fn configure(&self, table: &str, call: &str, fault: &str) -> Result<()> {
        let (path, port) = (self.file(), self.listener.local_addr()?.port());
        let mut config = self.guarded.config.clone();
        config.table_keys = format!(
            "plugins = [{{ path = {:?}, config = {{ table = '{table}', call = '{call}', fault = '{fault}', \
             path = {path:?}, port = {port} }} }}]",
            guest("hostile")?
        );
        self.guarded
            .lontra
            .configure(&(config.to_toml(&self.guarded.name) + &self.other.config.to_toml(&self.other.name)))
    }

    fn status(&self) -> Result<Value> {
        let report = self.guarded.lontra.run(&["status", "--json"])?;
        let pipelines: Vec<Value> = serde_json::from_str(&report.stdout).with_context(|| format!("status {report}"))?;
        pipelines.into_iter().find(|status| status["pipeline"] == *self.guarded.name).context("no such pipeline")
    }

    /// Empty until the table exists.
    fn arrived(&self, table: &str) -> Vec<String> {
        self.guarded
            .target_column(&format!("SELECT CONCAT(id, ' ', email) FROM {table} ORDER BY id"))
            .unwrap_or_default()
    }

    /// Arms the guest for a table that does not exist yet. That also ends the last round's pause.
    fn arm(&self, daemon: &Daemon, table: &str, call: &str, fault: &str) -> Result<()> {
        let seen = daemon.log().len();
        self.configure(table, call, fault)?;
        wait_until("the guest is reloaded", || Ok(daemon.log()[seen..].contains(": reloaded ")))
    }

    fn round(&self, daemon: &mut Daemon, round: u32, call: &str, fault: &str) -> Result<()> {
        let table = format!("t{round}");
        let insert = |id| self.guarded.on_source(&format!("INSERT INTO {table} VALUES ({id}, '{SECRET}')"));
        self.arm(daemon, &table, call, fault)?;
        let (seen, mut before) = (daemon.log().len(), self.guarded.source.binlog_end()?);
        self.guarded.on_source(&format!("CREATE TABLE {table} (id INT PRIMARY KEY, email TEXT)"))?;
        let passes: &[&str] = if call.ends_with(".plan") { &[] } else { &["1 masked"] };
        if !passes.is_empty() {
            insert(1)?;
            wait_until("the harmless row arrives", || Ok(self.arrived(&table) == passes))?;
            before = self.guarded.source.binlog_end()?;
        }
        insert(2)?;
        let after = self.guarded.source.binlog_end()?;

        wait_until("the pipeline pauses", || Ok(daemon.log()[seen..].contains("paused at")))?;
        insert(3)?;
        let mut status = Value::Null;
        wait_until("the status shows the pause", || {
            status = self.status()?;
            Ok(status["state"] == "paused")
        })?;
        let position = status["paused_at"].as_str().with_context(|| format!("no position in {status}"))?;
        ensure!((before..=after).contains(&place_of(position)?), "{position} is not the row's");
        let log = daemon.log();
        let message = &log[log.rfind("paused at").context("no pause")?..];
        for part in [position, "hostile.wasm`", &format!("`{}.{table}`", self.guarded.name), cause(call, fault)] {
            ensure!(message.contains(part), "the message lacks {part}");
        }
        ensure!(log.len() - seen < 1 << 20, "the guest flooded the log");

        self.other.insert(round)?;
        wait_until("the other pipeline goes on", || Ok(self.other.target_ids()?.contains(&round)))?;
        ensure!(daemon.is_running()? && self.arrived(&table) == passes, "a row passed the guest that failed");
        Ok(())
    }
}

fn survives<'a>(faults: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
    let (guarded, other) = (Scenario::shared("")?, Scenario::shared(TABLES)?);
    let rig = Rig { guarded, other, listener: TcpListener::bind("127.0.0.1:0")? };
    fs::write(rig.file(), FILE_CONTENT)?;
    rig.configure("", "", "")?;
    let mut daemon = rig.guarded.follow()?;
    wait_until("both pipelines stream", || Ok(daemon.log().matches("streaming from").count() == 2))?;

    let faults: Vec<_> = iter::zip(0.., faults).collect();
    for &(round, (call, fault)) in &faults {
        let seen = daemon.log().len();
        let survived = rig.round(&mut daemon, round, call, fault);
        survived.with_context(|| format!("{fault} in {call}:\n{}", daemon.log()[seen..].replace("flood", "")))?;
    }

    rig.arm(&daemon, "", "", "")?;
    for (round, (call, _)) in faults {
        let rows = &["1 masked", "2 masked", "3 masked"][usize::from(call.ends_with(".plan"))..];
        wait_until("no row was lost", || Ok(rig.arrived(&format!("t{round}")) == rows))?;
    }
    rig.other.same()?;
    assert!(was_ever_written(&rig.guarded.source, SECRET)? && !was_ever_written(&rig.guarded.target, SECRET)?);
    assert!(!daemon.log().contains(SECRET));
    assert_eq!(fs::read_to_string(rig.file())?, FILE_CONTENT);
    rig.listener.set_nonblocking(true)?;
    assert_eq!(rig.listener.accept().err().map(|error| error.kind()), Some(ErrorKind::WouldBlock));
    daemon.terminate()?.success().map(drop)
}

#[test]
fn a_guest_that_floods_the_log_for_ever_or_exhausts_memory_or_stack_is_stopped() -> Result<()> {
    survives([("processor", "flood"), ("compute", "memory"), ("filter", "stack"), ("view.plan", "stack")])
}

#[test]
fn a_guest_reaches_no_file_and_no_socket() -> Result<()> {
    survives([("filter", "file"), ("compute", "forged-file"), ("processor", "socket"), ("view.plan", "socket")])
}

#[test]
fn malformed_or_huge_answers_are_refused_in_each_interface() -> Result<()> {
    let calls = ROW_CALLS.into_iter().chain(["field-groups.plan", "view.plan"]);
    survives(calls.flat_map(|call| [(call, "malformed"), (call, "huge")]))
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn every_fault_in_every_call_is_survived() -> Result<()> {
    survives(ROW_CALLS.into_iter().chain(PLAN_CALLS).flat_map(|call| FAULTS.map(|fault| (call, fault))))
}
