//! A table as it passes down a chain, and where each of its columns came from.

use foldhash::HashMap;

use super::definition::{own_column, own_name};
use crate::change::{Table, TableName};
use crate::sandbox::wit;

/// Stays with a column through renames and moves. The source's columns have their indexes as ids.
pub type ColumnId = usize;

pub struct Shape {
    pub table: Table,
    /// One for each of the table's columns.
    pub ids: Vec<ColumnId>,
    /// For each id.
    pub histories: Vec<ColumnHistory>,
    groups: Vec<Vec<ColumnId>>,
}

/// Plugins are given by their place in the chain.
#[derive(Clone, Copy, Default)]
pub struct ColumnHistory {
    pub last_written_by: Option<usize>,
    pub withheld_by: Option<usize>,
}

impl Shape {
    pub fn new(source: &Table, target: TableName) -> Self {
        let width = source.columns.len();
        let table = Table { name: target, ..source.clone() };
        Self { table, ids: (0..width).collect(), histories: vec![Default::default(); width], groups: Vec::new() }
    }

    /// Replaces or adds the column, and gives its index.
    pub fn write(&mut self, plugin: usize, written: &wit::WrittenColumn) -> usize {
        let index = self.table.column_index(&written.name).unwrap_or(self.ids.len());
        self.set_type(plugin, index, written);
        index
    }

    pub fn set_type(&mut self, plugin: usize, index: usize, written: &wit::WrittenColumn) {
        let column = own_column(written, self.table.columns.get(index));
        if index == self.ids.len() {
            self.ids.push(self.histories.len());
            self.histories.push(ColumnHistory::default());
            self.table.columns.push(column);
        } else {
            self.table.columns[index] = column;
        }
        self.histories[self.ids[index]].last_written_by = Some(plugin);
    }

    pub fn group(&mut self, columns: &[u32]) {
        self.groups.push(columns.iter().map(|&column| self.ids[column as usize]).collect());
    }

    /// Takes the view's names and order, but not its types.
    pub fn project(&mut self, plugin: usize, view: &wit::Projection) {
        let sources: Vec<_> = view.columns.iter().map(|column| column.source as usize).collect();
        self.table = Table { name: own_name(&view.target), ..self.table.with_columns(&sources) };
        for (column, passed) in self.table.columns.iter_mut().zip(&view.columns) {
            column.name.clone_from(&passed.name);
        }
        self.ids.iter().for_each(|&id| self.histories[id].withheld_by = Some(plugin));
        self.ids = sources.iter().map(|&source| self.ids[source]).collect();
        self.ids.iter().for_each(|&id| self.histories[id].withheld_by = None);
    }

    /// As indexes of the table's columns, with the groups that share a column joined.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut leaders: Vec<ColumnId> = (0..self.histories.len()).collect();
        for group in &self.groups {
            let Some(leader) = group.first().map(|&id| leaders[id]) else { continue };
            for &id in group {
                let led = leaders[id];
                if led != leader {
                    leaders.iter_mut().filter(|other| **other == led).for_each(|other| *other = leader);
                }
            }
        }
        let mut groups = HashMap::<ColumnId, Vec<usize>>::default();
        self.ids.iter().enumerate().for_each(|(index, &id)| groups.entry(leaders[id]).or_default().push(index));
        let mut groups: Vec<_> = groups.into_values().filter(|group| group.len() > 1).collect();
        groups.sort();
        groups
    }
}
