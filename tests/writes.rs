//! The table keys that say how a row is written: `shared`, `groups`, `write` and `merge`, and views of its key.

use anyhow::Result;

use crate::harness::Scenario;

const TABLE: &str =
    "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c VARCHAR(9)); INSERT INTO t VALUES (1, 1, 1, 'a');";

fn with_keys(schema: &str, on_target: &str, table_keys: &str) -> Result<Scenario> {
    let scenario = Scenario::shared(schema)?;
    scenario.on_target(on_target)?;
    scenario.configure(|config| {
        config.from = format!("{}.t", scenario.name);
        config.table_keys = table_keys.replace("{db}", &scenario.name);
    })?;
    scenario.catch_up()?;
    Ok(scenario)
}

/// What the target's `t` holds in `columns` once `sql` has arrived.
fn rows_after(scenario: &Scenario, sql: &str, columns: &str) -> Result<Vec<String>> {
    scenario.on_source(sql)?;
    scenario.catch_up()?;
    scenario.target_column(&format!("SELECT CONCAT_WS(' ', {columns}) AS line FROM t ORDER BY line"))
}

const THEIRS: &str = "INSERT INTO t VALUES (2, 2, 2, 'b'), (3, 3, 3, 'c');";

#[test]
fn a_shared_table_takes_an_identical_row_and_keeps_the_others() -> Result<()> {
    let scenario = with_keys(TABLE, THEIRS, "shared = true")?;
    let sql = "INSERT INTO t VALUES (2, 2, 2, 'b'), (4, 4, 4, 'd');
               BEGIN; INSERT INTO t VALUES (3, 0, 0, ''); DELETE FROM t WHERE id = 3; COMMIT";
    assert_eq!(rows_after(&scenario, sql, "id, a, c")?, ["1 1 a", "2 2 b", "3 3 c", "4 4 d"]);
    // Healing one row leaves what another writer has put in the next.
    scenario.on_target("DELETE FROM t WHERE id = 1; UPDATE t SET c = 'their' WHERE id = 2")?;
    assert_eq!(rows_after(&scenario, "UPDATE t SET a = 0", "id, a, c")?, ["1 0 a", "2 0 their", "3 3 c", "4 0 d"]);
    Ok(())
}

#[test]
fn nothing_overwrites_another_writers_row() -> Result<()> {
    for (on_target, sql) in [
        ("", "INSERT INTO t VALUES (2, 2, 2, 'B')"),
        ("", "INSERT INTO t VALUES (2, 2, NULL, 'b')"),
        ("DELETE FROM t WHERE id = 1", "UPDATE t SET id = 2"),
    ] {
        let scenario = with_keys(TABLE, &format!("{THEIRS} {on_target}"), "shared = true")?;
        scenario.on_source(sql)?;
        scenario.fails_to_catch_up(&["the table is shared"])?;
    }
    Ok(())
}

#[test]
fn a_changed_column_takes_its_group_or_its_row_along() -> Result<()> {
    for (keys, expected) in [("", "2 9 z"), ("groups = [['a', 'b']]", "2 1 z"), ("write = 'row'", "2 1 a")] {
        let scenario = with_keys(TABLE, "UPDATE t SET b = 9, c = 'z'", keys)?;
        assert_eq!(rows_after(&scenario, "UPDATE t SET a = 2", "a, b, c")?, [expected], "{keys}");
        if !keys.is_empty() {
            scenario.on_source("SET binlog_row_image = MINIMAL; UPDATE t SET a = 3")?;
            scenario.fails_to_catch_up(&["lacks the column `b`"])?;
        }
    }
    Ok(())
}

#[test]
fn without_merging_a_trigger_sees_every_change() -> Result<()> {
    let trigger = "CREATE TABLE seen (n SERIAL, a INT);
                   CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW INSERT INTO seen (a) VALUES (NEW.a)";
    for (keys, expected) in [("merge = true", &["4"][..]), ("merge = false", &["2", "3", "2", "4"])] {
        let scenario = with_keys(TABLE, trigger, &format!("allow_triggers = true\nwhere = 'id > 0'\n{keys}"))?;
        let updates = [2, 3, 2, 4].map(|a| format!("UPDATE t SET a = {a};")).concat();
        assert_eq!(rows_after(&scenario, &format!("BEGIN; {updates} COMMIT"), "a")?, ["4"]);
        assert_eq!(scenario.target_column("SELECT a FROM seen ORDER BY n")?, expected);
    }
    Ok(())
}

#[test]
fn a_renamed_key_still_finds_its_rows() -> Result<()> {
    let on_target = "ALTER TABLE t DROP a, CHANGE id a INT AFTER c";
    let scenario = with_keys(TABLE, on_target, "exclude = ['a']\nrename = { id = 'a' }\nwhere = 'b > 0'")?;
    let sql = "INSERT INTO t VALUES (2, 1, 2, 'b'), (3, 1, 3, 'c'); UPDATE t SET c = 'z'; DELETE FROM t WHERE id = 3";
    assert_eq!(rows_after(&scenario, sql, "a, b, c")?, ["1 1 z", "2 2 z"]);
    assert_eq!(rows_after(&scenario, "UPDATE t SET b = 5; UPDATE t SET id = 7 WHERE id = 2", "a, b")?, ["1 5", "7 5"]);
    Ok(())
}

