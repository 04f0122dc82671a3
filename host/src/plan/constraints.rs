//! The target's keys, unique indexes and foreign keys, as columns of a routed table.

use std::collections::BTreeSet;

use super::{Routed, id};
use crate::change::{
    Binding, Column, ColumnType, Constraint, Described, ForeignKey, IndexPart, Reaction, Role, TableName, UniqueIndex,
};

/// Whether two cells of the column are equal on the target only if their bytes are.
fn comparable(binding: &Binding, routed: &Routed<'_>, column: usize) -> bool {
    use ColumnType::{Double, Float, Json, Text};
    let target = &binding.columns[column];
    let is_loose = |kind: &ColumnType| matches!(kind, Text { .. } | Float | Double | Json);
    let kinds = [&target.column.kind, &routed.route.table.columns[column].kind];
    !routed.route.computed[column] && !target.by_label && !kinds.into_iter().any(is_loose)
}

/// Whether the source keeps the key's values apart.
fn is_unique_on_source(binding: &Binding, routed: &Routed<'_>) -> bool {
    // `'1'` and `'01'` are one number.
    let is_text = |column: &Column| matches!(column.kind, ColumnType::Text { .. });
    let intact = |&column: &usize| {
        let parsed = is_text(&routed.route.table.columns[column]) && !is_text(&binding.columns[column].column);
        routed.route.sources[column].filter(|_| !routed.route.computed[column] && !parsed)
    };
    let intact: BTreeSet<usize> = binding.key.iter().filter_map(intact).collect();
    let names = intact.iter().map(|&column| routed.source.columns[column].name.to_lowercase()).collect();
    let primary_key = routed.source.primary_key.as_deref().unwrap_or_default();
    match routed.source_keys {
        Some(keys) => keys.iter().any(|key| key.is_subset(&names)),
        None if !primary_key.is_empty() => primary_key.iter().all(|column| intact.contains(column)),
        None => intact.len() == binding.key.len(),
    }
}

pub fn add_unique_indexes(binding: &mut Binding, routed: &Routed<'_>, target: &Described) {
    let columns_of = |index: &UniqueIndex| -> Option<Vec<usize>> {
        index.parts.iter().map(|part| routed.route.table.column_index(part.column.as_deref()?)).collect()
    };
    let identifies = |index: &&UniqueIndex| {
        let required = |columns: Vec<usize>| columns.iter().all(|&column| !binding.columns[column].detail.nullable);
        index.visible && columns_of(index).is_some_and(required)
    };
    let key = target.unique_indexes.iter().filter(identifies).min_by_key(|index| !index.primary);
    for index in &target.unique_indexes {
        let is_key = key.is_some_and(|key| key.name == index.name);
        // A generated column or an expression may depend on any other, and so may what a trigger writes.
        let is_derived = |part: &IndexPart| {
            let name = part.column.as_deref();
            name.and_then(|name| target.table.column_index(name)).is_none_or(|at| target.table.columns[at].generated)
        };
        let is_known = is_key
            || !index.parts.iter().any(is_derived) && (target.triggers.is_empty() || columns_of(index).is_some());
        // The target's own columns keep their values, so only ours can bring two rows together.
        let ours = index.parts.iter().filter_map(|part| routed.route.table.column_index(part.column.as_deref()?));
        let columns: Vec<usize> = if is_known { ours.collect() } else { (0..binding.columns.len()).collect() };
        if columns.is_empty() {
            continue;
        }
        let comparable = is_known
            && !index.parts.iter().any(|part| part.prefix)
            && columns.iter().all(|&column| comparable(binding, routed, column));
        if is_key {
            (binding.key, binding.key_index) = (columns.clone(), index.name.clone());
            binding.key_may_collide = routed.route.own && !is_unique_on_source(binding, routed);
        }
        let role = if is_key { Role::Key } else { Role::Unique };
        binding.constraints.push(Constraint {
            id: id((&routed.route.table.name, &index.name)),
            role,
            columns,
            comparable,
        });
    }
}

pub fn add_foreign_keys(binding: &mut Binding, routed: &Routed<'_>, foreign_keys: &[ForeignKey]) {
    for key in foreign_keys {
        let ends = [(Role::Child, &key.child, &key.columns), (Role::Parent, &key.parent, &key.parent_columns)];
        for (role, _, names) in ends.into_iter().filter(|&(_, table, _)| *table == routed.route.table.name) {
            let columns: Vec<usize> = names.iter().filter_map(|name| routed.route.table.column_index(name)).collect();
            // The two ends are encoded alike only for these types.
            let same_bytes = |&column: &usize| {
                let kind = &binding.columns[column].column.kind;
                comparable(binding, routed, column)
                    && *kind == routed.route.table.columns[column].kind
                    && matches!(kind, ColumnType::Int { .. } | ColumnType::Binary)
            };
            let comparable = columns.len() == names.len() && columns.iter().all(same_bytes);
            if role == Role::Parent {
                binding.deletes_cascade |= key.on_delete != Reaction::Refuse;
                binding.updates_cascade.extend(columns.iter().filter(|_| key.on_update != Reaction::Refuse));
            } else if key.on_delete == Reaction::SetNull {
                binding.cleared_by_parents.extend(&columns);
            }
            binding.constraints.push(Constraint {
                id: id((&key.child, &key.name, &key.parent)),
                role,
                columns,
                comparable,
            });
        }
    }
}

/// A cascade runs with every foreign key checked, so the family reaches along the restricting ones too.
pub fn family(table: &TableName, foreign_keys: &[ForeignKey]) -> Option<u64> {
    let mut members = BTreeSet::from([table]);
    let mut unvisited = vec![table];
    let mut cascades = false;
    while let Some(member) = unvisited.pop() {
        for key in foreign_keys.iter().filter(|key| key.child == *member || key.parent == *member) {
            cascades |= key.cascades();
            unvisited.extend([&key.child, &key.parent].into_iter().filter(|&end| members.insert(end)));
        }
    }
    cascades.then(|| id(members.first()))
}
