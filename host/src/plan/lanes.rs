//! Groups transactions that must share a lane, and balances the groups.

use crate::change::Change;

/// A union-find over a batch's transactions. A group's root is its earliest member.
pub struct Ties(Vec<u32>);

impl Ties {
    pub fn new(txns: usize) -> Self {
        Self((0..txns as u32).collect())
    }

    fn root(&mut self, mut txn: u32) -> u32 {
        while self.0[txn as usize] != txn {
            let grandparent = self.0[self.0[txn as usize] as usize];
            self.0[txn as usize] = grandparent;
            txn = grandparent;
        }
        txn
    }

    pub fn join(&mut self, one: u32, other: u32) {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one.max(other) as usize] = one.min(other);
    }

    /// Gives each transaction its lane.
    ///
    /// Lanes are filled one after another rather than in turn. Neighbouring transactions tend to write
    /// neighbouring keys, so this keeps lanes off each other's pages.
    pub fn balance(&mut self, changes: &[Change], lanes: usize) -> Vec<usize> {
        let mut sizes = vec![0; self.0.len()];
        for change in changes {
            sizes[self.root(change.txn) as usize] += 1;
        }
        let mut lane_of = Vec::with_capacity(sizes.len());
        let (mut lane, mut filled, mut unplaced) = (0, 0, changes.len());
        for (txn, size) in sizes.into_iter().enumerate() {
            let root = self.root(txn as u32) as usize;
            if root != txn {
                lane_of.push(lane_of[root]);
                continue;
            }
            if size > 0 && filled >= unplaced.div_ceil(lanes - lane) {
                (lane, filled, unplaced) = (lane + 1, 0, unplaced - filled);
            }
            filled += size;
            lane_of.push(lane);
        }
        lane_of
    }
}
