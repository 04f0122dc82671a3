use std::fs::{self, File};
use std::io::read_to_string;
use std::os::unix::fs::{MetadataExt, symlink};

use anyhow::Result;

use super::{DELETING, FOLDERS, Site};
use crate::mask::was_ever_written;

#[test]
fn a_path_that_leaves_its_root_pauses_at_its_row_and_is_not_quoted() -> Result<()> {
    let site = Site::started(FOLDERS)?;
    site.put("outside/zq7-private", "private")?;
    site.put("from/out/zq7-new", "harm")?;
    site.put("from/good", "good")?;
    symlink("../outside", site.path("from/in"))?;
    symlink("../outside", site.path("to/out"))?;
    let absolute = site.path("outside/zq7-private").display().to_string();
    let cases = [
        ("../outside/zq7-private", "`..`"),
        (&absolute, "absolute"),
        ("in/zq7-private", "by a link"),
        ("out/zq7-new", "by a link"),
        (r"zq7\0", "nul"),
    ];
    for (path, cause) in cases {
        site.name(1, path)?;
        let log = site.fails_to_catch_up(&[cause])?.log;
        assert!(log.contains(".t`") && !log.contains("zq7"), "{log}");
        let status = site.lontra.status()?;
        site.command("skip", &[status["paused_at"].as_str().unwrap_or_default()])?;
        site.catch_up()?;
        site.on_source("SET sql_log_bin = 0; DELETE FROM t")?;
    }
    site.on_source("INSERT INTO t (id, path) VALUES (2, 'good'), (3, NULL), (4, '')")?;
    site.catches_up_exactly()?;
    assert_eq!((site.get("to/good"), site.pending()?), (Some("good".into()), vec![]));
    assert_eq!(fs::read_dir(site.path("outside"))?.count(), 1);
    assert!(!was_ever_written(&site.target, "zq7")?);
    Ok(())
}

#[test]
fn a_file_is_never_overwritten_in_place_and_is_skipped_only_if_identical() -> Result<()> {
    let site = Site::started(FOLDERS)?;
    site.put("from/a", "first")?;
    site.name(1, "a")?;
    site.catch_up()?;
    let reader = File::open(site.path("to/a"))?;
    site.name(2, "a")?;
    site.catch_up()?;
    assert_eq!(site.path("to/a").metadata()?.ino(), reader.metadata()?.ino());

    site.put("from/a", "other")?;
    site.on_source("UPDATE t SET pad = 'new image' WHERE id = 1")?;
    site.catch_up()?;
    assert_eq!((site.get("to/a"), read_to_string(reader)?), (Some("other".into()), "first".into()));
    Ok(())
}

#[test]
fn a_crash_shows_no_row_before_its_file_and_leaves_nothing_behind() -> Result<()> {
    let site = Site::started(FOLDERS)?;
    site.put("from/x/a", "a")?;
    site.name(1, "x/a")?;
    site.crashes_at("before-files-renamed")?;
    assert_eq!((site.target_ids()?, site.get("to/x/a"), site.staging_folders()?), (vec![], None, 1));
    site.crashes_at("after-files")?;
    assert_eq!((site.target_ids()?, site.get("to/x/a")), (vec![], Some("a".into())));
    site.catches_up_exactly()?;
    assert_eq!(site.staging_folders()?, 0);
    Ok(())
}

#[test]
fn a_huge_transaction_brings_the_files_of_all_its_parts() -> Result<()> {
    huge_transaction("")
}

#[test]
fn a_split_transaction_brings_the_files_of_all_its_parts() -> Result<()> {
    huge_transaction("split_transactions = true")
}

fn huge_transaction(keys: &str) -> Result<()> {
    let site = Site::started(&format!("{DELETING}\nmemory = '8MiB'\n{keys}"))?;
    let there = || (1..=400).filter(|id| id % 10 != 0);
    there().try_for_each(|id| site.put(&format!("from/{}/{id}", id % 7), id.to_string()))?;
    site.on_source(
        "INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
         SELECT i, CONCAT(i % 7, '/', i), REPEAT('x', 10000) FROM n",
    )?;
    site.catches_up_exactly()?;
    let arrived = || there().filter(|id| site.get(&format!("to/{}/{id}", id % 7)) == Some(id.to_string())).count();
    assert_eq!((arrived(), site.pending()?.len()), (360, 20));
    assert_eq!(site.lontra.status()?["pending_files"]["count"], 40);

    // The last part names a file again that the first lets go of.
    site.on_source("BEGIN; DELETE FROM t; INSERT INTO t (id, path) VALUES (999, '1/1'); COMMIT")?;
    site.catches_up_exactly()?;
    assert_eq!((arrived(), site.get("to/1/1"), site.pending()?), (1, Some("1".into()), vec![]));
    Ok(())
}

#[test]
fn check_verifies_both_roots() -> Result<()> {
    let site = Site::new(FOLDERS)?;
    site.command("check", &[])?;
    assert_eq!(fs::read_dir(site.path("to"))?.count(), 0);
    let cases = [
        ("", 2, "has no `files`"),
        ("files = { from = 'gone', to = 'to' }", 1, "`files.from` gone: there is no such folder"),
        ("files = { from = 'from', to = 'lontra.toml' }", 1, "`files.to` lontra.toml: there is no such folder"),
        ("files = { from = '.', to = 'to' }", 2, "overlap"),
    ];
    for (keys, exit, cause) in cases {
        site.configure(|config| config.pipeline_keys = keys.into())?;
        for command in ["check", "run"] {
            let log = site.lontra.run(&[command])?.exit_code(exit)?.log;
            assert!(log.contains(cause) && log.contains("help:"), "{log}");
        }
    }
    let resolver = testbed::repo_root().join("host/assets/plugins/file.wasm");
    site.configure(|config| {
        config.pipeline_keys.clear();
        config.table_keys = format!("plugins = [{{ path = {resolver:?}, config.paths = ['{{path}}'] }}]");
    })?;
    assert!(site.lontra.run(&["check"])?.exit_code(1)?.log.contains("name files, but the pipeline has no `files`"));
    Ok(())
}
