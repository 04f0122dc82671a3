//! Tables that reach the target through plugins, views, other types, or together with other rows.

use anyhow::Result;

use super::{MASK, copied, fill, verify};
use crate::harness::Scenario;

#[test]
fn masked_and_withheld_values_appear_nowhere() -> Result<()> {
    let scenario = copied(
        "CREATE TABLE t (email VARCHAR(64) PRIMARY KEY, pin VARCHAR(20), age INT);
         INSERT INTO t VALUES ('secret1', 'secret', 30), ('secret2', 'secret', 40), ('secret3', 'secret', 9);",
        &format!("where = 'age >= 18'\nexclude = ['pin']\nrename = {{ age = 'years' }}\n{MASK}"),
    )?;
    let rows = "SELECT CONCAT(email, years) FROM t ORDER BY years";
    let before = scenario.target_column(rows)?;
    assert_eq!(verify(&scenario, &[], 0)?.of("t")["rows"], 2);
    // The extra row is as it would be from before the mask.
    scenario.on_target(
        "SET sql_log_bin = 0; UPDATE t SET years = 1 WHERE years = 30; UPDATE t SET email = 'secret2' WHERE years = 40",
    )?;
    let found = verify(&scenario, &[], 1)?;
    assert_eq!(found.counts("t"), [1, 1, 1]);
    assert!(found.examples("t")[0].ends_with("[years]") && found.examples("t")[1] == "extra {email:null} []");

    let repaired = verify(&scenario, &["--repair"], 0)?;
    let resynced =
        scenario.lontra.run(&["resync", &format!("{}.t", scenario.name), "--where", "email = 'secret1'"])?.success()?;
    assert!(resynced.stdout.contains("sent 1 rows") && resynced.stdout.contains("nothing is removed"), "{resynced}");
    assert_eq!(scenario.target_column(rows)?, before);
    for output in [found.output, repaired.output, resynced.to_string()] {
        assert!(!output.contains("secret"), "{output}");
    }
    // It is the only one that the test itself wrote there.
    let binlog = std::fs::read(scenario.target.data_dir().join(scenario.target.binlog_end()?.0))?;
    assert!(!binlog.windows(7).any(|bytes| bytes == b"secret1" || bytes == b"secret3"));
    Ok(())
}

#[test]
fn other_types_and_collations_and_extra_columns_are_no_difference() -> Result<()> {
    let scenario = Scenario::shared("")?;
    scenario.on_source(
        "CREATE TABLE t (name VARCHAR(9) CHARSET latin1 PRIMARY KEY, a INT, b DECIMAL(5,2), c FLOAT, d DATE, e VARCHAR(30),
         f ENUM('x', 'y'), g SET('x', 'y'), h JSON, i TEXT, j VARCHAR(9), k TIME(3))",
    )?;
    scenario.on_target(
        "CREATE TABLE t (own INT DEFAULT 1, name VARCHAR(9) CHARSET utf8mb4 COLLATE utf8mb4_bin PRIMARY KEY, a DECIMAL(9,3), b TEXT,
         c DOUBLE, d DATETIME(2), e TIMESTAMP(1), f CHAR(3), g SET('y', 'x'), h TEXT, i JSON, j BIGINT, k TIME(6))",
    )?;
    scenario.catch_up()?;
    let values = r#"7, 1.50, 0.1, '2024-01-31', '2024-1-5 9:00:00.5', 'y', 'x,y', '{"a": [1]}', '{"b":1,"a":2.5}', '007', '-1:02:03.4'"#;
    scenario.on_source(&format!(
        "INSERT INTO t VALUES ('é', {values}), ('Z', {values}); INSERT INTO t (name) VALUES ('a')"
    ))?;
    scenario.catch_up()?;
    scenario.on_target("UPDATE t SET own = 5")?;
    verify(&scenario, &[], 0)?;

    scenario.on_target("UPDATE t SET a = 7.001, d = d + INTERVAL 1 SECOND, g = 'x', i = '{}' WHERE name = 'é'")?;
    assert_eq!(verify(&scenario, &[], 1)?.examples("t"), ["different {name:é} [a,d,g,i]"]);
    verify(&scenario, &["--repair"], 0)?;
    assert_eq!(scenario.target_column("SELECT CONCAT(own, ' ', a) FROM t WHERE name = 'é'")?, ["5 7.000"]);
    Ok(())
}

