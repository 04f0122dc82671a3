//! A copy under sysbench and key-moving updates, killed again and again.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, ensure};
use testbed::{Flavor, Options, tools, wait_until};

use super::{AUDIT_COLUMNS, between, churn, is_copying, wait_until_copied};
use crate::harness::{Scenario, servers};

const KILLS: usize = 4;
/// Each commit then lies in the binlog for 20 ms before anybody can read its rows.
const GROUP_COMMIT_DELAY: &str = "--binlog-group-commit-sync-delay=20000";

fn sysbench(scenario: &Scenario) -> Result<Command> {
    let mut sysbench = tools::sysbench()?;
    sysbench.args(["oltp_write_only", "--db-driver=mysql", "--mysql-user=root", "--table-size=4000"]);
    sysbench.args([
        format!("--mysql-socket={}", scenario.source.socket().display()),
        format!("--mysql-db={}", scenario.name),
    ]);
    Ok(sysbench)
}

/// Lets each daemon commit some chunks, and checks after each kill that the copy was not over.
fn copy_with_kills(scenario: &Scenario) -> Result<()> {
    let jobs = format!("SELECT SUM(CRC32(job)) FROM lontra.jobs WHERE pipeline = '{}'", scenario.name);
    for _ in 0..KILLS {
        let (mut daemon, mut states) = (scenario.follow()?, Vec::new());
        wait_until("the copy advances", || {
            states.push(scenario.target.value::<Option<String>>(&jobs)?);
            states.dedup();
            Ok(states.len() > 4 || !daemon.is_running()? || daemon.log().contains("paused"))
        })?;
        let log = daemon.log();
        drop(daemon);
        ensure!(is_copying(scenario)?, "the kill came after the copy\n{log}");
        ensure!(!["healed", "paused", "starts again"].iter().any(|word| log.contains(word)), "{log}");
    }
    let mut daemon = scenario.follow()?;
    wait_until_copied(&mut daemon)?;
    ensure!(!daemon.log().contains("healed"), "{}", daemon.log());
    Ok(())
}

fn ends_exact(options: Options, with_plugins: bool) -> Result<()> {
    let target = match options.flavor {
        flavor @ Flavor::MariaDb => servers::own(Options { flavor, ..servers::target_options() })?,
        _ => servers::target(),
    };
    let mut scenario = between(servers::own(options)?, target, &churn::schema(), "read_rate = 4000")?;
    testbed::run(sysbench(&scenario)?.arg("prepare"))?;
    let log = format!("{}_log", scenario.name);
    if with_plugins {
        scenario.target.run(&format!("GRANT ALL ON {log}.* TO {}_writer", scenario.name))?;
        scenario.target.run(&format!("CREATE DATABASE {log}; CREATE TABLE {log}.audit ({AUDIT_COLUMNS})"))?;
        let name = &scenario.name;
        let plugin = format!("plugins = [{{ use = 'audit-log', config = {{ table = '{log}.audit' }} }}]");
        let entry = |table| format!("[[pipelines.{name}.tables]]\nfrom = '{name}.{table}'\n{plugin}\n");
        scenario.config.table_keys = ["tally", "moving", "ledger"].map(entry).concat();
        scenario.configure(|_| ())?;
    }
    // Every change of the load comes after the start.
    drop(scenario.follow()?);

    let mut oltp = sysbench(&scenario)?.args(["--rate=40", "--time=300", "run"]).stdout(Stdio::null()).spawn()?;
    let (scenario, stop) = (&scenario, &AtomicBool::new(false));
    let copied = thread::scope(|scope| {
        let writers =
            [0, 1, 2].map(|seed| scope.spawn(move || churn::run(scenario, seed, !with_plugins && seed > 0, stop)));
        let copied = copy_with_kills(scenario);
        stop.store(true, Relaxed);
        writers.into_iter().try_for_each(|writer| writer.join().expect("a writer does not panic")).and(copied)
    });
    let ran_throughout = oltp.try_wait()?.is_none();
    oltp.kill().and_then(|()| oltp.wait())?;
    copied?;
    ensure!(ran_throughout, "sysbench ended early");
    let sessions = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB IS NOT NULL";
    wait_until("the last commit is over", || Ok(scenario.source.value::<u64>(sessions)? == 0))?;
    ensure!(!scenario.catch_up()?.log.contains("healed"));
    scenario.same()?;

    if with_plugins {
        let logged = |table: &str, origin: &str| -> Result<u64> {
            let rows =
                format!("SELECT COUNT(*) FROM {log}.audit WHERE source_table = '{table}' AND origin = '{origin}'");
            scenario.target.value(&rows)
        };
        let changes: u64 =
            scenario.source.value(&format!("SELECT CAST(SUM(n) AS UNSIGNED) FROM {}.tally", scenario.name))?;
        assert_eq!((logged("tally", "copy")?, logged("tally", "stream")?), (4000, changes));
    }
    Ok(())
}

fn source(gtids: bool) -> Options {
    Options { gtids, ..servers::source_options() }
}

#[test]
fn with_gtids_and_a_group_commit_delay() -> Result<()> {
    ends_exact(source(true).arg(GROUP_COMMIT_DELAY), false)
}

#[test]
fn without_gtids_through_a_plugin_and_with_a_group_commit_delay() -> Result<()> {
    ends_exact(source(false).arg(GROUP_COMMIT_DELAY), true)
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn in_the_other_combinations() -> Result<()> {
    ends_exact(source(true).arg(GROUP_COMMIT_DELAY), true)?;
    ends_exact(source(false).arg(GROUP_COMMIT_DELAY), false)?;
    for (gtids, with_plugins) in [(true, true), (true, false), (false, true), (false, false)] {
        ends_exact(source(gtids), with_plugins)?;
    }
    Ok(())
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn from_mysql_5_7_and_mariadb() -> Result<()> {
    ends_exact(Options { flavor: Flavor::MySql57, ..source(false) }.arg(GROUP_COMMIT_DELAY), false)?;
    ends_exact(Options { flavor: Flavor::MariaDb, ..source(true) }, false)
}
