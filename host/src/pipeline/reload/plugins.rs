//! The running plugins, and the version that waits to replace them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;
use tracing::info;

use super::record;
use crate::change::{Position, TableName};
use crate::config;
use crate::error::Result;
pub use crate::metrics::lock;
use crate::route::lookup::ServerLookups;
use crate::route::{Recent, Router, Surroundings, Version};
use crate::state::{PluginStatus, Status, Stored};

/// The part of the memory budget that holds rows for trials. A trial has a copy of them.
const RECENT_SHARE: usize = 64;

/// The plugins, which run off the async workers.
#[derive(Clone)]
pub struct Plugins(Arc<Shared>);

struct Shared {
    router: Mutex<Router>,
    surroundings: Surroundings,
    /// Taken only under the router's lock. The inner mutex just lets threads share it.
    offer: watch::Sender<Option<Mutex<Offer>>>,
    record: Mutex<PluginStatus>,
}

/// A version that has passed its trial.
pub struct Offer {
    pub router: Router,
    /// The source tables whose rows it may write differently.
    pub tables: BTreeSet<TableName>,
}

fn lookups(config: &config::Pipeline, plugin: &config::Plugin) -> ServerLookups {
    ServerLookups::new(plugin.lookups.clone(), &config.source, &config.target, tokio::runtime::Handle::current())
}

/// Fails for the first lookup that its server refuses.
pub async fn check_lookups(config: &config::Pipeline) -> Result<()> {
    for plugin in config.tables.entries().iter().flat_map(|entry| &entry.plugins) {
        lookups(config, plugin).check().await?;
    }
    Ok(())
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    let done = tokio::task::spawn_blocking(move || span.in_scope(work)).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

pub(super) async fn new_router(version: Version, surroundings: Surroundings) -> Result<Router> {
    blocking(move || Router::new(version, &surroundings)).await
}

impl Plugins {
    pub async fn load(config: &config::Pipeline) -> Result<Self> {
        let tables = Arc::clone(&config.tables);
        let version = blocking(move || Version::load(tables, None)).await?;
        let surroundings = Surroundings::new(&config.tables, |plugin| Arc::new(lookups(config, plugin)));
        Self::start(version, surroundings, Recent::within(config.memory / RECENT_SHARE)).await
    }

    pub(super) async fn start(version: Version, surroundings: Surroundings, recent: Recent) -> Result<Self> {
        let record = Mutex::new(PluginStatus { running: record::describe(&version), ..PluginStatus::default() });
        let mut router = new_router(version, surroundings.clone()).await?;
        router.recent = recent;
        Ok(Self(Arc::new(Shared { router: Mutex::new(router), surroundings, offer: watch::Sender::new(None), record })))
    }

    pub async fn with<T: Send + 'static>(&self, work: impl FnOnce(&mut Router) -> T + Send + 'static) -> T {
        let shared = Arc::clone(&self.0);
        blocking(move || work(&mut lock(&shared.router))).await
    }

    /// What `status` shows.
    pub fn record(&self) -> MutexGuard<'_, PluginStatus> {
        let mut record = lock(&self.0.record);
        for (plugin, meter) in record.running.iter_mut().zip(self.0.surroundings.meters.iter().flatten()) {
            (plugin.rows, plugin.cpu_nanoseconds) = (meter.rows.get(), meter.cpu_nanoseconds.get());
            plugin.counters = meter.counters();
        }
        record
    }

    pub(super) fn surroundings(&self) -> &Surroundings {
        &self.0.surroundings
    }

    /// Takes up the record of the pipeline's last daemon, whose plugins may have been others.
    pub async fn recall(&self, earlier: Status, stored: &Stored) {
        let tables = self.with(|router| Arc::clone(&router.version().tables)).await;
        record::recall(&mut self.record(), earlier, stored, &tables);
    }

    pub(super) fn offer(&self, offer: Option<Offer>) {
        self.0.offer.send_replace(offer.map(Mutex::new));
    }

    /// Gives the running version, which then stays until the next offer.
    pub(super) async fn withdraw_offer(&self) -> Version {
        let plugins = self.clone();
        let withdraw = move |router: &mut Router| {
            plugins.offer(None);
            router.version().clone()
        };
        self.with(withdraw).await
    }

    pub fn is_offered(&self) -> bool {
        self.0.offer.borrow().is_some()
    }

    pub async fn until_offered(&self) {
        // This holds the sender, so the wait cannot fail.
        drop(self.0.offer.subscribe().wait_for(Option::is_some).await);
    }

    /// Takes the offer, if there is one. Nothing may be routed and yet uncommitted, and all bindings become void.
    pub async fn swap(&self, position: &Position) {
        if !self.is_offered() {
            return;
        }
        let (plugins, position) = (self.clone(), position.to_string());
        let swap = move |router: &mut Router| {
            let Some(offer) = plugins.0.offer.send_replace(None) else { return };
            let offer = offer.into_inner().unwrap_or_else(PoisonError::into_inner);
            let old = std::mem::replace(router, offer.router);
            router.recent = old.recent;
            for plugin in record::swap(&mut plugins.record(), router.version(), &offer.tables, &position) {
                info!("reloaded {plugin} at {position}");
            }
        };
        self.with(swap).await;
    }
}
