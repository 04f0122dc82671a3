//! A model of a source whose commits are logged before they are shown, copied through the gate and the window.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use fastrand::Rng;

use super::gate::{Pending, Verdict, keys_of};
use super::window::{Fate, Window, replay};
use super::{High, Key, Low, Range};
use crate::change::{
    Cell, Change, Column, ColumnType, Edit, Encoded, Encoding, Origin, Place, Position, Row, Table, TableName, Txn,
};

const KEYS: u8 = 24;
const KEY: &[usize] = &[0];

/// A key, a value that updates set, and one that JSON diffs add to.
type Values = [u8; 3];
type Rows = BTreeMap<u8, Values>;

fn cell(byte: &u8) -> Cell<'_> {
    Cell::Value(Encoded { encoding: Encoding::Unsigned, bytes: std::slice::from_ref(byte) })
}

fn row(values: &Values) -> Row {
    values.iter().map(cell).collect()
}

fn key(byte: u8) -> Key {
    Key::starting_with(byte.into())
}

/// As strict as a real target: `None` if a row is missing or in the way.
fn apply(rows: &mut Rows, edit: &Edit) -> Option<()> {
    let read = |image: &Row, mut values: Values| {
        for (value, cell) in values.iter_mut().zip(image.cells()) {
            match cell {
                Cell::Value(new) => *value = new.bytes[0],
                Cell::JsonDiff(step) => *value = value.wrapping_add(step[0]),
                Cell::Absent | Cell::Null => {}
            }
        }
        values
    };
    let old = edit.before().map_or(Some([0; 3]), |before| rows.remove(&read(before, [0; 3])[0]))?;
    let new = edit.after().map(|after| read(after, old));
    new.and_then(|new| rows.insert(new[0], new)).is_none().then_some(())
}

struct Model {
    random: Rng,
    table: Arc<Table>,
    /// One change a transaction, and the source's rows before each and after the last.
    log: Vec<Edit>,
    states: Vec<Rows>,
    /// How many of them readers see, and how many the stream has passed on.
    shown: usize,
    passed: usize,
    target: Rows,
    unread: Option<Range>,
    holes: HashSet<Key>,
}

fn position(count: usize) -> Position {
    Position { place: Place { offset: count as u64, ..Place::default() }, gtids: None }
}

impl Model {
    fn new(seed: u64) -> Self {
        let columns = ["id", "v", "j"].map(|name| Column::new(name, ColumnType::Int { bytes: 1, unsigned: true }));
        let table = Arc::new(Table { name: TableName::new("d", "t"), columns: columns.into(), ..Table::default() });
        let states = vec![(0..KEYS).step_by(2).map(|id| (id, [id, 0, 0])).collect()];
        let (random, unread) = (Rng::with_seed(seed), Some(Range::default()));
        Self {
            random,
            table,
            log: vec![],
            states,
            shown: 0,
            passed: 0,
            target: Rows::new(),
            unread,
            holes: HashSet::new(),
        }
    }

    fn work(&mut self) {
        for _ in 0..self.random.usize(..3) {
            let mut rows = self.states[self.log.len()].clone();
            let (id, other, value) = (self.random.u8(..KEYS), self.random.u8(..KEYS), self.random.u8(..));
            let moved = if rows.contains_key(&other) { id } else { other };
            let partly = |cells: [Cell<'_>; 3]| Edit::Update {
                before: [cell(&id)].into_iter().collect(),
                after: cells.into_iter().collect(),
            };
            let edit = match (rows.get(&id), self.random.u8(..5)) {
                (None, _) => Edit::Insert { after: row(&[id, value, value]) },
                (Some(old), 0) => Edit::Delete { before: row(old) },
                (Some(old), 1) => Edit::Update { before: row(old), after: row(&[moved, value, old[2]]) },
                (_, 2) => partly([cell(&moved), Cell::Absent, Cell::Absent]),
                (_, 3) => partly([Cell::Absent, cell(&value), Cell::Absent]),
                _ => partly([Cell::Absent, Cell::Absent, Cell::JsonDiff(&[1])]),
            };
            apply(&mut rows, &edit).unwrap();
            self.log.push(edit);
            self.states.push(rows);
        }
        self.shown = self.random.usize(self.shown..=self.log.len());
    }

