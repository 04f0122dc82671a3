//! Hot reload: a new version of the plugins' files or config takes over while the pipeline runs.
//!
//! Each time that a file changes, all of them are read again, and what they say is compiled and tried beside the
//! running version. One that passes is offered to the pipeline, which takes it between two source transactions,
//! once all before it is committed. So a transaction meets one version, and the position of the swap is exact.

mod fit;
mod plugins;
mod record;
mod trial;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tracing::{info, warn};

pub use plugins::Plugins;
use plugins::blocking;
use watch::Watch;

use crate::config::{self, PluginCode, Tables};
use crate::error::{Class, Error, Result};
use crate::route::Version;

/// How soon a trial is repeated that could not reach the target.
const RETRY: Duration = Duration::from_secs(2);

/// Runs until it is dropped.
pub async fn follow(config: config::Pipeline, plugins: Plugins) {
    let watch = Watch::new();
    let mut reloader = Reloader { config, plugins, watch, refused: None };
    loop {
        let retries = reloader.look().await;
        tokio::select! {
            () = reloader.watch.changed() => {}
            () = tokio::time::sleep(RETRY), if retries => {}
        }
        reloader.watch.settled().await;
    }
}

struct Reloader {
    config: config::Pipeline,
    plugins: Plugins,
    watch: Watch,
    /// As last reported.
    refused: Option<Error>,
}

impl Reloader {
    /// Returns whether to look again soon, even if nothing changes.
    async fn look(&mut self) -> bool {
        let (files, watch, config) = (self.files(), self.watch.clone(), self.config.clone());
        let running = self.plugins.withdraw_offer().await;
        let earlier = running.clone();
        // Watching comes first, so that no change falls between it and the reading.
        let read = blocking(move || {
            let unwatched = watch.aim_at(&files).err();
            let (tables, unread) = match read_config(&config) {
                Ok(tables) => (tables, None),
                Err(error) => (None, Some(error)),
            };
            let tables = tables.unwrap_or_else(|| Arc::clone(&earlier.tables));
            (Version::load(tables, Some(&earlier)), unread, unwatched)
        });
        let (next, unread, unwatched) = read.await;
        let tried = async { trial::run(&self.config, &self.plugins, running, next?).await };
        let tried = tokio::select! {
            biased;
            // What was read may be half of a file.
            () = self.watch.changed() => return false,
            tried = tried => tried,
        };
        if matches!(tried, Ok(Some(_))) {
            info!("a new version of the plugins has passed its trial");
        }
        let failed = tried.map(|offer| self.plugins.offer(offer)).err();
        let retries = failed.as_ref().is_some_and(|error| error.class == Class::Transient);
        if !(retries && failed == self.refused) {
            for error in [&failed, &unread, &unwatched].into_iter().flatten() {
                warn!("not reloaded: {error}");
            }
        }
        self.refused = failed.or(unread).or(unwatched);
        self.plugins.record().refused = self.refused.clone();
        retries
    }

    fn files(&self) -> Vec<PathBuf> {
        let plugins = self.config.tables.entries().iter().flat_map(|entry| &entry.plugins);
        let files = plugins.filter_map(|plugin| match &plugin.code {
            PluginCode::File(path) => Some(path.clone()),
            PluginCode::Standard(_) => None,
        });
        files.chain(self.config.origin.iter().map(|origin| origin.file.clone())).collect()
    }
}

/// The entries as the config file has them now, if there is a file.
///
/// A plugin's `config` is not taken from a section that has other changes: a rule that had moved to a new entry
/// would be lost.
fn read_config(running: &config::Pipeline) -> Result<Option<Arc<Tables>>> {
    let Some(origin) = &running.origin else { return Ok(None) };
    let needs_restart = |change: String| {
        Error::usage(format!("{change}, which needs a restart"))
            .help("restart the daemon, or undo it; only a plugin's `config` can change while it runs")
    };
    let pipelines = config::Config::load(&origin.file)?.pipelines;
    for added in pipelines.iter().filter(|pipeline| !origin.pipelines.contains(&pipeline.name)) {
        warn!("the config has a new pipeline `{}`, which needs a restart", added.name);
    }
    let now = pipelines.into_iter().find(|pipeline| pipeline.name == running.name);
    let now = now.ok_or_else(|| needs_restart("the config no longer has this pipeline".into()))?;
    let keys = now.origin.map(|now| origin.changed_keys(&now)).unwrap_or_default();
    if keys.is_empty() {
        Ok(Some(now.tables))
    } else {
        Err(needs_restart(format!("the config has a change to `{}`", keys.join("`, `"))))
    }
}
