//! Random tables, values, DML and DDL on a real source, after which both sides must be equal.
//!
//! - `LONTRA_SEED=N` runs that seed alone.
//! - `LONTRA_LONG=1` runs fresh seeds for `LONTRA_LONG_MINUTES` (30 by default).
//!
//! A seed fixes the SQL, but not the moments of kills. A failure saves the SQL in the form of a file in `cases/`.

mod catalog;
mod definitions;
mod dice;
mod history;
mod values;
mod writes;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use testbed::{Server, wait_until};

use crate::harness::{Scenario, servers};
use dice::Dice;
use history::History;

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
    match number("LONTRA_SEED")? {
        Some(seed) => run_seeds([seed].into_iter()),
        None if env::var_os("LONTRA_LONG").is_some() => fresh_random_histories_replicate_exactly(),
        None => run_seeds(SHORT_SEEDS),
    }
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn fresh_random_histories_replicate_exactly() -> Result<()> {
    let end = Instant::now() + Duration::from_secs(60 * number("LONTRA_LONG_MINUTES")?.unwrap_or(30));
    while Instant::now() < end {
        run_seeds((0..SEEDS_PER_SERVER).map(|_| fastrand::u32(..).into()).take_while(|_| Instant::now() < end))?;
    }
    Ok(())
}

fn number(variable: &str) -> Result<Option<u64>> {
    env::var(variable).ok().map(|text| text.parse().with_context(|| format!("{variable} is not a number"))).transpose()
}

fn run_seeds(seeds: impl Iterator<Item = u64>) -> Result<()> {
    // Prepared XA transactions would disturb other pipelines that start on the same source.
    let (source, target) = Server::start_pair(servers::source_options(), servers::target_options())?;
    let (source, target) = (Arc::new(source), Arc::new(target));
    let charsets = catalog::charsets(&mut source.connect()?)?;
    for seed in seeds {
        let scenario = Scenario::between(source.clone(), target.clone(), "")?;
        let mut random = Rng::with_seed(seed);
        // A write to MyISAM cannot commit with its checkpoint, so those histories have no kills.
        let myisam = random.one_in(4);
        let mut history = History::new(source.connect_to(&scenario.name)?, &charsets, random.fork(), myisam);
        if let Err(error) = replicate(&scenario, &mut history, &mut random, !myisam) {
            let saved = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differential-{seed}.sql"));
            fs::write(&saved, format!("-- The random history of seed {seed} replicates exactly.\n{}", history.script))?;
            return Err(error.context(format!("LONTRA_SEED={seed} failed; its SQL is in {}", saved.display())));
        }
        let History { writes, ddl, rows_changed, .. } = history;
        eprintln!("seed {seed}: {rows_changed} rows, writes {writes:?}, DDL {ddl:?}");
    }
    Ok(())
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
