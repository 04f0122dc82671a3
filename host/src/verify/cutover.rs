//! Ends a pipeline whose users are moving to the target.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::Serialize;
use tracing::warn;

use super::compare::Flux;
use super::leftovers::Leftovers;
use super::report::dotted;
use super::{State, Verifier};
use crate::capture::Source;
use crate::change::TableName;
use crate::copy::{CopyStatus, High, Reader};
use crate::error::{Error, Result};
use crate::mysql::{Session, catalog, quote_table};
use crate::pipeline::{Operator, resume_from};
use crate::schema::History;
use crate::state::Cutover;

/// How long the mapped tables must stand still.
const QUIET: Duration = Duration::from_secs(1);

const COUNTERS: &str =
    "SELECT TABLE_SCHEMA, TABLE_NAME, AUTO_INCREMENT FROM information_schema.TABLES WHERE AUTO_INCREMENT > 0";

#[derive(Serialize)]
pub struct Handover {
    pub pipeline: String,
    /// The source's, which the target has reached.
    pub position: String,
    /// The AUTO_INCREMENT counters that were raised, by table of the target.
    pub counters: BTreeMap<String, u64>,
    #[serde(flatten)]
    pub leftovers: Leftovers,
    /// For a pipeline from the target, as TOML. `None` if the target has no binlog.
    pub start: Option<String>,
}

impl Verifier {
    /// Waits up to `patience` for the source's writers to stop. Run again, it gives the same `start`.
    pub async fn cut_over(&mut self, patience: Duration) -> Result<Handover> {
        self.may_run = true;
        let mut state = self.state().await?;
        let mut counters = BTreeMap::new();
        if state.stored.checkpoint.cutover.is_none() {
            check_complete(&state)?;
            state = self.until_quiet(patience).await?;
            let (history, mut source) = (resume_from(&state.stored).history, self.source(&state.stored).await?);
            self.check_nothing_left(&state, &history, &mut source).await?;
            let mut target = Reader::open(&self.config.target).await?.session;
            counters = self.raise_counters(&history, &source, &mut target).await?;

            let mut amendment = self.store.begin_amendment().await?;
            amendment.stored.checkpoint.cutover = Some(Cutover { way_back: way_back(&mut target).await? });
            amendment.commit(&[]).await?;
            state = self.state().await?;
        }
        let written = self.written_since(&state).await?;
        if !written.is_empty() {
            return Err(still_written(&written).about("it is stopped, but the target lacks the latest changes").help(format!(
                "stop the source's writers; unless the target is in use already, run `lontra resume {}` and cut over again",
                self.config.name
            )));
        }
        let (mut source, checkpoint) = (self.source(&state.stored).await?, state.stored.checkpoint);
        let leftovers = Leftovers::list(&mut source, &self.config.tables).await.map_err(|error| source.blame(error))?;
        let (position, start) =
            (checkpoint.progress.position.to_string(), checkpoint.cutover.and_then(|it| it.way_back));
        Ok(Handover { pipeline: self.config.name.clone(), position, counters, leftovers, start })
    }

    /// Returns a state past which no mapped table has changed.
    async fn until_quiet(&mut self, patience: Duration) -> Result<State> {
        let began = Instant::now();
        loop {
            self.catch_up().await?;
            let state = self.state().await?;
            tokio::time::sleep(QUIET).await;
            let written = self.written_since(&state).await?;
            if written.is_empty() {
                return Ok(state);
            } else if began.elapsed() >= patience {
                return Err(still_written(&written).help("stop its writers, and cut over again"));
            }
            warn!("{}; waiting for that to stop", still_written(&written));
        }
    }

    async fn written_since(&self, state: &State) -> Result<BTreeSet<TableName>> {
        let mut source = self.source(&state.stored).await?;
        let mut flux = Flux::open(&self.config, &mut source, resume_from(&state.stored)).await?;
        let (high, mut written) = (High::take(&mut source).await?, BTreeSet::new());
        while let Some(batch) = flux.next(&high).await {
            written.extend(batch.changes.iter().map(|change| change.table.name.clone()));
        }
        written.extend(flux.redefined.into_iter().filter(|name| self.config.tables.follow(name).is_some()));
        flux.fault.map_or(Ok(written), Err)
    }

