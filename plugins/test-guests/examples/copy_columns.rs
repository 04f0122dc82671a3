//! Writes every column back as it was read, so that each type crosses the boundary both ways.

use lontra_plugin::{Compute, Output, Plan, Result, Row, Table, Value};

#[derive(serde::Deserialize)]
struct CopyColumns {}

impl Compute for CopyColumns {
    fn plan(&self, table: &Table) -> Result<Plan> {
        let reads = Plan::reads(table.columns.iter().map(|column| &column.name));
        Ok(table.columns.iter().fold(reads, |plan, column| plan.writes(&column.name, column.kind.clone())))
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        (0..row.table().columns.len()).try_for_each(|column| out.set(column, row.get::<Value>(column)?))
    }
}

lontra_plugin::export!(CopyColumns: Compute);
