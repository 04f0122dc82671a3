//! Finds the tables that are new to a pipeline which starts by copying, and what the target needs for them.
//!
//! A table joins with the definition that the source shows now, so no DDL on it may lie ahead of the stream. If
//! some does, the table waits until the stream has passed that. One that the stream will create needs no copy.

mod backlog;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tracing::info;

pub use backlog::{Settled, settle};

use super::Pipeline;
use super::definitions::create_statements;
use crate::capture::{Resume, Scan, Source};
use crate::change::{Ddl, ForeignKey, Route, ServerKind, Statement, Table, TableName};
use crate::config::Tables;
use crate::copy::Contents;
use crate::error::{Error, Result, printable};
use crate::mysql::grants::On;
use crate::mysql::{catalog, quote_name, quote_table};
use crate::schema::{DatabaseDefaults, History, Revision, catalog_statement, suspected_backups};
use crate::target::mysql::{Furnisher, Inspector};

#[derive(Default)]
pub struct Adoption {
    /// The source tables that are to be copied.
    pub tables: BTreeMap<TableName, Newcomer>,
    /// Databases first.
    creations: Vec<Ddl>,
    pub waiting: BTreeSet<TableName>,
    pub refusals: Vec<Error>,
}

pub struct Newcomer {
    table: Arc<Table>,
    /// The tables that get its rows.
    targets: Vec<TableName>,
    /// A foreign key refers to it.
    is_parent: bool,
}

/// What the DDL between the stream and the source's head does.
#[derive(Default)]
struct Ahead {
    /// It makes them, or gives a known table their name.
    made: BTreeSet<TableName>,
    /// It changes them, though the history lacks them.
    changed: BTreeSet<TableName>,
    databases: BTreeSet<String>,
}

