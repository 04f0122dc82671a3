//! Random histories, planned and loaded into an in-memory target with crashes, against serial replay.

mod memory;
mod model;
mod setup;

use futures_util::FutureExt;
use memory::Memory;
use model::{Author, Database, Logged, SHARDS, SOURCES, TABLES, target_of};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use setup::Setup;

use super::{Lane, Planner, Postponed, Splitter};
use crate::change::{Batch, Place, Series, Txn, TxnId};
use crate::load::Loader;
use crate::state::Checkpoint;

fn id(txn: usize) -> TxnId {
    TxnId { series: Series::File { index: 1 }, number: txn as u64 }
}

/// How often a history met each case.
#[derive(Debug, Default)]
struct Seen {
    parallel: usize,
    staged: usize,
    split: usize,
    postponed: usize,
}

struct Trial {
    setup: Setup,
    history: Vec<Vec<Logged>>,
    target: Memory,
    seen: Seen,
}

impl Trial {
    /// The next transactions that the target does not have whole.
    fn batch(&self, size: usize) -> Batch {
        let (held, mut batch) = (self.target.0.borrow(), Batch::default());
        let left = self.history.iter().enumerate().filter(|&(txn, _)| !held.recorded.beyond.contains(&id(txn)));
        for (txn, logged) in left.take(size) {
            let changes = logged.iter().map(|logged| logged.change(&self.setup.sources[logged.table]));
            batch.push(Txn { id: id(txn), place: Place::default(), time: 0 }, changes);
        }
        batch
    }

    fn splitter(&self) -> Splitter {
        Splitter::new(self.target.0.borrow().recorded.rows.clone())
    }

    fn loader(&self) -> Loader<Memory> {
        Loader::new(self.target.clone(), Checkpoint::default())
    }

    /// The lanes of a stage commit in any order, and a crash may come after any of them.
    fn load_batch(&mut self, mut batch: Batch, dice: &mut fastrand::Rng, may_split: bool) {
        let rows = self.splitter().split(&mut batch, &self.setup.bindings, may_split && dice.bool());
        let mut planner = Planner::new(&self.setup.bindings, &batch.txns).of_rows(&rows);
        let routed = self.setup.route(planner.merge_early(batch.changes));
        let mut lanes = planner.plan(routed, dice.usize(1..6), 1).unwrap();
        self.seen.parallel += usize::from(lanes.windows(2).any(|pair| pair[0].stage == pair[1].stage));
        self.seen.staged += usize::from(lanes.iter().any(|lane| lane.stage > 0));
        self.seen.split += usize::from(lanes.iter().any(|lane| !lane.rows.is_empty()));
        lanes.chunk_by_mut(|one, next| one.stage == next.stage).for_each(|stage| dice.shuffle(stage));
        for lane in lanes.chunks(1).take(dice.usize(1..7)) {
            self.loader().load(lane).now_or_never().unwrap().unwrap();
            self.assert_serial();
        }
    }

    /// Streams one transaction a change at a time, as if it were huge.
    fn load_fragments(&mut self, batch: Batch) {
        let (mut splitter, mut postponed, bindings) = (self.splitter(), Postponed::default(), &self.setup.bindings);
        let (mut first, mut later) = (Vec::new(), Vec::new());
        for change in batch.changes {
            let mut fragment = Batch::default();
            fragment.push(batch.txns[0].clone(), [change]);
            splitter.split(&mut fragment, bindings, false);
            for change in self.setup.route(fragment.changes) {
                if postponed.takes(&change, bindings) { &mut later } else { &mut first }.push(vec![change]);
            }
        }
        self.seen.postponed += later.len();
        let mut loader = self.loader();
        for changes in first.into_iter().chain(later).chain([Vec::new()]) {
            let last = changes.is_empty();
            let lanes: Vec<Lane> = Planner::new(bindings, &batch.txns).plan(changes, 1, 1).unwrap();
            loader.load_fragment(&lanes[0], last).now_or_never().unwrap().unwrap();
        }
        self.assert_serial();
    }