#[test]
fn merged_shared_and_fanned_out_tables_are_judged_each_by_its_own_rules() -> Result<()> {
    let mut scenario = Scenario::shared("")?;
    let tables = |names: &[&str]| {
        names.iter().map(|name| format!("CREATE TABLE {name} (id INT PRIMARY KEY, n INT);")).collect::<String>()
    };
    scenario.on_source(&tables(&["shard_0", "shard_1", "common"]))?;
    scenario.on_target(&tables(&["t", "common", "odd"]))?;
    let db = scenario.name.clone();
    let entry = format!("[[pipelines.{db}.tables]]\nfrom = '{db}.common'");
    scenario.config.from = format!("{db}.shard_[0-1]");
    scenario.config.table_keys =
        format!("to = '{db}.t'\n{entry}\nshared = true\n{entry}\nto = '{db}.odd'\nwhere = 'id % 2 = 1'");
    scenario.configure(|_| ())?;
    scenario.catch_up()?;
    scenario.on_source(
        &[fill("shard_0", 5, "2 * i, i"), fill("shard_1", 5, "2 * i + 1, i"), fill("common", 4, "i, i")].concat(),
    )?;
    scenario.catch_up()?;
    scenario.on_target("INSERT INTO common VALUES (99, 0)")?;
    verify(&scenario, &[], 0)?;

    scenario.on_target(
        "DELETE FROM t WHERE id IN (2, 3); INSERT INTO t VALUES (1, 0); UPDATE common SET n = 0; INSERT INTO odd VALUES (2, 2)",
    )?;
    let found = verify(&scenario, &[], 1)?;
    assert_eq!(["t", "common", "odd"].map(|table| found.counts(table)), [[2, 1, 0], [0, 0, 4], [0, 1, 0]]);
    verify(&scenario, &["--repair"], 0)?;
    assert_eq!(scenario.target_ids()?, Vec::from_iter(2..=11));
    let rows = |table| scenario.target_column(&format!("SELECT CONCAT(id, ':', n) FROM {table} ORDER BY id"));
    assert_eq!([rows("common")?.join(" "), rows("odd")?.join(" ")], ["1:1 2:2 3:3 4:4 99:0", "1:1 3:3"]);

    scenario.on_source("SET sql_log_bin = 0; INSERT INTO shard_1 VALUES (2, 77)")?;
    assert_eq!(verify(&scenario, &["--repair"], 1)?.examples("t"), ["duplicate {id:2} []"]);
    assert_eq!(rows("t")?[0], "2:1");
    Ok(())
}

#[test]
fn it_says_which_tables_it_cannot_judge() -> Result<()> {
    let schema = format!("CREATE TABLE t (id INT PRIMARY KEY); {}", fill("t", 500, "i"));
    let scenario = crate::copy::empty_target(&schema, "read_rate = 4")?;
    let run = scenario.lontra.run(&["verify"])?.exit_code(1)?;
    assert!(run.log.contains("no checkpoint"), "lontra {run}");
    crate::copy::stop_within(&scenario, "t")?;
    assert!(verify(&scenario, &[], 1)?.of("t")["reason"]["cause"].to_string().contains("is not complete"));
    let run = scenario.lontra.run(&["cutover", &scenario.name])?.exit_code(1)?;
    assert!(run.log.contains("the copy is not complete"), "lontra {run}");

    scenario.configure(|config| config.pipeline_keys.clear())?;
    scenario.on_source("CREATE TABLE plain (id INT PRIMARY KEY)")?;
    scenario.catch_up()?;
    scenario.on_target(&format!("CREATE TABLE audit ({})", crate::copy::AUDIT_COLUMNS))?;
    let db = &scenario.name;
    let plugin = format!("plugins = [{{ use = 'audit-log', config = {{ table = '{db}.audit' }} }}]");
    scenario.configure(|config| config.table_keys = format!("[[pipelines.{db}.tables]]\nfrom = '{db}.t'\n{plugin}"))?;
    let report = verify(&scenario, &[], 0)?;
    assert_eq!(["t", "audit", "plain"].map(|table| &report.of(table)["verdict"]), ["exempt", "exempt", "equal"]);
    verify(&scenario, &["--table", &format!("{db}.t")], 1).map(drop)
}
