//! A filter that also exports `view`, which must not be skipped where it is not hosted.
#![cfg(target_arch = "wasm32")]

use lontra_plugin::{Filter, Plan, Result, Row, Table};

wit_bindgen::generate!({
    path: "../../wit",
    inline: "package lontra:test; world with-view { export lontra:plugin/view@1.0.0; }",
    with: { "lontra:plugin/types@1.0.0": lontra_plugin::bindings::types },
    generate_all,
});

use exports::lontra::plugin::view;

#[derive(serde::Deserialize)]
struct Unhosted {}

impl Filter for Unhosted {
    fn plan(&self, _: &Table) -> Result<Plan> {
        Ok(Plan::ignore())
    }

    fn keep(&self, _: &Row) -> Result<bool> {
        Ok(true)
    }
}

impl view::Guest for Unhosted {
    fn plan(table: Table) -> Result<Option<view::Projection>, String> {
        Ok(Some(view::Projection { target: table.target, columns: vec![] }))
    }
}

lontra_plugin::export!(Unhosted: Filter);
export!(Unhosted);
