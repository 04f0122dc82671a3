//! In tables with an `email`, drops the test accounts and writes `domain`.

use lontra_plugin::{ColumnType, Compute, Filter, Output, Plan, Result, Row, Table};

#[derive(serde::Deserialize)]
struct EmailDomain {}

fn domain<'a>(row: &Row<'a>) -> Result<Option<&'a str>> {
    Ok(row.get::<Option<&str>>("email")?.and_then(|email| Some(email.rsplit_once('@')?.1)))
}

impl Filter for EmailDomain {
    fn plan(&self, table: &Table) -> Result<Plan> {
        Ok(table.column("email").map_or(Plan::ignore(), |_| Plan::reads(["email"])))
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        Ok(domain(row)? != Some("test"))
    }
}

impl Compute for EmailDomain {
    fn plan(&self, table: &Table) -> Result<Plan> {
        Ok(Filter::plan(self, table)?.writes("domain", ColumnType::TEXT))
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        out.set("domain", domain(row)?)
    }
}

lontra_plugin::export!(EmailDomain: Filter + Compute);
