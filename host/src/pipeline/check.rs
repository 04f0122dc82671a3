//! What is checked before a pipeline runs. Nothing here writes.

use std::sync::Arc;

use super::adopt::{Adoption, adopt};
use super::binder::{Binder, missing_table};
use super::survey::survey;
use super::{Pipeline, resume_from};
use crate::capture::{Applied, Capture, Source};
use crate::change::Table;
use crate::config::Start;
use crate::copy::Notebook;
use crate::error::{Class, Error, Result};
use crate::files::{self, no_roots};
use crate::route::Router;
use crate::state::{Checkpoint, Stored};
use crate::target::mysql::{Inspector, Store};

/// A state that the pipeline can go on from, and what stands in its way there.
pub struct Checked {
    pub stored: Stored,
    pub findings: Vec<Error>,
    /// The databases and tables that a run would make on the target.
    pub creates: Vec<String>,
    /// The source tables that it would begin to copy.
    pub copies: Vec<String>,
}

impl Pipeline {
    async fn look_at_target(&self) -> Result<(Inspector, Option<Stored>)> {
        let look = async {
            let mut target = Inspector::open(&self.config.target).await?;
            target.check_writable().await?;
            Ok((target, Store::open(&self.config.target, &self.config.name).await?.read().await?))
        };
        look.await.map_err(|error| self.blame_target(error))
    }

    async fn check_files(&self) -> Result<()> {
        match &self.config.files {
            Some(files) => files::check(files).await,
            None => Ok(()),
        }
    }

    /// The tables that name files, if the pipeline has nowhere to copy them.
    async fn lacking_roots(&self, tables: Vec<Arc<Table>>) -> Vec<Error> {
        let lacking = move |router: &mut Router| {
            let routes = tables.iter().filter_map(|table| router.routes_of(table).ok()).collect::<Vec<_>>();
            let naming = routes.iter().flat_map(|routes| routes.iter()).filter(|route| route.names_files);
            naming.map(|route| no_roots(&route.table.name)).collect()
        };
        if self.config.files.is_some() { Vec::new() } else { self.plugins.with(lacking).await }
    }

    /// Everything that can be found without running.
    pub async fn check(&self) -> Result<Checked> {
        self.check_files().await?;
        let (target, stored) = self.look_at_target().await?;
        match stored {
            Some(stored) => self.check_from(target, Origin::Stored(Box::new(stored))).await,
            None => self.check_from(target, Origin::Start(&self.config.start)).await,
        }
    }

    /// The state that a pipeline would have that began at `start`.
    pub(super) async fn check_start(&self, start: &Start) -> Result<Checked> {
        let target = Inspector::open(&self.config.target).await.map_err(|error| self.blame_target(error))?;
        self.check_from(target, Origin::Start(start)).await
    }

    /// The checks of `run`. A pipeline that has run before meets a table's faults at their position instead, where
    /// the operator can deal with them, and it waits for a source that is down if it may.
    pub async fn preflight(&mut self, may_wait: bool) -> Result<(), Vec<Error>> {
        let (target, stored) = self.look_at_target().await.map_err(|error| vec![error])?;
        match self.check_files().await {
            Err(error) if may_wait && stored.is_some() && error.class == Class::Transient => {}
            checked => checked.map_err(|error| vec![error])?,
        }
        if stored.is_some() {
            let fault = Source::choose(&self.config.source, None).await.err();
            fault
                .filter(|error| !may_wait || error.class != Class::Transient)
                .map_or(Ok(()), |error| Err(vec![error]))?;
        } else {
            let checked =
                self.check_from(target, Origin::Start(&self.config.start)).await.map_err(|error| vec![error])?;
            if !checked.findings.is_empty() {
                return Err(checked.findings);
            }
            self.first_state = Some(checked.stored);
        }
        self.checked = true;
        Ok(())
    }

