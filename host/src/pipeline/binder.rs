//! Binds each version of a table to the target the first time that it is needed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::reload::Plugins;
use crate::change::{Described, ForeignKey, Table};
use crate::config::Tables;
use crate::error::{Error, Result, printable};
use crate::mysql::catalog::UniqueColumns;
use crate::plan::{self, Bindings, Routed};
use crate::route::Route;
use crate::target::mysql::Inspector;

pub struct Binder {
    target: Inspector,
    tables: Arc<Tables>,
    plugins: Plugins,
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

    /// Returns an error for each table that cannot be bound.
    pub async fn bind(&mut self, sources: Vec<Arc<Table>>) -> Result<Vec<Error>> {
        let routes = self
            .plugins
            .with(|router| sources.into_iter().map(|table| Ok((router.route_of(&table)?, table))).collect::<Vec<_>>());
        let (mut routed, mut refusals) = (Vec::new(), Vec::new());
        for route in routes.await {
            match route {
                Ok(route) => routed.push(route),
                Err(error) => refusals.push(error),
            }
        }
        let names: Vec<_> = routed.iter().map(|(route, _)| route.table.name.clone()).collect();
        let described = self.target.describe_for_writing(&names).await?;
        let known = self.databases.len();
        self.databases.extend(names.into_iter().map(|name| name.database));
        if self.databases.len() > known {
            self.foreign_keys = self.read_foreign_keys().await?;
        }
        for (route, source) in routed {
            refusals.extend(self.bind_one(&source, &route, described.get(&route.table.name)).err());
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

    fn bind_one(&mut self, source: &Arc<Table>, route: &Route, described: Option<&Described>) -> Result<()> {
        let name = &route.table.name;
        self.target.check_grants(name).map_err(|error| error.about("target"))?;
        let described = described.ok_or_else(|| missing_table(&source.name, &self.tables))?;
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
        let Route { table, computed, filtered, allow_triggers } = route;
        let sources: Vec<_> = (0..table.columns.len()).map(|at| (at < source.columns.len()).then_some(at)).collect();
        let routed = Routed {
            source,
            table,
            sources: &sources,
            computed,
            processed: false,
            own: true,
            groups: &[],
            merged: self.tables.follow(&source.name).is_some_and(|followed| followed.merged),
            weight: 0,
            whole_rows: false,
            merges: true,
            shared: false,
            filtered: *filtered,
            allow_triggers: *allow_triggers,
            source_keys: self.source_keys.get(&source.name).map(Vec::as_slice),
        };
        let binding = plan::bind(&routed, described, &self.foreign_keys)?;
        Arc::make_mut(&mut self.bindings).insert(source, vec![binding]);
        Ok(())
    }
}

pub fn missing_table(source: &crate::change::TableName, tables: &Tables) -> Error {
    let name = tables.follow(source).map_or_else(|| source.clone(), |followed| followed.target);
    Error::data(format!("the target has no table {name} for {source}, or its account cannot see it"))
        .help("create the table there and grant the account access to it, or put it in `skip`")
}
