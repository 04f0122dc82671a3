use anyhow::Result;
use testbed::wait_until;

use super::{DELETING, FOLDERS, Site};

/// Rows 1, 2 and so on name the files, and all are on the target.
fn site_with(keys: &str, paths: &[&str]) -> Result<Site> {
    let site = Site::started(keys)?;
    for (path, id) in paths.iter().zip(1..) {
        site.put(&format!("from/{path}"), path)?;
        site.name(id, path)?;
    }
    site.catch_up().map(|_| site)
}

fn left(site: &Site) -> String {
    ["a", "b", "c"].iter().filter_map(|path| site.get(&format!("to/{path}"))).collect()
}

#[test]
fn nothing_is_deleted_by_default() -> Result<()> {
    let site = site_with(FOLDERS, &["a"])?;
    site.on_source("DELETE FROM t")?;
    site.catches_up_exactly()?;
    assert_eq!(left(&site), "a");
    Ok(())
}

#[test]
fn a_file_stays_while_any_row_names_it() -> Result<()> {
    let site = site_with(DELETING, &["a", "a", "b", "c"])?;
    let steps = [
        ("DELETE FROM t WHERE id = 1; UPDATE t SET pad = 'x'; UPDATE t SET id = 5 WHERE id = 4", "abc"),
        ("INSERT INTO t (id, path) VALUES (6, 'a'); DELETE FROM t WHERE id = 6", "abc"),
        ("UPDATE t SET path = NULL WHERE id = 3; INSERT INTO t (id, path) VALUES (7, './b')", "abc"),
        ("UPDATE t SET path = 'c' WHERE id = 7", "ac"),
    ];
    for (sql, expected) in steps {
        site.on_source(sql)?;
        site.catch_up()?;
        assert_eq!(left(&site), expected, "{sql}");
    }
    let daemon = site.follow()?;
    site.on_source("DELETE FROM t WHERE id = 2")?;
    wait_until("the file goes", || Ok(left(&site) == "c"))?;
    assert_eq!(site.get("from/a"), Some("a".into()));
    site.ends_equal(daemon)
}

#[test]
fn a_row_that_moves_between_shards_keeps_its_file() -> Result<()> {
    let site = Site::new(DELETING)?;
    site.on_source("CREATE TABLE s0 LIKE t; CREATE TABLE s1 LIKE t")?;
    site.configure(|config| {
        config.from = format!("{}.s[0-1]", site.name);
        config.table_keys += &format!("\nto = '{}.t'", site.name);
    })?;
    site.catch_up()?;
    site.put("from/a", "a")?;
    let steps = [
        ("INSERT INTO s0 (id, path) VALUES (1, 'a')", "a"),
        ("BEGIN; INSERT INTO s1 SELECT * FROM s0; DELETE FROM s0; COMMIT", "a"),
        ("DELETE FROM s1", ""),
    ];
    for (sql, expected) in steps {
        site.on_source(sql)?;
        site.catch_up()?;
        assert_eq!(left(&site), expected, "{sql}");
    }
    Ok(())
}

#[test]
fn a_deletion_follows_the_commit_and_survives_a_crash() -> Result<()> {
    let site = site_with(DELETING, &["a", "b", "c"])?;
    for (id, failpoint, before, after) in [(1, "after-lane", "abc", "bc"), (2, "before-files-deleted", "bc", "c")] {
        site.on_source(&format!("DELETE FROM t WHERE id = {id}"))?;
        site.crashes_at(failpoint)?;
        assert!(!site.target_ids()?.contains(&id) && left(&site) == before);
        site.catch_up()?;
        assert_eq!(left(&site), after);
    }
    site.on_source("DELETE FROM t")?;
    site.crashes_at("before-files-deleted")?;
    site.name(4, "c")?;
    site.catches_up_exactly()?;
    assert_eq!(left(&site), "c");
    Ok(())
}

#[test]
fn a_skipped_transaction_deletes_nothing_and_leaves_nothing_pending() -> Result<()> {
    let site = site_with(DELETING, &["a"])?;
    site.on_target("ALTER TABLE t MODIFY pad VARCHAR(1)")?;
    let mut daemon = site.follow()?;
    site.on_source("UPDATE t SET path = 'missing', pad = 'too long'")?;
    site.command("skip", &[&site.paused_at(&mut daemon)?])?;
    site.on_source("INSERT INTO t (id) VALUES (2)")?;
    site.wait_for_rows(&[1, 2])?;
    daemon.terminate()?.success()?;
    site.catch_up()?;
    assert_eq!((left(&site), site.pending()?), ("a".into(), vec![]));
    Ok(())
}
