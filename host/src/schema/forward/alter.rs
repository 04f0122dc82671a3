//! ALTER TABLE, CREATE INDEX and DROP INDEX.

use std::sync::Arc;

use super::Job;
use super::names::{Context, Wording};
use super::present::Present;
use super::removal::also_skips;
use super::view::{Fate, Projection, View, renamed};
use super::withheld::check_kept;
use super::writer::{join, quote, quote_table};
use crate::change::{Column, Ddl, Table, TableName};
use crate::error::{Error, Result};
use crate::schema::effect::{Alteration, Move};
use crate::schema::parse::{Action, AlterTable, Clause, ColumnEdit, ColumnSpec, KeyKind, Partner, Subject};

/// One clause for the target.
pub struct Piece<'a> {
    pub text: Vec<u8>,
    pub role: Role<'a>,
}

/// Its names are the target's.
pub enum Role<'a> {
    Add { column: &'a Column, spec: &'a ColumnSpec, place: Vec<u8> },
    Change { old: &'a str, column: &'a Column, spec: Option<&'a ColumnSpec> },
    Drop(&'a str),
    Setting(&'a str),
    Key { kind: KeyKind, names: Vec<String> },
    KnownKey(String),
    Conversion,
    Partitioning,
    Other,
}

/// A table's change, as one entry sees it.
pub struct Change<'a> {
    pub alter: &'a AlterTable,
    pub origins: &'a [Option<usize>],
    pub before: &'a View,
    pub after: &'a View,
    /// `None` if it was not asked for, or the target lacks the table.
    pub present: Option<Present<'a>>,
}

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
            Ok(view) => view,
            Err(error) => earlier_view(alteration, after, present.as_ref()).ok_or(error)?,
        };
        check_kept(&before, after, origins)?;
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

impl Piece<'_> {
    pub fn checked(self) -> Result<Vec<u8>> {
        match self.role {
            Role::Add { spec, place, .. } => check_default(spec).map(|()| join([self.text, place], " ")),
            _ => Ok(self.text),
        }
    }
}