pub async fn adopt(
    pipeline: &Pipeline,
    source: &mut Source,
    target: &mut Inspector,
    resume: &Resume,
    stored: &Contents,
) -> Result<Adoption> {
    let (tables, history) = (&pipeline.config.tables, &resume.history);
    let mut names = catalog::table_names(&mut source.session).await?;
    names.retain(|name| history.table(name).is_none() && tables.follow(name).is_some());
    let mut databases = catalog::databases(&mut source.session).await?;
    databases.retain(|name, _| tables.database(name).is_some());
    let has_news = !names.is_empty() || databases.keys().any(|name| history.database(name).is_none());
    // The survey refuses a checkpoint that is another pipeline's.
    let is_foreign =
        history.tables().next().is_some() && history.tables().all(|table| tables.follow(&table.name).is_none());
    if !has_news || is_foreign {
        return Ok(Adoption::default());
    }
    let mut printed = Vec::new();
    for (name, described) in catalog::describe(&mut source.session, &names).await? {
        source.grants.require(&["SELECT"], On::Table(&name)).map_err(|error| source.blame(error))?;
        let text = catalog::show_create(&mut source.session, &format!("TABLE {}", quote_table(&name))).await?;
        printed.extend(text.map(|text| (Arc::new(described.table), text)));
    }
    let keys = catalog::foreign_keys(&mut source.session, |database| tables.database(database).is_some()).await?;
    source.read_head().await?;
    let ahead = read_ahead(source, resume, tables).await.map_err(|error| source.blame(error))?;

    let known: Vec<Arc<Table>> = history.tables().chain(printed.iter().map(|(table, _)| table)).cloned().collect();
    let on_target = target.table_names().await?;
    let filled: BTreeSet<TableName> =
        history.tables().flat_map(|table| tables.fan_out(&table.name)).map(|to| to.target).collect();
    let (mut adoption, mut to_create) = (Adoption { waiting: ahead.changed, ..Adoption::default() }, Vec::new());
    for (table, text) in printed.into_iter().filter(|(table, _)| !ahead.made.contains(&table.name)) {
        let name = &table.name;
        let routes = match own_routes(pipeline, &table).await {
            Ok(routes) => routes,
            Err(error) => {
                adoption.refusals.push(error);
                continue;
            }
        };
        let is_trusted = stored.trusted.iter().any(|trusted| trusted.table == *name);
        let starts_again = stored.jobs.iter().any(|job| job.table == *name && job.stale);
        let mut occupied = Vec::new();
        for route in routes.iter().filter(|route| on_target.contains(&route.table.name) && !starts_again) {
            let has_others = route.rules.shared || (route.merged && filled.contains(&route.table.name));
            if (is_trusted || !has_others) && target.has_rows(&route.table.name).await? {
                occupied.push(holds_rows(&route.table.name, name));
            }
        }
        if is_trusted && !occupied.is_empty() {
            adoption.waiting.remove(name);
        } else if !adoption.waiting.contains(name) {
            let is_orphan =
                |key: &&ForeignKey| key.child == *name && key.cascades() && tables.follow(&key.parent).is_none();
            adoption
                .refusals
                .extend(occupied.into_iter().chain(keys.iter().filter(is_orphan).map(cascades_from_outside)));
            let targets: Vec<TableName> = routes.iter().map(|route| route.table.name.clone()).collect();
            if targets.iter().any(|target| !on_target.contains(target)) {
                to_create.push((table.clone(), text));
            }
            let is_parent = keys.iter().any(|key| key.parent == *name);
            adoption.tables.insert(name.clone(), Newcomer { table: table.clone(), targets, is_parent });
        }
    }

    let (copied, mapping) = (Vec::from_iter(adoption.tables.values().map(|new| new.table.clone())), tables.clone());
    let suspected = pipeline.plugins.with(move |router| suspected_backups(&copied, &known, &*mapping, router));
    adoption.refusals.extend(suspected.await);

    let (mut joined, mut homes) = (history.clone(), BTreeMap::new());
    adoption.revisions().into_iter().for_each(|revision| joined.revise(revision));
    for (name, defaults) in &databases {
        let is_new = history.database(name).is_none() && !ahead.databases.contains(name);
        let wholes = tables.fan_out_database(name).into_iter().filter(|to| to.whole && is_new).map(|to| to.target);
        let targets =
            adoption.tables.iter().filter(|(table, _)| table.database == *name).flat_map(|(_, new)| &new.targets);
        for home in wholes.chain(targets.map(|target| target.database.clone())) {
            homes.entry(home).or_insert(defaults);
        }
        joined.revise(Revision::Database(name.clone(), Some(defaults.clone())));
    }
    let (server, existing) = (source.reading.kind, target.databases().await?);
    homes.retain(|name, _| !existing.contains_key(name));
    adoption.creations.extend(homes.iter().map(|(name, defaults)| create_database(name, defaults, server)));
    let mut made = on_target;
    let ddls = create_statements(&pipeline.plugins, tables, &joined, server, to_create).await?;
    adoption.creations.extend(ddls.into_iter().filter(|ddl| made.insert(ddl.tables[0].clone())));
    let ungranted = adoption.creations.iter().filter_map(|ddl| target.check_may_create(ddl).err());
    adoption.refusals.extend(ungranted.map(|error| pipeline.blame_target(error)));
    adoption.refusals.dedup();
    Ok(adoption)
}

async fn own_routes(pipeline: &Pipeline, table: &Arc<Table>) -> Result<Vec<Route>> {
    let table = table.clone();
    let routes = pipeline.plugins.with(move |router| router.routes_of(&table)).await?;
    Ok(routes.iter().filter(|route| route.own).cloned().collect())
}

