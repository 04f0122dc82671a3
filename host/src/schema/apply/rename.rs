//! RENAME TABLE, judged by where each table starts and ends. The names in between never reach the target.

use std::collections::BTreeMap;

use super::Step;
use super::wording::quote_table;
use crate::change::{Ddl, TableName};
use crate::error::Result;

/// Where one table of a cycle waits while the others move.
const SPARE_NAME: &str = "_lontra_swap";

/// From each table's name before to its name after.
type Moves = BTreeMap<TableName, TableName>;

impl Step<'_> {
    pub(super) fn rename_tables(&mut self, steps: &[(TableName, TableName)]) -> Result<Vec<Ddl>> {
        let mut moves = net_effect(steps);
        // A mapped name that the history lacks is a view's. Of an unmapped name nothing is known.
        moves.retain(|from, to| {
            self.history.table(from).is_some()
                || (self.mapping.follow(from).is_none() && self.mapping.follow(to).is_some())
        });
        let tables: Vec<_> = moves.keys().map(|from| self.definition(from)).collect();
        for from in moves.keys() {
            self.remove_table(from);
        }
        let mut verdict = Ok(());
        for ((from, to), table) in moves.iter().zip(tables) {
            let settled = self.settle(to, table).map_err(|error| error.about(to));
            verdict = verdict.and(settled).and(self.check_move(from, to));
        }
        verdict?;

        let on_target = moves.iter().map(|(from, to)| (self.target_of(from, from), self.target_of(to, from)));
        let moves: Moves = on_target.filter(|(from, to)| from != to).collect();
        if moves.is_empty() {
            return Ok(Vec::new());
        }
        let mut tables: Vec<_> = moves.keys().chain(moves.values()).cloned().collect();
        tables.sort();
        tables.dedup();
        let moves_rows_only = tables.len() == moves.len();
        let word = |(from, to): &(TableName, TableName)| format!("{} TO {}", quote_table(from), quote_table(to));
        let steps: Vec<_> = in_safe_order(moves).iter().map(word).collect();
        Ok(vec![Ddl { tables, moves_rows_only, ..self.own_statement(format!("RENAME TABLE {}", steps.join(", "))) }])
    }
}

fn net_effect(steps: &[(TableName, TableName)]) -> Moves {
    let mut origins = BTreeMap::new();
    for (from, to) in steps {
        let origin = origins.remove(from).unwrap_or(from);
        origins.insert(to, origin);
    }
    origins.into_iter().filter(|(to, from)| to != from).map(|(to, from)| (from.clone(), to.clone())).collect()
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
