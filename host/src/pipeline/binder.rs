//! Binds each version of a table to the target the first time that it is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::reload::Plugins;
use crate::change::{Batch, Binding, Described, ForeignKey, Route, Rules, Table, TableName};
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
        let Rules { allow_triggers, weight, whole_rows, merges, shared } = route.rules;
        let renamed = self.with_current_names(route, described);
        let routed = Routed {
            source,
            table: renamed.as_ref().unwrap_or(&route.table),
            sources: &route.sources,
            computed: &route.computed,
            processed: route.processed,
            own: route.own,
            groups: &route.groups,
            merged: route.merged,
            weight,
            whole_rows,
            merges,
            shared,
            filtered: route.filtered,
            allow_triggers,
            source_keys: self.source_keys.get(&source.name).map(Vec::as_slice),
        };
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

fn missing_target(route: &Route) -> Error {
    let error = no_table(&route.table.name, &route.source);
    if route.own {
        return error;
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
