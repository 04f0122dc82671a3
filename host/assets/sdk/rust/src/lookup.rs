//! Runs the SELECT statements that the config gives a processor.

use crate::bindings::lontra::plugin::lookup;
use crate::bindings::types::{Rows, TextForm};
use crate::cells::{Slice, single};
use crate::plan::Bound;
use crate::{Column, Plan, Result, Row, Table, TableName, ToValue};

/// Runs the statement that has this name in the plugin's `lookups`, with `arguments` for its `?` marks. Only
/// [`Processor::process`](crate::Processor::process) may call it. Each call is a round trip to the server.
///
/// ```
/// use lontra_plugin::testing::{Sample, answer_lookup};
///
/// answer_lookup("country", |_| vec![Sample::new("geo", "countries").with("name", "China")]);
///
/// let found = lontra_plugin::lookup("country", &[&"CN"])?;
/// assert_eq!(found.first().unwrap().get::<&str>("name")?, "China");
/// # Ok::<(), lontra_plugin::Error>(())
/// ```
pub fn lookup(name: &str, arguments: &[&dyn ToValue]) -> Result<Found> {
    let arguments = arguments.iter().map(|argument| argument.to_value());
    if !cfg!(target_arch = "wasm32") {
        return crate::testing::host::answer(name, &arguments.collect::<Vec<_>>());
    }
    let columns = arguments.map(|value| single(&value.kind(), value)).collect::<Option<_>>();
    let arguments = Rows { count: 1, columns: columns.ok_or("an argument of a lookup is not a finite number")? };
    let answer = lookup::query(name, &arguments, TextForm::Packed)?;
    Found::new(name, answer.columns, Slice::new(answer.rows)?)
}

/// The rows that a [`lookup`] found, with their columns named as its SELECT names them.
pub struct Found {
    plan: Bound,
    slice: Slice,
}

impl Found {
    pub(crate) fn new(name: &str, columns: Vec<Column>, slice: Slice) -> Result<Self> {
        let table = Table::new(TableName::new("", name), columns);
        Ok(Self { plan: Plan::reads_all(&table).bind(table)?.ok_or("the answer was ignored")?, slice })
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.plan.rows(&self.slice)
    }

    pub fn first(&self) -> Option<Row<'_>> {
        self.rows().next()
    }
}
