//! Compares both sides while they are being written, and never takes lag for a difference.
//!
//! ```text
//! checkpoint ─▶ read both sides ─▶ suspects ─▶ binlog from the checkpoint to its end ─▶ verdicts
//! ```
//!
//! Both sides have all that the checkpoint contains before either is read, and neither has more than the binlog
//! holds afterwards. So a row that this stretch of the binlog leaves alone must be the same on both. One that it
//! changes, however often, may hold any value that it had there and no other. Nothing waits for the stream, so this
//! holds for a paused pipeline too.
//!
//! DDL and cascades change rows without logging them. A table that they reach is compared again in a later round.

mod checksum;
mod digest;
mod flux;
mod judge;
mod pair;
mod pile;
mod scan;
mod side;
mod targets;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bytes::Bytes;

pub use flux::Flux;
pub use pair::{Feed, Pair};
pub use pile::{Fact, Pile, Record, Sighting, Subject};
pub use side::Side;

use super::report::{TableReport, Verdict};
use super::{Condition, State, Verifier, Wanted};
use crate::capture::Resume;
use crate::change::TableName;
use crate::error::{Error, Result};
use crate::pipeline::resume_from;
use scan::Scanner;
use targets::Targets;

const ROUNDS: usize = 5;
/// The part of the memory budget for one page of rows, and for the suspects that are judged at once.
const PAGE_SHARE: usize = 64;
const SUSPECTS_SHARE: usize = 16;
/// Past this many, all of a table's rows are in doubt.
const MOST_DOUBTS: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub wanted: Wanted<'a>,
    /// Of the target's rows, only those that meet it are read. Only the extra ones then mean anything.
    pub condition: Option<&'a Condition>,
}

pub struct Comparison {
    pub reports: BTreeMap<TableName, TableReport>,
    /// What records count in. A table has one for each round that read it.
    pub pairs: Vec<Pair>,
    /// The target's rows that are extra, or that may hold a unique value of another's. Those have a source row too.
    pub removals: Pile,
    /// The source's rows that are missing or different.
    pub rewrites: Pile,
    /// The pairs with differences that cannot be mended row by row.
    pub refills: BTreeSet<usize>,
    /// The checkpoint from before the first read.
    pub since: Resume,
}

/// The tables for the next round, each with the only keys that are still in doubt, if those are known.
type Doubts = BTreeMap<TableName, Option<HashSet<Bytes>>>;

impl Verifier {
    pub(super) async fn compare(&mut self, scope: Scope<'_>) -> Result<Comparison> {
        let mut comparison = Comparison {
            reports: BTreeMap::new(),
            pairs: Vec::new(),
            removals: Pile::default(),
            rewrites: Pile::default(),
            refills: BTreeSet::new(),
            since: resume_from(&self.state().await?.stored),
        };
        let mut doubts = Doubts::new();
        for round in 1..=ROUNDS {
            doubts = self.round(scope, &doubts, &mut comparison).await?;
            if doubts.is_empty() || round == ROUNDS || self.catch_up().await.is_err() {
                break;
            }
            comparison.reports.retain(|name, _| !doubts.contains_key(name));
        }
        Ok(comparison)
    }

    pub(super) fn page_size(&self) -> usize {
        self.config.memory / PAGE_SHARE
    }

    pub(super) fn suspects_size(&self) -> usize {
        self.config.memory / SUSPECTS_SHARE
    }

