//! One test for each file in `cases/`, on MySQL 8.4.

use anyhow::Result;

use crate::harness::{Case, servers};

fn holds(name: &str) -> Result<()> {
    Case::load(name)?.run(&servers::source(), &servers::target()).map(drop)
}

include!(concat!(env!("OUT_DIR"), "/cases.rs"));
