//! What becomes of a table's columns under one entry.

use std::sync::Arc;

use super::Job;
use crate::change::{Column, Table, TableName};
use crate::error::Result;
use crate::schema::Followed;

/// Asks an entry's plugins about a version of a table.
pub trait Projector {
    /// It fails if they refuse the table, as when the config names a column that it lacks.
    fn project(&mut self, table: &Arc<Table>, entry: usize) -> Result<Projection>;
}

#[derive(Clone)]
pub struct Projection {
    /// The target's name, and the columns that reach it.
    pub table: Arc<Table>,
    /// For each of those, the source's column that it carries. `None` if a plugin adds it.
    pub sources: Vec<Option<usize>>,
    /// For each, whether a plugin writes its values.
    pub computed: Vec<bool>,
    /// Rows may be held back.
    pub filtered: bool,
}

#[derive(Clone)]
pub struct View {
    pub source: Arc<Table>,
    pub to: Followed,
    pub projection: Projection,
    /// If not, the plugins have refused the table, and only the target's name means anything.
    pub is_known: bool,
    /// For each of the source's columns, its index on the target.
    pub places: Vec<Option<usize>>,
}

#[derive(Clone, Copy)]
pub enum Fate<'a> {
    Withheld,
    /// A plugin gives it other values or another type.
    Rewritten(&'a Column),
    Passed(&'a Column),
}

impl<'a> Fate<'a> {
    pub fn column(self) -> Option<&'a Column> {
        match self {
            Fate::Withheld => None,
            Fate::Rewritten(column) | Fate::Passed(column) => Some(column),
        }
    }

    pub fn is_like(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl View {
    pub fn new(source: &Arc<Table>, to: Followed, projector: &mut dyn Projector) -> Result<Self> {
        if to.treatment.is_none() {
            return Ok(Self::passing_all(source, to));
        }
        let asked = to.stands_in_for.as_ref().map_or_else(|| source.clone(), |name| renamed(source, name));
        let projection = projector.project(&asked, to.entry)?;
        Ok(Self::of(source, to, projection))
    }

    pub fn of(source: &Arc<Table>, to: Followed, projection: Projection) -> Self {
        let mut places = vec![None; source.columns.len()];
        for (place, column) in projection.sources.iter().enumerate() {
            if let Some(slot) = column.and_then(|column| places.get_mut(column)) {
                slot.get_or_insert(place);
            }
        }
        Self { source: source.clone(), to, projection, is_known: true, places }
    }

    fn passing_all(source: &Arc<Table>, to: Followed) -> Self {
        let (table, count) = (renamed(source, &to.target), source.columns.len());
        let (sources, computed) = ((0..count).map(Some).collect(), vec![false; count]);
        Self::of(source, to, Projection { table, sources, computed, filtered: false })
    }

    pub fn name(&self) -> &TableName {
        &self.projection.table.name
    }

    pub fn columns(&self) -> &[Column] {
        &self.projection.table.columns
    }

    pub fn fate(&self, source: usize) -> Fate<'_> {
        let Some(place) = self.places[source] else { return Fate::Withheld };
        let column = &self.columns()[place];
        let is_rewritten = self.projection.computed[place] || column.kind != self.source.columns[source].kind;
        if is_rewritten { Fate::Rewritten(column) } else { Fate::Passed(column) }
    }

    pub fn fate_of(&self, name: &str) -> Option<Fate<'_>> {
        self.source.column_index(name).map(|index| self.fate(index))
    }

    /// Whether the target is never to see the column's own values.
    pub fn hides(&self, source: usize) -> bool {
        self.places[source].is_none_or(|place| self.projection.computed[place])
    }

    /// The target's columns that have no definition on the source.
    pub fn added(&self) -> impl Iterator<Item = &Column> {
        let is_added =
            |place: &usize| self.projection.sources[*place].is_none_or(|source| self.places[source] != Some(*place));
        (0..self.columns().len()).filter(is_added).map(|place| &self.columns()[place])
    }

    /// Every column passes as it is.
    pub fn is_plain(&self) -> bool {
        let passes = |(index, column): (usize, &Column)| {
            self.places[index] == Some(index) && matches!(self.fate(index), Fate::Passed(to) if to.name == column.name)
        };
        self.columns().len() == self.places.len() && self.source.columns.iter().enumerate().all(passes)
    }

    pub fn has_shape_of(&self, other: &Self) -> bool {
        let same = |(one, other): (&Column, &Column)| one.is_named(&other.name) && one.kind == other.kind;
        (&self.projection.sources, &self.projection.computed) == (&other.projection.sources, &other.projection.computed)
            && self.columns().iter().zip(other.columns()).all(same)
    }

    /// The same rows would reach both targets alike.
    pub fn is_like(&self, other: &Self) -> bool {
        let same_shape = || self.has_shape_of(other) && self.projection.filtered == other.projection.filtered;
        self.to.treatment == other.to.treatment
            && (self.to.treatment.is_none() || !self.is_known || !other.is_known || same_shape())
    }

    /// The target's table holds rows that are not this table's.
    pub fn is_pooled(&self) -> bool {
        self.to.merged || self.to.shared
    }

    pub fn is_stand_in(&self) -> bool {
        self.to.stands_in_for.is_some()
    }

    /// It is what a migration has left behind, and so will never be altered again.
    pub fn is_retired(&self) -> bool {
        self.is_stand_in() && ["_del", "_old"].iter().any(|suffix| self.source.name.table.ends_with(suffix))
    }

    pub fn describe(&self) -> String {
        let others = if self.to.shared { "other writers" } else { "other source tables" };
        format!("{}, which also holds the rows of {others}", self.name())
    }
}

