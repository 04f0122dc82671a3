//! What a daemon last said of a pipeline. It is kept on the target, so any machine can read it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::change::Fault;
use crate::error::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    #[default]
    NotStarted,
    Running,
    Retrying,
    Paused,
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: State,
    /// The age of the oldest transaction in hand.
    pub lag_seconds: u64,
    pub rows_per_second: u64,
    pub rows: u64,
    pub healed: u64,
    pub plugins: PluginStatus,
    pub fault: Option<Fault>,
}

/// `plugins` in `lontra status --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginStatus {
    /// In the order of the config.
    pub running: Vec<PluginVersion>,
    /// The source tables whose earlier rows were written by another version, as `database.table`.
    pub stale_tables: BTreeSet<String>,
    /// Why what the files now hold is not what runs.
    pub refused: Option<Error>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginVersion {
    /// The `from` of the entry that lists it.
    pub entry: String,
    pub name: String,
    /// SHA-256 of its file, in hex.
    pub hash: String,
    pub config_hash: String,
    /// The transactions after this position meet this version. `None` if all have.
    pub swapped_at: Option<String>,
    /// The changes given to all its versions since the daemon started, once for each interface that saw them.
    pub rows: u64,
    /// Spent on those, inside the plugin and on the way in and out.
    pub cpu_nanoseconds: u64,
    /// Its own.
    pub counters: BTreeMap<String, u64>,
}

impl fmt::Display for PluginVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.12} with config {} on `{}`", self.name, self.hash, self.config_hash, self.entry)
    }
}
