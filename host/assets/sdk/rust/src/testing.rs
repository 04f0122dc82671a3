//! Runs a plugin in a native unit test, through the same code as in the sandbox.

use crate::bindings::types::{Cells, Rows};
use crate::cells::{Builder, Reader};
use crate::plan::Bound;
use crate::{Column, ColumnType, Compute, Filter, Result, Table, TableName, ToValue, Value};

/// A table with one row.
#[derive(Clone, Debug)]
pub struct Sample {
    table: Table,
    cells: Vec<Cells>,
}

impl Sample {
    pub fn new(database: &str, table: &str) -> Self {
        let name = TableName { database: database.into(), table: table.into() };
        let table =
            Table { target: name.clone(), name, columns: Vec::new(), primary_key: None, attributes: Vec::new() };
        Self { table, cells: Vec::new() }
    }

    /// Adds a column whose type follows from its value. NULL makes a text column.
    #[must_use]
    pub fn with(self, column: &str, value: impl ToValue) -> Self {
        let kind = match value.to_value() {
            Value::Signed(_) => ColumnType::BIGINT,
            Value::Unsigned(_) => ColumnType::UnsignedInt(8),
            Value::Double(_) => ColumnType::Double,
            Value::Bytes(_) => ColumnType::Binary,
            Value::Text(_) | Value::Null => ColumnType::TEXT,
        };
        self.with_typed(column, kind, value)
    }

    /// Adds a column. Panics if the type cannot hold the value.
    #[must_use]
    pub fn with_typed(mut self, column: &str, kind: ColumnType, value: impl ToValue) -> Self {
        let mut builder = Builder::new(&kind, 1);
        assert!(builder.push(value.to_value()).is_some(), "the type of `{column}` cannot hold its value");
        self.put(column, kind, builder.cells);
        self
    }

    fn put(&mut self, name: &str, kind: ColumnType, cells: Cells) {
        match self.table.position(name) {
            Some(index) => (self.table.columns[index].kind, self.cells[index]) = (kind, cells),
            None => {
                self.table.columns.push(Column { name: name.into(), kind, generated: false, attributes: Vec::new() });
                self.cells.push(cells);
            }
        }
    }

    /// Panics if there is no such column.
    pub fn get(&self, column: &str) -> Value<'_> {
        let index = self.table.position(column).unwrap_or_else(|| panic!("the sample has no column `{column}`"));
        Reader::new(&self.cells[index]).expect("a builder writes valid text").value(0)
    }

    /// Whether the filter lets the row pass.
    pub fn keep(&self, plugin: &impl Filter) -> Result<bool> {
        let Some(plan) = Bound::for_filter(plugin, self.table.clone())? else { return Ok(true) };
        Ok(plan.keep(plugin, &self.rows(&plan))? == [1])
    }

    /// The row as the plugin leaves it.
    pub fn compute(&self, plugin: &impl Compute) -> Result<Self> {
        let mut computed = self.clone();
        if let Some(plan) = Bound::for_compute(plugin, self.table.clone())? {
            let values = plan.evaluate(plugin, &self.rows(&plan))?;
            for (column, cells) in plan.declared_columns().writes.into_iter().zip(values) {
                computed.put(&column.name, column.kind, cells);
            }
        }
        Ok(computed)
    }

    fn rows(&self, plan: &Bound) -> Rows {
        Rows { count: 1, columns: plan.indexes.iter().map(|&index| self.cells[index as usize].clone()).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Output, Plan, Row};

    /// Reads `n` and writes the integer `out`.
    struct With(fn(&Row, &mut Output) -> Result<()>);

    impl Compute for With {
        fn plan(&self, _: &Table) -> Result<Plan> {
            Ok(Plan::reads(["n"]).writes("out", ColumnType::BIGINT))
        }

        fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
            self.0(row, out)
        }
    }

    fn sample(n: impl ToValue) -> Sample {
        Sample::new("shop", "orders").with("other", 1).with("N", n)
    }

    #[test]
    fn a_derived_column_is_added_and_null_needs_an_option() {
        let double = With(|row, out| out.set("out", row.get::<Option<i64>>("n")?.map(|n| n * 2)));
        assert_eq!(sample(21u64).compute(&double).unwrap().get("out"), Value::Signed(42));
        assert_eq!(sample(Value::Null).compute(&double).unwrap().get("out"), Value::Null);
    }

    #[test]
    fn each_slip_is_named_and_no_value_is_quoted() {
        let error = |plugin| sample(777).compute(&With(plugin)).unwrap_err().to_string();
        assert_eq!(error(|_, _| Ok(())), "`compute` did not set `out`");
        assert_eq!(error(|_, out| out.set("out", 1).and(out.set("out", 2))), "`compute` set `out` twice");
        assert_eq!(error(|_, out| out.set("n", 1)), "the plan's writes do not include `n`");
        assert_eq!(error(|_, out| out.set("out", "777")), "`out` was given text that its type cannot hold");
        assert_eq!(error(|row, _| row.get::<i64>("other").map(drop)), "the plan's reads do not include `other`");
        assert_eq!(error(|row, _| row.get::<u8>("n").map(drop)), "`n` holds a signed integer, which does not fit `u8`");
    }
}
