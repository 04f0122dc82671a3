//! A processor between real servers: its lookups, its other table and its counters.

use anyhow::Result;

use crate::harness::{Scenario, guest};

const SCHEMA: &str =
    "CREATE TABLE t (id INT PRIMARY KEY, code VARCHAR(9)); CREATE TABLE codes (code VARCHAR(9), name TEXT)";
const BY_CODE: &str = "'SELECT name FROM {db}.codes WHERE code = ?'";

fn enriching(lookup: &str, entry_keys: &str) -> Result<Scenario> {
    let mut it = Scenario::shared(SCHEMA)?;
    it.on_target("ALTER TABLE t ADD found TEXT; CREATE TABLE mirror (id INT PRIMARY KEY, code TEXT)")?;
    it.on_source("INSERT INTO codes VALUES ('cn', '中国')")?;
    it.on_target("INSERT INTO codes VALUES ('cn', 'on the target')")?;
    let (path, config) = (guest("enrich")?, "config = { mirror = ['{db}', 'mirror'] }");
    let keys = format!("{entry_keys}\nplugins = [{{ path = {path:?}, {config}, lookups = {{ by_code = {lookup} }} }}]");
    (it.config.from, it.config.table_keys) = (format!("{}.t", it.name), keys.replace("{db}", &it.name));
    it.configure(|_| ())?;
    Ok(it)
}

fn found(it: &Scenario) -> Result<Vec<String>> {
    it.target_column("SELECT CONCAT(id, ' ', IFNULL(found, 'NULL')) FROM t ORDER BY id")
}

#[test]
fn it_rewrites_changes_and_keeps_another_table() -> Result<()> {
    let it = enriching(BY_CODE, "")?;
    it.catch_up()?;
    it.on_source(
        "INSERT INTO t VALUES (1, 'xx'), (2, 'cn'), (3, NULL), (4, 'cn');
         UPDATE t SET code = 'cn' WHERE id = 1; DELETE FROM t WHERE id = 2",
    )?;
    let log = it.catch_up()?.log;
    assert_eq!(found(&it)?, [r#"1 Text("中国")"#, "2 deleted", "3 NULL", r#"4 Text("中国")"#]);
    let mirror = it.target_column("SELECT CONCAT(id, IFNULL(code, '-')) FROM mirror ORDER BY id")?;
    assert_eq!(mirror, ["1cn", "3-", "4cn"]);
    assert!(!log.contains("healed"), "{log}");
    let plugin = &it.lontra.status()?["plugins"]["running"][0];
    assert_eq!((&plugin["rows"], &plugin["counters"]["misses"]), (&6.into(), &2.into()));
    assert!(it.command("status", &[])?.stdout.contains("misses = 2"));
    Ok(())
}

#[test]
fn a_lookup_can_read_the_target_and_gives_every_type_as_rows_do() -> Result<()> {
    let sql = "SELECT name, -1, CAST(-1 AS UNSIGNED), 1.50, 0.5e0, DATE '2024-02-29', TIMESTAMP '2024-02-29 13:00:00.5', \
               TIME '-100:00:01', x'00ff', JSON_ARRAY(1), NULL FROM {db}.codes WHERE code = ?";
    let it = enriching(&format!("{{ on = 'target', sql = {sql:?} }}"), "")?;
    it.catch_up()?;
    it.on_source("INSERT INTO t VALUES (1, 'cn')")?;
    it.catch_up()?;
    let expected = r#"1 Text("on the target") Signed(-1) Unsigned(18446744073709551615) Text("1.50") Double(0.5)
        Text("2024-02-29") Text("2024-02-29 13:00:00.5") Text("-100:00:01") Bytes([0, 255]) Text("[1]") Null"#;
    assert_eq!(found(&it)?, [expected.replace("\n       ", "")]);
    Ok(())
}

#[test]
fn a_lookup_that_cannot_run_is_found_before_any_row() -> Result<()> {
    let unknown = enriching("'SELECT nom FROM {db}.codes WHERE code = ?'", "")?;
    let run = unknown.lontra.run(&["check"])?.exit_code(1)?;
    assert!(run.log.contains("lookup `by_code`") && run.log.contains("nom"), "{run}");
    let writes = enriching("'DELETE FROM {db}.codes WHERE code = ?'", "")?;
    assert!(writes.lontra.run(&["check"])?.exit_code(2)?.log.contains("a SELECT statement"));
    Ok(())
}

#[test]
fn a_lookup_cannot_write_and_its_failure_quotes_no_argument() -> Result<()> {
    for sql in ["WITH x AS (SELECT ? AS c) DELETE FROM {db}.codes", "SELECT UUID_TO_BIN(?)"] {
        let it = enriching(&format!("{{ on = 'target', sql = '{sql}' }}"), "")?;
        let started = it.lontra.run(crate::harness::CATCH_UP)?;
        it.on_source("INSERT INTO t VALUES (1, 'hunter2')")?;
        let run = it.fails_to_catch_up(&["lookup `by_code`"])?;
        assert!(!(started.log + &run.log).contains("hunter2"), "{}", run.log);
    }
    Ok(())
}

#[test]
fn a_lookup_whose_connection_is_lost_is_made_again() -> Result<()> {
    let it = enriching("{ on = 'target', sql = 'SELECT CONNECTION_ID() FROM {db}.codes WHERE code = ?' }", "")?;
    let mut daemon = it.follow()?;
    let add = |id: usize| -> Result<String> {
        it.on_source(&format!("INSERT INTO t VALUES ({id}, 'cn')"))?;
        testbed::wait_until("the row has arrived", || Ok(found(&it)?.len() == id))?;
        Ok(found(&it)?[id - 1][2..].replace(|c: char| !c.is_ascii_digit(), ""))
    };
    let first = add(1)?;
    it.target.run(&format!("KILL {first}"))?;
    assert_ne!(add(2)?, first);
    assert!(daemon.is_running()? && !daemon.log().contains("paused"), "{}", daemon.log());
    Ok(())
}

#[test]
fn a_processor_that_needs_an_excluded_column_is_told_of_grant() -> Result<()> {
    let run = enriching(BY_CODE, "exclude = ['code']")?.lontra.run(&["check"])?.exit_code(1)?;
    assert!(run.log.contains("withheld `code`") && run.log.contains("`grant`"), "{run}");
    Ok(())
}
