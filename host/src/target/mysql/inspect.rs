//! What the target holds, and whether it will take the pipeline's writes. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::{Ddl, Described, ForeignKey, TableName};
use crate::config::Endpoint;
use crate::error::{Error, Result};
use crate::mysql::grants::{Grants, On};
use crate::mysql::{Session, catalog, quote_table};
use crate::schema::{DatabaseDefaults, Definitions, catalog_statement};

const WRITING: [&str; 4] = ["SELECT", "INSERT", "UPDATE", "DELETE"];

pub struct Inspector {
    session: Session,
    grants: Grants,
}

impl Inspector {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        let mut session = Session::open(endpoint).await?;
        if session.kind.version < if session.kind.mariadb { 100_500 } else { 80_019 } {
            return Err(
                Error::setup("the server is too old to be a target").help("use MySQL 8.0.19 or MariaDB 10.5, or later")
            );
        }
        let grants = Grants::read(&mut session).await?;
        grants.require(&[&WRITING[..], &["CREATE"]].concat(), On::Database("lontra"))?;
        Ok(Self { session, grants })
    }

    pub async fn check_writable(&mut self) -> Result<()> {
        let overrides = ["SUPER", "CONNECTION_ADMIN", "READ_ONLY ADMIN"]
            .iter()
            .any(|name| self.grants.require(&[name], On::Server).is_ok());
        if !overrides && self.session.one("SELECT @@read_only").await? {
            return Err(Error::transient("the server is read-only").help("switch off `read_only` on the target"));
        }
        Ok(())
    }

    /// Without TRIGGER, the account would not be shown the table's triggers.
    pub fn check_grants(&self, table: &TableName) -> Result<()> {
        self.grants.require(&[&WRITING[..], &["TRIGGER"]].concat(), On::Table(table))
    }

    /// A copy also empties a table and changes its indexes.
    pub fn check_may_create(&self, ddl: &Ddl) -> Result<()> {
        ddl.database.iter().try_for_each(|name| self.grants.require(&["CREATE"], On::Database(name)))?;
        let all = [&WRITING[..], &["TRIGGER", "CREATE", "ALTER", "DROP"]].concat();
        ddl.tables.iter().try_for_each(|name| self.grants.require(&all, On::Table(name)))
    }

    pub async fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        self.session.one(&format!("SELECT EXISTS (SELECT 1 FROM {})", quote_table(table))).await
    }

    pub async fn databases(&mut self) -> Result<BTreeMap<String, DatabaseDefaults>> {
        catalog::databases(&mut self.session).await
    }

    pub async fn table_names(&mut self) -> Result<BTreeSet<TableName>> {
        catalog::table_names(&mut self.session).await
    }

    pub async fn describe(&mut self, names: &[TableName]) -> Result<BTreeMap<TableName, Described>> {
        catalog::describe(&mut self.session, names).await
    }

    /// As [`Self::describe`], with what only writing needs.
    pub async fn describe_for_writing(&mut self, names: &[TableName]) -> Result<BTreeMap<TableName, Described>> {
        let mut tables = self.describe(names).await?;
        for described in tables.values_mut() {
            catalog::note_zoned(&mut self.session, described).await?;
        }
        Ok(tables)
    }

    /// What it prints for those of the tables that exist.
    pub async fn definitions(&mut self, names: BTreeSet<TableName>) -> Result<Definitions> {
        let mut definitions = Definitions::new();
        for name in names {
            let text = catalog::show_create(&mut self.session, &format!("TABLE {}", quote_table(&name))).await?;
            let printed = text.map(|text| catalog_statement(text, &name.database, self.session.kind));
            definitions.extend(printed.map(|printed| (name, printed)));
        }
        Ok(definitions)
    }

    /// Those with an end in one of the databases.
    pub async fn foreign_keys(&mut self, databases: &BTreeSet<String>) -> Result<Vec<ForeignKey>> {
        catalog::foreign_keys(&mut self.session, |name| databases.contains(name)).await
    }
}
