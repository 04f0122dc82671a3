//! Runs a plugin in a native unit test, through the same code as in the sandbox.

mod change;
pub(crate) mod host;
#[cfg(test)]
mod tests;

pub use change::SampleChange;
pub use host::{answer_lookup, counted};

use crate::bindings::types::Cells;
use crate::cells::{Reader, Slice, bit, single};
use crate::plan::Bound;
use crate::{
    Column, ColumnType, Compute, FieldGroups, FileResolver, Filter, Result, Table, TableName, ToValue, Value, View,
};

/// A table with one row.
#[derive(Clone, Debug)]
pub struct Sample {
    table: Table,
    cells: Vec<Reader>,
}

impl Sample {
    pub fn new(database: &str, table: &str) -> Self {
        Self { table: Table::new(TableName::new(database, table), Vec::new()), cells: Vec::new() }
    }

    /// Adds or replaces a column, whose type follows from its value. NULL makes a text column.
    #[must_use]
    pub fn with(self, column: &str, value: impl ToValue) -> Self {
        self.with_typed(column, value.to_value().kind(), value)
    }

    /// Adds or replaces a column. Panics if the type cannot hold the value.
    #[must_use]
    pub fn with_typed(mut self, column: &str, kind: ColumnType, value: impl ToValue) -> Self {
        let cells = single(&kind, value.to_value());
        let cells = cells.unwrap_or_else(|| panic!("the type of `{column}` cannot hold its value"));
        self.put(column, kind, Reader::new(cells).expect("a builder writes valid text"));
        self
    }

    /// Sets the primary key. Panics if a column is missing.
    #[must_use]
    pub fn with_key<'a>(mut self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.table.primary_key = Some(columns.into_iter().map(|column| self.index(column) as u32).collect());
        self
    }

    /// Makes a column absent, as in a partial row image. Panics if there is no such column.
    #[must_use]
    pub fn without(mut self, column: &str) -> Self {
        let index = self.index(column);
        self.cells[index].absent = vec![1];
        self
    }

    fn put(&mut self, name: &str, kind: ColumnType, cells: Reader) {
        match self.table.position(name) {
            Some(index) => (self.table.columns[index].kind, self.cells[index]) = (kind, cells),
            None => {
                self.table.columns.push(Column { name: name.into(), kind, generated: false, attributes: Vec::new() });
                self.cells.push(cells);
            }
        }
    }

    fn index(&self, column: &str) -> usize {
        self.table.position(column).unwrap_or_else(|| panic!("the sample has no column `{column}`"))
    }

    /// `None` if it is absent.
    fn value(&self, index: usize) -> Option<Value<'_>> {
        self.cells.get(index).filter(|cells| !bit(&cells.absent, 0)).map(|cells| cells.value(0))
    }

    /// Panics if there is no such column, or it is absent.
    pub fn get(&self, column: &str) -> Value<'_> {
        self.value(self.index(column)).unwrap_or_else(|| panic!("`{column}` is absent from the sample"))
    }

    /// The names of the columns that are not absent.
    pub fn columns(&self) -> Vec<&str> {
        let present = (0..self.cells.len()).filter(|&index| self.value(index).is_some());
        present.map(|index| self.table.columns[index].name.as_str()).collect()
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Whether the filter lets the row pass.
    pub fn keep(&self, plugin: &impl Filter) -> Result<bool> {
        let Some(plan) = Bound::for_filter(plugin, self.table.clone())? else { return Ok(true) };
        Ok(plan.keep(plugin, &self.slice(&plan)?)? == [1])
    }

    /// The row as the plugin leaves it.
    pub fn compute(&self, plugin: &impl Compute) -> Result<Self> {
        let mut computed = self.clone();
        if let Some(plan) = Bound::for_compute(plugin, self.table.clone())? {
            let values = plan.evaluate(plugin, &self.slice(&plan)?)?;
            for (column, cells) in plan.writes.declared().into_iter().zip(values) {
                computed.put(&column.name, column.kind, Reader::new(cells)?);
            }
        }
        Ok(computed)
    }

    /// The paths that the row refers to.
    pub fn files(&self, plugin: &impl FileResolver) -> Result<Vec<String>> {
        let Some(plan) = Bound::for_resolver(plugin, self.table.clone())? else { return Ok(Vec::new()) };
        let files = plan.resolve(plugin, &self.slice(&plan)?)?;
        let paths = Reader::new(Cells { values: files.paths, nulls: Vec::new() })?;
        let path = |index| if let Value::Text(path) = paths.value(index) { Some(path.to_owned()) } else { None };
        Ok((0..files.owners.len()).filter_map(path).collect())
    }

    /// The groups, with their columns as the table spells them.
    pub fn groups(&self, plugin: &impl FieldGroups) -> Result<Vec<Vec<&str>>> {
        let name = |column: &String| Ok(self.table.columns[self.table.index_of(column)?].name.as_str());
        plugin.groups(&self.table)?.iter().map(|group| group.iter().map(name).collect()).collect()
    }

    /// The row under its names on the target. A converted column has its new type and its old value.
    pub fn view(&self, plugin: &impl View) -> Result<Self> {
        let projection = plugin.view(&self.table)?.finish()?;
        let mut viewed = Self::new(&projection.target.database, &projection.target.table);
        for column in projection.columns {
            let source = column.source as usize;
            let kind = column.kind.unwrap_or_else(|| self.table.columns[source].kind.clone());
            viewed.put(&column.name, kind, self.cells[source].clone());
        }
        Ok(viewed)
    }

    fn slice(&self, plan: &Bound) -> Result<Slice> {
        let read = |(&index, name): (&u32, &String)| match self.cells.get(index as usize) {
            Some(cells) if plan.partial_images || !bit(&cells.absent, 0) => Ok(cells.clone()),
            _ => Err(format!("the row image lacks `{name}`, which the plugin reads")),
        };
        Ok(Slice { count: 1, columns: plan.indexes.iter().zip(&plan.reads).map(read).collect::<Result<_, _>>()? })
    }
}
