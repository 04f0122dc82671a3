use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Far beyond what any step needs, so that it ends a hang and never judges speed.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `happened` says so. An error from it ends the wait at once.
pub fn wait_until(what: &str, mut happened: impl FnMut() -> Result<bool>) -> Result<()> {
    wait_within(PATIENCE, what, || Ok(happened()?.then_some(())))
}

/// Polls until `look` finds something.
pub fn wait_within<T>(limit: Duration, what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let began = Instant::now();
    loop {
        let looked = Instant::now();
        if let Some(found) = look()? {
            return Ok(found);
        }
        ensure!(began.elapsed() < limit, "gave up after {limit:?} of waiting until {what}");
        // A costly look rests as long as it took, which leaves the cores to what it is waiting for.
        thread::sleep(looked.elapsed().clamp(Duration::from_millis(10), Duration::from_secs(1)));
    }
}
