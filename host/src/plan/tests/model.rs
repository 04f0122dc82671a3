//! The source's tables, the changes that it logs, and the target that they should give.

use std::sync::Arc;

use crate::change::{Cell, Change, Edit, Encoded, Encoding, Origin, Row, Table};

/// Every table has three columns. Values are small, so that rows collide.
pub type Values = [Option<u8>; 3];

/// Column 0 is the key of each table but `KEYLESS` and `LOG`.
pub const PLAIN: usize = 0;
/// Column 1 is unique.
pub const UNIQUE: usize = 1;
/// Columns 0 and 1 are unique text, under a collation that takes 2n and 2n + 1 for equal.
pub const COLLATED: usize = 2;
/// Column 1 refers to `UNIQUE`'s key, and follows its deletes and updates.
pub const CHILD: usize = 3;
pub const KEYLESS: usize = 4;
/// Another writer holds the keys from `FOREIGN` up.
pub const SHARED: usize = 5;
/// They merge into the first, on which column 1 is unique. The last may log its columns in another order.
pub const SHARDS: [usize; 3] = [6, 7, 8];
pub const SOURCES: usize = 9;
/// A processor's other tables: one row for each change, and the last change to each key.
pub const LOG: usize = 9;
pub const LATEST: usize = 10;
pub const TABLES: usize = 11;

pub const FOREIGN: u8 = 14;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Database(pub [Vec<Values>; TABLES]);

pub fn target_of(table: usize) -> usize {
    if SHARDS.contains(&table) { SHARDS[0] } else { table }
}

pub fn unique_columns(table: usize) -> &'static [usize] {
    match table {
        _ if [UNIQUE, COLLATED, SHARDS[0]].contains(&target_of(table)) => &[0, 1],
        KEYLESS | LOG => &[],
        _ => &[0],
    }
}

pub fn collated(table: usize, value: u8) -> u8 {
    if table == COLLATED { value / 2 } else { value }
}

impl Database {
    pub fn is_valid(&self, table: usize) -> bool {
        unique_columns(table).iter().all(|&column| {
            let values: Vec<u8> =
                self.0[table].iter().filter_map(|row| row[column]).map(|value| collated(table, value)).collect();
            values.iter().enumerate().all(|(nth, value)| !values[..nth].contains(value))
        })
    }

    pub fn has_orphans(&self) -> bool {
        let is_orphan =
            |child: &Values| child[1].is_some() && self.0[UNIQUE].iter().all(|parent| parent[0] != child[1]);
        self.0[CHILD].iter().any(is_orphan)
    }

    /// Replaces the row at `old` with `new`; either may be missing.
    pub fn edit(&mut self, table: usize, old: Option<usize>, new: Option<Values>, cascade: bool) {
        if let (Some(old), UNIQUE, true) = (old.map(|index| self.0[table].swap_remove(index)), table, cascade) {
            match new {
                Some(new) => {
                    self.0[CHILD].iter_mut().filter(|child| child[1] == old[0]).for_each(|child| child[1] = new[0])
                }
                None => self.0[CHILD].retain(|child| child[1] != old[0]),
            }
            self.0[CHILD].sort_unstable();
        }
        self.0[table].extend(new);
        if table != LOG {
            self.0[table].sort_unstable();
        }
    }

