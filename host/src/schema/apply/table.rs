//! CREATE, ALTER, RENAME, TRUNCATE and DROP TABLE.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::collation::{Alphabet, Collations};
use super::columns::{Reshaped, reshape};
use super::{Step, not_replicated};
use crate::change::{Table, TableName};
use crate::error::{Error, Result};
use crate::schema::DatabaseDefaults;
use crate::schema::effect::{Alteration, Creation, Effect, Move};
use crate::schema::lex::is_servers_own;
use crate::schema::parse::{AlterTable, Charsets, CreateTable, Partner, canonical};

impl Step<'_> {
    pub(super) fn create_table(&mut self, create: &CreateTable) -> Result<Vec<Effect>> {
        let (name, old) = (&create.name, self.history.table(&create.name).cloned());
        if self.mapping.follow(name).is_none() || (create.if_missing && old.is_some()) {
            return Ok(Vec::new());
        }
        let model = create.like.as_ref().and_then(|model| self.history.table(model)).cloned();
        let table = self.new_table(create);
        let table = self.settle(name, table).map_err(|error| error.about(name))?;
        let dropped =
            old.filter(|_| create.replace).map(|old| Effect::Dropped { tables: vec![old], checks_keys: true });
        let defaults = self.history.database(&name.database).cloned();
        let clears = create.replace && dropped.is_none();
        Ok(dropped.into_iter().chain([Effect::Created(Creation { table, model, defaults, clears })]).collect())
    }

    fn new_table(&self, create: &CreateTable) -> Result<Table> {
        self.check_readable()?;
        if let Some(model) = &create.like {
            return self.definition(model).map(Arc::unwrap_or_clone);
        }
        let (charsets, inherited) = (&create.layout.defaults, self.defaults_of(&create.name.database));
        let default = match self.choose(charsets, inherited.clone())? {
            Some(chosen) => chosen,
            None => self.inherit(charsets, inherited?),
        };
        let empty = Table { name: create.name.clone(), primary_key: Some(Vec::new()), ..Table::default() };
        let table = reshape(&empty, &create.layout, default, None, &self.collations())?.table;
        let mut labels = table.columns.iter().filter_map(|column| column.kind.labels()).flatten();
        if labels.any(|label| label.contains('?')) && is_servers_own(&self.statement.sql) {
            return Err(Error::data("the source logged a label with `?`, which may stand for any four-byte character")
                .help("create the table on the target with its true ENUM and SET labels, then run `lontra skip`"));
        }
        Ok(table)
    }

    pub(super) fn alter_table(&mut self, alter: &AlterTable) -> Result<Option<Effect>> {
        let is_absent = alter.if_exists && self.history.table(&alter.name).is_none();
        match self.parsed.tables().into_iter().find(|name| self.mapping.follow(name).is_some()) {
            Some(first) if !(is_absent && first == alter.name) => {
                self.alter_mapped(alter).map(|done| Some(Effect::Altered(done))).map_err(|error| error.about(first))
            }
            _ => Ok(None),
        }
    }

    fn alter_mapped(&mut self, alter: &AlterTable) -> Result<Alteration> {
        let (name, new_name) = (&alter.name, alter.new_name.as_ref().unwrap_or(&alter.name));
        let (before, reshaped) = (self.definition(name), self.altered_table(alter));
        let table = || reshaped.as_ref().map(|reshaped| reshaped.table.clone()).map_err(Error::clone);
        if new_name != name {
            self.remove_table(name);
        }
        let after = self.settle(new_name, table());
        let partner = alter.partner.as_ref().map(|(partner, role)| self.move_partition(partner, *role, table()));
        let defaults = match &alter.layout.convert_to {
            Some(charsets) if charsets.asks_for_default() => self.conversion_defaults(name).ok(),
            _ => self.history.database(&name.database).cloned(),
        };
        let (partner, after) = (partner.transpose()?, after?);
        Ok(Alteration { before: before?, after, origins: reshaped?.origins, partner, defaults })
    }

    fn altered_table(&self, alter: &AlterTable) -> Result<Reshaped> {
        let old = self.history.table(&alter.name).ok_or_else(|| not_replicated(&alter.name))?;
        self.check_readable()?;
        let layout = &alter.layout;
        let converted = match &layout.convert_to {
            Some(charsets) => self.choose(charsets, self.conversion_defaults(&alter.name))?,
            None => None,
        };
        let stated = self.choose(&layout.defaults, self.defaults_of(&alter.name.database))?;
        let collations = self.collations();
        let default = match (stated, converted.clone()) {
            (_, Some(converted)) if !collations.server.mariadb => converted,
            (Some(stated), _) => stated,
            (None, converted) => {
                let kept =
                    converted.unwrap_or(Alphabet { charset: old.charset.clone(), collation: old.collation.clone() });
                if layout.defaults.collation.is_some() {
                    collations.chosen(&layout.defaults, kept.charset)
                } else {
                    kept
                }
            }
        };
        reshape(old, layout, default, converted.as_ref(), &collations)
    }

    fn collations(&self) -> Collations {
        let utf8mb4 = self.statement.settings.utf8mb4_collation().map(|collation| collation.name);
        Collations { server: self.statement.settings.server_kind, utf8mb4 }
    }

    /// `None` if the options name no character set.
    fn choose(&self, charsets: &Charsets, default: Result<DatabaseDefaults>) -> Result<Option<Alphabet>> {
        let collations = self.collations();
        Ok(match charsets.charset_name() {
            Some(charset) => Some(collations.chosen(charsets, charset.to_owned())),
            None if !charsets.asks_for_default() => None,
            // MariaDB takes the database's character set, but not its collation.
            None if collations.server.mariadb => Some(collations.chosen(charsets, default?.charset)),
            None => Some(self.inherit(charsets, default?)),
        })
    }

    fn inherit(&self, charsets: &Charsets, database: DatabaseDefaults) -> Alphabet {
        match database.collation {
            Some(name) if charsets.collation.is_none() => {
                Alphabet { charset: database.charset, collation: Some(canonical(&name)) }
            }
            _ => self.collations().chosen(charsets, database.charset),
        }
    }

    /// For CONVERT TO CHARACTER SET DEFAULT, MySQL asks the session's database and MariaDB the table's.
    fn conversion_defaults(&self, table: &TableName) -> Result<DatabaseDefaults> {
        match self.statement.database.as_str() {
            _ if self.statement.settings.server_kind.mariadb => self.defaults_of(&table.database),
            "" => self.server_defaults(),
            session => self.defaults_of(session),
        }
    }

    fn move_partition(&mut self, partner: &TableName, role: Partner, table: Result<Table>) -> Result<Arc<Table>> {
        let known = self.definition(partner);
        match role {
            Partner::Exchanged => {}
            Partner::MadeFromPartition if self.mapping.follow(partner).is_some() => return self.settle(partner, table),
            Partner::MadeFromPartition => {}
            Partner::MadeIntoPartition => self.remove_table(partner),
        }
        known
    }

    /// Only where each table starts and ends counts. The names in between never reach the target.
    pub(super) fn rename_tables(&mut self, steps: &[(TableName, TableName)]) -> Result<Option<Effect>> {
        let mut names = net_effect(steps);
        // A mapped name that the history lacks is a view's. Of an unmapped name nothing is known.
        names.retain(|from, to| {
            self.history.table(from).is_some()
                || (self.mapping.follow(from).is_none() && self.mapping.follow(to).is_some())
        });
        let tables: Vec<_> = names.keys().map(|from| self.definition(from)).collect();
        for from in names.keys() {
            self.remove_table(from);
        }
        let settle = |(to, before): (&TableName, Result<Arc<Table>>)| {
            let after = self.settle(to, before.clone().map(Arc::unwrap_or_clone)).map_err(|error| error.about(to))?;
            Ok(Move { before: before?, after })
        };
        let settled: Vec<Result<Move>> = names.values().zip(tables).map(settle).collect();
        let moves = settled.into_iter().collect::<Result<Vec<_>>>()?;
        Ok((!moves.is_empty()).then_some(Effect::Renamed(moves)))
    }

    pub(super) fn truncate(&self, name: &TableName) -> Option<Effect> {
        let unknown = |_| Arc::new(Table { name: name.clone(), ..Table::default() });
        self.mapping.follow(name).map(|_| Effect::Truncated(self.definition(name).unwrap_or_else(unknown)))
    }

    pub(super) fn drop_tables(&mut self, names: &[TableName], checks_keys: bool) -> Option<Effect> {
        let mut tables = Vec::new();
        for name in names {
            // IF EXISTS logs names that the source never had, and a table of that name is the target's own.
            tables.extend(self.history.table(name).cloned());
            self.remove_table(name);
        }
        (!tables.is_empty()).then_some(Effect::Dropped { tables, checks_keys })
    }
}

/// From each table's name before to its name after.
fn net_effect(steps: &[(TableName, TableName)]) -> BTreeMap<TableName, TableName> {
    let mut origins = BTreeMap::new();
    for (from, to) in steps {
        let origin = origins.remove(from).unwrap_or(from);
        origins.insert(to, origin);
    }
    origins.into_iter().filter(|(to, from)| to != from).map(|(to, from)| (from.clone(), to.clone())).collect()
}
