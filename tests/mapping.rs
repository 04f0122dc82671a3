//! Targets that differ from their source, and configs that change between runs.

use anyhow::Result;

use crate::harness::{CATCH_UP, Scenario, TABLES};

fn differing(source: &str, on_target: &str) -> Result<Scenario> {
    let scenario = Scenario::shared(source)?;
    scenario.on_target(on_target)?;
    Ok(scenario)
}

#[test]
fn columns_match_by_name_and_members_by_label() -> Result<()> {
    let scenario = differing(
        "CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a', 'b'), s SET('x', 'y'), l VARCHAR(9) CHARSET latin1)",
        "DROP TABLE t; CREATE TABLE t (own INT DEFAULT 7, l TEXT CHARSET utf16, s SET('y', 'x'), e ENUM('b', 'a'), ID BIGINT PRIMARY KEY)",
    )?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, 'a', 'x', 'é'), (2, 'b', 'x,y', ''), (3, 'b', '', '')")?;
    scenario.catch_up()?;
    scenario.on_source("UPDATE t SET e = 'a', s = 'y', l = '€' WHERE id > 1")?;
    scenario.catch_up()?;
    let rows =
        scenario.target_column("SELECT CONCAT_WS(' ', id, e, s, CONVERT(l USING utf8mb4), own) FROM t ORDER BY id")?;
    assert_eq!(rows, ["1 a x é 7", "2 a y € 7", "3 a y € 7"]);
    Ok(())
}

#[test]
fn a_character_that_the_target_cannot_hold_pauses() -> Result<()> {
    let scenario = differing(TABLES, "ALTER TABLE t MODIFY v VARCHAR(40) CHARSET latin1")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, '水')")?;
    scenario.fails_to_catch_up(&["column 'v'"]).map(drop)
}

#[test]
fn a_type_that_cannot_hold_the_sources_values_is_refused() -> Result<()> {
    let scenario = differing("CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(9, 3))", "ALTER TABLE t MODIFY d DATE")?;
    scenario.fails_to_catch_up(&["cannot hold the decimal(9,3)"]).map(drop)
}

#[test]
fn a_mask_that_gives_two_rows_one_key_pauses() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY)")?;
    let mask = "plugins = [{ use = 'mask', config = { columns = { k = 'redact' } } }]";
    scenario.configure(|config| config.table_keys = mask.into())?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES ('a'), ('b')")?;
    scenario.fails_to_catch_up(&["two rows one key"]).map(drop)
}

#[test]
fn a_table_that_returns_to_the_config_is_read_with_its_new_shape() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); CREATE TABLE keyless (n INT)")?;
    scenario.catch_up()?;
    scenario.configure(|config| config.pipeline_keys = format!("skip = ['{}.t']", scenario.name))?;
    let reorder = "ALTER TABLE t MODIFY b INT AFTER id";
    scenario.on_source(reorder)?;
    scenario.catch_up()?;
    scenario.on_target(reorder)?;
    scenario.configure(|_| ())?;
    scenario.on_source("INSERT INTO t (id, a, b) VALUES (1, 10, 20)")?;
    scenario.catches_up_exactly()
}

#[test]
fn a_change_made_without_the_binlog_is_noticed_in_the_next_row() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.catch_up()?;
    scenario.on_source(
        "SET sql_log_bin = 0; ALTER TABLE t ADD w INT FIRST; SET sql_log_bin = 1; INSERT INTO t VALUES (5, 1, '')",
    )?;
    scenario.fails_to_catch_up(&["differs from its known definition"]).map(drop)
}

#[test]
fn a_value_that_the_target_would_alter_without_an_error_pauses() -> Result<()> {
    for (ours, theirs, value) in [
        ("DOUBLE", "DOUBLE(8, 2)", "1.23456"),
        ("FLOAT", "DOUBLE(8, 2)", "1.23"),
        ("VARCHAR(9)", "CHAR(9)", "'x  '"),
        ("VARCHAR(9)", "VARCHAR(2)", "'ab   '"),
        ("VARBINARY(4)", "BINARY(4)", "'a'"),
    ] {
        let scenario = differing(
            &format!("CREATE TABLE t (id INT PRIMARY KEY, v {ours})"),
            &format!("ALTER TABLE t MODIFY v {theirs}"),
        )?;
        scenario.catch_up()?;
        scenario.on_source(&format!("INSERT INTO t VALUES (1, {value})"))?;
        scenario.fails_to_catch_up(&["would round a value", "cannot hold a value exactly"])?;
    }
    Ok(())
}

