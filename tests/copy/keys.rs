//! Changes on both sides of a copy's edge, and across it.

use anyhow::Result;

use super::{empty_target, fill, finish, stop_within, target_rows};

const SLOW: &str = "read_rate = 40";

/// Stops the copy of `t` early, makes the changes, and finishes. Returns the log.
fn holds(schema: &str, changes: &str) -> Result<String> {
    let scenario = empty_target(schema, SLOW)?;
    stop_within(&scenario, "t")?;
    scenario.on_source(changes)?;
    finish(&scenario)
}

#[test]
fn keys_of_every_type_divide_a_table_as_the_source_does() -> Result<()> {
    let keys = [
        ("BIGINT", "(i - 50) * 92233720368547758"),
        ("BIGINT UNSIGNED", "CAST(i AS UNSIGNED) * 184467440737095516"),
        ("DECIMAL(30, 20)", "(i - 3) / 7"),
        ("FLOAT", "(i - 3) / 7e0"),
        ("TIME(2)", "SEC_TO_TIME((i - 30) * 7000.25)"),
        ("DATE", "DATE'2000-01-01' + INTERVAL i * 20 DAY"),
        ("TIMESTAMP(3)", "TIMESTAMP'2000-01-01 00:00:00' + INTERVAL i * 1234567 MICROSECOND"),
        ("BINARY(3)", "CHAR(i * 2, 0)"),
        ("BIT(9)", "i * 5"),
        ("VARCHAR(9) COLLATE utf8mb4_0900_ai_ci", "CONCAT(ELT(i % 4 + 1, 'é', 'B', 'a', 'Z'), i)"),
        ("CHAR(9) CHARSET latin1 COLLATE latin1_german2_ci", "CONCAT(ELT(i % 4 + 1, 'ä', 'AE', 'b', 'Ö'), i)"),
    ];
    let (mut schema, mut changes) = (String::new(), String::new());
    for (nth, (kind, value)) in keys.into_iter().enumerate() {
        let table = format!("t{nth:02}");
        schema += &format!("CREATE TABLE {table} (e ENUM('z', 'a'), k {kind}, n INT, PRIMARY KEY (e, k));");
        schema += &fill(&table, 100, &format!("IF(i % 10, 'z', 'a'), {value}, i"));
        changes += &format!(
            "UPDATE {table} SET n = -n WHERE n % 2; DELETE FROM {table} WHERE n % 7 = 0; \
             UPDATE {table} SET e = IF(e = 'a', 'z', 'a') WHERE n % 3 = 0;"
        );
    }
    let scenario = empty_target(&schema, "read_rate = 220\nlanes = 11")?;
    stop_within(&scenario, "t10")?;
    scenario.on_source(&changes)?;
    // Small chunks, so that many keys serve as a bound.
    scenario.configure(|config| config.pipeline_keys = "read_rate = 440\nlanes = 11".into())?;
    assert!(!scenario.catch_up()?.log.contains("healed"));
    scenario.same()
}

#[test]
fn partial_images_cross_the_edge_both_ways() -> Result<()> {
    let rows = fill("t", 200, "i, i, JSON_OBJECT('pad', REPEAT('x', 300), 'n', 1), 'text'");
    let log = holds(
        &format!("CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, j JSON, b TEXT); {rows}"),
        "SET binlog_row_image = MINIMAL, binlog_row_value_options = PARTIAL_JSON;
         UPDATE t SET j = JSON_SET(j, '$.n', 2);
         UPDATE t SET id = -id WHERE id > 190; UPDATE t SET id = 1000 WHERE id = 1;
         UPDATE t SET b = 'moved' WHERE id < 0; DELETE FROM t WHERE id = -191; UPDATE t SET id = 0 WHERE id = -192;
         UPDATE t SET u = 0 WHERE id = 2; UPDATE t SET u = 2 WHERE id = 150; UPDATE t SET u = 150 WHERE id = 2",
    )?;
    assert!(!log.contains("starts again"), "{log}");
    Ok(())
}

