//! Random tables, values, DML and DDL on a real source, after which both sides must be equal.
//!
//! - `LONTRA_SEED=N,N…` runs those seeds alone.
//! - `LONTRA_LONG=1` runs fresh seeds for `LONTRA_LONG_MINUTES` (30 by default).
//!
//! A seed fixes the SQL, but not the moments of kills. A failure saves the source's binlog, and the SQL in the form
//! of a file in `cases/`.

mod catalog;
mod definitions;
pub mod dice;
mod history;
mod values;
mod writes;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, iter, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use testbed::{Server, wait_until};

use crate::harness::{Scenario, servers};
use dice::Dice;
use history::{History, SourceCrashed};

const SHORT_SEEDS: std::ops::RangeInclusive<u64> = 1..=3;
/// Enough for a batch to spread over lanes.
const ROWS_IN_A_BACKLOG: u64 = 1500;
/// New servers now and then keep the binlogs small.
const SEEDS_PER_SERVER: usize = 25;

#[derive(Clone, Copy, Debug)]
struct Round {
    live: bool,
    ddl: bool,
    kills: bool,
}

#[test]
fn random_histories_replicate_exactly() -> Result<()> {
    match env::var("LONTRA_SEED") {
        Ok(list) => run_seeds(list.split(',').map(number).collect::<Result<Vec<_>>>()?),
        _ if env::var_os("LONTRA_LONG").is_some() => fresh_random_histories_replicate_exactly(),
        _ => run_seeds(SHORT_SEEDS),
    }
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn fresh_random_histories_replicate_exactly() -> Result<()> {
    let minutes = env::var("LONTRA_LONG_MINUTES").map_or(Ok(30), |text| number(&text))?;
    let end = Instant::now() + Duration::from_secs(60 * minutes);
    run_seeds(iter::from_fn(|| (Instant::now() < end).then(|| fastrand::u32(..).into())))
}

fn number(text: &str) -> Result<u64> {
    text.parse().with_context(|| format!("`{text}` is not a number"))
}

/// Goes on after a failure, so that one run finds many.
fn run_seeds(seeds: impl IntoIterator<Item = u64>) -> Result<()> {
    let mut seeds = seeds.into_iter().peekable();
    let (began, mut count, mut rows) = (Instant::now(), 0, 0);
    let (mut failures, mut void) = (Vec::new(), Vec::new());
    while seeds.peek().is_some() {
        // Prepared XA transactions would disturb other pipelines that start on the same source.
        let (source, target) = Server::start_pair(servers::source_options(), servers::target_options())?;
        let (source, target) = (Arc::new(source), Arc::new(target));
        let charsets = catalog::charsets(&mut source.connect()?)?;
        for seed in seeds.by_ref().take(SEEDS_PER_SERVER) {
            source.run("FLUSH BINARY LOGS")?;
            let scenario = Scenario::between(source.clone(), target.clone(), "")?;
            let mut random = Rng::with_seed(seed);
            // A write to MyISAM cannot commit with its checkpoint, so those histories have no kills.
            let myisam = random.one_in(4);
            let mut history = History::new(source.connect_to(&scenario.name)?, &charsets, random.fork(), myisam);
            let outcome = replicate(&scenario, &mut history, &mut random, !myisam);
            let History { writes, ddl, rows_changed, script, .. } = history;
            (count, rows) = (count + 1, rows + rows_changed);
            eprintln!("seed {seed}: {rows_changed} rows, writes {writes:?}, DDL {ddl:?}");
            let Err(error) = outcome else { continue };
            let saved = save_evidence(seed, &script, &source)?;
            let report = format!("LONTRA_SEED={seed} failed; see {}.*\n{error:?}", saved.display());
            eprintln!("{report}");
            match error.is::<SourceCrashed>() {
                true => void.push(seed),
                false => failures.push(report),
            }
            if source.connect().and(target.connect()).is_err() {
                break;
            }
        }
    }
    let (took, failed) = (began.elapsed(), failures.len());
    eprintln!("{count} seeds and {rows} rows in {took:.0?}; {failed} failed, and these crashed the source: {void:?}");
    ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
    ensure!(void.len() < count, "no seed ran to its end");
    Ok(())
}

/// Returns the files' path, without an extension.
fn save_evidence(seed: u64, script: &str, source: &Server) -> Result<PathBuf> {
    let stem = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differential-{seed}"));
    fs::write(
        stem.with_extension("sql"),
        format!("-- The random history of seed {seed} replicates exactly.\n{script}"),
    )?;
    if let Ok((binlog, _)) = source.binlog_end() {
        fs::copy(source.data_dir().join(binlog), stem.with_extension("binlog"))?;
    }
    Ok(stem)
}

fn replicate(scenario: &Scenario, history: &mut History, random: &mut Rng, may_kill: bool) -> Result<()> {
    history.create_tables()?;
    scenario.on_target(&history.script)?;
    history.script += "-- @changes\n";
    scenario.catch_up()?;

    let rounds = [(false, false), (true, true), (false, true), (false, false), (true, false)];
    for (number, (live, ddl)) in (1..).zip(rounds) {
        let round = Round { live, ddl, kills: may_kill && random.one_in(3) };
        let keys = random.pick(&["", "", "lanes = 1", "lanes = 3", "lanes = 8", "lanes = 4\nmemory = '8MiB'"]);
        let title = format!("round {number}: {round:?} with {keys:?}");
        history.script += &format!("-- {title}\n");
        scenario.configure(|config| config.pipeline_keys = keys.into())?;
        round.play(number, scenario, history, random).context(title)?;
    }
    let (writes, ddl) = (history.writes, history.ddl);
    ensure!(writes.accepted > writes.refused, "the source refused most writes: {writes:?}");
    ensure!(2 * ddl.accepted > ddl.refused, "the source refused most DDL: {ddl:?}");
    Ok(())
}

impl Round {
    fn play(self, number: u32, scenario: &Scenario, history: &mut History, random: &mut Rng) -> Result<()> {
        let mut daemon = self.live.then(|| scenario.follow()).transpose()?;
        let goal = history.rows_changed + if self.live || self.ddl { ROWS_IN_A_BACKLOG / 2 } else { ROWS_IN_A_BACKLOG };
        for step in 0.. {
            if history.rows_changed >= goal {
                break;
            }
            ensure!(step < 20 * ROWS_IN_A_BACKLOG, "the generator changes too few rows");
            if step % 25 == 0 {
                history.change_settings()?;
            }
            if self.ddl && random.one_in(12) {
                history.change_definition()?;
            }
            history.transact()?;
            if self.live && self.kills && random.one_in(80) {
                drop(daemon.take());
                daemon = Some(scenario.lontra.spawn(&["run"])?);
            }
        }
        history.mark(number)?;

        if let Some(mut daemon) = daemon {
            daemon.wait_for_log("streaming from")?;
            wait_until("the round's last row arrives", || {
                ensure!(daemon.is_running()? && !daemon.log().contains("paused at"), "{}", daemon.log());
                Ok(!scenario.target_column(&format!("SELECT n FROM marks WHERE n = {number}"))?.is_empty())
            })?;
            daemon.terminate()?.success()?;
        } else if self.kills {
            for _ in 0..3 {
                let mut doomed = scenario.follow()?;
                thread::sleep(Duration::from_millis(random.u64(..250)));
                ensure!(doomed.is_running()?, "{}", doomed.log());
            }
        }
        scenario.catches_up_exactly()?;
        let healed = &scenario.lontra.status()?["healed"];
        ensure!(*healed == 0, "nothing drifted, yet {healed} rows were healed");
        Ok(())
    }
}
