//! ALTER TABLE, CREATE INDEX and DROP INDEX.

use std::sync::Arc;

use super::Job;
use super::names::Context;
use super::piece::{Change, check_default};
use super::present::Present;
use super::removal::also_skips;
use super::view::{Projection, View, renamed};
use super::withheld::{check_filter, check_kept};
use super::writer::{join, quote_table};
use crate::change::{Ddl, Table, TableName};
use crate::error::{Error, Result};
use crate::schema::effect::{Alteration, Move};
use crate::schema::parse::{Action, Clause, Partner, Subject};

impl Job<'_> {
    pub(super) fn alter(&mut self, alteration: &Alteration) -> Result<Vec<Ddl>> {
        let Alteration { before, after, partner, .. } = alteration;
        let is_renamed = after.name != before.name;
        let views = self.views(&if is_renamed { renamed(after, &before.name) } else { after.clone() })?;
        let mut others = vec![Vec::new(); views.len()];
        for other in [after].into_iter().filter(|_| is_renamed).chain(partner) {
            let names = self.destinations(&views, other, false)?;
            others.iter_mut().zip(names).for_each(|(others, name)| others.push((&other.name, name)));
        }
        let steps: Vec<_> =
            views.iter().zip(&others).map(|(view, others)| self.alter_one(alteration, view, others)).collect();
        if is_renamed {
            self.move_debts(&[Move { before: before.clone(), after: after.clone() }]);
        }
        let sound = views.iter().zip(&steps).filter(|(_, step)| step.as_ref().is_ok_and(|ddl| !ddl.sql.is_empty()));
        let sound: Vec<_> = sound.map(|(view, _)| view.name().clone()).collect();
        steps.into_iter().collect::<Result<_>>().map_err(|error| also_skips(error, &sound))
    }

    fn alter_one(&mut self, alteration: &Alteration, after: &View, others: &[(&TableName, TableName)]) -> Result<Ddl> {
        let (parsed, statement, definitions) = (self.parsed, self.statement, self.definitions);
        let Action::AlterTable(alter) = &*parsed.action else { return Ok(Ddl::default()) };
        let origins = &alteration.origins;
        let present = definitions.get(after.name()).and_then(Present::read);
        let before = match View::new(&alteration.before, after.to.clone(), self.projector) {
            Ok(view) => check_kept(&view, after, origins).and(check_filter(&view, after, origins)).map(|()| view)?,
            Err(error) => {
                let view = earlier_view(alteration, after, present.as_ref()).ok_or(error)?;
                check_kept(&view, after, origins).map(|()| view)?
            }
        };
        let change = Change { alter, origins, before: &before, after, present };
        let mut wording =
            self.wording(&Context { parsed, statement, view: after, others, defaults: alteration.defaults.as_ref() })?;

        let lacks_key = |clause: &Clause| matches!(&clause.subject, Subject::KnownKey { name, .. } if change.key_name(&wording, name).is_none());
        let mut ddl =
            if wording.is_plain() && before.is_plain() && !after.is_pooled() && !parsed.clauses.iter().any(lacks_key) {
                let mut added = alter.layout.edits.iter().filter(|edit| edit.old_name().is_none());
                added.try_for_each(|edit| edit.spec().map_or(Ok(()), check_default))?;
                wording.writer.whole()?
            } else {
                if alter.ignores {
                    return Err(Error::data(
                        "ALTER IGNORE deletes rows, and the target's table may not lose the same ones",
                    )
                    .help("change the target's table yourself, run `lontra skip`, and then `lontra verify --repair`"));
                }
                let mut pieces = Vec::new();
                for clause in &parsed.clauses {
                    if let Subject::Partitions { moves_rows: true } = clause.subject {
                        self.check_owns(after, "the removal of a partition's rows")?;
                    }
                    pieces.extend(change.piece(&mut wording, clause)?.filter(|piece| !piece.text.is_empty()));
                }
                let texts = match after.is_pooled() {
                    true => self.roll_out(&change, &wording, pieces)?,
                    false => pieces.into_iter().map(|piece| piece.checked()).collect::<Result<_>>()?,
                };
                let sql = assemble(wording.writer.encode(&quote_table(after.name()))?, texts);
                Ddl { sql, settings: wording.writer.settings_of_parts(), ..Ddl::default() }
            };
        ddl.tables = [after.name()].into_iter().chain(others.iter().map(|(_, name)| name)).cloned().collect();
        ddl.tables.dedup();
        ddl.moves_rows_only = change.reuses_names() || matches!(alter.partner, Some((_, Partner::Exchanged)));
        Ok(ddl)
    }
}

/// An ALTER TABLE of these clauses, or nothing if there are none.
pub fn assemble(table: Vec<u8>, clauses: Vec<Vec<u8>>) -> Vec<u8> {
    let starts =
        |text: &[u8], word: &[u8]| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let (partitioning, clauses): (Vec<_>, Vec<_>) =
        clauses.into_iter().partition(|text| starts(text, b"PARTITION") || starts(text, b"REMOVE"));
    let body = join([join(clauses, ", "), join(partitioning, " ")], " ");
    if body.is_empty() { body } else { join([b"ALTER TABLE".to_vec(), table, body], " ") }
}

/// The config has been written for the table as it is after the statement, so each column is taken to have had
/// the fate that it has then. The target tells the rest.
fn earlier_view(alteration: &Alteration, after: &View, present: Option<&Present<'_>>) -> Option<View> {
    let (present, before) = (present?, &alteration.before);
    let (mut columns, mut sources, mut computed) = (Vec::new(), Vec::new(), Vec::new());
    for (place, column) in after.columns().iter().enumerate() {
        let source = after.projection.sources[place].map(|source| (source, alteration.origins[source]));
        let mut column = column.clone();
        match source {
            Some((_, None)) => continue,
            Some((source, Some(origin))) => {
                let (old, new) = (&before.columns[origin], &after.source.columns[source]);
                if column.is_named(&new.name) && present.column(&old.name).is_some() {
                    column.name.clone_from(&old.name);
                }
                if column.kind == new.kind {
                    column.kind = old.kind.clone();
                }
            }
            None => {}
        }
        columns.push(column);
        sources.push(source.and_then(|(_, origin)| origin));
        computed.push(after.projection.computed[place]);
    }
    for (index, column) in before.columns.iter().enumerate() {
        let is_free =
            present.column(&column.name).is_some() && !columns.iter().any(|other| other.is_named(&column.name));
        if is_free && !alteration.origins.contains(&Some(index)) {
            columns.push(column.clone());
            sources.push(Some(index));
            computed.push(false);
        }
    }
    let table = Arc::new(Table { name: after.name().clone(), columns, ..Table::default() });
    Some(View::of(
        before,
        after.to.clone(),
        Projection { table, sources, computed, filtered: after.projection.filtered },
    ))
}
