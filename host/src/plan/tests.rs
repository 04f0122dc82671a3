//! Random histories, planned and loaded into an in-memory target with crashes, against serial replay.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::FutureExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Bindings, Planner, Routed, bind};
use crate::change::{
    Action, Batch, Cell, Change, Column, ColumnDetail, ColumnType, Ddl, Described, Edit, Encoded, Encoding, ForeignKey,
    IndexPart, Origin, Place, Reaction, Row, Series, Table, TableName, Txn, TxnId, TxnSet, UniqueIndex, Write,
};
use crate::error::Result;
use crate::load::Loader;
use crate::schema::Revision;
use crate::state::Checkpoint;
use crate::target::{Applied, Connection, Target, Work};

/// Every table has three columns. Values are small, so that rows collide.
type Values = [Option<u8>; 3];

/// Column 0 is the key of each table but the last.
const PLAIN: usize = 0;
/// Column 1 is unique.
const UNIQUE: usize = 1;
/// Columns 0 and 1 are unique text, under a collation that takes 2n and 2n + 1 for equal.
const COLLATED: usize = 2;
/// Column 1 refers to `UNIQUE`'s key, and follows its deletes and updates.
const CHILD: usize = 3;
const KEYLESS: usize = 4;
const TABLES: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
struct Database([Vec<Values>; TABLES]);

impl Database {
    fn is_valid(&self, table: usize) -> bool {
        let unique: &[usize] = match table {
            UNIQUE | COLLATED => &[0, 1],
            KEYLESS => &[],
            _ => &[0],
        };
        unique.iter().all(|&column| {
            let values: Vec<u8> =
                self.0[table].iter().filter_map(|row| row[column]).map(|value| weight(table, value)).collect();
            values.iter().enumerate().all(|(nth, value)| !values[..nth].contains(value))
        })
    }

    fn has_orphans(&self) -> bool {
        self.0[CHILD]
            .iter()
            .any(|child| child[1].is_some() && self.0[UNIQUE].iter().all(|parent| parent[0] != child[1]))
    }

    /// Replaces the row at `old` with `new`; either may be missing.
    fn edit(&mut self, table: usize, old: Option<usize>, new: Option<Values>, cascade: bool) {
        if let (Some(old), UNIQUE, true) = (old.map(|index| self.0[table].swap_remove(index)), table, cascade) {
            match new {
                Some(new) => {
                    self.0[CHILD].iter_mut().filter(|child| child[1] == old[0]).for_each(|child| child[1] = new[0])
                }
                None => self.0[CHILD].retain(|child| child[1] != old[0]),
            }
        }
        self.0[table].extend(new);
        self.0.iter_mut().for_each(|rows| rows.sort_unstable());
    }

    /// As strict as a server, and with no healing.
    fn write(&mut self, write: &Write) {
        let table: usize = write.binding.table.name.table.parse().unwrap();
        // The rows of one write may go in any order.
        for edit in write.edits.iter().rev() {
            let found = self.0[table].iter().position(|row| match table {
                KEYLESS => (0..3).all(|column| edit.before().is_some() && row[column] == value(edit.old_cell(column))),
                _ => {
                    edit.before().is_some()
                        && weight(table, row[0].unwrap()) == weight(table, value(edit.old_cell(0)).unwrap())
                }
            });
            let new = match &write.action {
                Action::Delete => None,
                Action::Insert => Some([0, 1, 2].map(|column| value(edit.new_cell(column)))),
                Action::Update(columns) => {
                    let mut row = self.0[table][found.expect("an update finds its row")];
                    columns.iter().for_each(|&column| row[column] = value(edit.new_cell(column)));
                    Some(row)
                }
            };
            self.edit(table, found, new, write.cascade);
            assert!(self.is_valid(table), "a write collides in table {table}");
        }
    }
}

fn weight(table: usize, value: u8) -> u8 {
    if table == COLLATED { value / 2 } else { value }
}

fn value(cell: Cell<'_>) -> Option<u8> {
    match cell {
        Cell::Value(value) => Some(value.bytes[0]),
        Cell::Null => None,
        unknown => panic!("a write needs a cell that is {unknown:?}"),
    }
}