    fn is_unread(&self, key: &Key) -> bool {
        self.unread.as_ref().is_some_and(|range| range.holds(key))
    }

    fn pass(&mut self, high: &High, window: &mut Window) -> Option<()> {
        while let Some(edit) = self.log.get(self.passed).cloned() {
            let place = position(self.passed).place;
            let txn = Txn { id: place.txn_id(), place, time: 0 };
            if !high.contains(&txn) {
                break;
            }
            self.passed += 1;
            let change = Change { table: self.table.clone(), edit, txn: 0, origin: Origin::Stream, cascades: false };
            window.note(&txn, &change, &BTreeSet::new());
            let ahead = keys_of(&change.edit, KEY).flatten().filter(|key| self.is_unread(key)).collect();
            let holes = &mut self.holes;
            match (Pending { table: &self.table, key: KEY, ahead: &ahead, holes, holes_changed: false })
                .judge(&change.edit)
            {
                Verdict::Pass => apply(&mut self.target, &change.edit)?,
                Verdict::Instead(edit) => apply(&mut self.target, &edit)?,
                Verdict::Hold => {}
            }
        }
        Some(())
    }

    /// Reads the holes or the next few keys. `None` unless the target then has exactly the rows that are not pending.
    fn round(&mut self, low_of: fn(&Self) -> usize, high_of: fn(&Self, usize) -> usize) -> Option<()> {
        self.work();
        self.shown = self.shown.max(self.passed);
        let (low, shown_before) = (Low(position(low_of(self))), self.shown);
        self.work();
        let (snapshot, asked) = (self.states[self.shown].clone(), self.holes.clone());
        self.work();
        let mut window = Window::new(low, [self.table.name.clone()], usize::MAX);
        self.pass(&High(position(high_of(self, shown_before))), &mut window)?;

        let end = self.unread.as_ref().filter(|_| self.random.bool()).map(|unread| {
            unread.after.as_ref().and_then(Key::leading_number).unwrap_or(0) as u8 + self.random.u8(1..9)
        });
        let covers = |key: &Key| match end {
            Some(end) => self.is_unread(key) && key.leading_number() <= Some(end.into()),
            None => asked.contains(key) && self.holes.contains(key),
        };
        let covered: HashSet<Key> = (0..KEYS).map(key).filter(covers).collect();
        let read = snapshot.values().filter(|values| covered.contains(&key(values[0]))).map(row).collect();
        let mut replayed = replay(read, window.edits(&self.table.name).unwrap(), &self.table, KEY).unwrap();
        for key in covered {
            self.holes.remove(&key);
            match replayed.touched.remove(&key) {
                Some(Fate::Row(row)) => replayed.untouched.push(row),
                Some(Fate::Unsure) => drop(self.holes.insert(key)),
                Some(Fate::Gone) | None => {}
            }
        }
        replayed.untouched.into_iter().try_for_each(|after| apply(&mut self.target, &Edit::Insert { after }))?;
        if let Some(end) = end {
            self.unread = (end < KEYS).then(|| Range { after: Some(key(end)), up_to: None });
        }
        let mut expected = self.states[self.passed].clone();
        expected.retain(|&id, _| !self.is_unread(&key(id)) && !self.holes.contains(&key(id)));
        (self.target == expected).then_some(())
    }
}

fn failing_seeds(low_of: fn(&Model) -> usize, high_of: fn(&Model, usize) -> usize) -> Vec<u64> {
    let fails = |&seed: &u64| {
        let mut model = Model::new(seed);
        while model.unread.is_some() || !model.holes.is_empty() {
            if model.round(low_of, high_of).is_none() {
                return true;
            }
        }
        false
    };
    (0..500).filter(fails).collect()
}

#[test]
fn after_each_chunk_the_target_holds_exactly_the_rows_that_are_not_pending() {
    assert_eq!(failing_seeds(|model| model.shown, |model, _| model.log.len()), [0; 0]);
}

#[test]
fn the_binlogs_end_will_not_do_as_the_low_mark() {
    assert!(!failing_seeds(|model| model.log.len(), |model, _| model.log.len()).is_empty());
}

/// `gtid_executed` may still be where it was before the snapshot.
#[test]
fn the_executed_gtids_will_not_do_as_the_high_mark() {
    assert!(!failing_seeds(|model| model.shown, |_, shown_before| shown_before).is_empty());
}
