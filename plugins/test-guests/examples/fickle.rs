//! A compute whose value comes from what its config names, and not from the row.
#![cfg(target_arch = "wasm32")]

use std::cell::Cell;

use lontra_plugin::*;

#[derive(serde::Deserialize)]
struct Fickle {
    from: String,
    #[serde(skip)]
    rows: Cell<u64>,
}

impl Compute for Fickle {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::reads(["id"]).writes("extra", ColumnType::UnsignedInt(8)))
    }

    fn compute(&self, _: &Row, out: &mut Output) -> Result<()> {
        let value = match self.from.as_str() {
            "day" => wasip2::clocks::wall_clock::now().seconds / 86_400,
            "chance" => wasip2::random::random::get_random_u64(),
            "count" => self.rows.replace(self.rows.get() + 1),
            _ => 7,
        };
        out.set("extra", value)
    }
}

export!(Fickle: Compute);
