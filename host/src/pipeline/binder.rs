//! Binds each version of a table to the target the first time that it is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::reload::Plugins;
use crate::change::{Batch, Binding, Described, ForeignKey, Reaction, Route, Table, TableName};
use crate::config::Tables;
use crate::error::{Error, Result, printable};
use crate::mysql::catalog::UniqueColumns;
use crate::mysql::quote_table;
use crate::plan::{self, Bindings, Routed};
use crate::schema::{Forwarder, declare};
use crate::target::mysql::Inspector;

pub struct Binder {
    pub(super) target: Inspector,
    pub(super) tables: Arc<Tables>,
    pub(super) plugins: Plugins,
    /// It knows which of a merged table's columns other shards have renamed already.
    pub forwarder: Forwarder,
    pub bindings: Arc<Bindings>,
    /// As they were when the session began, for the tables that no DDL has changed since.
    pub source_keys: UniqueColumns,
    /// The target's foreign keys that have an end in one of `databases`.
    foreign_keys: Vec<ForeignKey>,
    databases: BTreeSet<String>,
}

impl Binder {
    pub fn new(target: Inspector, tables: Arc<Tables>, plugins: Plugins, source_keys: UniqueColumns) -> Self {
        Self {
            target,
            tables,
            plugins,
            source_keys,
            forwarder: Forwarder::default(),
            bindings: Arc::default(),
            foreign_keys: Vec::new(),
            databases: BTreeSet::new(),
        }
    }

    /// DDL on one table can change the foreign keys of any other.
    pub fn forget(&mut self) {
        self.bindings = Arc::default();
        self.databases.clear();
    }

    /// Binds those of its tables that are not bound yet.
    pub async fn bind_batch(&mut self, batch: &Batch) -> Result<()> {
        let changes = batch.changes.iter().chain(&batch.unwritten);
        let unbound = changes.map(|change| &change.table).filter(|table| !self.bindings.contains(table));
        let unbound: BTreeMap<_, _> = unbound.map(|table| (Arc::as_ptr(table).addr(), table)).collect();
        if unbound.is_empty() {
            return Ok(());
        }
        self.bind(unbound.into_values().cloned().collect()).await?.pop().map_or(Ok(()), Err)
    }

    /// Returns an error for each table that cannot be bound.
    pub async fn bind(&mut self, mut sources: Vec<Arc<Table>>) -> Result<Vec<Error>> {
        // The history also holds the helpers of merged tables, which have no target.
        sources.retain(|table| self.tables.follow(&table.name).is_some());
        sources.iter().for_each(|table| self.forwarder.note_rows(&table.name));
        let routes = self
            .plugins
            .with(|router| sources.into_iter().map(|table| Ok((router.routes_of(&table)?, table))).collect::<Vec<_>>());
        let (mut routed, mut refusals) = (Vec::new(), Vec::new());
        for route in routes.await {
            match route {
                Ok(route) => routed.push(route),
                Err(error) => refusals.push(error),
            }
        }
        let names: Vec<_> =
            routed.iter().flat_map(|(routes, _)| routes.iter()).map(|route| route.table.name.clone()).collect();
        let described = self.target.describe_for_writing(&names).await?;
        let known = self.databases.len();
        self.databases.extend(names.into_iter().map(|name| name.database));
        if self.databases.len() > known {
            self.foreign_keys = self.read_foreign_keys().await?;
        }
        for (routes, source) in routed {
            let bind = |route: &Route| self.bind_one(&source, route, described.get(&route.table.name));
            match routes.iter().map(bind).collect() {
                Ok(bindings) => Arc::make_mut(&mut self.bindings).insert(&source, bindings),
                Err(error) => refusals.push(error),
            }
        }
        Ok(refusals)
    }

    /// For tables whose own targets are still to be made: those that their processors write are never made.
    pub async fn missing_other_tables(&mut self, sources: Vec<Arc<Table>>) -> Result<Vec<Error>> {
        let others = self.plugins.with(move |router| {
            let routes: Vec<_> = sources.iter().filter_map(|table| router.routes_of(table).ok()).collect();
            routes.iter().flat_map(|routes| routes.iter()).filter(|route| !route.own).cloned().collect::<Vec<_>>()
        });
        let (others, present) = (others.await, self.target.table_names().await?);
        Ok(others.iter().filter(|route| !present.contains(&route.table.name)).map(missing_target).collect())
    }

