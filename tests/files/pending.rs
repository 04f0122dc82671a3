use anyhow::Result;
use testbed::wait_until;

use super::{FOLDERS, Site};

#[test]
fn a_missing_file_is_listed_and_retried_across_restarts() -> Result<()> {
    let site = Site::started(FOLDERS)?;
    site.on_source("INSERT INTO t (id, path) VALUES (1, 'it''s läte'), (2, 'later')")?;
    site.crashes_at("after-lane")?;
    assert_eq!((site.target_ids()?, site.pending()?), (vec![1, 2], vec!["it's läte".into(), "later".into()]));
    let text = site.command("status", &[])?.stdout;
    assert!(text.contains("2 pending") && text.contains("later for"), "{text}");

    site.put("from/it's läte", "1")?;
    site.catch_up()?;
    assert_eq!((site.get("to/it's läte"), site.pending()?), (Some("1".into()), vec!["later".into()]));

    let daemon = site.follow()?;
    let attempts = || Ok::<_, anyhow::Error>(site.lontra.status()?["pending_files"]["oldest"][0]["attempts"].as_u64());
    wait_until("it has tried again", || Ok(attempts()? > Some(1)))?;
    site.put("from/later", "2")?;
    wait_until("nothing is pending", || Ok(site.pending()?.is_empty()))?;
    assert_eq!(site.get("to/later"), Some("2".into()));
    site.ends_equal(daemon)
}

#[test]
fn a_missing_file_is_forgotten_when_the_last_row_stops_naming_it() -> Result<()> {
    let site = Site::started(FOLDERS)?;
    let steps = [
        ("INSERT INTO t (id, path) VALUES (1, 'a'), (2, 'a'), (3, 'b')", &["a", "b"][..]),
        ("DELETE FROM t WHERE id = 1; UPDATE t SET id = 4 WHERE id = 3; UPDATE t SET pad = 'x'", &["a", "b"]),
        ("UPDATE t SET path = 'c' WHERE id = 2", &["b", "c"]),
        ("INSERT INTO t (id, path) VALUES (5, 'd'); DELETE FROM t", &[]),
    ];
    for (sql, pending) in steps {
        site.on_source(sql)?;
        site.catch_up()?;
        assert_eq!(site.pending()?, pending, "{sql}");
    }
    Ok(())
}
