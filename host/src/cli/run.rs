//! `lontra run` and `lontra check`.

use std::io::Write;

use futures_util::future::join_all;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::{Exit, complain, in_pipeline, say};
use crate::config;
use crate::error::{Error, Result, printable};
use crate::pipeline::{Daemon, Deed, Pipeline, Until};

fn complain_of(name: &str, findings: Vec<Error>) -> Exit {
    findings.into_iter().map(|error| complain(&in_pipeline(name, error))).max().unwrap_or(Exit::Done)
}

/// The first signal lets each pipeline finish its batch. The second does not wait, which is just as safe.
pub fn stop_on_signal() -> Result<CancellationToken> {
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

pub async fn run(configs: Vec<config::Pipeline>, selection: Vec<String>, until: Until) -> Result<Exit> {
    let failures = Daemon::run(configs, selection, until, stop_on_signal()?).await?;
    Ok(failures.into_iter().map(Exit::of).fold(Exit::Done, Exit::max))
}

pub async fn dry_run(configs: Vec<config::Pipeline>, until: Until, json: bool) -> Result<Exit> {
    let stop = stop_on_signal()?;
    let show = |deed: Deed| {
        // A reader that has gone, such as `head`, ends it.
        if writeln!(std::io::stdout(), "{}", if json { deed.json() } else { deed.text() }).is_err() {
            stop.cancel();
        }
    };
    let rehearse = async |config: config::Pipeline| {
        let name = config.name.clone();
        let ended = stop.run_until_cancelled(async { Pipeline::new(config).await?.dry_run(until, show).await }).await;
        complain_of(&name, ended.and_then(Result::err).into_iter().collect())
    };
    Ok(join_all(configs.into_iter().map(rehearse)).await.into_iter().fold(Exit::Done, Exit::max))
}

pub async fn check(configs: Vec<config::Pipeline>, json: bool) -> Exit {
    let (mut exit, mut reports) = (Exit::Done, Vec::new());
    for config in configs {
        let name = config.name.clone();
        let checked = async { Pipeline::new(config).await?.check().await };
        let (mut creates, mut copies) = (Vec::new(), Vec::new());
        let (position, findings) = match checked.await {
            Ok(checked) => {
                (creates, copies) = (checked.creates, checked.copies);
                (Some(checked.stored.checkpoint.progress.position.to_string()), checked.findings)
            }
            Err(error) => (None, vec![error]),
        };
        exit = findings.iter().map(|error| Exit::of(error.class)).fold(exit, Exit::max);
        if !json {
            creates.iter().for_each(|made| say(format_args!("pipeline `{name}` would create `{}`", printable(made))));
            copies.iter().for_each(|table| say(format_args!("pipeline `{name}` would copy `{}`", printable(table))));
        }
        match position.as_ref().filter(|_| findings.is_empty()) {
            _ if json => reports
                .push(json!({ "pipeline": name, "ok": findings.is_empty(), "position": position, "findings": findings,
                        "creates": creates, "copies": copies })),
            Some(position) => say(format_args!("pipeline `{name}` is ready to run from {position}")),
            None => drop(complain_of(&name, findings)),
        }
    }
    if json {
        say(format_args!("{:#}", json!(reports)));
    }
    exit
}
