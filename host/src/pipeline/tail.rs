//! Reads a pipeline's source without its target, for `lontra tail`.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::check::first_checkpoint;
use super::reload::Plugins;
use super::resume_from;
use crate::capture::{Capture, Item, Resume, Scan, Source};
use crate::change::{Batch, Fault};
use crate::config::{self, Start, Tables};
use crate::error::{Error, Result};
use crate::lines::{ChangeLine, Printer, line};
use crate::mysql::catalog;
use crate::route::{Routed, Router};
use crate::schema::Revision;
use crate::state::Stored;

pub struct Tail {
    items: mpsc::Receiver<Item>,
    _capture: AbortOnDropHandle<()>,
    /// `None` leaves the changes as the source made them.
    plugins: Option<Plugins>,
    printer: Printer,
}

pub struct TailLine {
    pub text: String,
    pub is_change: bool,
}

impl TailLine {
    fn aside(value: &impl serde::Serialize) -> Self {
        Self { text: line(value), is_change: false }
    }
}

impl Tail {
    /// With `ends`, it stops at what the source holds now.
    pub async fn open(config: &config::Pipeline, start: &Start, before_plugins: bool, ends: bool) -> Result<Self> {
        let plugins = if before_plugins { None } else { Some(Plugins::load(config).await?) };
        let mut source = Source::choose(&config.source, None).await?;
        let checkpoint = first_checkpoint(&mut source, start).await?;
        tracing::info!("reading {} from {}", source.endpoint, checkpoint.progress.position);
        let mut resume = resume_from(&Stored { checkpoint, ..Stored::default() });
        learn_definitions(&mut source, &config.tables, &mut resume).await.map_err(|error| source.blame(error))?;
        let capture = Capture::open(&source, resume, config.tables.clone(), config.memory / 16).await?;
        let (sender, items) = mpsc::channel(1);
        let capture = AbortOnDropHandle::new(tokio::spawn(capture.run(ends.then_some(source.head), sender)));
        Ok(Self { items, _capture: capture, plugins, printer: Printer::default() })
    }

    /// `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<TailLine>>> {
        let Some(item) = self.items.recv().await else { return Ok(None) };
        Ok(Some(match item {
            Item::Batch(batch) | Item::Fragment(batch) => self.lines_of(batch).await?,
            Item::Abandon => vec![TailLine::aside(&serde_json::json!({ "rolled_back": true }))],
            // Its text may hold what the plugins withhold. The next row brings the new definition.
            Item::Definition(_) if self.plugins.is_some() => Vec::new(),
            Item::Definition(ddl) => {
                vec![TailLine::aside(&serde_json::json!({ "ddl": ddl.text, "position": ddl.txn.place.to_string() }))]
            }
            ending => return Err(stream_error(ending).help("give another `--from`")),
        }))
    }

    async fn lines_of(&mut self, Batch { txns, changes, .. }: Batch) -> Result<Vec<TailLine>> {
        let txns: Arc<[_]> = txns.into();
        let Routed { changes, files } = match &self.plugins {
            None => Routed { changes, files: Vec::new() },
            Some(plugins) => {
                let txns = Arc::clone(&txns);
                let route = move |router: &mut Router| {
                    let routed = router.apply(changes, &txns);
                    routed.map_err(|fault| fault.error.about(&txns[fault.txn as usize].place))
                };
                plugins.with(route).await?
            }
        };
        let mut lines = Vec::with_capacity(changes.len());
        for (change, text) in changes.iter().zip(ChangeLine::all(&changes, &files)?) {
            lines.extend(self.printer.define(&change.table, &[]).as_ref().map(TailLine::aside));
            lines.push(TailLine { text: line(&text.in_transaction(&txns[change.txn as usize])), is_change: true });
        }
        Ok(lines)
    }
}

/// For an item that ends the stream.
pub(super) fn stream_error(ending: Item) -> Error {
    match ending {
        Item::Fault(Fault { error, at }) => at.into_iter().fold(error, |error, at| error.about(&at.txn.place)),
        _ => Error::data("an XA transaction commits that was prepared before the start"),
    }
}

/// The source shows its tables as they are now. That is how they were at the start unless DDL touches them since.
async fn learn_definitions(source: &mut Source, tables: &Tables, resume: &mut Resume) -> Result<()> {
    for (name, defaults) in catalog::databases(&mut source.session).await? {
        resume.history.revise(Revision::Database(name, Some(defaults)));
    }
    let mut names = catalog::table_names(&mut source.session).await?;
    names.retain(|name| tables.follow(name).is_some());
    let described = catalog::describe(&mut source.session, &names).await?;
    source.read_head().await?;
    let mut touched = BTreeSet::new();
    Scan::definitions(source, resume, tables, |parsed, _| touched.extend(parsed.tables())).await?;
    for (name, described) in described.into_iter().filter(|(name, _)| !touched.contains(name)) {
        resume.history.revise(Revision::Table(name, Some(Arc::new(described.table))));
    }
    Ok(())
}
