//! DDL on the shards of a merged table, and on a shared one.

use anyhow::{Context, Result};

use crate::failpoints::crash;
use crate::harness::{CATCH_UP, Example, Scenario};

const SHARD: &str = "(id INT PRIMARY KEY, a VARCHAR(5), b INT NOT NULL)";

/// `s0` and `s1` merge into `merged`.
fn two_shards() -> Result<Scenario> {
    let mut scenario = Scenario::shared("")?;
    scenario.on_source(&format!("CREATE TABLE s0 {SHARD}; CREATE TABLE s1 {SHARD}"))?;
    scenario.on_target(&format!("CREATE TABLE merged {SHARD}"))?;
    scenario.config.from = format!("{}.s?", scenario.name);
    scenario.config.table_keys = format!("to = '{}.merged'", scenario.name);
    scenario.configure(|_| ())?;
    Ok(scenario)
}

fn rows(scenario: &Scenario, columns: &str) -> Result<Vec<String>> {
    scenario.target_column(&format!("SELECT CONCAT_WS(' ', {columns}) FROM merged ORDER BY id"))
}

fn columns(scenario: &Scenario) -> Result<Vec<String>> {
    scenario.target_column(
        "SELECT CONCAT(table_name, '.', column_name) FROM information_schema.columns WHERE table_schema = '{db}'
         ORDER BY table_name, ordinal_position",
    )
}

#[test]
fn the_example_merges_128_shards_through_an_alter_and_a_truncate() -> Result<()> {
    let example = Example::open("shard-merge", "sales", "reports")?;
    example.on_source("source.sql")?;
    example.on_target("target.sql")?;
    example.catch_up()?;
    example.on_source("first-half.sql")?;
    example.catch_up()?;
    let count = |rest: &str| example.target.value::<u32>(&format!("SELECT COUNT(*) FROM reports.orders {rest}"));
    assert_eq!(count("WHERE remark = 'not altered' AND fax = 'none' AND coupon = ''")?, 64);
    assert_eq!(count("WHERE remark = 'altered' AND coupon = 'SPRING'")?, 64);

    example.on_source("second-half.sql")?;
    let paused = example.spawn(CATCH_UP)?.wait()?.exit_code(1)?;
    assert!(paused.log.contains("TRUNCATE cannot be repeated"), "lontra {paused}");
    assert_eq!(count("")?, 256);
    example.on_target("clear-shard.sql")?;
    let position = paused.log.split("paused at ").nth(1).and_then(|rest| rest.lines().next()).context("no position")?;
    example.spawn(&["skip", "order_shards", position])?.wait()?.success()?;
    example.catch_up()?;

    let shards: Vec<_> = (0..128).map(|shard| format!("SELECT * FROM sales.order_{shard:03}")).collect();
    let all = format!("{} ORDER BY id", shards.join(" UNION ALL "));
    let expected: Vec<(u32, String, String, String)> = example.source.connect()?.rows(&all)?;
    assert_eq!(expected.len(), 255);
    let merged: Vec<(u32, String, String, String)> =
        example.target.connect()?.rows("SELECT * FROM reports.orders ORDER BY id")?;
    assert_eq!(merged, expected);
    Ok(())
}

#[test]
fn a_roll_out_runs_once_through_a_crash_at_every_step() -> Result<()> {
    const ALTER: &str = "ADD c INT DEFAULT 7, CHANGE a d VARCHAR(9) NOT NULL, DROP b, ADD KEY (c)";
    let scenario = two_shards()?;
    scenario.catch_up()?;
    scenario.on_source(&format!(
        "ALTER TABLE s0 {ALTER}; INSERT INTO s0 VALUES (1, 'very wide', 1); INSERT INTO s1 VALUES (2, NULL, 2);
         UPDATE s1 SET a = 'old'; ALTER TABLE s1 {ALTER}; CREATE TABLE s2 LIKE s1; INSERT INTO s2 VALUES (3, 'new', 3)"
    ))?;
    for point in ["before-ddl", "after-ddl", "after-ddl-recorded"].repeat(2) {
        crash(&scenario, &format!("{point}=return"))?;
    }
    scenario.catch_up()?;
    assert_eq!(rows(&scenario, "id, d, c")?, ["1 very wide 1", "2 old 7", "3 new 3"]);
    let definition = |sql: &str, server: &testbed::Server| -> Result<String> {
        let (name, text): (String, String) = server.connect_to(&scenario.name)?.value(sql)?;
        Ok(text.replacen(&name, "", 1))
    };
    assert_eq!(
        definition("SHOW CREATE TABLE merged", &scenario.target)?,
        definition("SHOW CREATE TABLE s0", &scenario.source)?
    );
    Ok(())
}