fn check_default(spec: &ColumnSpec) -> Result<()> {
    if !spec.traits.volatile {
        return Ok(());
    }
    Err(Error::data("a new column's default would fill the target's rows with other values than the source's")
        .help("add the column on the target and copy its values, then run `lontra skip`"))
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

impl<'a> Change<'a> {
    /// `None` if the clause has no meaning on the target.
    fn piece(&self, wording: &mut Wording<'_>, clause: &Clause) -> Result<Option<Piece<'a>>> {
        let (span, is_partitioned) = (&clause.span, self.present.as_ref().is_none_or(|present| present.is_partitioned));
        let (text, role) = match &clause.subject {
            Subject::Column(edit) => return self.column(wording, *edit),
            Subject::ColumnSetting { name, setting } => {
                let Some(Fate::Passed(column)) = self.after.fate_of(name) else { return Ok(None) };
                let mut value = wording.writer.read(setting);
                if value.eat("SET DEFAULT") {
                    wording.check_reads(name, &value.rest())?;
                }
                (
                    wording.compose(&format!("ALTER COLUMN {}", quote(&column.name)), &[setting])?,
                    Role::Setting(&column.name),
                )
            }
            Subject::Key => {
                let Some(key) = wording.key(span)? else { return Ok(None) };
                ([b"ADD ", &key.text[..]].concat(), Role::Key { kind: key.kind, names: key.names })
            }
            Subject::KnownKey { name, at } => {
                // A merged table may be waiting for the key, or have lost it to another shard's statement.
                let found = self.key_name(wording, name).or_else(|| self.after.is_pooled().then(|| name.clone()));
                let Some(found) = found else { return Ok(None) };
                if found != *name {
                    wording.writer.replace(at, quote(&found));
                }
                (wording.writer.part(span)?, Role::KnownKey(found))
            }
            Subject::Conversion => (wording.writer.part(span)?, Role::Conversion),
            Subject::Partitioning => match wording.partitioning(span)? {
                Some(text) if !wording.writer.read(span).sees(&["REMOVE"]) => (text, Role::Partitioning),
                _ if is_partitioned => (b"REMOVE PARTITIONING".to_vec(), Role::Partitioning),
                _ => return Ok(None),
            },
            Subject::Partitions { moves_rows: true } if self.after.is_pooled() => return Ok(None),
            Subject::Partitions { .. } if is_partitioned => (wording.writer.part(span)?, Role::Other),
            Subject::Partitions { moves_rows: true } => {
                return Err(Error::data("it takes a partition's rows away, and the target's table is not partitioned")
                    .help("run `lontra skip`, and then `lontra resync` for the table"));
            }
            Subject::NewName if !self.after.is_pooled() => (wording.writer.part(span)?, Role::Other),
            Subject::Options => (wording.options(span)?, Role::Other),
            Subject::NewName | Subject::Partitions { .. } | Subject::Manner => return Ok(None),
        };
        Ok(Some(Piece { text, role }))
    }

    /// `None` if the target lacks the index or constraint. An index without a name has that of its first column.
    fn key_name(&self, wording: &Wording<'_>, name: &str) -> Option<String> {
        let Some(present) = &self.present else { return Some(wording.constraint(name)) };
        let column = self.before.fate_of(name).and_then(Fate::column).map(|column| column.name.clone());
        [wording.constraint(name), name.to_owned()].into_iter().chain(column).find(|name| present.has_key(name))
    }

    fn column(&self, wording: &mut Wording<'_>, edit: usize) -> Result<Option<Piece<'a>>> {
        let (before, after, spec) = (self.before, self.after, self.alter.layout.edits[edit].spec());
        let origin = self.alter.layout.edits[edit].old_name().and_then(|name| before.source.column_index(name));
        let old = origin.and_then(|origin| before.fate(origin).column()).map(|column| column.name.as_str());
        let Some(index) = self.index_after(edit) else {
            let is_drop = matches!(self.alter.layout.edits[edit], ColumnEdit::Drop { .. });
            let is_there = |old: &&str| {
                after.is_pooled() || self.present.as_ref().is_none_or(|present| present.column(old).is_some())
            };
            let drop = |old| {
                Ok(Piece {
                    text: wording.writer.encode(&format!("DROP COLUMN {}", quote(old)))?,
                    role: Role::Drop(old),
                })
            };
            return old.filter(|_| is_drop).filter(is_there).map(drop).transpose();
        };
        let definition = spec.map(|spec| wording.column(spec, after.fate(index))).transpose()?.flatten();
        let Some(column) = after.fate(index).column() else { return Ok(None) };
        let place = wording.writer.encode(&self.place(edit, index))?;
        let words = |text: String| wording.writer.encode(&text);
        Ok(match (old, spec.zip(definition)) {
            (None, Some((spec, text))) => {
                Some(Piece { text: [b"ADD COLUMN ", &text[..]].concat(), role: Role::Add { column, spec, place } })
            }
            (Some(old), Some((spec, text))) => {
                let text = join([words(format!("CHANGE COLUMN {}", quote(old)))?, text, place], " ");
                Some(Piece { text, role: Role::Change { old, column, spec: Some(spec) } })
            }
            (Some(old), None) if old != column.name => {
                let text = words(format!("RENAME COLUMN {} TO {}", quote(old), quote(&column.name)))?;
                Some(Piece { text, role: Role::Change { old, column, spec: None } })
            }
            (_, None) => None,
        })
    }

    /// The column that an edit leaves. MariaDB's IF EXISTS and IF NOT EXISTS can make it leave none.
    fn index_after(&self, edit: usize) -> Option<usize> {
        let edit = &self.alter.layout.edits[edit];
        match edit.old_name() {
            _ if matches!(edit, ColumnEdit::Drop { .. }) => None,
            Some(old) => {
                let origin = self.before.source.column_index(old)?;
                self.origins.iter().position(|&other| other == Some(origin))
            }
            None => self.after.source.column_index(&edit.spec()?.name).filter(|&index| self.origins[index].is_none()),
        }
    }

    /// After the nearest column that the target has in its place by then.
    fn place(&self, edit: usize, index: usize) -> String {
        let edits = &self.alter.layout.edits;
        if edits[edit].spec().is_none_or(|spec| spec.place.is_none()) {
            return String::new();
        }
        let comes_later = |column: &Column| {
            let mut placing = edits[edit..]
                .iter()
                .filter(|edit| edit.old_name().is_none() || edit.spec().is_some_and(|spec| spec.place.is_some()));
            placing.any(|edit| edit.spec().is_some_and(|spec| column.is_named(&spec.name)))
        };
        let mut earlier = (0..index).rev().filter(|&other| !comes_later(&self.after.source.columns[other]));
        let anchor = earlier.find_map(|other| self.after.fate(other).column());
        anchor.map_or("FIRST".to_owned(), |column| format!("AFTER {}", quote(&column.name)))
    }

    /// Columns change their names, yet the table has the same names as before.
    fn reuses_names(&self) -> bool {
        let (before, after) = (self.before, self.after);
        let is_renamed = |(origin, column): (&Option<usize>, &Column)| {
            origin.is_some_and(|origin| !before.source.columns[origin].is_named(&column.name))
        };
        self.origins.iter().zip(&after.source.columns).any(is_renamed)
            && before.columns().len() == after.columns().len()
            && before.columns().iter().all(|column| after.projection.table.column_index(&column.name).is_some())
    }
}
