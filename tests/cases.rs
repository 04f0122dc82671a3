//! One test for each file in `cases/`, on MySQL 8.4.

use anyhow::Result;

use crate::harness::{Case, servers};

fn holds(name: &str) -> Result<()> {
    let case = Case::load(name)?;
    let source = match case.disturbs_other_pipelines() {
        true => servers::own(servers::source_options())?,
        false => servers::source(),
    };
    case.run(&source, &servers::target()).map(drop)
}

include!(concat!(env!("OUT_DIR"), "/cases.rs"));
