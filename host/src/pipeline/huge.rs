//! Turns a transaction that is larger than its share of the memory into jobs.
//!
//! It streams through one open transaction on the target. What it adds to a merged table waits on disk until its end,
//! since it may yet delete the same key from another shard.
//!
//! Under `split_transactions` all of it waits on disk for its commit, and is then loaded page by page over the lanes,
//! lower weights first. It still streams through one transaction if its tables or its deletes need that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::prepare::{LEAST_PER_LANE, Preparer};
use super::session::{Scope, Work};
use crate::capture::Held;
use crate::change::{Batch, Binding, Change, Note, Progress, Role, Txn};
use crate::error::Result;
use crate::plan::{Bindings, Lane, Planner, Postponed, may_remove};

/// What is kept from one fragment to the next.
#[derive(Default)]
pub struct Huge {
    /// A transaction is open on the target.
    streams: bool,
    postponed: Postponed,
    /// The routed changes that `postponed` took.
    waiting: Held,
    /// The source's changes, until it is known whether they can be split.
    by_weight: BTreeMap<i64, Held>,
    /// It removes a row or touches a foreign key, so its weights must commit together.
    binds_weights: bool,
    /// They commit with its last part.
    notes: Vec<Note>,
}

fn hold(held: &mut Held, change: Change, page: usize) -> Result<()> {
    held.push(change);
    if held.weight() < page { Ok(()) } else { held.spill() }
}

/// The weight of a source's table, if its changes need no order against those of any other.
fn weight_alone(routes: &[Arc<Binding>]) -> Option<i64> {
    let weight = routes.first()?.weight;
    let is_alone = |route: &Arc<Binding>| {
        route.weight == weight && route.transactional && route.family.is_none() && !route.processed && !route.merged
    };
    routes.iter().all(is_alone).then_some(weight)
}

fn page_of(txn: &Txn, changes: Vec<Change>) -> Batch {
    let mut batch = Batch::default();
    batch.push(txn.clone(), changes);
    batch
}

fn scope_of(part: &Batch) -> Scope {
    let mut scope = Scope::of(part);
    scope.holds.push("and more: these are the counts of one part of a huge transaction".to_owned());
    scope
}

impl Huge {
    /// Takes all the changes, or none if one of their tables cannot be split.
    fn keep(&mut self, changes: &mut Vec<Change>, bindings: &Bindings, page: usize) -> Result<bool> {
        let weights = changes.iter().map(|change| weight_alone(bindings.of_source(&change.table)));
        let Some(weights) = weights.collect::<Option<Vec<_>>>() else { return Ok(false) };
        for (change, weight) in changes.drain(..).zip(weights) {
            self.binds_weights |= bindings.of_source(&change.table).iter().any(|route| {
                may_remove(route, &change.edit) || route.constraints.iter().any(|key| key.role == Role::Child)
            });
            self.by_weight.entry(weight).or_default().push(change);
            if self.by_weight.values().map(Held::weight).sum::<usize>() >= page {
                self.by_weight.values_mut().filter(|held| held.weight() > 0).try_for_each(Held::spill)?;
            }
        }
        Ok(true)
    }

    /// Returns the routed changes that may be written now.
    fn sift(&mut self, routed: Vec<Change>, bindings: &Bindings, page: usize) -> Result<Vec<Change>> {
        let (later, now): (Vec<_>, _) = routed.into_iter().partition(|change| self.postponed.takes(change, bindings));
        later.into_iter().try_for_each(|change| hold(&mut self.waiting, change, page)).map(|()| now)
    }
}

impl Preparer<'_> {
    /// Returns whether more may follow.
    pub(super) async fn send_fragment(&mut self, mut fragment: Batch) -> bool {
        if self.huge.streams || !self.config.split_transactions || self.lanes() == 1 {
            return self.stream(fragment).await;
        }
        let (scope, txn) = (scope_of(&fragment), fragment.txns[0].clone());
        let bound = self.binder.bind_batch(&fragment).await;
        let page = self.config.memory / 16;
        let may_split = fragment.notes.is_empty() && fragment.unwritten.is_empty();
        let keep = |()| Ok(may_split && self.huge.keep(&mut fragment.changes, &self.binder.bindings, page)?);
        let is_kept = match bound.and_then(keep) {
            Ok(true) if fragment.progress.is_none() => return true,
            Ok(is_kept) => is_kept,
            Err(error) => return self.send(scope, Err(error)).await,
        };
        let Huge { by_weight, binds_weights, .. } = std::mem::take(&mut self.huge);
        let splits = is_kept && (by_weight.len() == 1 || !binds_weights);
        for mut held in by_weight.into_values() {
            while !held.is_empty() {
                let goes_on = match held.take_page().map(|changes| page_of(&txn, changes)) {
                    Ok(page) if splits => self.spread(page).await,
                    Ok(page) => self.stream(page).await,
                    Err(error) => self.send(Scope::default(), Err(error)).await,
                };
                if !goes_on {
                    return false;
                }
            }
        }
        match splits {
            true => self.send(Scope::default(), Ok(Work::Lanes(Vec::new(), fragment.progress))).await,
            false => self.stream(fragment).await,
        }
    }

    async fn spread(&mut self, page: Batch) -> bool {
        let (scope, lanes) = (scope_of(&page), self.lanes());
        let planned =
            self.route(page, true, move |planner, routed| planner.in_part().plan(routed, lanes, LEAST_PER_LANE));
        let work = planned.await.map(|lanes| Work::Lanes(lanes, None));
        self.send(scope, work).await
    }

    async fn stream(&mut self, mut fragment: Batch) -> bool {
        let (scope, txn, progress) = (scope_of(&fragment), fragment.txns[0].clone(), fragment.progress.take());
        let (holds, memory) = (scope.holds.clone(), self.config.memory);
        self.huge.notes = std::mem::take(&mut fragment.notes);
        let routed = self.route(fragment, false, |_, routed| Ok(routed)).await;
        let now = routed.and_then(|routed| self.huge.sift(routed, &self.binder.bindings, memory / 16));
        self.huge.streams = progress.is_none();
        // Past its share of the memory, the list of waiting rows starts afresh. Only a move then meets its old row.
        let mut waiting = Held::default();
        if progress.is_some() || self.huge.postponed.weight() > memory / 8 {
            (waiting, self.huge.postponed) = (std::mem::take(&mut self.huge.waiting), Postponed::default());
        }
        let ending = |waiting: &Held| progress.clone().filter(|_| waiting.is_empty());
        let mut goes_on = self.write(scope, &txn, now, ending(&waiting)).await;
        while goes_on && !waiting.is_empty() {
            let (scope, page) = (Scope::at(txn.clone(), None, holds.clone()), waiting.take_page());
            goes_on = self.write(scope, &txn, page, ending(&waiting)).await;
        }
        goes_on
    }

    async fn write(
        &mut self,
        scope: Scope,
        txn: &Txn,
        routed: Result<Vec<Change>>,
        progress: Option<Progress>,
    ) -> bool {
        let (bindings, txns) = (self.binder.bindings.clone(), [txn.clone()]);
        let planned = self.plugins.with(move |_| Planner::new(&bindings, &txns).plan(routed?, 1, 1)).await;
        let notes = if progress.is_some() { std::mem::take(&mut self.huge.notes) } else { Vec::new() };
        let lane = planned.map(|mut lanes| Lane { notes, ..lanes.pop().unwrap_or_default() });
        self.send(scope, lane.map(|lane| Work::Fragment(lane, progress))).await
    }
}