    /// A source's tables as the target should hold them, beside the other writer's rows.
    pub fn mapped(&self) -> Self {
        let mut target = self.clone();
        target.0[SHARDS[0]] = SHARDS.iter().flat_map(|&shard| std::mem::take(&mut target.0[shard])).collect();
        target.0[SHARDS[0]].sort_unstable();
        target.0[SHARED].extend((FOREIGN..16).map(|key| [Some(key), Some(99), None]));
        target
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Logged {
    pub table: usize,
    pub old: Option<Values>,
    pub new: Option<Values>,
    pub minimal: bool,
}

pub fn row(values: Values, table: &Table, is_logged: impl Fn(usize) -> bool) -> Row {
    let cell = |column: usize| match &values[column] {
        _ if !is_logged(column) => Cell::Absent,
        Some(value) => Cell::Value(Encoded { encoding: Encoding::Unsigned, bytes: std::slice::from_ref(value) }),
        None => Cell::Null,
    };
    table.columns.iter().map(|column| cell(column.name.parse().unwrap())).collect()
}

impl Logged {
    pub fn change(&self, table: &Arc<Table>) -> Change {
        let before = self.old.map(|old| row(old, table, |column| !self.minimal || column == 0));
        let edit = match (before, self.new) {
            (Some(before), Some(new)) => {
                let is_logged = |column: usize| !self.minimal || self.old.unwrap()[column] != new[column];
                Edit::Update { before, after: row(new, table, is_logged) }
            }
            (Some(before), None) => Edit::Delete { before },
            (None, new) => Edit::Insert { after: row(new.unwrap(), table, |_| true) },
        };
        Change { table: table.clone(), edit, txn: 0, origin: Origin::Stream, cascades: true }
    }

    pub fn replay(&self, database: &mut Database) {
        let found = self.old.map(|old| {
            database.0[self.table].iter().position(|row| *row == old).expect("its row is as the source had it")
        });
        database.edit(self.table, found, self.new, true);
    }

    /// What a processor writes to its other tables for a change with this key.
    pub fn note(table: usize, key: Option<u8>, deletes: bool) -> Values {
        [key, Some(table as u8), Some(deletes.into())]
    }

    pub fn replay_notes(&self, database: &mut Database) {
        let note = Self::note(self.table, self.old.or(self.new).unwrap()[0], self.new.is_none());
        database.edit(LOG, None, Some(note), false);
        let held = database.0[LATEST].iter().position(|row| row[0] == note[0]);
        database.edit(LATEST, held, Some(note), false);
    }
}

/// Makes up a source's history.
pub struct Author {
    pub source: Database,
    pub tables: Vec<usize>,
    pub moves_keys: bool,
    /// Those whose settings need full images.
    pub logged_whole: Vec<usize>,
}

impl Author {
    pub fn transaction(&mut self, dice: &mut fastrand::Rng) -> Vec<Logged> {
        if self.tables.contains(&SHARDS[0]) && dice.u8(..5) == 0 {
            return self.move_rows(dice);
        }
        let table = dice.choice(&self.tables).copied();
        let only_inserts = dice.u8(..3) == 0;
        let mut attempt = |_| {
            let table = table.filter(|_| dice.bool()).or(dice.choice(&self.tables).copied())?;
            self.attempt(dice, table, only_inserts)
        };
        (0..3).filter_map(&mut attempt).collect()
    }

    /// One change that the source accepts, or none.
    fn attempt(&mut self, dice: &mut fastrand::Rng, table: usize, inserts: bool) -> Option<Logged> {
        let old = dice.choice(&self.source.0[table]).copied().filter(|_| !inserts && dice.u8(..5) > 0);
        let deletes = old.is_some() && dice.u8(..4) == 0;
        let mut new = old.unwrap_or_default();
        for (column, cell) in new.iter_mut().enumerate() {
            if old.is_none() || dice.u8(..if column == 0 { 8 } else { 2 }) == 0 && (column > 0 || self.moves_keys) {
                let value = dice.u8(..16);
                *cell = (column == 0 || dice.u8(..6) > 0).then_some(value);
            }
        }
        let minimal = dice.u8(..8) == 0 && table != KEYLESS && !self.logged_whole.contains(&table);
        let logged = Logged { table, old, new: (!deletes).then_some(new), minimal };
        let mut tried = self.source.clone();
        logged.replay(&mut tried);
        let is_valid = tried.mapped().is_valid(target_of(table)) && !tried.has_orphans();
        (is_valid && tried != self.source).then(|| self.source = tried).map(|()| logged)
    }

    /// Moves a row from each of two shards to the other, in any order of statements, and may change it on the way.
    fn move_rows(&mut self, dice: &mut fastrand::Rng) -> Vec<Logged> {
        let mut shards = SHARDS;
        dice.shuffle(&mut shards);
        let mut steps: Vec<Vec<Logged>> = Vec::new();
        for (from, table) in [(shards[0], shards[1]), (shards[1], shards[0])] {
            let Some(&row) = dice.choice(&self.source.0[from]) else { continue };
            let changed = [row[0], row[1], Some(dice.u8(16..32))];
            let insert = Logged { table, old: None, new: Some(row), minimal: false };
            let update = Logged { old: Some(row), new: Some(changed), ..insert };
            steps.push(if dice.bool() && changed != row { vec![update, insert] } else { vec![insert] });
            steps.push(vec![Logged { table: from, old: Some(row), new: None, minimal: dice.bool() }]);
        }
        let mut txn = Vec::new();
        while let Some(next) = dice.choice(0..steps.len()) {
            txn.extend(steps[next].pop());
            steps.retain(|steps| !steps.is_empty());
        }
        txn.iter().for_each(|logged| logged.replay(&mut self.source));
        txn
    }
}
