//! The `ddl` setting, and DDL under other names. The SQL cases cover the statements themselves.

use anyhow::Result;
use testbed::{Options, compare};

use crate::harness::{Scenario, TABLES};

#[test]
fn pause_waits_at_each_statement_for_the_operator() -> Result<()> {
    const ALTER: &str = "ALTER TABLE t ADD n INT DEFAULT 7 FIRST";
    let scenario = Scenario::shared(TABLES)?;
    scenario.configure(|config| config.pipeline_keys = "ddl = 'pause'".into())?;
    let mut daemon = scenario.follow()?;
    scenario.insert(1)?;
    scenario.on_source(&format!("{ALTER}; INSERT INTO t VALUES (8, 2, 'wider')"))?;

    let position = scenario.paused_at(&mut daemon)?;
    let shown = scenario.command("skip", &[])?;
    assert!(shown.stdout.contains("ALTER TABLE"), "lontra {shown}");
    assert_eq!(scenario.target_ids()?, [1]);

    scenario.on_target(ALTER)?;
    scenario.command("skip", &[&position])?;
    scenario.wait_for_state("running")?;
    scenario.ends_equal(daemon)
}

#[test]
fn ignore_leaves_the_target_alone_and_still_reads_the_new_shape() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")?;
    scenario.configure(|config| config.pipeline_keys = "ddl = 'ignore'".into())?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, 10, 100); TRUNCATE t; ALTER TABLE t DROP a")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (2, 200)")?;
    scenario.catch_up()?;
    let rows = scenario.target_column("SELECT CONCAT_WS(' ', id, IFNULL(a, 'NULL'), b) FROM t ORDER BY id")?;
    assert_eq!(rows, ["1 10 100", "2 NULL 200"]);
    Ok(())
}

#[test]
fn statements_reach_a_renamed_database_and_leave_its_namesake_alone() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    let copy = format!("{}copy", scenario.name);
    scenario.on_target(&format!("CREATE DATABASE {copy}; USE {copy}; {TABLES}"))?;
    let writer = scenario.target.writer(&copy)?;
    scenario.configure(|config| (config.target, config.table_keys) = (writer.url(), format!("to = '{copy}.*'")))?;
    let namesake = compare::Snapshot::take(&scenario.target, &scenario.name)?;
    scenario.catch_up()?;

    scenario.insert(1)?;
    scenario.on_source(
        "ALTER TABLE {db}.t ADD note VARCHAR(20) DEFAULT '{db}.t';
         CREATE TABLE twin LIKE `{db}`.`t`;
         CREATE TABLE child (t INT, FOREIGN KEY (t) REFERENCES {db}.t (id));
         CREATE INDEX by_v ON {db}.t (v);
         INSERT INTO twin SELECT * FROM t;
         RENAME TABLE twin TO {db}.renamed;
         DROP TABLE {db}.keyless;
         INSERT INTO child VALUES (1)",
    )?;
    scenario.catch_up()?;
    compare::same(&scenario.source, &scenario.name, &scenario.target, &copy)?;
    assert_eq!(compare::Snapshot::take(&scenario.target, &scenario.name)?, namesake);
    Ok(())
}

#[test]
fn statements_reach_a_renamed_table_and_no_other() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.on_target("RENAME TABLE t TO mirror")?;
    scenario.configure(|config| {
        config.from = format!("{}.t", scenario.name);
        config.table_keys = format!("to = '{}.mirror'", scenario.name);
    })?;
    scenario.catch_up()?;
    scenario.insert(1)?;
    scenario
        .on_source("TRUNCATE t; ALTER TABLE t ADD t INT; DROP TABLE keyless; INSERT INTO t VALUES (2, 'two', 22)")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT CONCAT_WS(' ', id, v, t) FROM mirror")?, ["2 two 22"]);
    assert_eq!(scenario.target_column("SHOW TABLES")?, ["keyless", "mirror"]);
    Ok(())
}

