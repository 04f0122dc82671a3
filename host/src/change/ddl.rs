//! DDL as the source logged it, and as the target is to run it.

use serde::{Deserialize, Serialize};

use super::TableName;

/// A statement from the binlog, with what is needed to read it.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// In the character set of `settings.client`.
    pub sql: Vec<u8>,
    /// The session's default database, or empty.
    pub database: String,
    pub settings: Settings,
}

/// The session that a statement ran in. `None` is a setting that the source did not log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The source's own bits, which differ between MySQL and MariaDB.
    pub sql_mode: u64,
    pub client: Option<Collation>,
    pub connection: Option<Collation>,
    pub server: Option<Collation>,
    pub utf8mb4_default: Option<Collation>,
    pub time_zone: Option<String>,
    /// If `time_zone` is `SYSTEM`, the offsets that tell which zone that is.
    pub system_offsets: Vec<i64>,
    /// Microseconds since the Unix epoch.
    pub timestamp: u64,
    pub foreign_key_checks: bool,
    /// The number of `lc_time_names`.
    pub locale: u16,
    pub explicit_defaults_for_timestamp: Option<bool>,
    /// `auto_increment_increment` and `auto_increment_offset`.
    pub auto_increment: Option<(u16, u16)>,
    pub server_kind: ServerKind,
}

impl Settings {
    /// MySQL 5.7 and MariaDB log none, and mean another than MySQL 8 would take.
    pub fn utf8mb4_collation(&self) -> Option<Collation> {
        let is_general = self.server_kind.version < if self.server_kind.mariadb { 110_500 } else { 80000 };
        self.utf8mb4_default.clone().or_else(|| is_general.then(Collation::utf8mb4_general))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collation {
    pub name: String,
    /// With `utf8` spelled `utf8mb3`.
    pub charset: String,
}

impl Collation {
    pub fn utf8mb4_general() -> Self {
        Self { name: "utf8mb4_general_ci".to_owned(), charset: "utf8mb4".to_owned() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerKind {
    pub mariadb: bool,
    /// As in a version comment: 80402 is 8.4.2.
    pub version: u32,
    /// `lower_case_table_names = 1`: database and table names are in lower case, however a statement spells them.
    pub lower_case_names: bool,
}

/// One statement for the target, with every name qualified and renamed.
#[derive(Clone, Debug, Default)]
pub struct Ddl {
    /// In the character set of `settings.client`. It is empty if the target needs no change: the step still counts,
    /// so that the steps have the same numbers when a crash has them worded again.
    pub sql: Vec<u8>,
    pub settings: Settings,
    /// Every target table that it makes, changes, renames from or to, or drops.
    pub tables: Vec<TableName>,
    /// The target database that it makes, changes or drops.
    pub database: Option<String>,
    /// It drops `database`, and so is left out while that still holds anything of somebody else's.
    pub drops_database: bool,
    /// It can move data while it leaves every definition as it was, as a swap does, so only the rows
    /// tell whether it has run.
    pub moves_rows_only: bool,
}