    /// Takes the wanted tables that have no report yet.
    async fn round(&mut self, scope: Scope<'_>, earlier: &Doubts, comparison: &mut Comparison) -> Result<Doubts> {
        let state = self.state().await?;
        let (resume, mut source) = (resume_from(&state.stored), self.source(&state.stored).await?);
        let mut targets = Targets::survey(&self.config, &self.plugins, &mut source, &resume.history).await?;
        let (page, room) = (self.page_size(), self.suspects_size());
        let mut scanner = Scanner::new(&source.endpoint, &self.config, &self.plugins, &mut self.throttle, page);
        let (mut suspected, mut failed) = (BTreeSet::new(), Vec::new());

        for mut report in targets.reports(scope.wanted) {
            if comparison.reports.contains_key(&report.target) {
                continue;
            }
            let (index, suspects) = (comparison.pairs.len(), scanner.suspects.count());
            let scan = async {
                check_copied(&state, &report)?;
                comparison.pairs.extend(targets.pair(&report.target, &mut scanner).await?);
                let exemption = match (comparison.pairs.get(index).filter(|pair| !pair.processed), scope.condition) {
                    (None, _) => "a processor writes it, and may add, drop or rewrite changes",
                    (Some(pair), Some(condition)) if !condition.holds_on_target(pair, &mut scanner.target).await? => {
                        "the condition would not mean the same on the target"
                    }
                    (Some(pair), condition) => {
                        return scanner.scan(pair, index, condition.map(Condition::text), &mut report).await;
                    }
                };
                (report.verdict, report.reason) = (Verdict::Exempt, Some(Error::data(exemption)));
                Ok(())
            };
            match scan.await {
                Ok(()) => suspected.extend((scanner.suspects.count() > suspects).then_some(index)),
                Err(error) => {
                    report.give_up(error);
                    failed.push(report.target.clone());
                }
            }
            comparison.reports.insert(report.target.clone(), report);
        }
        let (mut suspects, mut doubts) = (scanner.into_suspects(), Doubts::new());
        if suspected.is_empty() && failed.is_empty() {
            return Ok(doubts);
        }

        let mut flux = Flux::open(&self.config, &mut source, resume).await?;
        flux.trace(&mut source, &self.plugins, &comparison.pairs, &suspected, &mut suspects).await?;
        failed.retain(|name| comparison.reports[name].sources.iter().any(|table| flux.redefined.contains(table)));
        doubts.extend(failed.into_iter().map(|name| (name, None)));
        // A copy that has begun meanwhile has emptied its table.
        let state = self.state().await?;
        let mut obstacles = BTreeMap::new();
        for &index in &suspected {
            let pair = &comparison.pairs[index];
            let copied = check_copied(&state, &comparison.reports[pair.name()]);
            obstacles.extend(copied.err().or_else(|| flux.gap(index, pair)).map(|error| (index, error)));
        }

        let mut parts = suspects.sift(room);
        while let Some(part) = parts.next_part()? {
            for (subject, entry) in part.into_iter().filter(|(subject, _)| suspected.contains(&subject.pair)) {
                let pair = &comparison.pairs[subject.pair];
                let (name, finding) = (pair.name(), judge::judge(pair, &entry));
                let report = comparison.reports.get_mut(name).expect("every pair has a report");
                let was_cleared = matches!(earlier.get(name), Some(Some(keys)) if !keys.contains(&subject.key));
                match finding {
                    judge::Finding::Same => {}
                    judge::Finding::Behind => report.behind += 1,
                    _ if was_cleared => report.behind += 1,
                    _ if let Some(error) = obstacles.get(&subject.pair) => {
                        report.give_up(error.clone());
                        doubts.insert(name.clone(), None);
                    }
                    _ if pair.feeds.iter().any(|feed| flux.cascaded.contains(&feed.layout.table.name)) => {
                        report.give_up(cascading());
                        let keys = doubts.entry(name.clone()).or_insert_with(|| Some(HashSet::new()));
                        keys.take_if(|keys| keys.insert(subject.key) && keys.len() > MOST_DOUBTS);
                    }
                    judge::Finding::Wrong(wrong) => comparison.note(subject, entry, wrong)?,
                }
            }
        }
        Ok(doubts)
    }
}

fn check_copied(state: &State, report: &TableReport) -> Result<()> {
    match state.backlog.jobs.iter().find(|job| job.is_copy() && report.sources.contains(&job.table)) {
        Some(job) => {
            Err(Error::data(format!("the copy of {} is not complete", job.table)).help("let `lontra run` finish it"))
        }
        None => Ok(()),
    }
}

fn cascading() -> Error {
    Error::data("some rows differ, but foreign keys have been cascading into it, which the binlog leaves out")
        .help("verify it while the daemon is caught up and nothing cascades")
}