    async fn check_from(&self, mut target: Inspector, origin: Origin<'_>) -> Result<Checked> {
        let (endpoints, tables) = (&self.config.source, &self.config.tables);
        let is_first = matches!(origin, Origin::Start(_));
        let copies = match origin {
            Origin::Stored(_) => self.config.start == Start::Copy,
            Origin::Start(start) => *start == Start::Copy,
        };
        let (mut source, mut stored) = match origin {
            Origin::Stored(stored) => {
                let applied =
                    Applied { position: &stored.checkpoint.progress.position, beyond: &stored.checkpoint.begun() };
                (Source::choose(endpoints, Some(applied)).await?, *stored)
            }
            Origin::Start(start) => {
                let mut source = Source::choose(endpoints, None).await?;
                let checkpoint = first_checkpoint(&mut source, start).await?;
                (source, Stored { checkpoint, ..Stored::default() })
            }
        };
        let at_head = stored.checkpoint.progress.position.covers(&source.head);
        let (mut resume, mut adoption) = (resume_from(&stored), Adoption::default());
        if copies {
            let contents = Notebook::new(&self.config).read(&stored.notes)?;
            adoption = adopt(self, &mut source, &mut target, &resume, &contents).await?;
            stored.definitions.extend(adoption.revisions());
            resume = resume_from(&stored);
        }
        let survey = survey(&mut source, &mut target, tables, &resume).await?;
        // Later on, it is a table that the operator has made by hand for DDL that is still to be skipped.
        if let Some(name) = survey.shapeless.first().filter(|_| is_first && !copies) {
            let cause = format!("DDL has changed {name} since the start position, and its shape there cannot be known");
            return Err(Error::setup(cause)
                .help("give the target's table the definition that the source's had then, or start after that DDL"));
        }
        stored.definitions.extend(survey.revisions);
        let resume = resume_from(&stored);
        let mapped: Vec<_> = resume.history.tables().cloned().collect();
        if is_first && copies {
            // A table is stored only together with its job.
            stored.definitions.clear();
        }
        Capture::open(&source, resume, tables.clone(), 0).await?;

        let mut findings = adoption.refusals.clone();
        for name in survey.missing.iter().filter(|_| !copies) {
            let granted = tables.follow(name).map_or(Ok(()), |followed| target.check_grants(&followed.target));
            // Behind the head, the binlog may yet create the table.
            findings.extend(
                granted.err().map(|error| self.blame_target(error)).or(at_head.then(|| missing_table(name, tables))),
            );
        }
        for entry in tables.entries().iter().filter(|_| mapped.is_empty() && survey.missing.is_empty()) {
            tracing::warn!(
                "`{}` matches no table that the source's account can see",
                crate::error::printable(&entry.from)
            );
        }
        findings.extend(self.lacking_roots(mapped.clone()).await);
        findings.extend(super::reload::check_lookups(&self.config).await.err());
        let mut binder = Binder::new(target, tables.clone(), self.plugins.clone(), survey.source_keys);
        let (unmade, made) = mapped.into_iter().partition(|table| adoption.lacks_target(&table.name));
        findings.extend(binder.bind(made).await?);
        findings.extend(binder.missing_other_tables(unmade).await?);
        findings.extend(binder.bindings.never_filled());
        findings.dedup();
        let copies = adoption.tables.keys().map(|name| format!("{}.{}", name.database, name.table)).collect();
        Ok(Checked { stored, findings, creates: adoption.created_names(), copies })
    }
}

enum Origin<'a> {
    Stored(Box<Stored>),
    Start(&'a Start),
}

pub(super) async fn first_checkpoint(source: &mut Source, start: &Start) -> Result<Checkpoint> {
    let position = match start {
        Start::Copy | Start::Now => Ok(source.head.clone()),
        Start::Earliest => source.earliest().await,
        Start::Gtid(text) => source.at_gtids(text),
        Start::File { file, offset } => source.at_offset(file, *offset).await,
        Start::Time(time) => source.at_time(*time).await,
    };
    let identified = async { source.identify(position?).await }.await;
    identified.map(Checkpoint::starting_at).map_err(|error| source.blame(error))
}
