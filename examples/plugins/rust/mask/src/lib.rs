use lontra_plugin::{ColumnType, Compute, Output, Plan, Result, Row, Table};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct LastFour {
    column: String,
}

impl Compute for LastFour {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads([&self.column]).writes(&self.column, ColumnType::TEXT))
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        let Some(text) = row.get::<Option<&str>>(0)? else { return out.set(0, None::<&str>) };
        let (hidden, shown) = text.split_at(text.char_indices().nth_back(3).map_or(0, |(at, _)| at));
        let mut masked = Vec::with_capacity(text.len());
        masked.resize(hidden.chars().count(), b'*');
        masked.extend(shown.bytes());
        out.set(0, str::from_utf8(&masked)?)
    }
}

lontra_plugin::export!(LastFour: Compute);
