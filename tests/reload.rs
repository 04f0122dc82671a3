//! Hot reload. The guest `stamp` writes its build and its config's label into each row on the target.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use testbed::{Daemon, wait_until};

use crate::harness::Scenario;
use crate::mask::was_ever_written;

/// The guest ignores `plain`, and a change applied twice would show in `keyless`.
const SCHEMA: &str = "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, txn INT, email TEXT);
    CREATE TABLE keyless (txn INT, email TEXT); CREATE TABLE plain (id INT PRIMARY KEY)";
const FILE: &str = "plugins/stamp.wasm";
const RELOADED: &str = "reloaded plugins/stamp.wasm";
const REFUSED: &str = "not reloaded";

/// Build `!` panics on every row, and build `X` on the address `breaks@X`.
fn build(letter: char) -> Result<Vec<u8>> {
    let folder =
        std::env::var_os("LONTRA_TEST_GUESTS").context("LONTRA_TEST_GUESTS is not set: use `cargo xtask test`")?;
    let mut code = fs::read(Path::new(&folder).join("stamp.wasm"))?;
    let mark = code.windows(7).position(|bytes| bytes == b"build=a").context("the guest has no mark")?;
    code[mark + 6] = letter as u8;
    Ok(code)
}

fn plugins(column: &str, label: &str) -> String {
    format!("plugins = [{{ path = '{FILE}', config = {{ column = '{column}', label = '{label}' }} }}]")
}

/// A daemon that has started with build `a` and label `0`.
struct Rig {
    scenario: Scenario,
    daemon: Daemon,
}

impl Rig {
    fn start(pipeline_keys: &str) -> Result<Self> {
        let mut scenario = Scenario::shared(SCHEMA)?;
        scenario.on_target("ALTER TABLE t ADD stamp VARCHAR(8); ALTER TABLE keyless ADD stamp VARCHAR(8)")?;
        (scenario.config.pipeline_keys, scenario.config.table_keys) = (pipeline_keys.into(), plugins("stamp", "0"));
        scenario.configure(|_| ())?;
        fs::create_dir(scenario.lontra.folder().join("plugins"))?;
        fs::write(scenario.lontra.folder().join(FILE), build('a')?)?;
        Ok(Self { daemon: scenario.follow()?, scenario })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scenario.lontra.folder().join(name)
    }

    fn install(&self, code: &[u8]) -> Result<()> {
        fs::write(self.path("next"), code)?;
        Ok(fs::rename(self.path("next"), self.path(FILE))?)
    }

    fn configure(&self, column: &str, label: &str) -> Result<()> {
        self.scenario.configure(|config| config.table_keys = plugins(column, label))
    }

    /// Makes a change, and waits until the daemon has logged `text` once more.
    fn logs(&self, text: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let seen = self.daemon.log().len();
        change()?;
        let logged = wait_until(&format!("the daemon logs `{text}`"), || Ok(self.daemon.log()[seen..].contains(text)));
        logged.with_context(|| self.daemon.log())
    }

    /// Makes a change that both the log and `status` refuse for `cause`.
    fn refuses(&self, cause: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        self.logs(cause, change)?;
        self.status_when(|plugins| plugins["refused"]["cause"].as_str().is_some_and(|said| said.contains(cause)))
            .map(drop)
    }

    fn status_when(&self, ready: impl Fn(&Value) -> bool) -> Result<Value> {
        let mut plugins = Value::Null;
        let waited = wait_until("the status changes", || {
            plugins = self.scenario.lontra.status()?["plugins"].take();
            Ok(ready(&plugins))
        });
        waited.with_context(|| format!("{plugins}\n{}", self.daemon.log()))?;
        Ok(plugins)
    }

    fn status_of(&self, letter: char) -> Result<Value> {
        let hash = format!("{:x}", Sha256::digest(build(letter)?));
        self.status_when(|plugins| plugins["running"][0]["hash"] == hash && plugins["refused"].is_null())
    }

    /// Sends a row through, and gives what the target's `column` got.
    fn next_row(&self, column: &str) -> Result<String> {
        let mut source = self.scenario.source.connect_to(&self.scenario.name)?;
        source.run("INSERT INTO t (email) VALUES ('ana@example.org')")?;
        let id: u32 = source.value("SELECT LAST_INSERT_ID()")?;
        let arrived = wait_until("the row arrives", || Ok(self.scenario.target_ids()?.contains(&id)));
        arrived.with_context(|| self.daemon.log())?;
        Ok(self.scenario.target_column(&format!("SELECT IFNULL({column}, 'NULL') FROM t WHERE id = {id}"))?.concat())
    }

