//! Orders one lane's changes into few, large writes.
//!
//! A table is written in three steps: its deletes; the updates that move a unique value, in source order;
//! then each surviving row's final values, in key order. No step can collide. The deletes only free values.
//! The moves are the source's own history less some rows, so they pass through no state that it lacked. The
//! last step only adds values of the final state, which is valid.
//!
//! That needs every change to stay on one known key, and no cascade. Other tables are replayed in source order.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::conflict::touches;
use super::{Bindings, address, cascades};
use crate::change::{Action, Binding, Cell, Change, Edit, Role, Value, Write};
use crate::merge::{Net, is_mergeable, key_cell};

#[derive(PartialEq, Eq, Hash)]
enum Unit {
    Table(usize),
    Family(u64),
}

pub fn writes(changes: Vec<Change>, bindings: &Bindings, cascading: &HashSet<u64>) -> Vec<Write> {
    let mut units: HashMap<Unit, Vec<Change>> = HashMap::default();
    for change in changes {
        let family = bindings.of(&change).family.filter(|family| cascading.contains(family));
        units.entry(family.map_or(Unit::Table(address(&change.table)), Unit::Family)).or_default().push(change);
    }
    let mut writes = Vec::new();
    for (unit, changes) in units {
        let binding = bindings.of(&changes[0]);
        if matches!(unit, Unit::Table(_))
            && !binding.key_may_collide
            && changes.iter().all(|change| is_mergeable(&change.edit, &binding.key))
        {
            merged(binding, changes, &mut writes);
        } else {
            serial(bindings, changes, &mut writes);
        }
    }
    writes
}

fn merged(binding: &Arc<Binding>, changes: Vec<Change>, writes: &mut Vec<Write>) {
    let mut net = Net::new(&binding.key, changes.len());
    let mut moves = Vec::new();
    for change in changes {
        let moves_value = matches!(change.edit, Edit::Update { .. })
            && binding
                .constraints
                .iter()
                .any(|constraint| constraint.role == Role::Unique && touches(constraint, &change.edit));
        let place = net.add(change);
        // A move takes the row's earlier updates along, or it could break a CHECK that the source never did.
        if moves_value && let Some(update) = net.take_update(place) {
            moves.push((place, update));
        }
    }
    moves.retain(|&(place, _)| matches!(net.get(place).edit, Edit::Update { .. }));

    let mut groups: BTreeMap<Action, Vec<Edit>> = BTreeMap::new();
    for (action, edit) in net.into_changes().into_iter().flat_map(|change| actions(binding, change.edit)) {
        groups.entry(action).or_default().push(edit);
    }
    let write = |(action, mut edits): (Action, Vec<Edit>)| {
        edits.sort_by_cached_key(|edit| key_rank(edit, &binding.key));
        Write { binding: binding.clone(), action, edits, cascade: false }
    };
    writes.extend(groups.remove_entry(&Action::Delete).map(write));
    let moves = moves.into_iter().flat_map(|(_, update)| actions(binding, update));
    writes.extend(moves.map(|(action, update)| write((action, vec![update]))));
    writes.extend(groups.into_iter().map(write));
}

fn serial(bindings: &Bindings, changes: Vec<Change>, writes: &mut Vec<Write>) {
    for change in changes {
        let binding = bindings.of(&change);
        let cascade = cascades(binding, &change);
        for (action, edit) in actions(binding, change.edit) {
            // Neighbouring inserts cannot depend on each other, nor can neighbouring deletes.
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
}

/// What a target has to do for an edit. An update that changes nothing needs nothing.
fn actions(binding: &Binding, edit: Edit) -> impl Iterator<Item = (Action, Edit)> + use<> {
    let steps = match edit {
        Edit::Insert { .. } => [Some((Action::Insert, edit)), None],
        Edit::Delete { .. } => [Some((Action::Delete, edit)), None],
        Edit::Replace { before, after } => {
            [Some((Action::Delete, Edit::Delete { before })), Some((Action::Insert, Edit::Insert { after }))]
        }
        Edit::Update { .. } => {
            // A session in another time zone can change a stored column alone. Assigning its inputs computes it again.
            let stored = |column: usize| binding.columns[column].detail.stored;
            let recomputed =
                binding.zoned && (0..binding.columns.len()).any(|column| stored(column) && edit.changes(column));
            // A cascade may have changed a reference since the image was taken.
            let refers =
                |column| binding.constraints.iter().any(|key| key.role == Role::Child && key.columns.contains(&column));
            let input = |column| recomputed && edit.new_cell(column).is_known() && !refers(column);
            let changed: Vec<usize> =
                binding.writable().filter(|&column| edit.changes(column) || input(column)).collect();
            [(!changed.is_empty()).then_some((Action::Update(changed), edit)), None]
        }
    };
    steps.into_iter().flatten()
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
