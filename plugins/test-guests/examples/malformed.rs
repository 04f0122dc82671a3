//! Goes around the SDK to give the answer that its config names, most of them against the WIT's rules.
#![cfg(target_arch = "wasm32")]

use std::sync::OnceLock;

use lontra_plugin::bindings::types::*;
use lontra_plugin::bindings::{compute, filter, setup};

struct Malformed;

static ANSWER: OnceLock<String> = OnceLock::new();

fn answer() -> &'static str {
    ANSWER.get().map_or("", String::as_str)
}

impl setup::Guest for Malformed {
    fn configure(config: String) -> Result<(), String> {
        // The config is {"answer":"…"}.
        ANSWER.set(config.split('"').nth(3).unwrap_or_default().to_owned())
    }
}

impl filter::Guest for Malformed {
    fn plan(_: u32, _: Table) -> Result<Option<Reads>, String> {
        Ok(answer().starts_with("keep").then_some(Reads { columns: vec![], text_form: TextForm::Packed }))
    }

    fn keep(_: u32, _: Rows) -> Result<Vec<u32>, String> {
        Ok(if answer() == "keep-spare-bits" { vec![u32::MAX] } else { vec![] })
    }
}

impl compute::Guest for Malformed {
    fn plan(_: u32, _: Table) -> Result<Option<compute::Columns>, String> {
        let write = |name: &str, kind| WrittenColumn { name: name.into(), kind };
        let columns = match answer() {
            "read-unknown" => vec![99],
            "read-twice" => vec![1, 1],
            _ => vec![1],
        };
        let writes = match answer() {
            "write-twice" => vec![write("out", ColumnType::TEXT), write("OUT", ColumnType::TEXT)],
            "write-unnamed" => vec![write("", ColumnType::TEXT)],
            "write-bad-type" => vec![write("out", ColumnType::SignedInt(7))],
            "not-finite" => vec![write("out", ColumnType::Double)],
            _ => vec![write("out", ColumnType::TEXT)],
        };
        Ok(Some(compute::Columns { reads: Reads { columns, text_form: TextForm::Strings }, writes }))
    }

    fn evaluate(_: u32, mut rows: Rows) -> Result<Vec<Cells>, String> {
        let count = rows.count as usize;
        let text =
            |last: u32, data: Vec<u8>| Values::Text(Packed { offsets: [vec![0; count], vec![last]].concat(), data });
        let values = match answer() {
            "strings" if matches!(rows.columns[0].values, Values::Strings(_)) => return Ok(rows.columns),
            "no-columns" => return Ok(vec![]),
            "long-nulls" => {
                rows.columns[0].nulls = vec![0; count + 1];
                return Ok(rows.columns);
            }
            "extra-row" => Values::Strings(vec![String::new(); count + 1]),
            "wrong-type" => Values::Signed(vec![0; count]),
            "not-finite" => Values::Doubles(vec![f64::NAN; count]),
            "bad-offsets" => text(9, vec![b'a']),
            "bad-utf8" => text(1, vec![0xFF]),
            "huge" => text(129 << 20, vec![0; 129 << 20]),
            _ => return Err("no such answer".into()),
        };
        Ok(vec![Cells { values, nulls: vec![] }])
    }
}

setup::export_setup!(Malformed);
filter::export_filter!(Malformed);
compute::export_compute!(Malformed);
