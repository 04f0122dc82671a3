//! Matches a routed table with the target's, and refuses a pair that could not be kept exact.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::constraints::{add_foreign_keys, add_unique_indexes, family};
use super::id;
use crate::change::{
    Binding, BoundColumn, Column, ColumnType, Constraint, Described, ForeignKey, Role, Route, Table, TableName,
};
use crate::error::{Error, Result, printable};

/// A route, with what is known of the table that it starts from.
pub struct Routed<'a> {
    pub source: &'a Table,
    pub route: &'a Route,
    /// The columns of each of the source's unique indexes, in lower case, if they are known.
    pub source_keys: Option<&'a [BTreeSet<String>]>,
}

/// `foreign_keys` are all of the target's.
pub fn bind(routed: &Routed<'_>, target: &Described, foreign_keys: &[ForeignKey]) -> Result<Binding> {
    let name = &routed.route.table.name;
    if let (Some(trigger), false) = (target.triggers.first(), routed.route.rules.allow_triggers) {
        let cause =
            format!("{name} on the target has the trigger `{}`, which would run a second time", printable(trigger));
        return Err(Error::data(cause).help("drop it on the target, or set `allow_triggers = true` for the table"));
    }
    let columns = (0..routed.route.table.columns.len()).map(|column| bind_column(routed, column, target));
    let all_columns = || vec![(0..routed.route.table.columns.len()).collect()];
    let mut binding = Binding {
        table: routed.route.table.clone(),
        target: id(name),
        layout: 0,
        columns: columns.collect::<Result<_>>()?,
        unfilled: unfilled(routed, target)?,
        identity: identity(routed),
        early_key: None,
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
        groups: if routed.route.rules.whole_rows { all_columns() } else { routed.route.groups.clone() },
        weight: routed.route.rules.weight,
        merges: routed.route.rules.merges,
        merged: routed.route.merged && routed.route.own,
        shared: routed.route.rules.shared && routed.route.own,
        own: routed.route.own,
        processed: routed.route.processed,
        crosses_plugins: routed.route.filtered || routed.route.computed.contains(&true),
    };
    add_unique_indexes(&mut binding, routed, target);
    add_foreign_keys(&mut binding, routed, foreign_keys);
    if routed.route.filtered && (binding.deletes_cascade || !binding.updates_cascade.is_empty()) {
        let cause = format!(
            "{} has a filter or a processor, and a cascading foreign key refers to it, which this version does not support",
            routed.source.name
        );
        return Err(
            Error::data(cause).help("take it off that table: the binlog leaves cascades out, so no plugin sees them")
        );
    }
    (binding.layout, binding.early_key) = (layout(&binding), early_key(&binding, routed));
    Ok(binding)
}

fn unfilled(routed: &Routed<'_>, target: &Described) -> Result<Vec<Column>> {
    let lacking = (target.table.columns.iter().zip(&target.details)).filter(|(column, detail)| {
        detail.required && !column.generated && routed.route.table.column_index(&column.name).is_none()
    });
    let lacking: Vec<Column> = lacking.map(|(column, _)| column.clone()).collect();
    // A trigger may give it a value.
    match lacking.first().filter(|_| target.triggers.is_empty()) {
        None => Ok(Vec::new()),
        Some(_) if routed.route.merged && routed.route.own => Ok(lacking),
        Some(column) => Err(needs_a_default(&routed.route.table.name, column, &routed.source.name)),
    }
}

pub fn needs_a_default(table: &TableName, column: &Column, source: impl std::fmt::Display) -> Error {
    let name = printable(&column.name);
    Error::data(format!("column `{name}` of {table} has no default on the target, and {source} gives it no value"))
        .help("give the column a default on the target, let it be NULL, or drop it")
}

/// A partial image holds the source's key. That names one row only if it arrives whole, and nothing else writes there.
fn identity(routed: &Routed<'_>) -> Vec<usize> {
    let is_sole = routed.route.own && !routed.route.merged && !routed.route.rules.shared;
    let carrier = |column: usize| routed.route.sources.iter().position(|&source| source == Some(column));
    if is_sole && (0..routed.source.columns.len()).all(|column| carrier(column).is_some()) {
        return Vec::new();
    }
    let primary_key = routed.source.primary_key.as_ref().filter(|key| is_sole && !key.is_empty());
    primary_key.and_then(|key| key.iter().map(|&column| carrier(column)).collect()).unwrap_or_else(|| {
        let telling = |&column: &usize| {
            !routed.route.table.columns[column].generated
                && (!routed.route.own || routed.route.sources[column].is_some())
        };
        (0..routed.route.table.columns.len()).filter(telling).collect()
    })
}

fn layout(binding: &Binding) -> u64 {
    let kinds = |constraint: &Constraint| {
        let kinds: Vec<_> = constraint.columns.iter().map(|&column| &binding.table.columns[column].kind).collect();
        format!("{} {:?} {kinds:?}", constraint.id, constraint.role)
    };
    id(binding.constraints.iter().map(kinds).collect::<Vec<_>>())
}

/// Merging hides the values that a row held in between, so no other constraint may depend on them.
fn early_key(binding: &Binding, routed: &Routed<'_>) -> Option<Vec<usize>> {
    let only_key = binding.constraints.iter().all(|constraint| constraint.role == Role::Key);
    let hides_nothing =
        only_key && routed.route.own && routed.route.rules.merges && !routed.route.processed && !binding.has_rivals();
    let carried = |&column: &usize| routed.route.sources[column].filter(|_| !routed.route.computed[column]);
    binding.key.iter().map(carried).collect::<Option<_>>().filter(|_| hides_nothing)
}

/// Whether a stored column may come out otherwise than on the source, unless a plugin means it to.
fn is_unsettled(routed: &Routed<'_>, target: &Described) -> bool {
    // A stored column may read a virtual one before it.
    let mut from_first = target.details.iter().skip_while(|detail| !detail.unsettled);
    from_first.any(|detail| detail.stored) && !routed.route.computed.contains(&true)
}

fn bind_column(routed: &Routed<'_>, index: usize, target: &Described) -> Result<BoundColumn> {
    let (table, source) = (&routed.route.table.name, &routed.source.name);
    let ours = &routed.route.table.columns[index];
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
    if !routed.route.computed[index] && !ours.kind.converts_to(&theirs.kind) {
        let cause = format!(
            "column `{name}` of {table} is {} on the target, which cannot hold the {} of {source}",
            theirs.kind, ours.kind
        );
        return Err(
            Error::data(cause).help("give the column the source's type on the target, or convert it in a plugin")
        );
    }
    let by_label = by_label(ours, theirs);
    // Members that have the same numbers need no converting, even where their labels are not known.
    let is_alike = match ours.kind.labels() {
        Some(_) => !by_label && discriminant(&ours.kind) == discriminant(&theirs.kind),
        None => ours.kind == theirs.kind,
    };
    let converted = routed.route.computed[index] || !is_alike;
    Ok(BoundColumn { column: theirs.clone(), detail: target.details[found].clone(), by_label, converted })
}

fn by_label(ours: &Column, theirs: &Column) -> bool {
    let Some(labels) = ours.kind.labels() else { return false };
    !theirs.kind.labels().is_some_and(|known| {
        known.len() >= labels.len() && labels.iter().zip(known).all(|(a, b)| ColumnType::same_label(a, b))
    })
}
