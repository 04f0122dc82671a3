use lontra_plugin::{Filter, Plan, Result, Row, Table};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Adults {
    least: i64,
}

impl Filter for Adults {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads(["age"]))
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        Ok(row.get::<Option<i64>>("age")?.is_some_and(|age| age >= self.least))
    }
}

lontra_plugin::export!(Adults: Filter);