#[test]
fn without_its_key_a_row_is_found_by_its_values_or_not_at_all() -> Result<()> {
    let scenario = with_keys(TABLE, "ALTER TABLE t DROP id", "exclude = ['id']")?;
    let sql = "INSERT INTO t VALUES (2, 1, 1, 'a'), (3, 1, 1, 'a'), (4, 4, 4, 'd');
               UPDATE t SET a = 2 WHERE id = 2; UPDATE t SET id = 9 WHERE id = 4; DELETE FROM t WHERE id = 3";
    assert_eq!(rows_after(&scenario, sql, "a, b, c")?, ["1 1 a", "2 1 a", "4 4 d"]);
    scenario.on_source("SET binlog_row_image = MINIMAL; DELETE FROM t WHERE id = 9")?;
    scenario.fails_to_catch_up(&["known only by its values"]).map(drop)
}

#[test]
fn an_upsert_never_renumbers_another_row() -> Result<()> {
    let schema = format!("{TABLE} ALTER TABLE t ADD UNIQUE (a)");
    // The row to update is missing, and another holds its unique value.
    let scenario = with_keys(&schema, "UPDATE t SET id = 99", "write = 'row'")?;
    scenario.on_source("UPDATE t SET b = 2")?;
    scenario.fails_to_catch_up(&["a row with another key"]).map(drop)
}

#[test]
fn each_target_of_a_fan_out_has_its_own_settings() -> Result<()> {
    let on_target =
        "CREATE TABLE narrow (b INT, id INT PRIMARY KEY); INSERT INTO narrow VALUES (9, 1); UPDATE t SET b = 9";
    let second =
        "[[pipelines.{db}.tables]]\nfrom = '{db}.t'\nto = '{db}.narrow'\ninclude = ['id', 'b']\nwhere = 'a < 5'";
    let scenario = with_keys(TABLE, on_target, &format!("write = 'row'\n{second}"))?;
    let sql = "INSERT INTO t VALUES (2, 2, 2, 'b'), (3, 7, 3, 'c'); UPDATE t SET a = 9 - a WHERE id > 1; UPDATE t SET c = 'z'";
    assert_eq!(rows_after(&scenario, sql, "id, a, b")?, ["1 1 1", "2 7 2", "3 2 3"]);
    assert_eq!(scenario.target_column("SELECT CONCAT(id, ' ', b) FROM narrow ORDER BY id")?, ["1 9", "3 3"]);
    Ok(())
}

const LOG_COLUMNS: &str = "source_database TEXT, source_table VARCHAR(64) NOT NULL, kind TEXT, origin TEXT, \
    position TEXT, gtid TEXT, committed_at DATETIME(6), row_key JSON, before_row JSON, after_row JSON, changed JSON";

/// `a` and `b` are logged to a table with this key, while the rows of `a` are to commit last.
fn logged(key: &str) -> Result<Scenario> {
    let scenario = Scenario::shared("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a")?;
    scenario.on_target(&format!("CREATE TABLE log ({LOG_COLUMNS}, {key})"))?;
    let db = &scenario.name;
    let plugins = format!("plugins = [{{ use = 'audit-log', config = {{ table = '{db}.log' }} }}]");
    scenario.configure(|config| {
        config.pipeline_keys = "split_transactions = true".into();
        config.table_keys = format!("{plugins}\n[[pipelines.{db}.tables]]\nfrom = '{db}.a'\nweight = 9\n{plugins}");
    })?;
    scenario.catch_up()?;
    let insert = |part: usize| {
        let ids: Vec<_> = (0..50).rev().map(|row| format!("({})", 2000 - part * 50 - 50 + row)).collect();
        format!("INSERT INTO {} VALUES {};", ["a", "b"][part % 2], ids.join(","))
    };
    scenario.on_source(&(0..40).map(insert).collect::<String>())?;
    scenario.catch_up()?;
    Ok(scenario)
}

#[test]
fn a_processors_table_gets_its_rows_in_source_order() -> Result<()> {
    let ids = logged("n SERIAL")?.target_column("SELECT after_row->>'$.id' FROM log ORDER BY n")?;
    assert!(ids == (0..2000).rev().map(|id| id.to_string()).collect::<Vec<_>>(), "{ids:?}");
    Ok(())
}

#[test]
fn a_processors_insert_overwrites_the_row_with_its_key() -> Result<()> {
    let scenario = logged("PRIMARY KEY (source_table)")?;
    let rows = scenario.target_column("SELECT CONCAT(source_table, after_row->>'$.id') FROM log ORDER BY 1")?;
    assert_eq!((rows, &scenario.lontra.status()?["healed"]), (vec!["a50".into(), "b0".to_owned()], &0.into()));
    Ok(())
}
