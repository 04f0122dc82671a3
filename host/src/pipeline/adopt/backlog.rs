//! Gives new tables their jobs, and clears away what an earlier attempt left that cannot be continued.

use std::collections::{BTreeMap, BTreeSet};

use super::{Adoption, own_routes};
use crate::capture::Source;
use crate::change::{Note, Origin, Route, TableName};
use crate::copy::{self, Backlog, Contents, Indexes, Job, Notebook, Range, Rows};
use crate::error::{Error, Result};
use crate::load::Loader;
use crate::pipeline::Pipeline;
use crate::schema::{History, Revision};
use crate::target::mysql::{Claim, Furnisher, Inspector};

/// On a smaller table, taking its indexes off and putting them back costs more than it saves.
const LEAST_ROWS_TO_DEFER: u64 = 20_000;

/// All that a session has learned by the time that it opens.
pub struct Settled<'a> {
    pub pipeline: &'a Pipeline,
    pub adoption: &'a Adoption,
    /// With the `revisions`, which are not stored yet.
    pub history: &'a History,
    pub revisions: &'a [Revision],
    pub furnisher: &'a Furnisher,
}

/// Stores the revisions together with the jobs, so that no table is ever known without its rows or its job.
pub async fn settle(
    settled: Settled<'_>,
    stored: Contents,
    source: &mut Source,
    target: &mut Inspector,
    loader: &mut Loader<Claim>,
) -> Result<Backlog> {
    let Settled { pipeline, adoption, history, revisions, furnisher } = settled;
    let (tables, notebook) = (&pipeline.config.tables, Notebook::new(&pipeline.config));
    let Contents { mut jobs, mut indexes, trusted } = stored;
    let is_known = |table: &TableName| history.table(table).is_some();
    let is_over = |table: &TableName| is_known(table) || tables.follow(table).is_none();
    let mut notes: Vec<Note> =
        trusted.iter().filter(|trusted| is_over(&trusted.table)).map(|trusted| Note::removing(trusted.id)).collect();

    let mut stale: BTreeSet<TableName> = jobs.iter().filter(|job| job.stale).map(|job| job.table.clone()).collect();
    stale.retain(is_known);
    let is_void = |job: &mut Job| {
        tables.follow(&job.table).is_none()
            || adoption.tables.contains_key(&job.table)
            || !(job.stale || is_known(&job.table))
    };
    notes.extend(jobs.extract_if(.., is_void).map(|job| Note::removing(job.id)));
    jobs.retain(|job| is_known(&job.table));

    // Without transactions, a crash keeps rows that no job accounts for.
    let under_way: BTreeSet<&TableName> = jobs.iter().filter(|job| job.is_copy()).map(|job| &job.table).collect();
    let targets: Vec<TableName> =
        under_way.iter().flat_map(|table| tables.fan_out(table)).map(|to| to.target).collect();
    let described = target.describe(&targets).await?;
    let keeps_strays = |table: &&TableName| {
        let lacks_transactions = |target| described.get(target).is_some_and(|found| !found.transactional);
        tables.fan_out(table).iter().any(|to| lacks_transactions(&to.target))
    };
    stale.extend(under_way.into_iter().filter(keeps_strays).cloned());
    let Clearing { emptied, refilled, kept } = clearing(pipeline, history, stale).await?;
    for table in &emptied {
        furnisher.empty(table).await.map_err(|error| pipeline.blame_target(error))?;
    }

    let fresh: BTreeSet<&TableName> = adoption.tables.keys().chain(&refilled).collect();
    let estimates = if fresh.is_empty() { BTreeMap::new() } else { copy::estimates(&mut source.session).await? };
    let estimate = |table: &TableName| estimates.get(table).copied().unwrap_or(0);
    for &table in &fresh {
        let earlier: Vec<Job> = jobs.extract_if(.., |job| job.table == *table).collect();
        notes.extend(earlier.iter().map(|job| Note::removing(job.id)));
        let is_whole = earlier.iter().any(|job| job.rows == Rows::Snapshot);
        let rows = if is_whole { Rows::Snapshot } else { Rows::Range(Range::default()) };
        jobs.push(Job { rows, ..Job::new(table.clone(), Origin::Copy, estimate(table)) });
        notes.extend(jobs.last().map(|job| notebook.job(job)));
    }

    let mut sizes: BTreeMap<&TableName, u64> = BTreeMap::new();
    for (table, new) in adoption.tables.iter().filter(|(_, new)| !new.is_parent) {
        // The copier knows a table's targets by the names that the config gives them.
        let named = new.targets.iter().filter(|target| tables.fan_out(table).iter().any(|to| to.target == **target));
        named.for_each(|target| *sizes.entry(target).or_default() += estimate(table));
    }
    let first_deferred = indexes.len();
    for made in adoption.creations.iter().flat_map(|ddl| &ddl.tables) {
        if sizes.get(made).is_some_and(|&rows| rows >= LEAST_ROWS_TO_DEFER) {
            let definitions = furnisher.deferrable_indexes(made).await?;
            indexes.extend((!definitions.is_empty()).then(|| Indexes::new(made.clone(), definitions)));
        }
    }
    notes.extend(indexes[first_deferred..].iter().map(Notebook::indexes));
    if !(notes.is_empty() && revisions.is_empty()) {
        loader.save_with(revisions, &notes).await?;
    }
    for Indexes { target, definitions, .. } in &indexes[first_deferred..] {
        furnisher.drop_indexes(target, definitions).await.map_err(|error| pipeline.blame_target(error))?;
    }
    if let Some(table) = kept.first() {
        return Err(Error::data(format!(
            "a copy into {table} has to start again, and the table is shared, so it cannot be emptied"
        ))
        .help("delete this pipeline's rows from it on the target"));
    }

    let mut irrevocable = std::collections::HashSet::new();
    for job in jobs.iter().filter(|job| job.key.is_empty()) {
        if let Some(table) = history.table(&job.table)
            && own_routes(pipeline, table).await?.iter().any(is_irrevocable)
        {
            irrevocable.insert(job.id);
        }
    }
    Ok(Backlog { jobs, indexes, irrevocable, waits_for_head: !adoption.waiting.is_empty() })
}

#[derive(Default)]
struct Clearing {
    emptied: BTreeSet<TableName>,
    /// The source tables that have lost their rows with those.
    refilled: BTreeSet<TableName>,
    /// Shared tables that should have been emptied.
    kept: BTreeSet<TableName>,
}

/// A merged table is emptied for all its shards, and so are their other targets.
async fn clearing(pipeline: &Pipeline, history: &History, stale: BTreeSet<TableName>) -> Result<Clearing> {
    let (mut clearing, mut unvisited) = (Clearing::default(), Vec::from_iter(stale));
    while let Some(name) = unvisited.pop() {
        let Some(table) = history.table(&name).filter(|_| clearing.refilled.insert(name.clone())) else { continue };
        for route in own_routes(pipeline, table).await? {
            let target = &route.table.name;
            if route.rules.shared {
                clearing.kept.insert(target.clone());
            } else if clearing.emptied.insert(target.clone()) && route.merged {
                let is_shard =
                    |shard: &&TableName| pipeline.config.tables.fan_out(shard).iter().any(|to| to.target == *target);
                unvisited.extend(history.tables().map(|shard| &shard.name).filter(is_shard).cloned());
            }
        }
    }
    Ok(clearing)
}

/// Emptying its target would take more than its own rows, or less than all that they led to.
fn is_irrevocable(route: &Route) -> bool {
    route.merged || route.rules.shared || route.processed
}
