//! Which changes to the files are taken up.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{FILE, RELOADED, Rig, build};

#[test]
fn a_file_is_reloaded_however_it_is_replaced() -> Result<()> {
    let rig = Rig::start("")?;
    let reloads = |letter: char, change: &dyn Fn(Vec<u8>) -> Result<()>| -> Result<()> {
        rig.logs(RELOADED, || change(build(letter)?))?;
        ensure!(rig.next_row("stamp")? == format!("{letter}0"), "{}", rig.daemon.log());
        Ok(())
    };
    let link = |to: &str, name: &str| -> Result<()> {
        symlink(to, rig.path("link"))?;
        Ok(fs::rename(rig.path("link"), rig.path(name))?)
    };
    let save_in = |folder: &str, code: Vec<u8>| -> Result<()> {
        fs::create_dir_all(rig.path(folder))?;
        Ok(fs::write(rig.path(folder).join("stamp.wasm"), code)?)
    };
    reloads('b', &|code| save_in("plugins", code))?;
    reloads('a', &|code| rig.install(&code))?;
    // As Kubernetes lays out a volume, and then updates it.
    reloads('b', &|code| {
        save_in("plugins/..1", code)?;
        link("..1", "plugins/..data")?;
        link("..data/stamp.wasm", FILE)
    })?;
    reloads('a', &|code| save_in("plugins/..2", code).and_then(|()| link("..2", "plugins/..data")))?;
    reloads('b', &|code| save_in("plugins/..2", code))?;
    rig.logs("cannot read it", || Ok(fs::remove_dir_all(rig.path("plugins"))?))?;
    reloads('a', &|code| save_in("plugins", code))
}

#[test]
fn a_change_to_a_plugins_config_needs_no_restart() -> Result<()> {
    let rig = Rig::start("")?;
    rig.logs(RELOADED, || rig.configure("stamp", "1"))?;
    rig.logs("invalid TOML", || rig.scenario.lontra.configure("[pipelines"))?;
    rig.refuses("unknown field `colour`", || rig.configure("stamp", "2', colour = 'red"))?;
    assert_eq!(rig.next_row("stamp")?, "a1");
    rig.logs(RELOADED, || rig.configure("stamp", "2"))?;
    rig.logs("invalid TOML", || rig.scenario.lontra.configure("[pipelines"))?;
    rig.logs(RELOADED, || rig.install(&build('b')?))?;
    assert_eq!(rig.next_row("stamp")?, "b2");

    // The first half is valid by itself, and must not run.
    let mut config = rig.scenario.config.clone();
    config.table_keys = format!("[[pipelines.{}.tables.plugins]]\npath = '{FILE}'", rig.scenario.name);
    let half = config.to_toml(&rig.scenario.name) + "config.column = 'stamp'\nconfig.label = '3'";
    let seen = rig.daemon.log().len();
    rig.logs(RELOADED, || {
        let mut file = File::create(rig.path("lontra.toml"))?;
        let (first, second) = half.split_at(half.find("config.label").context("no label")?);
        file.write_all(first.as_bytes())?;
        thread::sleep(Duration::from_millis(500));
        Ok(file.write_all(second.as_bytes())?)
    })?;
    assert!(!rig.daemon.log()[seen..].contains("missing field"), "{}", rig.daemon.log());
    assert_eq!(rig.next_row("stamp")?, "b3");
    assert_eq!(rig.daemon.log().matches("streaming from").count(), 1, "{}", rig.daemon.log());
    Ok(())
}
