//! Words DDL for the target, with the help of the plugins and of the target's own definitions.

use std::sync::Arc;

use super::binder::Binder;
use super::reload::Plugins;
use crate::change::{Ddl, Route, ServerKind, Table};
use crate::config::Tables;
use crate::error::{Error, Result};
use crate::route::Router;
use crate::schema::{Forwarded, Forwarder, History, Outcome, Projection, Projector, catalog_statement};

impl Projector for Router {
    fn project(&mut self, table: &Arc<Table>, entry: usize) -> Result<Projection> {
        let routes = self.routes_of(table)?;
        let route = routes.iter().find(|route| route.own && route.entry == entry);
        let route = route.ok_or_else(|| Error::data(format!("{} no longer follows its entry", table.name)))?;
        let Route { table, sources, computed, filtered, .. } = route.clone();
        Ok(Projection { table, sources, computed, filtered })
    }
}

impl Binder {
    /// Every earlier statement must have run. An error is not the statement's fault, and ends the session.
    pub(super) async fn forward(&mut self, outcome: Outcome, is_ignored: bool) -> Result<Forwarded> {
        let tables = self.tables.clone();
        let consult = move |router: &mut Router| (Forwarder::consults(&outcome, &*tables, router), outcome);
        let (names, outcome) = self.plugins.with(consult).await;
        let definitions = self.target.definitions(names).await?;
        let (tables, mut forwarder) = (self.tables.clone(), std::mem::take(&mut self.forwarder));
        let forward = move |router: &mut Router| {
            let definitions = (!is_ignored).then_some(&definitions);
            (forwarder.forward(outcome, &*tables, router, definitions), forwarder)
        };
        let forwarded;
        (forwarded, self.forwarder) = self.plugins.with(forward).await;
        Ok(forwarded)
    }
}

/// A `CREATE TABLE IF NOT EXISTS` for each entry of each table, which comes with the source's SHOW CREATE TABLE.
pub async fn create_statements(
    plugins: &Plugins,
    tables: &Arc<Tables>,
    history: &History,
    server: ServerKind,
    printed: Vec<(Arc<Table>, String)>,
) -> Result<Vec<Ddl>> {
    let (tables, mut forwarder) = (tables.clone(), Forwarder::new(history.clone()));
    let word = move |router: &mut Router| {
        let mut ddls = Vec::new();
        for (table, text) in printed {
            let statement = catalog_statement(text, &table.name.database, server);
            ddls.extend(forwarder.create_missing(&table, &statement, &*tables, router)?);
        }
        Ok(ddls)
    };
    plugins.with(word).await
}
