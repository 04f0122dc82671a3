//! In tables with an `email`, writes into `column` which build and which config handled the row.
//!
//! A test makes another build by changing the letter after `build=` in the file. Build `!` panics on every row.

use std::hint::black_box;

use lontra_plugin::{ColumnType, Compute, Output, Plan, Result, Row, Table};

static BUILD: &str = "build=a";

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Stamp {
    column: String,
    label: String,
}

impl Compute for Stamp {
    fn plan(&self, table: &Table) -> Result<Plan> {
        Ok(table
            .column("email")
            .map_or(Plan::ignore(), |_| Plan::reads(["email"]).writes(&self.column, ColumnType::TEXT)))
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        let (build, email): (_, &str) = (&black_box(BUILD)[BUILD.len() - 1..], row.get("email")?);
        assert!(build != "!" && email != format!("breaks@{build}"), "cannot take {email}");
        out.set(self.column.as_str(), format!("{build}{}", self.label).as_str())
    }
}

lontra_plugin::export!(Stamp: Compute);
