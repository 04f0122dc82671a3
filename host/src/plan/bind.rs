//! Matches a routed table with the target's, and refuses a pair that could not be kept exact.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::FixedState;

use crate::change::{
    Binding, BoundColumn, Column, ColumnType, Constraint, Described, ForeignKey, Reaction, Role, Table, TableName,
    UniqueIndex,
};
use crate::error::{Error, Result, printable};

/// A table as its plugins leave it.
pub struct Routed<'a> {
    pub source: &'a TableName,
    pub table: &'a Arc<Table>,
    /// For each column, whether a plugin writes it.
    pub computed: &'a [bool],
    pub filtered: bool,
    pub allow_triggers: bool,
    /// The columns of each of the source's unique indexes, in lower case, if they are known.
    pub source_keys: Option<&'a [BTreeSet<String>]>,
}

/// `foreign_keys` are all of the target's.
pub fn bind(routed: &Routed<'_>, target: &Described, foreign_keys: &[ForeignKey]) -> Result<Binding> {
    let name = &routed.table.name;
    if let (Some(trigger), false) = (target.triggers.first(), routed.allow_triggers) {
        let cause =
            format!("{name} on the target has the trigger `{}`, which would run a second time", printable(trigger));
        return Err(Error::data(cause).help("drop it on the target, or set `allow_triggers = true` for the table"));
    }
    let columns = (0..routed.table.columns.len()).map(|column| bind_column(routed, column, target));
    let mut binding = Binding {
        table: routed.table.clone(),
        columns: columns.collect::<Result<_>>()?,
        key: Vec::new(),
        key_may_collide: false,
        key_index: String::new(),
        constraints: Vec::new(),
        family: family(name, foreign_keys),
        deletes_cascade: false,
        updates_cascade: Vec::new(),
        cleared_by_parents: Vec::new(),
        transactional: target.transactional,
        zoned: target.zoned || is_unsettled(routed, target),
    };
    add_unique_indexes(&mut binding, routed, target);
    add_foreign_keys(&mut binding, routed, foreign_keys);
    if routed.filtered && (binding.deletes_cascade || !binding.updates_cascade.is_empty()) {
        let cause = format!(
            "{} has a filter and a cascading foreign key refers to it, which this version does not support",
            routed.source
        );
        return Err(Error::data(cause).help("take the filter off that table"));
    }
    Ok(binding)
}

/// Whether a stored column may come out otherwise than on the source, unless a plugin means it to.
fn is_unsettled(routed: &Routed<'_>, target: &Described) -> bool {
    // A stored column may read a virtual one before it.
    let mut from_first = target.details.iter().skip_while(|detail| !detail.unsettled);
    from_first.any(|detail| detail.stored) && !routed.computed.contains(&true)
}

fn bind_column(routed: &Routed<'_>, index: usize, target: &Described) -> Result<BoundColumn> {
    let (table, source) = (&routed.table.name, routed.source);
    let ours = &routed.table.columns[index];
    let name = printable(&ours.name);
    let Some(found) = target.table.column_index(&ours.name) else {
        return Err(Error::data(format!("{table} on the target has no column `{name}`, which {source} has"))
            .help("add the column on the target"));
    };
    let theirs = &target.table.columns[found];
    if theirs.generated && !ours.generated {
        return Err(Error::data(format!(
            "column `{name}` of {table} is generated on the target, but {source} stores values in it"
        ))
        .help("make it an ordinary column on the target"));
    }
    if !routed.computed[index] && !holds(&theirs.kind, &ours.kind) {
        let cause = format!(
            "column `{name}` of {table} is {} on the target, which cannot hold every {} of {source} exactly",
            theirs.kind, ours.kind
        );
        return Err(Error::data(cause).help("give the column the source's type on the target"));
    }
    Ok(BoundColumn { column: theirs.clone(), detail: target.details[found].clone(), by_label: by_label(ours, theirs) })
}

