//! Plugins built from source, as their authors build them. `cargo xtask test --all-languages` runs the ignored ones too.

/// A test for each language, which calls the function with its name. `usually` lists those that are not ignored.
macro_rules! for_each_language {
    ($check:ident) => {
        $crate::languages::for_each_language!($check, usually: rust python; others: js go c);
    };
    ($check:ident, usually: $($usual:ident)*; others: $($other:ident)*) => {
        mod $check {
            $(#[test]
            fn $usual() -> anyhow::Result<()> {
                super::$check(stringify!($usual))
            })*
            $(#[test]
            #[ignore = "run by --all-languages"]
            fn $other() -> anyhow::Result<()> {
                super::$check(stringify!($other))
            })*
        }
    };
}

mod c;
mod commands;
mod compiling;
mod examples;
mod go;
mod js;
mod probe;
mod project;
mod python;

pub(crate) use for_each_language;
pub use project::{Project, says};
