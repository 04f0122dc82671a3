//! The one way out for text that a guest wrote: its log calls, its output and its errors.
//!
//! An instance that has seen rows could quote a value that is yet to be masked or filtered. From then on
//! its text is withheld. If the operator asks for it, it goes to the log alone, and never into an error,
//! which may be stored on the target.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::bindings::lontra::plugin::log::Level;
use super::{Policy, SHOW_MESSAGES};
use crate::error::printable;

const MAX_LINE_BYTES: usize = 2_000;
const MAX_QUOTED_LINES: usize = 60;
const WINDOW: Duration = Duration::from_secs(10);
const LINES_PER_WINDOW: usize = 100;

/// Shared by a plugin's instances, one after another, so that a new one gets no new allowance.
#[derive(Clone)]
pub struct Log(Arc<Mutex<Gate>>);

struct Gate {
    plugin: String,
    policy: Policy,
    saw_rows: bool,
    said_withheld: bool,
    window_start: Instant,
    lines_in_window: usize,
    unfinished_line: Vec<u8>,
}

impl Log {
    pub fn new(plugin: String, policy: Policy) -> Self {
        Self(Arc::new(Mutex::new(Gate {
            plugin,
            policy,
            saw_rows: false,
            said_withheld: false,
            window_start: Instant::now(),
            lines_in_window: 0,
            unfinished_line: Vec::new(),
        })))
    }

    fn gate(&self) -> MutexGuard<'_, Gate> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether the current instance has seen rows.
    pub fn set_saw_rows(&self, saw_rows: bool) {
        self.gate().saw_rows = saw_rows;
    }

    pub fn write(&self, level: Level, message: &str) {
        self.gate().write(level, message.as_bytes());
    }

    /// Takes standard output and standard error.
    pub fn print(&self, bytes: &[u8]) {
        let mut gate = self.gate();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_LINE_BYTES + 1 - gate.unfinished_line.len();
            gate.unfinished_line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                gate.finish_line();
            }
        }
    }

    /// Must follow every call, so that no text outlives the instance that wrote it.
    pub fn end_call(&self) {
        self.gate().finish_line();
    }

    /// What an error may say of a message that the guest returned.
    pub fn quote(&self, message: &str) -> Option<String> {
        let mut gate = self.gate();
        if gate.policy.quotes_messages {
            let lines = message.lines().take(MAX_QUOTED_LINES).map(|line| shown(line.as_bytes()));
            return Some(lines.collect::<Vec<_>>().join("\n    "));
        } else if gate.saw_rows {
            gate.write(Level::Error, message.as_bytes());
            return None;
        }
        Some(shown(message.as_bytes()))
    }
}

impl Gate {
    fn finish_line(&mut self) {
        let line = std::mem::take(&mut self.unfinished_line);
        if !line.trim_ascii().is_empty() {
            self.write(Level::Info, line.trim_ascii_end());
        }
    }

    fn write(&mut self, level: Level, message: &[u8]) {
        let plugin = &self.plugin;
        if self.saw_rows && !self.policy.show_messages {
            if !std::mem::replace(&mut self.said_withheld, true) {
                tracing::info!(
                    "{plugin}: its messages may quote rows, so they are hidden; {SHOW_MESSAGES}=1 shows them"
                );
            }
            return;
        }
        if self.window_start.elapsed() >= WINDOW {
            (self.window_start, self.lines_in_window) = (Instant::now(), 0);
        }
        self.lines_in_window += 1;
        if self.lines_in_window == LINES_PER_WINDOW + 1 {
            tracing::warn!("{plugin}: dropping its messages past {LINES_PER_WINDOW} in {WINDOW:?}");
        }
        match level {
            _ if self.lines_in_window > LINES_PER_WINDOW => {}
            Level::Debug => tracing::debug!("{plugin}: {}", shown(message)),
            Level::Info => tracing::info!("{plugin}: {}", shown(message)),
            Level::Warn => tracing::warn!("{plugin}: {}", shown(message)),
            Level::Error => tracing::error!("{plugin}: {}", shown(message)),
        }
    }
}

/// A guest's text, cut short and made printable.
pub fn shown(text: &[u8]) -> String {
    let (kept, rest) = text.split_at(text.len().min(MAX_LINE_BYTES));
    printable(&String::from_utf8_lossy(kept)) + if rest.is_empty() { "" } else { "…" }
}