fn create_database(name: &str, defaults: &DatabaseDefaults, source: ServerKind) -> Ddl {
    let collation: String = defaults.collation.iter().map(|name| format!(" COLLATE {}", quote_name(name))).collect();
    let sql = format!(
        "CREATE DATABASE IF NOT EXISTS {} CHARSET {}{collation}",
        quote_name(name),
        quote_name(&defaults.charset)
    );
    let Statement { sql, settings, .. } = catalog_statement(sql, name, source);
    Ddl {
        sql,
        settings,
        tables: Vec::new(),
        database: Some(name.to_owned()),
        drops_database: false,
        moves_rows_only: false,
    }
}

fn cascades_from_outside(key: &ForeignKey) -> Error {
    let (name, child, parent) = (printable(&key.name), &key.child, &key.parent);
    Error::data(format!("the foreign key `{name}` of {child} cascades from {parent}, which is not replicated"))
        .help("map that table as well: the binlog leaves cascades out")
}

fn holds_rows(target: &TableName, source: &TableName) -> Error {
    Error::data(format!("{target} on the target already holds rows, so {source} is not copied into it")).help(
        "empty or drop it; or set `shared = true` if others write it too; or, if it is already a copy, give `start` \
         the position that it was taken at",
    )
}

async fn read_ahead(source: &Source, resume: &Resume, tables: &Tables) -> Result<Ahead> {
    let (mut ahead, mut history) = (Ahead::default(), resume.history.clone());
    let scanned = Scan::definitions(source, resume, tables, |parsed, statement| {
        let names: Vec<TableName> = parsed.moves().into_iter().flat_map(|(old, new)| [old, new]).collect();
        if !names.is_empty() && names.iter().all(|name| history.table(name).is_none()) {
            return ahead.changed.extend(names.into_iter().filter(|name| tables.follow(name).is_some()));
        }
        for revision in history.apply(parsed, statement, tables).revisions {
            match revision {
                Revision::Table(name, _) => ahead.made.insert(name),
                Revision::Database(name, _) => ahead.databases.insert(name),
                Revision::Debts(..) => false,
            };
        }
    });
    scanned.await.map(|()| ahead)
}

impl Adoption {
    pub fn revisions(&self) -> Vec<Revision> {
        self.tables.iter().map(|(name, new)| Revision::Table(name.clone(), Some(new.table.clone()))).collect()
    }

    /// The databases and tables that the target is to get, as `database` or `database.table`.
    pub fn created_names(&self) -> Vec<String> {
        let name = |ddl: &Ddl| match ddl.tables.first() {
            Some(TableName { database, table }) => format!("{database}.{table}"),
            None => ddl.database.clone().unwrap_or_default(),
        };
        self.creations.iter().map(name).collect()
    }

    pub async fn create(&self, pipeline: &Pipeline, furnisher: &Furnisher) -> Result<()> {
        self.refusals.first().cloned().map_or(Ok(()), Err)?;
        for (ddl, name) in self.creations.iter().zip(self.created_names()) {
            let name = printable(&name);
            furnisher.create(ddl).await.map_err(|mut error| {
                error.help.get_or_insert_with(|| "create it on the target by hand, empty".to_owned());
                pipeline.blame_target(error.about(format_args!("cannot create `{name}`")))
            })?;
            info!("created `{name}`");
        }
        Ok(())
    }

    /// Keeps the tables that wait out of a survey's revisions, and tells of those that join without a copy.
    pub fn sift(&self, revisions: &mut Vec<Revision>, history: &History) {
        revisions.retain(|revision| match revision {
            Revision::Table(name, Some(_)) if history.table(name).is_none() => {
                if !self.waiting.contains(name) && history.tables().next().is_some() {
                    info!("{name} joins the pipeline at its position; rows from before are not copied");
                }
                !self.waiting.contains(name)
            }
            _ => true,
        });
    }

    /// Whether one of the table's targets is still to be made.
    pub fn lacks_target(&self, table: &TableName) -> bool {
        let is_made = |target: &TableName| self.creations.iter().any(|ddl| ddl.tables.contains(target));
        self.tables.get(table).is_some_and(|new| new.targets.iter().any(is_made))
    }
}
