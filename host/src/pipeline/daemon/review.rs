//! Reads the config file after each change, and says what the daemon must do to match it.
//!
//! An edit is taken whole or not at all, since it may move a table, or a rule that withholds a column, from one
//! pipeline to another. Each pipeline that it adds or changes is checked first, while the old ones run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Slot, in_pipeline};
use crate::config::{self, Config};
use crate::error::{Class, Error, Result};
use crate::pipeline::reload::{Watch, plugin_files};
use crate::pipeline::{Pipeline, blocking};

/// How soon a check is repeated that could not reach a server.
const RETRY: Duration = Duration::from_secs(2);

#[expect(clippy::large_enum_variant, reason = "there is one for each pipeline, and only during a reload")]
pub enum Step {
    /// At most the `config` of its plugins has changed.
    Keep(config::Pipeline),
    /// In place of the one of that name, if any, and with a line for the log.
    Start(Pipeline, String),
    /// It had stopped, and still cannot run.
    Fail(config::Pipeline, Vec<Error>),
    Stop(String),
}

pub struct Reviewer {
    file: PathBuf,
    selection: Vec<String>,
    watch: Watch,
    /// A review has begun and not ended. At first, the file may have changed before it was watched.
    due: bool,
    /// The file was saved since the daemon started.
    saved: bool,
    refused: Option<Error>,
}

impl Reviewer {
    pub fn new(file: PathBuf, selection: Vec<String>) -> Self {
        Self { file, selection, watch: Watch::new(), due: true, saved: false, refused: None }
    }

    /// Waits for an edit. It may be dropped and called again.
    pub async fn next(&mut self, slots: &BTreeMap<String, Slot>) -> Result<Vec<Step>> {
        loop {
            let retries = self.refused.as_ref().is_some_and(|error| error.class == Class::Transient);
            let is_retry = tokio::select! {
                biased;
                () = self.watch.changed() => {
                    (self.saved, self.refused) = (true, None);
                    false
                }
                () = std::future::ready(()), if self.due => false,
                () = tokio::time::sleep(RETRY), if retries => true,
            };
            self.due = true;
            self.watch.settled().await;
            let outcome = tokio::select! {
                biased;
                // What was read may be half of a file.
                () = self.watch.changed() => continue,
                outcome = self.review(slots) => outcome,
            };
            self.due = false;
            let earlier = std::mem::replace(&mut self.refused, outcome.as_ref().err().cloned());
            if !is_retry || earlier != self.refused {
                return outcome;
            }
        }
    }

    /// Watching comes first, so that no change falls between it and the reading.
    async fn watch(&self, plugins: Vec<PathBuf>) -> Result<()> {
        let (watch, files) = (self.watch.clone(), [plugins, vec![self.file.clone()]].concat());
        blocking(move || watch.aim_at(&files)).await
    }

    async fn review(&self, slots: &BTreeMap<String, Slot>) -> Result<Vec<Step>> {
        self.watch(Vec::new()).await?;
        let file = self.file.clone();
        let mut wanted = blocking(move || Config::load(&file)).await?.pipelines;
        wanted.retain(|config| self.selection.is_empty() || self.selection.contains(&config.name));

        // A plugin that arrives after the config that names it must bring a new review.
        let is_new = |config: &&config::Pipeline| {
            slots.get(&config.name).is_none_or(|slot| slot.has_ended() || !changes(&slot.config, config).is_empty())
        };
        self.watch(wanted.iter().filter(is_new).flat_map(plugin_files).collect()).await?;

        let removed = slots.keys().filter(|&name| wanted.iter().all(|config| config.name != *name));
        let mut steps: Vec<_> = removed.cloned().map(Step::Stop).collect();
        for step in join_all(wanted.into_iter().map(|config| self.step(slots.get(&config.name), config))).await {
            steps.push(step?);
        }
        Ok(steps)
    }

    async fn step(&self, slot: Option<&Slot>, config: config::Pipeline) -> Result<Step> {
        let name = config.name.clone();
        let Some(slot) = slot else {
            let added = admit(config, None).await.map_err(|error| in_pipeline(&name, error))?;
            return Ok(Step::Start(added, format!("starting pipeline `{name}`, which the config has gained")));
        };
        let keys = changes(&slot.config, &config);
        if slot.has_ended() && (self.saved || !keys.is_empty()) {
            return Ok(revive(config).await);
        } else if keys.is_empty() {
            return Ok(Step::Keep(config));
        }
        let changed = admit(config, Some(&slot.config)).await.map_err(|error| in_pipeline(&name, error))?;
        Ok(Step::Start(changed, format!("restarting pipeline `{name}` for a change to `{}`", keys.join("`, `"))))
    }
}

fn changes(running: &config::Pipeline, next: &config::Pipeline) -> Vec<String> {
    let origins = running.origin.as_ref().zip(next.origin.as_ref());
    origins.map(|(running, next)| running.changed_keys(next)).unwrap_or_default()
}

/// A table's fault that the running config has too is not held against the new one, or it would block every edit.
async fn admit(config: config::Pipeline, running: Option<&config::Pipeline>) -> Result<Pipeline> {
    let pipeline = Pipeline::new(config).await?;
    let mut faults = table_faults(&pipeline).await?;
    if let Some(running) = running.filter(|_| !faults.is_empty()) {
        let known = async { table_faults(&Pipeline::new(running.clone()).await?).await }.await.unwrap_or_default();
        faults.retain(|fault| !known.contains(fault));
    }
    faults.into_iter().next().map_or(Ok(pipeline), Err)
}

async fn table_faults(pipeline: &Pipeline) -> Result<Vec<Error>> {
    match pipeline.check().await {
        Err(error) if error.class == Class::Data => Ok(vec![error]),
        checked => checked.map(|checked| checked.findings),
    }
}

/// One that has stopped has nothing to lose, so it starts as at launch and holds back no other.
async fn revive(config: config::Pipeline) -> Step {
    let mut pipeline = match Pipeline::new(config.clone()).await {
        Ok(pipeline) => pipeline,
        Err(error) => return Step::Fail(config, vec![error]),
    };
    match pipeline.preflight(true).await {
        Err(findings) if findings.iter().any(|error| error.class != Class::Transient) => Step::Fail(config, findings),
        _ => Step::Start(pipeline, format!("starting pipeline `{}` again", config.name)),
    }
}