pub fn renamed(table: &Table, name: &TableName) -> Arc<Table> {
    Arc::new(Table { name: name.clone(), ..table.clone() })
}

impl Job<'_> {
    pub(super) fn views(&mut self, table: &Arc<Table>) -> Result<Vec<View>> {
        self.mapping.fan_out(&table.name).into_iter().map(|to| self.view(table, to)).collect()
    }

    /// A table that no longer fits the config, such as one that a migration has left behind, can still be moved or
    /// dropped, as long as its target is certain.
    pub(super) fn views_or_names(&mut self, table: &Arc<Table>) -> Result<Vec<View>> {
        let followed = self.mapping.fan_out(&table.name);
        let view = |to: Followed| match self.view(table, to.clone()) {
            Err(_) if !to.may_redirect => Ok(View { is_known: false, ..View::passing_all(table, to) }),
            view => view,
        };
        followed.into_iter().map(view).collect()
    }

    pub(super) fn view(&mut self, table: &Arc<Table>, to: Followed) -> Result<View> {
        let mut view = View::new(table, to, self.projector)?;
        // The config cannot tell which tables a plugin sends to one name.
        if *view.name() != view.to.target && !view.to.merged {
            view.to.merged = !self.siblings(&view).is_empty();
        }
        Ok(view)
    }

    /// The views of the other tables that have the same target.
    pub(super) fn siblings(&mut self, view: &View) -> Vec<View> {
        let mut siblings = Vec::new();
        for table in self.history.tables().filter(|table| table.name != view.source.name) {
            let candidates = self.mapping.fan_out(&table.name).into_iter();
            let candidates = candidates.filter(|to| to.target == *view.name() || to.may_redirect);
            let views = candidates.filter_map(|to| View::new(table, to, self.projector).ok());
            siblings.extend(views.filter(|other| other.name() == view.name()).take(1));
        }
        siblings
    }

    /// The merged or shared table that a migration tool's helper serves.
    pub(super) fn served_by(&self, helper: &TableName) -> Option<TableName> {
        self.mapping.fan_out(helper).into_iter().find_map(|to| to.stands_in_for)
    }
}
