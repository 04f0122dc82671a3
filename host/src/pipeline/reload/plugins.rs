//! The running plugins, and the version that waits to replace them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;
use tracing::info;

use super::record;
use crate::change::{Position, TableName};
use crate::config;
use crate::error::Result;
use crate::route::{Recent, Router, Version};
use crate::state::{PluginStatus, Status, Stored};

/// The part of the memory budget that holds rows for trials. A trial has a copy of them.
const RECENT_SHARE: usize = 64;

/// The plugins, which run off the async workers.
#[derive(Clone)]
pub struct Plugins(Arc<Shared>);

struct Shared {
    router: Mutex<Router>,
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

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    let done = tokio::task::spawn_blocking(move || span.in_scope(work)).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl Plugins {
    pub async fn load(config: &config::Pipeline) -> Result<Self> {
        let tables = Arc::clone(&config.tables);
        let version = blocking(move || Version::load(tables, None)).await?;
        Self::start(version, Recent::within(config.memory / RECENT_SHARE)).await
    }

    pub(super) async fn start(version: Version, recent: Recent) -> Result<Self> {
        let record = Mutex::new(PluginStatus { running: record::describe(&version), ..PluginStatus::default() });
        let mut router = blocking(move || Router::new(version)).await?;
        router.recent = recent;
        Ok(Self(Arc::new(Shared { router: Mutex::new(router), offer: watch::Sender::new(None), record })))
    }

    pub async fn with<T: Send + 'static>(&self, work: impl FnOnce(&mut Router) -> T + Send + 'static) -> T {
        let shared = Arc::clone(&self.0);
        blocking(move || work(&mut lock(&shared.router))).await
    }

    /// What `status` shows.
    pub fn record(&self) -> MutexGuard<'_, PluginStatus> {
        lock(&self.0.record)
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
