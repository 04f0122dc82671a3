//! A copy through views, filters and merged tables.

use anyhow::Result;

use super::{AUDIT_COLUMNS, empty_target, target_rows};
use crate::harness::{CATCH_UP, Scenario, guest};

const MEMBERS: &str = "CREATE TABLE t (id INT PRIMARY KEY, name TEXT, phone TEXT); INSERT INTO t VALUES (1, 'Ada', 5);";

/// Gives `t` these keys, and then maps the rest of the database.
fn treat_one_table(scenario: &Scenario, keys: &str) -> Result<()> {
    let name = &scenario.name;
    let keys = format!("{keys}\n[[pipelines.{name}.tables]]\nfrom = '{name}.*'");
    scenario.configure(|config| (config.from, config.table_keys) = (format!("{name}.t"), keys))
}

fn is_refused(scenario: &Scenario, command: &[&str], cause: &str) -> Result<()> {
    let run = scenario.lontra.run(command)?.exit_code(1)?;
    assert!(run.log.contains(cause), "{run}");
    Ok(())
}

#[test]
fn a_backup_of_withheld_values_is_not_copied() -> Result<()> {
    let others = "CREATE TABLE b1 SELECT id, phone FROM t; CREATE TABLE b2 SELECT id, phone FROM t; \
        CREATE TABLE shops (id INT PRIMARY KEY, town TEXT, phone TEXT); INSERT INTO shops VALUES (1, 'Ulm', 6)";
    let scenario = empty_target(&format!("{MEMBERS} {others}"), "")?;
    treat_one_table(&scenario, "exclude = ['phone']")?;
    is_refused(&scenario, CATCH_UP, ".b2` is not copied, since it has a column `phone`")?;
    assert_eq!(target_rows(&scenario, "b1") + target_rows(&scenario, "b2"), 0);

    scenario.on_source("DROP TABLE b1, b2")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT phone FROM shops")?, ["6"]);

    // The stream never sees this one being made.
    scenario.on_source(
        "CREATE DATABASE {db}_x; CREATE TABLE {db}_x.b SELECT *, 1 AS n FROM t; RENAME TABLE {db}_x.b TO late",
    )?;
    is_refused(&scenario, CATCH_UP, ".late` is not copied, since it has a column `phone`")?;
    assert_eq!(target_rows(&scenario, "late"), 0);
    Ok(())
}

#[test]
fn a_backup_of_a_filtered_table_is_not_copied() -> Result<()> {
    let scenario = empty_target(&format!("{MEMBERS} CREATE TABLE b SELECT * FROM t"), "")?;
    treat_one_table(&scenario, "where = 'id > 1'")?;
    is_refused(&scenario, CATCH_UP, "is not replicated in full")
}

#[test]
fn identical_rows_of_two_shards_are_not_copied_as_one() -> Result<()> {
    let shards = "CREATE TABLE s0 (id INT PRIMARY KEY); CREATE TABLE s1 LIKE s0; \
        INSERT INTO s0 VALUES (1), (2); INSERT INTO s1 VALUES (2), (3)";
    let scenario = empty_target(shards, "lanes = 1")?;
    let name = &scenario.name;
    scenario
        .configure(|config| (config.from, config.table_keys) = (format!("{name}.s?"), format!("to = '{name}.t'")))?;
    is_refused(&scenario, CATCH_UP, "two shards must not hold the same key")?;
    scenario.on_source("DELETE FROM s1 WHERE id = 2")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn rows_that_a_mask_makes_identical_are_not_copied_as_one() -> Result<()> {
    let scenario = empty_target("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (11), (21)", "")?;
    treat_one_table(&scenario, "plugins = [{ use = 'mask', config = { columns = { id = { keep_last = 1 } } } }]")?;
    is_refused(&scenario, CATCH_UP, "gave two rows one key")
}

#[test]
fn a_filter_may_not_read_a_column_that_a_cascade_changes() -> Result<()> {
    let family = |reaction: &str| {
        let tables = format!(
            "CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1), (2); \
             CREATE TABLE t (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) {reaction}); \
             INSERT INTO t VALUES (1, 1), (2, 2), (3, NULL)"
        );
        let scenario = empty_target(&tables, "")?;
        treat_one_table(&scenario, "where = 'p > 0'\nrename = { p = 'parent' }").map(|()| scenario)
    };
    for reaction in ["ON DELETE SET NULL", "ON UPDATE CASCADE"] {
        let scenario = family(reaction)?;
        is_refused(&scenario, CATCH_UP, "changes by a cascade")?;
        treat_one_table(&scenario, "where = 'id < 3'\nrename = { p = 'parent' }")?;
        scenario.catch_up()?;
        assert_eq!(scenario.target_ids()?, [1, 2]);
    }
    let scenario = family("ON DELETE CASCADE")?;
    scenario.catch_up()?;
    scenario.on_source("DELETE FROM p WHERE id = 1")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_ids()?, [2]);
    Ok(())
}

#[test]
fn check_looks_at_the_plugins_of_tables_that_are_still_to_be_made() -> Result<()> {
    let scenario = empty_target("CREATE TABLE t (id INT PRIMARY KEY, age INT, email TEXT)", "")?;
    let name = &scenario.name;
    treat_one_table(&scenario, &format!("plugins = [{{ use = 'audit-log', config = {{ table = '{name}.log' }} }}]"))?;
    is_refused(&scenario, &["check"], "create it for the plugin that writes it")?;
    scenario.target.run(&format!("CREATE DATABASE {name}; CREATE TABLE {name}.log ({AUDIT_COLUMNS})"))?;
    scenario.lontra.run(&["check"])?.success()?;

    treat_one_table(&scenario, &format!("plugins = [{{ path = {:?} }}]", guest("retype")?))?;
    let check = scenario.lontra.run(&["check"])?.success()?;
    assert!(!check.log.contains("matches no table"), "{check}");
    Ok(())
}