#[test]
fn gh_ost_on_each_shard_alters_the_merged_table_in_place() -> Result<()> {
    let scenario = two_shards()?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO s0 VALUES (1, 'one', 1); INSERT INTO s1 VALUES (2, 'two', 2)")?;
    for (shard, id) in [("s0", 3), ("s1", 4)] {
        scenario.on_source(&format!(
            "CREATE TABLE _{shard}_ghc (hint INT); CREATE TABLE _{shard}_gho LIKE {shard};
             ALTER TABLE _{shard}_gho ADD c INT DEFAULT 7, DROP b; INSERT INTO {shard} VALUES ({id}, 'late', 0);
             INSERT INTO _{shard}_gho (id, a) SELECT id, a FROM {shard}"
        ))?;
        scenario.catch_up()?;
        scenario.on_source(&format!(
            "RENAME TABLE {shard} TO _{shard}_del, _{shard}_gho TO {shard}; UPDATE {shard} SET c = id WHERE id < 3"
        ))?;
    }
    scenario.on_source("DROP TABLE _s0_del, _s0_ghc; CREATE TABLE s2 LIKE s0; DROP TABLE s2")?;
    scenario.catch_up()?;
    assert_eq!(columns(&scenario)?, ["merged.id", "merged.a", "merged.c"]);
    assert_eq!(rows(&scenario, "id, a, c")?, ["1 one 1", "2 two 2", "3 late 7", "4 late 7"]);
    scenario.on_source("DROP DATABASE {db}")?;
    scenario.fails_to_catch_up(&["drop cannot be repeated"]).map(drop)
}

#[test]
fn a_start_before_a_roll_out_undoes_added_columns_and_refuses_the_rest() -> Result<()> {
    let scenario = two_shards()?;
    scenario.on_source("ALTER TABLE s0 ADD c INT FIRST")?;
    scenario.on_target("ALTER TABLE merged ADD c INT FIRST")?;
    let start_here = || {
        let gtids = scenario.source.gtid_executed()?;
        scenario.configure(|config| config.start = format!("{{ gtid = {gtids:?} }}"))
    };
    start_here()?;
    scenario.on_source("ALTER TABLE s1 MODIFY b SMALLINT NOT NULL")?;
    scenario.fails_to_catch_up(&["cannot be known"])?;

    start_here()?;
    scenario.on_source(
        "INSERT INTO s1 VALUES (1, 'old', 1); ALTER TABLE s1 ADD c INT FIRST; INSERT INTO s1 VALUES (9, 2, 'new', 2);
         CREATE TABLE s2 LIKE s0; INSERT INTO s2 VALUES (8, 3, 'made', 3)",
    )?;
    scenario.catch_up()?;
    assert_eq!(rows(&scenario, "id, a, c")?, ["1 old", "2 new 9", "3 made 8"]);
    Ok(())
}

#[test]
fn a_shared_table_keeps_the_rows_of_others() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY)")?;
    scenario.on_target("INSERT INTO t VALUES (100)")?;
    scenario.configure(|config| config.table_keys = "shared = true".into())?;
    scenario.catch_up()?;
    scenario.on_source("ALTER TABLE t ADD v INT; INSERT INTO t VALUES (1, 1)")?;
    scenario.catch_up()?;
    scenario.on_source("TRUNCATE t")?;
    scenario.fails_to_catch_up(&["other writers"])?;
    assert_eq!(scenario.target_ids()?, [1, 100]);
    Ok(())
}
