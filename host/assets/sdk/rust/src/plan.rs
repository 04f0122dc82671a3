//! What a plugin declares for one table.

use std::any::{Any, type_name};
use std::sync::Arc;

use crate::bindings::compute::Columns;
use crate::bindings::processor::{Needs, OtherTable};
use crate::bindings::types::{Reads, TextForm, WrittenColumn};
use crate::{ColumnType, Compute, FileResolver, Filter, Processor, Result, Table, TableName};

/// The columns that a plugin reads and writes in one table. Only these cross the sandbox.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    ignores: bool,
    reads: Vec<String>,
    writes: Writes,
    other_tables: Vec<(TableName, Writes)>,
    every_change: bool,
    partial_images: bool,
    state: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Writes {
    pub names: Vec<String>,
    pub kinds: Vec<ColumnType>,
}

impl Writes {
    pub fn declared(&self) -> Vec<WrittenColumn> {
        let columns = self.names.iter().cloned().zip(self.kinds.iter().cloned());
        columns.map(|(name, kind)| WrittenColumn { name, kind }).collect()
    }
}

impl Plan {
    /// Leaves the table alone.
    pub fn ignore() -> Self {
        Self { ignores: true, ..Self::default() }
    }

    /// Reads these columns. It is an error if the table lacks one. `Plan::default()` reads none.
    pub fn reads(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { reads: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Reads every column, each at the place that it has in the table.
    pub fn reads_all(table: &Table) -> Self {
        Self::reads(table.columns.iter().map(|column| &column.name))
    }

    /// Replaces the column of this name, or adds one.
    #[must_use]
    pub fn writes(mut self, column: impl Into<String>, kind: ColumnType) -> Self {
        self.writes.names.push(column.into());
        self.writes.kinds.push(kind);
        self
    }

    /// Keeps what was worked out for this version of the table, for [`Row::state`](crate::Row::state) and
    /// [`Change::state`](crate::Change::state) to give back.
    #[must_use]
    pub fn with_state(self, state: impl Any + Send + Sync) -> Self {
        Self { state: Some(Arc::new(state)), ..self }
    }

    /// For a processor: writes these columns of another table on the target.
    #[must_use]
    pub fn writes_table(
        mut self,
        name: TableName,
        columns: impl IntoIterator<Item = (impl Into<String>, ColumnType)>,
    ) -> Self {
        let (names, kinds) = columns.into_iter().map(|(name, kind)| (name.into(), kind)).unzip();
        self.other_tables.push((name, Writes { names, kinds }));
        self
    }

    /// For a processor: asks for each change as the source made it, never merged with others to the same row.
    #[must_use]
    pub fn every_change(self) -> Self {
        Self { every_change: true, ..self }
    }

    /// For a processor: takes row images that lack a column, which otherwise pause the pipeline.
    /// See [`Row::has`](crate::Row::has).
    #[must_use]
    pub fn partial_images(self) -> Self {
        Self { partial_images: true, ..self }
    }

    fn without_writes(self, role: &str) -> Result<Self> {
        match self.writes.names.is_empty() {
            true => self.without_processing(),
            false => Err(format!("{role} cannot write columns: implement `Compute` too").into()),
        }
    }

    fn without_processing(self) -> Result<Self> {
        match self.every_change || self.partial_images || !self.other_tables.is_empty() {
            true => Err("only a `Processor` can plan `writes_table`, `every_change` or `partial_images`".into()),
            false => Ok(self),
        }
    }

    pub(crate) fn bind(self, table: Table) -> Result<Option<Bound>> {
        let Self { ignores, reads, writes, other_tables, every_change, partial_images, state } = self;
        if ignores {
            return Ok(None);
        }
        let indexes = table.indexes(&reads)?;
        let other_names = other_tables.iter().map(|(name, _)| name.to_string()).collect();
        Ok(Some(Bound {
            table,
            reads,
            indexes,
            writes,
            other_tables,
            other_names,
            every_change,
            partial_images,
            state,
        }))
    }
}

/// A plan whose columns were found in its table.
pub(crate) struct Bound {
    pub table: Table,
    pub reads: Vec<String>,
    pub indexes: Vec<u32>,
    pub writes: Writes,
    pub other_tables: Vec<(TableName, Writes)>,
    /// Each of those as `database.table`.
    pub other_names: Vec<String>,
    every_change: bool,
    pub partial_images: bool,
    state: Option<Arc<dyn Any + Send + Sync>>,
}

impl Bound {
    pub fn for_filter(plugin: &impl Filter, table: Table) -> Result<Option<Self>> {
        plugin.plan(&table)?.without_writes("a filter")?.bind(table)
    }

    pub fn for_compute(plugin: &impl Compute, table: Table) -> Result<Option<Self>> {
        plugin.plan(&table)?.without_processing()?.bind(table)
    }

    pub fn for_processor(plugin: &impl Processor, table: Table) -> Result<Option<Self>> {
        plugin.plan(&table)?.bind(table)
    }

    pub fn for_resolver(plugin: &impl FileResolver, table: Table) -> Result<Option<Self>> {
        plugin.plan(&table)?.without_writes("a file resolver")?.bind(table)
    }

    #[inline]
    pub fn state<T: Any>(&self) -> Result<&T> {
        let state = self.state.as_deref().and_then(|state| state.downcast_ref());
        state.ok_or_else(|| format!("the plan has no state of type `{}`", type_name::<T>()).into())
    }

    /// The columns of the plugin's own table, or of another.
    pub fn writes_to(&self, destination: Option<u32>) -> &Writes {
        destination.map_or(&self.writes, |index| &self.other_tables[index as usize].1)
    }

    pub fn declared_reads(&self) -> Reads {
        Reads { columns: self.indexes.clone(), text_form: TextForm::Packed }
    }

    pub fn declared_columns(&self) -> Columns {
        Columns { reads: self.declared_reads(), writes: self.writes.declared() }
    }

    pub fn declared_needs(&self) -> Needs {
        let other =
            |(name, writes): &(TableName, Writes)| OtherTable { name: name.clone(), columns: writes.declared() };
        Needs {
            reads: self.declared_reads(),
            writes: self.writes.declared(),
            other_tables: self.other_tables.iter().map(other).collect(),
            every_change: self.every_change,
            partial_images: self.partial_images,
        }
    }
}
