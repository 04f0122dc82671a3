//! CREATE, ALTER, TRUNCATE and DROP TABLE.

use super::collation::{Alphabet, Collations};
use super::columns::{Reshaped, reshape};
use super::wording::{Context, quote_table};
use super::{Step, not_replicated};
use crate::change::{Ddl, Table, TableName};
use crate::error::{Error, Result, printable};
use crate::schema::DatabaseDefaults;
use crate::schema::lex::is_servers_own;
use crate::schema::parse::{AlterTable, Charsets, CreateTable, Partner, canonical};

impl Step<'_> {
    pub(super) fn create_table(&mut self, create: &CreateTable) -> Result<Vec<Ddl>> {
        let name = &create.name;
        let Some(followed) = self.mapping.follow(name) else { return Ok(Vec::new()) };
        if create.if_missing && self.history.table(name).is_some() {
            return Ok(Vec::new());
        }
        let table = self.new_table(create);
        let ddl = self.settle(name, table).and_then(|()| {
            let defaults = self.history.database(&name.database).cloned();
            self.reword(&Context::of_table(name, name, defaults, &create.layout.defaults))
        });
        let ddl = Ddl { tables: vec![followed.target.clone()], ..ddl.map_err(|error| error.about(name))? };
        Ok(create.replace.then(|| self.drop_on_target(vec![followed.target])).into_iter().chain([ddl]).collect())
    }

    fn new_table(&self, create: &CreateTable) -> Result<Table> {
        self.check_readable()?;
        if let Some(model) = &create.like {
            return self.definition(model);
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

    pub(super) fn alter_table(&mut self, alter: &AlterTable) -> Result<Vec<Ddl>> {
        let is_absent = alter.if_exists && self.history.table(&alter.name).is_none();
        let touched: Vec<_> = self.parsed.tables();
        let mut mapped = touched.iter().filter(|name| self.mapping.follow(name).is_some());
        match mapped.next() {
            Some(first) if !(is_absent && *first == alter.name) => {
                let mut ddl = self.alter_mapped(alter).map_err(|error| error.about(first))?;
                ddl.tables = touched.iter().map(|name| self.target_of(name, &alter.name)).collect();
                ddl.tables.dedup();
                Ok(vec![ddl])
            }
            _ => Ok(Vec::new()),
        }
    }

    fn alter_mapped(&mut self, alter: &AlterTable) -> Result<Ddl> {
        let (name, new_name) = (&alter.name, alter.new_name.as_ref().unwrap_or(&alter.name));
        let reshaped = self.altered_table(alter);
        let table = || reshaped.as_ref().map(|reshaped| reshaped.table.clone()).map_err(Error::clone);
        if new_name != name {
            self.remove_table(name);
        }
        let settled = self.settle(new_name, table());
        if let Some((partner, role)) = &alter.partner {
            self.move_partition(name, partner, *role, table())?;
        }
        settled?;
        self.check_move(name, new_name)?;
        let Reshaped { renamed, reuses_names, .. } = reshaped?;
        if let Some(column) = renamed
            && self.mapping.follow(name).is_some_and(|followed| followed.has_plugins)
        {
            return Err(Error::data(format!(
                "its column `{}` is renamed, and its plugins know columns by name",
                printable(&column)
            ))
            .help("rename the column on the target and in the plugins' config, then run `lontra skip`"));
        }
        let layout = &alter.layout;
        let (defaults, charsets) = match &layout.convert_to {
            Some(charsets) if charsets.asks_for_default() => (self.conversion_defaults(name).ok(), charsets),
            _ => (self.history.database(&name.database).cloned(), &layout.defaults),
        };
        let ddl = self.reword(&Context::of_table(name, new_name, defaults, charsets))?;
        Ok(Ddl { moves_rows_only: reuses_names || matches!(alter.partner, Some((_, Partner::Exchanged))), ..ddl })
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
        let utf8mb4 = self.utf8mb4_default().map(|collation| collation.name);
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

    fn move_partition(
        &mut self,
        name: &TableName,
        partner: &TableName,
        role: Partner,
        table: Result<Table>,
    ) -> Result<()> {
        let is_replicated = match role {
            Partner::MadeFromPartition => self.mapping.follow(partner).is_some(),
            _ => self.history.table(partner).is_some(),
        };
        match role {
            Partner::Exchanged => {}
            Partner::MadeFromPartition => self.settle(partner, table)?,
            Partner::MadeIntoPartition => self.remove_table(partner),
        }
        if is_replicated { self.check_move(name, partner) } else { Err(not_replicated(partner)) }
    }

    pub(super) fn truncate(&self, name: &TableName) -> Option<Ddl> {
        let truncate = |target: TableName| {
            let ddl = self.own_statement(format!("TRUNCATE TABLE {}", quote_table(&target)));
            Ddl { tables: vec![target], ..ddl }
        };
        self.mapping.follow(name).map(|followed| truncate(followed.target))
    }

    pub(super) fn drop_tables(&mut self, names: &[TableName]) -> Option<Ddl> {
        // IF EXISTS logs names that the source never had, and a table of that name is the target's own.
        let known = names.iter().filter(|name| self.history.table(name).is_some());
        let mut targets: Vec<_> = known.filter_map(|name| Some(self.mapping.follow(name)?.target)).collect();
        for name in names {
            self.remove_table(name);
        }
        targets.sort();
        targets.dedup();
        (!targets.is_empty()).then(|| self.drop_on_target(targets))
    }

    fn drop_on_target(&self, tables: Vec<TableName>) -> Ddl {
        let list: Vec<_> = tables.iter().map(quote_table).collect();
        Ddl { tables, ..self.own_statement(format!("DROP TABLE IF EXISTS {}", list.join(", "))) }
    }
}
