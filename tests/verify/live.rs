//! Lag is never taken for a difference, and never hides one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::Result;
use testbed::Options;

use super::{MASK, copied, fill, verify};
use crate::copy::between;
use crate::harness::{Scenario, TABLES, servers};

/// Row 1 changes in every transaction, and the rows above 1000 change their keys.
fn write(scenario: &Scenario, setup: &str, stop: &AtomicBool) -> Result<()> {
    let (mut connection, mut random) = (scenario.source.connect_to(&scenario.name)?, fastrand::Rng::with_seed(1));
    connection.run(setup)?;
    for turn in (10_000..).take_while(|_| !stop.load(Relaxed)) {
        let id = random.u32(1000..2000);
        connection.run(&format!(
            "BEGIN; UPDATE t SET n = {turn} % 3 WHERE id = 1; UPDATE t SET id = -id WHERE id IN ({id}, -{id});
             DELETE FROM t WHERE id = {turn} - 9; INSERT INTO t VALUES ({turn}, 'new', 0, 0);
             UPDATE keyless SET n = n + 1 LIMIT 1; COMMIT; DO SLEEP(0.005)"
        ))?;
    }
    Ok(())
}

fn under_load(scenario: &Scenario, setup: &str) -> Result<()> {
    let (daemon, stop) = (scenario.follow()?, &AtomicBool::new(false));
    thread::scope(|scope| {
        let writer = scope.spawn(|| write(scenario, setup, stop));
        let checked = scope.spawn(|| {
            for _ in 0..3 {
                verify(scenario, &[], 0)?;
            }
            scenario.on_target(
                "UPDATE t SET still = 9 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (0, '', 0, 0)",
            )?;
            let found = verify(scenario, &[], 1)?;
            assert_eq!(found.examples("t"), ["different {id:1} [still]", "extra {id:0} []", "missing {id:2} []"]);
            verify(scenario, &["--repair"], 0).map(drop)
        });
        let checked = checked.join();
        stop.store(true, Relaxed);
        writer.join().expect("the writer does not panic").and(checked.expect("the report is as expected"))
    })?;
    daemon.terminate()?.success()?;
    scenario.catch_up()?;
    let settled = verify(scenario, &[], 0)?;
    assert!(settled.tables.iter().all(|table| table["behind"] == 0), "{}", settled.output);
    Ok(())
}

fn schema() -> String {
    let tables = "CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(64), n INT, still INT);
                  CREATE TABLE keyless (email VARCHAR(64), n INT);";
    [tables, &fill("t", 2000, "i, CONCAT('user', i), 0, 0"), &fill("keyless", 20, "'same', 0")].concat()
}

#[test]
fn under_load_only_real_damage_is_found() -> Result<()> {
    let scenario = copied(&schema(), MASK)?;
    under_load(&scenario, "DO 0")
}

#[test]
fn under_minimal_images_and_slow_commits_without_gtids_only_real_damage_is_found() -> Result<()> {
    let options = Options { gtids: false, ..servers::source_options() }.arg("--binlog-group-commit-sync-delay=5000");
    let scenario = between(servers::own(options)?, servers::target(), &schema(), "")?;
    scenario.catch_up()?;
    under_load(&scenario, "SET binlog_row_image = MINIMAL")?;
    scenario.same()
}

#[test]
fn a_backlog_is_no_difference_with_no_daemon_or_a_paused_one() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.catch_up()?;
    (1..=4).try_for_each(|id| scenario.insert(id))?;
    scenario.catch_up()?;
    scenario.on_target("ALTER TABLE t ADD CHECK (v <> 'refused')")?;
    scenario.on_source(
        "UPDATE t SET v = 'refused' WHERE id = 1; UPDATE t SET v = 'later' WHERE id <= 2; DELETE FROM t WHERE id = 3",
    )?;
    scenario.insert(5)?;
    let waiting = verify(&scenario, &[], 0)?;
    assert_eq!([&waiting.of("t")["behind"], &waiting.of("keyless")["behind"]], [4, 1]);

    scenario.on_source("UPDATE t SET v = 'refused' WHERE id = 5")?;
    let mut daemon = scenario.follow()?;
    scenario.paused_at(&mut daemon)?;
    verify(&scenario, &[], 0)?;
    scenario.on_target("UPDATE t SET v = 'never' WHERE id IN (2, 4)")?;
    assert_eq!(verify(&scenario, &[], 1)?.examples("t"), ["different {id:2} [v]", "different {id:4} [v]"]);

    let run = scenario.lontra.run(&["verify", "--repair"])?.exit_code(1)?;
    assert!(run.log.contains("not all sent again") && run.log.contains("paused"), "lontra {run}");
    assert!(scenario.lontra.status()?["copy"].is_null());
    Ok(())
}

#[test]
fn cascades_and_ddl_that_are_not_applied_yet_leave_a_table_unjudged() -> Result<()> {
    let scenario = copied(
        "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
         CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE);
         CREATE TABLE emptied (id INT PRIMARY KEY); INSERT INTO emptied VALUES (1); INSERT INTO child VALUES (1), (2);",
        "",
    )?;
    scenario.on_source("DELETE FROM parent WHERE id = 1; TRUNCATE emptied; CREATE TABLE new (id INT)")?;
    let report = verify(&scenario, &[], 1)?;
    for (table, cause) in [("child", "cascading"), ("emptied", "DDL"), ("new", "not joined")] {
        assert_eq!((&report.of(table)["verdict"], report.counts(table)), (&"unjudged".into(), [0; 3]));
        assert!(report.of(table)["reason"]["cause"].to_string().contains(cause), "{}", report.output);
    }
    let _daemon = scenario.follow()?;
    assert_eq!(verify(&scenario, &[], 0)?.tables.len(), 4);
    Ok(())
}
