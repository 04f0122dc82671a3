//! The steps that one version of a table takes through one entry, planned once and then only run.

use std::sync::Arc;

use super::RouteFault;
use super::definition::{describe, own_table};
use super::other_tables::OtherTables;
use super::secrecy::Sighting;
use super::shape::{ColumnId, Shape};
use super::step::{Batch, Compute, Filter, Process, Project, Resolve, Step};
use crate::change::{Route, Rules, Table, TableName};
use crate::config::{self, Entry, Followed};
use crate::error::{Error, Result};
use crate::sandbox::{Job, Plugin};

/// Changes take all their steps this many at a time, while they are in the processor's cache.
const SLICE_CHANGES: usize = 512;

pub struct Chain {
    pub route: Route,
    /// One for each table that a processor writes beside its own.
    pub other_routes: Vec<Route>,
    /// Each with its plugin's place in the entry.
    steps: Vec<(usize, Box<dyn Step>)>,
    first_processor: Option<usize>,
}

/// What a chain is planned from.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    /// The plugins know the table by it.
    pub id: u32,
    pub source: &'a Table,
    pub followed: &'a Followed,
    pub entry: &'a Entry,
}

/// A chain as far as it has been planned.
struct Draft<'a> {
    brief: Brief<'a>,
    shape: Shape,
    steps: Vec<(usize, Box<dyn Step>)>,
    first_processor: Option<usize>,
    sightings: Vec<Sighting>,
    other_tables: Vec<Arc<Table>>,
    filtered: bool,
    /// The columns that a filter reads.
    judged: Vec<ColumnId>,
    names_files: bool,
}

impl Chain {
    /// `plugins` are those of the entry.
    ///
    /// Only the end of a chain tells which columns it withholds. So one with a processor may be planned twice: first
    /// to learn that, and then with those columns hidden from it.
    pub fn plan(brief: Brief, plugins: &mut [Plugin], others: &mut OtherTables) -> Result<Self> {
        let mut draft = Draft::plan(brief, plugins, others, &[])?;
        let hidden: Vec<_> = draft.sightings.iter().map(|seen| (seen.plugin, seen.withheld(&draft.shape))).collect();
        if hidden.iter().any(|(_, columns)| !columns.is_empty()) {
            draft = Draft::plan(brief, plugins, others, &hidden)?;
        }
        for seen in &draft.sightings {
            let labels = |plugin: usize| plugins[plugin].code().label();
            seen.check(&draft.shape, labels)
                .map_err(|error| blame(error, &plugins[seen.plugin], &brief.source.name))?;
        }
        draft.finish()
    }

    pub fn without_processors(mut self) -> Self {
        self.steps.truncate(self.first_processor.unwrap_or(usize::MAX));
        self
    }

    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }

    /// `members` are this table's indexes in the batch.
    pub fn run(&mut self, plugins: &mut [Plugin], batch: &mut Batch, members: &[usize]) -> Result<(), RouteFault> {
        for members in members.chunks(SLICE_CHANGES) {
            let mut members = members.to_vec();
            for (plugin, step) in &mut self.steps {
                let plugin = &mut plugins[*plugin];
                step.run(plugin, batch, &mut members).map_err(|RouteFault { error, txn }| RouteFault {
                    error: blame(error, plugin, &self.route.source),
                    txn,
                })?;
            }
        }
        Ok(())
    }
}

impl<'a> Draft<'a> {
    /// `hidden` gives the names of the columns that a processor is not to see, after its place.
    fn plan(
        brief: Brief<'a>,
        plugins: &mut [Plugin],
        others: &mut OtherTables,
        hidden: &[(usize, Vec<String>)],
    ) -> Result<Self> {
        let mut draft = Self {
            brief,
            shape: Shape::new(brief.source, brief.followed.target.clone()),
            steps: Vec::new(),
            first_processor: None,
            sightings: Vec::new(),
            other_tables: Vec::new(),
            filtered: false,
            judged: Vec::new(),
            names_files: false,
        };
        for (place, plugin) in plugins.iter_mut().enumerate() {
            let hidden = hidden.iter().find(|(of, _)| *of == place).map_or(&[][..], |(_, names)| names);
            draft.add(place, plugin, others, hidden).map_err(|mut error| {
                error.help.get_or_insert_with(|| {
                    "make the config fit this table, or give the table an entry of its own".into()
                });
                blame(error, plugin, &brief.source.name)
            })?;
        }
        Ok(draft)
    }

