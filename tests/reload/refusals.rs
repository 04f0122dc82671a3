//! A version that fails its trial leaves the old one running.

use std::fs::{self, File};

use anyhow::Result;

use super::{FILE, RELOADED, Rig, build};
use crate::mask::was_ever_written;

#[test]
fn a_bad_file_leaves_the_old_version_running_and_quotes_no_row() -> Result<()> {
    const SECRET: &str = "withheld@example.org";
    let rig = Rig::start("")?;
    // The guest overwrites the address, so the target must never see it.
    rig.logs(RELOADED, || rig.configure("email", "0"))?;
    rig.scenario.on_source(&format!("INSERT INTO t (email) VALUES ('{SECRET}')"))?;
    assert_eq!(rig.next_row("email")?, "a0");

    let good = build('b')?;
    rig.refuses("cannot be loaded", || rig.install(&good[..good.len() / 2]))?;
    rig.refuses("not WebAssembly", || rig.install(b"<html>"))?;
    rig.refuses("it panicked", || rig.install(&build('!')?))?;
    let text = rig.scenario.command("status", &[])?.stdout;
    assert!(text.contains("on a recent row") && text.contains(".t`"), "{text}");
    rig.refuses("cannot read it", || Ok(fs::remove_file(rig.path(FILE))?))?;
    assert_eq!(rig.next_row("email")?, "a0");
    assert!(!(text + &rig.daemon.log()).contains(SECRET) && !was_ever_written(&rig.scenario.target, SECRET)?);

    rig.install(&good)?;
    rig.status_of('b')?;
    assert_eq!(rig.next_row("email")?, "b0");
    Ok(())
}

#[test]
fn output_that_the_target_cannot_take_is_refused_until_it_can() -> Result<()> {
    let rig = Rig::start("")?;
    let alter = |how: &str| rig.scenario.on_target(&format!("ALTER TABLE t {how}; ALTER TABLE keyless {how}"));
    rig.next_row("stamp")?;
    rig.refuses("more than 8 characters", || rig.configure("stamp", "12345678"))?;
    rig.refuses("a value that is no INT", || rig.configure("txn", "0"))?;
    rig.refuses("has no column `mark`", || rig.configure("mark", "0"))?;
    alter("ADD mark TEXT, MODIFY stamp VARCHAR(8) NOT NULL")?;
    rig.refuses("has no default on the target", || rig.configure("mark", "0"))?;
    assert_eq!(rig.next_row("stamp")?, "a0");

    alter("MODIFY stamp VARCHAR(8) NOT NULL DEFAULT '-'")?;
    rig.logs(RELOADED, || Ok(File::open(rig.path(FILE))?.set_times(touched())?))?;
    assert_eq!(rig.next_row("CONCAT(stamp, mark)")?, "-a0");
    Ok(())
}

fn touched() -> fs::FileTimes {
    let now = std::time::SystemTime::now();
    fs::FileTimes::new().set_accessed(now).set_modified(now)
}
