//! Tells what a logged statement did to real tables, which its text alone does not say.
//!
//! DDL on a temporary table reads like DDL on the real table of that name. The event's thread-specific flag does
//! not settle it: a routine that has used a temporary table keeps the flag for its DDL on real ones, and MariaDB
//! renames a temporary table without it. So each session's temporary tables are followed by name.

use super::event::Logged;
use crate::change::{TableName, TemporaryTable};
use crate::error::{Error, Result};
use crate::schema::{self, Kind, Mapping, Parsed};

/// A source does not always log the end of one, so the oldest are forgotten.
const MOST_TEMPORARY_TABLES: usize = 1000;

/// Gives [`Kind::Other`] for what concerns temporary tables alone, and notes it in `temporary`.
pub fn judge(logged: &Logged, temporary: &mut Vec<TemporaryTable>, mapping: &dyn Mapping) -> Result<Kind> {
    if !logged.took_effect {
        return Ok(Kind::Other);
    }
    let mut session = Session { logged, temporary };
    match schema::classify(&logged.statement)? {
        Kind::CreateTemporary(name) if logged.error_code == 0 => session.add(&name),
        Kind::DropTemporary(names) => names.iter().for_each(|name| session.remove(name)),
        Kind::Definition(parsed) => {
            let real = session.real_part(parsed, mapping)?;
            return Ok(real.map_or(Kind::Other, |parsed| Kind::Definition(parsed.ended_with(logged.error_code))));
        }
        kind => return Ok(kind),
    }
    Ok(Kind::Other)
}

struct Session<'a> {
    logged: &'a Logged,
    temporary: &'a mut Vec<TemporaryTable>,
}

impl Session<'_> {
    fn own(&self, name: &TableName) -> TemporaryTable {
        TemporaryTable { session: self.logged.session, name: name.clone() }
    }

    fn has(&self, name: &TableName) -> bool {
        self.temporary.contains(&self.own(name))
    }

    fn remove(&mut self, name: &TableName) {
        let table = self.own(name);
        self.temporary.retain(|known| *known != table);
    }

    fn add(&mut self, name: &TableName) {
        self.remove(name);
        if self.temporary.len() == MOST_TEMPORARY_TABLES {
            self.temporary.remove(0);
        }
        self.temporary.push(self.own(name));
    }

    /// Returns whether `from` is temporary.
    fn rename(&mut self, from: &TableName, to: &TableName) -> bool {
        let is_temporary = self.has(from);
        if is_temporary {
            self.remove(from);
            self.add(to);
        }
        is_temporary
    }

    /// For a table from before the pipeline's start, only MySQL leaves signs. It lists a TRUNCATE's databases only in a
    /// session that logs statements, and since 8.0 it commits an ALTER of a real InnoDB table with its dictionary.
    fn may_be_temporary(&self, parsed: &Parsed) -> bool {
        let server = self.logged.statement.settings.server_kind;
        if parsed.truncates() {
            return self.logged.databases.is_some();
        }
        !server.mariadb && server.version >= 80000 && !self.logged.in_dictionary
    }

    fn real_part(&mut self, mut parsed: Parsed, mapping: &dyn Mapping) -> Result<Option<Parsed>> {
        if self.logged.statement.settings.server_kind.mariadb {
            parsed.retain_renames(|from, to| !self.rename(from, to));
        }
        if !self.logged.thread_specific {
            return Ok(Some(parsed));
        }
        parsed.refuse_model(|model| self.has(model));
        let Some((name, new_name)) = parsed.subject() else { return Ok(Some(parsed)) };
        if self.rename(name, new_name) {
            return Ok(None);
        }
        let is_mapped = [name, new_name].iter().any(|name| mapping.follow(name).is_some());
        if is_mapped && self.may_be_temporary(&parsed) {
            return Err(Error::data(format!("a statement on {name} may be meant for a temporary table of that name"))
                .help("find it with `mysqlbinlog`; if it changed the real table, do the same on the target; then run `lontra skip`"));
        }
        Ok(Some(parsed))
    }
}
