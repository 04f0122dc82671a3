//! One clause of an ALTER TABLE, through a view.

use super::names::Wording;
use super::present::Present;
use super::view::{Fate, View};
use super::writer::{join, quote};
use crate::change::Column;
use crate::error::{Error, Result};
use crate::schema::parse::{AlterTable, Clause, ColumnEdit, ColumnSpec, KeyKind, Subject};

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

impl Piece<'_> {
    pub fn checked(self) -> Result<Vec<u8>> {
        match self.role {
            Role::Add { spec, place, .. } => check_default(spec).map(|()| join([self.text, place], " ")),
            _ => Ok(self.text),
        }
    }
}

pub fn check_default(spec: &ColumnSpec) -> Result<()> {
    if !spec.traits.volatile {
        return Ok(());
    }
    Err(Error::data("a new column's default would fill the target's rows with other values than the source's")
        .help("add the column on the target and copy its values, then run `lontra skip`"))
}

impl<'a> Change<'a> {
    /// `None` if the clause has no meaning on the target.
    pub fn piece(&self, wording: &mut Wording<'_>, clause: &Clause) -> Result<Option<Piece<'a>>> {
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
                if !name.eq_ignore_ascii_case("PRIMARY") && (found != *name || wording.constraint(name) != *name) {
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
    pub fn key_name(&self, wording: &Wording<'_>, name: &str) -> Option<String> {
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
    pub fn reuses_names(&self) -> bool {
        let (before, after) = (self.before, self.after);
        let is_renamed = |(origin, column): (&Option<usize>, &Column)| {
            origin.is_some_and(|origin| !before.source.columns[origin].is_named(&column.name))
        };
        self.origins.iter().zip(&after.source.columns).any(is_renamed)
            && before.columns().len() == after.columns().len()
            && before.columns().iter().all(|column| after.projection.table.column_index(&column.name).is_some())
    }
}