#[test]
fn rows_that_only_the_targets_key_takes_for_one_do_not_overwrite_each_other() -> Result<()> {
    for change in ["DROP PRIMARY KEY, ADD PRIMARY KEY (tenant)", "MODIFY k VARCHAR(9) COLLATE utf8mb4_0900_ai_ci"] {
        let schema = "CREATE TABLE t (tenant INT, k VARCHAR(9) COLLATE utf8mb4_bin, PRIMARY KEY (tenant, k))";
        let scenario = differing(schema, &format!("ALTER TABLE t {change}"))?;
        scenario.catch_up()?;
        scenario.on_source("INSERT INTO t VALUES (1, 'a'), (1, 'A')")?;
        scenario.fails_to_catch_up(&["two rows one key", "another key"])?;
    }
    Ok(())
}

#[test]
fn a_config_that_maps_none_of_the_checkpoints_tables_does_not_use_it_up() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    scenario.configure(|config| config.from = "tpyo.*".into())?;
    scenario.fails_to_catch_up(&["is for other tables"])?;
    scenario.configure(|_| ())?;
    scenario.catches_up_exactly()
}

#[test]
fn a_start_before_a_move_of_columns_that_the_target_already_has_is_refused() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")?;
    let (file, offset) = scenario.source.binlog_end()?;
    let reorder = "ALTER TABLE t MODIFY a INT AFTER b";
    scenario.on_source(&format!("INSERT INTO t VALUES (1, 10, 20); {reorder}"))?;
    scenario.on_target(reorder)?;
    scenario.configure(|config| config.start = format!("{{ file = '{file}', offset = {offset} }}"))?;
    scenario.fails_to_catch_up(&["cannot be known"]).map(drop)
}

#[test]
fn a_cascade_that_the_target_lacks_is_found_behind_other_ddl_and_after_ignored_ddl() -> Result<()> {
    let scenario = Scenario::shared(
        "CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT); INSERT INTO p VALUES (1); INSERT INTO c VALUES (1)",
    )?;
    scenario.configure(|config| config.pipeline_keys = "ddl = 'ignore'".into())?;
    scenario.catch_up()?;
    scenario.on_source("ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE; DELETE FROM p; ALTER TABLE p COMMENT 'x'")?;
    scenario.fails_to_catch_up(&["cascades on the source but not on the target"]).map(drop)
}

#[test]
fn a_copy_of_a_masked_table_pauses_until_the_config_lists_it() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE members (id INT PRIMARY KEY, email VARCHAR(64))")?;
    let entry = |table: &str| {
        let mask = "plugins = [{ use = 'mask', config = { columns = { email = 'redact' } } }]";
        format!("[[pipelines.{0}.tables]]\nfrom = '{0}.{table}'\n{mask}\n", scenario.name)
    };
    scenario.configure(|config| config.table_keys = entry("members"))?;
    scenario.catch_up()?;
    scenario.on_source("CREATE TABLE copy SELECT 1 AS id, 'ann@example.com' AS email")?;
    scenario.fails_to_catch_up(&["which a plugin rewrites"])?;
    scenario.configure(|config| config.table_keys = entry("members") + &entry("copy"))?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT email FROM copy")?, ["***"]);
    Ok(())
}

#[test]
fn dropping_a_name_that_the_source_never_had_leaves_the_targets_own_table() -> Result<()> {
    let scenario = differing(TABLES, "CREATE TABLE own (n INT); INSERT INTO own VALUES (1)")?;
    scenario.catch_up()?;
    scenario.on_source("DROP TABLE IF EXISTS own, keyless")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SHOW TABLES")?, ["own", "t"]);
    Ok(())
}

#[test]
fn a_row_that_a_table_without_transactions_refuses_is_neither_cut_nor_repeated() -> Result<()> {
    let scenario = differing("CREATE TABLE t (v VARCHAR(9)) ENGINE = MyISAM", "ALTER TABLE t MODIFY v VARCHAR(3)")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES ('a'); INSERT INTO t VALUES ('too long'); INSERT INTO t VALUES ('b')")?;
    scenario.lontra.run(CATCH_UP)?.exit_code(1)?;
    assert_eq!(scenario.target_column("SELECT v FROM t")?, ["a"]);
    scenario.on_target("ALTER TABLE t MODIFY v VARCHAR(9)")?;
    scenario.command("resume", &[])?;
    scenario.catches_up_exactly()
}
