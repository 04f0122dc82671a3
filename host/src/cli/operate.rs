//! `lontra status`, `resume`, `skip` and `reset`.

use serde_json::json;

use super::{Exit, complain, in_pipeline, say};
use crate::config::{self, Start};
use crate::error::{Result, printable};
use crate::pipeline::{Operator, Pipeline, Report};
use crate::state::files::{PendingFile, PendingFiles};
use crate::state::{PluginStatus, State};

async fn operate<T>(config: &config::Pipeline, action: impl AsyncFnOnce(&mut Operator) -> Result<T>) -> Result<T> {
    let outcome = async { action(&mut Operator::connect(config).await?).await };
    outcome.await.map_err(|error| in_pipeline(&config.name, error))
}

pub async fn status(configs: &[config::Pipeline], json: bool) -> Exit {
    let (mut exit, mut reports) = (Exit::Done, Vec::new());
    for config in configs {
        match operate(config, Operator::report).await {
            Ok(report) => reports.push(report),
            Err(error) => exit = exit.max(complain(&error)),
        }
    }
    if json {
        say(format_args!("{:#}", json!(reports)));
    } else {
        reports.iter().for_each(show);
    }
    exit
}

fn show(report: &Report) {
    let name = &report.pipeline;
    let state = match report.state {
        State::NotStarted => return say(format_args!("{name}: not started")),
        State::Running => "running",
        State::Retrying => "retrying",
        State::Paused if report.daemon => "paused",
        State::Paused => "paused, and no daemon is running",
        State::Stopped => "stopped",
    };
    say(format_args!("{name}: {state}"));
    let line =
        |label: &str, text: Option<String>| text.into_iter().for_each(|text| say(format_args!("  {label:<10} {text}")));
    line("position", report.position.clone());
    line("lag", report.lag_seconds.map(|seconds| format!("{seconds} s")));
    line(
        "rows",
        Some(format!("{} a second, {} in this run, {} healed", report.rows_per_second, report.rows, report.healed)),
    );
    line("copy", report.copy.as_ref().map(ToString::to_string));
    for table in report.copy.iter().flat_map(|copy| &copy.tables) {
        line(
            "copying",
            Some(format!("`{}`: {} of about {} rows", printable(&table.table), table.rows, table.estimate)),
        );
    }
    let PluginStatus { running, stale_tables, refused } = &report.plugins;
    for plugin in running {
        let since = plugin.swapped_at.as_ref().map(|position| format!(", since {position}"));
        line("plugin", Some(format!("{plugin}{}", since.unwrap_or_default())));
        let cost = plugin.cpu_nanoseconds.checked_div(plugin.rows).map(|ns| format!("{} rows at {ns} ns", plugin.rows));
        let counters = plugin.counters.iter().map(|(name, count)| format!("{name} = {count}"));
        line("", cost.into_iter().chain(counters).reduce(|text, more| text + ", " + &more));
    }
    for table in stale_tables {
        line("stale", Some(format!("{table}: its earlier rows were written by another version")));
    }
    line("refused", refused.as_ref().map(ToString::to_string));
    let PendingFiles { count, oldest } = &report.pending_files;
    line("files", (*count > 0).then(|| format!("{count} pending")));
    for PendingFile { path, table, since, reason, .. } in oldest {
        line("pending", Some(format!("{} for `{table}`, since {since}: {reason}", printable(path))));
    }
    line("paused at", report.paused_at.clone());
    line("error", report.error.as_ref().map(|error| error.cause.clone()));
    line("help", report.error.as_ref().and_then(|error| error.help.clone()));
    let skip = if report.paused_at.is_some() { format!(", or `lontra skip {name}`") } else { String::new() };
    line("then", (report.state == State::Paused).then(|| format!("`lontra resume {name}`{skip}")));
}

pub async fn resume(configs: &[config::Pipeline], json: bool) -> Result<Exit> {
    let mut reports = Vec::new();
    for config in configs {
        let resumed = operate(config, Operator::resume).await?;
        reports.push(json!({ "pipeline": config.name, "resumed": resumed }));
        if !json {
            say(format_args!(
                "pipeline `{}` {}",
                config.name,
                if resumed { "will try again" } else { "is not paused" }
            ));
        }
    }
    if json {
        say(format_args!("{:#}", json!(reports)));
    }
    Ok(Exit::Done)
}

pub async fn skip(config: &config::Pipeline, position: Option<&str>, json: bool) -> Result<Exit> {
    let skip = async |operator: &mut Operator| {
        let (obstacle, error) = operator.obstacle().await?;
        if let Some(position) = position {
            operator.skip(&obstacle, position).await?;
        }
        Ok((obstacle, error))
    };
    let (obstacle, error) = operate(config, skip).await?;
    let (name, place, skipped) = (&config.name, obstacle.txn.place.to_string(), position.is_some());
    if json {
        say(format_args!(
            "{:#}",
            json!({ "pipeline": name, "position": place, "holds": obstacle.holds, "error": error, "skipped": skipped })
        ));
        return Ok(Exit::Done);
    }
    say(format_args!(
        "pipeline `{name}` {} {place}, which holds:",
        if skipped { "will pass over" } else { "is paused at" }
    ));
    obstacle.holds.iter().for_each(|line| say(format_args!("  {line}")));
    if !skipped {
        say(format_args!("because {}\nto pass over it for good, run: lontra skip {name} {place}", error.cause));
    }
    Ok(Exit::Done)
}

pub async fn reset(config: config::Pipeline, start: &Start, json: bool) -> Result<Exit> {
    let reset = async |operator: &mut Operator| operator.reset(&Pipeline::new(config.clone()).await?, start).await;
    let position = operate(&config, reset).await?;
    if json {
        say(format_args!("{:#}", json!({ "pipeline": config.name, "position": position })));
    } else {
        say(format_args!("pipeline `{}` now starts from {position}", config.name));
    }
    Ok(Exit::Done)
}
