use lontra_plugin::{Filter, Plan, Result, Row, Table};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct AtLeast {
    column: String,
    least: i64,
}

impl Filter for AtLeast {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads([&self.column]))
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        Ok(row.get::<Option<i64>>(0)?.is_some_and(|value| value >= self.least))
    }
}

lontra_plugin::export!(AtLeast: Filter);
