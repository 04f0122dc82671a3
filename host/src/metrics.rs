//! What a pipeline has done since the daemon started.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub struct Metrics {
    /// Source row changes applied, before merging and filtering.
    pub rows: Gauge,
    /// Rows that the target held otherwise than expected, and that were overwritten.
    pub healed: Gauge,
    /// When the source committed the oldest transaction in hand, in microseconds since the Unix epoch, or 0.
    pub oldest_in_hand: Gauge,
}

#[derive(Default)]
pub struct Gauge(AtomicU64);

impl Gauge {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }
}
