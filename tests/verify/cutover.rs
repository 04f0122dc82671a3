use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{Lontra, Options};

use super::copied;
use crate::harness::{CATCH_UP, Config, Scenario, servers};

const SCHEMA: &str = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY); CREATE TABLE keyless (n INT);";

fn cut_over(scenario: &Scenario) -> Result<Value> {
    Ok(serde_json::from_str(&scenario.command("cutover", &["--json"])?.stdout)?)
}

/// Writes the target, and expects a pipeline from `start` to bring back just that.
fn goes_back(scenario: &Scenario, start: &Value) -> Result<()> {
    scenario.on_target("INSERT INTO t VALUES (); INSERT INTO keyless VALUES (2)")?;
    let (back, db) = (Lontra::new(std::env::var("LONTRA_BIN")?)?, &scenario.name);
    let config = Config {
        sources: vec![scenario.target.reader(db)?.url()],
        target: scenario.source.writer(db)?.url(),
        start: start.as_str().context("no start")?.into(),
        ..scenario.config.clone()
    };
    back.configure(&config.to_toml(&format!("{db}_back")))?;
    back.run(CATCH_UP)?.success()?;
    let keyless = scenario.source.connect_to(db)?.rows::<u32>("SELECT n FROM keyless ORDER BY n")?;
    assert_eq!((keyless, scenario.source.connect_to(db)?.rows::<u32>("SELECT id FROM t")?), (vec![1, 2], vec![1, 8]));
    Ok(())
}

const LAST_WRITES: &str =
    "INSERT INTO keyless VALUES (1); BEGIN; INSERT INTO t VALUES (1), (7); DELETE FROM t WHERE id = 7; COMMIT";

#[test]
fn a_cutover_raises_counters_stays_stopped_and_gives_the_way_back() -> Result<()> {
    let mut scenario = Scenario::with_own_source(servers::source_options(), SCHEMA)?;
    let db = scenario.name.clone();
    scenario.on_source("CREATE VIEW v AS SELECT 1; CREATE TABLE skipped (n INT); CREATE PROCEDURE p() DO 1")?;
    scenario.source.run(&format!("GRANT EXECUTE ON {db}.* TO {db}_reader"))?;
    scenario.config.pipeline_keys = format!("skip = ['{db}.skipped']");
    scenario.configure(|_| ())?;
    let mut daemon = scenario.follow()?;
    scenario.on_source(LAST_WRITES)?;

    let handover = cut_over(&scenario)?;
    assert_eq!(handover["counters"], json!({ format!("{db}.t"): 8 }));
    let object = |kind, name| json!({ "kind": kind, "name": format!("{db}.{name}") });
    assert_eq!(
        handover["not_replicated"],
        json!([object("procedure", "p"), object("table", "skipped"), object("view", "v")])
    );
    assert_eq!([0, 1].map(|nth| &handover["not_visible"][nth]["kind"]), ["triggers", "events"]);
    daemon.wait_for_log("it is cut over")?;
    drop(daemon);
    assert!(scenario.command("cutover", &[])?.stdout.contains(handover["start"].as_str().context("no start")?));

    goes_back(&scenario, &handover["start"])?;
    scenario.fails_to_catch_up(&["it is cut over"])?;
    assert!(scenario.lontra.run(&["verify", "--repair"])?.exit_code(1)?.log.contains("it is cut over"));
    let mut daemon = scenario.lontra.spawn(&["run"])?;
    daemon.wait_for_log("it is cut over")?;
    assert_eq!(scenario.lontra.status()?["state"], "stopped");
    scenario.command("resume", &[])?;
    daemon.wait_for_log("streaming from")
}

#[test]
fn the_way_back_needs_no_gtids_and_no_daemon() -> Result<()> {
    let target = servers::own(Options { gtids: false, ..servers::target_options() })?;
    let scenario = Scenario::between(servers::source(), target, SCHEMA)?;
    scenario.catch_up()?;
    scenario.on_source(LAST_WRITES)?;
    goes_back(&scenario, &cut_over(&scenario)?["start"])
}

#[test]
fn a_cutover_is_refused_while_the_source_is_written_or_files_are_pending() -> Result<()> {
    let scenario = copied("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, path TEXT);", "")?;
    let stop = AtomicBool::new(false);
    let run = thread::scope(|scope| {
        scope.spawn(|| {
            let mut connection = scenario.source.connect_to(&scenario.name)?;
            while !stop.load(Relaxed) {
                connection.run("INSERT INTO t VALUES (); DO SLEEP(0.05)")?;
            }
            anyhow::Ok(())
        });
        let run = scenario.lontra.run(&["cutover", &scenario.name, "--wait", "0"]);
        stop.store(true, Relaxed);
        run
    });
    assert!(run?.exit_code(1)?.log.contains("the source is still being written"));
    scenario.catches_up_exactly()?;

    ["from", "to"].iter().try_for_each(|root| std::fs::create_dir(scenario.lontra.folder().join(root)))?;
    scenario.configure(|config| {
        (config.pipeline_keys, config.table_keys) =
            ("files = { from = 'from', to = 'to' }".into(), "file = '{path}'".into());
    })?;
    scenario.on_source("INSERT INTO t (path) VALUES ('absent')")?;
    assert!(scenario.lontra.run(&["cutover", &scenario.name])?.exit_code(1)?.log.contains("still pending: 1"));
    Ok(())
}
