//! `lontra run` and `lontra check`.

use futures_util::future::{join_all, try_join_all};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, info, info_span};

use super::{Exit, complain, in_pipeline, say};
use crate::config;
use crate::error::{Class, Error, Result};
use crate::pipeline::{Pipeline, Until};

async fn load(config: config::Pipeline) -> Result<Pipeline> {
    let name = config.name.clone();
    Pipeline::new(config).await.map_err(|error| in_pipeline(&name, error))
}

fn complain_of(name: &str, findings: Vec<Error>) -> Exit {
    findings.into_iter().map(|error| complain(&in_pipeline(name, error))).max().unwrap_or(Exit::Done)
}

/// The first signal lets each pipeline finish its batch. The second does not wait, which is just as safe.
fn stop_on_signal() -> Result<CancellationToken> {
    let listen = |kind| signal(kind).map_err(|error| Error::setup(format!("cannot listen for signals: {error}")));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let asked = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            if asked.is_cancelled() {
                std::process::exit(Exit::Failed as i32);
            }
            info!("stopping after the batch in hand");
            asked.cancel();
        }
    });
    Ok(stop)
}

pub async fn run(configs: Vec<config::Pipeline>, until: Until) -> Result<Exit> {
    let stop = stop_on_signal()?;
    let mut pipelines = try_join_all(configs.into_iter().map(load)).await?;
    let may_wait = until == Until::Stopped;
    let checks = join_all(pipelines.iter_mut().map(|pipeline| pipeline.preflight(may_wait)));
    let Some(checks) = stop.run_until_cancelled(checks).await else { return Ok(Exit::Done) };

    // A server that is down at launch may be a wrong URL, so it is waited for only beside a pipeline that works.
    let may_wait = may_wait && checks.iter().any(Result::is_ok);
    let (mut exit, mut running) = (Exit::Done, Vec::new());
    for (pipeline, check) in pipelines.into_iter().zip(checks) {
        match check {
            Err(findings) if !(may_wait && findings.iter().all(|error| error.class == Class::Transient)) => {
                exit = exit.max(complain_of(&pipeline.config.name, findings));
            }
            _ => {
                let (span, stop) = (info_span!("pipeline", name = pipeline.config.name), stop.clone());
                let run = async move {
                    pipeline.run(until, &stop).await.map_or_else(|error| complain(&error), |()| Exit::Done)
                };
                running.push(tokio::spawn(run.instrument(span)));
            }
        }
    }
    Ok(join_all(running).await.into_iter().map(|ended| ended.unwrap_or(Exit::Failed)).fold(exit, Exit::max))
}

pub async fn check(configs: Vec<config::Pipeline>, json: bool) -> Exit {
    let (mut exit, mut reports) = (Exit::Done, Vec::new());
    for config in configs {
        let name = config.name.clone();
        let checked = async { Pipeline::new(config).await?.check().await };
        let (position, findings) = match checked.await {
            Ok(checked) => (Some(checked.stored.checkpoint.progress.position.to_string()), checked.findings),
            Err(error) => (None, vec![error]),
        };
        exit = findings.iter().map(Exit::of).fold(exit, Exit::max);
        match position.as_ref().filter(|_| findings.is_empty()) {
            _ if json => reports.push(
                json!({ "pipeline": name, "ok": findings.is_empty(), "position": position, "findings": findings }),
            ),
            Some(position) => say(format_args!("pipeline `{name}` is ready to run from {position}")),
            None => drop(complain_of(&name, findings)),
        }
    }
    if json {
        say(format_args!("{:#}", json!(reports)));
    }
    exit
}
