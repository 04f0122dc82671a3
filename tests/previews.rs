//! `lontra tail` and `lontra run --dry-run`.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::compare::Snapshot;

use crate::harness::{Case, Scenario};

const SCHEMA: &str = "CREATE TABLE t (id INT PRIMARY KEY, phone VARCHAR(20), age INT)";
const DRY: &[&str] = &["run", "--dry-run", "--until-caught-up"];

fn withholding() -> Result<Scenario> {
    let mut it = Scenario::shared(SCHEMA)?;
    it.on_target("ALTER TABLE t DROP phone")?;
    it.config.table_keys = "exclude = ['phone']".into();
    it.configure(|_| ()).map(|()| it)
}

fn parsed(text: &str) -> Result<Vec<Value>> {
    Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

fn here(it: &Scenario) -> Result<String> {
    it.source.binlog_end().map(|(file, offset)| format!("file:{file}:{offset}"))
}

#[test]
fn tail_follows_the_source_and_withholds_unless_asked() -> Result<()> {
    let it = withholding()?;
    it.configure(|config| config.target = "mysql://nobody@127.0.0.1:1".into())?;
    let mut tails =
        [it.lontra.spawn(&["tail", "--limit", "2"])?, it.lontra.spawn(&["tail", "--limit", "2", "--before"])?];
    tails.iter_mut().try_for_each(|tail| tail.wait_for_log("reading"))?;
    it.on_source(
        "INSERT INTO t VALUES (1, 'hunter2', 17); ALTER TABLE t ADD n INT; UPDATE t SET age = 18; DELETE FROM t",
    )?;
    let [after, before] = tails.map(|tail| parsed(&tail.wait()?.success()?.stdout));
    let (after, before) = (after?, before?);
    assert_eq!(
        after[0],
        json!({ "table": format!("{}.t", it.name), "columns": { "id": "int", "age": "int" }, "key": ["id"] })
    );
    assert_eq!((&after[1]["kind"], &after[1]["after"]), (&json!("insert"), &json!({ "id": 1, "age": 17 })));
    assert_eq!((after.len(), &after[3]["after"]), (4, &json!({ "id": 1, "age": 18, "n": null })));
    assert!(["position", "time"].iter().all(|key| after[3][key].is_string()), "{}", after[3]);
    assert_eq!(
        (&before[1]["after"]["phone"], &before[2]["ddl"]),
        (&json!("hunter2"), &json!("ALTER TABLE t ADD n INT"))
    );
    Ok(())
}

#[test]
fn a_recording_of_every_type_comes_back_from_plugin_test_unchanged() -> Result<()> {
    for name in [
        "int-edges",
        "decimal-float",
        "bit-year",
        "enum-set",
        "json-escapes",
        "geometry",
        "zero-dates",
        "time-negative",
    ] {
        let case = Case::load(&format!("type-{name}"))?;
        let it = Scenario::shared(&case.schema)?;
        let from = here(&it)?;
        it.on_source(&case.changes)?;
        let printed =
            it.lontra.run(&["tail", "--from", &from, "--until-caught-up", "--record", "rows.jsonl"])?.success()?;
        assert!(printed.stdout.contains(r#""kind":"insert""#), "{name}: {printed}");
        let plugin = crate::harness::guest("copy_columns")?;
        let test = ["plugin", "test", &plugin.to_string_lossy(), "--input", "rows.jsonl", "--expect", "rows.jsonl"];
        it.lontra.run(&test)?.success()?;
    }
    Ok(())
}

#[test]
fn a_dry_run_prints_the_merged_writes_and_changes_nothing() -> Result<()> {
    let it = withholding()?;
    it.catch_up()?;
    it.on_source(
        "BEGIN; INSERT INTO t VALUES (1, 'hunter2', 17); UPDATE t SET age = 18; COMMIT;
         ALTER TABLE t ADD n INT, MODIFY phone CHAR(30); UPDATE t SET n = 5",
    )?;
    let state = || anyhow::Ok((Snapshot::take(&it.target, &it.name)?, it.lontra.status()?));
    let before = state()?;
    let run = it.lontra.run(DRY)?.success()?;
    let lines: Vec<_> = run.stdout.lines().map(|line| line.replace(&it.name, "db")).collect();
    assert_eq!([&lines[0], &lines[2]], ["insert db.t id=1 age=18", "update db.t id=1 age=18 n=null→5"], "{run}");
    assert!(lines.len() == 3 && lines[1].starts_with("run ALTER") && !lines[1].contains("phone"), "{run}");
    assert_eq!(
        parsed(&it.lontra.run(&[DRY, &["--json"]].concat())?.stdout)?[0]["after"],
        json!({ "id": 1, "age": 18 })
    );
    assert!(state()? == before);
    it.catch_up()?;
    assert_eq!(it.lontra.run(DRY)?.success()?.stdout, "");
    Ok(())
}

#[test]
fn a_dry_run_of_a_first_copy_makes_no_table_and_no_state() -> Result<()> {
    let it = Scenario::shared(SCHEMA)?;
    it.on_target("DROP TABLE t")?;
    it.configure(|config| config.start = "'copy'".into())?;
    let printed = it.lontra.run(DRY)?.success()?.stdout.replace(&it.name, "db");
    assert!(printed.starts_with("create ") && printed.ends_with("copy db.t\n"), "{printed}");
    assert!(it.target_column("SHOW TABLES")?.is_empty());
    assert_eq!(it.lontra.status()?["state"], "not-started");
    Ok(())
}
