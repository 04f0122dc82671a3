//! The host's modules that need no network, compiled in place so that fuzzing does not build wasmtime.

#![allow(dead_code, reason = "the rest of the host is not here to use all of it")]

#[path = "../../host/src/change/mod.rs"]
pub mod change;
#[path = "../../host/src/error.rs"]
pub mod error;
#[path = "../../host/src/schema/mod.rs"]
pub mod schema;

#[path = "../../host/src/capture"]
pub mod capture {
    mod assemble;
    mod cursor;
    pub mod event;
    mod held;
    mod item;
    #[path = "tests/replay.rs"]
    pub mod replay;
    mod statement;
    mod tables;

    pub use assemble::Assembler;
    pub use cursor::Reading;
    pub use item::{Definition, Item, Resume};
}

#[path = "../../host/src/target/mysql"]
pub mod literals {
    pub mod json;
    pub mod sql;
}

#[path = "../../host/src/mysql"]
pub mod mysql {
    mod quote;

    pub use quote::*;

    /// Lower than the host's, so that an event that inflates to the limit fits the fuzzer's memory.
    pub const MAX_PACKET: usize = 1 << 24;
}

/// The low three bits choose the server.
pub fn server_kind(choice: u8) -> change::ServerKind {
    let version = [80402, 50744, 90600, 101_119][usize::from(choice & 3)];
    change::ServerKind { mariadb: version > 100_000, version, lower_case_names: choice & 4 != 0 }
}
