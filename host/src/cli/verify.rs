//! `lontra verify`, `resync` and `cutover`.

use std::time::Duration;

use serde_json::json;

use super::{Exit, complain, in_pipeline, say};
use crate::change::TableName;
use crate::config::{self, Pattern};
use crate::error::{Error, Result, printable};
use crate::verify::{Condition, Example, Handover, Kind, Resynced, TableReport, Verdict, Verifier};

async fn with<T>(config: &config::Pipeline, action: impl AsyncFnOnce(&mut Verifier) -> Result<T>) -> Result<T> {
    let outcome = async { Box::pin(action(&mut Verifier::open(config.clone()).await?)).await };
    outcome.await.map_err(|error| in_pipeline(&config.name, error))
}

fn no_table(pattern: &str) -> Error {
    Error::usage(format!("`{}` matches no table that is replicated", printable(pattern)))
        .help("give it as `DATABASE.TABLE`, in the source's letter case")
}

pub async fn verify(configs: &[config::Pipeline], tables: &[String], repair: bool, json: bool) -> Result<Exit> {
    let matchers = tables.iter().map(|text| Pattern::parse(text)?.matcher()).collect::<Result<Vec<_>>>()?;
    let wanted = |name: &TableName| matchers.is_empty() || matchers.iter().any(|matches| matches(name));
    let (mut exit, mut documents, mut names) = (Exit::Done, Vec::new(), Vec::new());
    for config in configs {
        let check = async |it: &mut Verifier| if repair { it.repair(&wanted).await } else { it.verify(&wanted).await };
        let reports = match with(config, check).await {
            Ok(reports) => reports,
            Err(error) => {
                exit = exit.max(complain(&error));
                continue;
            }
        };
        let count = |verdict| reports.iter().filter(|report| report.verdict == verdict).count();
        let [equal, different, unjudged, exempt] =
            [Verdict::Equal, Verdict::Different, Verdict::Unjudged, Verdict::Exempt].map(count);
        // Where nothing can be judged, nothing is shown to be equal.
        let is_equal = different + unjudged == 0 && (equal > 0 || exempt == 0);
        exit = exit.max(if is_equal { Exit::Done } else { Exit::Failed });
        names.extend(reports.iter().flat_map(|report| report.sources.iter().chain([&report.target])).cloned());
        if json {
            documents.push(json!({ "pipeline": config.name, "equal": is_equal, "tables": reports }));
        } else {
            reports.iter().for_each(show);
            let (name, unjudged) = (&config.name, unjudged + exempt);
            say(format_args!("pipeline `{name}`: {equal} equal, {different} different, {unjudged} not judged"));
            if different > 0 && !repair {
                say("  help: add `--repair` to make the target equal");
            }
        }
    }
    if json {
        say(format_args!("{:#}", json!(documents)));
    }
    match tables.iter().zip(&matchers).find(|(_, matches)| !names.iter().any(matches)) {
        Some((text, _)) if exit == Exit::Done => Err(no_table(text)),
        _ => Ok(exit),
    }
}

fn show(report: &TableReport) {
    let TableReport { target, rows, found, behind, .. } = report;
    let behind = if *behind > 0 { format!(" ({behind} with changes still on their way)") } else { String::new() };
    report.repaired.iter().for_each(|found| say(format_args!("{target}: repaired {found}")));
    match report.verdict {
        Verdict::Equal => say(format_args!("{target}: equal, {rows} rows{behind}")),
        Verdict::Different => say(format_args!("{target}: {found} of {rows} rows{behind}")),
        Verdict::Unjudged | Verdict::Exempt => say(format_args!("{target}: not judged")),
    }
    report.reason.iter().for_each(|reason| say(format_args!("  {reason}")));
    for Example { kind, key, columns } in &report.examples {
        let part = |(name, value): (&String, &serde_json::Value)| {
            format!("{name} = {:.200}", value.as_str().unwrap_or("(masked)"))
        };
        let (key, columns) = (key.iter().map(part).collect::<Vec<_>>().join(", "), columns.join(", "));
        say(printable(&match kind {
            Kind::Missing => format!("  missing    {key}"),
            Kind::Extra => format!("  extra      {key}"),
            Kind::Different => format!("  different  {key}: {columns}"),
            Kind::Duplicate => format!("  held twice {key}"),
        }));
    }
}

pub async fn resync(configs: &[config::Pipeline], table: &str, condition: Option<&str>, json: bool) -> Result<Exit> {
    let (wanted, condition) = (Pattern::parse(table)?.matcher()?, condition.map(Condition::parse).transpose()?);
    let mut documents = Vec::new();
    // Another pipeline's servers need not be up.
    let exact = Pattern::parse(table)?.exact();
    for config in configs.iter().filter(|it| exact.as_ref().is_none_or(|name| it.tables.follow(name).is_some())) {
        let resynced = with(config, async |it| it.resync(&wanted, condition.as_ref()).await).await?;
        let Some(Resynced { tables, selected, removed, notes }) = resynced else { continue };
        if !json {
            let rows = selected.map_or("all rows".to_owned(), |count| format!("{count} rows"));
            let (name, list) = (&config.name, printable(&tables.join("`, `")));
            say(format_args!("pipeline `{name}` has sent {rows} of `{list}` again, and removed {removed} extra"));
            notes.iter().for_each(|note| say(format_args!("  {note}")));
        }
        documents.push(
            json!({ "pipeline": config.name, "tables": tables, "selected": selected, "removed": removed, "notes": notes }),
        );
    }
    if documents.is_empty() {
        return Err(no_table(table));
    } else if json {
        say(format_args!("{:#}", json!(documents)));
    }
    Ok(Exit::Done)
}

pub async fn cutover(config: &config::Pipeline, patience: Duration, json: bool) -> Result<Exit> {
    let handover = with(config, async |it| it.cut_over(patience).await).await?;
    if json {
        say(format_args!("{:#}", json!(handover)));
        return Ok(Exit::Done);
    }
    let Handover { pipeline, position, counters, leftovers, start } = handover;
    say(format_args!(
        "pipeline `{pipeline}` is cut over at {position}, and stays stopped until `lontra resume {pipeline}`"
    ));
    for (table, next) in counters {
        say(format_args!("raised the AUTO_INCREMENT of `{}` to {next}", printable(&table)));
    }
    say("not replicated:\n  accounts and their grants");
    for object in leftovers.not_replicated {
        say(format_args!("  {} `{}`", object.kind, printable(&object.name)));
    }
    for unseen in leftovers.not_visible {
        let (kind, database, needs) = (unseen.kind, printable(&unseen.database), unseen.needs);
        say(format_args!("  perhaps {kind} in `{database}`, which the source's account cannot list without {needs}"));
    }
    match start {
        Some(start) => say(format_args!("for the way back, give a pipeline from the target:\n  start = {start}")),
        None => say("there is no way back, since the target's binlog is switched off"),
    }
    Ok(Exit::Done)
}