    fn add(&mut self, place: usize, plugin: &mut Plugin, others: &mut OtherTables, hidden: &[String]) -> Result<()> {
        let Brief { id, source, .. } = self.brief;
        let described = |shape: &Shape| describe(&source.name, &shape.table);
        if let Some(plan) = plugin.plan(Job::Filter, id, described(&self.shape))? {
            self.judged.extend(plan.needs.reads.columns.iter().map(|&column| self.shape.ids[column as usize]));
            self.steps.push((place, Box::new(Filter::new(plan, &self.shape.table.columns))));
            self.filtered = true;
        }
        if let Some(plan) = plugin.plan(Job::Compute, id, described(&self.shape))? {
            self.steps.push((place, Box::new(Compute::new(place, plan, &mut self.shape))));
        }
        self.add_processor(place, plugin, others, hidden)?;
        let table = described(&self.shape);
        if let Some(plan) = plugin.plan(Job::Resolve, id, table.clone())? {
            self.steps.push((place, Box::new(Resolve::new(plan, &self.shape.table.columns))));
            self.names_files = true;
        }
        plugin.groups(&table)?.iter().for_each(|group| self.shape.group(group));
        if let Some(step) = plugin.view(&table)?.and_then(|view| Project::new(place, &view, &mut self.shape)) {
            self.steps.push((place, Box::new(step)));
        }
        Ok(())
    }

    fn add_processor(
        &mut self,
        place: usize,
        plugin: &mut Plugin,
        others: &mut OtherTables,
        hidden: &[String],
    ) -> Result<()> {
        let Brief { id, source, followed, entry } = self.brief;
        let columns = &self.shape.table.columns;
        let shown: Vec<_> = (0..columns.len()).filter(|&index| !hidden.contains(&columns[index].name)).collect();
        let table = describe(&source.name, &self.shape.table.with_columns(&shown));
        let plan = plugin.plan(Job::Process, id, table).map_err(|error| Sighting::explain(error, hidden))?;
        let Some(plan) = plan else { return Ok(()) };
        self.sightings.push(Sighting::new(place, &plan.needs, &shown, &self.shape, &entry.plugins[place].grant)?);
        let tables: Vec<_> =
            plan.needs.other_tables.iter().map(|other| others.share(followed.entry, own_table(other))).collect();
        self.first_processor.get_or_insert(self.steps.len());
        self.other_tables.extend(tables.iter().cloned());
        self.steps.push((place, Box::new(Process::new(place, plan, shown, tables, &mut self.shape))));
        Ok(())
    }

    fn finish(self) -> Result<Chain> {
        let Self { brief: Brief { source, followed, entry, .. }, shape, .. } = self;
        let redirects = shape.table.name != followed.target;
        for table in redirects.then_some(&shape.table).into_iter().chain(self.other_tables.iter().map(Arc::as_ref)) {
            if config::is_reserved_database(&table.name.database) {
                return Err(Error::data(format!("a plugin on {} would write {}", source.name, table.name))
                    .help("name a table outside `lontra` and the server's own databases"));
            }
        }
        let processed = self.first_processor.is_some();
        let route = Route {
            entry: followed.entry,
            source: source.name.clone(),
            sources: shape.ids.iter().map(|&id| Some(id).filter(|&id| id < source.columns.len())).collect(),
            computed: shape.ids.iter().map(|&id| shape.histories[id].last_written_by.is_some()).collect(),
            groups: shape.groups(),
            judged: (0..shape.ids.len()).filter(|&index| self.judged.contains(&shape.ids[index])).collect(),
            table: Arc::new(shape.table),
            filtered: self.filtered || processed,
            processed,
            own: true,
            merged: followed.merged || redirects,
            names_files: self.names_files,
            rules: entry.rules,
        };
        let other = |table: Arc<Table>| Route {
            entry: route.entry,
            source: route.source.clone(),
            sources: vec![None; table.columns.len()],
            computed: vec![true; table.columns.len()],
            processed: true,
            own: false,
            rules: Rules { allow_triggers: entry.rules.allow_triggers, weight: entry.rules.weight, ..Rules::default() },
            ..Route::plain(table)
        };
        Ok(Chain {
            other_routes: self.other_tables.into_iter().map(other).collect(),
            route,
            steps: self.steps,
            first_processor: self.first_processor,
        })
    }
}

fn blame(error: Error, plugin: &Plugin, table: &TableName) -> Error {
    error.about(format_args!("{} on {table}", plugin.code().label()))
}
