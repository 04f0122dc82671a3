//! A view that makes `age` text and `email` a TINYINT, and may send the table elsewhere.

use lontra_plugin::*;

#[derive(serde::Deserialize)]
struct Retype {
    database: Option<String>,
}

impl View for Retype {
    fn view<'a>(&self, table: &'a Table) -> Result<Projection<'a>> {
        let target = TableName::new(self.database.as_ref().unwrap_or(&table.target.database), &table.target.table);
        Projection::of(table).to(target).convert("age", ColumnType::TEXT)?.convert("email", ColumnType::SignedInt(1))
    }
}

export!(Retype: View);
