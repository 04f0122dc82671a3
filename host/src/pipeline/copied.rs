//! Turns what the copier sends into jobs for the loader.

use super::prepare::Preparer;
use super::session::{Scope, Work};
use crate::change::{Batch, Change, Origin, TxnSet};
use crate::copy::{Copied, Part};
use crate::error::Result;
use crate::plan::{Bindings, Lane};

impl Preparer<'_> {
    /// Returns whether more may follow.
    pub(super) async fn send_copied(&mut self, copied: Copied) -> bool {
        let Copied { batches, part, delivery } = copied;
        let scope = Scope::copied(batches.iter().map(|batch| batch.changes.len()).sum(), delivery);
        let work = self.plan_copied(batches).await.map(|mut lanes| match part {
            Part::Whole => Work::Lanes(lanes, None),
            Part::More | Part::Last => Work::CopiedPart(lanes.pop().unwrap_or_default(), part == Part::Last),
        });
        self.send(scope, work).await
    }

    async fn plan_copied(&mut self, batches: Vec<Batch>) -> Result<Vec<Lane>> {
        let mut lanes = Vec::new();
        for mut batch in batches {
            let notes = std::mem::take(&mut batch.notes);
            let lane = self.route(batch, false, |planner, routed| planner.plan(routed, 1, 1)).await?.pop();
            lanes.push(Lane { txns: TxnSet::default(), notes, ..lane.unwrap_or_default() });
        }
        Ok(lanes)
    }
}

/// Takes the changes that the copy holds back, as far as a processor is to see them all the same.
pub fn overheard(batch: &mut Batch, bindings: &Bindings) -> Vec<Change> {
    let mut changes = std::mem::take(&mut batch.unwritten);
    changes.retain(|change| bindings.of_source(&change.table).iter().any(|route| !route.own));
    changes
}

/// What a processor writes to other tables comes from the stream's own changes, whether or not their rows are
/// copied, and not from those that the copier sends in their place.
pub fn with_overheard(mut routed: Vec<Change>, overheard: Vec<Change>, bindings: &Bindings) -> Vec<Change> {
    let is_own = |change: &Change| bindings.get(&change.table).is_none_or(|route| route.own);
    routed.retain(|change| change.origin == Origin::Stream || is_own(change));
    routed.extend(overheard.into_iter().filter(|change| !is_own(change)));
    routed.sort_by_key(|change| change.txn);
    routed
}