    fn stale_tables(&self, tables: &[&str]) -> Value {
        tables.iter().map(|table| format!("{}.{table}", self.scenario.name)).collect()
    }
}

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
fn status_shows_the_swap_and_the_stale_tables_even_after_a_restart() -> Result<()> {
    let mut rig = Rig::start("")?;
    let first = rig.status_of('a')?;
    assert_eq!((&first["running"][0]["swapped_at"], &first["stale_tables"]), (&Value::Null, &json!([])));
    // The other tests write to this source too, so its end only bounds the position.
    let before = rig.scenario.source.binlog_end()?;
    rig.next_row("stamp")?;
    rig.install(&build('b')?)?;
    let swapped = rig.status_of('b')?;
    let position = swapped["running"][0]["swapped_at"].as_str().context("no position")?;
    let (file, offset) = position.split(' ').next().and_then(|place| place.split_once(':')).context("no place")?;
    let place = (file.to_owned(), offset.parse()?);
    assert!(before < place && place <= rig.scenario.source.binlog_end()?, "{position}");
    assert_eq!(swapped["stale_tables"], rig.stale_tables(&["keyless", "t"]));
    let text = rig.scenario.command("status", &[])?.stdout;
    let hash = &swapped["running"][0]["hash"].as_str().context("no hash")?[..12];
    assert!([hash, position, ".keyless: its earlier rows"].iter().all(|part| text.contains(part)), "{text}");

    rig.daemon.terminate()?.success()?;
    rig.scenario.catch_up()?;
    assert_eq!(rig.scenario.lontra.status()?["plugins"], swapped);

    rig.scenario.configure(|config| config.table_keys = plugins("stamp", "1"))?;
    rig.daemon = rig.scenario.follow()?;
    let restarted = rig.status_when(|plugins| *plugins != swapped)?;
    assert_ne!(restarted["running"][0]["config_hash"], swapped["running"][0]["config_hash"]);
    assert_eq!(restarted["stale_tables"], rig.stale_tables(&["keyless", "plain", "t"]));
    Ok(())
}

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
    rig.refuses("no plugin writes column `stamp`", || rig.configure("mark", "0"))?;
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

#[test]
fn of_the_config_file_only_a_plugins_config_is_applied() -> Result<()> {
    let rig = Rig::start("")?;
    rig.logs(RELOADED, || rig.configure("stamp", "1"))?;
    rig.logs("invalid TOML", || rig.scenario.lontra.configure("[pipelines"))?;
    rig.refuses("unknown field `colour`", || rig.configure("stamp", "2', colour = 'red"))?;
    rig.refuses("a change to `lanes`, `tables`, which needs a restart", || {
        rig.scenario.configure(|config| {
            config.pipeline_keys = "lanes = 2".into();
            config.table_keys = plugins("stamp", "2") + "\nallow_triggers = true";
        })
    })?;
    assert_eq!(rig.next_row("stamp")?, "a1");
    rig.logs(RELOADED, || rig.install(&build('b')?))?;
    assert_eq!(rig.next_row("stamp")?, "b1");
    let renamed = rig.scenario.config.to_toml("other");
    rig.logs("new pipeline `other`, which needs a restart", || rig.scenario.lontra.configure(&renamed))?;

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
    Ok(())
}

#[test]
fn a_pipeline_paused_by_a_plugin_goes_on_when_a_good_version_arrives() -> Result<()> {
    let mut rig = Rig::start("")?;
    rig.next_row("stamp")?;
    rig.scenario.on_source("INSERT INTO t (email) VALUES ('breaks@a')")?;
    rig.scenario.paused_at(&mut rig.daemon)?;
    rig.refuses("on a recent row", || rig.install(&build('!')?))?;
    assert_eq!(rig.scenario.lontra.status()?["state"], "paused");

    rig.install(&build('b')?)?;
    rig.next_row("stamp")?;
    assert_eq!(rig.scenario.target_column("SELECT stamp FROM t ORDER BY id")?, ["a0", "b0", "b0"]);
    Ok(())
}

#[test]
fn a_skipped_row_does_not_block_later_versions() -> Result<()> {
    let mut rig = Rig::start("")?;
    rig.logs(RELOADED, || rig.configure("stamp", "1"))?;
    rig.scenario.on_source("INSERT INTO t (email) VALUES ('breaks@a')")?;
    let position = rig.scenario.paused_at(&mut rig.daemon)?;
    rig.scenario.command("skip", &[&position])?;
    rig.logs(RELOADED, || rig.configure("stamp", "2"))?;
    assert_eq!(rig.next_row("stamp")?, "a2");
    Ok(())
}

#[test]
fn a_swap_waits_for_the_end_of_a_huge_transaction() -> Result<()> {
    let rig = Rig::start("memory = '8MiB'")?;
    let mut target = rig.scenario.target.connect_to(&rig.scenario.name)?;
    // Holds the transaction up a third of the way through its twenty or so parts.
    target.run("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; BEGIN; INSERT INTO t (id) VALUES (300)")?;
    rig.scenario.on_source(
        "INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
         SELECT i, 0, REPEAT('x', 10000) FROM n",
    )?;
    wait_until("the first parts arrive", || Ok(target.value::<u32>("SELECT COUNT(*) FROM t")? > 1))?;
    rig.logs("passed its trial", || rig.configure("stamp", "1"))?;
    rig.logs(RELOADED, || target.run("ROLLBACK"))?;
    assert_eq!(rig.next_row("stamp")?, "a1");
    let stamps =
        rig.scenario.target_column("SELECT CONCAT(COUNT(*), ' ', COUNT(DISTINCT stamp)) FROM t WHERE txn = 0")?;
    assert_eq!(stamps, ["1000 1"]);
    Ok(())
}

