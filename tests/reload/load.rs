//! Many reloads, good and bad, while transactions flow.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{REFUSED, RELOADED, Rig, build};
use crate::harness::Scenario;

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
        memory.push(rig.daemon.resident_memory()?);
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