#[test]
fn a_huge_transaction_and_an_xa_one_cross_the_edge() -> Result<()> {
    let rows = fill("t", 200, "i, REPEAT('x', 20000)");
    let scenario = empty_target(&format!("CREATE TABLE t (id INT PRIMARY KEY, b TEXT); {rows}"), SLOW)?;
    stop_within(&scenario, "t")?;
    scenario.on_source(
        "SET binlog_row_image = MINIMAL; XA START '{db}'; UPDATE t SET id = 0 WHERE id = 199; XA END '{db}';
         XA PREPARE '{db}'; XA COMMIT '{db}';
         BEGIN; UPDATE t SET id = -id WHERE id > 150; UPDATE t SET b = REPEAT('y', 20000); COMMIT",
    )?;
    scenario.configure(|config| config.pipeline_keys = "memory = '8MiB'".into())?;
    scenario.catches_up_exactly()
}

#[test]
fn cascades_reach_a_child_that_is_partly_copied() -> Result<()> {
    let log = holds(
        &format!(
            "CREATE TABLE z (id INT PRIMARY KEY); {}
             CREATE TABLE t (id INT PRIMARY KEY, z INT, FOREIGN KEY (z) REFERENCES z (id) ON DELETE CASCADE ON UPDATE CASCADE); {}",
            fill("z", 5, "i"),
            fill("t", 200, "i, i % 5 + 1")
        ),
        "DELETE FROM z WHERE id = 2; UPDATE z SET id = 9 WHERE id = 3",
    )?;
    assert!(!log.contains("starts again"), "{log}");
    Ok(())
}

#[test]
fn a_cascade_from_a_row_that_is_not_copied_starts_the_table_again() -> Result<()> {
    let table = "CREATE TABLE t (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE)";
    let schema = format!("{table}; {} UPDATE t SET up = 200 WHERE id < 4", fill("t", 200, "i, NULL"));
    assert!(holds(&schema, "DELETE FROM t WHERE id = 200")?.contains("starts again"));
    Ok(())
}

#[test]
fn a_cascade_that_moves_rows_across_the_edge_starts_the_table_again() -> Result<()> {
    let schema = format!(
        "CREATE TABLE z (id INT PRIMARY KEY); INSERT INTO z VALUES (1), (2);
         CREATE TABLE t (z INT, n INT, PRIMARY KEY (z, n), FOREIGN KEY (z) REFERENCES z (id) ON UPDATE CASCADE); {}",
        fill("t", 200, "i % 2 + 1, i")
    );
    assert!(holds(&schema, "UPDATE z SET id = 0 WHERE id = 2")?.contains("starts again"));
    Ok(())
}

#[test]
fn tables_that_cascade_into_each_other_are_copied_together() -> Result<()> {
    let schema = format!(
        "CREATE TABLE t (id INT PRIMARY KEY, z INT); {} CREATE TABLE z LIKE t; INSERT INTO z SELECT id, 101 - id FROM t;
         ALTER TABLE t ADD FOREIGN KEY (z) REFERENCES z (id) ON DELETE SET NULL;
         ALTER TABLE z ADD FOREIGN KEY (z) REFERENCES t (id) ON DELETE CASCADE",
        fill("t", 100, "i, i")
    );
    let scenario = empty_target(&schema, "read_rate = 200")?;
    let mut daemon = scenario.follow()?;
    for id in 1..10 {
        scenario.on_source(&format!("DELETE FROM t WHERE id = {id}"))?;
    }
    super::wait_until_copied(&mut daemon)?;
    assert!(!daemon.log().contains("starts again"));
    scenario.ends_equal(daemon)
}

#[test]
fn a_table_without_transactions_starts_again_after_a_crash() -> Result<()> {
    let schema = format!("CREATE TABLE t (id INT PRIMARY KEY) ENGINE = MyISAM; {}", fill("t", 200, "i"));
    holds(&schema, "DELETE FROM t WHERE id % 2").map(drop)
}

#[test]
fn the_changes_to_a_keyless_table_wait_for_its_rows() -> Result<()> {
    let scenario = empty_target(&format!("CREATE TABLE t (n INT); {}", fill("t", 120, "i % 40")), SLOW)?;
    stop_within(&scenario, "t")?;
    let mut daemon = scenario.follow()?;
    daemon.wait_for_log("copying:")?;
    testbed::wait_until("the copy has begun again", || Ok(target_rows(&scenario, "t") > 0))?;
    scenario
        .on_source("DELETE FROM t WHERE n = 39; UPDATE t SET n = 99 WHERE n IN (1, 38); INSERT INTO t VALUES (5)")?;
    assert!(target_rows(&scenario, "t") < 100);
    super::wait_until_copied(&mut daemon)?;
    assert!(!daemon.log().contains("healed"));
    scenario.ends_equal(daemon)
}
