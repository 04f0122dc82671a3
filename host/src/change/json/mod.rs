//! MySQL's binary JSON and its partial updates, read in place.

mod diff;
mod document;
mod double;
#[cfg(test)]
pub mod fixtures;
#[cfg(test)]
mod tests;
mod text;

pub use diff::{Diff, Operation, diffs};
pub use document::{Container, Document, Node, Scalar};
pub use double::Digits;
pub use text::{print, print_scalar, to_text};

use crate::error::Error;

fn damaged() -> Error {
    Error::data("a JSON value in the binlog is not valid").help("the binlog is damaged; check it with `mysqlbinlog`")
}
