//! Tables that change their names, and rows that pass from one table to another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Job;
use super::view::View;
use super::writer::{Writer, quote_table};
use crate::change::{Ddl, Table, TableName};
use crate::error::{Error, Result};
use crate::schema::effect::Move;

/// Where one table of a cycle waits while the others move.
const SPARE_NAME: &str = "_lontra_swap";

/// From each table's name before to its name after.
type Moves = BTreeMap<TableName, TableName>;

impl Job<'_> {
    pub(super) fn rename(&mut self, moves: &[Move]) -> Result<Vec<Ddl>> {
        let mut on_target = Moves::new();
        for Move { before, after } in moves {
            let views = self.views_or_names(before)?;
            let cuts_over = self.is_cut_over(&before.name, &after.name, moves);
            let destinations = self.destinations(&views, after, cuts_over)?;
            on_target.extend(views.iter().map(|view| view.name().clone()).zip(destinations));
        }
        on_target.retain(|from, to| from != to);
        if on_target.is_empty() {
            return Ok(Vec::new());
        }
        let mut tables: Vec<_> = on_target.keys().chain(on_target.values()).cloned().collect();
        tables.sort();
        tables.dedup();
        let moves_rows_only = tables.len() == on_target.len();
        let word = |(from, to): &(TableName, TableName)| format!("{} TO {}", quote_table(from), quote_table(to));
        let steps: Vec<_> = in_safe_order(on_target).iter().map(word).collect();
        let sql = format!("RENAME TABLE {}", steps.join(", "));
        Ok(vec![Ddl { moves_rows_only, ..Writer::new(self.statement).own(sql, tables) }])
    }

    /// Whether the move is one half of a migration tool's swap of a table and its helper.
    fn is_cut_over(&self, from: &TableName, to: &TableName, moves: &[Move]) -> bool {
        let serves = |helper: &TableName, table: &TableName| self.served_by(helper).as_ref() == Some(table);
        let mut others = moves.iter().map(|other| (&other.before.name, &other.after.name));
        others.any(|(other_from, other_to)| {
            (serves(to, from) && other_to == from && serves(other_from, from))
                || (serves(from, to) && other_from == to && serves(other_to, to))
        })
    }

    /// For each view of a table, the target's name for its rows once they are in `next`, which has the same columns.
    /// They may go only where they are treated alike.
    pub(super) fn destinations(
        &mut self,
        views: &[View],
        next: &Arc<Table>,
        cuts_over: bool,
    ) -> Result<Vec<TableName>> {
        let Some(from) = views.first().map(|view| &view.source.name) else { return Ok(Vec::new()) };
        let is_mapped = self.mapping.follow(&next.name).is_some();
        let mut others = match views.iter().all(|view| view.is_known) {
            true => self.views(next)?,
            false => self.views_or_names(next)?,
        };
        let differs = || {
            Error::data(format!(
                "the rows of {from} move to {}, which has other plugins, columns or targets",
                next.name
            ))
            .help("give both names entries with the same keys, then run `lontra resume`")
        };
        let mut names = Vec::new();
        for view in views {
            if !is_mapped {
                self.check_owns(view, "renaming it")?;
                names.push(if view.is_pooled() { view.name().clone() } else { self.unmapped_name(&next.name, view) });
                continue;
            }
            let alike = (0..others.len()).filter(|&index| others[index].is_like(view));
            let other =
                others.remove(alike.min_by_key(|&index| others[index].name() != view.name()).ok_or_else(differs)?);
            let keeps_role = cuts_over || view.is_stand_in() == other.is_stand_in();
            if (view.is_pooled() || other.is_pooled()) && !(view.name() == other.name() && keeps_role) {
                let pool = if view.is_pooled() { view } else { &other };
                let cause = format!("renaming {from} to {} moves rows into or out of {}", next.name, pool.describe());
                return Err(
                    Error::data(cause).help("move or delete those rows on the target yourself, then run `lontra skip`")
                );
            }
            names.push(other.name().clone());
        }
        if others.is_empty() { Ok(names) } else { Err(differs()) }
    }
}

/// Orders the moves so that each finds its new name free.
fn in_safe_order(mut moves: Moves) -> Vec<(TableName, TableName)> {
    let mut steps = Vec::new();
    while let Some((start, mut next)) = moves.pop_first() {
        let first_stop = next.clone();
        let mut in_the_way = Vec::new();
        while let Some(further) = moves.remove(&next) {
            in_the_way.push((std::mem::replace(&mut next, further.clone()), further));
        }
        let mut from = start.clone();
        if next == start {
            from = TableName::new(&start.database, SPARE_NAME);
            steps.push((start, from.clone()));
        }
        steps.extend(in_the_way.into_iter().rev());
        steps.push((from, first_stop));
    }
    steps
}
