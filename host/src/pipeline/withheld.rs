//! Stops a copy of a masked table from carrying its clear values to the target under a new name.

use std::sync::Arc;

use super::reload::Plugins;
use crate::change::Table;
use crate::config::Tables;
use crate::error::{Error, Result, printable};
use crate::schema::{History, Revision};

pub struct Withheld {
    /// As of the DDL that has come this far; capture's own is further on.
    history: History,
    tables: Arc<Tables>,
    plugins: Plugins,
}

impl Withheld {
    pub fn new(history: History, tables: Arc<Tables>, plugins: Plugins) -> Self {
        Self { history, tables, plugins }
    }

    /// Takes in one statement's revisions. It fails if they create a table that may be such a copy.
    pub async fn follow(&mut self, revisions: &[Revision]) -> Result<()> {
        let verdict = match revisions {
            [Revision::Table(name, Some(table))] if self.history.table(name).is_none() => self.check(table).await,
            _ => Ok(()),
        };
        revisions.iter().for_each(|revision| self.history.revise(revision.clone()));
        verdict
    }

    async fn check(&self, created: &Table) -> Result<()> {
        let entries = self.tables.entries();
        let entry = |table: &Table| self.tables.follow(&table.name).map(|followed| &entries[followed.entry]);
        let unlisted = entry(created).is_some_and(|entry| entry.plugins.is_empty() && entry.exact.is_none());
        if !unlisted || entries.iter().all(|entry| entry.plugins.is_empty()) {
            return Ok(());
        }
        let (masked, clear): (Vec<_>, Vec<_>) = self
            .history
            .tables()
            .cloned()
            .partition(|table| entry(table).is_some_and(|entry| !entry.plugins.is_empty()));
        // Such as the shadow that a migration tool makes of a table that has always gone in the clear.
        let is_twin = |tables: &[Arc<Table>]| tables.iter().any(|table| table.columns == created.columns);
        if is_twin(&clear) && !is_twin(&masked) {
            return Ok(());
        }
        let routes = self
            .plugins
            .with(|router| masked.into_iter().map(|table| (router.routes_of(&table), table)).collect::<Vec<_>>());
        for (route, table) in routes.await {
            let route = &route?[0];
            let mut rewritten = table.columns.iter().zip(&route.computed).filter(|(_, computed)| **computed);
            if let Some((column, _)) = rewritten.find(|(column, _)| created.column_index(&column.name).is_some()) {
                let (new, column) = (&created.name, printable(&column.name));
                return Err(Error::data(format!("the new table {new} has a column `{column}`, which a plugin rewrites in {}", table.name))
                    .help("give it an entry of its own, with or without that plugin, or put it in `skip`; then restart the daemon"));
            }
        }
        Ok(())
    }
}
