//! Keeps reads of the source to `read_rate`.

use std::time::Duration;

use tokio::time::Instant;

/// The rate is spread over this many reads a second, so that it does not come in bursts.
const READS_PER_SECOND: u64 = 4;

pub struct Throttle {
    rows_per_second: Option<u64>,
    due: Instant,
}

impl Throttle {
    pub fn new(rows_per_second: Option<u64>) -> Self {
        Self { rows_per_second, due: Instant::now() }
    }

    /// The most rows to read at once.
    pub fn most_rows(&self) -> usize {
        self.rows_per_second.map_or(usize::MAX, |rate| rate.div_ceil(READS_PER_SECOND) as usize)
    }

    /// When the next read may begin.
    pub fn due(&self) -> Instant {
        self.due
    }

    /// Counts the rows of a read that `began` then.
    pub fn spend(&mut self, began: Instant, rows: usize) {
        let time = self.rows_per_second.map_or(0.0, |rate| rows as f64 / rate as f64);
        self.due = self.due.max(began) + Duration::from_secs_f64(time);
    }

    pub fn rest(&mut self, time: Duration) {
        self.due = self.due.max(Instant::now() + time);
    }
}