#[derive(Clone, Default)]
struct Memory(Rc<RefCell<(Database, TxnSet)>>);

impl Target for Memory {
    type Connection = Self;

    async fn connect(&self, _: usize) -> Result<Self> {
        Ok(self.clone())
    }

    async fn save(&mut self, _: &Checkpoint, _: &[Revision]) -> Result<()> {
        unreachable!("the records alone drive recovery here")
    }

    async fn check_claim(&mut self) -> Result<()> {
        unreachable!("it is never idle")
    }

    async fn fingerprint(&mut self, _: &Ddl) -> Result<String> {
        unreachable!("the histories have no DDL")
    }

    async fn define(&mut self, _: &Ddl) -> Result<()> {
        unreachable!("the histories have no DDL")
    }
}

impl Connection for Memory {
    async fn apply(&mut self, work: Work<'_>) -> Result<Applied> {
        let (database, recorded) = &mut *self.0.borrow_mut();
        let txns = work.begin.unwrap();
        assert_eq!(txns.without(recorded), *txns, "a transaction is applied twice");
        recorded.extend(txns);
        work.writes.iter().for_each(|write| database.write(write));
        Ok(Applied::Done { healed: 0 })
    }

    async fn roll_back(&mut self) -> Result<()> {
        unreachable!("no write fails")
    }
}

fn name(table: usize) -> TableName {
    TableName::new("d", table.to_string())
}

/// With `early`, the plain table is bound as if it had a plugin, and so is merged before the plan.
fn bound(early: bool) -> (Vec<Arc<Table>>, Bindings) {
    let cascade = ForeignKey {
        name: "up".into(),
        child: name(CHILD),
        columns: vec!["1".into()],
        parent: name(UNIQUE),
        parent_columns: vec!["0".into()],
        on_delete: Reaction::Cascade,
        on_update: Reaction::Cascade,
    };
    let mut bindings = Bindings::default();
    let tables = (0..TABLES).map(|index| {
        let kind = match index {
            COLLATED => ColumnType::Text { charset: "latin1".into() },
            _ => ColumnType::Int { bytes: 1, unsigned: true },
        };
        let columns = (0..3).map(|column| Column::new(column.to_string(), kind.clone())).collect();
        let table = Arc::new(Table { name: name(index), columns, charset: "latin1".into(), ..Table::default() });
        let unique = |column: usize| {
            let parts = vec![IndexPart { column: Some(column.to_string()), prefix: false }];
            UniqueIndex { name: column.to_string(), primary: column == 0, visible: true, parts }
        };
        let described = Described {
            table: (*table).clone(),
            details: (0..3).map(|column| ColumnDetail { nullable: column > 0, ..ColumnDetail::default() }).collect(),
            unique_indexes: (0..[1, 2, 2, 1, 0][index]).map(unique).collect(),
            triggers: Vec::new(),
            transactional: true,
            zoned: false,
        };
        let routed = Routed {
            source: &table.name,
            table: &table,
            computed: &[false; 3],
            filtered: early && index == PLAIN,
            allow_triggers: false,
            source_keys: None,
        };
        bindings.insert(&table, &routed, bind(&routed, &described, std::slice::from_ref(&cascade)).unwrap());
        table.clone()
    });
    (tables.collect(), bindings)
}

#[derive(Clone, Copy, Debug)]
struct Logged {
    table: usize,
    old: Option<Values>,
    new: Option<Values>,
    minimal: bool,
}

impl Logged {
    fn change(&self, tables: &[Arc<Table>]) -> Change {
        let row = |values: Values, logged: &dyn Fn(usize) -> bool| -> Row {
            let cell = |column: usize| match &values[column] {
                _ if self.minimal && self.table != KEYLESS && !logged(column) => Cell::Absent,
                Some(value) => {
                    Cell::Value(Encoded { encoding: Encoding::Unsigned, bytes: std::slice::from_ref(value) })
                }
                None => Cell::Null,
            };
            (0..3).map(cell).collect()
        };
        let edit = match (self.old.map(|old| row(old, &|column| column == 0)), self.new) {
            (Some(before), Some(new)) => {
                Edit::Update { before, after: row(new, &|column| self.old.unwrap()[column] != new[column]) }
            }
            (Some(before), None) => Edit::Delete { before },
            (None, new) => Edit::Insert { after: row(new.unwrap(), &|_| true) },
        };
        Change { table: tables[self.table].clone(), edit, txn: 0, origin: Origin::Stream, cascades: true }
    }

