//! What a daemon last said of a pipeline. It is kept on the target, so any machine can read it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::change::Fault;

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
    /// Each plugin's SHA-256, by name.
    pub plugins: BTreeMap<String, String>,
    pub fault: Option<Fault>,
}
