//! TRUNCATE, DROP and the statements on databases. None of them destroys rows that are another's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Job;
use super::view::View;
use super::writer::{Writer, charset_clause, quote, quote_table};
use crate::change::{Ddl, Table, TableName};
use crate::error::{Error, Result};
use crate::schema::parse::Patch;
use crate::schema::{DatabaseDefaults, FollowedDatabase};

impl Job<'_> {
    /// Fails if `action` takes away rows that lie among those of others on the target.
    pub(super) fn check_owns(&self, view: &View, action: &str) -> Result<()> {
        let source = &view.source.name;
        if !view.is_pooled() || view.is_stand_in() || self.unused.contains(source) {
            return Ok(());
        }
        Err(Error::data(format!("{source} goes to {}, so {action} cannot be repeated there", view.describe())).help(
            "delete this table's own rows on the target yourself, or leave them there as an archive; then run `lontra skip`",
        ))
    }

    /// The targets that hold the table's rows and no others.
    fn own_targets(&mut self, table: &Arc<Table>, action: &str) -> Result<Vec<TableName>> {
        let views = self.views_or_names(table)?;
        let own: Vec<_> = views.iter().filter(|view| !view.is_pooled()).map(|view| view.name().clone()).collect();
        views.iter().try_for_each(|view| self.check_owns(view, action)).map_err(|error| also_skips(error, &own))?;
        Ok(own)
    }

    pub(super) fn truncate(&mut self, table: &Arc<Table>) -> Result<Vec<Ddl>> {
        let writer = Writer::new(self.statement);
        let truncate = |target: TableName| writer.own(format!("TRUNCATE TABLE {}", quote_table(&target)), vec![target]);
        Ok(self.own_targets(table, "TRUNCATE")?.into_iter().map(truncate).collect())
    }

    pub(super) fn drop_tables(&mut self, tables: &[Arc<Table>], checks_keys: bool) -> Result<Vec<Ddl>> {
        let mut targets = BTreeSet::new();
        for table in tables {
            targets.extend(self.own_targets(table, "DROP")?);
        }
        let mut ddl = (!targets.is_empty()).then(|| self.drop_on_target(targets.into_iter().collect()));
        ddl.iter_mut().for_each(|ddl| ddl.settings.foreign_key_checks &= checks_keys);
        Ok(ddl.into_iter().collect())
    }

    pub(super) fn drop_on_target(&self, tables: Vec<TableName>) -> Ddl {
        let list: Vec<_> = tables.iter().map(quote_table).collect();
        Writer::new(self.statement).own(format!("DROP TABLE IF EXISTS {}", list.join(", ")), tables)
    }

    fn own_databases(&self, name: &str) -> Vec<FollowedDatabase> {
        self.mapping.fan_out_database(name).into_iter().filter(|to| to.whole && !to.merged).collect()
    }

    pub(super) fn define_database(
        &self,
        name: &str,
        defaults: Option<&DatabaseDefaults>,
        creates: bool,
    ) -> Result<Vec<Ddl>> {
        let (verb, targets) = match creates {
            true => ("CREATE DATABASE IF NOT EXISTS", self.mapping.fan_out_database(name)),
            false => ("ALTER DATABASE", self.own_databases(name)),
        };
        let define = |to: FollowedDatabase| {
            self.parsed.obscurity.clone().map_or(Ok(()), Err)?;
            let head = format!("{verb} {} {} ", quote(&to.target), defaults.map(charset_clause).unwrap_or_default());
            let mut writer = Writer::new(self.statement);
            for (span, patch) in &self.parsed.patches {
                writer.replace(span, if matches!(patch, Patch::Remove) { " " } else { &head });
            }
            Ok(Ddl { database: Some(to.target), ..writer.whole()? })
        };
        targets.into_iter().map(define).collect()
    }

    pub(super) fn drop_database(&self, name: &str) -> Vec<Ddl> {
        let drop = |to: FollowedDatabase| {
            let ddl =
                Writer::new(self.statement).own(format!("DROP DATABASE IF EXISTS {}", quote(&to.target)), Vec::new());
            Ddl { database: Some(to.target), drops_database: true, ..ddl }
        };
        self.own_databases(name).into_iter().map(drop).collect()
    }
}

/// A skip passes over the statement for every target.
pub fn also_skips(mut error: Error, targets: &[TableName]) -> Error {
    if let Some(help) = error.help.as_mut().filter(|_| !targets.is_empty()) {
        let names: Vec<_> = targets.iter().map(ToString::to_string).collect();
        *help += &format!("; before a skip, make the change to {} yourself too", names.join(", "));
    }
    error
}