    fn replay(&self, database: &mut Database) {
        let found = self.old.map(|old| {
            database.0[self.table].iter().position(|row| *row == old).expect("its row is as the source had it")
        });
        database.edit(self.table, found, self.new, true);
    }
}

/// One change that the source accepts, or none.
fn attempt(source: &mut Database, dice: &mut fastrand::Rng, tables: &[usize], moves_keys: bool) -> Option<Logged> {
    let table = *dice.choice(tables)?;
    let old = dice.choice(&source.0[table]).copied().filter(|_| dice.u8(..4) > 0);
    let deletes = old.is_some() && dice.u8(..5) == 0;
    let mut new = old.unwrap_or_default();
    for (column, cell) in new.iter_mut().enumerate() {
        if old.is_none() || dice.u8(..if column == 0 { 8 } else { 2 }) == 0 && (column > 0 || moves_keys) {
            *cell = Some(dice.u8(..16)).filter(|_| column == 0 || dice.u8(..6) > 0);
        }
    }
    let logged = Logged { table, old, new: (!deletes).then_some(new), minimal: dice.u8(..8) == 0 };
    let mut tried = source.clone();
    logged.replay(&mut tried);
    (tried.is_valid(table) && !tried.has_orphans() && tried != *source).then(|| *source = tried).map(|()| logged)
}

fn id(txn: usize) -> TxnId {
    TxnId { series: Series::File { index: 1 }, number: txn as u64 }
}

/// Returns the number of batches that took several lanes.
fn check(seed: u64) -> usize {
    let mut dice = fastrand::Rng::with_seed(seed);
    let (tables, bindings) = bound(dice.bool());
    let used: Vec<usize> = (0..TABLES).filter(|_| dice.bool()).collect();
    let (mut source, moves_keys) = (Database::default(), dice.bool());
    let mut transaction =
        |_| (0..dice.usize(1..4)).filter_map(|_| attempt(&mut source, &mut dice, &used, moves_keys)).collect();
    let history: Vec<Vec<Logged>> = (0..60).map(&mut transaction).collect();

    let (target, mut parallel) = (Memory::default(), 0);
    loop {
        let recorded = target.0.borrow().1.clone();
        let mut batch = Batch::default();
        for (txn, logged) in
            history.iter().enumerate().filter(|&(txn, _)| !recorded.contains(&id(txn))).take(dice.usize(1..25))
        {
            batch.push(
                Txn { id: id(txn), place: Place::default(), time: 0 },
                logged.iter().map(|logged| logged.change(&tables)),
            );
        }
        if batch.txns.is_empty() {
            assert_eq!(target.0.borrow().0, source);
            return parallel;
        }
        let mut planner = Planner::new(&bindings, &batch.txns);
        let merged = planner.merge_early(batch.changes);
        let mut lanes = planner.plan(merged, dice.usize(1..6), 1);
        parallel += usize::from(lanes.len() > 1);
        // Lanes commit in any order, and a crash may come after any of them.
        dice.shuffle(&mut lanes);
        lanes.truncate(dice.usize(1..6));
        for lane in lanes.chunks(1) {
            Loader::new(target.clone(), Checkpoint::default()).load(lane).now_or_never().unwrap().unwrap();
            let (database, recorded) = &*target.0.borrow();
            let mut serial = Database::default();
            let applied = history.iter().enumerate().filter(|&(txn, _)| recorded.contains(&id(txn)));
            applied.flat_map(|(_, logged)| logged).for_each(|logged| logged.replay(&mut serial));
            assert_eq!(*database, serial, "the target is not the serial replay of what it has recorded");
            assert!(!database.has_orphans(), "a child is visible without its parent");
        }
    }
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
fn the_histories_do_spread_over_lanes() {
    let parallel: BTreeMap<u64, usize> = (0..20).map(|seed| (seed, check(seed))).collect();
    assert!(parallel.values().sum::<usize>() > 40, "{parallel:?}");
}
