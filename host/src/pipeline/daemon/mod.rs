//! Runs the pipelines of one `lontra run`, and keeps them in line with the config file.

mod review;

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures_util::future::{join_all, try_join_all};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, info, info_span, warn};

use review::{Reviewer, Step};

use super::reload::Edit;
use super::{Pipeline, Until};
use crate::config;
use crate::copy::LogWriter;
use crate::error::{Class, Error, Result};

pub struct Daemon {
    until: Until,
    stop: CancellationToken,
    /// The pipelines that the config has, whether or not they still run.
    slots: BTreeMap<String, Slot>,
    /// Also has those that were replaced or removed, until they have finished their batch.
    tasks: JoinSet<()>,
}

struct Slot {
    config: config::Pipeline,
    edit: watch::Sender<Edit>,
    stop: CancellationToken,
    /// Closed once it has ended, with the class of its error if it had one.
    failure: watch::Receiver<Option<Class>>,
}

impl Slot {
    fn has_ended(&self) -> bool {
        self.failure.has_changed().is_err()
    }
}

fn in_pipeline(name: &str, error: Error) -> Error {
    error.about(format_args!("pipeline `{name}`"))
}

impl Daemon {
    /// Returns once no pipeline runs, with the class of each one's failure that no later edit made good. Those
    /// errors have been printed. `selection` limits which pipelines of the file are followed, unless it is empty.
    pub async fn run(
        configs: Vec<config::Pipeline>,
        selection: Vec<String>,
        until: Until,
        stop: CancellationToken,
    ) -> Result<Vec<Class>> {
        let file: Option<PathBuf> = configs.iter().find_map(|config| Some(config.origin.as_ref()?.file.clone()));
        let mut reviewer = file.filter(|_| until == Until::Stopped).map(|file| Reviewer::new(file, selection));
        let mut daemon = Self { until, stop, slots: BTreeMap::new(), tasks: JoinSet::new() };
        daemon.launch(configs).await?;
        while !daemon.tasks.is_empty() {
            let review = async { daemon.stop.run_until_cancelled(reviewer.as_mut()?.next(&daemon.slots)).await };
            tokio::select! {
                _ = daemon.tasks.join_next() => {}
                Some(outcome) = review => daemon.follow(outcome),
            }
        }
        Ok(daemon.slots.values().filter_map(|slot| *slot.failure.borrow()).collect())
    }

    async fn launch(&mut self, configs: Vec<config::Pipeline>) -> Result<()> {
        let load = async |config: config::Pipeline| {
            let name = config.name.clone();
            Pipeline::new(config).await.map_err(|error| in_pipeline(&name, error))
        };
        let mut pipelines = try_join_all(configs.into_iter().map(load)).await?;
        let may_wait = self.until == Until::Stopped;
        let checks = join_all(pipelines.iter_mut().map(|pipeline| pipeline.preflight(may_wait)));
        let Some(checks) = self.stop.run_until_cancelled(checks).await else { return Ok(()) };

        // A server that is down at launch may be a wrong URL, so it is waited for only beside a pipeline that works.
        let may_wait = may_wait && checks.iter().any(Result::is_ok);
        for (pipeline, check) in pipelines.into_iter().zip(checks) {
            match check {
                Err(findings) if !(may_wait && findings.iter().all(|error| error.class == Class::Transient)) => {
                    self.fail(pipeline.config, findings);
                }
                _ => self.start(pipeline),
            }
        }
        Ok(())
    }

    fn fail(&mut self, config: config::Pipeline, findings: Vec<Error>) {
        let class = findings.iter().map(|error| error.class).max_by_key(|&class| class == Class::Usage);
        findings.into_iter().for_each(|error| LogWriter::error(&in_pipeline(&config.name, error)));
        let (edit, stop, failure) = (watch::Sender::default(), CancellationToken::new(), watch::channel(class).1);
        self.slots.insert(config.name.clone(), Slot { config, edit, stop, failure });
    }

    /// It begins once the pipeline of that name, if there is one, has finished its batch.
    fn start(&mut self, pipeline: Pipeline) {
        let (name, until, stop) = (pipeline.config.name.clone(), self.until, self.stop.child_token());
        let (ending, failure) = watch::channel(None);
        let slot = Slot { config: pipeline.config.clone(), edit: pipeline.edit.clone(), stop: stop.clone(), failure };
        let earlier = self.slots.insert(name.clone(), slot);
        let run = async move {
            if let Some(mut earlier) = earlier {
                earlier.stop.cancel();
                while earlier.failure.changed().await.is_ok() {}
            }
            // This stands if it panics.
            ending.send_replace(Some(Class::Setup));
            let error = pipeline.run(until, &stop).await.err().inspect(LogWriter::error);
            ending.send_replace(error.map(|error| error.class));
        };
        self.tasks.spawn(run.instrument(info_span!("pipeline", name)));
    }

    fn follow(&mut self, outcome: Result<Vec<Step>>) {
        let steps = match outcome {
            Ok(steps) => steps,
            Err(error) => {
                warn!("not reloaded: {error}");
                let refuse = |edit: &mut Edit| edit.refused = Some(error.clone());
                return self.slots.values().for_each(|slot| slot.edit.send_modify(refuse));
            }
        };
        for step in steps {
            match step {
                Step::Keep(config) => {
                    if let Some(slot) = self.slots.get_mut(&config.name) {
                        slot.edit.send_replace(Edit { tables: Some(config.tables.clone()), refused: None });
                        slot.config = config;
                    }
                }
                Step::Start(pipeline, why) => {
                    info!("{why}");
                    self.start(pipeline);
                }
                Step::Fail(config, findings) => self.fail(config, findings),
                Step::Stop(name) => {
                    info!("stopping pipeline `{name}`, which the config no longer has");
                    self.slots.remove(&name).inspect(|slot| slot.stop.cancel());
                }
            }
        }
    }
}
