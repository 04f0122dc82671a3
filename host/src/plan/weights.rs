//! Puts a batch's groups into stages that commit one after another, lower weights first.
//!
//! A group spans the weights of its changes. Two groups whose spans overlap each hold something that must not follow
//! the other, so they are tied and commit together.
//!
//! Removing a row is the reverse of adding it: the higher weight must not be seen without the lower. So a change that
//! takes a key away spans all higher weights, and commits with them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::{Bindings, Ties};
use crate::change::{Binding, Change, Edit};

/// Gives each transaction the stage of its group, counted from 0.
pub fn stages(changes: &[Change], bindings: &Bindings, ties: &mut Ties) -> Vec<usize> {
    let weights: BTreeSet<i64> = changes.iter().map(|change| bindings.of(change).weight).collect();
    let Some(&highest) = weights.last().filter(|_| weights.len() > 1) else { return vec![0; ties.len()] };
    let mut spans: Vec<Option<RangeInclusive<i128>>> = vec![None; ties.len()];
    for change in changes {
        let binding = bindings.of(change);
        let low = i128::from(binding.weight);
        let high = if binding.weight < highest && removes(binding, &change.edit) { i128::MAX } else { low };
        let span = spans[ties.root(change.txn) as usize].get_or_insert(low..=high);
        *span = low.min(*span.start())..=high.max(*span.end());
    }
    let mut groups: BTreeMap<(i128, i128), Vec<u32>> = BTreeMap::new();
    for (root, span) in (0..).zip(spans).filter_map(|(root, span)| Some((root, span?))) {
        groups.entry(span.into_inner()).or_default().push(root);
    }

    let (mut stage_of, mut stage) = (vec![0; ties.len()], 0);
    // The end of the last stage's span, and one of its groups.
    let mut last: Option<(i128, u32)> = None;
    for ((low, high), roots) in groups {
        let overlapped = last.filter(|&(end, _)| low < end);
        stage += usize::from(last.is_some() && overlapped.is_none());
        let (end, first) = overlapped.unwrap_or((high, roots[0]));
        last = Some((end.max(high), first));
        for root in roots {
            stage_of[root as usize] = stage;
            if low < high || overlapped.is_some() {
                ties.join(first, root);
            }
        }
    }
    (0..ties.len() as u32).map(|txn| stage_of[ties.root(txn) as usize]).collect()
}

fn removes(binding: &Binding, edit: &Edit) -> bool {
    match edit {
        Edit::Insert { .. } => false,
        Edit::Update { .. } => binding.key.iter().any(|&column| edit.changes(column)),
        Edit::Delete { .. } | Edit::Replace { .. } => true,
    }
}

/// The same of a source's edit, before its plugins have had their say.
pub fn may_remove(binding: &Binding, edit: &Edit) -> bool {
    match (edit, &binding.early_key) {
        (Edit::Update { .. }, Some(key)) if !binding.crosses_plugins => key.iter().any(|&column| edit.changes(column)),
        _ => !matches!(edit, Edit::Insert { .. }),
    }
}
