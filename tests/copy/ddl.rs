//! DDL on a table that is partly copied.

use anyhow::Result;

use super::{empty_target, fill, finish, stop_within};

/// Returns whether the copy had to start again.
fn survives(ddl: &str) -> Result<bool> {
    let table = "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9) NOT NULL); CREATE TABLE other LIKE t;";
    let scenario = empty_target(&format!("{table} {}", fill("t", 200, "i, 200 - i")), "read_rate = 40")?;
    stop_within(&scenario, "t")?;
    scenario.on_source(ddl)?;
    Ok(finish(&scenario)?.contains("starts again"))
}

#[test]
fn a_copy_follows_its_table_through_changes_of_shape_and_name() -> Result<()> {
    assert!(!survives(
        "ALTER TABLE t ADD a INT DEFAULT 7 FIRST, MODIFY id BIGINT; UPDATE t SET a = id;
         RENAME TABLE t TO x, other TO t, x TO other; INSERT INTO t VALUES (150, 'new'); UPDATE other SET v = 'w';
         ALTER TABLE other RENAME last; DELETE FROM last WHERE id % 3"
    )?);
    Ok(())
}

#[test]
fn a_table_that_is_emptied_or_dropped_needs_no_more_copying() -> Result<()> {
    assert!(!survives("TRUNCATE t; INSERT INTO t VALUES (1, 'a'), (199, 'b')")?);
    assert!(!survives("DROP TABLE t; CREATE TABLE t (n INT); INSERT INTO t VALUES (199)")?);
    Ok(())
}

#[test]
fn a_shadow_table_takes_the_place_of_one_that_is_partly_copied() -> Result<()> {
    assert!(!survives(
        "CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD n INT; INSERT INTO _t_gho (id, v) SELECT * FROM t;
         RENAME TABLE t TO _t_del, _t_gho TO t; UPDATE t SET n = id; DROP TABLE _t_del"
    )?);
    Ok(())
}

#[test]
fn another_key_starts_the_copy_again() -> Result<()> {
    assert!(survives("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (v); UPDATE t SET id = id + 1")?);
    assert!(survives("ALTER TABLE t DROP id")?);
    Ok(())
}

#[test]
fn ddl_between_the_chunks_of_a_running_copy_loses_nothing() -> Result<()> {
    let schema = format!("CREATE TABLE t (id INT PRIMARY KEY, v INT, KEY (v)); {}", fill("t", 25_000, "i, i"));
    let scenario = empty_target(&format!("{schema} ANALYZE TABLE t"), "memory = '8MiB'\nread_rate = 8000")?;
    let mut daemon = scenario.follow()?;
    for nth in 1..4 {
        testbed::wait_until("the copy advances", || Ok(super::target_rows(&scenario, "t") > nth * 2000))?;
        scenario.on_source(&format!(
            "ALTER TABLE t ADD c{nth} INT DEFAULT {nth} AFTER id; RENAME TABLE t TO u; \
             UPDATE u SET v = v + 1 WHERE id % 500 = {nth}; RENAME TABLE u TO t"
        ))?;
    }
    scenario.on_source("ALTER TABLE t RENAME KEY v TO w")?;
    super::wait_until_copied(&mut daemon)?;
    scenario.ends_equal(daemon)
}