    /// A family may reach through several databases, and has to be seen whole from the first table on.
    async fn read_foreign_keys(&mut self) -> Result<Vec<ForeignKey>> {
        loop {
            let (keys, known) = (self.target.foreign_keys(&self.databases).await?, self.databases.len());
            self.databases
                .extend(keys.iter().flat_map(|key| [key.child.database.clone(), key.parent.database.clone()]));
            if self.databases.len() == known {
                return Ok(keys);
            }
        }
    }

    fn bind_one(&self, source: &Table, route: &Route, described: Option<&Described>) -> Result<Binding> {
        let name = &route.table.name;
        self.target.check_grants(name).map_err(|error| error.about("target"))?;
        let described = described.ok_or_else(|| missing_target(route))?;
        let unmapped_parent =
            |key: &&ForeignKey| key.child == *name && key.cascades() && !self.tables.writes(&key.parent);
        if let Some(key) = self.foreign_keys.iter().find(unmapped_parent) {
            let cause = format!(
                "the foreign key `{}` of {name} cascades from {}, which is not replicated",
                printable(&key.name),
                key.parent
            );
            return Err(Error::data(cause).help("map that table as well: the binlog leaves cascades out"));
        }
        self.foreign_keys.iter().try_for_each(|key| check_judged(route, key))?;
        let renamed = self.with_current_names(route, described).map(|table| Route { table, ..route.clone() });
        let source_keys = self.source_keys.get(&source.name).map(Vec::as_slice);
        let routed = Routed { source, route: renamed.as_ref().unwrap_or(route), source_keys };
        Ok(Binding { table: route.table.clone(), ..plan::bind(&routed, described, &self.foreign_keys)? })
    }

    /// `Some` if other shards have renamed a column on the target that this one has yet to rename.
    fn with_current_names(&self, route: &Route, described: &Described) -> Option<Arc<Table>> {
        let mut table = Table::clone(&route.table);
        for column in &mut table.columns {
            let name = self.forwarder.history().current_name(&route.source, &table.name, &column.name);
            if described.table.column_index(&name).is_some() {
                column.name = name;
            }
        }
        (table != *route.table).then(|| Arc::new(table))
    }
}

/// A cascade would move rows into the filter or out of it, unseen.
fn check_judged(route: &Route, key: &ForeignKey) -> Result<()> {
    let rewrites = key.on_update != Reaction::Refuse || key.on_delete == Reaction::SetNull;
    let is_judged = |name: &&String| route.table.column_index(name).is_some_and(|index| route.judged.contains(&index));
    let columns = if rewrites && key.child == route.table.name { &key.columns[..] } else { &[] };
    let Some(column) = columns.iter().find(is_judged) else { return Ok(()) };
    let (table, column, name) = (&route.source, printable(column), printable(&key.name));
    Err(Error::data(format!(
        "a filter on {table} reads `{column}`, which the foreign key `{name}` changes by a cascade"
    ))
    .help("leave that column out of `where` and other filters: the binlog leaves cascades out, so no plugin sees them"))
}

fn missing_target(route: &Route) -> Error {
    let error = no_table(&route.table.name, &route.source);
    if route.own {
        return error.help(
            "create the table there and grant the account access to it, then let `lontra resync` send the source's \
             earlier rows; or put it in `skip`",
        );
    }
    let key =
        route.table.column_index("id").is_none().then(|| "`id` BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY".into());
    let columns: Vec<_> = key.into_iter().chain(route.table.columns.iter().flat_map(|it| declare(it, None))).collect();
    let statement = format!("CREATE TABLE {} ({});", quote_table(&route.table.name), columns.join(", "));
    error.help(format!("create it for the plugin that writes it, for example by: {}", printable(&statement)))
}

pub fn missing_table(source: &TableName, tables: &Tables) -> Error {
    no_table(&tables.follow(source).map_or_else(|| source.clone(), |followed| followed.target), source)
}

fn no_table(name: &TableName, source: &TableName) -> Error {
    Error::data(format!("the target has no table {name} for {source}, or its account cannot see it"))
        .help("create the table there and grant the account access to it, or put it in `skip`")
}
