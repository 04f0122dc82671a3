//! Groups transactions that must share a lane, and balances the groups.

use crate::change::Change;

/// A union-find over a batch's transactions. A group's root is its earliest member.
pub struct Ties(Vec<u32>);

impl Ties {
    pub fn new(txns: usize) -> Self {
        Self((0..txns as u32).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn root(&mut self, mut txn: u32) -> u32 {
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

    /// Gives each transaction its lane. Each stage takes at most `lanes`, with at least `least` changes in each.
    ///
    /// Lanes are filled one after another rather than in turn. Neighbouring transactions tend to write
    /// neighbouring keys, so this keeps lanes off each other's pages.
    pub fn balance(&mut self, changes: &[Change], stage_of: &[usize], lanes: usize, least: usize) -> Vec<Seat> {
        let mut sizes = vec![0; self.0.len()];
        let mut stages = vec![Filling::default(); stage_of.iter().max().map_or(0, |last| last + 1)];
        for change in changes {
            sizes[self.root(change.txn) as usize] += 1;
            stages[stage_of[change.txn as usize]].unplaced += 1;
        }
        stages.iter_mut().for_each(|stage| stage.lanes = lanes.min(stage.unplaced / least).max(1));
        let mut seats = Vec::with_capacity(sizes.len());
        for (txn, size) in sizes.into_iter().enumerate() {
            let (root, stage) = (self.root(txn as u32) as usize, stage_of[txn]);
            seats.push(if root == txn { Seat { stage, lane: stages[stage].add(size) } } else { seats[root] });
        }
        seats
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat {
    pub stage: usize,
    lane: usize,
}

/// The lanes of one stage.
#[derive(Clone, Default)]
struct Filling {
    lanes: usize,
    lane: usize,
    filled: usize,
    /// The changes that are not in an earlier lane.
    unplaced: usize,
}

impl Filling {
    fn add(&mut self, size: usize) -> usize {
        if size > 0 && self.filled >= self.unplaced.div_ceil(self.lanes - self.lane) {
            (self.lane, self.filled, self.unplaced) = (self.lane + 1, 0, self.unplaced - self.filled);
        }
        self.filled += size;
        self.lane
    }
}
