//! CREATE, ALTER and DROP DATABASE.

use super::Step;
use crate::error::{Error, Result, printable};
use crate::schema::DatabaseDefaults;
use crate::schema::effect::Effect;
use crate::schema::parse::{Charsets, DatabaseOptions};

impl Step<'_> {
    pub(super) fn create_database(
        &mut self,
        name: &str,
        if_missing: bool,
        options: &DatabaseOptions,
    ) -> Result<Option<Effect>> {
        if self.mapping.database(name).is_none() {
            return Ok(None);
        }
        let defaults = match self.history.database(name) {
            Some(known) if if_missing => Ok(known.clone()),
            _ => self.chosen_defaults(&options.defaults, self.server_defaults()),
        };
        self.set_database(name, defaults.clone().ok());
        Ok(Some(Effect::DatabaseCreated { name: name.to_owned(), defaults: defaults? }))
    }

    pub(super) fn alter_database(&mut self, name: &str, options: &DatabaseOptions) -> Result<Option<Effect>> {
        let charsets = &options.defaults;
        if self.mapping.database(name).is_none() || (charsets.is_empty() && !options.has_others) {
            return Ok(None);
        }
        let defaults = (!charsets.is_empty()).then(|| {
            let inherited = if charsets.asks_for_default() { self.server_defaults() } else { self.defaults_of(name) };
            let defaults = self.chosen_defaults(charsets, inherited);
            self.set_database(name, defaults.clone().ok());
            defaults
        });
        Ok(Some(Effect::DatabaseAltered { name: name.to_owned(), defaults: defaults.transpose()? }))
    }

    /// The target's database may hold tables of others, so the pipeline's own are dropped by name.
    pub(super) fn drop_database(&mut self, name: &str) -> Vec<Effect> {
        let tables = self.drop_tables(&self.history.names_in(name), false);
        self.set_database(name, None);
        tables
            .into_iter()
            .chain(self.mapping.database(name).map(|_| Effect::DatabaseDropped(name.to_owned())))
            .collect()
    }

    fn chosen_defaults(&self, charsets: &Charsets, inherited: Result<DatabaseDefaults>) -> Result<DatabaseDefaults> {
        self.check_readable()?;
        let charset = match charsets.charset_name() {
            Some(charset) => charset.to_owned(),
            None if charsets.collation.is_none() => return inherited,
            None => inherited?.charset,
        };
        let collation = match charsets.full_collation_name(&charset) {
            Some(name) => Some(name),
            // The session's choice holds for every table made later, whatever their sessions choose.
            None if charset == "utf8mb4" => self.statement.settings.utf8mb4_collation().map(|collation| collation.name),
            None => None,
        };
        Ok(DatabaseDefaults { charset, collation })
    }

    pub(super) fn defaults_of(&self, database: &str) -> Result<DatabaseDefaults> {
        let unknown = || unknown_defaults(&format!("database `{}`", printable(database)));
        self.history.database(database).cloned().ok_or_else(unknown)
    }

    pub(super) fn server_defaults(&self) -> Result<DatabaseDefaults> {
        let server = self.statement.settings.server.clone().ok_or_else(|| unknown_defaults("server"))?;
        Ok(DatabaseDefaults { charset: server.charset, collation: Some(server.name) })
    }
}

fn unknown_defaults(owner: &str) -> Error {
    Error::data(format!("the statement takes the default character set of the source's {owner}, which is not known"))
        .help("run it on the target with the character set written out, then run `lontra skip`")
}
