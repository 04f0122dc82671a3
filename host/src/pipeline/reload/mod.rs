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

use tokio::sync::watch::{Receiver, Sender};
use tracing::{info, warn};

pub use plugins::{Plugins, blocking, check_lookups};
pub use watch::Watch;

use crate::config::{self, PluginCode, Tables};
use crate::error::{Class, Error};
use crate::route::Version;

/// How soon a trial is repeated that could not reach the target.
const RETRY: Duration = Duration::from_secs(2);

/// What the daemon makes of the config file, for a pipeline that it does not restart.
#[derive(Clone, Default)]
pub struct Edit {
    /// The pipeline's entries, with nothing changed but the `config` of plugins.
    pub tables: Option<Arc<Tables>>,
    /// Why the file's last version was not taken.
    pub refused: Option<Error>,
}

/// Runs until it is dropped.
pub async fn follow(config: config::Pipeline, plugins: Plugins, edit: Sender<Edit>) {
    let watch = Watch::new();
    let mut reloader = Reloader { config, plugins, watch, edit: edit.subscribe(), refused: None };
    loop {
        let retries = reloader.look().await;
        tokio::select! {
            () = reloader.watch.changed() => {}
            _ = reloader.edit.changed() => {}
            () = tokio::time::sleep(RETRY), if retries => {}
        }
        reloader.watch.settled().await;
    }
}

struct Reloader {
    config: config::Pipeline,
    plugins: Plugins,
    watch: Watch,
    edit: Receiver<Edit>,
    /// As last reported.
    refused: Option<Error>,
}

impl Reloader {
    /// Returns whether to look again soon, even if nothing changes.
    async fn look(&mut self) -> bool {
        let (files, watch) = (plugin_files(&self.config), self.watch.clone());
        let Edit { tables, refused: unread } = self.edit.borrow_and_update().clone();
        let running = self.plugins.withdraw_offer().await;
        let earlier = running.clone();
        // Watching comes first, so that no change falls between it and the reading.
        let read = blocking(move || {
            let unwatched = watch.aim_at(&files).err();
            let tables = tables.unwrap_or_else(|| Arc::clone(&earlier.tables));
            (Version::load(tables, Some(&earlier)), unwatched)
        });
        let (next, unwatched) = read.await;
        let tried = async { trial::run(&self.config, &self.plugins, running, next?).await };
        let tried = tokio::select! {
            biased;
            // What was read may be half of a file.
            () = self.watch.changed() => return false,
            _ = self.edit.changed() => {
                self.edit.mark_changed();
                return false;
            }
            tried = tried => tried,
        };
        if matches!(tried, Ok(Some(_))) {
            info!("a new version of the plugins has passed its trial");
        }
        let failed = tried.map(|offer| self.plugins.offer(offer)).err();
        let retries = failed.as_ref().is_some_and(|error| error.class == Class::Transient);
        if !(retries && failed == self.refused) {
            for error in [&failed, &unwatched].into_iter().flatten() {
                warn!("not reloaded: {error}");
            }
        }
        self.refused = unread.or(failed).or(unwatched);
        self.plugins.record().refused = self.refused.clone();
        retries
    }
}

pub fn plugin_files(config: &config::Pipeline) -> Vec<PathBuf> {
    let plugins = config.tables.entries().iter().flat_map(|entry| &entry.plugins);
    let files = plugins.filter_map(|plugin| match &plugin.code {
        PluginCode::File(path) => Some(path.clone()),
        PluginCode::Standard(_) => None,
    });
    files.collect()
}
