//! Orders one lane's changes into few, large writes.
//!
//! A table is written in three steps: its deletes; the updates that move a unique value, in source order;
//! then each surviving row's final values, in key order. No step can collide. The deletes only free values.
//! The moves are the source's own history less some rows, so they pass through no state that it lacked. The
//! last step only adds values of the final state, which is valid.
//!
//! The shards of a merged table take each step together, but each is merged by itself, so one shard's delete never
//! cancels another's insert. A row that a shard both inserts and deletes is not written at all, since a row with that
//! key on the target is not its own.
//!
//! That needs every change to stay on one known key, and no cascade. Other transactions are replayed in source order.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::actions::actions;
use super::conflict::touches;
use super::{Bindings, Postponed, address, cascades};
use crate::change::{Action, Binding, Cell, Change, Edit, Origin, Role, Value, Write};
use crate::error::Result;
use crate::merge::{Net, is_mergeable, key_cell};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unit {
    Table(u64),
    Family(u64),
}

/// Neighbouring transactions that are written in one way.
struct Run {
    len: usize,
    merges: bool,
    origin: Origin,
}

pub fn writes(changes: Vec<Change>, bindings: &Bindings, cascading: &HashSet<u64>) -> Result<Vec<Write>> {
    let mut units: HashMap<Unit, Vec<Change>> = HashMap::default();
    for change in changes {
        let binding = bindings.of(&change);
        let family = binding.family.filter(|family| cascading.contains(family));
        units.entry(family.map_or(Unit::Table(binding.target), Unit::Family)).or_default().push(change);
    }
    // A table without transactions shows each write at once.
    let mut units: Vec<_> = units.into_iter().collect();
    units.sort_by_key(|(_, changes)| bindings.of(&changes[0]).weight);
    let mut writes = Vec::new();
    for (unit, changes) in units {
        let cascading = matches!(unit, Unit::Family(_));
        let runs = runs(&changes, bindings, cascading);
        let mut changes = changes.into_iter();
        for Run { len, merges, origin } in runs {
            match merges {
                true => merged(bindings, changes.by_ref().take(len), origin, &mut writes)?,
                false => serial(bindings, changes.by_ref().take(len), cascading, &mut writes)?,
            }
        }
    }
    Ok(writes)
}

/// A copied row is never merged with a change of the stream, as the two expect different things of the target.
fn runs(changes: &[Change], bindings: &Bindings, cascading: bool) -> Vec<Run> {
    let may_merge = |change: &Change| {
        let binding = bindings.of(change);
        binding.own && binding.merges && !binding.key_may_collide && is_mergeable(&change.edit, &binding.key)
    };
    let mut runs: Vec<Run> = Vec::new();
    for txn in changes.chunk_by(|one, next| one.txn == next.txn && one.origin == next.origin) {
        let (merges, origin) = (!cascading && txn.iter().all(may_merge), txn[0].origin);
        match runs.last_mut().filter(|last| merges && last.merges && last.origin == origin) {
            Some(last) => last.len += txn.len(),
            None => runs.push(Run { len: txn.len(), merges, origin }),
        }
    }
    runs
}

/// The net changes of one route.
struct Shard<'a> {
    binding: &'a Arc<Binding>,
    net: Net<'a>,
    /// For each, whether its first change was an insert.
    inserted: Vec<bool>,
}

fn merged(
    bindings: &Bindings,
    changes: impl ExactSizeIterator<Item = Change>,
    origin: Origin,
    writes: &mut Vec<Write>,
) -> Result<()> {
    let (mut shards, mut moves, count) = (HashMap::default(), Vec::new(), changes.len());
    for change in changes {
        let (binding, route) = (bindings.of(&change), address(&change.table));
        let shard = shards.entry(route).or_insert_with(|| Shard {
            binding,
            net: Net::new(&binding.key, if binding.merged { 0 } else { count }),
            inserted: Vec::new(),
        });
        let inserts = matches!(change.edit, Edit::Insert { .. });
        let moves_value = matches!(change.edit, Edit::Update { .. })
            && binding.constraints.iter().any(|index| index.role == Role::Unique && touches(index, &change.edit));
        let place = shard.net.add(change);
        shard.inserted.extend((place == shard.inserted.len()).then_some(inserts));
        // A move takes the row's earlier updates along, or it could break a CHECK that the source never did.
        if moves_value && let Some(update) = shard.net.take_update(place) {
            moves.push((route, place, update));
        }
    }
    let mut moving = Vec::new();
    for (route, place, update) in moves {
        let Shard { binding, net, .. } = &shards[&route];
        if matches!(net.get(place).edit, Edit::Update { .. }) {
            let write =
                |(action, edit)| Write { binding: Arc::clone(binding), action, edits: vec![edit], cascade: false };
            moving.extend(actions(binding, update, origin, false)?.map(write));
        }
    }

    let mut groups = BTreeMap::<(Action, *const Binding), (_, Vec<Edit>)>::new();
    for Shard { binding, net, inserted } in shards.into_values() {
        for (change, inserted) in net.into_changes().into_iter().zip(inserted) {
            let edit = match (change.edit, inserted && origin == Origin::Stream && binding.has_rivals()) {
                (Edit::Delete { .. }, true) => continue,
                (Edit::Replace { after, .. }, true) => Edit::Insert { after },
                (edit, _) => edit,
            };
            for (action, edit) in actions(binding, edit, origin, false)? {
                groups.entry((action, Arc::as_ptr(binding))).or_insert((binding, Vec::new())).1.push(edit);
            }
        }
    }
    for ((action, _), (binding, mut edits)) in groups {
        if action != Action::Delete {
            writes.append(&mut moving);
        }
        edits.sort_by_cached_key(|edit| key_rank(edit, &binding.key));
        writes.push(Write { binding: binding.clone(), action, edits, cascade: false });
    }
    writes.append(&mut moving);
    Ok(())
}

/// Writes one transaction.
fn serial(
    bindings: &Bindings,
    changes: impl Iterator<Item = Change>,
    cascading: bool,
    writes: &mut Vec<Write>,
) -> Result<()> {
    let mut postponed = Postponed::default();
    let (later, first): (Vec<_>, Vec<_>) = changes.partition(|change| postponed.takes(change, bindings));
    for change in first.into_iter().chain(later) {
        let binding = bindings.of(&change);
        let cascade = cascades(binding, &change);
        for (action, edit) in actions(binding, change.edit, change.origin, cascading)? {
            // Neighbouring inserts keep their order in a statement, and neighbouring deletes need none.
            let joins = |last: &&mut Write| {
                let independent = !cascade && !last.cascade && !matches!(action, Action::Update(_));
                independent && last.action == action && Arc::ptr_eq(&last.binding, binding)
            };
            match writes.last_mut().filter(joins) {
                Some(last) => last.edits.push(edit),
                None => writes.push(Write { binding: binding.clone(), action, edits: vec![edit], cascade }),
            }
        }
    }
    Ok(())
}

/// Roughly the key's place in the target's index. Only speed depends on it.
fn key_rank(edit: &Edit, key: &[usize]) -> [u8; 24] {
    let mut rank = [0; 24];
    let mut free = rank.iter_mut();
    let mut append = |bytes: &[u8]| bytes.iter().zip(&mut free).for_each(|(byte, slot)| *slot = *byte);
    for &column in key {
        let Cell::Value(value) = key_cell(edit, column) else { break };
        match value.decode() {
            Ok(Value::Int(number)) => append(&(number ^ i64::MIN).to_be_bytes()),
            Ok(Value::UInt(number)) => append(&number.to_be_bytes()),
            _ => append(value.bytes),
        }
    }
    rank
}
