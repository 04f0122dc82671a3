//! Advances the engine's epoch while any guest runs, and sleeps for good while none does.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Engine, Store};

const TICK: Duration = Duration::from_millis(50);

pub struct Clock {
    running: Arc<AtomicUsize>,
    ticker: Thread,
}

/// Keeps the clock ticking until it is dropped.
pub struct Running<'a>(&'a AtomicUsize);

pub fn ticks(time: Duration) -> u64 {
    time.div_duration_f64(TICK) as u64
}

impl Clock {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let calls = Arc::clone(&running);
        let ticker = thread::Builder::new().name("plugin-deadline".into()).spawn(move || {
            loop {
                // A call that starts after the check leaves its wake-up for `park` to find.
                if calls.load(Ordering::SeqCst) == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { running, ticker: ticker.thread().clone() })
    }

    pub fn allow<T>(&self, store: &mut Store<T>, time: Duration) -> Running<'_> {
        // The first tick may come at once.
        store.set_epoch_deadline(ticks(time) + 1);
        self.running.fetch_add(1, Ordering::SeqCst);
        self.ticker.unpark();
        Running(&self.running)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
