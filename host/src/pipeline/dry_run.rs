//! Works out what a run would write, from the target's checkpoint on. It takes no lease, and changes nothing.

use std::collections::BTreeSet;

use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::binder::Binder;
use super::check::Checked;
use super::tail::stream_error;
use super::{Pipeline, Until, resume_from};
use crate::capture::{Applied, Capture, Definition, Item, Source};
use crate::change::{Batch, TableName};
use crate::config::DdlPolicy;
use crate::error::{Error, Result, printable};
use crate::lines::{ChangeLine, line};
use crate::mysql::catalog;
use crate::plan::Planner;
use crate::route::Router;
use crate::schema::{Forwarder, Revision};
use crate::target::mysql::Inspector;

/// One thing that a run would do.
pub enum Deed {
    Create(String),
    Copy(String),
    Define(String),
    CopyFile(String),
    Write(Box<ChangeLine>),
}

struct Rehearsal<'a, F> {
    pipeline: &'a Pipeline,
    binder: Binder,
    /// The source tables whose DDL has not really run on the target. Their rows are shown unmerged.
    altered: BTreeSet<TableName>,
    show: F,
}

impl Deed {
    pub fn text(&self) -> String {
        match self {
            Deed::Create(name) => format!("create {}", printable(name)),
            Deed::Copy(name) => format!("copy {}", printable(name)),
            Deed::Define(sql) => format!("run {}", printable(sql)),
            Deed::CopyFile(path) => format!("copy file {}", line(path)),
            Deed::Write(change) => change.summary(),
        }
    }

    pub fn json(&self) -> String {
        match self {
            Deed::Create(name) => line(&json!({ "create": name })),
            Deed::Copy(name) => line(&json!({ "copy": name })),
            Deed::Define(sql) => line(&json!({ "ddl": sql })),
            Deed::CopyFile(path) => line(&json!({ "file": path })),
            Deed::Write(change) => line(change),
        }
    }
}

impl Pipeline {
    /// Fails where a run would pause, as far as that can be known without writing.
    pub async fn dry_run(&self, until: Until, mut show: impl FnMut(Deed)) -> Result<()> {
        let config = &self.config;
        let Checked { stored, findings, creates, copies } = self.check().await?;
        findings.into_iter().next().map_or(Ok(()), Err)?;
        creates.into_iter().map(Deed::Create).for_each(&mut show);
        if !copies.is_empty() {
            copies.into_iter().map(Deed::Copy).for_each(&mut show);
            tracing::info!("the stream would follow the copy; `lontra tail` shows it");
            return Ok(());
        }
        let resume = resume_from(&stored);
        let applied = Applied { position: &resume.progress.position, beyond: &resume.beyond };
        let mut source = Source::choose(&config.source, Some(applied)).await?;
        let target = Inspector::open(&config.target).await.map_err(|error| self.blame_target(error))?;
        let source_keys = catalog::unique_columns(&mut source.session).await?;
        let mut binder = Binder::new(target, config.tables.clone(), self.plugins.clone(), source_keys);
        binder.forwarder = Forwarder::new(resume.history.clone());
        tracing::info!("dry run from {}", resume.progress.position);

        let capture = Capture::open(&source, resume, config.tables.clone(), config.memory / 16).await?;
        let (sender, mut items) = mpsc::channel(1);
        let end = (until == Until::CaughtUp).then_some(source.head);
        let _capture = AbortOnDropHandle::new(tokio::spawn(capture.run(end, sender)));
        let mut rehearsal = Rehearsal { pipeline: self, binder, altered: BTreeSet::new(), show };
        while let Some(item) = items.recv().await {
            match item {
                Item::Batch(batch) | Item::Fragment(batch) => rehearsal.write(batch).await?,
                Item::Abandon => (rehearsal.show)(Deed::Define("ROLLBACK".into())),
                Item::Definition(definition) => rehearsal.define(*definition).await?,
                ending => return Err(stream_error(ending)),
            }
        }
        Ok(())
    }
}

impl<F: FnMut(Deed)> Rehearsal<'_, F> {
    async fn write(&mut self, batch: Batch) -> Result<()> {
        let is_altered = batch.changes.iter().any(|change| self.altered.contains(&change.table.name));
        if !is_altered {
            self.binder.bind_batch(&batch).await?;
        }
        let bindings = self.binder.bindings.clone();
        let plan = move |router: &mut Router| -> Result<_> {
            let Batch { txns, changes, .. } = batch;
            let at = |fault: crate::route::RouteFault| fault.error.about(&txns[fault.txn as usize].place);
            let routed = router.apply(changes, &txns).map_err(at)?;
            let paths: BTreeSet<_> = routed.files.into_iter().filter(|file| file.named).map(|file| file.path).collect();
            let lines = if is_altered {
                ChangeLine::all(&routed.changes, &[])?
            } else {
                let lanes = Planner::new(&bindings, &txns).plan(routed.changes, 1, 1)?;
                let writes = lanes.iter().flat_map(|lane| &lane.writes);
                let edits = writes.flat_map(|write| write.edits.iter().map(|edit| (&write.binding.table, edit)));
                edits.map(|(table, edit)| ChangeLine::of(table, edit)).collect::<Result<_>>()?
            };
            Ok((paths, lines))
        };
        let (paths, lines) = self.pipeline.plugins.with(plan).await?;
        let writes = lines.into_iter().map(|line| Deed::Write(Box::new(line)));
        paths.into_iter().map(Deed::CopyFile).chain(writes).for_each(&mut self.show);
        Ok(())
    }

    async fn define(&mut self, Definition { txn, outcome, skipped, .. }: Definition) -> Result<()> {
        let policy = self.pipeline.config.ddl;
        let forwarded = self.binder.forward(outcome, policy == DdlPolicy::Ignore).await?;
        let steps = if skipped { Ok(Vec::new()) } else { forwarded.steps };
        let steps: Vec<_> =
            steps.map_err(|error| error.about(&txn.place))?.into_iter().filter(|ddl| !ddl.sql.is_empty()).collect();
        if steps.is_empty() {
            return Ok(());
        } else if policy == DdlPolicy::Pause {
            return Err(Error::data("DDL has arrived, and `ddl` is \"pause\"").about(&txn.place));
        }
        for revision in forwarded.revisions {
            if let Revision::Table(name, _) = revision {
                self.altered.insert(name);
            }
        }
        steps.iter().map(|ddl| Deed::Define(String::from_utf8_lossy(&ddl.sql).into())).for_each(&mut self.show);
        Ok(())
    }
}