/// Commits transactions of three rows over two tables until it is told to stop.
fn write_until(scenario: &Scenario, stop: &AtomicBool) -> Result<()> {
    let mut source = scenario.source.connect_to(&scenario.name)?;
    for txn in (1..).take_while(|_| !stop.load(Ordering::Relaxed)) {
        source.run(&format!(
            "BEGIN; INSERT INTO t (txn, email) VALUES ({txn}, 'first'); INSERT INTO keyless VALUES ({txn}, 'second');
             INSERT INTO t (txn, email) VALUES ({txn}, 'third'); COMMIT"
        ))?;
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// Returns the daemon's memory after each reload. Three in eight are bad.
fn reload_under_load(reloads: usize) -> Result<Vec<u64>> {
    let rig = Rig::start("")?;
    let (mut letter, mut stamps, mut memory) = ('a', vec![rig.next_row("stamp")?], Vec::new());
    let (mut label, mut dice) = (0, fastrand::Rng::with_seed(1));
    let mut reload = |round: usize| -> Result<()> {
        match round % 8 {
            1 => rig.logs(REFUSED, || rig.install(&build('a')?[..dice.usize(..100_000)]))?,
            3 => rig.logs(REFUSED, || rig.install(&[&b"\0asm\x01\0\0\0"[..], &[dice.u8(..); 99]].concat()))?,
            5 => rig.logs("it panicked", || rig.install(&build('!')?))?,
            7 => {
                label = round;
                rig.logs(RELOADED, || rig.configure("stamp", &label.to_string()))?;
            }
            _ => {
                letter = if letter == 'a' { 'b' } else { 'a' };
                rig.logs(RELOADED, || rig.install(&build(letter)?))?;
            }
        }
        stamps.push(format!("{letter}{label}"));
        ensure!(Some(&rig.next_row("stamp")?) == stamps.last(), "round {round}: {}", rig.daemon.log());
        memory.extend(rig.daemon.resident_memory());
        Ok(())
    };
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let writer = scope.spawn(|| write_until(&rig.scenario, &stop));
        let reloaded = (0..reloads).try_for_each(&mut reload);
        stop.store(true, Ordering::Relaxed);
        reloaded.and(writer.join().expect("the writer does not panic"))
    })?;
    rig.next_row("stamp")?;

    let Scenario { name, source, target, .. } = &rig.scenario;
    for rows in ["SELECT CONCAT_WS(' ', id, txn, email) FROM t", "SELECT CONCAT_WS(' ', txn, email) FROM keyless"] {
        let [ours, theirs] =
            [source, target].map(|side| side.connect_to(name)?.rows::<String>(&format!("{rows} ORDER BY 1")));
        assert!(ours? == theirs?, "the sides differ in `{rows}`");
    }
    let mut by_txn = rig.scenario.target_column(
        "SELECT GROUP_CONCAT(DISTINCT stamp) FROM (SELECT txn, stamp FROM t UNION ALL SELECT txn, stamp FROM keyless) r
         WHERE txn IS NOT NULL GROUP BY txn ORDER BY txn",
    )?;
    eprintln!("{} transactions", by_txn.len());
    by_txn.dedup();
    // A version may have met none of the writer's transactions, but none may come early, late or mixed.
    let mut expected = stamps.iter();
    assert!(by_txn.len() > reloads / 4 && by_txn.iter().all(|stamp| expected.any(|next| next == stamp)), "{by_txn:?}");
    assert_eq!(rig.scenario.lontra.status()?["healed"], 0);
    assert_eq!(rig.daemon.log().matches("streaming from").count(), 1, "{}", rig.daemon.log());
    Ok(memory)
}

#[test]
fn reloads_under_load_keep_the_target_exact_and_each_transaction_to_one_version() -> Result<()> {
    reload_under_load(8).map(drop)
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn two_hundred_reloads_leave_memory_flat() -> Result<()> {
    let memory = reload_under_load(200)?;
    // The allocator returns memory in bursts, so the least of a stretch is what is really held.
    let held: Vec<_> = memory.chunks(20).filter_map(|stretch| Some(stretch.iter().min()? >> 20)).collect();
    eprintln!("resident MiB, by 20 reloads: {held:?}");
    // Even that wanders by some MiB.
    assert!(held[7..].iter().min() <= held[1..4].iter().max().map(|early| early + 8).as_ref());
    Ok(())
}