/// Whether every value either arrives unchanged or makes the target raise an error. Rounding raises none.
fn holds(target: &ColumnType, source: &ColumnType) -> bool {
    use ColumnType::{DateTime, Decimal, Double, Enum, Float, Int, Json, Set, Text, Time, Timestamp};
    match (target, source) {
        (Decimal { scale: kept, .. }, Decimal { scale: given, .. })
        | (Time { fsp: kept }, Time { fsp: given })
        | (DateTime { fsp: kept } | Timestamp { fsp: kept }, DateTime { fsp: given } | Timestamp { fsp: given }) => {
            kept >= given
        }
        (Double, Float)
        | (Decimal { .. }, Int { .. })
        | (Json, Text { .. })
        | (Text { .. }, Json | Enum { .. } | Set { .. }) => true,
        _ => std::mem::discriminant(target) == std::mem::discriminant(source),
    }
}

fn by_label(ours: &Column, theirs: &Column) -> bool {
    let Some(labels) = ours.kind.labels() else { return false };
    !theirs.kind.labels().is_some_and(|known| {
        known.len() >= labels.len() && labels.iter().zip(known).all(|(a, b)| ColumnType::same_label(a, b))
    })
}

fn id(of: impl Hash) -> u64 {
    FixedState::default().hash_one(of)
}

/// Whether two cells of the column are equal on the target only if their bytes are.
fn comparable(binding: &Binding, routed: &Routed<'_>, column: usize) -> bool {
    use ColumnType::{Double, Float, Json, Text};
    let target = &binding.columns[column];
    !routed.computed[column] && !target.by_label && !matches!(target.column.kind, Text { .. } | Float | Double | Json)
}

fn add_unique_indexes(binding: &mut Binding, routed: &Routed<'_>, target: &Described) {
    let columns_of = |index: &UniqueIndex| -> Option<Vec<usize>> {
        index.parts.iter().map(|part| routed.table.column_index(part.column.as_deref()?)).collect()
    };
    let identifies = |index: &&UniqueIndex| {
        let required = |columns: Vec<usize>| columns.iter().all(|&column| !binding.columns[column].detail.nullable);
        index.visible && columns_of(index).is_some_and(required)
    };
    let key = target.unique_indexes.iter().filter(identifies).min_by_key(|index| !index.primary);
    for index in &target.unique_indexes {
        let is_key = key.is_some_and(|key| key.name == index.name);
        // A generated column, an expression or a column of the target's own may depend on any other.
        let plain =
            |columns: &Vec<usize>| is_key || !columns.iter().any(|&column| binding.columns[column].column.generated);
        let known = columns_of(index).filter(plain);
        let comparable = !index.parts.iter().any(|part| part.prefix)
            && known.as_ref().is_some_and(|columns| columns.iter().all(|&column| comparable(binding, routed, column)));
        let columns = known.unwrap_or_else(|| (0..binding.columns.len()).collect());
        if is_key {
            let names: BTreeSet<String> =
                columns.iter().map(|&column| routed.table.columns[column].name.to_lowercase()).collect();
            let unique_on_source = routed.source_keys.is_none_or(|keys| keys.iter().any(|key| key.is_subset(&names)));
            binding.key_may_collide = !unique_on_source || columns.iter().any(|&column| routed.computed[column]);
            (binding.key, binding.key_index) = (columns.clone(), index.name.clone());
        }
        let role = if is_key { Role::Key } else { Role::Unique };
        binding.constraints.push(Constraint { id: id((&routed.table.name, &index.name)), role, columns, comparable });
    }
}

fn add_foreign_keys(binding: &mut Binding, routed: &Routed<'_>, foreign_keys: &[ForeignKey]) {
    for key in foreign_keys {
        let ends = [(Role::Child, &key.child, &key.columns), (Role::Parent, &key.parent, &key.parent_columns)];
        for (role, _, names) in ends.into_iter().filter(|&(_, table, _)| *table == routed.table.name) {
            let columns: Vec<usize> = names.iter().filter_map(|name| routed.table.column_index(name)).collect();
            // The two ends are encoded alike only for these types.
            let same_bytes = |&column: &usize| {
                let kind = &binding.columns[column].column.kind;
                comparable(binding, routed, column)
                    && *kind == routed.table.columns[column].kind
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
fn family(table: &TableName, foreign_keys: &[ForeignKey]) -> Option<u64> {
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
