//! Turns the stream into jobs for the loader: gather, merge, route, plan.
//!
//! A batch closes when the loader is ready for it or its share of the budget is spent, never on a timer. So it is
//! one transaction when the source is quiet, and large under a backlog.

use std::sync::LazyLock;

use regex::bytes::Regex;
use tokio::sync::{mpsc, watch};

use super::binder::Binder;
use super::copied::{overheard, with_overheard};
use super::huge::Huge;
use super::reload::Plugins;
use super::session::{Job, Resurvey, Scope, Work};
use super::survey::MAY_CHANGE_FOREIGN_KEYS;
use crate::capture::{Definition, Item, Source};
use crate::change::{Batch, Change, Ddl, Fault};
use crate::config::{self, DdlPolicy, Endpoint};
use crate::copy::{Fed, Part};
use crate::error::{Error, Result};
use crate::files::{self, FileSync};
use crate::load::Barrier;
use crate::mysql::{Session, ZONE_SAMPLES};
use crate::plan::{Lane, Planner, Splitter};
use crate::schema::{Forwarded, Revision};

/// A lane costs a commit, which fewer changes than this do not repay.
pub const LEAST_PER_LANE: usize = 500;

/// The same for the two syncs that follow a copy of files.
const LEAST_TO_COPY_AHEAD: usize = 2000;

/// DDL that converts values or names a date needs a zone's rules, not just its offset at the time.
static NEEDS_ZONE_RULES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)\b(modify|change)\b|['"]\d{4}"#).expect("the pattern is constant"));

/// After a batch fails, its transactions are loaded again in smaller ones, until one fails alone.
#[derive(Clone, Copy, Default)]
pub struct Narrowing {
    size: usize,
    remaining: usize,
}

impl Narrowing {
    pub fn within(txns: usize) -> Self {
        Self { size: txns.div_ceil(32), remaining: txns }
    }
}

pub struct Preparer<'a> {
    pub config: &'a config::Pipeline,
    pub source: Endpoint,
    pub binder: Binder,
    /// A session that began in the middle of DDL has not looked at the two sides, and ends after it.
    pub surveyed: bool,
    pub plugins: Plugins,
    pub files: Option<&'a FileSync>,
    /// The last batch did.
    pub named_files: bool,
    pub narrowing: Narrowing,
    pub splitter: Splitter,
    pub huge: Huge,
    pub jobs: mpsc::UnboundedSender<Job>,
    /// The jobs that have been sent and are not done. It never passes two.
    pub unfinished: &'a watch::Sender<usize>,
}

