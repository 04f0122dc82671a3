//! What a pipeline has done since the daemon started.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Metrics {
    /// Source row changes applied, before merging and filtering.
    pub rows: Gauge,
    /// Rows that the target held otherwise than expected, and that were overwritten.
    pub healed: Gauge,
    /// When the source committed the oldest transaction in hand, in microseconds since the Unix epoch, or 0.
    pub oldest_in_hand: Gauge,
}

/// What one plugin of one entry has done, in all its versions.
#[derive(Default)]
pub struct PluginMeter {
    /// The changes that it was given, once for each of its interfaces.
    pub rows: Gauge,
    /// Spent on those, inside the plugin and on the way in and out.
    pub cpu_nanoseconds: Gauge,
    counters: Mutex<BTreeMap<String, Arc<Gauge>>>,
}

impl PluginMeter {
    /// Finds or adds one of the plugin's own counters, unless that would make more than `most`.
    pub fn counter(&self, name: String, most: usize) -> Option<Arc<Gauge>> {
        let mut counters = lock(&self.counters);
        (counters.len() < most || counters.contains_key(&name)).then(|| Arc::clone(counters.entry(name).or_default()))
    }

    pub fn counters(&self) -> BTreeMap<String, u64> {
        lock(&self.counters).iter().map(|(name, count)| (name.clone(), count.get())).collect()
    }
}

/// For data that stays sound if its holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