#[test]
fn users_views_routines_and_triggers_stay_behind() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    scenario.catch_up()?;
    scenario.on_source(
        "CREATE USER {db}guest; GRANT SELECT ON {db}.t TO {db}guest; FLUSH PRIVILEGES;
         CREATE VIEW seen AS SELECT id FROM t;
         CREATE PROCEDURE wipe() DELETE FROM t;
         CREATE TRIGGER note AFTER INSERT ON t FOR EACH ROW INSERT INTO keyless VALUES (0)",
    )?;
    scenario.insert(1)?;
    scenario.catches_up_exactly()?;
    let arrived = scenario.target_column(
        "SELECT user FROM mysql.user WHERE user = '{db}guest'
         UNION SELECT table_name FROM information_schema.views WHERE table_schema = '{db}'
         UNION SELECT routine_name FROM information_schema.routines WHERE routine_schema = '{db}'
         UNION SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = '{db}'",
    )?;
    assert_eq!(arrived, [""; 0]);
    Ok(())
}

#[test]
fn a_temporary_table_from_before_a_restart_or_the_start_spares_the_real_one() -> Result<()> {
    let scenario = Scenario::with_own_source(Options::default(), TABLES)?;
    let shadowing = || -> Result<_> {
        let mut session = scenario.source.connect_to(&scenario.name)?;
        session.run("SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (a INT)")?;
        Ok(session)
    };
    let mut unseen = shadowing()?;
    scenario.catch_up()?;
    let mut seen = shadowing()?;
    scenario.insert(1)?;
    scenario.catch_up()?;
    seen.run("TRUNCATE t")?;
    scenario.catches_up_exactly()?;
    unseen.run("TRUNCATE t")?;
    scenario.fails_to_catch_up(&["temporary table"]).map(drop)
}

#[test]
fn labels_that_the_catalog_cannot_print_are_written_by_their_true_text() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, e ENUM('😀', '😁', '?'), s SET('😀', 'a?'))")?;
    scenario.on_target("ALTER TABLE t MODIFY e ENUM('?', '😁', '😀'), MODIFY s SET('a?', '😀')")?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, 1, 1), (2, 3, 2)")?;
    scenario.catch_up()?;
    assert_eq!(scenario.target_column("SELECT CONCAT(e + 0, ' ', s + 0) FROM t ORDER BY id")?, ["3 2", "1 1"]);
    Ok(())
}

#[test]
fn a_copied_table_whose_labels_the_source_cannot_print_waits_for_the_operator() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT, e ENUM('😀', '😁'))")?;
    let mut daemon = scenario.follow()?;
    scenario.on_source("INSERT INTO t VALUES (1, 2); CREATE TABLE copy SELECT * FROM t")?;
    let position = scenario.paused_at(&mut daemon)?;
    scenario.on_target("CREATE TABLE copy LIKE t")?;
    scenario.command("skip", &[&position])?;
    scenario.wait_for_state("running")?;
    scenario.ends_equal(daemon)
}

#[test]
fn definitions_stored_without_collations_and_keys_get_them_unless_ddl_lies_ahead() -> Result<()> {
    let table = "(id INT PRIMARY KEY, v CHAR(2) COLLATE latin1_german1_ci)";
    let scenario = Scenario::shared(&format!("CREATE TABLE still {table}; CREATE TABLE altered {table}"))?;
    scenario.catch_up()?;
    // Under other names the fields are as good as absent, as the first release left them.
    scenario.on_target(
        "UPDATE lontra.definitions SET revision = REPLACE(REPLACE(revision, 'collation', 'collatioX'), 'primary_key', 'primary_keX')
         WHERE pipeline = '{db}' AND tbl <> ''",
    )?;
    scenario.on_source("INSERT INTO altered VALUES (1, 'a'); ALTER TABLE altered DROP PRIMARY KEY")?;
    let complete = || {
        scenario.target_column(
            "SELECT tbl FROM lontra.definitions WHERE pipeline = '{db}' AND revision LIKE '%primary_key%'
             AND revision LIKE '%collation_latin1_german1_ci%' ORDER BY tbl",
        )
    };
    scenario.catch_up()?;
    assert_eq!(complete()?, ["still"]);
    scenario.catches_up_exactly()?;
    assert_eq!(complete()?, ["altered", "still"]);
    Ok(())
}
