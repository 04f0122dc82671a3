//! What a view answers.

use std::collections::BTreeMap;

use crate::bindings::view::{self, PassedColumn};
use crate::{ColumnType, Result, Table, TableName};

/// Where a table goes, and which of its columns pass under which names and types.
///
/// Every method takes a column by its name in the table, in any letter case, and fails if there is none.
///
/// ```
/// use lontra_plugin::{Projection, Result, Table, View, testing::Sample};
///
/// struct Public;
///
/// impl View for Public {
///     fn view<'a>(&self, table: &'a Table) -> Result<Projection<'a>> {
///         Projection::of(table).exclude(["phone"])?.rename("name", "full_name")
///     }
/// }
///
/// let member = Sample::new("shop", "members").with("name", "Li").with("phone", "555");
/// assert_eq!(member.view(&Public).unwrap().columns(), ["full_name"]);
/// ```
#[derive(Clone, Debug)]
pub struct Projection<'a> {
    table: &'a Table,
    target: TableName,
    /// One for each of the table's, and `None` if it is withheld.
    columns: Vec<Option<PassedColumn>>,
}

impl<'a> Projection<'a> {
    /// Passes every column as it is, to the table that the config names.
    pub fn of(table: &'a Table) -> Self {
        let columns = table.columns.iter().zip(0..);
        let columns =
            columns.map(|(column, source)| Some(PassedColumn { source, name: column.name.clone(), kind: None }));
        Self { table, target: table.target.clone(), columns: columns.collect() }
    }

    /// Sends the rows to another table.
    #[must_use]
    pub fn to(self, target: TableName) -> Self {
        Self { target, ..self }
    }

    /// Withholds every column but these.
    pub fn include(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut included = vec![None; self.columns.len()];
        for column in columns {
            let index = self.table.index_of(column.as_ref())?;
            included[index].clone_from(&self.columns[index]);
        }
        self.columns = included;
        Ok(self)
    }

    /// Withholds these columns.
    pub fn exclude(mut self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        for column in columns {
            self.columns[self.table.index_of(column.as_ref())?] = None;
        }
        Ok(self)
    }

    /// Gives a column another name on the target.
    pub fn rename(mut self, column: &str, name: impl Into<String>) -> Result<Self> {
        self.passed(column, "renamed")?.name = name.into();
        Ok(self)
    }

    /// Gives a column another type on the target. A value that does not fit pauses the pipeline.
    pub fn convert(mut self, column: &str, kind: ColumnType) -> Result<Self> {
        self.passed(column, "converted")?.kind = Some(kind);
        Ok(self)
    }

    fn passed(&mut self, column: &str, done: &str) -> Result<&mut PassedColumn> {
        let passed = self.columns[self.table.index_of(column)?].as_mut();
        passed.ok_or_else(|| format!("`{column}` is {done}, but it is withheld").into())
    }

    pub(crate) fn finish(self) -> Result<view::Projection> {
        let (columns, mut taken) = (Vec::from_iter(self.columns.into_iter().flatten()), BTreeMap::new());
        for column in &columns {
            let source = &self.table.columns[column.source as usize].name;
            if let Some(other) = taken.insert(column.name.to_lowercase(), source) {
                return Err(format!("`{other}` and `{source}` would both be `{}` on the target", column.name).into());
            }
        }
        if columns.is_empty() {
            return Err("every column is withheld".into());
        }
        Ok(view::Projection { target: self.target, columns })
    }
}