    async fn check_nothing_left(&self, state: &State, history: &History, source: &mut Source) -> Result<()> {
        check_complete(state)?;
        let is_outside = |name: &TableName| self.config.tables.follow(name).is_some() && history.table(name).is_none();
        if let Some(name) = catalog::table_names(&mut source.session).await?.into_iter().find(is_outside) {
            return Err(Error::data(format!("{name} is mapped, and has not joined the pipeline"))
                .help("see `lontra check`, or put it in `skip`"));
        }
        if let Some(prepared) = state.stored.checkpoint.progress.prepared.iter().find(|it| it.from.is_some()) {
            return Err(Error::data(format!("the XA transaction {} is prepared on the source", prepared.xid))
                .help("commit it or roll it back"));
        }
        match Operator::connect(&self.config).await?.pending_files().await?.count {
            0 => Ok(()),
            count => Err(Error::data(format!("files that rows name are still pending: {count}"))
                .help("`lontra status` lists them; put them in place, and let the daemon copy them")),
        }
    }

    /// A counter lags where the rows that took its highest values never reached the target.
    async fn raise_counters(
        &self,
        history: &History,
        source: &Source,
        target: &mut Session,
    ) -> Result<BTreeMap<String, u64>> {
        let (theirs, mut wanted) = (counters(target).await?, BTreeMap::<TableName, u64>::new());
        for (name, next) in counters(&mut Reader::open(&source.endpoint).await?.session).await? {
            let Some(table) = history.table(&name).filter(|_| self.config.tables.follow(&name).is_some()).cloned()
            else {
                continue;
            };
            for route in self.plugins.with(move |router| router.routes_of(&table)).await?.iter() {
                if route.own && theirs.get(&route.table.name).is_some_and(|&theirs| theirs < next) {
                    let highest = wanted.entry(route.table.name.clone()).or_default();
                    *highest = next.max(*highest);
                }
            }
        }
        for (name, next) in &wanted {
            let sql = format!("SET lock_wait_timeout = 30; ALTER TABLE {} AUTO_INCREMENT = {next}", quote_table(name));
            target.run(&sql).await.map_err(|error| error.about(format_args!("cannot raise the counter of {name}")))?;
        }
        Ok(wanted.iter().map(|(name, &next)| (dotted(name), next)).collect())
    }
}

async fn counters(session: &mut Session) -> Result<BTreeMap<TableName, u64>> {
    let entry = |(database, table, next)| (TableName { database, table }, next);
    Ok(session.all(COUNTERS).await?.into_iter().map(entry).collect())
}

fn check_complete(state: &State) -> Result<()> {
    match CopyStatus::of(&state.backlog.jobs, &state.backlog.indexes) {
        Some(left) => Err(Error::data(format!("the copy is not complete: {left}")).help("let `lontra run` finish it")),
        None => Ok(()),
    }
}

fn still_written(tables: &BTreeSet<TableName>) -> Error {
    let names: Vec<String> = tables.iter().take(5).map(ToString::to_string).collect();
    Error::data(format!("the source is still being written: {}", names.join(", ")))
}

/// A start that lies after all that the pipeline wrote, and before whatever is written once this has returned.
async fn way_back(target: &mut Session) -> Result<Option<String>> {
    let gtids =
        if target.kind.mariadb { "@@gtid_binlog_pos" } else { "IF(@@gtid_mode = 'ON', @@global.gtid_executed, '')" };
    let (logs, gtids): (bool, String) = target.one(&format!("SELECT @@log_bin, {gtids}")).await?;
    if !logs || !gtids.is_empty() {
        return Ok(logs.then(|| format!("{{ gtid = \"{}\" }}", gtids.split_whitespace().collect::<String>())));
    }
    // The account may not ask for the binlog's position, and some binlogs keep only whole seconds.
    let second: i64 = target.one("SELECT UNIX_TIMESTAMP() + 1").await?;
    target.run("DO SLEEP(1)").await?;
    Ok(jiff::Timestamp::from_second(second).ok().map(|time| format!("{{ time = \"{time}\" }}")))
}
