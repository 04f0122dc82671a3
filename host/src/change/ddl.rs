//! DDL as the source logged it, and as the target is to run it.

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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collation {
    pub name: String,
    /// With `utf8` spelled `utf8mb3`.
    pub charset: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ServerKind {
    pub mariadb: bool,
    /// As in a version comment: 80402 is 8.4.2.
    pub version: u32,
    /// `lower_case_table_names = 1`: database and table names are in lower case, however a statement spells them.
    pub lower_case_names: bool,
}

/// One statement for the target, with every name qualified and renamed.
#[derive(Clone, Debug)]
pub struct Ddl {
    /// In the character set of `settings.client`.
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
