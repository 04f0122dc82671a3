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
        let masked = row.get::<Option<&str>>(0)?.map(|text| {
            let (hidden, shown) = text.split_at(text.char_indices().nth_back(3).map_or(0, |(at, _)| at));
            let mut masked = String::with_capacity(text.len());
            masked.extend(std::iter::repeat_n('*', hidden.chars().count()));
            masked + shown
        });
        out.set(0, masked)
    }
}

lontra_plugin::export!(LastFour: Compute);