impl Preparer<'_> {
    /// Returns when the stream has ended, or a job has been sent that ends the session.
    pub async fn run(mut self, mut items: mpsc::Receiver<Fed>) {
        let mut mid_transaction = false;
        loop {
            if !mid_transaction && self.plugins.is_offered() {
                self.swap_plugins().await;
            }
            let (batch, next) = self.gather(&mut items, mid_transaction).await;
            match &next {
                Next::Item(Fed::Stream(Item::Fragment(part))) => mid_transaction = part.progress.is_none(),
                Next::Item(Fed::Stream(Item::Abandon)) => mid_transaction = false,
                Next::Item(Fed::Copied(copied)) => mid_transaction = copied.part == Part::More,
                _ => {}
            }
            let goes_on = self.send_batch(batch).await
                && match next {
                    Next::More => true,
                    Next::End => false,
                    Next::Item(Fed::Stream(item)) => self.send_item(item).await,
                    Next::Item(Fed::Copied(copied)) => self.send_copied(copied).await,
                    Next::Item(Fed::Reopen(notes)) => self.send(Scope::default(), Ok(Work::Reopen(notes))).await,
                };
            if !goes_on {
                return;
            }
        }
    }

    /// The loader makes the swap, so that it happens only if all before it commits.
    async fn swap_plugins(&mut self) {
        self.send(Scope::default(), Ok(Work::Swap(self.plugins.clone()))).await;
        self.until_at_most(0).await;
        self.binder.forget();
    }

    async fn gather(&self, items: &mut mpsc::Receiver<Fed>, mid_transaction: bool) -> (Batch, Next) {
        let mut batch = Batch::default();
        while batch.weight < self.config.memory / 4 {
            tokio::select! {
                biased;
                item = items.recv() => match item {
                    Some(Fed::Stream(Item::Batch(more))) => batch.append(more),
                    Some(other) => return (batch, Next::Item(other)),
                    None => return (batch, Next::End),
                },
                () = self.until_at_most(0), if batch.progress.is_some() => break,
                // Its files can be copied while the batch before it loads.
                () = std::future::ready(()), if self.named_files && batch.changes.len() >= LEAST_TO_COPY_AHEAD => break,
                () = self.plugins.until_offered(), if !mid_transaction && batch.txns.is_empty() => break,
            }
        }
        (batch, Next::More)
    }

    async fn until_at_most(&self, jobs: usize) {
        // The sender outlives this wait, so it cannot fail.
        drop(self.unfinished.subscribe().wait_for(|&unfinished| unfinished <= jobs).await);
    }

    /// Returns whether more may follow.
    pub(super) async fn send(&self, mut scope: Scope, work: Result<Work>) -> bool {
        if let Ok(Work::Lanes(..) | Work::Fragment(_, Some(_)) | Work::CopiedPart(_, true)) = work {
            scope.receipt = self.files.map(FileSync::receipt);
        }
        let goes_on = work.is_ok();
        self.unfinished.send_modify(|unfinished| *unfinished += 1);
        let sent = self.jobs.send(Job { scope, work }).is_ok();
        self.until_at_most(1).await;
        goes_on && sent
    }

    pub(super) fn lanes(&self) -> usize {
        self.config.lanes()
    }

    async fn send_batch(&mut self, batch: Batch) -> bool {
        let Narrowing { size, remaining } = self.narrowing;
        self.narrowing.remaining = remaining.saturating_sub(batch.txns.len());
        if let Err(error) = self.binder.bind_batch(&batch).await
            && remaining == 0
        {
            return self.send(Scope::of(&batch), Err(error)).await;
        }
        // While narrowing, one lane, so that nothing after the failing transaction is applied.
        let (parts, lanes) = match remaining {
            _ if !self.binder.bindings.are_repeatable(&batch.changes) => (batch.split(1), 1),
            0 => (vec![batch], self.lanes()),
            _ => (batch.split(size), 1),
        };
        for mut part in parts.into_iter().filter(|part| part.progress.is_some() || !part.txns.is_empty()) {
            let (scope, progress) = (Scope::of(&part), part.progress.take());
            let work = self.plan(part, lanes).await.map(|lanes| Work::Lanes(lanes, progress));
            if !self.send(scope, work).await {
                return false;
            }
        }
        true
    }

    async fn plan(&mut self, batch: Batch, lanes: usize) -> Result<Vec<Lane>> {
        if batch.txns.is_empty() {
            return Ok(Vec::new());
        }
        let cuts = self.config.split_transactions && lanes > 1 && batch.changes.len() >= LEAST_PER_LANE;
        let cuts = cuts && batch.unwritten.is_empty();
        self.route(batch, cuts, move |planner, routed| planner.plan(routed, lanes, LEAST_PER_LANE)).await
    }

    /// Takes a batch through its plugins. `cuts` lets the planner part the rows of one transaction.
    pub(super) async fn route<T: Send + 'static>(
        &mut self,
        mut batch: Batch,
        cuts: bool,
        plan: impl FnOnce(Planner<'_>, Vec<Change>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.binder.bind_batch(&batch).await?;
        let bindings = self.binder.bindings.clone();
        let overheard = overheard(&mut batch, &bindings);
        let rows = self.splitter.split(&mut batch, &bindings, cuts);
        let has_roots = self.files.is_some();
        let planned = self.plugins.with(move |router| {
            let context = has_roots.then(|| files::Context::of(&batch, router)).transpose()?;
            let mut planner = Planner::new(&bindings, &batch.txns).of_rows(&rows);
            let mut apply = |changes| router.apply(changes, &batch.txns).map_err(|fault| fault.error);
            let mut routed = apply(planner.merge_early(batch.changes))?;
            if !overheard.is_empty() {
                routed.changes = with_overheard(routed.changes, apply(overheard)?.changes, &bindings);
            }
            let mentions = match (context, routed.files.first()) {
                (Some(context), _) => context.mentions(routed.files, &bindings)?,
                (None, Some(used)) => return Err(files::no_roots(&used.table.name)),
                (None, None) => Vec::new(),
            };
            Ok((plan(planner, routed.changes)?, mentions))
        });
        let (planned, mentions) = planned.await?;
        self.named_files = !mentions.is_empty();
        if let Some(files) = self.files.filter(|_| self.named_files) {
            files.bring(&mentions).await?;
        }
        Ok(planned)
    }

    async fn send_item(&mut self, item: Item) -> bool {
        match item {
            Item::Batch(batch) => self.send_batch(batch).await,
            Item::Fragment(fragment) => self.send_fragment(fragment).await,
            Item::Abandon => {
                self.huge = Huge::default();
                self.send(Scope::default(), Ok(Work::Abandon)).await && self.withdraw_files().await
            }
            Item::Definition(definition) => self.send_definition(*definition).await,
            Item::Unprepared { commit, xid } => {
                let find = async {
                    let mut source = Source::choose(std::slice::from_ref(&self.source), None).await?;
                    source.prepared_before(&commit, &xid, commit.id != commit.place.txn_id()).await
                };
                let work = find.await.map(Work::Prepared);
                self.send(Scope::at(commit, None, vec![format!("XA COMMIT {xid}")]), work).await;
                false
            }
            Item::Fault(Fault { error, at }) => {
                let scope = at.map(|at| Scope::at(at.txn, at.statement, at.holds)).unwrap_or_default();
                self.send(scope, Err(error)).await
            }
        }
    }

    async fn withdraw_files(&self) -> bool {
        let Some(files) = self.files else { return true };
        self.until_at_most(0).await;
        match files.withdraw().await {
            Ok(()) => true,
            Err(error) => self.send(Scope::default(), Err(error)).await,
        }
    }

    async fn send_definition(&mut self, definition: Definition) -> bool {
        let Definition { txn, statement, text, outcome, notes, skipped, .. } = definition;
        let lost_track = outcome.lost_track;
        let forwarded = self.binder.forward(outcome, self.config.ddl == DdlPolicy::Ignore).await;
        let Forwarded { steps, revisions } = match forwarded {
            Ok(forwarded) => forwarded,
            Err(error) => return self.send(Scope::default(), Err(error)).await,
        };
        for revision in &revisions {
            if let Revision::Table(name, _) = revision {
                self.binder.source_keys.remove(name);
            }
        }
        let mut steps = match (self.config.ddl, steps) {
            _ if skipped => Ok(Vec::new()),
            (DdlPolicy::Pause, Ok(steps)) if steps.iter().any(|ddl| !ddl.sql.is_empty()) => {
                Err(Error::data("DDL has arrived, and `ddl` is \"pause\"")
                    .help("make the change on the target by hand, and then skip it"))
            }
            (_, steps) => steps,
        };
        let zoned = async {
            for ddl in steps.iter_mut().flatten() {
                self.name_system_zone(ddl).await?;
            }
            Ok(())
        };
        let zoned = zoned.await;
        let barrier = Barrier { txn: txn.id, statement, steps, revisions, notes };
        let resurvey = Resurvey {
            always: lost_track || !self.surveyed,
            unless_applied: MAY_CHANGE_FOREIGN_KEYS.is_match(text.as_bytes()),
        };
        let work = zoned.map(|()| Work::Define(barrier, resurvey));
        let goes_on = self.send(Scope::at(txn, Some(statement), vec![text]), work).await;
        self.until_at_most(0).await;
        self.binder.forget();
        goes_on
    }

    /// `SYSTEM` would mean the target's own zone there.
    async fn name_system_zone(&self, ddl: &mut Ddl) -> Result<()> {
        let settings = &mut ddl.settings;
        if settings.time_zone.as_deref() != Some("SYSTEM") {
            return Ok(());
        }
        let times = [&ZONE_SAMPLES[..], &[settings.timestamp / 1_000_000]].concat();
        let mut offsets = Session::open(&self.source).await?.system_offsets(&times).await?;
        let then = offsets.pop().unwrap_or(0);
        if offsets.iter().all(|&offset| offset == then) || !NEEDS_ZONE_RULES.is_match(&ddl.sql) {
            let (sign, minutes) = (if then < 0 { '-' } else { '+' }, then.abs() / 60);
            settings.time_zone = Some(format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60));
        }
        settings.system_offsets = offsets;
        Ok(())
    }
}

#[expect(
    clippy::large_enum_variant,
    reason = "there is one at a time, and a box would cost an allocation for each item"
)]
enum Next {
    More,
    Item(Fed),
    End,
}
