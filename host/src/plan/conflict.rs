//! Conflict keys: what two changes must not be reordered over.
//!
//! - Each change yields the row that it leaves and the row that it enters.
//! - A constraint matters only in a batch that frees one of its values, or that touches a parent's. Then a
//!   change yields the values that it frees and takes. If bytes do not decide equality, or one of those values
//!   is unknown, the key is the whole constraint instead.
//! - The key is the whole table where rows cannot be named, where shards spell their keys differently, and
//!   where a processor writes it as another table. It is the whole family where a cascade runs.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::{Bindings, Ties};
use crate::change::{Binding, Cell, Change, Constraint, Edit, Role};

#[derive(Clone, Copy)]
pub enum Side {
    Old,
    New,
}

pub enum Held {
    Value(u64),
    /// NULL never conflicts.
    Nothing,
    Unknown,
}

pub fn sides(edit: &Edit) -> &'static [Side] {
    match edit {
        Edit::Insert { .. } => &[Side::New],
        Edit::Delete { .. } => &[Side::Old],
        Edit::Update { .. } | Edit::Replace { .. } => &[Side::Old, Side::New],
    }
}

pub fn held(scope: u64, columns: &[usize], edit: &Edit, side: Side) -> Held {
    let mut hasher = FixedState::with_seed(scope).build_hasher();
    for &column in columns {
        match if let Side::Old = side { edit.old_cell(column) } else { edit.new_cell(column) } {
            // A BINARY loses its trailing zeros in the binlog, and a VARBINARY that refers to it does not.
            Cell::Value(value) => {
                hasher.write(&value.bytes[..value.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
            }
            Cell::Null => return Held::Nothing,
            Cell::Absent | Cell::JsonDiff(_) => return Held::Unknown,
        }
    }
    Held::Value(hasher.finish())
}

pub fn touches(constraint: &Constraint, edit: &Edit) -> bool {
    !matches!(edit, Edit::Update { .. }) || constraint.columns.iter().any(|&column| edit.changes(column))
}

fn touched<'a>(binding: &'a Binding, edit: &'a Edit) -> impl Iterator<Item = &'a Constraint> {
    // The rows' own keys already order a key whose bytes decide.
    let matters = |constraint: &Constraint| constraint.role != Role::Key || !constraint.comparable;
    binding.constraints.iter().filter(move |constraint| matters(constraint) && touches(constraint, edit))
}

/// What the whole batch does, which decides how fine each change's keys can be.
#[derive(Default)]
struct Survey {
    contended: HashSet<u64>,
    opaque: HashSet<u64>,
    /// Tables with a change whose row has no name, and tables with more than inserts.
    nameless: HashSet<u64>,
    rewritten: HashSet<u64>,
    layouts: HashMap<u64, u64>,
}

impl Survey {
    fn note(&mut self, binding: &Binding, edit: &Edit) {
        let unknown = |columns| sides(edit).iter().any(|&side| matches!(held(0, columns, edit, side), Held::Unknown));
        let only_takes = matches!(edit, Edit::Insert { .. });
        let in_order = !binding.own
            || (binding.merged && *self.layouts.entry(binding.target).or_insert(binding.layout) != binding.layout);
        if in_order || binding.key.is_empty() || unknown(&binding.key) {
            self.nameless.insert(binding.target);
        }
        if in_order || !only_takes {
            self.rewritten.insert(binding.target);
        }
        for constraint in touched(binding, edit) {
            if constraint.role == Role::Parent || (constraint.role != Role::Child && !only_takes) {
                self.contended.insert(constraint.id);
            }
            if !constraint.comparable || unknown(&constraint.columns) {
                self.opaque.insert(constraint.id);
            }
        }
    }

    fn keys(&self, binding: &Binding, edit: &Edit, mut yield_key: impl FnMut(u64)) {
        let mut values = |scope: u64, columns: &[usize], whole: bool| {
            if whole {
                return yield_key(scope);
            }
            for &side in sides(edit) {
                if let Held::Value(key) = held(scope, columns, edit, side) {
                    yield_key(key);
                }
            }
        };
        let table = binding.target;
        let nameless = self.nameless.contains(&table);
        if !nameless || self.rewritten.contains(&table) {
            values(table, &binding.key, nameless);
        }
        for constraint in touched(binding, edit).filter(|constraint| self.contended.contains(&constraint.id)) {
            values(constraint.id, &constraint.columns, self.opaque.contains(&constraint.id));
        }
    }
}

/// Joins the transactions of all changes that share a key.
pub fn tie(changes: &[Change], bindings: &Bindings, cascading: &HashSet<u64>, ties: &mut Ties) {
    let mut survey = Survey::default();
    changes.iter().for_each(|change| survey.note(bindings.of(change), &change.edit));

    let mut holders = HashMap::with_capacity_and_hasher(changes.len(), Default::default());
    for change in changes {
        let binding = bindings.of(change);
        let mut hold = |key: u64| ties.join(*holders.entry(key).or_insert(change.txn), change.txn);
        match binding.family.filter(|family| cascading.contains(family)) {
            Some(family) => hold(family),
            None => survey.keys(binding, &change.edit, hold),
        }
    }
}
