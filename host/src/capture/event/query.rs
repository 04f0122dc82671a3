//! Statements, with the session that they ran in.

use std::collections::HashMap;

use super::Header;
use super::decoder::inflate;
use super::reader::{Reader, name};
use crate::change::{Collation, ServerKind, Settings, Statement};
use crate::error::Result;

const NO_FOREIGN_KEY_CHECKS: u64 = 1 << 26;
const MARIADB_EXPLICIT_DEFAULTS: u64 = 1 << 24;
/// MariaDB can log an ALTER when it starts, and again when it commits or rolls back.
const MARIADB_ALTER_NOT_COMMITTED: u8 = 2 | 8;
const THREAD_SPECIFIC: u16 = 0x4;
const TOO_MANY_DATABASES: u8 = 254;

/// The source's collations by id.
pub type Collations = HashMap<u16, Collation>;

pub struct Query<'a> {
    thread: u64,
    error_code: u16,
    variables: Reader<'a>,
    database: &'a [u8],
    sql: &'a [u8],
    compressed: bool,
}

pub struct Logged {
    pub statement: Statement,
    /// Every database that it touched, triggers and functions included, if the source says.
    pub databases: Option<Vec<String>>,
    pub took_effect: bool,
    /// Not zero if it failed after it had changed something.
    pub error_code: u16,
    pub session: u64,
    /// It, or an earlier statement of the same routine, used a temporary table or the connection's id.
    pub thread_specific: bool,
    /// MySQL 8 committed it together with its data dictionary.
    pub in_dictionary: bool,
}

impl<'a> Query<'a> {
    pub(super) fn parse(mut body: Reader<'a>, extra_header: usize, compressed: bool) -> Result<Self> {
        let thread = body.uint(4)?;
        body.take(4)?;
        let database_length = body.byte()?;
        let error_code = body.uint(2)? as u16;
        let variables_length = body.uint(2)?;
        body.take(extra_header)?;
        let variables = Reader(body.take(variables_length as usize)?);
        let database = body.take(database_length.into())?;
        body.byte()?;
        Ok(Self { thread, error_code, variables, database, sql: body.0, compressed })
    }

    /// Nearly every statement in a binlog is this one, and it needs no further reading.
    pub fn is_begin(&self) -> bool {
        self.sql == b"BEGIN"
    }

    pub fn read(&self, header: &Header, server_kind: ServerKind, collations: &Collations) -> Result<Logged> {
        let sql = if self.compressed { inflate(Reader(self.sql))? } else { self.sql.to_vec() };
        let timestamp = u64::from(header.time) * 1_000_000;
        let settings = Settings { timestamp, foreign_key_checks: true, server_kind, ..Settings::default() };
        let statement = Statement { sql, database: name(self.database)?.to_owned(), settings };
        let mut logged = Logged {
            statement,
            databases: None,
            took_effect: true,
            error_code: self.error_code,
            session: u64::from(header.server_id) << 32 | self.thread,
            thread_specific: header.flags & THREAD_SPECIFIC != 0,
            in_dictionary: false,
        };
        let mut variables = self.variables;
        while !variables.is_empty() && logged.read_variable(&mut variables, collations)? {}
        Ok(logged)
    }
}

impl Logged {
    /// Returns `false` at an unknown variable. Those come last, and have no stated length.
    fn read_variable(&mut self, reader: &mut Reader<'_>, collations: &Collations) -> Result<bool> {
        let settings = &mut self.statement.settings;
        let collation = |reader: &mut Reader<'_>| reader.uint(2).map(|id| collations.get(&(id as u16)).cloned());
        match reader.byte()? {
            0 => {
                let flags = reader.uint(4)?;
                settings.foreign_key_checks = flags & NO_FOREIGN_KEY_CHECKS == 0;
                if settings.server_kind.mariadb {
                    settings.explicit_defaults_for_timestamp = Some(flags & MARIADB_EXPLICIT_DEFAULTS != 0);
                }
            }
            1 => settings.sql_mode = reader.uint(8)?,
            3 => settings.auto_increment = Some((reader.uint(2)? as u16, reader.uint(2)? as u16)),
            4 => {
                (settings.client, settings.connection, settings.server) =
                    (collation(reader)?, collation(reader)?, collation(reader)?)
            }
            5 => settings.time_zone = Some(name(reader.prefixed(1)?)?.to_owned()),
            7 => settings.locale = reader.uint(2)? as u16,
            12 => self.databases = databases(reader)?,
            13 | 128 => settings.timestamp += reader.uint(3)?,
            16 => settings.explicit_defaults_for_timestamp = Some(reader.byte()? != 0),
            17 => self.in_dictionary = reader.take(8).map(|_| true)?,
            18 => settings.utf8mb4_default = collation(reader)?,
            130 => {
                self.took_effect = reader.byte()? & MARIADB_ALTER_NOT_COMMITTED == 0;
                return Ok(false);
            }
            // The rest do not bear on a table's definition.
            6 => drop(reader.prefixed(1)?),
            11 => drop((reader.prefixed(1)?, reader.prefixed(1)?)),
            19 | 20 => drop(reader.take(1)?),
            8 => drop(reader.take(2)?),
            10 => drop(reader.take(4)?),
            9 | 129 => drop(reader.take(8)?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn databases(reader: &mut Reader<'_>) -> Result<Option<Vec<String>>> {
    let count = reader.byte()?;
    let mut database = |_| {
        let length = memchr::memchr(0, reader.0).unwrap_or(reader.0.len());
        Ok(name(&reader.take(length + 1)?[..length])?.to_owned())
    };
    (count != TOO_MANY_DATABASES).then(|| (0..count).map(&mut database).collect()).transpose()
}
