//! Checks all that a guest returns against the WIT's rules, so that the host can index it freely.

mod plans;
mod rows;

pub use plans::{groups, needs, projection};
pub use rows::{arguments, bitmap, columns, files, outcome};

use crate::error::{Error, Result};

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::data(format!("it returned {fault}")).help("fix the plugin or its SDK, to follow the rules in the WIT"))
}
