//! Proves a target equal to its mapped source, mends it, and hands over to it.
//!
//! All of it works through the state on the target, so it runs on any machine, with or without a daemon.

mod compare;
mod cutover;
mod drive;
mod leftovers;
mod mend;
mod report;

pub use cutover::Handover;
pub use mend::{Condition, Resynced};
pub use report::{Example, Kind, TableReport, Verdict};

use crate::capture::{Applied, Source};
use crate::change::TableName;
use crate::config;
use crate::copy::{Contents, Low, Notebook, Throttle};
use crate::error::{Error, Result};
use crate::pipeline::Plugins;
use crate::state::Stored;
use crate::target::mysql::Store;
use compare::Scope;

/// Picks tables by their name on either side.
pub type Wanted<'a> = &'a dyn Fn(&TableName) -> bool;

pub struct Verifier {
    config: config::Pipeline,
    plugins: Plugins,
    store: Store,
    notebook: Notebook,
    throttle: Throttle,
    /// Whether it may run the pipeline itself while no daemon does.
    may_run: bool,
}

/// What the target keeps of the pipeline.
struct State {
    stored: Stored,
    backlog: Contents,
}

impl Verifier {
    pub async fn open(config: config::Pipeline) -> Result<Self> {
        let plugins = Plugins::load(&config).await?;
        let store = Store::open(&config.target, &config.name).await;
        let store = store.map_err(|error| error.about(format_args!("target {}", config.target)))?;
        let (notebook, throttle) = (Notebook::new(&config), Throttle::new(config.read_rate));
        Ok(Self { config, plugins, store, notebook, throttle, may_run: false })
    }

    /// Writes nothing on either side.
    pub async fn verify(&mut self, wanted: Wanted<'_>) -> Result<Vec<TableReport>> {
        self.check_plugins().await?;
        Ok(self.compare(Scope { wanted, condition: None }).await?.reports.into_values().collect())
    }

    async fn state(&mut self) -> Result<State> {
        let stored = self.store.read().await?.ok_or_else(|| {
            Error::setup("it has no checkpoint on the target").help(format!(
                "start it with `lontra run`; or, if the target has its rows already, run `lontra reset {} --to now`",
                self.config.name
            ))
        })?;
        Ok(State { backlog: self.notebook.read(&stored.notes)?, stored })
    }

    /// A source whose reads show all that the target has applied. It sends a transaction before it commits it.
    async fn source(&self, stored: &Stored) -> Result<Source> {
        let applied = Applied { position: &stored.checkpoint.progress.position, beyond: &stored.checkpoint.begun() };
        let mut source = Source::choose(&self.config.source, Some(applied)).await?;
        let head = source.head.clone();
        Low::take(&mut source, &head).await.map_err(|error| source.blame(error))?;
        Ok(source)
    }
}
