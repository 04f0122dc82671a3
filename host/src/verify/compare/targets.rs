//! Which source tables reach each table of the target, as the pipeline would bind them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::pair::{Feed, Pair};
use super::scan::Scanner;
use crate::capture::Source;
use crate::change::{Route, Table, TableName};
use crate::config;
use crate::copy::lists_types;
use crate::error::{Error, Result};
use crate::mysql::catalog;
use crate::pipeline::{Binder, Plugins};
use crate::schema::{Forwarder, History};
use crate::target::mysql::Inspector;
use crate::verify::{TableReport, Wanted};

pub struct Targets {
    groups: BTreeMap<TableName, Group>,
    binder: Binder,
    typed_json: bool,
}

#[derive(Default)]
struct Group {
    sources: Vec<TableName>,
    members: Vec<Member>,
    /// A processor writes it beside the table that it reads.
    is_other_table: bool,
    /// Why the rows of one of its sources are not known.
    obstacle: Option<Error>,
}

struct Member {
    table: Arc<Table>,
    route: Route,
    /// Which of the table's routes it is.
    nth: usize,
}

impl Targets {
    pub async fn survey(
        config: &config::Pipeline,
        plugins: &Plugins,
        source: &mut Source,
        history: &History,
    ) -> Result<Self> {
        let tables = &config.tables;
        let known: Vec<_> = history.tables().filter(|table| tables.follow(&table.name).is_some()).cloned().collect();
        let routed = plugins.with(|router| Vec::from_iter(known.into_iter().map(|it| (router.routes_of(&it), it))));
        let (mut groups, mut obstacles) = (BTreeMap::<TableName, Group>::new(), Vec::new());
        for (routes, table) in routed.await {
            match routes {
                Ok(routes) => {
                    for (nth, route) in routes.iter().enumerate() {
                        let group = groups.entry(route.table.name.clone()).or_default();
                        group.sources.push(table.name.clone());
                        group.is_other_table |= !route.own;
                        group.members.extend(route.own.then(|| Member {
                            table: table.clone(),
                            route: route.clone(),
                            nth,
                        }));
                    }
                }
                Err(error) => obstacles.push((table.name.clone(), error)),
            }
        }
        let names = catalog::table_names(&mut source.session).await.map_err(|error| source.blame(error))?;
        for name in names.into_iter().filter(|name| history.table(name).is_none()) {
            let error = Error::data(format!("{name} has not joined the pipeline yet"))
                .help("let `lontra run` catch up; with a `start` other than \"copy\", create it on the target first");
            obstacles.push((name, error));
        }
        for (name, error) in obstacles {
            for to in tables.fan_out(&name) {
                let group = groups.entry(to.target).or_default();
                group.sources.push(name.clone());
                group.obstacle.get_or_insert_with(|| error.clone());
            }
        }

        let source_keys = catalog::unique_columns(&mut source.session).await.map_err(|error| source.blame(error))?;
        let target = Inspector::open(&config.target).await;
        let target = target.map_err(|error| error.about(format_args!("target {}", config.target)))?;
        let mut binder = Binder::new(target, tables.clone(), plugins.clone(), source_keys);
        binder.forwarder = Forwarder::new(history.clone());
        Ok(Self { groups, binder, typed_json: lists_types(source.reading.kind) })
    }

    /// An empty report for each table that is wanted, or that a wanted table reaches.
    pub fn reports(&self, wanted: Wanted<'_>) -> Vec<TableReport> {
        let groups = self.groups.iter().filter(|(name, group)| wanted(name) || group.sources.iter().any(wanted));
        groups.map(|(name, group)| TableReport::new(name.clone(), group.sources.clone())).collect()
    }

    /// `None` if only a processor writes it.
    pub async fn pair(&mut self, name: &TableName, scanner: &mut Scanner<'_>) -> Result<Option<Pair>> {
        let group = &self.groups[name];
        group.obstacle.clone().map_or(Ok(()), Err)?;
        if group.members.is_empty() {
            return Ok(None);
        }
        let tables = group.members.iter().map(|member| member.table.clone());
        let unbound = tables.filter(|table| !self.binder.bindings.contains(table)).collect();
        self.binder.bind(unbound).await?.pop().map_or(Ok(()), Err)?;

        let mut feeds = Vec::new();
        for Member { table, route, nth } in &group.members {
            let bindings = self.binder.bindings.of_source(table);
            feeds.push(Feed {
                layout: Arc::new(scanner.source.layout(table).await?),
                route: route.clone(),
                binding: bindings[*nth].clone(),
                siblings: bindings.iter().filter(|binding| binding.own).cloned().collect(),
                places: Vec::new(),
            });
        }
        let table = scanner.target.describe(name).await?;
        let mut pair = Pair::new(&scanner.target.layout(&table).await?, feeds, self.typed_json)?;
        pair.processed |= group.is_other_table;
        Ok(Some(pair))
    }
}
