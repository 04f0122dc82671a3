//! What the target remembers of files: which rows name them, and what is still to do.
//!
//! Before a batch is loaded, what its rows say of files is stored as notes. Once it is known which of its
//! transactions have committed, their notes are settled into holders and tasks. So nothing rests on the moment
//! between a commit and what follows it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::change::TxnId;
use crate::files::FilePath;

/// Stands for a path or a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub [u8; 16]);

impl Fingerprint {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let digest = Sha256::digest(bytes);
        Self(std::array::from_fn(|index| digest[index]))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub path: FilePath,
    pub row: Fingerprint,
    /// The target's, for `status`.
    pub table: String,
    pub event: Event,
    /// `None` for a row that was read from its table.
    pub txn: Option<TxnId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// The row names the file, which is on the target.
    Present,
    /// The row names the file, which the source lacks.
    Missing,
    /// The row no longer names the file.
    Released,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Copy = 0,
    Delete = 1,
}

/// The net effect of some notes on one file.
pub struct Effect<'a> {
    pub last: &'a Note,
    /// Whether each row that they mention names the file afterwards.
    pub rows: BTreeMap<Fingerprint, bool>,
    /// As the last row that named it found it.
    missing: Option<bool>,
    released: bool,
}

/// What to do about the task that a file may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Keep,
    Forget,
    Set(Task),
}

/// A note that did not commit has an effect too: its file may have been listed as pending ahead of it.
pub fn effects<'a>(notes: &'a [Note], committed: impl Fn(&Note) -> bool) -> Vec<Effect<'a>> {
    let mut effects = BTreeMap::new();
    for note in notes {
        let blank = || Effect { last: note, rows: BTreeMap::new(), missing: None, released: false };
        let effect = effects.entry(&note.path).or_insert_with(blank);
        if committed(note) {
            effect.rows.insert(note.row, note.event != Event::Released);
            match note.event {
                Event::Released => effect.released = true,
                found => (effect.last, effect.missing) = (note, Some(found == Event::Missing)),
            }
        }
    }
    effects.into_values().collect()
}

impl Effect<'_> {
    pub fn leaves_a_holder(&self) -> bool {
        self.rows.values().any(|&names| names)
    }

    /// `held` says whether any row is known to name the file afterwards.
    pub fn verdict(&self, held: bool, deletes: bool) -> Verdict {
        match (held, self.missing) {
            (true, Some(true)) => Verdict::Set(Task::Copy),
            (true, None) => Verdict::Keep,
            (false, _) if self.released && deletes => Verdict::Set(Task::Delete),
            (true, Some(false)) | (false, _) => Verdict::Forget,
        }
    }
}

/// `pending_files` in `lontra status --json`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PendingFiles {
    pub count: u64,
    /// The first of them, oldest first.
    pub oldest: Vec<PendingFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PendingFile {
    pub path: String,
    pub table: String,
    pub since: String,
    pub attempts: u32,
    pub reason: String,
}
