//! The columns that a plugin declares for one table, and running it over a slice of that table's rows.

use crate::bindings::compute::Columns;
use crate::bindings::types::{Cells, Reads, Rows, TextForm, WrittenColumn};
use crate::cells::{Builder, Reader, empty_bitmap, set_bit};
use crate::{Column, ColumnType, Compute, Filter, Output, Result, Row, Table, TextType};

impl ColumnType {
    pub const BIGINT: Self = Self::SignedInt(8);
    pub const TEXT: Self = Self::Text(TextType { charset: None, collation: None });
}

impl Table {
    /// Finds a column as MySQL does, in any letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.position(name).map(|index| &self.columns[index])
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.columns.iter().position(|column| column.name.to_lowercase() == name)
    }
}

/// The columns that a plugin reads and writes in one table. Only these cross the sandbox.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    ignores: bool,
    reads: Vec<String>,
    writes: Vec<WrittenColumn>,
}

impl Plan {
    /// Leaves the table alone.
    pub fn ignore() -> Self {
        Self { ignores: true, ..Self::default() }
    }

    /// Reads these columns. It is an error if the table lacks one.
    pub fn reads(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { reads: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Replaces the column of this name, or adds one.
    #[must_use]
    pub fn writes(mut self, column: impl Into<String>, kind: ColumnType) -> Self {
        self.writes.push(WrittenColumn { name: column.into(), kind });
        self
    }

    pub(crate) fn bind(self, table: Table) -> Result<Option<Bound>> {
        if self.ignores {
            return Ok(None);
        }
        let index = |name: &String| match table.position(name) {
            Some(index) => Ok(index as u32),
            None => Err(format!("the table has no column `{name}`")),
        };
        let indexes = self.reads.iter().map(index).collect::<Result<_, _>>()?;
        let (writes, kinds) = self.writes.into_iter().map(|column| (column.name, column.kind)).unzip();
        Ok(Some(Bound { table, reads: self.reads, indexes, writes, kinds }))
    }
}

/// A plan whose columns were found in its table.
pub(crate) struct Bound {
    pub table: Table,
    pub reads: Vec<String>,
    pub indexes: Vec<u32>,
    pub writes: Vec<String>,
    kinds: Vec<ColumnType>,
}

impl Bound {
    pub fn for_filter(plugin: &impl Filter, table: Table) -> Result<Option<Self>> {
        let plan = plugin.plan(&table)?;
        if !plan.writes.is_empty() {
            return Err("a filter cannot write columns: implement `Compute` too".into());
        }
        plan.bind(table)
    }

    pub fn for_compute(plugin: &impl Compute, table: Table) -> Result<Option<Self>> {
        plugin.plan(&table)?.bind(table)
    }

    pub fn declared_reads(&self) -> Reads {
        Reads { columns: self.indexes.clone(), text_form: TextForm::Packed }
    }

    pub fn declared_columns(&self) -> Columns {
        let writes = self.writes.iter().cloned().zip(self.kinds.iter().cloned());
        Columns {
            reads: self.declared_reads(),
            writes: writes.map(|(name, kind)| WrittenColumn { name, kind }).collect(),
        }
    }

    fn each_row(&self, rows: &Rows, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let columns = rows.columns.iter().map(Reader::new).collect::<Result<Vec<_>>>()?;
        (0..rows.count as usize).try_for_each(|index| visit(&Row { plan: self, columns: &columns, index }))
    }

    pub fn keep(&self, plugin: &impl Filter, rows: &Rows) -> Result<Vec<u32>> {
        let mut kept = empty_bitmap(rows.count as usize);
        self.each_row(rows, |row| {
            if plugin.keep(row)? {
                set_bit(&mut kept, row.index);
            }
            Ok(())
        })?;
        Ok(kept)
    }

    pub fn evaluate(&self, plugin: &impl Compute, rows: &Rows) -> Result<Vec<Cells>> {
        let mut columns: Vec<_> = self.kinds.iter().map(|kind| Builder::new(kind, rows.count as usize)).collect();
        self.each_row(rows, |row| {
            plugin.compute(row, &mut Output { names: &self.writes, columns: &mut columns, index: row.index })?;
            match columns.iter().position(|column| column.len == row.index) {
                Some(unset) => Err(format!("`compute` did not set `{}`", self.writes[unset]).into()),
                None => Ok(()),
            }
        })?;
        Ok(columns.into_iter().map(|column| column.cells).collect())
    }
}