    /// The target is the serial replay of what it has recorded, and that respects the weights.
    fn assert_serial(&self) {
        let (held, mut serial, mut changes) = (self.target.0.borrow(), Database::default(), [0; TABLES]);
        // Among the changes so far that are not applied, the lowest weight and the highest.
        let (mut lowest, mut highest) = (i64::MAX, i64::MIN);
        for (txn, logged) in self.history.iter().enumerate() {
            let (mut places, mut applied) = ([0; SOURCES], Vec::new());
            for logged in logged {
                let (name, weight) = (&self.setup.sources[logged.table].name, self.setup.settings[logged.table].weight);
                places[logged.table] += 1;
                let recorded = &held.recorded;
                if recorded.beyond.contains(&id(txn)) || recorded.rows.contains(id(txn), name, places[logged.table] - 1)
                {
                    applied.push(logged);
                } else {
                    (lowest, highest) = (lowest.min(weight), highest.max(weight));
                }
            }
            for logged in applied {
                let settings = self.setup.settings[logged.table];
                // A merge before the plugins can turn a delete into part of a later change.
                let removes = logged.new.is_none() && !settings.filtered;
                assert!(settings.weight <= lowest, "a higher weight is visible first");
                assert!(!removes || settings.weight >= highest, "a lower weight is removed first");
                logged.replay(&mut serial);
                changes[target_of(logged.table)] += 1;
                if settings.processed {
                    logged.replay_notes(&mut serial);
                }
            }
        }
        assert_eq!(held.database, serial.mapped(), "the target is not the serial replay of what it has recorded");
        assert!(!held.database.has_orphans(), "a child is visible without its parent");
        for table in (0..SHARDS[0]).filter(|&table| !self.setup.settings[table].merges) {
            assert_eq!(held.written[table], changes[table], "a change was merged away");
        }
    }
}

fn check(seed: u64) -> Seen {
    let mut dice = fastrand::Rng::with_seed(seed);
    let setup = Setup::new(&mut dice);
    let needs_images = |&table: &usize| setup.settings[table].grouped || setup.settings[table].whole_rows;
    let mut author = Author {
        source: Database::default(),
        tables: (0..SOURCES).filter(|_| dice.u8(..5) < 2).collect(),
        moves_keys: dice.bool(),
        logged_whole: (0..SOURCES).filter(needs_images).collect(),
    };
    let history = (0..60).map(|_| author.transaction(&mut dice)).collect();
    let mut trial = Trial { setup, history, target: Memory::default(), seen: Seen::default() };
    trial.target.0.borrow_mut().database = Database::default().mapped();

    let may_split = dice.bool();
    while !trial.batch(1).txns.is_empty() {
        match dice.u8(..6) {
            0 => trial.load_fragments(trial.batch(1)),
            _ => trial.load_batch(trial.batch(dice.usize(1..25)), &mut dice, may_split),
        }
    }
    assert_eq!(trial.target.0.borrow().database.0[..SOURCES], author.source.mapped().0[..SOURCES]);
    trial.seen
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if std::env::var_os("LONTRA_LONG").is_some() { 50_000 } else { 1_000 },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_order_of_lanes_gives_the_result_of_serial_replay(seed: u64) {
        check(seed);
    }
}

#[test]
fn the_histories_do_meet_each_case() {
    let seen: Vec<Seen> = (0..60).map(check).collect();
    let total = |count: fn(&Seen) -> usize| seen.iter().map(count).sum::<usize>();
    let totals = [total(|it| it.parallel), total(|it| it.staged), total(|it| it.split), total(|it| it.postponed)];
    assert!(totals.iter().all(|&total| total > 20), "{totals:?}");
}

#[test]
fn shards_that_are_alike_share_their_statements() {
    let (setup, seed) = (0..)
        .map(|seed| (Setup::new(&mut fastrand::Rng::with_seed(seed)), seed))
        .find(|(setup, _)| {
            let binding = |shard: usize| &setup.bindings.of_source(&setup.sources[shard])[0];
            SHARDS.iter().all(|&shard| binding(shard) == binding(SHARDS[0]) && !binding(shard).processed)
        })
        .unwrap();
    let insert = |key: u8| {
        vec![Logged { table: SHARDS[usize::from(key % 3)], old: None, new: Some([Some(key); 3]), minimal: false }]
    };
    let trial =
        Trial { setup, history: (0..12).map(insert).collect(), target: Memory::default(), seen: Seen::default() };
    let batch = trial.batch(12);
    let lanes = Planner::new(&trial.setup.bindings, &batch.txns).plan(trial.setup.route(batch.changes), 2, 1).unwrap();
    let rows: Vec<Vec<_>> =
        lanes.iter().map(|lane| lane.writes.iter().map(|write| write.edits.len()).collect()).collect();
    assert_eq!(rows, [[6], [6]], "seed {seed}");
}
